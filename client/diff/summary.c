// SPDX-License-Identifier: GPL-2.0
/* What was compared, and what could make the comparison misleading. */
#include <string.h>

#include "diff/diff.h"
#include "output/units.h"
#include "util/text.h"

/* Durations further apart than this factor show in every rate. */
#define UNEQUAL_DURATIONS 1.1

#define ONE_RUN                                                                             \
	"with one recording a side, run-to-run variation is not measured, and a time must " \
	"change more than " G_STRINGIFY(TIMING_LEEWAY) "x to be significant"
#define ONE_RUN_CURE "give several with --old and --new"

static const char *const side_names[SIDES] = { "old", "new" };

static void warn_of_recording(const struct diff *diff, const struct diff_recording *recording,
			      uint64_t wanted_probes, struct run *all)
{
	uint64_t alone = run_probes(&recording->run) & wanted_probes & ~diff->probes;
	struct run own = { 0 };

	run_add(&own, &recording->run);
	run_warn_of_losses(&own);
	for (size_t i = 0; own.warnings && i < own.warnings->len; i++)
		run_warn(all, "%s: %s", recording->name, (const char *)own.warnings->pdata[i]);
	run_clear(&own);
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		if (alone & BIT(id))
			run_warn(
				all,
				"the %s probe was not on in every recording, so what it saw is left out; record both sides with the same --probe",
				probe_names[id]);
	}
}

/* A recording's scope is all that says whether it followed a command. */
static bool follows_command(const struct run *run)
{
	return run->scope && strstr(run->scope, " -- ");
}

static void warn_of_durations(const struct diff *diff, struct run *all)
{
	const struct query *query = diff->request.query;
	double means[SIDES] = { 0 };
	size_t commands = 0;
	g_autofree char *old = NULL, *new = NULL;

	for (size_t i = 0; i < diff->recordings->len; i++) {
		const struct diff_recording *each = diff_recording(diff, i);
		uint64_t end = MIN(query->to ?: UINT64_MAX, each->run.duration);

		means[each->side] += (double)(end - query->from) / diff->runs[each->side];
		commands += follows_command(&each->run);
	}
	if (MAX(means[OLD], means[NEW]) < UNEQUAL_DURATIONS * MIN(means[OLD], means[NEW]))
		return;
	old = format_ns(means[OLD]);
	new = format_ns(means[NEW]);
	if (commands && !diff->request.totals)
		run_warn(
			all,
			"the old command ran for %s and the new for %s, which shifts every rate; if they did the same work, use --totals",
			old, new);
	if (!commands && diff->request.totals)
		run_warn(
			all,
			"the old side covers %s and the new %s, which shifts every total; unless they did the same work, leave out --totals",
			old, new);
}

static void warn_of_gaps(const struct diff *diff, struct run *all)
{
	if (!diff->sides[OLD].scope != !diff->sides[NEW].scope)
		run_warn(
			all,
			"only the %s side watched the whole system; narrow it with --comm or --cgroup",
			side_names[diff->sides[OLD].scope ? NEW : OLD]);
	if (!diff->tests)
		run_warn(
			all,
			"nothing was compared, since no row has a value that both sides measured; check the filters and --metric");
}

static void warn_of_tracepoints(const struct diff *diff, uint64_t probes, struct run *all)
{
	const struct run_target *target;

	for_each_run_target(target, all, probes & BIT(SAMPTRACE_PROBE_TRACEPOINT), NULL) {
		if (!diff_all_have(diff, target->name))
			run_warn(all, "%s was not armed in every recording, and is left out",
				 target->name);
	}
}

void diff_summarize(const struct diff *diff, struct run *run)
{
	uint64_t wanted_probes = 0;

	run_add(run, &diff->sides[OLD]);
	run_add(run, &diff->sides[NEW]);
	/* They come back with the names of their recordings. */
	g_clear_pointer(&run->warnings, g_ptr_array_unref);
	for (size_t i = 0; i < diff->view_count; i++)
		wanted_probes |= diff->views[i].metric_count ? diff->views[i].view->probes : 0;
	for (size_t i = 0; i < diff->recordings->len; i++)
		warn_of_recording(diff, diff_recording(diff, i), wanted_probes, run);
	run_warn_of_machines(run, wanted_probes & diff->probes);
	warn_of_tracepoints(diff, wanted_probes, run);
	warn_of_durations(diff, run);
	warn_of_gaps(diff, run);
	/* People have it in the heading. */
	if (!diff_has_repeats(diff) && !diff->request.query->for_people)
		run_warn(run, ONE_RUN "; " ONE_RUN_CURE);
}

double diff_new_seconds(const struct diff *diff)
{
	double seconds = 0;

	for (size_t i = 0; !diff->request.totals && i < diff->recordings->len; i++) {
		if (diff_recording(diff, i)->side == NEW)
			seconds += diff_recording(diff, i)->exposure;
	}
	return seconds / diff->runs[NEW];
}

static void add_line(GString *text, char *line)
{
	g_autofree char *printable = text_printable(line);

	g_string_append_printf(text, "%s\n", printable);
	g_free(line);
}

char *diff_heading(const struct diff *diff)
{
	g_autoptr(GString) filters = g_string_new(NULL);
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < diff->recordings->len; i++) {
		const struct diff_recording *each = diff_recording(diff, i);
		g_autofree char *summary = format_run(&each->run);

		add_line(text, g_strdup_printf("%s  %s: %s%s%s", side_names[each->side], each->name,
					       summary, each->run.scope ? "; " : "",
					       each->run.scope ?: ""));
	}
	filter_describe(&diff->request.query->filter, filters);
	if (filters->len)
		add_line(text, g_strconcat("only ", filters->str, NULL));
	if (diff_has_repeats(diff))
		g_string_append(
			text,
			"Capitals mark changes beyond both sampling noise and run-to-run variation.\n"
			"An \"unsure\" one is beyond sampling noise only; more recordings a side may settle it.\n");
	else
		g_string_append_printf(
			text,
			"Capitals mark changes beyond sampling noise; a time is \"unsure\" unless beyond %dx.\n"
			"Run-to-run variation is another matter: to measure it, " ONE_RUN_CURE
			".\n",
			TIMING_LEEWAY);
	return g_string_free(text, FALSE);
}

struct table *diff_recordings_table(const struct diff *diff)
{
	static const struct column columns[] = {
		{ "side", "SIDE" },
		{ "file", "FILE" },
		{ "duration_ns", "DURATION", UNIT_NS },
		{ "lost", "LOST", UNIT_COUNT },
		{ "host", "HOST" },
		{ "kernel", "KERNEL" },
		{ "architecture", "ARCHITECTURE" },
		{ "page_size", "PAGE SIZE", UNIT_BYTES },
		{ "scope", "SCOPE" },
	};
	struct table *table = table_new("diff_recordings");

	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
		table_add_column(table, &columns[i]);
	for (size_t i = 0; i < diff->recordings->len; i++) {
		const struct diff_recording *each = diff_recording(diff, i);
		const struct cell cells[G_N_ELEMENTS(columns)] = {
			text_cell(side_names[each->side]),
			text_cell(each->name),
			number_cell((double)each->run.duration),
			number_cell((double)run_lost(&each->run)),
			text_cell(each->run.host),
			text_cell(each->run.kernel),
			text_cell(each->run.architecture),
			number_cell(each->run.page_size),
			text_cell(each->run.scope),
		};

		memcpy(table_add_row(table), cells, sizeof(cells));
	}
	return table;
}
