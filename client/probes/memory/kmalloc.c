// SPDX-License-Identifier: GPL-2.0
/* The kernel's own allocations, of objects and of pages. */
#include "probes/memory/ledger.h"

#define KEY_CACHE 28

static const char *const type_names[] = { "slab", "pages" };

static const struct event_kind kinds[] = { { EVENT_KMALLOC, SUBTYPES(type_names) },
					   { EVENT_KFREE },
					   {} };

/* With the kernel's prefixes and suffixes, and the compiler's. */
#define FUNCTIONS(names) "^_*(" names ")(_node|_noprof|_trace|_track_caller)*(\\..*)?$"

/* These take pages for objects, which are then counted as that. */
static const char slab_makers[] = FUNCTIONS(
	"allocate_slab|new_slab|alloc_slab_page|slab_alloc|cache_grow_begin|kmalloc_large|kmalloc_order");

/* These allocate for their callers. */
static const char allocators[] = FUNCTIONS(
	"traceiter_\\w+|alloc_(frozen_)?pages\\w*|folio_alloc\\w*|get_free_pages|get_zeroed_page|"
	"k?vmalloc\\w*|vzalloc|kv?realloc|do_krealloc|kmalloc\\w*|kmem_cache_alloc\\w*|kv?memdup\\w*|kstrn?dup\\w*|"
	"kv?asprintf\\w*|v?memdup_user\\w*|strndup_user|devm_k\\w+|alloc_dr|devres_alloc|mempool_(alloc|kmalloc)\\w*");

static bool is_among(GRegex **regex, const char *pattern, uint32_t frame)
{
	*regex = *regex ?: g_regex_new(pattern, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
	return g_regex_match(*regex, string_get(frame_get(frame)->function) ?: "", 0, NULL);
}

/* What a stack says, as one number: the caller, and these. */
#define SEEN BIT(32)
#define MAKES_SLAB BIT(33)

static struct interner verdicts;

static uint64_t judge(uint32_t stack)
{
	static GRegex *slab_regex, *allocator_regex;
	uint64_t *verdict = interner_memo(&verdicts, &stack, sizeof(stack));
	size_t count;
	const uint32_t *frames = stack_get(stack, &count);

	for (size_t i = 0; i < count && !*verdict; i++) {
		if (is_among(&slab_regex, slab_makers, frames[i]))
			*verdict = MAKES_SLAB;
		else if (i + 1 == count || !is_among(&allocator_regex, allocators, frames[i]))
			*verdict = frames[i];
	}
	*verdict |= SEEN;
	return *verdict;
}

static void forget_verdicts(void)
{
	interner_clear(&verdicts);
}

static void decode_allocation(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_kmalloc_event *allocation = record;
	uint64_t verdict;

	event->task = task_of(resolver, &allocation->task);
	event->weight = event->stack_weight = allocation->weight;
	event->stack = kernel_stack_of(resolver, record);
	verdict = judge(event->stack);
	event->caller = (uint32_t)verdict;
	event->subtype = !!allocation->is_pages;
	event->name = allocation->is_pages				? string_id("(pages)") :
		      kernel_cache(resolver->kernel, allocation->cache) ?:
									  string_id("(no cache)");
	event->address = disguise(resolver, allocation->address);
	event->size = allocation->size;
	event->flags = allocation->flags;
	if (allocation->is_pages && (verdict & MAKES_SLAB))
		event->kind = 0;
}

static void decode_free(struct resolver *resolver, const void *record, struct event *event)
{
	event->address =
		disguise(resolver, ((const struct samptrace_block_event *)record)->address);
}

static const struct decoder decoders[] = {
	{ SAMPTRACE_RECORD_KMALLOC, EVENT_KMALLOC, decode_allocation, forget_verdicts },
	{ SAMPTRACE_RECORD_KFREE, EVENT_KFREE, decode_free },
	{},
};

static const struct key_kind own_keys[] = {
	{ "cache", name_value, id_cells, { { "cache", "CACHE" } }, .number = KEY_CACHE },
	{},
};

static void take(struct aggregate *aggregate, const struct event *event)
{
	if (is_past_slice(aggregate, event))
		return;
	if (!aggregate->state)
		aggregate->state = ledger_new(
			aggregate, false,
			"live bytes lack some blocks, as over half a million samples were live; give a larger --rate");
	ledger_take(aggregate->state, event);
}

static const struct view_column columns[] = {
	{ { "calls", "CALLS", UNIT_COUNT, true, .heap_type = "alloc_objects" },
	  cell_count,
	  HEAP_CALLS },
	{ { "samples", "SAMPLES", UNIT_COUNT }, cell_samples, HEAP_CALLS },
	{ { "allocated_bytes", "EVER ALLOCATED", UNIT_BYTES, true, .heap_type = "alloc_space" },
	  cell_heap_bytes,
	  HEAP_ALLOCATED,
	  SHOW_ALWAYS,
	  "bytes" },
	LEDGER_COLUMNS,
	{ { "size_max_bytes", "LARGEST", UNIT_BYTES }, cell_max, HEAP_SIZES, SHOW_WIDE },
	{ { "top_caller", "TOP CALLER" }, cell_top_caller, 0, SHOW_IF_KNOWN },
	{},
};

static const struct view_metric metrics[] = {
	{ "live_bytes", BIT(HEAP_LIVE), .by_default = true, .most = SAMPTRACE_LARGE_ALLOCATION },
	{ "calls", BIT(HEAP_CALLS), .by_default = true },
	{ "allocated_bytes", BIT(HEAP_ALLOCATED), .by_default = true,
	  .most = SAMPTRACE_LARGE_ALLOCATION },
	LEDGER_METRICS,
	{},
};

static const struct counter counters[] = {
	{ "calls", "kmalloc_calls", true, "The kernel's allocations." ESTIMATED },
	{ "samples", "kmalloc_samples", true, "The kernel's allocations that were sampled." },
	{ "allocated_bytes", "kmalloc_allocated_bytes", true,
	  "Memory that the kernel took for itself." ESTIMATED },
	{},
};

DEFINE_VIEW(
	kmalloc, "Kernel memory", "live_bytes", KEY_LIST(KEY_CALLER, KEY_CACHE), NO_TOTALS,
	KEY_LIST(KEY_CALLER, KEY_CACHE, KEY_STACK, KEY_TYPE, KEY_PROCESS, KEY_THREAD, KEY_CGROUP,
		 KEY_CPU, KEY_HOST),
	.own_keys = own_keys, .kind_keys = KEY_LIST(KEY_TYPE), .name_keys = KEY_LIST(KEY_CACHE),
	.sort[1] = "allocated_bytes", .rank = { HEAP_LIVE, HEAP_ALLOCATED },
	.histogram_of = { "size", "SIZE", UNIT_BYTES },
	.footnote =
		"Not seen: what is allocated in bulk, as most of vmalloc() is, per-CPU memory, and the pages of processes and files.",
	.end_source = ledger_end_source, .free_state = ledger_free, .keeps_no_tallies = true);

DEFINE_PROBE(kmalloc, kmalloc, "the kernel's slab and page allocations; in a watch only",
	     .only_in_watch = true);
