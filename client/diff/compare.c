// SPDX-License-Identifier: GPL-2.0
/* From each recording's parts to tested changes. */
#include "diff/diff.h"

/* With this many on each side, a ratio is seldom wrong by as much as 2x. */
#define SOLID_SAMPLES 20

/* All that the recordings have for one row. */
struct diff_row {
	const struct diff *diff;
	const struct diff_view *view;
	size_t first, end; /* its parts, by caller */
	struct sum (*sums)[MAX_SUMS]; /* of each recording */
	struct tally tallies[SIDES];
	bool has_other; /* than idle waiting */
	bool is_own, is_unasked;
};

static bool is_unsampled(const struct diff *diff, const struct diff_part *part)
{
	return part->traits->needs & (diff->sides[OLD].waits_only | diff->sides[NEW].waits_only);
}

/* What one recording could not sample is left out of all, so that rows of several types compare. */
static uint32_t usable_slots(const struct diff_row *row, const struct diff_part *part)
{
	uint32_t slots = UINT32_MAX;

	if (!is_unsampled(row->diff, part))
		return slots;
	for (const struct view_metric *each = row->view->view->metrics; each->column; each++)
		slots &= each->exact_unless ? UINT32_MAX : ~each->sums;
	return slots;
}

static void add_part(struct diff_row *row, const struct diff_part *part)
{
	const struct part_traits *traits = part->traits;

	part_merge_into(part, usable_slots(row, part), row->sums[traits->recording]);
	/* A side without a sample was subject to the same probes. */
	for (enum side side = OLD; side < SIDES; side++) {
		row->tallies[side].probes |= is_unsampled(row->diff, part) ? 0 : traits->probes;
		row->tallies[side].target = traits->row_target;
	}
	row->has_other |= traits->has_other;
	row->is_own &= traits->is_own;
	row->is_unasked &= traits->is_unasked;
}

/* The caller frees row->sums. */
static void read_row(struct diff_row *row, const struct diff *diff, const struct diff_view *view,
		     size_t first)
{
	const struct parts *parts = &view->parts;

	*row = (struct diff_row){ diff, view, first, first, .is_own = true, .is_unasked = true };
	row->sums = g_malloc0_n(diff->recordings->len, sizeof(*row->sums));
	while (row->end < parts->all->len &&
	       part_at(parts, row->end)->row == part_at(parts, first)->row)
		add_part(row, part_at(parts, row->end++));
	for (size_t i = 0; i < diff->recordings->len; i++) {
		struct tally *tally = &row->tallies[diff_recording(diff, i)->side];

		for (size_t slot = 0; slot < MAX_SUMS; slot++)
			sum_merge(&tally->sums[slot], &row->sums[i][slot]);
	}
}

static void set_rates(struct evidence *evidence, const struct diff_row *row,
		      const struct view_metric *metric, enum side side)
{
	uint64_t probes = row->tallies[side].probes ?: row->view->view->probes;

	if (metric->exact_unless && !(metric->exact_unless & row->view->keys))
		probes = 0;
	evidence->min_rate = UINT32_MAX;
	evidence->max_rate = run_max_rate(&row->diff->sides[side], probes & row->diff->probes,
					  string_get(row->tallies[side].target));
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		const struct run_probe *probe = &row->diff->sides[side].probes[id];

		if (probes & row->diff->probes & BIT(id))
			evidence->min_rate = MIN(evidence->min_rate, probe->min_rate);
	}
	evidence->min_rate = CLAMP(evidence->min_rate, 1, evidence->max_rate);
}

static uint32_t counted_slots(const struct diff_metric *metric)
{
	return metric->part ?: metric->about->sums;
}

/* A share is per event of its whole, and a level per recording. */
static struct exposure exposure_in(const struct diff_row *row, const struct diff_metric *metric,
				   size_t recording)
{
	struct sum whole;

	if (metric_is_flow(metric))
		return diff_recording(row->diff, recording)->exposure;
	if (!metric->part)
		return (struct exposure){ 1 };
	whole = sum_of_slots(row->sums[recording], metric->about->sums);
	return (struct exposure){ sum_value(&whole), whole.variance };
}

/* Of the sums in @slots. */
static void weigh(const struct diff_row *row, const struct diff_metric *metric, uint32_t slots,
		  struct evidence sides[SIDES])
{
	for (size_t i = 0; i < row->diff->recordings->len; i++) {
		struct sum sum = sum_of_slots(row->sums[i], slots);
		struct exposure exposure = exposure_in(row, metric, i);

		if (exposure.amount > 0)
			evidence_add_run(&sides[diff_recording(row->diff, i)->side], &sum,
					 exposure);
	}
	set_rates(&sides[OLD], row, metric->about, OLD);
	set_rates(&sides[NEW], row, metric->about, NEW);
}

