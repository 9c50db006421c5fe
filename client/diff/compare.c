// SPDX-License-Identifier: GPL-2.0
/* From each recording's parts to tested changes. */
#include <math.h>

#include "diff/diff.h"
#include "diff/significance.h"

/* All that the recordings have for one row. */
struct diff_row {
	const struct diff *diff;
	const struct diff_view *view;
	const struct diff_part *parts, *end; /* by caller */
	struct tally tallies[SIDES];
	bool has_other; /* than idle waiting */
};

static struct sum metric_sum(const struct view_metric *metric, const struct tally *tally)
{
	struct sum sum = { 0 };

	for (size_t slot = 0; slot < MAX_SUMS; slot++) {
		if (metric->sums & BIT(slot))
			sum_merge(&sum, &tally->sums[slot]);
	}
	return sum;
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

static void weigh(const struct diff_row *row, const struct view_metric *metric,
		  struct evidence sides[SIDES])
{
	g_autofree struct sum *sums = g_new0(struct sum, row->diff->recordings->len);

	for (const struct diff_part *part = row->parts; part < row->end; part++) {
		struct sum sum = metric_sum(metric, &part->tally);

		sum_merge(&sums[part->recording], &sum);
	}
	for (size_t i = 0; i < row->diff->recordings->len; i++) {
		const struct diff_recording *recording = diff_recording(row->diff, i);

		evidence_add_run(&sides[recording->side], &sums[i], recording->exposure);
	}
	set_rates(&sides[OLD], row, metric, OLD);
	set_rates(&sides[NEW], row, metric, NEW);
}

/* The view's own cell knows whether this side measured it, and how well. */
static struct cell amount_of(const struct diff_row *row, const struct view_column *column,
			     enum side side, double exposure)
{
	struct row_facts facts = {
		.tally = &row->tallies[side],
		.run = &row->diff->sides[side],
		.query = row->diff->request.query,
		.keys = row->view->keys,
	};
	struct cell cell = column->cell(&facts, column->argument);

