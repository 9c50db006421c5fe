// SPDX-License-Identifier: GPL-2.0
/* The system calls that change an address space: mmap, munmap, mremap and brk. */
#include "probes/memory/live.h"

static const char *const map_call_names[SAMPTRACE_MAP_CALLS] = {
	[SAMPTRACE_CALL_MMAP] = "mmap",
	[SAMPTRACE_CALL_MUNMAP] = "munmap",
	[SAMPTRACE_CALL_MREMAP] = "mremap",
	[SAMPTRACE_CALL_BRK] = "brk",
};

static const char *mapping_type(const struct event *event)
{
	static const char *const others[SAMPTRACE_MAP_CALLS] = {
		[SAMPTRACE_CALL_MUNMAP] = "unmap",
		[SAMPTRACE_CALL_MREMAP] = "remap",
		[SAMPTRACE_CALL_BRK] = "heap",
	};

	if (event->subtype != SAMPTRACE_CALL_MMAP)
		return others[event->subtype];
	if (event->flags & SAMPTRACE_MAP_RESERVED)
		return "reserved";
	return event->flags & SAMPTRACE_MAP_FILE ? "file" : "anon";
}

static const char *call_name(const struct event *event)
{
	return map_call_names[event->subtype];
}

static const struct event_kind kinds[] = {
	{ EVENT_MAP, SUBTYPES(map_call_names), .type_of = mapping_type, .syscall_of = call_name,
	  .stall_from = SAMPTRACE_SLOW_CALL_NS },
	{ EVENT_SPACE_END },
	{},
};

static void decode_call(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_map_event *map = record;

	set_sample(resolver, record, &map->task, map->weight, event);
	event->subtype = map->call;
	event->space = disguise(resolver, map->space);
	event->address = map->address;
	event->size = map->size;
	event->old_address = map->old_address;
	event->old_size = map->old_size;
	event->duration = MIN(map->duration, event->time);
	event->error = map->error;
	event->flags = map->flags;
}

static void decode_space_end(struct resolver *resolver, const void *record, struct event *event)
{
	event->space = disguise(resolver, ((const struct samptrace_space_end *)record)->space);
}

static void decode_total(struct resolver *resolver G_GNUC_UNUSED, const void *record,
			 struct event *event)
{
	const struct samptrace_map_total *total = record;

	event->subtype = total->key.call;
	set_process(&total->key, total->pid, event);
}

static const struct decoder decoders[] = {
	{ SAMPTRACE_RECORD_MAP, EVENT_MAP, decode_call },
	{ SAMPTRACE_RECORD_SPACE_END, EVENT_SPACE_END, decode_space_end },
	{ SAMPTRACE_RECORD_MAP_TOTAL, EVENT_MAP, decode_total },
	{},
};

enum {
	CALLS,
	FAILED,
	TIME,
	MAPPED,
	UNMAPPED,
	LIVE,
	AT_EXIT,
	ANONYMOUS,
	FILE_BACKED,
	RESERVED,
	RESIDENT,
	UNCOUNTED
};
enum {
	LATENCIES
};

static void add_call(struct tally *tally, const struct event *event)
{
	sum_add(&tally->sums[CALLS], event->weight, 1);
	sum_add(&tally->sums[TIME], event->weight, (double)event->duration);
	distribution_add(&tally->times[LATENCIES], event->duration, event->weight);
	if (event->error)
		sum_add(&tally->sums[FAILED], event->weight, 1);
	if (event->size < event->old_size)
		sum_add(&tally->sums[UNMAPPED], event->weight,
			(double)(event->old_size - event->size));
}

static void add_growth(struct tally *tally, const struct event *event)
{
	double bytes = (double)(event->size - event->old_size);

	sum_add(&tally->sums[MAPPED], event->weight, bytes);
	/* mremap does not say what it grows. */
	if (event->flags & SAMPTRACE_MAP_RESERVED)
		sum_add(&tally->sums[RESERVED], event->weight, bytes);
	else if (event->flags & SAMPTRACE_MAP_FILE)
		sum_add(&tally->sums[FILE_BACKED], event->weight, bytes);
	else if (event->subtype != SAMPTRACE_CALL_MREMAP)
		sum_add(&tally->sums[ANONYMOUS], event->weight, bytes);
}

