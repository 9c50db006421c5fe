// SPDX-License-Identifier: GPL-2.0
/* What was compared, and what could make the comparison misleading. */
#include <string.h>

#include "diff/present.h"
#include "output/units.h"
#include "util/text.h"

#define LEEWAY G_STRINGIFY(TIMING_LEEWAY) "x"
#define ONE_RUN                                                                             \
	"with one recording a side, run-to-run variation is not measured, and a time must " \
	"change more than " LEEWAY " to be significant"
#define ONE_RUN_CURE "give several with --old and --new"

static const char *const side_names[SIDES] = { "old", "new" };

static bool goes_by_code(const struct diff *diff)
{
	for (size_t i = 0; i < diff->view_count; i++) {
		if (diff->views[i].metric_count && diff_view_goes_by_code(&diff->views[i]))
			return true;
	}
	return false;
}

static void warn_of_recording(const struct diff *diff, const struct diff_recording *recording,
			      uint64_t wanted_probes, struct run *all)
{
	uint64_t alone = run_probes(&recording->run) & wanted_probes & ~diff->probes;
	struct run own = { 0 };

	run_add(&own, &recording->run);
	run_warn_of_losses(&own);
	if (own.stacks_shed && goes_by_code(diff))
		run_warn(
			&own,
			"rows by caller or stack lack the samples that lost their user stacks, and may be marked as changed for that alone; record it again with a larger --buffer");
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
	const struct query *query = diff->request.query;
	g_autofree char *advice = query->for_people ? NULL : diff_advice(diff);
	uint64_t wanted_probes = 0;

	run_add(run, &diff->sides[OLD]);
	run_add(run, &diff->sides[NEW]);
	run_slice(run, query->from, query->to);
	/* They come back with the names of their recordings. */
	g_clear_pointer(&run->warnings, g_ptr_array_unref);
	/* People have this, and the last one, in the heading. */
	if (advice)
		run_warn(run, "%s", advice);
	filter_warn_of_unmatched(&query->filter, run);
	for (size_t i = 0; i < diff->view_count; i++)
		wanted_probes |= diff->views[i].metric_count ? diff->views[i].view->probes : 0;
	for (size_t i = 0; i < diff->recordings->len; i++)
		warn_of_recording(diff, diff_recording(diff, i), wanted_probes, run);
	run_warn_of_machines(run, wanted_probes & diff->probes);
	warn_of_tracepoints(diff, wanted_probes, run);
	warn_of_gaps(diff, run);
	if (!diff_has_repeats(diff) && !query->for_people)
		run_warn(run, ONE_RUN "; " ONE_RUN_CURE);
}

static void add_line(GString *text, char *line)
{
	g_autofree char *printable = text_printable(line);

	g_string_append_printf(text, "%s\n", printable);
	g_free(line);
}

static void add_advice(const struct diff *diff, GString *text)
{
	g_autofree char *advice = diff_advice(diff);

	if (advice)
		add_line(text, g_strdup_printf("%c%s.", g_ascii_toupper(*advice), advice + 1));
	else if (diff_is_of_one_command(diff))
		g_string_append(text, "Both sides ran the same command.\n");
}

static void add_recording(const struct diff *diff, const struct diff_recording *recording,
			  GString *text)
{
	g_autofree char *summary = format_run(&recording->run);
	g_autofree char *period =
		recording->run.slice.is_set ? format_period(&recording->run) : NULL;
	GString *line = g_string_new(NULL);

	g_string_printf(line, "%s  %s: %s", side_names[recording->side], recording->name, summary);
	if (diff->request.work) {
		struct cell cell = exposure_cell(recording->exposure);
		g_autofree char *count = format_cell(&cell, UNIT_COUNT);

		g_string_append_printf(line, ", %s of %s", count, diff->request.work->label);
	}
	if (recording->run.scope)
		g_string_append_printf(line, "; %s", recording->run.scope);
	add_line(text, g_string_free(line, FALSE));
	if (period)
		g_string_append_printf(text, "     %s\n", period);
}

static const char *legend(const struct diff *diff)
{
	if (diff_has_repeats(diff))
		return "Capitals mark changes beyond both sampling noise and run-to-run variation.\n"
		       "An \"unsure\" one is beyond sampling noise only; more recordings a side may settle it.\n";
	return "Capitals mark changes beyond sampling noise. A time, or a count or share of waits or preemptions, "
	       "is \"unsure\" unless it is past " LEEWAY " by more than that noise.\n"
	       "Run-to-run variation is another matter: to measure it, " ONE_RUN_CURE ".\n";
}

/* An empty line parts the findings from the rest. */
char *diff_heading(const struct diff *diff)
{
	g_autoptr(GString) filters = g_string_new(NULL);
	GString *text = g_string_new(NULL);

	add_advice(diff, text);
	diff_describe_growth(diff, text);
	if (text->len)
		g_string_append_c(text, '\n');
	for (size_t i = 0; i < diff->recordings->len; i++)
		add_recording(diff, diff_recording(diff, i), text);
	filter_describe(&diff->request.query->filter, filters);
	if (filters->len)
		add_line(text, g_strconcat("only ", filters->str, NULL));
	if (diff->lacks_own)
		g_string_append(text, OWN_LEFT_OUT "\n");
	g_string_append(text, legend(diff));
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
		{ "cut_short", "CUT SHORT", UNIT_FLAG },
		{ "command_failed", "COMMAND FAILED", UNIT_FLAG },
		{ "work", "WORK", UNIT_COUNT, true },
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
			number_cell(each->run.cut_short),
			number_cell(each->run.command_failed),
			diff->request.work ? exposure_cell(each->exposure) : NO_CELL,
		};

		memcpy(table_add_row(table), cells, sizeof(cells));
	}
	return table;
}
