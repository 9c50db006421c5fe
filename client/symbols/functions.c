// SPDX-License-Identifier: GPL-2.0
#include "symbols/functions.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct search {
	const char *name; /* without the module */
	char *module; /* as kallsyms writes it, or NULL */
	unsigned int functions, others;
	char *clone; /* what the compiler made of it */
	char *last_module;
};

/* A line is "address type name", and perhaps a tab and "[module]". */
static void consider(struct search *search, const char *line)
{
	const char *type = strchr(line, ' '), *name = type ? type + 3 : NULL, *rest, *module;

	if (!type || strlen(type) < 3 || !g_str_has_prefix(name, search->name))
		return;
	rest = name + strlen(search->name);
	module = strchr(rest, '[');
	if (search->module && !(module && g_str_has_prefix(module, search->module)))
		return;
	if (*rest == '.' && !search->clone && !g_str_has_prefix(rest, ".cold"))
		search->clone = g_strndup(name, strcspn(name, "\t\n"));
	if (*rest != '\n' && *rest != '\t')
		return;
	if (!strchr("tTW", type[1])) {
		search->others++;
		return;
	}
	search->functions++;
	g_free(search->last_module);
	search->last_module = module ? g_strndup(module + 1, strcspn(module + 1, "]")) : NULL;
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
	return fail(
		error,
		"this kernel has no function %s; it may be inlined, or in a module that is not loaded",
		given);
}

bool check_functions(const GPtrArray *names, const char *kallsyms, GError **error)
{
	g_autofree struct search *searches = g_new0(struct search, names->len);
	FILE *file = names->len ? fopen(kallsyms, "re") : NULL;
	char *line = NULL;
	size_t size = 0;
	bool ok = true;

	if (!file)
		return !names->len ||
		       fail(error, "cannot read %s: %s; mount /proc", kallsyms, g_strerror(errno));
	for (size_t i = 0; i < names->len; i++) {
		const char *given = names->pdata[i], *colon = strchr(given, ':');

		searches[i].name = colon ? colon + 1 : given;
		searches[i].module =
			colon ? g_strdup_printf("[%.*s]", (int)(colon - given), given) : NULL;
	}
	while (getline(&line, &size, file) > 0) {
		for (size_t i = 0; i < names->len; i++)
			consider(&searches[i], line);
	}
	free(line);
	fclose(file);

	for (size_t i = 0; i < names->len; i++) {
		ok = ok && judge(&searches[i], names->pdata[i], error);
		g_free(searches[i].module);
		g_free(searches[i].clone);
		g_free(searches[i].last_module);
	}
	return ok;
}
