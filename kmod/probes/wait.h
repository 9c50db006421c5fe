/* SPDX-License-Identifier: GPL-2.0 */
/* Every wait for a lock, counted and timed once. */
#ifndef ST_WAIT_H
#define ST_WAIT_H

#include <linux/hash.h>

#include "probe.h"

/* Handlers for slow paths. The lock is the first argument, and its type the hook's kind. */
bool st_spin_wait_enter(struct st_call *call);
void st_spin_wait_leave(struct st_call *call);
bool st_sleep_wait_enter(struct st_call *call);
void st_sleep_wait_leave(struct st_call *call); /* the function returns a pointer or an error */
void st_sleep_wait_leave_void(struct st_call *call);

/* These do nothing unless the current task has a wait for @lock. */
void st_sleep_wait_end(unsigned long lock, bool aborted);
void st_sleep_wait_abandon(unsigned long lock); /* from a call that was not wrapped */

/* For the sleeping locks whose tracepoints fire on every wait. */
extern struct st_tracepoint st_contention_begin, st_contention_end;

/*
 * A sampled call that turns out to wait must not be counted a second time. The
 * wait knows nothing of the sample and may end on another CPU, so it leaves a
 * mark in a shared table, for the few instructions until the call returns.
 */
#define ST_MARK_BITS 12
extern unsigned long st_wait_marks[1 << ST_MARK_BITS];

static inline unsigned long st_wait_mark(unsigned long lock)
{
	return lock + ((unsigned long)current << 16);
}

static inline unsigned long *st_wait_mark_slot(unsigned long mark)
{
	return &st_wait_marks[hash_long(mark, ST_MARK_BITS)];
}

static inline void st_wait_leave_mark(unsigned long lock)
{
	unsigned long mark = st_wait_mark(lock);

	WRITE_ONCE(*st_wait_mark_slot(mark), mark);
}

static inline bool st_wait_has_mark(unsigned long lock)
{
	unsigned long mark = st_wait_mark(lock);

	return READ_ONCE(*st_wait_mark_slot(mark)) == mark;
}

/* Whether the current task has waited for @lock since it last asked. Writes only if so. */
static inline bool st_wait_take_mark(unsigned long lock)
{
	unsigned long mark = st_wait_mark(lock), *slot = st_wait_mark_slot(mark);

	return unlikely(READ_ONCE(*slot) == mark) && cmpxchg(slot, mark, 0) == mark;
}

#endif
