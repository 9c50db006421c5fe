/* SPDX-License-Identifier: GPL-2.0 */
/* Who called: return addresses and kernel stacks, for handlers. */
#ifndef ST_CALLER_H
#define ST_CALLER_H

#include <linux/sizes.h>

#include "attach/hook.h"
#include "base/compat.h"

int st_caller_init(void);

/* The functions in which a VMA's writer may sleep until its readers have gone, in any kernel. */
/* clang-format off */
#define ST_VMA_WAITERS \
	{ "__vma_start_write" }, { "__vma_start_exclude_readers" }, \
	{ "__vma_exclude_readers_for_detach" }, { "__vma_enter_locked" }, { "vma_mark_detached" }
/* clang-format on */

/* The text that holds the scheduler's core and the sleeping locks. */
void st_sched_text(unsigned long *start, unsigned long *end);

/* A bit for each 256 bytes of text that may hold locking code or the wrapper. Few are set. */
#define ST_GRANULE_SHIFT 8
#define ST_GRANULES (SZ_32M >> ST_GRANULE_SHIFT)
extern DECLARE_BITMAP(st_granules, ST_GRANULES);

static inline unsigned long st_granule_of(unsigned long address)
{
	return (address >> ST_GRANULE_SHIFT) % ST_GRANULES;
}

static inline bool st_is_wrapper_return(unsigned long address)
{
	return address && (address == ST_WRAPPER_RETURN || address == ST_MAP_RETURN);
}

/* Whether a return address that was read from the stack is not the caller's. */
static inline bool st_is_stand_in(unsigned long address)
{
	return st_is_wrapper_return(address) || (ST_TRAMPOLINE && address == ST_TRAMPOLINE);
}

unsigned long st_find_return_address(const struct st_call *call);

/* In enter(). Other tracers' trampolines are seen through. */
static __always_inline unsigned long st_return_address(const struct st_call *call)
{
	unsigned long address = READ_ONCE_NOCHECK(*(unsigned long *)call->sp);

	return likely(!st_returns_may_be_diverted() && !st_is_stand_in(address)) ?
		       address :
		       st_find_return_address(call);
}

unsigned long st_step_to_lock_caller(const struct st_call *call, unsigned long address);
unsigned long st_walk_to_lock_caller(const struct st_call *call);

/* The first return address outside the locking and scheduler code, or 0. @call is entering. */
static __always_inline unsigned long st_caller_of(const struct st_call *call)
{
	if (likely(!st_returns_may_be_diverted())) {
		unsigned long address = READ_ONCE_NOCHECK(*(unsigned long *)call->sp);

		if (likely(!test_bit(st_granule_of(address), st_granules)))
			return address;
		return st_step_to_lock_caller(call, address);
	}
	return st_walk_to_lock_caller(call);
}

/* Likewise, but @call may be NULL, in a tracepoint in that code. */
static __always_inline unsigned long st_lock_caller(const struct st_call *call)
{
	return likely(call) ? st_caller_of(call) : st_walk_to_lock_caller(NULL);
}

/* Likewise, among return addresses that have been stored. */
unsigned long st_caller_among(const u64 *frames, unsigned int count);

/*
 * Stores up to SAMPTRACE_MAX_FRAMES return addresses of the current stack, from
 * @first on, and returns how many. It costs about 60 instructions a frame,
 * and with ORC several hundred for one that is new.
 * @call is one that is entering, or NULL.
 */
unsigned int st_stack_from(const struct st_call *call, unsigned long first, u64 *frames);

/*
 * Likewise up to @room of them, in a tracepoint's callback. The first is in the function that has
 * the tracepoint in it. The kernel's loop over several callbacks is from @loop to @loop_end.
 */
unsigned int st_stack_at_tracepoint(unsigned long loop, unsigned long loop_end, u64 *frames,
				    unsigned int room);

/* Whether @task is off its CPU, and stays so while the caller holds its pi_lock. */
bool st_needs_waking(const struct task_struct *task);

/* As st_stack_from(), for a thread that is asleep; @first may be 0 for all. No lock may be held. */
unsigned int st_sleeper_stack_from(pid_t tid, unsigned long first, u64 *frames);

#endif
