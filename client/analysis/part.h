/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a tally is kept. Most of one is zeros, so only those that were used last are whole, and the
 * others are packed. For the main thread only.
 */
#ifndef ANALYSIS_PART_H
#define ANALYSIS_PART_H

#include "analysis/view.h"

#define PART_OWN 0x1
#define PART_UNASKED 0x2
#define PART_AT_END 0x4 /* it has only the times of the long events that ended in its step */
#define PART_SPREAD 0x8 /* it has only its step's shares of such times */

struct part_key {
	uint64_t flags;
	size_t count;
	uint64_t words[KEYS + 4]; /* as aggregate_read_part() gives them */
};

/* Zeroed, it has an empty tally. It must not move. */
struct tally_part {
	struct open_tally *open;
	uint8_t *packed;
};

/* Its tally, which is good until that of another part is asked for. */
struct tally *part_tally(struct tally_part *part);

/* Zeroed, it is empty. It has large blocks, which go back to the system whole. */
struct pins {
	GSList *blocks;
	size_t count;
};

/* Likewise, but the tally stays where it is, in @pins. A part is pinned from the first, or never. */
struct tally *part_pinned_tally(struct tally_part *part, struct pins *pins);

/* Comes after its parts have been cleared. */
void pins_clear(struct pins *pins);

/* The part that @tally came from. */
struct tally_part *part_of(struct tally *tally);

/* The distributions of @copy stay the part's. */
void part_read(const struct tally_part *part, struct tally *copy);
void part_clear(struct tally_part *part);

/* After many have been cleared. The large arrays that a diff goes on to make cannot use their room. */
void parts_give_back_memory(void);

#endif
