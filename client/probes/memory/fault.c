// SPDX-License-Identifier: GPL-2.0
/* Page faults, and how much of what each first touched is still resident. */
#include "probes/memory/live.h"

static const char *const fault_names[SAMPTRACE_FAULT_TYPES] = {
	[SAMPTRACE_FAULT_ANON] = "anon", [SAMPTRACE_FAULT_FILE] = "file",
	[SAMPTRACE_FAULT_COPY] = "copy", [SAMPTRACE_FAULT_SWAP] = "swap",
	[SAMPTRACE_FAULT_HUGE] = "huge", [SAMPTRACE_FAULT_ACCESS] = "access",
};

static const struct event_kind kinds[] = {
	{ EVENT_FAULT, SUBTYPES(fault_names), .stall_from = ONLY_SAMPLED },
	{ EVENT_PAGES_GONE },
	{ EVENT_RESIDENT },
	{ EVENT_CENSUS },
	{},
};

static void decode_fault(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_fault_event *fault = record;

	set_sample(resolver, record, &fault->task, fault->weight, event);
	set_pages(event, &fault->pages);
	event->subtype = fault->type;
	event->space = disguise(resolver, fault->space);
	event->duration = MIN(fault->duration, event->time);
	event->flags = fault->flags;
}

static void decode_resident(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_resident *resident = record;
	size_t count = (resident->header.fixed_size - sizeof(*resident)) / sizeof(*resident->pages);

	event->old_address = resident->serial;
	for (size_t i = 0; i < count; i++) {
		set_pages(event, &resident->pages[i]);
		resolver->sink.take(resolver->sink.context, event);
	}
	event->kind = 0;
}

static void decode_census(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_census *census = record;

	event->task = task_of(resolver, &census->task);
	event->space = disguise(resolver, census->space);
	event->old_address = census->serial;
	event->flags = census->flags;
	census_count(event) = census->count;
	census_vm_size(event) = census->vm_size;
	census_rss(event) = census->rss;
	census_rss_anon(event) = census->rss_anon;
}

static const struct decoder decoders[] = {
	{ SAMPTRACE_RECORD_FAULT, EVENT_FAULT, decode_fault },
	{ SAMPTRACE_RECORD_PAGES_GONE, EVENT_PAGES_GONE, decode_block },
	{ SAMPTRACE_RECORD_RESIDENT, EVENT_RESIDENT, decode_resident },
	{ SAMPTRACE_RECORD_CENSUS, EVENT_CENSUS, decode_census },
	{},
};

enum {
	FAULTS,
	MAJOR,
	TIME,
	TOUCHED,
	RESIDENT,
	UNCOUNTED
};
enum {
	LATENCIES
};

static void take_fault(struct aggregate *aggregate, const struct event *event)
{
	struct tally *tally = aggregate_sample(aggregate, event);
	uint64_t bytes = live_touch(aggregate->state, event,
				    tally ? &(struct live_account){ part_of(tally),
								    .resident = BIT(RESIDENT),
								    .uncounted = BIT(UNCOUNTED) } :
					    NULL);

	if (!tally)
		return;
	if (!(event->flags & SAMPTRACE_FAULT_UNCOUNTED))
		sum_add(&tally->sums[FAULTS], event->weight, 1);
	if (event->flags & SAMPTRACE_FAULT_MAJOR)
		sum_add(&tally->sums[MAJOR], event->weight, 1);
	if (bytes)
		sum_add(&tally->sums[TOUCHED], event->weight, (double)bytes);
	sum_add(&tally->sums[TIME], event->weight, (double)event->duration);
	distribution_add(&tally->times[LATENCIES], event->duration, event->weight);
	lists_take_ended(aggregate, event);
}

static void take(struct aggregate *aggregate, const struct event *event)
{
	if (is_past_slice(aggregate, event))
		return;
	if (!aggregate->state)
		aggregate->state = live_new_for_touches();
	if (event->kind == EVENT_FAULT)
		take_fault(aggregate, event);
	else if (event->kind == EVENT_MAP)
		live_follow(aggregate->state, event, NULL);
	else
		live_take_other(aggregate->state, event, aggregate->source);
}

