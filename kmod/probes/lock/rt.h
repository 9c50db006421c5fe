/* SPDX-License-Identifier: GPL-2.0 */
/* On PREEMPT_RT, every lock but the raw spinlock and the semaphores is built on an rtmutex. */
#ifndef ST_RT_H
#define ST_RT_H

#include <linux/rwsem.h>

#include "attach/hook.h"

#ifdef CONFIG_PREEMPT_RT
#define ST_INNER_RTMUTEX offsetof(struct rwbase_rt, rtmutex)
#else
#define ST_INNER_RTMUTEX 0
#endif

static inline bool st_has_inner_rtmutex(enum samptrace_lock_type type)
{
	return type == SAMPTRACE_LOCK_RWLOCK_READ || type == SAMPTRACE_LOCK_RWLOCK_WRITE ||
	       type == SAMPTRACE_LOCK_RWSEM_READ || type == SAMPTRACE_LOCK_RWSEM_WRITE;
}

/* From the arguments of contention_begin. It moves @lock from an inner rtmutex to the lock around that. */
int st_rt_contention_type(unsigned long *lock, unsigned int kind);

/* An enter() for the functions that take a bare rtmutex, which is otherwise taken for a mutex. */
bool st_rt_note_rtmutex(struct st_call *call);

#ifdef CONFIG_PREEMPT_RT
int st_rt_init(void);

/*
 * In enter(): whether the rtmutex code is using a raw spinlock. That is part of
 * the sleeping lock, and can have the same address and type.
 */
bool st_rt_is_inner(const struct st_call *call);
#else
static inline int st_rt_init(void)
{
	return 0;
}

static inline bool st_rt_is_inner(const struct st_call *call)
{
	return false;
}
#endif

#endif
