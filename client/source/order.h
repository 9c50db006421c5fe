/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the records of all CPUs in the order of their times. */
#ifndef SOURCE_ORDER_H
#define SOURCE_ORDER_H

#include "source/relay.h"

/* Holds records back until no older one can come. Zeroed, it is empty. */
struct merger {
	GQueue chunks;
	struct timed_record *sorting[2];
	size_t room; /* of each of those */
};

/*
 * Takes the chunks out of @batch, and gives it one in their place, with all the records that are
 * ready, in order. Those of one time keep the order in which they were read.
 */
void merger_order(struct merger *merger, struct batch *batch);
void merger_clear(struct merger *merger);

#endif