static void take(struct aggregate *aggregate, const struct event *event)
{
	struct tally *tally;

	if (is_past_slice(aggregate, event))
		return;
	if (!aggregate->state)
		aggregate->state = live_new();
	if (event->kind != EVENT_MAP) {
		live_take_other(aggregate->state, event, aggregate->source);
		return;
	}

	tally = aggregate_sample(aggregate, event);
	if (tally) {
		add_call(tally, event);
		lists_take_ended(aggregate, event);
	}
	if (tally && event->size > event->old_size)
		add_growth(tally, event);
	live_follow(aggregate->state, event,
		    tally ? &(struct live_account){ part_of(tally), BIT(LIVE), BIT(AT_EXIT),
						    BIT(RESIDENT), BIT(UNCOUNTED) } :
			    NULL);
}

static void add_total(struct tally *tally, const struct samptrace_header *record)
{
	const struct samptrace_map_total *total = (const void *)record;

	sum_merge_total(&tally->sums[CALLS], &total->calls);
	sum_merge_total(&tally->sums[FAILED], &total->failed);
	sum_merge_total(&tally->sums[TIME], &total->time);
	sum_merge_total(&tally->sums[MAPPED], &total->mapped);
	sum_merge_total(&tally->sums[UNMAPPED], &total->unmapped);
}

static struct cell bytes(const struct row_facts *row, unsigned int sum)
{
	return cell_sized(row, sum, SAMPTRACE_LARGE_BYTES);
}

/* The totals keep no addresses and no flags. */
static struct cell watched_bytes(const struct row_facts *row, unsigned int sum)
{
	return row->query->from_totals ? NO_CELL : bytes(row, sum);
}

static struct cell resident(const struct row_facts *row, unsigned int sum)
{
	return resident_cell(row, bytes(row, sum), UNCOUNTED);
}

static struct cell total_time(const struct row_facts *row, unsigned int sum)
{
	return row->run->slow_maps ? cell_sized(row, sum, SAMPTRACE_SLOW_CALL_NS) :
				     cell_time(row, sum);
}

static const struct view_column columns[] = {
	{ { "calls", "CALLS", UNIT_COUNT, true }, cell_count, CALLS },
	{ { "samples", "SAMPLES", UNIT_COUNT }, cell_samples, CALLS },
	{ { "failed", "FAILED", UNIT_COUNT, true }, cell_count, FAILED },
	{ { "mapped_bytes", "EVER MAPPED", UNIT_BYTES, true },
	  bytes,
	  MAPPED,
	  SHOW_ALWAYS,
	  "bytes" },
	{ { "anon_bytes", "OF IT ANON", UNIT_BYTES, true }, watched_bytes, ANONYMOUS, SHOW_WIDE },
	{ { "file_bytes", "OF IT FILE", UNIT_BYTES, true }, watched_bytes, FILE_BACKED, SHOW_WIDE },
	{ { "reserved_bytes", "OF IT PROT_NONE", UNIT_BYTES, true },
	  watched_bytes,
	  RESERVED,
	  SHOW_IF_NONZERO },
	{ { "unmapped_bytes", "UNMAPPED", UNIT_BYTES, true }, bytes, UNMAPPED, SHOW_WIDE },
	{ { "live_bytes", "STILL MAPPED", UNIT_BYTES, true }, watched_bytes, LIVE, SHOW_IF_KNOWN },
	{ { "exit_bytes", "LEFT AT EXIT", UNIT_BYTES, true },
	  watched_bytes,
	  AT_EXIT,
	  SHOW_IF_NONZERO },
	{ { "resident_bytes", "RESIDENT", UNIT_BYTES, true, .is_level = true },
	  resident,
	  RESIDENT,
	  SHOW_IF_KNOWN },
	{ { "time_total_ns", "TOTAL TIME", UNIT_NS, true }, total_time, TIME, SHOW_ALWAYS, "time" },
	{ { "time_p50_ns", "P50", UNIT_NS }, cell_p50, LATENCIES, SHOW_WIDE },
	{ { "time_p99_ns", "P99", UNIT_NS }, cell_p99, LATENCIES, SHOW_WIDE },
	{ { "time_max_ns", "MAX TIME", UNIT_NS }, cell_max, LATENCIES, SHOW_IF_KNOWN },
	{ { "top_caller", "TOP CALLER" }, cell_top_caller, 0, SHOW_IF_KNOWN },
	{},
};

