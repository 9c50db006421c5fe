// SPDX-License-Identifier: GPL-2.0
#include "cmd/commands.h"
#include "cmd/holder.h"
#include "cmd/watching.h"
#include "machine/diagnose.h"
#include "output/units.h"
#include "source/describe.h"

static const char *const method_names[] = {
	[SAMPTRACE_METHOD_DETACHED] = "detached",     [SAMPTRACE_METHOD_ABSENT] = "absent",
	[SAMPTRACE_METHOD_DIRECT] = "direct",	      [SAMPTRACE_METHOD_KPROBE] = "kprobe",
	[SAMPTRACE_METHOD_TRACEPOINT] = "tracepoint", [SAMPTRACE_METHOD_FTRACE] = "ftrace",
};

#define METHODS G_N_ELEMENTS(method_names)

static struct cell rate_cell(uint32_t rate)
{
	return rate ? number_cell(rate) : NO_CELL;
}

/* "7 direct, 1 kprobe" */
static struct cell attachment_cell(const struct probe_status *probe)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t method = SAMPTRACE_METHOD_DIRECT; method < METHODS; method++) {
		unsigned int count = 0;

		for (size_t i = 0; i < probe->hook_count; i++)
			count += probe->hooks[i].method == method;
		if (count)
			g_string_append_printf(text, "%s%u %s", text->len ? ", " : "", count,
					       method_names[method]);
	}
	if (!text->len && !probe->hook_count && probe->current_rate)
		return text_cell("on");
	return text_cell(text->len ? text->str : "off");
}

/* Watches and the overhead guard can sample at another rate than the one that was set. */
static bool is_overridden(const struct module_status *status)
{
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		if (status->probes[id].current_rate != status->probes[id].rate)
			return true;
	}
	return status->watch_count;
}

static struct table *probes_table(const struct module_status *status)
{
	const struct column columns[] = {
		{ "probe", "PROBE" },
		{ "rate", "1 IN", UNIT_COUNT },
		{ "current_rate", "NOW 1 IN", UNIT_COUNT, .hidden = !is_overridden(status) },
		{ "attached", "ATTACHED" },
		{ "armed_ns", "ARMED FOR", UNIT_NS },
		{ "events", "EVENTS", UNIT_COUNT },
		{ "lost", "LOST", UNIT_COUNT },
	};
	g_autoptr(GString) blind_spots = g_string_new(NULL);
	struct table *table = table_new("probes");

	g_array_append_vals(table->columns, columns, G_N_ELEMENTS(columns));

	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		const struct probe_status *probe = &status->probes[id];
		struct cell *cells = table_add_row(table);

		*cells++ = text_cell(probe_names[id]);
		*cells++ = rate_cell(probe->rate);
		*cells++ = rate_cell(probe->current_rate);
		*cells++ = attachment_cell(probe);
		*cells++ = number_cell((double)probe->duration);
		*cells++ = number_cell((double)probe->events);
		*cells = number_cell((double)probe->missed);
		g_string_append(blind_spots, probe_table[id]->blind_spots ?: "");
	}
	table->footnote = g_intern_string(blind_spots->str);
	return table;
}

/* People are shown only the functions that are not on the main path. */
static struct table *hook_table(const struct module_status *status, bool for_people)
{
	static const struct column columns[] = { { "probe", "PROBE" },
						 { "function", "FUNCTION" },
						 { "method", "METHOD" } };
	struct table *table = table_new("hooks");

	g_array_append_vals(table->columns, columns, G_N_ELEMENTS(columns));
	table->heading = g_strdup("On the slower kprobe path, or absent from this kernel");
	table->is_extra = true;
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		for (size_t i = 0; i < status->probes[id].hook_count; i++) {
			const struct hook_status *hook = &status->probes[id].hooks[i];
			struct cell *cells;

			if (hook->method >= METHODS ||
			    (for_people && hook->method != SAMPTRACE_METHOD_ABSENT &&
			     hook->method != SAMPTRACE_METHOD_KPROBE))
				continue;
			cells = table_add_row(table);
			cells[0] = text_cell(probe_names[id]);
			cells[1] = text_cell(hook->name);
			cells[2] = text_cell(method_names[hook->method]);
		}
	}
	return table;
}

