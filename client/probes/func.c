// SPDX-License-Identifier: GPL-2.0
/* Calls of the kernel functions that were named. */
#include "probes/shared/targeted.h"

/*
 * A call: task, weight, stack, caller, and the function as its name. It may have arguments and,
 * with CALL_TIMED, a duration and an error.
 */
#define EVENT_FUNC 12

static const struct event_kind kinds[] = { { EVENT_FUNC, .stall_from = ONLY_SAMPLED }, {} };

static void set_function(struct resolver *resolver, const struct samptrace_func_key *key,
			 struct event *event)
{
	event->flags = key->overflow ? EVENT_OVERFLOW : 0;
	event->name = key->function ?
			      frame_get(kernel_frame(resolver->kernel, key->function))->function :
			      string_id(OVERFLOW_NAME);
	event->caller = key->overflow ? marker_frame_id(OVERFLOW_NAME) :
					kernel_frame(resolver->kernel, key->caller);
}

static void decode_call(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_func_event *call = record;

	set_kernel_sample(resolver, record, &call->task, call->weight, event);
	set_function(resolver, &call->key, event);
}

static void decode_total(struct resolver *resolver, const void *record, struct event *event)
{
	set_function(resolver, &((const struct samptrace_func_total *)record)->key, event);
}

static const struct decoder decoders[] = {
	{ SAMPTRACE_RECORD_FUNC, EVENT_FUNC, decode_call },
	{ SAMPTRACE_RECORD_FUNC_TOTAL, EVENT_FUNC, decode_total },
	{ SAMPTRACE_RECORD_CALL, EVENT_FUNC, decode_targeted },
	{ SAMPTRACE_RECORD_CALL_TOTAL, EVENT_FUNC, decode_targeted_total },
	{},
};

#define KEY_FUNCTION 11

static const struct key_kind own_keys[] = {
	{ "function",
	  name_value,
	  id_cells,
	  { { "function", "FUNCTION" } },
	  .number = KEY_FUNCTION },
	{},
};

static void take(struct aggregate *aggregate, const struct event *event)
{
	take_targeted(aggregate, event);
	lists_take_ended(aggregate, event);
}

static void add_total(struct tally *tally, const struct samptrace_header *record)
{
	if (record->type == SAMPTRACE_RECORD_CALL_TOTAL)
		add_targeted_total(tally, record);
	else
		sum_merge_total(&tally->sums[EVENTS],
				&((const struct samptrace_func_total *)record)->calls);
}

/* Whether every call of the row was timed and, for @failures, had a result that can tell of one. */
static bool is_timed(const struct row_facts *row, bool failures)
{
	const struct run_target *target;

	for_each_run_target(target, row->run, row->tally->probes, string_get(row->tally->target)) {
		if (failures ? target->has_failures : target->timed)
			return row->tally->sums[TIMED].samples == row->tally->sums[EVENTS].samples;
	}
	return false;
}

static struct cell failed_calls(const struct row_facts *row, unsigned int sum)
{
	return is_timed(row, true) ? cell_count(row, sum) : NO_CELL;
}

static struct cell total_time(const struct row_facts *row, unsigned int sum)
{
	return is_timed(row, false) ? cell_time(row, sum) : NO_CELL;
}

static struct cell mean_time(const struct row_facts *row, unsigned int sum)
{
	double calls = sum_value(&row->tally->sums[TIMED]);

	return calls > 0 ? number_cell(sum_value(&row->tally->sums[sum]) / calls) : NO_CELL;
}

static const struct view_column columns[] = {
	{ { "calls", "CALLS", UNIT_COUNT, true }, cell_count, EVENTS },
	{ { "samples", "SAMPLES", UNIT_COUNT }, cell_samples, EVENTS },
	{ SUM_COLUMN },
	{ { "failed", "FAILED", UNIT_COUNT, true }, failed_calls, FAILED, SHOW_IF_KNOWN, "errors" },
	{ { "time_total_ns", "TOTAL TIME", UNIT_NS, true },
	  total_time,
	  TIME,
	  SHOW_IF_KNOWN,
	  "time" },
	{ { "time_mean_ns", "MEAN", UNIT_NS }, mean_time, TIME, SHOW_IF_KNOWN },
	{ { "time_p50_ns", "P50", UNIT_NS }, cell_p50, LATENCIES, SHOW_WIDE },
	{ { "time_p99_ns", "P99", UNIT_NS }, cell_p99, LATENCIES, SHOW_IF_KNOWN },
	{ { "time_max_ns", "MAX TIME", UNIT_NS }, cell_max, LATENCIES, SHOW_IF_KNOWN },
	{ { "top_caller", "TOP CALLER" }, cell_top_caller, 0, SHOW_IF_KNOWN },
	{},
};

static const struct view_metric metrics[] = {
	{ "calls", BIT(EVENTS), .by_default = true },
	{ SUM_METRIC },
	{ "time_total_ns", BIT(TIME), .by_default = true },
	{ "failed", BIT(FAILED) },
	{},
};

static const struct counter counters[] = {
	{ "calls", "funcs_calls", true, "Calls of probed kernel functions." ESTIMATED },
	{ "samples", "funcs_samples", true, "Function calls that were sampled." },
	{ "sum", "funcs_argument", false, "The sum of the argument of --sum." ESTIMATED },
	{ "failed", "funcs_failed", false, "Timed calls that failed." ESTIMATED },
	{ "time_total_ns", "funcs_time_seconds", true, "Time in timed calls." ESTIMATED },
	{},
};

DEFINE_VIEW(funcs, "Functions", "calls", KEY_LIST(KEY_FUNCTION, KEY_CALLER),
	    TOTALS(KEY_FUNCTION, KEY_CALLER, KEY_CGROUP, KEY_CPU, KEY_HOST),
	    KEY_LIST(KEY_STACK, KEY_ERRNO, KEY_PROCESS, KEY_THREAD), .own_keys = own_keys,
	    .kind_keys = KEY_LIST(KEY_FUNCTION), .sort[1] = "samples",
	    .rank = { FROM_ZERO, EVENTS }, .histogram_of = { "latency", "LATENCY", UNIT_NS },
	    .worst = SLOWEST_CALLS("funcs", KEY_FUNCTION), TARGETED(KEY_FUNCTION));

DEFINE_PROBE(func, funcs, "calls of a kernel function, or func:MODULE:NAME; they share one rate",
	     .target = TARGET_FUNCTIONS, .user_stacks = true);