static const struct view_metric metrics[] = {
	{ "calls", BIT(CALLS), .by_default = true },
	{ "mapped_bytes", BIT(MAPPED), .by_default = true, .most = SAMPTRACE_LARGE_BYTES },
	{ "time_total_ns", BIT(TIME), .by_default = true },
	{ "failed", BIT(FAILED) },
	{ "anon_bytes", BIT(ANONYMOUS), .most = SAMPTRACE_LARGE_BYTES },
	{ "file_bytes", BIT(FILE_BACKED), .most = SAMPTRACE_LARGE_BYTES },
	{ "reserved_bytes", BIT(RESERVED), .most = SAMPTRACE_LARGE_BYTES },
	{ "unmapped_bytes", BIT(UNMAPPED), .most = SAMPTRACE_LARGE_BYTES },
	{ "live_bytes", BIT(LIVE), .most = SAMPTRACE_LARGE_BYTES },
	{ "exit_bytes", BIT(AT_EXIT), .most = SAMPTRACE_LARGE_BYTES },
	{ "resident_bytes", BIT(RESIDENT), .most = SAMPTRACE_LARGE_BYTES },
	{},
};

static const struct counter counters[] = {
	{ "calls", "mmap_calls", true, "Calls of mmap, munmap, mremap and brk." ESTIMATED },
	{ "samples", "mmap_samples", true, "Mapping calls that were sampled." },
	{ "failed", "mmap_failed", false, "Mapping calls that failed." ESTIMATED },
	{ "mapped_bytes", "mmap_mapped_bytes", true, "Address space mapped." ESTIMATED },
	{ "unmapped_bytes", "mmap_unmapped_bytes", false, "Address space unmapped." ESTIMATED },
	{ "time_total_ns", "mmap_time_seconds", true, "Time in mapping calls." ESTIMATED },
	{},
};

DEFINE_VIEW(
	mmap, "Mappings", "mapped_bytes", KEY_LIST(KEY_PROCESS),
	TOTALS(KEY_PROCESS, KEY_SYSCALL, KEY_CGROUP, KEY_CPU, KEY_HOST),
	KEY_LIST(KEY_STACK, KEY_CALLER, KEY_THREAD, KEY_TYPE, KEY_ERRNO),
	.kind_keys = KEY_LIST(KEY_SYSCALL), .name_keys = KEY_LIST(KEY_PROGRAM), .sort[1] = "calls",
	.rank = { MAPPED, CALLS }, .histogram_of = { "latency", "LATENCY", UNIT_NS },
	.footnote =
		"Calls are mmap, munmap, mremap and brk. Bytes are address space, not resident memory, which --sort resident adds.",
	.also_takes = BIT(SAMPTRACE_PROBE_FAULT),
	.costly = { BIT(SAMPTRACE_PROBE_FAULT), .column_prefix = "resident",
		    .footnote =
			    "Calls are mmap, munmap, mremap and brk. Resident bytes go by the call that mapped them." },
	.worst = SLOWEST_CALLS("mmap", KEY_SYSCALL), .end_source = live_end_source,
	.free_state = live_free, .keeps_no_tallies = true);

DEFINE_PROBE(mmap, mmap, "mmap, munmap, mremap and brk", .user_stacks = true);
