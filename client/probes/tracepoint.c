// SPDX-License-Identifier: GPL-2.0
/* The events of the tracepoints that were named. */
#include "probes/shared/targeted.h"

/* An event: task, weight, stack, caller, arguments, and the tracepoint as its name. */
#define EVENT_TRACEPOINT 13

static const struct event_kind kinds[] = { { EVENT_TRACEPOINT }, {} };

static const struct decoder decoders[] = {
	{ SAMPTRACE_RECORD_TRACEPOINT, EVENT_TRACEPOINT, decode_targeted },
	{ SAMPTRACE_RECORD_TRACEPOINT_TOTAL, EVENT_TRACEPOINT, decode_targeted_total },
	{},
};

#define KEY_TRACEPOINT 19

static const struct key_kind own_keys[] = {
	{ "tracepoint",
	  name_value,
	  id_cells,
	  { { "tracepoint", "TRACEPOINT" } },
	  .number = KEY_TRACEPOINT },
	{},
};

static void take(struct aggregate *aggregate, const struct event *event)
{
	take_targeted(aggregate, event);
}

static void add_total(struct tally *tally, const struct samptrace_header *record)
{
	add_targeted_total(tally, record);
}

static const struct view_column columns[] = {
	{ { "events", "EVENTS", UNIT_COUNT, true }, cell_count, EVENTS, SHOW_ALWAYS, "count" },
	{ { "samples", "SAMPLES", UNIT_COUNT }, cell_samples, EVENTS },
	{ SUM_COLUMN },
	{ { "top_caller", "TOP CALLER" }, cell_top_caller, 0, SHOW_IF_KNOWN },
	{},
};

static const struct view_metric metrics[] = {
	{ "events", BIT(EVENTS), .by_default = true },
	{ SUM_METRIC },
	{},
};

static const struct counter counters[] = {
	{ "events", "tracepoints_events", true, "Events of armed tracepoints." ESTIMATED },
	{ "samples", "tracepoints_samples", true, "Tracepoint events that were sampled." },
	{ "sum", "tracepoints_argument", false, "The sum of the argument of --sum." ESTIMATED },
	{},
};

DEFINE_VIEW(tracepoints, "Tracepoints", "events", KEY_LIST(KEY_TRACEPOINT),
	    TOTALS(KEY_TRACEPOINT, KEY_CALLER, KEY_CGROUP, KEY_CPU, KEY_HOST),
	    KEY_LIST(KEY_STACK, KEY_PROCESS, KEY_THREAD), .own_keys = own_keys,
	    .kind_keys = KEY_LIST(KEY_TRACEPOINT), .sort[1] = "samples",
	    .rank = { FROM_ZERO, EVENTS }, TARGETED(KEY_TRACEPOINT));

DEFINE_PROBE(tracepoint, tracepoints,
	     "any tracepoint, as SUBSYS:NAME or a pattern; NAME@N has its own rate",
	     .target = TARGET_TRACEPOINTS, .user_stacks = true);