static struct cell bytes(const struct row_facts *row, unsigned int sum)
{
	return sum_estimate(&row->tally->sums[sum],
			    row_unseen(row) * (row->run->page_size ?: 4096));
}

static struct cell resident(const struct row_facts *row, unsigned int sum)
{
	return resident_cell(row, bytes(row, sum), UNCOUNTED);
}

static const struct view_column columns[] = {
	{ { "faults", "FAULTS", UNIT_COUNT, true }, cell_count, FAULTS },
	{ { "samples", "SAMPLES", UNIT_COUNT }, cell_samples, FAULTS },
	{ { "major", "MAJOR", UNIT_COUNT, true }, cell_count, MAJOR },
	{ { "time_total_ns", "TOTAL TIME", UNIT_NS, true }, cell_time, TIME, SHOW_ALWAYS, "time" },
	{ { "time_p50_ns", "P50", UNIT_NS }, cell_p50, LATENCIES, SHOW_WIDE },
	{ { "time_p99_ns", "P99", UNIT_NS }, cell_p99, LATENCIES, SHOW_WIDE },
	{ { "time_max_ns", "MAX TIME", UNIT_NS }, cell_max, LATENCIES, SHOW_WIDE },
	{ { "touched_bytes", "EVER TOUCHED", UNIT_BYTES, true }, bytes, TOUCHED, SHOW_WIDE },
	{ { "resident_bytes", "STILL RESIDENT", UNIT_BYTES, true, .is_level = true },
	  resident,
	  RESIDENT,
	  SHOW_IF_KNOWN },
	{ { "top_caller", "TOP CALLER" }, cell_top_caller, 0, SHOW_IF_KNOWN },
	{},
};

static const struct view_metric metrics[] = {
	{ "faults", BIT(FAULTS), .by_default = true },
	{ "time_total_ns", BIT(TIME), .by_default = true },
	{ "major", BIT(MAJOR) },
	{ "touched_bytes", BIT(TOUCHED) },
	{ "resident_bytes", BIT(RESIDENT) },
	{},
};

static const struct counter counters[] = {
	{ "faults", "page_faults", true, "Page faults." ESTIMATED },
	{ "samples", "page_fault_samples", true, "Page faults that were sampled." },
	{ "major", "page_faults_major", true, "Page faults that waited for I/O." ESTIMATED },
	{ "time_total_ns", "page_fault_seconds", true, "Time in page faults." ESTIMATED },
	{},
};

DEFINE_VIEW(faults, "Page faults", "faults", KEY_LIST(KEY_PROCESS, KEY_TYPE), NO_TOTALS,
	    KEY_LIST(KEY_PROCESS, KEY_TYPE, KEY_CALLER, KEY_STACK, KEY_THREAD, KEY_CGROUP, KEY_CPU,
		     KEY_HOST),
	    .also_takes = BIT(SAMPTRACE_PROBE_MMAP), .kind_keys = KEY_LIST(KEY_TYPE),
	    .name_keys = KEY_LIST(KEY_PROGRAM), .sort[1] = "time_total_ns",
	    .rank = { FAULTS, TIME }, .histogram_of = { "latency", "LATENCY", UNIT_NS },
	    .footnote = "Resident bytes go by the code that first touched them.",
	    .worst = { "faults_worst", "The slowest of the sampled faults",
		       KEY_LIST(KEY_HOST, KEY_TYPE, KEY_THREAD, KEY_CALLER, KEY_STACK), "TOOK" },
	    .end_source = live_end_source, .free_state = live_free, .keeps_no_tallies = true);

/* Pages go and move with their mappings. */
DEFINE_PROBE(fault, faults, "page faults, and what is resident; in a watch only",
	     .user_stacks = true, .only_in_watch = true, .joint_view = &memory_view,
	     .needs = BIT(SAMPTRACE_PROBE_MMAP));
