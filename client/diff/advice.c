// SPDX-License-Identifier: GPL-2.0
/* Notices when amounts are divided by the wrong thing, which shifts every row at once. */
#include <math.h>
#include <string.h>

#include "diff/present.h"
#include "output/units.h"

/* Durations further apart than these factors show in every rate. */
#define UNEQUAL_DURATIONS 1.1
#define UNEQUAL_FOR_ONE_COMMAND 1.02

#define TOGETHER 1.5 /* ratios within this factor of each other */
#define SHIFTED 1.2 /* a ratio further than this factor from 1 */
#define FEWEST_ROWS 4

struct move {
	double ratio;
	bool is_beyond_noise;
};

/* What most rows did. Both are false if they differ, or are too few to tell. */
struct trend {
	bool is_steady, has_shifted;
	double ratio;
};

static bool differs(double ratio, double factor)
{
	return ratio > factor || ratio * factor < 1;
}

static int by_ratio(gconstpointer a, gconstpointer b)
{
	const struct move *x = a, *y = b;

	return (x->ratio > y->ratio) - (x->ratio < y->ratio);
}

/* Only counts, since they follow the work, and times follow the machine too. */
static void add_moves(const struct diff_metric *metric, GArray *moves)
{
	if (metric_unit(metric) != UNIT_COUNT || !metric_is_flow(metric) ||
	    metric_is_timing(metric))
		return;
	for (size_t i = 0; i < metric->changes->len; i++) {
		const struct change *change = change_at(metric, i);
		struct move move = { .is_beyond_noise = change->p_sampling <= FAMILY_LEVEL };

		if (!change->is_solid || change->is_unasked)
			continue;
		move.ratio = change->amounts[NEW] / change->amounts[OLD];
		g_array_append_val(moves, move);
	}
}

static struct trend find_trend(const struct diff *diff)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct move));
	size_t best = 0, count = 0, beyond_noise = 0;
	const struct move *moves;
	double ratio;

	for (size_t i = 0; i < diff->metric_count; i++)
		add_moves(&diff->metrics[i], all);
	g_array_sort(all, by_ratio);
	moves = (const void *)all->data;
	for (size_t first = 0, last = 0; last < all->len; last++) {
		while (moves[last].ratio > TOGETHER * moves[first].ratio)
			first++;
		if (last - first >= count) {
			best = first;
			count = last - first + 1;
		}
	}
	if (2 * count <= all->len)
		return (struct trend){ 0 };
	for (size_t i = best; i < best + count; i++)
		beyond_noise += moves[i].is_beyond_noise;
	ratio = moves[best + count / 2].ratio;
	if (!differs(ratio, SHIFTED))
		return (struct trend){ .is_steady = true, .ratio = ratio };
	return (struct trend){ .has_shifted = count >= FEWEST_ROWS && 2 * beyond_noise > count,
			       .ratio = ratio };
}

/* The command's first word, if the recording followed it. Older ones have no other sign of it. */
static const char *program_of(const struct run *run)
{
	return run->scope ? strstr(run->scope, " -- ") : NULL;
}

static bool is_sliced(const struct diff *diff)
{
	return diff->request.query->from || diff->request.query->to;
}

bool diff_is_of_one_command(const struct diff *diff)
{
	const struct run *first = &diff_recording(diff, 0)->run;

	for (size_t i = 1; i < diff->recordings->len; i++) {
		const struct run *run = &diff_recording(diff, i)->run;

		if (run->command_hash != first->command_hash ||
		    g_strcmp0(program_of(run), program_of(first)))
			return false;
	}
	return first->command_hash && !is_sliced(diff);
}

static bool has_a_command(const struct diff *diff)
{
	for (size_t i = 0; i < diff->recordings->len; i++) {
		const struct run *run = &diff_recording(diff, i)->run;

		if (run->command_hash || program_of(run))
			return true;
	}
	return false;
}

/* @stretch is the new side's length over the old one's. */
static char *advise_on_shift(const struct diff *diff, double ratio, double stretch)
{
	const char *cure = "if the load differed, compare per unit of work, with --per VIEW:NAME";

	if (diff->request.work)
		cure = "what --per counts may not stand for the work, so try another";
	else if (!diff->request.totals && !differs(ratio * stretch, SHIFTED))
		cure = "their totals did not, so if both sides did the same work, use --totals";
	else if (diff->request.totals && !differs(ratio / stretch, SHIFTED))
		cure = "so did the recordings' length, so leave out --totals";
	return g_strdup_printf("most rows moved together, to about %.*fx; %s",
			       ratio < 0.1 ? 3 :
			       ratio < 10  ? 2 :
					     0,
			       ratio, cure);
}

char *diff_advice(const struct diff *diff)
{
	double stretch = diff_seconds(diff, NEW) / diff_seconds(diff, OLD);
	g_autofree char *old = format_ns(diff_seconds(diff, OLD) * NS_PER_SECOND);
	g_autofree char *new = format_ns(diff_seconds(diff, NEW) * NS_PER_SECOND);
	bool totals = diff->request.totals, rates = !totals && !diff->request.work;
	struct trend trend = find_trend(diff);

	if (diff_is_of_one_command(diff) && totals)
		return NULL;
	if (diff_is_of_one_command(diff) && rates && differs(stretch, UNEQUAL_FOR_ONE_COMMAND))
		return g_strdup_printf(
			"both sides ran the same command, in %s and %s, which shifts every rate; use --totals",
			old, new);
	if (trend.has_shifted)
		return advise_on_shift(diff, trend.ratio, stretch);
	if (!differs(stretch, UNEQUAL_DURATIONS))
		return NULL;
	if (rates && has_a_command(diff))
		return g_strdup_printf(
			"the old command ran for %s and the new for %s, which shifts every rate; if they did the same work, use --totals",
			old, new);
	if (totals && !has_a_command(diff) && !trend.is_steady)
		return g_strdup_printf(
			"the old side covers %s and the new %s, which shifts every total; unless they did the same work, leave out --totals",
			old, new);
	return NULL;
}
