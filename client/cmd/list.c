// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/watching.h"
#include "kernel_names/prototypes.h"
#include "model/arguments.h"
#include "source/describe.h"
#include "targets/functions.h"
#include "targets/tracepoints.h"

#define TRACEPOINT "tracepoint:"
#define FUNCTION "func:"

/* One of the things that --probe takes. */
struct entry {
	char *name;
	char *module; /* or NULL */
	int probe; /* if it is a tracepoint or a function, and otherwise -1 */
	const char *help; /* of the others */
};

static void entry_clear(void *data)
{
	g_free(((struct entry *)data)->name);
	g_free(((struct entry *)data)->module);
}

static const struct entry *entry_at(const GArray *entries, size_t index)
{
	return &g_array_index(entries, struct entry, index);
}

static void add_entry(GArray *entries, enum samptrace_probe probe, const char *name,
		      const char *module)
{
	struct entry entry = { g_strconcat(probe_names[probe], ":", name, NULL), g_strdup(module),
			       probe };

	g_array_append_val(entries, entry);
}

static void add_probes(GArray *entries)
{
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		struct entry entry = { g_strdup(probe_names[id]), NULL, -1, probe_table[id]->help };

		if (takes_names(probe_table[id]))
			entry_clear(&entry);
		else
			g_array_append_val(entries, entry);
	}
}

static bool add_tracepoints(GArray *entries, const char *pattern, GError **error)
{
	g_autofree char *events = tracefs_file("available_events", error);
	g_autoptr(GPtrArray) all = events ? read_tracepoints(events, KALLSYMS, error) : NULL;
	g_autoptr(GPtrArray) found = NULL;

	for (size_t i = 0; all && i < all->len; i++) {
		const struct tracepoint *each = all->pdata[i];

		if (!each->obstacle)
			add_entry(entries, SAMPTRACE_PROBE_TRACEPOINT, each->name, each->module);
	}
	/* For the reason why there is none. */
	if (all && g_str_has_prefix(pattern, TRACEPOINT) &&
	    strchr(pattern + strlen(TRACEPOINT), ':') && !g_str_has_suffix(pattern, ":"))
		return (found = match_tracepoints(all, pattern + strlen(TRACEPOINT), error));
	return all;
}

static int by_text(gconstpointer a, gconstpointer b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Lines are "name" or "name [module]". */
static bool add_functions(GArray *entries, GError **error)
{
	g_autofree char *path = tracefs_file("available_filter_functions", error), *text = NULL;
	g_autoptr(GPtrArray) lines = g_ptr_array_new();
	g_autoptr(GError) failure = NULL;

	if (!path)
		return false;
	if (!g_file_get_contents(path, &text, NULL, &failure))
		return fail(error, "%s; run as root, on a kernel with CONFIG_DYNAMIC_FTRACE",
			    failure->message);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (*line && !g_str_has_prefix(line, "__ftrace_invalid_address"))
			g_ptr_array_add(lines, line);
	}
	g_ptr_array_sort(lines, by_text);
	for (size_t i = 0; i < lines->len; i++) {
		g_auto(GStrv) words = g_strsplit_set(lines->pdata[i], " []", -1);

		/* A name that several functions have cannot be probed. */
		if ((!i || strcmp(lines->pdata[i], lines->pdata[i - 1])) &&
		    (i + 1 == lines->len || strcmp(lines->pdata[i], lines->pdata[i + 1])))
			add_entry(entries, SAMPTRACE_PROBE_FUNC, words[0],
				  words[1] ? words[2] : NULL);
	}
	return true;
}

/* The whole name, or what follows any of its colons. A function may have its module. */
static bool matches(const char *pattern, const struct entry *entry)
{
	g_autofree char *qualified =
		entry->module && entry->probe == SAMPTRACE_PROBE_FUNC ?
			g_strconcat(FUNCTION, entry->module, strchr(entry->name, ':'), NULL) :
			NULL;

	if (qualified && !fnmatch(pattern, qualified, FNM_CASEFOLD))
		return true;
	for (const char *part = entry->name; part; part = strchr(part, ':')) {
		part += *part == ':';
		if (!fnmatch(pattern, part, FNM_CASEFOLD))
			return true;
	}
	return false;
}

