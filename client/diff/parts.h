/* SPDX-License-Identifier: GPL-2.0 */
/* What the recordings have for one view. There can be millions of parts, so they are packed. */
#ifndef DIFF_PARTS_H
#define DIFF_PARTS_H

#include "analysis/view.h"
#include "util/intern.h"

/* What many parts have in common. It has no padding, since it is compared as bytes. */
struct part_traits {
	uint64_t needs; /* the probes without which its events are not seen */
	uint64_t probes; /* as in a tally */
	uint32_t target; /* string: the tracepoint or the function, or 0 */
	uint32_t row_target; /* as in a tally */
	uint32_t recording;
	uint16_t has_other; /* than idle waiting */
	bool is_own, is_unasked; /* as in a tally */
};

/* What one recording has for a row, a caller, a set of probes and a target. */
struct diff_part {
	uint32_t row, caller;
	const struct part_traits *traits;
	const uint8_t *sums;
};

struct parts {
	GArray *all;
	struct interner traits;
	GStringChunk *sums;
};

void parts_init(struct parts *parts);
void parts_clear(struct parts *parts);

void parts_add(struct parts *parts, uint32_t row, uint32_t caller, const struct part_traits *traits,
	       const struct sum sums[MAX_SUMS]);

/* By row, and then by caller. */
void parts_sort(struct parts *parts);

static inline const struct diff_part *part_at(const struct parts *parts, size_t index)
{
	return &g_array_index(parts->all, struct diff_part, index);
}

/* Adds those of its sums that have a bit in @slots to @sums. */
void part_merge_into(const struct diff_part *part, uint32_t slots, struct sum sums[MAX_SUMS]);

#endif