/* The view's own cell knows whether this side measured it, and how well. */
static struct cell amount_of(const struct diff_row *row, const struct diff_metric *metric,
			     const struct evidence sides[SIDES], enum side side)
{
	struct row_facts facts = {
		.tally = &row->tallies[side],
		.run = &row->diff->sides[side],
		.query = row->diff->request.query,
		.keys = row->view->keys,
	};
	struct cell cell = metric->column->cell(&facts, metric->column->argument);

	return metric->part ? cell : cell_per(cell, sides[side].exposure);
}

static uint32_t top_caller(const struct diff_row *row, const struct diff_metric *metric,
			   const struct evidence sides[SIDES], enum side higher)
{
	double most = 0, gain = 0;
	uint32_t top = 0;

	for (size_t i = row->first; i < row->end; i++) {
		const struct diff_part *part = part_at(&row->view->parts, i);
		enum side side = diff_recording(row->diff, part->traits->recording)->side;
		struct sum sums[MAX_SUMS] = {}, sum;

		part_merge_into(part, usable_slots(row, part), sums);
		sum = sum_of_slots(sums, counted_slots(metric));
		gain += (side == higher ? 1 : -1) * sum_value(&sum) / sides[side].exposure.amount;
		if (i + 1 < row->end && part[1].caller == part->caller)
			continue;
		if (gain > most) {
			most = gain;
			top = part->caller;
		}
		gain = 0;
	}
	return top;
}

struct change_details change_details(const struct diff *diff, const struct diff_metric *metric,
				     const struct change *change)
{
	const struct diff_view *view = metric->view;
	struct change_details details;
	struct evidence sides[SIDES] = {};
	struct diff_row row;

	read_row(&row, diff, view, change->first_part);
	weigh(&row, metric, counted_slots(metric), sides);
	for (enum side side = OLD; side < SIDES; side++) {
		details.amounts[side] = amount_of(&row, metric, sides, side);
		details.samples[side] =
			sum_of_slots(row.tallies[side].sums, metric->about->sums).samples;
	}
	details.top_caller =
		top_caller(&row, metric, sides, change_difference(change) > 0 ? NEW : OLD);
	g_free(row.sums);
	return details;
}

static double p_of(const struct diff_row *row, const struct diff_metric *metric,
		   const struct evidence sides[SIDES], double leeway)
{
	struct test_plan plan = { metric_unit(metric) == UNIT_COUNT, metric->about->most, leeway };
	struct evidence parts[SIDES] = { sides[OLD], sides[NEW] }, rests[SIDES] = {};

	if (!metric->part)
		return p_sampling(sides, &plan);
	weigh(row, metric, metric->about->sums & ~metric->part, rests);
	/* Every wait is counted, unless rows go by stack. */
	if (!(row->view->keys & BIT(KEY_STACK)))
		parts[OLD].max_rate = parts[NEW].max_rate = 1;
	return p_shares(parts, rests, leeway);
}

static void test(struct change *change, const struct diff_row *row,
		 const struct diff_metric *metric, const struct evidence sides[SIDES])
{
	change->p_sampling = change->p_value = p_of(row, metric, sides, 1);
	if (sides[OLD].runs > 1 || sides[NEW].runs > 1) {
		double between = p_between_runs(sides);

		change->p_value = MAX(change->p_value, between);
	} else if (metric_is_timing(metric)) {
		change->p_value = p_of(row, metric, sides, TIMING_LEEWAY);
	}
}

static void compare_metric(const struct diff_row *row, struct diff_metric *metric)
{
	struct change change = {
		.weight = 1,
		.first_part = row->first,
		.is_idle = row->view->view->is_idle && !row->has_other,
		.is_own = row->is_own,
		.is_unasked = row->is_unasked,
	};
	struct evidence sides[SIDES] = {};

	weigh(row, metric, counted_slots(metric), sides);
	for (enum side side = OLD; side < SIDES; side++) {
		struct cell amount = amount_of(row, metric, sides, side);

		if (!amount.known || !sides[side].runs)
			return;
		change.amounts[side] = amount.value;
	}
	metric->is_measured = true;
	if (!change.amounts[OLD] && !change.amounts[NEW])
		return;
	/* Or the rows with the fewest events, whose shares swing most, would come first. */
	if (metric->part)
		change.weight = MIN(sides[OLD].exposure.amount, sides[NEW].exposure.amount);
	change.is_solid = MIN(sides[OLD].sum.samples, sides[NEW].sum.samples) >= SOLID_SAMPLES;
	test(&change, row, metric, sides);
	g_array_append_val(metric->changes, change);
}