/* A row for each probe that has a reason. */
static struct table *reasons_table(const char *name, const char *heading,
				   const char *const reasons[SAMPTRACE_PROBES])
{
	static const struct column columns[] = { { "probe", "PROBE" }, { "reason", "BECAUSE" } };
	struct table *table = table_new(name);

	g_array_append_vals(table->columns, columns, G_N_ELEMENTS(columns));
	table->heading = g_strdup(heading);
	table->is_extra = true;
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		struct cell *cells;

		if (!reasons[id])
			continue;
		cells = table_add_row(table);
		cells[0] = text_cell(probe_names[id]);
		cells[1] = text_cell(reasons[id]);
	}
	return table;
}

static void add_reasons(GPtrArray *tables, const struct module_status *status)
{
	const char *obstacles[SAMPTRACE_PROBES], *waits_only[SAMPTRACE_PROBES];

	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		obstacles[id] = status->probes[id].obstacle;
		waits_only[id] = obstacles[id] ? NULL : status->probes[id].waits_only;
	}
	g_ptr_array_add(tables,
			reasons_table("obstacles", "Probes that cannot be used", obstacles));
	g_ptr_array_add(tables,
			reasons_table("waits_only",
				      "Probes that have waits, but no acquisitions or holds",
				      waits_only));
}

static void add_unseen(struct table *table, size_t id, const char *output,
		       const struct unseen *unseen)
{
	for (size_t i = 0; i < unseen->count; i++) {
		struct cell *cells = table_add_row(table);

		cells[0] = text_cell(probe_names[id]);
		cells[1] = text_cell(output);
		cells[2] = text_cell(unseen->texts[i]);
	}
}

static struct table *unseen_table(const struct module_status *status)
{
	static const struct column columns[] = { { "probe", "PROBE" },
						 { "missing_from", "MISSING FROM" },
						 { "events", "EVENTS" } };
	struct table *table = table_new("not_seen");

	g_array_append_vals(table->columns, columns, G_N_ELEMENTS(columns));
	table->heading = g_strdup("Not seen, in a number that is not known");
	table->is_extra = true;
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		add_unseen(table, id, "totals", &status->probes[id].unseen);
		add_unseen(table, id, "watch", &status->probes[id].watch_unseen);
	}
	return table;
}

static struct table *watch_table(const struct module_status *status)
{
	static const struct column columns[] = { { "pid", "PID", UNIT_ID },
						 { "duration_ns", "FOR", UNIT_NS },
						 { "produced", "RECORDS", UNIT_COUNT },
						 { "dropped", "DROPPED", UNIT_COUNT },
						 { "comm", "PROCESS" },
						 { "held_probes", "HOLDS ON" },
						 { "ended", "ENDED", UNIT_FLAG },
						 { "probes", "PROBES" },
						 { "rate", "1 IN", UNIT_COUNT } };
	struct table *table = table_new("watch");

	g_array_append_vals(table->columns, columns, G_N_ELEMENTS(columns));
	table->heading = g_strdup("Watches");
	table->is_extra = true;
	for (const struct watch_status *watch = status->watches;
	     watch < status->watches + status->watch_count; watch++) {
		g_autofree char *name = watcher_name(watch), *probes = list_probes(watch->probes);
		g_autofree char *held = list_probes(held_probes(status, watch));
		const struct cell cells[G_N_ELEMENTS(columns)] = {
			number_cell(watch->pid),
			number_cell((double)((watch->end ?: status->time) - watch->start)),
			number_cell((double)watch->produced),
			number_cell((double)watch->dropped),
			text_cell(name),
			*held ? text_cell(held) : NO_CELL,
			number_cell(!!watch->end),
			text_cell(probes),
			rate_cell(watch->rate),
		};

		memcpy(table_add_row(table), cells, sizeof(cells));
	}
	return table;
}

static struct cell arguments_cell(const struct samptrace_target *target)
{
	g_autoptr(GString) text = g_string_new(target->timing ? "--latency" : NULL);

	for (size_t i = 0; i < target->count; i++)
		g_string_append_printf(text, "%s--%s %s", text->len ? " " : "",
				       target->arguments[i].flags & SAMPTRACE_ARGUMENT_KEY ? "arg" :
											     "sum",
				       target->arguments[i].name);
	return text->len ? text_cell(text->str) : NO_CELL;
}