	cell.value /= exposure;
	cell.low /= exposure;
	cell.high /= exposure;
	return cell;
}

static uint32_t top_caller(const struct diff_row *row, const struct view_metric *metric,
			   const struct evidence sides[SIDES], enum side higher)
{
	double most = 0, gain = 0;
	uint32_t top = 0;

	if (row->view->keys & (BIT(KEY_CALLER) | BIT(KEY_STACK)))
		return 0;
	for (const struct diff_part *part = row->parts; part < row->end; part++) {
		enum side side = diff_recording(row->diff, part->recording)->side;
		struct sum sum = metric_sum(metric, &part->tally);

		gain += (side == higher ? 1 : -1) * sum_value(&sum) / sides[side].exposure;
		if (part + 1 < row->end && part[1].caller == part->caller)
			continue;
		if (gain > most) {
			most = gain;
			top = part->caller;
		}
		gain = 0;
	}
	return top;
}

static void test(struct change *change, const struct diff *diff, const struct diff_metric *metric,
		 const struct evidence sides[SIDES])
{
	enum unit unit = metric->column->column.unit;
	struct test_plan plan = { unit == UNIT_COUNT, metric->about->most, .leeway = 1 };

	change->p_value = change->p_sampling = p_sampling(sides, &plan);
	if (diff_has_repeats(diff)) {
		double between = p_between_runs(sides);

		change->p_value = MAX(change->p_sampling, between);
	} else if (unit == UNIT_NS || metric->about->timing) {
		plan.leeway = TIMING_LEEWAY;
		change->p_value = p_sampling(sides, &plan);
	}
}

static void compare_metric(const struct diff_row *row, const struct diff_metric *metric)
{
	struct change change = { .key = interner_at(&row->view->rows, row->parts->row)->key };
	struct evidence sides[SIDES] = {};

	change.is_idle = row->view->view->is_idle && !row->has_other;
	weigh(row, metric->about, sides);
	for (enum side side = OLD; side < SIDES; side++) {
		change.amounts[side] = amount_of(row, metric->column, side, sides[side].exposure);
		change.samples[side] = sides[side].sum.samples;
		if (!change.amounts[side].known)
			return;
	}
	if (!change.amounts[OLD].value && !change.amounts[NEW].value)
		return;
	change.top_caller =
		top_caller(row, metric->about, sides, change_difference(&change) > 0 ? NEW : OLD);
	test(&change, row->diff, metric, sides);
	g_array_append_val(metric->changes, change);
}

static void compare_row(struct diff_row *row)
{
	for (const struct diff_part *part = row->parts; part < row->end; part++) {
		struct tally *tally =
			&row->tallies[diff_recording(row->diff, part->recording)->side];

		for (size_t slot = 0; slot < MAX_SUMS; slot++)
			sum_merge(&tally->sums[slot], &part->tally.sums[slot]);
		/* A side without a sample was subject to the same probes. */
		row->tallies[OLD].probes |= part->tally.probes;
		row->tallies[NEW].probes |= part->tally.probes;
		row->has_other |= part->tally.has_other;
		row->tallies[OLD].target = row->tallies[NEW].target = part->tally.target;
	}
	for (size_t i = 0; i < row->view->metric_count; i++)
		compare_metric(row, &row->view->metrics[i]);
}

static int by_row_and_caller(gconstpointer a, gconstpointer b)
{
	const struct diff_part *x = a, *y = b;

	if (x->row != y->row)
		return x->row > y->row ? 1 : -1;
	return (x->caller > y->caller) - (x->caller < y->caller);
}

static int by_difference(gconstpointer a, gconstpointer b)
{
	double x = fabs(change_difference(a)), y = fabs(change_difference(b));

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

static void drop_unshared(const struct diff *diff, GArray *parts)
{
	for (size_t i = parts->len; i-- > 0;) {
		const struct diff_part *part = &g_array_index(parts, struct diff_part, i);

		if ((part->probes & ~diff->probes) ||
		    ((part->tally.probes & BIT(SAMPTRACE_PROBE_TRACEPOINT)) &&
		     !diff_all_have(diff, string_get(part->target))))
			g_array_remove_index_fast(parts, i);
	}
}

/* What one recording could not sample is left out of all, so that rows of several types compare. */
static void drop_unsampled(struct diff_view *view, uint64_t waits_only)
{
	uint32_t sampled = 0;

	for (const struct view_metric *each = view->view->metrics; each->column; each++)
		sampled |= each->exact_unless ? 0 : each->sums;
	for (size_t i = 0; i < view->parts->len; i++) {
		struct diff_part *part = &g_array_index(view->parts, struct diff_part, i);

		if (!(part->probes & waits_only))
			continue;
		part->tally.probes = 0;
		for (size_t slot = 0; slot < MAX_SUMS; slot++) {
			if (sampled & BIT(slot))
				part->tally.sums[slot] = (struct sum){ 0 };
		}
	}
}

static void compare_view(const struct diff *diff, struct diff_view *view)
{
	const struct diff_part *parts;

	drop_unshared(diff, view->parts);
	drop_unsampled(view, diff->sides[OLD].waits_only | diff->sides[NEW].waits_only);
	g_array_sort(view->parts, by_row_and_caller);
	parts = (const void *)view->parts->data;
	for (size_t first = 0, end = 0; first < view->parts->len; first = end) {
		while (end < view->parts->len && parts[end].row == parts[first].row)
			end++;
		compare_row(&(struct diff_row){ diff, view, parts + first, parts + end });
	}
	for (size_t i = 0; i < view->metric_count; i++)
		g_array_sort(view->metrics[i].changes, by_difference);
}

/* Every row of every metric of every view is one family. */
static void decide(struct diff *diff)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new();
	g_autofree double *p_values = NULL;
	double limit;

	for (struct diff_view *view = diff->views; view < diff->views + diff->view_count; view++) {
		for (size_t i = 0; i < view->metric_count; i++) {
			for (size_t j = 0; j < view->metrics[i].changes->len; j++)
				g_ptr_array_add(all, change_at(&view->metrics[i], j));
		}
	}
	diff->tests = all->len;
	p_values = g_new(double, all->len);
	for (size_t i = 0; i < all->len; i++)
		p_values[i] = ((struct change *)all->pdata[i])->p_value;
	limit = holm_limit(p_values, all->len);
	for (size_t i = 0; i < all->len; i++) {
		struct change *change = all->pdata[i];

		change->significant = change->p_value <= limit;
		change->unsure =
			!change->significant && change->p_sampling * all->len <= FAMILY_LEVEL;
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
