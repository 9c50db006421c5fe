// SPDX-License-Identifier: GPL-2.0
/* The locks view. */
#include "analysis/lists.h"
#include "probes/lock/lock.h"

enum {
	UNCONTENDED,
	WAITS, /* that got the lock */
	SAMPLED_TYPE_WAITS, /* of those, the ones whose type has a sampled fast path */
	ABORTED,
	WAIT_TIME,
	SLEEPS,
	SLEEP_TIME,
	SPIN_TIME,
	HOLDS,
	HOLD_TIME,
};

enum {
	WAIT_TIMES,
	HOLD_TIMES
};

/* From this length, the module takes the stack of every wait. */
#define LONG_WAIT_NS 100000

/* The probe that sees locks of @type. */
static enum samptrace_probe lock_type_probe(enum samptrace_lock_type type)
{
	switch (type) {
	case SAMPTRACE_LOCK_SPINLOCK:
	case SAMPTRACE_LOCK_RQSPINLOCK:
		return SAMPTRACE_PROBE_SPINLOCK;
	case SAMPTRACE_LOCK_RWLOCK_READ:
	case SAMPTRACE_LOCK_RWLOCK_WRITE:
		return SAMPTRACE_PROBE_RWLOCK;
	case SAMPTRACE_LOCK_MUTEX:
	case SAMPTRACE_LOCK_RTMUTEX:
	case SAMPTRACE_LOCK_SEMAPHORE:
	case SAMPTRACE_LOCK_SOCKET:
	case SAMPTRACE_LOCK_PAGE:
	case SAMPTRACE_LOCK_BIT:
		return SAMPTRACE_PROBE_MUTEX;
	default:
		return SAMPTRACE_PROBE_RWSEM;
	}
}

/* Some types never have samples, and others have none on a kernel that inlines them. */
static bool is_sampled_type(enum samptrace_lock_type type, uint64_t waits_only)
{
	return type < SAMPTRACE_LOCK_RTMUTEX && !(waits_only & BIT(lock_type_probe(type)));
}

static void note_type(struct tally *tally, enum samptrace_lock_type type, uint64_t waits_only)
{
	if (is_sampled_type(type, waits_only))
		tally->probes |= BIT(lock_type_probe(type));
	tally->waits_only |= waits_only & BIT(lock_type_probe(type));
}

/* A holder's share of a wait has that share of its spinning. */
static void add_wait_time(struct tally *tally, const struct event *event, uint32_t weight,
			  uint64_t time)
{
	double spun = (double)MIN(event->spun, event->duration);

	sum_add(&tally->sums[WAIT_TIME], weight, (double)time);
	if (!(event->flags & SAMPTRACE_LOCK_SLEPT)) {
		sum_add(&tally->sums[SPIN_TIME], weight, (double)time);
		return;
	}
	if (spun > 0) {
		spun *= (double)time / (double)event->duration;
		sum_add(&tally->sums[SPIN_TIME], weight, spun);
	}
	sum_add(&tally->sums[SLEEP_TIME], weight, (double)time - spun);
}

static void count_wait(struct tally *tally, const struct event *event, uint32_t weight,
		       uint64_t waits_only)
{
	bool aborted = event->flags & SAMPTRACE_LOCK_ABORTED;

	sum_add(&tally->sums[aborted ? ABORTED : WAITS], weight, 1);
	if (!aborted && is_sampled_type(event->subtype, waits_only))
		sum_add(&tally->sums[SAMPLED_TYPE_WAITS], weight, 1);
	if (event->flags & SAMPTRACE_LOCK_SLEPT)
		sum_add(&tally->sums[SLEEPS], weight, 1);
	distribution_add(&tally->times[WAIT_TIMES], event->duration, weight);
}

static void add_event(struct tally *tally, const struct event *event, uint32_t weight,
		      bool by_holder, uint64_t waits_only)
{
	note_type(tally, event->subtype, waits_only);
	switch (event->kind) {
	case EVENT_LOCK_SAMPLE:
		sum_add(&tally->sums[UNCONTENDED], weight, 1);
		break;
	case EVENT_LOCK_WAIT:
		count_wait(tally, event, weight, waits_only);
		add_wait_time(tally, event, weight,
			      event->duration -
				      (by_holder ? MIN(event->size, event->duration) : 0));
		break;
	case EVENT_LOCK_BLAME:
		add_wait_time(tally, event, weight, event->duration);
		break;
	default:
		sum_add(&tally->sums[HOLDS], weight, 1);
		sum_add(&tally->sums[HOLD_TIME], weight, (double)event->duration);
		distribution_add(&tally->times[HOLD_TIMES], event->duration, weight);
	}
}

