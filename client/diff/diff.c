// SPDX-License-Identifier: GPL-2.0
/* Chooses what to compare, and gathers each recording's rows under names that match. */
#include "diff/diff.h"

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

static void add_metric(GArray *metrics, struct diff_view *view, const char *name)
{
	struct diff_metric metric;

	if (!metric_find(view->view, name, &metric))
		return;
	for (size_t i = metrics->len - view->metric_count; i < metrics->len; i++) {
		if (g_array_index(metrics, struct diff_metric, i).column == metric.column)
			return;
	}
	metric.view = view;
	g_array_append_val(metrics, metric);
	view->metric_count++;
}

static void choose_metrics(struct diff *diff)
{
	GArray *metrics = g_array_new(TRUE, FALSE, sizeof(struct diff_metric));
	char **names = diff->request.metrics;

	for (struct diff_view *view = diff->views; view < diff->views + diff->view_count; view++) {
		for (const struct view_metric *each = view->view->metrics;
		     !names && each && each->column; each++) {
			if (each->by_default)
				add_metric(metrics, view, each->column);
		}
		for (char **name = names; name && *name; name++)
			add_metric(metrics, view, *name);
	}
	diff->metrics = (void *)g_array_free(metrics, FALSE);
	for (size_t i = 0; i < diff->view_count; i++) {
		diff->views[i].metrics = diff->metrics + diff->metric_count;
		diff->metric_count += diff->views[i].metric_count;
	}
	for (size_t i = 0; i < diff->metric_count; i++)
		diff->metrics[i].changes = g_array_new(FALSE, FALSE, sizeof(struct change));
}

/* Views keep the places that they have in the report, even those without a metric. */
static void add_view(struct diff *diff, const struct aggregate *aggregate)
{
	struct diff_view *view = &diff->views[diff->view_count++];

	view->view = aggregate->view;
	view->keys = aggregate->keys;
	view->column_count = match_columns(&aggregate->by, view->columns);
	parts_init(&view->parts);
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
		.leaves_out_own = request->query->for_people,
	};
	matcher_init(&diff->matcher, request->same_build);
	request->query->split_by_probes = true;
	if (!check_keys(&request->query->by, error) || !diff_begin(diff, error))
		return false;
	for (char **name = request->metrics; name && *name; name++) {
		if (!metric_check(&diff->report, *name, error))
			return false;
	}
	for (size_t i = 0; i < diff->report.count; i++)
		add_view(diff, &diff->report.aggregates[i]);
	choose_metrics(diff);
	return true;
}

void diff_clear(struct diff *diff)
{
	for (size_t i = 0; i < diff->metric_count; i++)
		g_array_unref(diff->metrics[i].changes);
	g_free(diff->metrics);
	for (struct diff_view *view = diff->views; view < diff->views + diff->view_count; view++) {
		parts_clear(&view->parts);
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
	size_t parts = view->metric_count ? interner_size(&aggregate->parts) : 0;

	for (size_t i = 0; i < parts; i++) {
		struct tally tally;
		const uint64_t *values = aggregate_read_part(aggregate, i, &tally);
		const uint64_t *rest = values + aggregate->by.count;
		uint64_t words[MAX_MATCH_COLUMNS];
		size_t count = match_words(&diff->matcher, &aggregate->by, values,
					   &aggregate->context, words);
		struct part_traits traits = {
			.needs = rest[1],
			.probes = tally.probes,
			.target = rest[2],
			.row_target = tally.target,
			.recording = diff->recordings->len,
			.has_other = tally.has_other,
			.is_own = tally.is_own,
			.is_unasked = tally.is_unasked,
		};

		parts_add(&view->parts,
			  intern(&view->rows, words, count * sizeof(*words), NULL)->number,
			  match_frame(&diff->matcher, rest[0]), &traits, tally.sums);
	}
}

static struct exposure exposure_of(const struct diff_request *request, const struct run *run)
{
	if (request->work)
		return request->work->count;
	return (struct exposure){ request->totals ? 1 : (double)run->duration / NS_PER_SECOND };
}

bool diff_end(struct diff *diff, enum side side, const char *name, GError **error)
{
	const struct query *query = diff->request.query;
	const struct run *run = &diff->report.document.run;
	struct diff_recording recording = { side, name };

	if (!diff->recordings->len)
		diff->matcher.arch = arch_named(run->architecture);
	if (!run->duration)
		return fail(error, "%s covers no time; record it again", name);
	if (run->duration <= query->from)
		return fail(error, "--from is past the end of %s, at %.3f s; give an earlier time",
			    name, (double)run->duration / NS_PER_SECOND);
	for (size_t i = 0; i < diff->view_count; i++)
		gather(diff, &diff->views[i], &diff->report.aggregates[i]);
	run_add(&recording.run, run);
	run_slice(&recording.run, query->from, query->to);
	recording.exposure = exposure_of(&diff->request, &recording.run);
	g_array_append_val(diff->recordings, recording);
	run_add(&diff->sides[side], run);
	diff->runs[side]++;
	exposure_add(&diff->exposures[side], recording.exposure);
	diff->probes &= run_probes(run);
	clear_report(diff);
	return true;
}

double diff_seconds(const struct diff *diff, enum side side)
{
	double seconds = 0;

	for (size_t i = 0; i < diff->recordings->len; i++) {
		if (diff_recording(diff, i)->side == side)
			seconds += (double)diff_recording(diff, i)->run.duration / NS_PER_SECOND;
	}
	return seconds / diff->runs[side];
}

const char *diff_per(const struct diff *diff, const struct diff_metric *metric)
{
	if (diff->request.totals || (metric && !metric_is_flow(metric)))
		return "recording";
	return diff->request.work ? diff->request.work->label : "second";
}
