/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cheapest way to learn when a wrapped call returned: in place of leave(),
 * the wrapper reads the cycle counter and stores one word. A CPU has one stamp,
 * for a direct call that cannot be preempted.
 */
#ifndef ST_STAMP_H
#define ST_STAMP_H

#include <linux/percpu.h>
#include <linux/timex.h>

struct st_call;

struct st_stamp {
	const struct st_call *call; /* NULL once it has returned, or to have leave() after all */
	unsigned long subject; /* the owner's; cleared with call */
	unsigned long *word, value;
	u64 cycles; /* 0 until it has returned */
};

DECLARE_PER_CPU(struct st_stamp, st_stamp);

/*
 * Returns false if leave() is due. Interrupts may be on, so the time comes
 * last: it hands the stamp back to its owner.
 */
static __always_inline bool st_stamp_return(const struct st_call *call)
{
	if (raw_cpu_read(st_stamp.call) != call)
		return false;
	WRITE_ONCE(*raw_cpu_read(st_stamp.word), raw_cpu_read(st_stamp.value));
	raw_cpu_write(st_stamp.call, NULL);
	raw_cpu_write(st_stamp.subject, 0);
	barrier();
	raw_cpu_write(st_stamp.cycles, get_cycles());
	barrier();
	return true;
}

#endif
