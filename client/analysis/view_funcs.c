// SPDX-License-Identifier: GPL-2.0
#include "analysis/aggregate.h"
#include "model/vocabulary.h"

enum {
	CALLS
};

static void take(struct aggregate *aggregate, const struct event *event)
{
	struct tally *tally = event->weight ? aggregate_row(aggregate, event) : NULL;

	if (tally) {
		tally->probes |= BIT(SAMPTRACE_PROBE_FUNC);
		sum_add(&tally->sums[CALLS], event->weight, 1);
	}
}

static void add_total(struct tally *tally, const struct samptrace_header *record)
{
	tally->probes |= BIT(SAMPTRACE_PROBE_FUNC);
	sum_merge_total(&tally->sums[CALLS], &((const struct samptrace_func_total *)record)->calls);
}

static const struct view_column columns[] = {
	{ { "calls", "CALLS", UNIT_COUNT, true }, cell_count, CALLS },
	{ { "samples", "SAMPLES", UNIT_COUNT }, cell_samples, CALLS },
	{ { "top_caller", "TOP CALLER" }, cell_top_caller, 0, SHOW_IF_KNOWN },
	{},
};

static const struct view_metric metrics[] = {
	{ "calls", BIT(CALLS), .by_default = true },
	{},
};

#define TOTAL_KEYS (BIT(KEY_HOST) | BIT(KEY_FUNCTION) | BIT(KEY_CALLER) | BIT(KEY_CPU))

const struct view funcs_view = {
	.name = "funcs",
	.probes = BIT(SAMPTRACE_PROBE_FUNC),
	.events = BIT(EVENT_FUNC),
	.keys = EVENT_KEYS | TOTAL_KEYS,
	.total_keys = TOTAL_KEYS,
	.default_keys = { { KEY_FUNCTION, KEY_CALLER }, 2 },
	.kind_keys = { { KEY_FUNCTION }, 1 },
	.columns = columns,
	.metrics = metrics,
	.sort = { "calls", "samples" },
	.rank = { CALLS, CALLS },
	.take = take,
	.add_total = add_total,
};