static void take_event(struct aggregate *aggregate, const struct event *event)
{
	/* Only some events have a stack, and those stand for the others. */
	uint32_t weight = aggregate->keys & BIT(KEY_STACK) ? event->stack_weight : event->weight;
	bool by_holder = aggregate->keys & HOLDER_KEYS;
	struct tally *tally;

	if (event->kind == EVENT_RUN_TIME)
		aggregate_add_run_time(aggregate, event);
	if (event->kind == EVENT_LOCK_WAIT)
		lists_take_ended(aggregate, event);
	if (event->kind == EVENT_LOCK_WAITING)
		lists_take_waiting(aggregate, event);
	if (!weight || event->kind == EVENT_LOCK_WAITING || event->kind == EVENT_RUN_TIME ||
	    event->kind == (by_holder ? EVENT_LOCK_SAMPLE : EVENT_LOCK_BLAME))
		return;
	tally = aggregate_row(aggregate, event);
	if (tally)
		add_event(tally, event, weight, by_holder, aggregate->source->waits_only);
}

/* A diff's sides must be alike, and it is not yet known what the other one has. */
static bool samples_go_by_caller(const struct aggregate *aggregate)
{
	return aggregate->query->grouping == GROUP_STACKS &&
	       (!aggregate->source->sample_stacks || aggregate->query->split_by_probes);
}

static void take(struct aggregate *aggregate, const struct event *event)
{
	struct event bare;

	if (event->kind == EVENT_LOCK_SAMPLE && samples_go_by_caller(aggregate)) {
		bare = *event;
		bare.stack = 0;
		bare.stack_weight = event->weight;
		event = &bare;
	}
	take_event(aggregate, event);
}

static void add_hold_total(struct tally *tally, const struct samptrace_hold_total *total)
{
	note_type(tally, total->key.type, tally->waits_only);
	/* Only the mean needs this, so it has no variance. */
	sum_add_exact(&tally->sums[HOLDS], total->time.samples, total->holds);
	sum_merge_total(&tally->sums[HOLD_TIME], &total->time);
	distribution_add_extremes(&tally->times[HOLD_TIMES], total->hold_min, total->hold_max);
}

static void add_lock_total(struct tally *tally, const struct samptrace_lock_total *total)
{
	uint64_t all = total->waits + total->aborted;

	note_type(tally, total->key.type, tally->waits_only);
	sum_merge_total(&tally->sums[UNCONTENDED], &total->uncontended);
	sum_add_exact(&tally->sums[WAITS], total->waits, total->waits);
	if (is_sampled_type(total->key.type, tally->waits_only))
		sum_add_exact(&tally->sums[SAMPLED_TYPE_WAITS], total->waits, total->waits);
	sum_add_exact(&tally->sums[ABORTED], total->aborted, total->aborted);
	sum_add_exact(&tally->sums[SLEEPS], total->sleeps, total->sleeps);
	sum_add_exact(&tally->sums[WAIT_TIME], all, total->wait_total);
	sum_add_exact(&tally->sums[SLEEP_TIME], total->sleeps, total->sleep_total);
	sum_add_exact(&tally->sums[SPIN_TIME], all, total->wait_total - total->sleep_total);
	if (all)
		distribution_add_extremes(&tally->times[WAIT_TIMES], total->wait_min,
					  total->wait_max);
}

static void add_total(struct tally *tally, const struct samptrace_header *record)
{
	if (record->type == SAMPTRACE_RECORD_HOLD_TOTAL)
		add_hold_total(tally, (const void *)record);
	else
		add_lock_total(tally, (const void *)record);
}

/* A row that has samples from only some of its recordings cannot say what they all add up to. */
static bool has_samples(const struct row_facts *row)
{
	uint64_t lacking =
		row->keys & BIT(KEY_HOST) ? row->tally->waits_only : row->run->waits_only;

	return row->tally->probes && !(row->tally->probes & lacking);
}

