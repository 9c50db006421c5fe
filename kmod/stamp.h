/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cheapest way to learn when a wrapped call returned: in place of leave(),
 * the stub reads the cycle counter and stores @value in @word. A CPU has one
 * stamp, for a direct call that cannot be preempted and returns nothing.
 */
#ifndef ST_STAMP_H
#define ST_STAMP_H

#include <linux/percpu.h>

struct st_call;

struct st_stamp {
	const struct st_call *call; /* NULL once it has returned, or to have leave() after all */
	unsigned long subject; /* the owner's; cleared with call */
	unsigned long *word, value;
	u64 cycles; /* 0 until it has returned */
};

DECLARE_PER_CPU(struct st_stamp, st_stamp);

#endif
