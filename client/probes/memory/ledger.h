/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows sampled blocks from their allocation to their free, and gives a view's rows what is live:
 * at the end, at the peak of all rows together and, in a timeline, at the end of each step.
 */
#ifndef PROBES_MEMORY_LEDGER_H
#define PROBES_MEMORY_LEDGER_H

#include "probes/memory/memory.h"

/* The sums of a view that has a ledger. */
enum {
	HEAP_LIVE,
	HEAP_UNFOLLOWED, /* bytes that may be live, since their free could not be seen */
	HEAP_KNOWN, /* it has samples if the row has had a block that was followed */
	BRIEF_LEDGER_SUMS, /* a brief ledger stops here, and leaves a block in the step that made it */

	HEAP_CALLS = BRIEF_LEDGER_SUMS,
	HEAP_FAILED,
	HEAP_ALLOCATED,
	HEAP_FREED,
	HEAP_LIVE_BLOCKS,
	HEAP_PEAK,
};

/* Their one distribution. */
#define HEAP_SIZES 0

struct ledger;

/* @unfollowed is the warning for a block that was not followed. */
struct ledger *ledger_new(struct aggregate *aggregate, bool is_brief, const char *unfollowed);
void ledger_free(void *ledger);

/* An allocation, its result or a free. */
void ledger_take(struct ledger *ledger, const struct event *event);

/* Its blocks still count as live at the end, if they are @kept, but no longer towards a peak. */
void ledger_end_space(struct ledger *ledger, const struct event *event, bool kept);

/* As the source ends. It then starts afresh. */
void ledger_settle(struct ledger *ledger);

/* For a view whose state is a ledger, or NULL. */
void ledger_end_source(struct aggregate *aggregate);

/* Of the malloc probe's blocks. */
#define UNFOLLOWED_MALLOC \
	"live bytes lack some blocks, whose frees could not be followed; use --preload for an allocator's own operator new, or a larger --rate for over half a million live samples"

/* The argument is one of the sums. */
struct cell cell_heap_bytes(const struct row_facts *row, unsigned int sum);
struct cell cell_followed(const struct row_facts *row, unsigned int sum);
struct cell cell_peak(const struct row_facts *row, unsigned int sum);

/* clang-format off */
#define LEDGER_COLUMNS                                                                             \
	{ { "live_bytes", "LIVE", UNIT_BYTES, true, .is_level = true, .heap_type = "inuse_space" }, \
	  cell_followed, HEAP_LIVE, SHOW_IF_KNOWN },                                               \
	{ { "live_blocks", "LIVE BLOCKS", UNIT_COUNT, true, .is_level = true,                      \
	    .heap_type = "inuse_objects" },                                                        \
	  cell_followed, HEAP_LIVE_BLOCKS, SHOW_WIDE },                                            \
	{ { "peak_bytes", "AT THE PEAK", UNIT_BYTES, true, .is_level = true },                     \
	  cell_peak, HEAP_PEAK, SHOW_IF_KNOWN },                                                   \
	{ { "freed_bytes", "FREED", UNIT_BYTES, true }, cell_followed, HEAP_FREED, SHOW_WIDE }

#define LEDGER_METRICS                                                          \
	{ "live_blocks", BIT(HEAP_LIVE_BLOCKS) },                               \
	{ "peak_bytes", BIT(HEAP_PEAK), .most = SAMPTRACE_LARGE_ALLOCATION },   \
	{ "freed_bytes", BIT(HEAP_FREED), .most = SAMPTRACE_LARGE_ALLOCATION }
/* clang-format on */

#endif
