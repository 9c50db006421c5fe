// SPDX-License-Identifier: GPL-2.0
#include "analysis/aggregate.h"
#include "model/vocabulary.h"

enum {
	CALLS,
	REQUESTED
};
enum {
	SIZES
};

static void take(struct aggregate *aggregate, const struct event *event)
{
	struct tally *tally = event->weight ? aggregate_row(aggregate, event) : NULL;

	if (!tally)
		return;
	tally->probes |= BIT(SAMPTRACE_PROBE_MALLOC);
	sum_add(&tally->sums[CALLS], event->weight, 1);
	sum_add(&tally->sums[REQUESTED], event->weight, (double)event->size);
	distribution_add(&tally->times[SIZES], event->size, event->weight);
}

static struct cell bytes(const struct row_facts *row, unsigned int sum)
{
	return cell_sized(row, sum, SAMPTRACE_LARGE_ALLOCATION);
}

static const struct view_column columns[] = {
	{ { "calls", "CALLS", UNIT_COUNT, true }, cell_count, CALLS },
	{ { "samples", "SAMPLES", UNIT_COUNT }, cell_samples, CALLS },
	{ { "requested_bytes", "EVER REQUESTED", UNIT_BYTES, true },
	  bytes,
	  REQUESTED,
	  SHOW_ALWAYS,
	  "bytes" },
	{ { "size_p50_bytes", "P50", UNIT_BYTES }, cell_p50, SIZES },
	{ { "size_p99_bytes", "P99", UNIT_BYTES }, cell_p99, SIZES, SHOW_WIDE },
	{ { "size_max_bytes", "LARGEST", UNIT_BYTES }, cell_max, SIZES },
	{ { "top_caller", "TOP CALLER" }, cell_top_caller, 0, SHOW_IF_KNOWN },
	{},
};

static const struct view_metric metrics[] = {
	{ "calls", BIT(CALLS), .by_default = true },
	{ "requested_bytes", BIT(REQUESTED), .by_default = true,
	  .most = SAMPTRACE_LARGE_ALLOCATION },
	{},
};

const struct view malloc_view = {
	.name = "malloc",
	.probes = BIT(SAMPTRACE_PROBE_MALLOC),
	.events = BIT(EVENT_MALLOC),
	.keys = EVENT_KEYS | BIT(KEY_TYPE),
	.default_keys = { { KEY_CALLER }, 1 },
	.kind_keys = { { KEY_TYPE }, 1 },
	.name_keys = { { KEY_PROGRAM }, 1 },
	.columns = columns,
	.metrics = metrics,
	.sort = { "requested_bytes", "calls" },
	.rank = { REQUESTED, CALLS },
	.histogram_of = { "size", "SIZE", UNIT_BYTES },
	.footnote =
		"Bytes are what was asked for over time: frees are not followed, and this is not resident memory.",
	.take = take,
};