static bool knows_fast_path(const struct row_facts *row)
{
	return has_samples(row) && !(row->keys & HOLDER_KEYS) &&
	       (!(row->keys & BIT(KEY_STACK)) || row->run->sample_stacks ||
		row->query->grouping == GROUP_STACKS);
}

/* Every wait is counted, so sums of them are exact unless they go by stack. */
static double unseen_waits(const struct row_facts *row)
{
	/* A semaphore's row is subject to no probe's sampling, but its stacks are. */
	static const struct tally of_any_type = { .probes = SAMPTRACE_LOCK_PROBES };
	struct row_facts facts = *row;

	if (!row->tally->probes)
		facts.tally = &of_any_type;
	return row->keys & BIT(KEY_STACK) ? row_unseen(&facts) : 0;
}

static struct cell waits(const struct row_facts *row, unsigned int sum)
{
	return sum_estimate(&row->tally->sums[sum], unseen_waits(row));
}

/* A stack seen only in long waits may have had short ones too. */
static struct cell wait_time(const struct row_facts *row, unsigned int sum)
{
	const struct sum *time = &row->tally->sums[sum];

	return sum_estimate(time, time->scaled > 0 ? 0 : unseen_waits(row) * LONG_WAIT_NS);
}

/* A page's flame graph has the samples that its table has, which goes by the keys of --by. */
static struct cell flame_samples(const struct row_facts *row, unsigned int sum)
{
	uint64_t asked = key_set(&row->query->by);

	/* By holder they are all the waits, and only some of those have stacks. */
	if (!(asked & BIT(KEY_STACK)))
		return asked & HOLDER_KEYS ? NO_CELL : cell_samples(row, sum);
	return cell_samples(row, knows_fast_path(row) && row->run->sample_stacks ? sum : WAITS);
}

static struct cell samples(const struct row_facts *row, unsigned int sum)
{
	const struct sum *sums = row->tally->sums;

	if (row->query->grouping == GROUP_STACKS && row->query->for_page)
		return flame_samples(row, sum);
	/* Stacks are sampled for waits too. */
	if (row->query->grouping == GROUP_STACKS && (row->keys & BIT(KEY_STACK)))
		return number_cell(
			(double)(sums[sum].samples + sums[WAITS].samples + sums[ABORTED].samples));
	/* Without acquisitions, the estimates in the row are those of its waits. */
	if (knows_fast_path(row) || !(row->keys & (BIT(KEY_STACK) | HOLDER_KEYS)))
		return cell_samples(row, sum);
	return cell_samples(row, WAITS);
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

	/* A holder has only its share of each wait. */
	return count > 0 && !(row->keys & HOLDER_KEYS) ?
		       number_cell(sum_value(&sums[sum]) / count) :
		       NO_CELL;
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

static struct cell run_time(const struct row_facts *row, unsigned int unused G_GNUC_UNUSED)
{
	return row->run_time ? number_cell((double)row->run_time) : NO_CELL;
}

static struct cell wait_over_run(const struct row_facts *row, unsigned int sum)
{
	return percent_of(wait_time(row, sum), (double)row->run_time);
}

static bool knows_holds(const struct row_facts *row)
{
	return has_samples(row) && row->run->probes[SAMPTRACE_PROBE_HOLD].max_rate;
}

static struct cell hold_samples(const struct row_facts *row, unsigned int sum)
{
	return knows_holds(row) ? cell_samples(row, sum) : NO_CELL;
}

static struct cell hold_time(const struct row_facts *row, unsigned int sum)
{
	const struct sum *time = &row->tally->sums[sum];

	/* A step of a timeline may have some of a hold that ended later. */
	return has_samples(row) && (time->samples || sum_value(time)) ? cell_time(row, sum) :
									NO_CELL;
}

static struct cell mean_hold(const struct row_facts *row, unsigned int sum)
{
	double count = sum_value(&row->tally->sums[HOLDS]);

