// SPDX-License-Identifier: GPL-2.0
/* System calls, and how long they take. */
#include "probes/shared/timed.h"

/* A call: task, weight, user stack, syscall, duration and error. */
#define EVENT_SYSCALL 11

static const struct event_kind kinds[] = { { EVENT_SYSCALL, .stall_from = SAMPTRACE_SLOW_CALL_NS },
					   {} };

/* One that has not ended has a kernel stack, and no other. */
static void decode_call(struct resolver *resolver, const void *record, struct event *event)
{
	decode_timed(resolver, record, event);
	if (event->flags & SAMPTRACE_SWITCH_UNFINISHED)
		event->stack =
			join_stacks(resolver, kernel_stack_of(resolver, record), 1, event->stack);
}

static const struct decoder decoders[] = {
	{ SAMPTRACE_RECORD_SYSCALL, EVENT_SYSCALL, decode_call },
	{ SAMPTRACE_RECORD_SYSCALL_TOTAL, EVENT_SYSCALL, decode_timed_total },
	{},
};

enum {
	CALLS,
	FAILED,
	TIME
};
enum {
	LATENCIES
};

static void take(struct aggregate *aggregate, const struct event *event)
{
	struct tally *tally = aggregate_sample(aggregate, event);

	if (!tally)
		return;
	lists_take_ended(aggregate, event);
	sum_add(&tally->sums[CALLS], event->weight, 1);
	sum_add(&tally->sums[TIME], event->weight, (double)event->duration);
	if (event->error)
		sum_add(&tally->sums[FAILED], event->weight, 1);
	distribution_add(&tally->times[LATENCIES], event->duration, event->weight);
}

static void add_total(struct tally *tally, const struct samptrace_header *record)
{
	const struct samptrace_timed_total *total = (const void *)record;

	sum_merge_total(&tally->sums[CALLS], &total->count);
	sum_merge_total(&tally->sums[FAILED], &total->failed);
	sum_merge_total(&tally->sums[TIME], &total->time);
	distribution_add_extremes(&tally->times[LATENCIES], total->time_max, total->time_max);
}

static struct cell total_time(const struct row_facts *row, unsigned int sum)
{
	return cell_sized(row, sum, SAMPTRACE_SLOW_CALL_NS);
}

static struct cell mean_time(const struct row_facts *row, unsigned int sum)
{
	double calls = sum_value(&row->tally->sums[CALLS]);

	return calls > 0 ? number_cell(sum_value(&row->tally->sums[sum]) / calls) : NO_CELL;
}

static const struct view_column columns[] = {
	{ { "calls", "CALLS", UNIT_COUNT, true }, cell_count, CALLS },
	{ { "samples", "SAMPLES", UNIT_COUNT }, cell_samples, CALLS },
	{ { "failed", "FAILED", UNIT_COUNT, true }, cell_count, FAILED, SHOW_ALWAYS, "errors" },
	{ { "time_total_ns", "TOTAL TIME", UNIT_NS, true }, total_time, TIME, SHOW_ALWAYS, "time" },
	{ { "time_mean_ns", "MEAN", UNIT_NS }, mean_time, TIME },
	{ { "time_p50_ns", "P50", UNIT_NS }, cell_p50, LATENCIES, SHOW_WIDE },
	{ { "time_p99_ns", "P99", UNIT_NS }, cell_p99, LATENCIES, SHOW_IF_KNOWN },
	{ { "time_max_ns", "MAX TIME", UNIT_NS }, cell_max, LATENCIES },
	{ { "top_caller", "TOP CALLER" }, cell_top_caller, 0, SHOW_IF_KNOWN },
	{},
};

static const struct view_metric metrics[] = {
	{ "calls", BIT(CALLS), .by_default = true },
	{ "time_total_ns", BIT(TIME), .by_default = true, .most = SAMPTRACE_SLOW_CALL_NS },
	{ "failed", BIT(FAILED) },
	{},
};

static const struct counter counters[] = {
	{ "calls", "syscalls_calls", true, "System calls." ESTIMATED },
	{ "samples", "syscalls_samples", true, "System calls that were sampled." },
	{ "failed", "syscalls_failed", false, "System calls that failed." ESTIMATED },
	{ "time_total_ns", "syscalls_time_seconds", true, "Time in system calls." ESTIMATED },
	{},
};

DEFINE_VIEW(syscalls, "System calls", "calls", KEY_LIST(KEY_PROCESS, KEY_SYSCALL),
	    TOTALS(KEY_PROCESS, KEY_SYSCALL, KEY_CGROUP, KEY_CPU, KEY_HOST),
	    KEY_LIST(KEY_STACK, KEY_CALLER, KEY_ERRNO, KEY_THREAD),
	    .kind_keys = KEY_LIST(KEY_SYSCALL), .name_keys = KEY_LIST(KEY_PROGRAM),
	    .cgroups_lack_kinds = true, .sort[1] = "time_total_ns", .rank = { CALLS, TIME },
	    .worst = SLOWEST_CALLS("syscalls", KEY_SYSCALL),
	    .histogram_of = { "latency", "LATENCY", UNIT_NS });

DEFINE_PROBE(syscall, syscalls, "system calls and their latency", .user_stacks = true);
