// SPDX-License-Identifier: GPL-2.0
/* Chooses what to compare, and gathers each recording's rows under names that match. */
#include "diff/diff.h"

#include <string.h>

#include "util/parse.h"

static bool check_keys(const struct key_list *by, GError **error)
{
	for (size_t i = 0; i < by->count; i++) {
		const struct key_kind *kind = &key_kinds[by->keys[i]];

		if (kind->match == MATCH_NEVER)
			return fail_usage(
				error,
				"diff cannot match by %s, which changes from run to run and with every boot; use a name, as in --by lock or --by caller",
				kind->name);
	}
	return true;
}

static const struct view_metric *find_metric(const struct view *view, const char *name)
{
	const struct view_column *column = view_find_column(view, name);

	for (const struct view_metric *each = view->metrics; column && each->column; each++) {
		if (!strcmp(each->column, column->column.name))
			return each;
	}
	return NULL;
}

static bool check_metric(const struct report *report, const char *name, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (size_t i = 0; i < report->count; i++) {
		const struct view *view = report->aggregates[i].view;

		if (view->metrics && find_metric(view, name))
			return true;
		for (const struct view_metric *each = view->metrics; each && each->column; each++) {
			if (!g_ptr_array_find_with_equal_func(names, each->column, g_str_equal,
							      NULL))
				g_ptr_array_add(names, (void *)each->column);
		}
	}
	return parse_name("metric", name, (const char *const *)names->pdata, names->len, error) >=
	       0;
}

static void add_metric(struct diff_view *view, const struct view_metric *about)
{
	for (size_t i = 0; i < view->metric_count; i++) {
		if (view->metrics[i].about == about)
			return;
	}
	view->metrics = g_renew(struct diff_metric, view->metrics, view->metric_count + 1);
	view->metrics[view->metric_count++] = (struct diff_metric){
		about,
		view_find_column(view->view, about->column),
		g_array_new(FALSE, FALSE, sizeof(struct change)),
	};
}

static void choose_metrics(struct diff_view *view, char **names)
{
	for (const struct view_metric *each = view->view->metrics; !names && each->column; each++) {
		if (each->by_default)
			add_metric(view, each);
	}
	for (; names && *names; names++) {
		const struct view_metric *named = find_metric(view->view, *names);

		if (named)
			add_metric(view, named);
	}
}

/* Views keep the places that they have in the report, even those without a metric. */
static void add_view(struct diff *diff, const struct aggregate *aggregate)
{
	struct diff_view *view = &diff->views[diff->view_count++];

	view->view = aggregate->view;
	view->keys = aggregate->keys;
	view->column_count = match_columns(&aggregate->by, view->columns);
	view->parts = g_array_new(FALSE, FALSE, sizeof(struct diff_part));
	if (view->view->metrics)
		choose_metrics(view, diff->request.metrics);
}

static void clear_report(struct diff *diff)
{
	report_clear(&diff->report);
	diff->report.count = 0;
}

bool diff_begin(struct diff *diff, GError **error)
{
	clear_report(diff);
	return report_init(&diff->report, diff->request.view, ALL_PROBES, diff->request.query,
			   error);
}

bool diff_init(struct diff *diff, const struct diff_request *request, GError **error)
{
	*diff = (struct diff){
		.request = *request,
		.recordings = g_array_new(FALSE, FALSE, sizeof(struct diff_recording)),
		.probes = ALL_PROBES,
	};
	matcher_init(&diff->matcher, request->same_build);
	request->query->split_by_probes = true;
	if (!check_keys(&request->query->by, error) || !diff_begin(diff, error))
		return false;
	for (char **name = request->metrics; name && *name; name++) {
		if (!check_metric(&diff->report, *name, error))
			return false;
	}
	for (size_t i = 0; i < diff->report.count; i++)
		add_view(diff, &diff->report.aggregates[i]);
	return true;
}

void diff_clear(struct diff *diff)
{
	for (struct diff_view *view = diff->views; view < diff->views + diff->view_count; view++) {
		for (size_t i = 0; i < view->metric_count; i++)
			g_array_unref(view->metrics[i].changes);
		g_free(view->metrics);
		g_array_unref(view->parts);
		interner_clear(&view->rows);
	}
	for (size_t i = 0; i < diff->recordings->len; i++)
		run_clear(&diff_recording(diff, i)->run);
	g_array_unref(diff->recordings);
	run_clear(&diff->sides[OLD]);
	run_clear(&diff->sides[NEW]);
	clear_report(diff);
	matcher_clear(&diff->matcher);
}

/* Which probes all the recordings share is not known yet, so the parts stay apart. */
static void gather(struct diff *diff, struct diff_view *view, const struct aggregate *aggregate)
{
	for (size_t i = 0; view->metric_count && i < interner_size(&aggregate->parts); i++) {
		const struct interned *entry = interner_at(&aggregate->parts, i);
		const struct tally *tally = (const void *)entry->value;
		const uint64_t *values = entry->key, *rest = values + aggregate->by.count;
		uint64_t words[MAX_MATCH_COLUMNS];
		size_t count = match_words(&diff->matcher, &aggregate->by, values,
					   &aggregate->context, words);
		struct diff_part part = {
			.row = intern(&view->rows, words, count * sizeof(*words), NULL)->number,
			.caller = match_frame(&diff->matcher, rest[0]),
			.probes = rest[1],
			.recording = diff->recordings->len,
			.target = rest[2],
			.tally.probes = tally->probes,
			.tally.target = tally->target,
			.tally.has_other = tally->has_other,
		};

		memcpy(part.tally.sums, tally->sums, sizeof(tally->sums));
		g_array_append_val(view->parts, part);
	}
}

bool diff_end(struct diff *diff, enum side side, const char *name, GError **error)
{
	const struct query *query = diff->request.query;
	const struct run *run = &diff->report.document.run;
	uint64_t end = query->to ? MIN(query->to, run->duration) : run->duration;
	struct diff_recording recording = { side, name, .exposure = 1 };

	if (!run->duration)
		return fail(error, "%s covers no time; record it again", name);
	if (end <= query->from)
		return fail(error, "--from is past the end of %s, at %.3f s; give an earlier time",
			    name, (double)run->duration / NS_PER_SECOND);
	if (!diff->request.totals)
		recording.exposure = (double)(end - query->from) / NS_PER_SECOND;
	if (!diff->recordings->len)
		diff->matcher.arch = arch_named(run->architecture);
	for (size_t i = 0; i < diff->view_count; i++)
		gather(diff, &diff->views[i], &diff->report.aggregates[i]);
	run_add(&recording.run, run);
	g_array_append_val(diff->recordings, recording);
	run_add(&diff->sides[side], run);
	diff->runs[side]++;
	diff->probes &= run_probes(run);
	return true;
}
