// SPDX-License-Identifier: GPL-2.0
/* Calls of malloc and its kin in the chosen processes, and what is left of their blocks. */
#include <string.h>

#include "probes/memory/ledger.h"
#include "targets/allocators.h"
#include "targets/preload.h"

static const char *const allocator_names[] = {
	[SAMPTRACE_ALLOCATOR_MALLOC] = "malloc",
	[SAMPTRACE_ALLOCATOR_CALLOC] = "calloc",
	[SAMPTRACE_ALLOCATOR_REALLOC] = "realloc",
	[SAMPTRACE_ALLOCATOR_MEMALIGN] = "memalign",
	[SAMPTRACE_ALLOCATOR_POSIX_MEMALIGN] = "posix_memalign",
	[SAMPTRACE_ALLOCATOR_VALLOC] = "valloc",
};

static const struct event_kind kinds[] = {
	{ EVENT_MALLOC, SUBTYPES(allocator_names) },
	{ EVENT_MALLOC_RESULT },
	{ EVENT_FREE },
	{},
};

static void decode_call(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_malloc_event *call = record;

	set_sample(resolver, record, &call->task, call->weight, event);
	event->subtype = call->function;
	event->size = call->size;
	event->space = disguise(resolver, call->space);
	event->address = call->address;
	event->flags = call->flags;
	if (!(call->flags & SAMPTRACE_BLOCK_AWAITED))
		event->stack = preload_tidy_stack(event->stack, allocator_names[call->function]);
}

void decode_block(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_block_event *block = record;

	event->space = disguise(resolver, block->space);
	event->address = block->address;
	event->size = block->size;
	event->old_address = block->tid;
	event->flags = block->flags;
}

static void decode_program(struct resolver *resolver G_GNUC_UNUSED, const void *record,
			   struct event *event G_GNUC_UNUSED)
{
	preload_note_program(record);
}

static void warn_of_programs(struct resolver *resolver)
{
	preload_warn(resolver->run);
}

static const struct decoder decoders[] = {
	{ SAMPTRACE_RECORD_MALLOC, EVENT_MALLOC, decode_call },
	{ SAMPTRACE_RECORD_MALLOC_RESULT, EVENT_MALLOC_RESULT, decode_block },
	{ SAMPTRACE_RECORD_FREE, EVENT_FREE, decode_block },
	{ SAMPTRACE_RECORD_PROGRAM, 0, decode_program, .finish = warn_of_programs },
	{},
};

static void take(struct aggregate *aggregate, const struct event *event)
{
	if (is_past_slice(aggregate, event))
		return;
	if (!aggregate->state)
		aggregate->state = ledger_new(aggregate, false, UNFOLLOWED_MALLOC);
	if (event->kind == EVENT_SPACE_END)
		ledger_end_space(aggregate->state, event, true);
	else
		ledger_take(aggregate->state, event);
}

/* Only a call whose result has been seen is known not to have failed. */
static struct cell failures(const struct row_facts *row, unsigned int sum)
{
	const struct sum *sums = row->tally->sums;

	return sums[sum].samples || sums[HEAP_KNOWN].samples ? cell_count(row, sum) : NO_CELL;
}

static const struct view_column columns[] = {
	{ { "calls", "CALLS", UNIT_COUNT, true, .heap_type = "alloc_objects" },
	  cell_count,
	  HEAP_CALLS },
	{ { "samples", "SAMPLES", UNIT_COUNT }, cell_samples, HEAP_CALLS },
	{ { "requested_bytes", "EVER REQUESTED", UNIT_BYTES, true, .heap_type = "alloc_space" },
	  cell_heap_bytes,
	  HEAP_ALLOCATED,
	  SHOW_ALWAYS,
	  "bytes" },
	LEDGER_COLUMNS,
	{ { "failed", "FAILED", UNIT_COUNT, true }, failures, HEAP_FAILED, SHOW_IF_NONZERO },
	{ { "size_p50_bytes", "P50", UNIT_BYTES }, cell_p50, HEAP_SIZES },
	{ { "size_p99_bytes", "P99", UNIT_BYTES }, cell_p99, HEAP_SIZES, SHOW_WIDE },
	{ { "size_max_bytes", "LARGEST", UNIT_BYTES }, cell_max, HEAP_SIZES },
	{ { "top_caller", "TOP CALLER" }, cell_top_caller, 0, SHOW_IF_KNOWN },
	{},
};

static const struct view_metric metrics[] = {
	{ "calls", BIT(HEAP_CALLS), .by_default = true },
	{ "requested_bytes", BIT(HEAP_ALLOCATED), .by_default = true,
	  .most = SAMPTRACE_LARGE_ALLOCATION },
	{ "live_bytes", BIT(HEAP_LIVE), .most = SAMPTRACE_LARGE_ALLOCATION },
	LEDGER_METRICS,
	{ "failed", BIT(HEAP_FAILED) },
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
	.sort_if_known = "live_bytes", .also_takes = BIT(SAMPTRACE_PROBE_MMAP),
	.rank = { HEAP_ALLOCATED, HEAP_CALLS }, .histogram_of = { "size", "SIZE", UNIT_BYTES },
	.footnote =
		"Bytes are what was asked for, not resident memory. LIVE is what was not freed, by the end or by its process's exit. --by stack looks past wrappers.",
	.end_source = ledger_end_source, .free_state = ledger_free, .keeps_no_tallies = true);

DEFINE_PROBE(malloc, malloc,
	     "allocator calls of chosen processes, in a watch only. Without\n"
	     "--preload, every call traps, at " ALLOCATOR_COST ".",
	     .user_stacks = true, .only_in_watch = true, .target = TARGET_ALLOCATORS);
