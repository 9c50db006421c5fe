// SPDX-License-Identifier: GPL-2.0
#include <linux/mutex.h>
#include <trace/events/lock.h>

#include "probes/lock/contention.h"
#include "probes/lock/rt.h"
#include "probes/lock/sleep_wait.h"

#if ST_USES_CONTENTION_TRACEPOINTS

/* The low bits of a mutex's owner. */
#define MUTEX_FLAGS 0x7UL

/* The current task's wait that an event at @address belongs to, or NULL. */
static struct st_wait *find_wait(unsigned long address)
{
	struct st_wait *wait;

	for_each_slot_near(wait, current)
	{
		if (st_wait_goes_on(wait, current) && wait->state.traced &&
		    (address == wait->use.address ||
		     (st_has_inner_rtmutex(wait->use.key.type) &&
		      address == wait->use.address + ST_INNER_RTMUTEX)))
			return wait;
	}
	return NULL;
}

static void finish(struct st_wait *wait, int error)
{
	st_wait_check_for_sleeps(wait);
	st_stamp_set(&wait->end, st_ticks(), error);
}

void st_contention_finish(unsigned long lock, int error)
{
	struct st_wait *wait = find_wait(lock);

	if (wait)
		finish(wait, error);
}

static void begin(unsigned long lock, enum samptrace_lock_type type)
{
	struct st_wait *wait = find_wait(lock);

	/* Only a writer pauses, so this one's call was not wrapped, and has returned. */
	if (wait && wait->state.paused && wait->use.key.type != type) {
		st_contention_finish(lock, ST_NO_WAIT);
		wait = NULL;
	}
	/* A mutex announces each turn between spinning and sleeping. */
	if (wait) {
		wait->state.paused = false;
		return;
	}
	wait = st_sleep_wait_begin(NULL, lock, type, ST_RETURNS_INT);
	if (wait)
		wait->inner_ends = 0;
}

#ifdef CONFIG_PREEMPT_RT
static void take_begin(unsigned long address, unsigned int kind)
{
	struct st_wait *wait;

	if (kind & LCB_F_RT) {
		enum samptrace_lock_type type = st_rt_contention_type(&address, kind);

		begin(address, type);
		return;
	}
	/* An rtmutex starts with a spinlock, whose end event has the same address. */
	wait = find_wait(address);
	if (wait)
		wait->inner_ends++;
}
#else
/* Under lockdep a mutex has no fast path, and announces every acquisition. */
static void take_begin(unsigned long address, unsigned int kind)
{
	if ((kind & LCB_F_MUTEX) &&
	    (!(kind & LCB_F_SPIN) ||
	     (atomic_long_read(&((struct mutex *)address)->owner) & ~MUTEX_FLAGS)))
		begin(address, SAMPTRACE_LOCK_MUTEX);
}
#endif

static void on_begin(void *data, void *lock, unsigned int kind)
{
	unsigned long flags;

	if (!st_handler_begin(&flags))
		return;
	take_begin((unsigned long)lock, kind);
	st_handler_end(flags);
}

/* A writer may go on to wait for the readers. Its own probe wraps it, and knows when it is done. */
static bool is_ended_by_wrapper(const struct st_wait *wait)
{
	return (wait->use.key.type == SAMPTRACE_LOCK_RWLOCK_WRITE ||
		wait->use.key.type == SAMPTRACE_LOCK_RWSEM_WRITE) &&
	       st_outputs(wait->probe) && !st_was_off_since(wait->probe, wait->start);
}

/* It does not tell the type, so the locks that are wrapped come here too. */
static void on_end(void *data, void *lock, int error)
{
	struct st_wait *wait;
	unsigned long flags;

	if (!READ_ONCE(st_sleep_home(current)->mask) || !st_handler_begin(&flags))
		return;
	wait = find_wait((unsigned long)lock);
	if (wait && wait->inner_ends)
		wait->inner_ends--;
	else if (wait && is_ended_by_wrapper(wait))
		wait->state.paused = true;
	else if (wait)
		finish(wait, error);
	st_handler_end(flags);
}

/* The task waits during the other callbacks too, and they may walk the stack. */
struct st_tracepoint st_contention_begin = { "contention_begin", on_begin, .early = true };
struct st_tracepoint st_contention_end = { "contention_end", on_end };

#endif
