// SPDX-License-Identifier: GPL-2.0
#include "targets/tracepoints.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "util/parse.h"
#include "util/proc.h"

/* Every tracepoint has a function of this name, also where variables have no symbols. */
#define ITERATOR "__traceiter_"

struct symbol {
	char *module;
	unsigned int count;
	bool has_event;
};

char *tracefs_file(const char *name, GError **error)
{
	g_autofree char *tracefs = mount_point("tracefs"), *debugfs = mount_point("debugfs");

	if (tracefs)
		return g_build_filename(tracefs, name, NULL);
	if (debugfs)
		return g_build_filename(debugfs, "tracing", name, NULL);
	fail(error, "tracefs is not mounted; run 'mount -t tracefs none /sys/kernel/tracing'");
	return NULL;
}

static void symbol_free(void *symbol)
{
	g_free(((struct symbol *)symbol)->module);
	g_free(symbol);
}

static void tracepoint_free(void *data)
{
	struct tracepoint *tracepoint = data;

	g_free(tracepoint->name);
	g_free(tracepoint->module);
	g_free(tracepoint);
}

static GHashTable *read_symbols(lines_t *kallsyms)
{
	GHashTable *symbols = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, symbol_free);
	struct kallsym line;

	while (next_kallsym(kallsyms, &line)) {
		struct symbol *symbol;

		if (!g_str_has_prefix(line.name, ITERATOR) || strchr(line.name, '.'))
			continue;
		symbol = g_hash_table_lookup(symbols, line.name + strlen(ITERATOR));
		if (!symbol) {
			symbol = g_new0(struct symbol, 1);
			symbol->module = g_strdup(line.module);
			g_hash_table_insert(symbols, g_strdup(line.name + strlen(ITERATOR)),
					    symbol);
		}
		symbol->count++;
	}
	return symbols;
}

static const char *obstacle_of(const char *name, const struct symbol *symbol)
{
	if (g_str_has_prefix(name, "syscalls:"))
		return "tracefs makes it out of another tracepoint; use the syscall probe, or tracepoint:raw_syscalls:sys_enter with arg:id";
	if (!symbol)
		return "it is an event of tracefs, and no tracepoint; for a kprobe's, use func:NAME";
	return symbol->count > 1 ? "several modules have a tracepoint of that name; unload one" :
				   NULL;
}

/* Takes @name. */
static void add(GPtrArray *all, char *name, const struct symbol *symbol)
{
	struct tracepoint *tracepoint = g_new(struct tracepoint, 1);

	*tracepoint = (struct tracepoint){ name, symbol ? g_strdup(symbol->module) : NULL,
					   obstacle_of(name, symbol) };
	g_ptr_array_add(all, tracepoint);
}

static int by_name(gconstpointer a, gconstpointer b)
{
	return strcmp((*(struct tracepoint *const *)a)->name,
		      (*(struct tracepoint *const *)b)->name);
}

static GPtrArray *join(char *events, GHashTable *symbols)
{
	GPtrArray *all = g_ptr_array_new_with_free_func(tracepoint_free);
	struct symbol *symbol;
	GHashTableIter each;
	char *name;

	while ((name = strsep(&events, "\n"))) {
		if (!strchr(name, ':'))
			continue;
		symbol = g_hash_table_lookup(symbols, strchr(name, ':') + 1);
		add(all, g_strdup(name), symbol);
		if (symbol)
			symbol->has_event = true;
	}
	g_hash_table_iter_init(&each, symbols);
	while (g_hash_table_iter_next(&each, (void **)&name, (void **)&symbol)) {
		if (!symbol->has_event)
			add(all, g_strconcat("bare:", name, NULL), symbol);
	}
	g_ptr_array_sort(all, by_name);
	return all;
}

GPtrArray *read_tracepoints(const char *events, const char *kallsyms, GError **error)
{
	g_auto(lines_t) lines = { fopen(kallsyms, "re") };
	g_autoptr(GHashTable) symbols = NULL;
	g_autoptr(GError) failure = NULL;
	g_autofree char *text = NULL;

	if (!lines.file) {
		fail(error, "cannot read %s: %s; mount /proc", kallsyms, g_strerror(errno));
		return NULL;
	}
	if (!g_file_get_contents(events, &text, NULL, &failure)) {
		fail(error, "%s; run as root, on a kernel with CONFIG_EVENT_TRACING",
		     failure->message);
		return NULL;
	}
	symbols = read_symbols(&lines);
	return join(text, symbols);
}

bool tracepoint_matches(const char *pattern, const char *name)
{
	const char *colon = strchr(name, ':');

	return !fnmatch(pattern, strchr(pattern, ':') || !colon ? name : colon + 1, FNM_CASEFOLD);
}

/* By the part after the subsystem, which may be the part that is wrong. */
static const char *nearest_tracepoint(const GPtrArray *all, const char *pattern)
{
	g_autofree const char **names = g_new(const char *, all->len);
	const char *colon = strchr(pattern, ':'), *nearest;

	for (size_t i = 0; i < all->len; i++) {
		const struct tracepoint *each = all->pdata[i];

		names[i] = each->obstacle ? NULL : strchr(each->name, ':') + 1;
	}
	nearest = nearest_name(colon ? colon + 1 : pattern, names, all->len);
	for (size_t i = 0; nearest && i < all->len; i++) {
		if (names[i] == nearest)
			return ((const struct tracepoint *)all->pdata[i])->name;
	}
	return NULL;
}

static void explain_no_match(const GPtrArray *all, const char *pattern, GError **error)
{
	g_autofree char *subsystem = g_strndup(pattern, strcspn(pattern, ":"));
	g_autofree char *whole = g_strconcat(subsystem, ":*", NULL);
	const char *nearest = nearest_tracepoint(all, pattern);
	bool has_subsystem = false;

	for (size_t i = 0; i < all->len; i++) {
		const struct tracepoint *each = all->pdata[i];

		if (tracepoint_matches(pattern, each->name)) {
			fail_usage(error, "%s cannot be armed, as %s", each->name, each->obstacle);
			return;
		}
		has_subsystem |= tracepoint_matches(whole, each->name);
	}
	if (has_subsystem && strlen(pattern) <= strlen(subsystem) + 1)
		fail_usage(error,
			   "%s is a subsystem; for all of its tracepoints, write 'tracepoint:%s'",
			   subsystem, whole);
	else if (nearest)
		fail_usage(error, "this kernel has no tracepoint %s; did you mean tracepoint:%s?",
			   pattern, nearest);
	else
		fail_usage(
			error,
			"this kernel has no tracepoint %s; load its module, or see samptrace-ctl list 'tracepoint:%s'",
			pattern, has_subsystem ? whole : "*");
}

GPtrArray *match_tracepoints(const GPtrArray *all, const char *pattern, GError **error)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new();

	for (size_t i = 0; i < all->len; i++) {
		const struct tracepoint *each = all->pdata[i];

		if (!each->obstacle && tracepoint_matches(pattern, each->name))
			g_ptr_array_add(found, all->pdata[i]);
	}
	if (found->len)
		return g_steal_pointer(&found);
	explain_no_match(all, pattern, error);
	return NULL;
}
