// SPDX-License-Identifier: GPL-2.0
/* Waits for user locks. They are the switches whose cause is a futex. */
#include "probes/switch/switch.h"

static const struct name_set types = { "lock type", futex_type_names, FUTEX_TYPES,
				       (const struct name_group[]){ {} } };

static const struct event_kind kinds[] = {
	{ EVENT_FUTEX, SUBTYPES(futex_type_names), &types, .is_made_up = true }, {}
};

/* The switch probe decodes its records. */
static const struct decoder decoders[] = { {} };

enum {
	WAITS,
	WAIT_TIME
};

static bool is_futex_wait(const struct event *event)
{
	return event->subtype == SAMPTRACE_CAUSE_FUTEX;
}

static bool is_idle(const struct event *event)
{
	return event->subtype == FUTEX_CONDVAR || event->subtype == FUTEX_JOIN;
}

static bool is_stall(const struct event *event)
{
	return is_futex_wait(event) && !is_idle_switch(event);
}

static void take(struct aggregate *aggregate, const struct event *event)
{
	struct tally *tally;
	struct event wait;

	if (!is_futex_wait(event))
		return;
	wait = *event;
	wait.kind = EVENT_FUTEX;
	wait.subtype = futex_type_of(event);
	wait.name = futex_name_of(event);
	list_switch(aggregate, &wait);
	tally = aggregate_sample(aggregate, &wait);
	if (!tally)
		return;
	sum_add(&tally->sums[WAITS], wait.weight, 1);
	sum_add(&tally->sums[WAIT_TIME], wait.weight, (double)wait.duration);
	distribution_add(&tally->times[0], wait.duration, wait.weight);
}

static struct cell wait_time(const struct row_facts *row, unsigned int sum)
{
	return cell_sized(row, sum, SAMPTRACE_LONG_ABSENCE_NS);
}

static const struct view_column columns[] = {
	{ { "waits", "WAITS", UNIT_COUNT, true }, cell_count, WAITS },
	{ { "samples", "SAMPLES", UNIT_COUNT }, cell_samples, WAITS },
	{ { "wait_total_ns", "TOTAL WAIT", UNIT_NS, true },
	  wait_time,
	  WAIT_TIME,
	  SHOW_ALWAYS,
	  "wait" },
	{ { "wait_p50_ns", "P50", UNIT_NS }, cell_p50, 0, SHOW_WIDE },
	{ { "wait_p99_ns", "P99", UNIT_NS }, cell_p99, 0, SHOW_IF_KNOWN },
	{ { "wait_max_ns", "MAX WAIT", UNIT_NS }, cell_max },
	{ { "top_caller", "TOP CALLER" }, cell_top_caller, 0, SHOW_IF_KNOWN },
	{},
};

static const struct view_metric metrics[] = {
	{ "wait_total_ns", BIT(WAIT_TIME), .by_default = true, .most = SAMPTRACE_LONG_ABSENCE_NS },
	{ "waits", BIT(WAITS), .by_default = true, .timing = true },
	{},
};

static const struct counter counters[] = {
	{ "waits", "futexes_waits", true, "Waits for user locks." ESTIMATED },
	{ "samples", "futexes_samples", true, "Waits for user locks that were sampled." },
	{ "wait_total_ns", "futexes_wait_seconds", true, "Time waited for user locks." ESTIMATED },
	{},
};

DEFINE_VIEW(futexes, "User locks", "wait_total_ns", KEY_LIST(KEY_LOCK, KEY_TYPE), NO_TOTALS,
	    KEY_LIST(KEY_LOCK, KEY_TYPE, KEY_ADDRESS, KEY_CALLER, KEY_STACK, KEY_WAKER,
		     KEY_WAKER_STACK, KEY_PROCESS, KEY_THREAD, KEY_IDLE, KEY_CGROUP, KEY_CPU,
		     KEY_HOST),
	    .borrows = BIT(SAMPTRACE_PROBE_SWITCH), .is_stall = is_stall, .is_idle = is_idle,
	    .idle_comes_last = true, .kind_keys = KEY_LIST(KEY_TYPE),
	    .name_keys = KEY_LIST(KEY_LOCK, KEY_TYPE), .sort[1] = "waits",
	    .rank = { WAIT_TIME, WAITS }, .histogram_of = { "wait", "WAIT", UNIT_NS },
	    .footnote = "--by lock,waker_stack shows where a lock was released.",
	    .waiting = { "futexes_waiting", "Still waiting",
			 KEY_LIST(KEY_HOST, KEY_LOCK, KEY_TYPE, KEY_ADDRESS, KEY_THREAD,
				  KEY_FUTEX_HOLDER, KEY_IDLE, KEY_CALLER, KEY_STACK) },
	    .worst = { "futexes_worst", "The worst waits",
		       KEY_LIST(KEY_HOST, KEY_LOCK, KEY_TYPE, KEY_ADDRESS, KEY_THREAD, KEY_WAKER,
				KEY_IDLE, KEY_CALLER, KEY_STACK) });

DEFINE_PROBE(futex, futexes, "waits for user locks, and wakers' stacks; in a watch only",
	     .user_stacks = true, .needs = BIT(SAMPTRACE_PROBE_SWITCH), .only_in_watch = true);
