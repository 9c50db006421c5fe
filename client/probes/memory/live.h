/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What is left of sampled ranges of addresses, as later calls cut, move and replace them; and how
 * much of that a census finds resident. A range is a mapping, or the pages that a fault has touched.
 */
#ifndef PROBES_MEMORY_LIVE_H
#define PROBES_MEMORY_LIVE_H

#include "probes/memory/census.h"

/* Where a sample's bytes are added: to the sums of @part that have a bit in each of the others. */
struct live_account {
	struct tally_part *part;
	uint16_t still_mapped; /* if it outlasts the run */
	uint16_t at_exit; /* or its address space */
	uint16_t resident; /* in either case */
	uint16_t uncounted; /* in place of that, without a census */
};

struct live;

struct live *live_new(void);
struct live *live_new_for_touches(void);
void live_free(void *live);

/* Follows an event of a call that changes an address space. What it maps anew is tracked, unless @account is NULL. */
void live_follow(struct live *live, const struct event *event, const struct live_account *account);

/* Likewise for a fault. Returns the bytes that it has made resident. */
uint64_t live_touch(struct live *live, const struct event *event,
		    const struct live_account *account);

/* A census, pages that have gone, or the end of a space. It passes over other events. */
void live_take_other(struct live *live, const struct event *event, struct run *run);

const struct censuses *live_censuses(const struct live *live);

void live_end_space(struct live *live, uint64_t space);
/* Likewise, but its ranges count for nothing. */
void live_drop_space(struct live *live, uint64_t space);

/* Settles every account, and starts afresh. */
void live_end_run(struct live *live);

/* For a view whose state is one of these, or NULL. */
void live_end_source(struct aggregate *aggregate);

#endif