static struct table *targets_table(const GByteArray *records)
{
	static const struct column columns[] = {
		{ "probe", "PROBE", .is_key = true }, { "output", "FOR" },
		{ "armed", "ARMED", UNIT_FLAG },      { "rate", "1 IN", UNIT_COUNT },
		{ "armed_ns", "ARMED FOR", UNIT_NS }, { "samples", "SAMPLES", UNIT_COUNT },
		{ "lost", "LOST", UNIT_COUNT },	      { "captures", "CAPTURES" },
	};
	struct table *table = table_new("targets");
	const struct samptrace_header *record;
	size_t offset = 0;

	g_array_append_vals(table->columns, columns, G_N_ELEMENTS(columns));
	table->heading = g_strdup("Tracepoints, and functions with arguments or times");
	table->is_extra = true;
	while ((record = next_record(records, &offset))) {
		const struct samptrace_target_state *state = (const void *)record;
		const struct samptrace_target *target = &state->target;
		bool watched = state->flags & SAMPTRACE_TARGET_WATCHED,
		     armed = state->flags & SAMPTRACE_TARGET_ARMED;
		g_autofree char *name =
			g_strconcat(probe_names[target->probe], ":", target->name, NULL);
		const struct cell cells[G_N_ELEMENTS(columns)] = {
			text_cell(name),
			text_cell(watched ? "watch" : "totals"),
			number_cell(armed),
			rate_cell(state->rate),
			number_cell((double)state->duration),
			number_cell((double)state->samples),
			number_cell((double)state->missed),
			arguments_cell(target),
		};

		if (armed || !watched)
			memcpy(table_add_row(table), cells, sizeof(cells));
	}
	return table;
}

/* The usual first line is about the totals, and could say "not armed" with every probe on. */
static char *watch_heading(const struct module_status *status, const struct run *run)
{
	g_autoptr(GString) holders = g_string_new(NULL);
	g_autofree char *summary = format_run(run);

	for (size_t i = 0; i < status->watch_count; i++) {
		g_autofree char *holder = describe_holder(status, &status->watches[i]);

		if (!status->watches[i].end)
			g_string_append_printf(holders, "%s\n", holder);
	}
	return holders->len ? g_strdup_printf("%sThe totals: %s", holders->str, summary) : NULL;
}

static bool run(struct options *options, GError **error)
{
	g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(table_free);
	g_autoptr(module_t) module = module_open(error);
	struct document document = { .tables = tables };
	g_autofree char *heading = NULL;
	struct module_status status;
	g_autoptr(GByteArray) targets = g_byte_array_new();
	bool answered = module && module_status(module, &status, error) &&
			module_dump(module, SAMPTRACE_CMD_GET_TARGETS, targets, error);

	diagnose_machine("", &document.run, error);
	if (answered) {
		run_note_guard(&document.run, &status, ALL_PROBES, false);
		run_note_unseen(&document.run, &status, ALL_PROBES, false);
		run_note_unseen(&document.run, &status, ALL_PROBES, true);
	}
	print_warnings(&document.run);
	if (!answered) {
		run_clear(&document.run);
		return false;
	}
	run_describe_host(&document.run);
	document.run.duration = status.duration;
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		const struct probe_status *probe = &status.probes[id];

		document.run.probes[id] = (struct run_probe){ probe->rate, probe->rate };
		document.run.missed += probe->missed;
	}
	g_ptr_array_add(tables, probes_table(&status));
	g_ptr_array_add(tables, targets_table(targets));
	add_reasons(tables, &status);
	g_ptr_array_add(tables, unseen_table(&status));
	g_ptr_array_add(tables, hook_table(&status, options->format->for_people));
	g_ptr_array_add(tables, watch_table(&status));
	document.heading = heading = watch_heading(&status, &document.run);
	options->format->write(&document, stdout);
	run_clear(&document.run);
	return true;
}

const struct command status_command = {
	.name = "status",
	.summary = "show what is armed, what was lost, and what this machine lacks",
	.usage = " [--json]",
	.help = "Events and losses count from the last reset. JSON lists every hooked function.\n"
		"What the machine lacks is told with its cure, also when the module is not loaded.\n\n"
		"Example:\n"
		"  samptrace-ctl status --json | jq '.hooks[] | select(.method == \"kprobe\")'\n",
	.option_groups = OPTIONS_JSON,
	.run = run,
};
