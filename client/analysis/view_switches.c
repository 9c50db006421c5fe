// SPDX-License-Identifier: GPL-2.0
#include "analysis/aggregate.h"
#include "model/vocabulary.h"

enum {
	SWITCHES,
	VOLUNTARY,
	INVOLUNTARY,
	OFF_CPU
};
enum {
	ABSENCES
};

static unsigned int side_of(enum samptrace_cause cause)
{
	return cause == SAMPTRACE_CAUSE_PREEMPTED || cause == SAMPTRACE_CAUSE_YIELD ? INVOLUNTARY :
										      VOLUNTARY;
}

static void take(struct aggregate *aggregate, const struct event *event)
{
	struct tally *tally = event->weight ? aggregate_row(aggregate, event) : NULL;

	if (!tally)
		return;
	tally->probes |= BIT(SAMPTRACE_PROBE_SWITCH);
	sum_add(&tally->sums[SWITCHES], event->weight, 1);
	sum_add(&tally->sums[side_of(event->subtype)], event->weight, 1);
	if (event->subtype != SAMPTRACE_CAUSE_EXIT) {
		sum_add(&tally->sums[OFF_CPU], event->weight, (double)event->duration);
		distribution_add(&tally->times[ABSENCES], event->duration, event->weight);
	}
}

static void add_total(struct tally *tally, const struct samptrace_header *record)
{
	const struct samptrace_timed_total *total = (const void *)record;

	tally->probes |= BIT(SAMPTRACE_PROBE_SWITCH);
	sum_merge_total(&tally->sums[SWITCHES], &total->count);
	sum_merge_total(&tally->sums[side_of(total->key.cause)], &total->count);
	if (total->key.cause != SAMPTRACE_CAUSE_EXIT) {
		sum_merge_total(&tally->sums[OFF_CPU], &total->time);
		distribution_add_extremes(&tally->times[ABSENCES], total->time_max,
					  total->time_max);
	}
}

static struct cell off_cpu(const struct row_facts *row, unsigned int sum)
{
	return cell_sized(row, sum, SAMPTRACE_LONG_ABSENCE_NS);
}

static const struct view_column columns[] = {
	{ { "switches", "SWITCHES", UNIT_COUNT, true }, cell_count, SWITCHES },
	{ { "samples", "SAMPLES", UNIT_COUNT }, cell_samples, SWITCHES },
	{ { "voluntary", "VOLUNTARY", UNIT_COUNT, true }, cell_count, VOLUNTARY, SHOW_WIDE },
	{ { "involuntary", "INVOLUNTARY", UNIT_COUNT, true }, cell_count, INVOLUNTARY, SHOW_WIDE },
	{ { "off_cpu_ns", "OFF CPU", UNIT_NS, true }, off_cpu, OFF_CPU },
	{ { "off_cpu_p50_ns", "P50", UNIT_NS }, cell_p50, ABSENCES, SHOW_IF_KNOWN },
	{ { "off_cpu_p99_ns", "P99", UNIT_NS }, cell_p99, ABSENCES, SHOW_WIDE },
	{ { "off_cpu_max_ns", "LONGEST", UNIT_NS }, cell_max, ABSENCES },
	{ { "top_caller", "TOP CALLER" }, cell_top_caller, 0, SHOW_IF_KNOWN },
	{},
};

static const struct view_metric metrics[] = {
	{ "switches", BIT(SWITCHES), .by_default = true },
	{ "off_cpu_ns", BIT(OFF_CPU), .by_default = true, .most = SAMPTRACE_LONG_ABSENCE_NS },
	{ "voluntary", BIT(VOLUNTARY) },
	{ "involuntary", BIT(INVOLUNTARY), .timing = true },
	{},
};

#define TOTAL_KEYS \
	(BIT(KEY_HOST) | BIT(KEY_PROCESS) | BIT(KEY_CPU) | BIT(KEY_CAUSE) | BIT(KEY_SYSCALL))

const struct view switches_view = {
	.name = "switches",
	.probes = BIT(SAMPTRACE_PROBE_SWITCH),
	.events = BIT(EVENT_SWITCH),
	.keys = EVENT_KEYS | TOTAL_KEYS | BIT(KEY_WAKER) | BIT(KEY_LOCK),
	.total_keys = TOTAL_KEYS,
	.default_keys = { { KEY_PROCESS, KEY_CAUSE }, 2 },
	.kind_keys = { { KEY_CAUSE }, 1 },
	.name_keys = { { KEY_PROGRAM }, 1 },
	.columns = columns,
	.metrics = metrics,
	.sort = { "switches", "off_cpu_ns" },
	.rank = { SWITCHES, OFF_CPU },
	.histogram_of = { "time off the CPU", "OFF CPU", UNIT_NS },
	.footnote =
		"In a watch, --by cause,lock names a kernel lock, and --by stack or waker says more.",
	.take = take,
	.add_total = add_total,
};