	return count > 0 ? number_cell(sum_value(&row->tally->sums[sum]) / count) : NO_CELL;
}

static struct cell top_holder_caller(const struct row_facts *row, unsigned int unused G_GNUC_UNUSED)
{
	return (row->keys & HOLDER_KEYS) == BIT(KEY_HOLDER) ?
		       id_cell(frame_label(row->top_caller)) :
		       NO_CELL;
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
	{ { "run_ns", "RAN", UNIT_NS }, run_time, 0, SHOW_IF_KNOWN },
	{ { "wait_run_pct", "WAIT/RUN %", UNIT_PERCENT, true },
	  wait_over_run,
	  WAIT_TIME,
	  SHOW_IF_KNOWN },
	{ { "hold_samples", "HOLDS SEEN", UNIT_COUNT }, hold_samples, HOLDS, SHOW_IF_KNOWN },
	{ { "hold_total_ns", "TOTAL HOLD", UNIT_NS, true },
	  hold_time,
	  HOLD_TIME,
	  SHOW_IF_KNOWN,
	  "hold" },
	{ { "hold_min_ns", "MIN HOLD", UNIT_NS }, cell_min, HOLD_TIMES, SHOW_WIDE },
	{ { "hold_mean_ns", "MEAN HOLD", UNIT_NS }, mean_hold, HOLD_TIME, SHOW_WIDE },
	{ { "hold_p50_ns", "P50 HOLD", UNIT_NS }, cell_p50, HOLD_TIMES, SHOW_WIDE },
	{ { "hold_p99_ns", "P99 HOLD", UNIT_NS }, cell_p99, HOLD_TIMES, SHOW_WIDE },
	{ { "hold_max_ns", "MAX HOLD", UNIT_NS }, cell_max, HOLD_TIMES, SHOW_IF_KNOWN },
	{ { "top_holder_caller", "MOSTLY HELD IN" }, top_holder_caller, 0, SHOW_IF_KNOWN },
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
	{ "hold_total_ns", BIT(HOLD_TIME) },
	{},
};

static uint64_t probes_of(const struct event *event)
{
	return BIT(lock_type_probe(event->subtype)) |
	       (event->kind == EVENT_LOCK_HOLD ? BIT(SAMPTRACE_PROBE_HOLD) : 0);
}

static const struct counter counters[] = {
	{ "acquisitions", "locks_acquisitions", true, "Lock acquisitions." ESTIMATED },
	{ "samples", "locks_samples", true, "Uncontended acquisitions that were sampled." },
	{ "contended", "locks_contended", true, "Acquisitions that had to wait." EXACT },
	{ "wait_total_ns", "locks_wait_seconds", true, "Time waited for locks." EXACT },
	{ "aborted", "locks_aborted", false, "Waits that ended without the lock." EXACT },
	{ "sleeps", "locks_sleeps", false, "Waits that left the CPU." EXACT },
	{ "spin_total_ns", "locks_spin_seconds", false, "Time waited without sleeping." EXACT },
	{ "hold_total_ns", "locks_hold_seconds", true, "Time that locks were held." ESTIMATED },
	{ "hold_samples", "locks_hold_samples", false, "Holds that were sampled." },
	{},
};

#define LISTED \
	KEY_LIST(KEY_HOST, KEY_LOCK, KEY_TYPE, KEY_ADDRESS, KEY_THREAD, KEY_CALLER, KEY_STACK)

DEFINE_VIEW(
	locks, "Locks", "wait_total_ns", KEY_LIST(KEY_LOCK, KEY_TYPE),
	TOTALS(KEY_LOCK, KEY_TYPE, KEY_ADDRESS, KEY_CALLER, KEY_CGROUP, KEY_CPU, KEY_HOST),
	KEY_LIST(KEY_STACK, KEY_THREAD, KEY_PROCESS, KEY_HOLDER, KEY_HOLDER_CALLER),
	.kind_keys = KEY_LIST(KEY_TYPE), .name_keys = KEY_LIST(KEY_LOCK, KEY_TYPE),
	.sort[1] = "acquisitions", .rank = { WAIT_TIME, UNCONTENDED },
	.histogram_of = { "wait", "WAIT", UNIT_NS },
	.no_stacks = "No stack in this time. Only waits have them, unless top is given --stacks.",
	.costly = { BIT(SAMPTRACE_PROBE_HOLD), HOLDER_KEYS, "hold_",
		    "holders are unknown without the hold probe; record with --probe lock,hold",
		    "Holds are sampled whatever their length, so a rare long one can be missed, and the interval does not allow for it. Rate 1 takes them all." },
	.only_by_name = BIT(SAMPTRACE_PROBE_WAIT), .probes_of = probes_of,
	.waiting = { "waiting", "Still waiting, and not counted above", LISTED,
		     .uncounted = "lock wait" },
	.worst = { "worst_waits", "The worst waits", LISTED });
