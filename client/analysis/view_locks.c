// SPDX-License-Identifier: GPL-2.0
#include "analysis/aggregate.h"
#include "analysis/wait_lists.h"
#include "model/vocabulary.h"

enum {
	UNCONTENDED,
	WAITS, /* that got the lock */
	SAMPLED_TYPE_WAITS, /* of those, the ones whose type has a sampled fast path */
	ABORTED,
	WAIT_TIME,
	SLEEPS,
	SLEEP_TIME,
	SPIN_TIME,
};

enum {
	WAIT_TIMES
};

static bool is_sampled_type(enum samptrace_lock_type type)
{
	return type < SAMPTRACE_LOCK_RTMUTEX;
}

static void note_type(struct tally *tally, enum samptrace_lock_type type)
{
	if (is_sampled_type(type))
		tally->probes |= BIT(lock_type_probe(type));
}

static void add_wait(struct tally *tally, const struct event *event, uint32_t weight)
{
	bool slept = event->flags & SAMPTRACE_LOCK_SLEPT,
	     aborted = event->flags & SAMPTRACE_LOCK_ABORTED;

	sum_add(&tally->sums[aborted ? ABORTED : WAITS], weight, 1);
	if (!aborted && is_sampled_type(event->subtype))
		sum_add(&tally->sums[SAMPLED_TYPE_WAITS], weight, 1);
	if (slept)
		sum_add(&tally->sums[SLEEPS], weight, 1);
	sum_add(&tally->sums[WAIT_TIME], weight, (double)event->duration);
	sum_add(&tally->sums[slept ? SLEEP_TIME : SPIN_TIME], weight, (double)event->duration);
	distribution_add(&tally->times[WAIT_TIMES], event->duration, weight);
}

static void take(struct aggregate *aggregate, const struct event *event)
{
	/* Only some events have a stack, and those stand for the others. */
	uint32_t weight = aggregate->keys & BIT(KEY_STACK) ? event->stack_weight : event->weight;
	struct tally *tally;

	if (event->kind != EVENT_LOCK_SAMPLE)
		wait_lists_take(aggregate, event);
	if (event->kind == EVENT_LOCK_WAITING || !weight)
		return;
	tally = aggregate_row(aggregate, event);
	if (!tally)
		return;
	note_type(tally, event->subtype);
	if (event->kind == EVENT_LOCK_SAMPLE)
		sum_add(&tally->sums[UNCONTENDED], weight, 1);
	else
		add_wait(tally, event, weight);
}

static void add_total(struct tally *tally, const struct samptrace_header *record)
{
	const struct samptrace_lock_total *total = (const void *)record;
	uint64_t all = total->waits + total->aborted;

	note_type(tally, total->key.type);
	sum_merge_total(&tally->sums[UNCONTENDED], &total->uncontended);
	sum_add_exact(&tally->sums[WAITS], total->waits, total->waits);
	if (is_sampled_type(total->key.type))
		sum_add_exact(&tally->sums[SAMPLED_TYPE_WAITS], total->waits, total->waits);
	sum_add_exact(&tally->sums[ABORTED], total->aborted, total->aborted);
	sum_add_exact(&tally->sums[SLEEPS], total->sleeps, total->sleeps);
	sum_add_exact(&tally->sums[WAIT_TIME], all, total->wait_total);
	sum_add_exact(&tally->sums[SLEEP_TIME], total->sleeps, total->sleep_total);
	sum_add_exact(&tally->sums[SPIN_TIME], all - total->sleeps,
		      total->wait_total - total->sleep_total);
	if (all)
		distribution_add_extremes(&tally->times[WAIT_TIMES], total->wait_min,
					  total->wait_max);
}

static bool knows_fast_path(const struct row_facts *row)
{
	return row->tally->probes && (!(row->keys & BIT(KEY_STACK)) || row->run->sample_stacks);
}

/* Every wait is counted, so these are exact unless they go by stack. */
static struct cell waits(const struct row_facts *row, unsigned int sum)
{
	return sum_estimate(&row->tally->sums[sum],
			    row->keys & BIT(KEY_STACK) ? row_unseen(row) : 0);
}

static struct cell wait_time(const struct row_facts *row, unsigned int sum)
{
	return sum_estimate(&row->tally->sums[sum], 0);
}

static struct cell samples(const struct row_facts *row, unsigned int sum)
{
	if (knows_fast_path(row) || !(row->keys & BIT(KEY_STACK)))
		return cell_samples(row, sum);
	return cell_samples(row, WAIT_TIME);
}

static struct cell acquisitions(const struct row_facts *row, unsigned int sum)
{
	struct sum all = row->tally->sums[sum];

	sum_merge(&all, &row->tally->sums[SAMPLED_TYPE_WAITS]);
	return knows_fast_path(row) ? sum_estimate(&all, row_unseen(row)) : NO_CELL;
}

static struct cell contended_share(const struct row_facts *row, unsigned int sum)
{
	return knows_fast_path(row) ?
		       share_estimate(waits(row, sum), cell_count(row, UNCONTENDED)) :
		       NO_CELL;
}

static struct cell mean_wait(const struct row_facts *row, unsigned int sum)
{
	const struct sum *sums = row->tally->sums;
	double count = sum_value(&sums[WAITS]) + sum_value(&sums[ABORTED]);

