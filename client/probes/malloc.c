// SPDX-License-Identifier: GPL-2.0
/* Calls of malloc and its kin, in the chosen processes. */
#include "probes/shared/probe.h"

#include "targets/allocators.h"

/* A call: task, weight, user stack, the size asked for, and the function as its subtype. */
#define EVENT_MALLOC 6

static const char *const allocator_names[] = {
	[SAMPTRACE_ALLOCATOR_MALLOC] = "malloc",
	[SAMPTRACE_ALLOCATOR_CALLOC] = "calloc",
	[SAMPTRACE_ALLOCATOR_REALLOC] = "realloc",
	[SAMPTRACE_ALLOCATOR_MEMALIGN] = "memalign",
	[SAMPTRACE_ALLOCATOR_POSIX_MEMALIGN] = "posix_memalign",
	[SAMPTRACE_ALLOCATOR_VALLOC] = "valloc",
};

static const struct event_kind kinds[] = { { EVENT_MALLOC, SUBTYPES(allocator_names) }, {} };

static void decode_call(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_malloc_event *call = record;

	set_sample(resolver, record, &call->task, call->weight, event);
	event->subtype = call->function;
	event->size = call->size;
}

static const struct decoder decoders[] = { { SAMPTRACE_RECORD_MALLOC, EVENT_MALLOC, decode_call },
					   {} };

enum {
	CALLS,
	REQUESTED
};
enum {
	SIZES
};

static void take(struct aggregate *aggregate, const struct event *event)
{
	struct tally *tally = aggregate_sample(aggregate, event);

	if (!tally)
		return;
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

static const struct counter counters[] = {
	{ "calls", "malloc_calls", true, "Calls of allocators." ESTIMATED },
	{ "samples", "malloc_samples", true, "Allocator calls that were sampled." },
	{ "requested_bytes", "malloc_requested_bytes", true, "Memory asked for." ESTIMATED },
	{},
};

DEFINE_VIEW(
	malloc, "Allocations", "requested_bytes", KEY_LIST(KEY_CALLER), NO_TOTALS,
	KEY_LIST(KEY_CALLER, KEY_STACK, KEY_PROCESS, KEY_THREAD, KEY_CGROUP, KEY_TYPE, KEY_CPU,
		 KEY_HOST),
	.kind_keys = KEY_LIST(KEY_TYPE), .name_keys = KEY_LIST(KEY_PROGRAM), .sort[1] = "calls",
	.rank = { REQUESTED, CALLS }, .histogram_of = { "size", "SIZE", UNIT_BYTES },
	.footnote =
		"Bytes are what was asked for over time: frees are not followed, and this is not resident memory.");

DEFINE_PROBE(malloc, malloc,
	     "allocator calls of chosen processes, in a watch only. Every call\n"
	     "traps, at " ALLOCATOR_COST ".",
	     .user_stacks = true, .only_in_watch = true, .target = TARGET_ALLOCATORS);
