/* SPDX-License-Identifier: GPL-2.0 */
/* Who called: return addresses and kernel stacks, for handlers. */
#ifndef ST_CALLER_H
#define ST_CALLER_H

#include "hook.h"

int st_caller_init(void);

/* The text that holds the scheduler's core and the sleeping locks. */
void st_sched_text(unsigned long *start, unsigned long *end);

/* In enter(). Other tracers' trampolines are seen through. */
unsigned long st_return_address(const struct st_call *call);

/*
 * The first return address outside the locking and scheduler code, or 0. @call
 * is one that is entering, or NULL in a tracepoint in that code.
 */
unsigned long st_lock_caller(const struct st_call *call);

/* The same, from a stack that has been copied. */
unsigned long st_first_outside_lock_code(const u64 *frames, unsigned int count);

/*
 * Stores up to SAMPTRACE_MAX_FRAMES return addresses of the current stack, from
 * @first on, and returns how many. It costs about 500 instructions a frame.
 * @call is one that is entering, or NULL.
 */
unsigned int st_stack_from(const struct st_call *call, unsigned long first, u64 *frames);

/* Likewise for a thread that is asleep; @first may be 0 for all. No lock may be held. */
unsigned int st_sleeper_stack_from(pid_t tid, unsigned long first, u64 *frames);

#endif
