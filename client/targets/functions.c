// SPDX-License-Identifier: GPL-2.0
#include "targets/functions.h"

#include <errno.h>
#include <string.h>

struct search {
	const char *name; /* without the module */
	char *module; /* or NULL */
	unsigned int functions, others;
	char *clone; /* what the compiler made of it */
	char *last_module;
	char *nearest; /* a function that it may be a slip for */
};

/* One character too many, too few or wrong, or two swapped. nearest_name() is too slow for all symbols. */
static bool is_one_slip(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	if (!*a || !*b)
		return strlen(*a ? a : b) == 1;
	return !strcmp(a + 1, b) || !strcmp(a, b + 1) || !strcmp(a + 1, b + 1) ||
	       (a[0] == b[1] && a[1] == b[0] && !strcmp(a + 2, b + 2));
}

static void consider(struct search *search, const struct kallsym *symbol)
{
	const char *rest;

	if (search->module && g_strcmp0(symbol->module, search->module))
		return;
	if (!search->nearest && strchr("tTW", symbol->type) &&
	    is_one_slip(symbol->name, search->name))
		search->nearest = g_strdup(symbol->name);
	if (!g_str_has_prefix(symbol->name, search->name))
		return;
	rest = symbol->name + strlen(search->name);
	if (*rest == '.' && !search->clone && !g_str_has_prefix(rest, ".cold"))
		search->clone = g_strdup(symbol->name);
	if (*rest)
		return;
	if (!strchr("tTW", symbol->type)) {
		search->others++;
		return;
	}
	search->functions++;
	g_free(search->last_module);
	search->last_module = g_strdup(symbol->module);
}

static bool judge(const struct search *search, const char *given, GError **error)
{
	if (search->functions > 1 && search->last_module && !search->module)
		return fail(
			error,
			"%s is ambiguous: %u functions have that name; name the module, as in func:%s:%s",
			given, search->functions, search->last_module, search->name);
	if (search->functions > 1)
		return fail(
			error,
			"%s is ambiguous: %u functions have that name; choose a caller of the one you mean",
			given, search->functions);
	if (search->functions)
		return true;
	if (search->clone)
		return fail(error, "the compiler has renamed %s; use func:%s", given,
			    search->clone);
	if (search->others)
		return fail(error, "%s is data, not a function; choose a function that uses it",
			    given);
	if (search->nearest)
		return fail(error, "this kernel has no function %s; did you mean func:%s?", given,
			    search->nearest);
	return fail(
		error,
		"this kernel has no function %s; it may be inlined, or in a module that is not loaded",
		given);
}

bool find_functions(const GPtrArray *names, const char *kallsyms, GPtrArray *modules,
		    GError **error)
{
	g_autofree struct search *searches = g_new0(struct search, names->len);
	g_auto(lines_t) lines = { names->len ? fopen(kallsyms, "re") : NULL };
	struct kallsym symbol;
	bool ok = true;

	if (!lines.file)
		return !names->len ||
		       fail(error, "cannot read %s: %s; mount /proc", kallsyms, g_strerror(errno));
	for (size_t i = 0; i < names->len; i++) {
		const char *given = names->pdata[i], *colon = strchr(given, ':');

		searches[i].name = colon ? colon + 1 : given;
		searches[i].module = colon ? g_strndup(given, colon - given) : NULL;
	}
	while (next_kallsym(&lines, &symbol)) {
		for (size_t i = 0; i < names->len; i++)
			consider(&searches[i], &symbol);
	}

	for (size_t i = 0; i < names->len; i++) {
		ok = ok && judge(&searches[i], names->pdata[i], error);
		if (modules)
			g_ptr_array_add(modules, g_strdup(searches[i].last_module));
		g_free(searches[i].module);
		g_free(searches[i].clone);
		g_free(searches[i].nearest);
		g_free(searches[i].last_module);
	}
	return ok;
}