static int by_size(gconstpointer a, gconstpointer b)
{
	double x = change_size(a), y = change_size(b);

	return (x < y) - (x > y);
}

bool diff_all_have(const struct diff *diff, const char *tracepoint)
{
	const uint64_t probe = BIT(SAMPTRACE_PROBE_TRACEPOINT);

	for (size_t i = 0; i < diff->recordings->len; i++) {
		const struct run *run = &diff_recording(diff, i)->run;

		if ((run_probes(run) & probe) && !run_next_target(run, NULL, probe, tracepoint))
			return false;
	}
	return true;
}

static bool is_shared(const struct diff *diff, const struct part_traits *traits)
{
	return !(traits->needs & ~diff->probes) &&
	       (!(traits->probes & BIT(SAMPTRACE_PROBE_TRACEPOINT)) ||
		diff_all_have(diff, string_get(traits->target)));
}

static void choose_parts(struct diff *diff, struct diff_view *view)
{
	for (size_t i = view->parts.all->len; i-- > 0;) {
		const struct part_traits *traits = part_at(&view->parts, i)->traits;
		bool is_left_out = diff->leaves_out_own && traits->is_unasked;

		diff->lacks_own |= is_left_out;
		if (is_left_out || !is_shared(diff, traits))
			g_array_remove_index_fast(view->parts.all, i);
		else
			diff->has_rows[diff_recording(diff, traits->recording)->side] = true;
	}
	parts_sort(&view->parts);
}

static void compare_view(struct diff *diff, struct diff_view *view)
{
	struct diff_row row = { 0 };

	choose_parts(diff, view);
	while (row.end < view->parts.all->len) {
		read_row(&row, diff, view, row.end);
		for (size_t i = 0; i < view->metric_count; i++)
			compare_metric(&row, &view->metrics[i]);
		g_free(row.sums);
	}
	for (size_t i = 0; i < view->metric_count; i++)
		g_array_sort(view->metrics[i].changes, by_size);
}

/* Every row of every metric of every view is one family. */
static void decide(struct diff *diff)
{
	g_autoptr(GArray) p_values = g_array_new(FALSE, FALSE, sizeof(double));
	double limit;

	for (size_t i = 0; i < diff->metric_count; i++) {
		for (size_t j = 0; j < diff->metrics[i].changes->len; j++)
			g_array_append_val(p_values, change_at(&diff->metrics[i], j)->p_value);
	}
	diff->tests = p_values->len;
	limit = holm_limit((void *)p_values->data, p_values->len);
	for (size_t i = 0; i < diff->metric_count; i++) {
		for (size_t j = 0; j < diff->metrics[i].changes->len; j++) {
			struct change *change = change_at(&diff->metrics[i], j);

			change->significant = change->p_value <= limit;
			change->unsure = !change->significant &&
					 change->p_sampling * (double)diff->tests <= FAMILY_LEVEL;
		}
	}
}

bool diff_compare(struct diff *diff, GError **error)
{
	g_autoptr(GString) wanted = g_string_new(NULL);
	bool any = false;

	for (struct diff_view *view = diff->views; view < diff->views + diff->view_count; view++) {
		if (!view->metric_count)
			continue;
		g_string_append_printf(wanted, "%s%s", wanted->len ? " or " : "", view->view->name);
		if (view_is_fed(view->view, diff->probes)) {
			compare_view(diff, view);
			any = true;
		}
	}
	if (!wanted->len)
		return fail_usage(error, "this view has nothing to compare; name another");
	if (!any)
		return fail(
			error,
			"no probe for the %s view was on in every recording; record both sides with the same --probe",
			wanted->str);
	decide(diff);
	return true;
}

bool diff_leave_out_own(struct diff *diff, GError **error)
{
	if (diff->leaves_out_own)
		return true;
	diff->leaves_out_own = true;
	diff->has_rows[OLD] = diff->has_rows[NEW] = false;
	for (size_t i = 0; i < diff->metric_count; i++) {
		g_array_set_size(diff->metrics[i].changes, 0);
		diff->metrics[i].is_measured = false;
	}
	return diff_compare(diff, error);
}