static GPtrArray *select_entries(const GArray *entries, const char *pattern)
{
	GPtrArray *found = g_ptr_array_new();

	for (size_t i = 0; i < entries->len; i++) {
		if (matches(pattern, entry_at(entries, i)))
			g_ptr_array_add(found, (void *)entry_at(entries, i));
	}
	return found;
}

static bool refuse(const GArray *entries, const char *pattern, GError **error)
{
	g_autofree const char **names = g_new(const char *, entries->len);
	const char *colon = strrchr(pattern, ':'), *nearest;

	for (size_t i = 0; i < entries->len; i++) {
		const char *name = entry_at(entries, i)->name;

		names[i] = strchr(name, ':') ? strrchr(name, ':') + 1 : name;
	}
	nearest = nearest_name(colon ? colon + 1 : pattern, names, entries->len);
	for (size_t i = 0; nearest && i < entries->len; i++) {
		if (names[i] == nearest)
			return fail_usage(error, "this kernel has no '%s'; did you mean %s?",
					  pattern, entry_at(entries, i)->name);
	}
	return fail_usage(error, "nothing in this kernel matches '%s'; try a part of the name",
			  pattern);
}

static struct table *entries_table(const GPtrArray *found, const char *name, const char *title,
				   int probe)
{
	struct table *table = table_new(name);

	table_add_column(table, &(struct column){ "probe", title, .is_key = true });
	table_add_column(table, probe < 0 ? &(struct column){ "description", "SEES" } :
					    &(struct column){ "module", "MODULE" });
	table->is_extra = true;
	for (size_t i = 0; i < found->len; i++) {
		const struct entry *entry = found->pdata[i];
		g_autofree char *help = NULL;
		struct cell *cells;

		if (entry->probe != probe)
			continue;
		help = entry->help ? g_strdelimit(g_strdup(entry->help), "\n", ' ') : NULL;
		cells = table_add_row(table);
		cells[0] = text_cell(entry->name);
		cells[1] = text_cell(help ?: entry->module);
	}
	table_column(table, 1)->hidden = !table_has_values(table, 1);
	return table;
}

static bool add_arguments(struct table *table, struct btf_index *btf, const struct entry *entry,
			  const char *owner, GError **error)
{
	struct samptrace_target target = { .probe = entry->probe };
	g_autoptr(GArray) slots = NULL;

	g_strlcpy(target.name, strchr(entry->name, ':') + 1, sizeof(target.name));
	g_strlcpy(target.module, entry->module ?: "", sizeof(target.module));
	slots = list_slots(btf, &target, owner, error);
	for (size_t i = 0; slots && i < slots->len; i++) {
		const struct slot *slot = &g_array_index(slots, struct slot, i);
		g_autofree char *type = type_name(slot->btf, slot->type);
		g_autofree char *key = g_strconcat(ARGUMENT_PREFIX, owner ?: "", owner ? "." : "",
						   slot->name, NULL);
		struct cell *cells = table_add_row(table);

		cells[0] = text_cell(entry->name);
		cells[1] = text_cell(key);
		cells[2] = text_cell(type);
	}
	return slots;
}

/* With an @owner, they are its members. Without, to know no types is only a warning. */
static bool add_argument_table(struct document *document, const GPtrArray *found, const char *owner,
			       GError **error)
{
	struct table *table = table_new("arguments");
	struct run unheeded = { 0 };
	struct btf_index *btf = btf_index_new("", &unheeded);
	bool ok = true;

	table_add_column(table, &(struct column){ "probe", "OF", .hidden = found->len == 1 });
	table_add_column(table, &(struct column){ "argument", "ARGUMENT", .is_key = true });
	table_add_column(table, &(struct column){ "type", "TYPE" });
	table->is_extra = true;
	for (size_t i = 0; i < found->len && ok; i++) {
		const struct entry *entry = found->pdata[i];
		g_autoptr(GError) failure = NULL;

		if (entry->probe >= 0 &&
		    !add_arguments(table, btf, entry, owner, owner ? error : &failure))
			ok = !owner;
		if (failure)
			run_warn(&document->run, "%s", failure->message);
	}
	g_ptr_array_add(document->tables, table);
	btf_index_free(btf);
	run_clear(&unheeded);
	return ok;
}

