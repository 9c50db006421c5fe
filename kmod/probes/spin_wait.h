/* SPDX-License-Identifier: GPL-2.0 */
/* Waits for spinning locks. */
#ifndef ST_SPIN_WAIT_H
#define ST_SPIN_WAIT_H

#include "hook.h"
#include "stamp.h"

/* Handlers for slow paths. The lock is the first argument, and its type the hook's kind. */
bool st_spin_wait_enter(struct st_call *call);
void st_spin_wait_leave(struct st_call *call);

/* Whether this CPU is sure to be spinning for @lock, so that its tracepoints tell nothing. */
static __always_inline bool st_spins_for(const void *lock)
{
	return raw_cpu_read(st_stamp.subject) == (unsigned long)lock;
}

/*
 * Brings the totals up to date, and has the waits in progress look at the routes
 * when they end. Due before the totals are read, and after they or the routes
 * have changed. Needs the session's lock.
 */
void st_spin_waits_settle(void);

#endif