	return count > 0 ? number_cell(sum_value(&sums[sum]) / count) : NO_CELL;
}

static struct cell percent_of(struct cell time, double whole)
{
	if (whole <= 0)
		return NO_CELL;
	time.value *= 100 / whole;
	time.low *= 100 / whole;
	time.high *= 100 / whole;
	return time;
}

static struct cell wait_over_wall(const struct row_facts *row, unsigned int sum)
{
	return percent_of(wait_time(row, sum), (double)row->wall_time);
}

static const struct view_column columns[] = {
	{ { "acquisitions", "ACQUIRED", UNIT_COUNT, true },
	  acquisitions,
	  UNCONTENDED,
	  SHOW_IF_KNOWN },
	{ { "samples", "SAMPLES", UNIT_COUNT }, samples, UNCONTENDED },
	{ { "contended", "CONTENDED", UNIT_COUNT, true }, waits, WAITS },
	{ { "contended_pct", "%", UNIT_PERCENT, true },
	  contended_share,
	  SAMPLED_TYPE_WAITS,
	  SHOW_IF_KNOWN,
	  "pct" },
	{ { "aborted", "ABORTED", UNIT_COUNT, true }, waits, ABORTED, SHOW_IF_NONZERO },
	{ { "wait_total_ns", "TOTAL WAIT", UNIT_NS, true },
	  wait_time,
	  WAIT_TIME,
	  SHOW_ALWAYS,
	  "wait" },
	{ { "wait_min_ns", "MIN WAIT", UNIT_NS }, cell_min, WAIT_TIMES, SHOW_WIDE },
	{ { "wait_mean_ns", "MEAN WAIT", UNIT_NS }, mean_wait, WAIT_TIME, SHOW_WIDE, "avg_wait" },
	{ { "wait_p50_ns", "P50", UNIT_NS }, cell_p50, WAIT_TIMES, SHOW_WIDE },
	{ { "wait_p99_ns", "P99", UNIT_NS }, cell_p99, WAIT_TIMES, SHOW_WIDE },
	{ { "wait_max_ns", "MAX WAIT", UNIT_NS }, cell_max, WAIT_TIMES },
	{ { "spin_total_ns", "SPINNING", UNIT_NS, true }, wait_time, SPIN_TIME, SHOW_WIDE },
	{ { "sleep_total_ns", "SLEEPING", UNIT_NS, true }, wait_time, SLEEP_TIME, SHOW_WIDE },
	{ { "sleeps", "SLEEPS", UNIT_COUNT, true }, waits, SLEEPS, SHOW_WIDE },
	{ { "wait_wall_pct", "WAIT/WALL %", UNIT_PERCENT, true },
	  wait_over_wall,
	  WAIT_TIME,
	  SHOW_WIDE },
	{ { "top_caller", "TOP CALLER" }, cell_top_caller, 0, SHOW_IF_KNOWN },
	{},
};

static const struct view_metric metrics[] = {
	{ "acquisitions", BIT(UNCONTENDED) | BIT(SAMPLED_TYPE_WAITS), .by_default = true },
	{ "wait_total_ns", BIT(WAIT_TIME), .by_default = true, .exact_unless = BIT(KEY_STACK) },
	{ "contended", BIT(WAITS), .timing = true, .exact_unless = BIT(KEY_STACK) },
	{ "aborted", BIT(ABORTED), .timing = true, .exact_unless = BIT(KEY_STACK) },
	{ "sleeps", BIT(SLEEPS), .timing = true, .exact_unless = BIT(KEY_STACK) },
	{ "spin_total_ns", BIT(SPIN_TIME), .exact_unless = BIT(KEY_STACK) },
	{ "sleep_total_ns", BIT(SLEEP_TIME), .exact_unless = BIT(KEY_STACK) },
	{},
};

static uint32_t probes_of(const struct event *event)
{
	return BIT(lock_type_probe(event->subtype));
}

#define TOTAL_KEYS                                                                            \
	(BIT(KEY_HOST) | BIT(KEY_LOCK) | BIT(KEY_ADDRESS) | BIT(KEY_TYPE) | BIT(KEY_CALLER) | \
	 BIT(KEY_CPU))

const struct view locks_view = {
	.name = "locks",
	.probes = SAMPTRACE_LOCK_PROBES,
	.events = BIT(EVENT_LOCK_SAMPLE) | BIT(EVENT_LOCK_WAIT) | BIT(EVENT_LOCK_WAITING),
	.keys = TOTAL_KEYS | BIT(KEY_TIME) | BIT(KEY_PROCESS) | BIT(KEY_THREAD) | BIT(KEY_CGROUP) |
		BIT(KEY_STACK),
	.total_keys = TOTAL_KEYS,
	.default_keys = { { KEY_LOCK, KEY_TYPE }, 2 },
	.columns = columns,
	.sort = { "wait_total_ns", "acquisitions" },
	.rank = { WAIT_TIME, UNCONTENDED },
	.metrics = metrics,
	.probes_of = probes_of,
	.take = take,
	.add_total = add_total,
	.add_tables = wait_lists_add_tables,
	.free_state = wait_lists_free,
};