/* If the pattern says which kind it wants, the other is not read. */
static bool gather(GArray *entries, const char *pattern, bool with_functions, struct run *notes,
		   GError **error)
{
	g_autoptr(GError) no_tracepoints = NULL, no_functions = NULL;

	if (g_str_has_prefix(pattern, TRACEPOINT))
		return add_tracepoints(entries, pattern, error);
	if (g_str_has_prefix(pattern, FUNCTION))
		return add_functions(entries, error);
	add_probes(entries);
	if (!add_tracepoints(entries, pattern, &no_tracepoints))
		run_warn(notes, "tracepoints are left out: %s", no_tracepoints->message);
	if (with_functions && !add_functions(entries, &no_functions))
		run_warn(notes, "functions are left out: %s", no_functions->message);
	return true;
}

static bool make_document(struct document *document, const GArray *entries, const char *pattern,
			  const char *owner, GError **error)
{
	g_autoptr(GPtrArray) found = select_entries(entries, pattern);
	bool is_exact = found->len && !strpbrk(pattern, "*?[");

	if (!found->len) {
		g_autofree char *anywhere = g_strconcat("*", pattern, "*", NULL);

		g_ptr_array_unref(found);
		found = select_entries(entries, anywhere);
	}
	if (!found->len)
		return refuse(entries, pattern, error);
	if (owner && found->len > 1)
		return fail_usage(error, "'%s' matches %u; name one, to see its arguments", pattern,
				  found->len);
	g_ptr_array_add(document->tables, entries_table(found, "probes", "PROBE", -1));
	g_ptr_array_add(document->tables, entries_table(found, "tracepoints", "TRACEPOINT",
							SAMPTRACE_PROBE_TRACEPOINT));
	g_ptr_array_add(document->tables,
			entries_table(found, "functions", "FUNCTION", SAMPTRACE_PROBE_FUNC));
	return (!is_exact && found->len > 1) || add_argument_table(document, found, owner, error);
}

static bool run(struct options *options, GError **error)
{
	const char *const *words = (const void *)options->words->pdata;
	const char *pattern = options->words->len && *words[0] ? words[0] : "*";
	bool is_brief =
		!options->words->len && options->format->for_people && isatty(STDOUT_FILENO);
	g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(table_free);
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	struct document document = { .tables = tables, .is_wide = true };
	g_autofree char *heading = NULL;
	enum key owner = 0;
	bool ok;

	g_array_set_clear_func(entries, entry_clear);
	run_describe_host(&document.run);
	document.heading = heading = g_strdup_printf("Linux %s", document.run.kernel);
	ok = (options->words->len < 2 || parse_argument_key(words[1], &owner, error)) &&
	     gather(entries, pattern, !is_brief, &document.run, error) &&
	     make_document(&document, entries, pattern, key_kinds[owner].argument, error);
	print_warnings(&document.run);
	if (ok)
		options->format->write(&document, stdout);
	if (ok && is_brief)
		puts("\nThere are many more functions; to see them, run: samptrace-ctl list '" FUNCTION
		     "*'");
	run_clear(&document.run);
	return ok;
}

const struct command list_command = {
	.name = "list",
	.summary = "show this kernel's probes, tracepoints and functions, and their arguments",
	.usage = " [PATTERN [arg:NAME]]",
	.help = "PATTERN is a name, a part of one, or has wildcards. One name has its arguments\n"
		"listed, and with arg:NAME the members of that one. The module need not be loaded.\n\n"
		"Examples:\n"
		"  samptrace-ctl list 'tracepoint:net:*'\n"
		"  samptrace-ctl list tracepoint:skb:kfree_skb\n"
		"  samptrace-ctl list func:vfs_read arg:file.f_inode\n",
	.option_groups = OPTIONS_JSON,
	.max_words = 2,
	.run = run,
};
