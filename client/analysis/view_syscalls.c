// SPDX-License-Identifier: GPL-2.0
#include "analysis/aggregate.h"
#include "model/vocabulary.h"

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
	struct tally *tally = event->weight ? aggregate_row(aggregate, event) : NULL;

	if (!tally)
		return;
	tally->probes |= BIT(SAMPTRACE_PROBE_SYSCALL);
	sum_add(&tally->sums[CALLS], event->weight, 1);
	sum_add(&tally->sums[TIME], event->weight, (double)event->duration);
	if (event->error)
		sum_add(&tally->sums[FAILED], event->weight, 1);
	distribution_add(&tally->times[LATENCIES], event->duration, event->weight);
}

static void add_total(struct tally *tally, const struct samptrace_header *record)
{
	const struct samptrace_timed_total *total = (const void *)record;

	tally->probes |= BIT(SAMPTRACE_PROBE_SYSCALL);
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

#define TOTAL_KEYS (BIT(KEY_HOST) | BIT(KEY_PROCESS) | BIT(KEY_CPU) | BIT(KEY_SYSCALL))

const struct view syscalls_view = {
	.name = "syscalls",
	.probes = BIT(SAMPTRACE_PROBE_SYSCALL),
	.events = BIT(EVENT_SYSCALL),
	.keys = EVENT_KEYS | BIT(KEY_SYSCALL) | BIT(KEY_ERRNO),
	.total_keys = TOTAL_KEYS,
	.default_keys = { { KEY_PROCESS, KEY_SYSCALL }, 2 },
	.kind_keys = { { KEY_SYSCALL }, 1 },
	.name_keys = { { KEY_PROGRAM }, 1 },
	.columns = columns,
	.metrics = metrics,
	.sort = { "calls", "time_total_ns" },
	.rank = { CALLS, TIME },
	.histogram_of = { "latency", "LATENCY", UNIT_NS },
	.take = take,
	.add_total = add_total,
};
