/* SPDX-License-Identifier: GPL-2.0 */
/*
 * On PREEMPT_RT the locks that are built on rtmutexes have no slow paths of their own to wrap, and
 * under lockdep a mutex has none. The kernel's contention tracepoints stand in.
 */
#ifndef ST_CONTENTION_H
#define ST_CONTENTION_H

#include "attach/tracepoint.h"
#include "base/compat.h"

#if defined(CONFIG_PREEMPT_RT) && !ST_HAVE_CONTENTION_TRACEPOINTS
#error "with CONFIG_PREEMPT_RT, samptrace needs the contention tracepoints of Linux 5.19"
#endif

#define ST_USES_CONTENTION_TRACEPOINTS     \
	(ST_HAVE_CONTENTION_TRACEPOINTS && \
	 (IS_ENABLED(CONFIG_PREEMPT_RT) || IS_ENABLED(CONFIG_DEBUG_LOCK_ALLOC)))

#if ST_USES_CONTENTION_TRACEPOINTS
extern struct st_tracepoint st_contention_begin, st_contention_end;

/* For a probe's description. The end comes first, so that every begin is followed by one. */
#define ST_CONTENTION_TRACEPOINTS ST_TRACEPOINTS(&st_contention_end, &st_contention_begin)

/* For handlers: ends the current task's wait for @lock, if it has one. */
void st_contention_finish(unsigned long lock, int error);
#else
#define ST_CONTENTION_TRACEPOINTS .tracepoint_count = 0
#endif

#endif
