/* SPDX-License-Identifier: GPL-2.0 */
/* Every wait for a lock, counted and timed once. */
#ifndef ST_WAIT_H
#define ST_WAIT_H

#include <linux/hash.h>

#include "clock.h"
#include "probe.h"

struct st_wait;

/*
 * For handlers, on a slot that has been claimed. The wait runs from now or, if
 * the handler had to walk the stack first, from @since. Unless @aborted, the end
 * has the lock held.
 */
void st_wait_begin(struct st_wait *wait, unsigned long lock, enum samptrace_lock_type type,
		   const struct st_call *call, unsigned int outputs,
		   const struct st_instant *since);
void st_wait_end(struct st_wait *wait, bool aborted);

/* Adds to an open row, or to a copy. @flags are SAMPTRACE_LOCK_*. */
static __always_inline void st_wait_add(struct samptrace_lock_total *row, u64 duration, u32 flags)
{
	if (unlikely(duration < row->wait_min || !(row->waits | row->aborted)))
		row->wait_min = duration;
	if (unlikely(duration > row->wait_max))
		row->wait_max = duration;
	row->wait_total += duration;
	if (unlikely(flags & SAMPTRACE_LOCK_ABORTED))
		row->aborted++;
	else
		row->waits++;
	if (flags & SAMPTRACE_LOCK_SLEPT) {
		row->sleeps++;
		row->sleep_total += duration;
	}
}

/* Handlers for slow paths. The lock is the first argument, and its type the hook's kind. */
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

/* Whether the current task has waited for the lock since it last asked. Writes only if so. */
static __always_inline bool st_wait_take_mark(unsigned long *slot, unsigned long mark)
{
	return unlikely(READ_ONCE(*slot) == mark) && cmpxchg(slot, mark, 0) == mark;
}

#endif
