/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every wait for a lock, counted and timed once.
 *
 * Whatever a new holder does holds up the queue behind it. So all is looked up as the wait begins,
 * and kept in a slot; its end is one stamp in that slot. The CPU on which it began counts it later:
 * when that next has a wait of the kind, or when it is asked to (sweep.h).
 */
#ifndef ST_WAIT_H
#define ST_WAIT_H

#include "probes/lock/rows.h"

/* How a slow path says that it has failed. */
enum st_returns {
	ST_RETURNS_NOTHING,
	ST_RETURNS_INT,
	ST_RETURNS_POINTER,
};

/* A ww_mutex that its context holds already is refused with this. Any such wait counts as none. */
#define ST_NO_WAIT (-EALREADY)

struct st_wait {
	/* Only the waiter writes this cache line, until the wait has ended. */
	struct st_stamp end;
	struct st_stamp woken; /* from its latest sleep */
	u64 fell_asleep; /* in ticks, for that sleep; or 0 */
	u64 slept; /* in ticks, before that sleep */
	u64 began; /* in ticks */
	u64 start; /* in nanoseconds; 0 until the rest is valid, and again once it is counted */

	const struct task_struct *owner; /* only ever compared; it stays after the wait */
	struct st_lock_use use;
	u64 cgroup;
	unsigned long wanted; /* the lock, while st_releases_want() is in force for it */
	struct st_wait_state {
		u32 stack_weight;
		u16 watches; /* that are to have it */
		bool sleeps; /* it is of a type that can */
		u8 frame_count;
		bool traced; /* it began at a tracepoint */
		bool paused; /* the tracepoints say that it is over, but a wrapper is to end it */
		bool plain; /* only for the totals, without a sleep or a change of the routes */
		bool has_slept;
		bool in_interrupt;
		bool claimed; /* by the sampled call that it was part of */
		bool may_lose_end; /* only a direct call is sure to come back to us */
	} state;
	u32 scale; /* of its ticks */
	u32 kprobes_gone; /* the hook's, as it began */
	/* If it may lose its end: the one whose kprobe it came by, or NULL. */
	const struct st_hook *hook;
	u32 release_ticket;
	u32 switches; /* the task's voluntary ones at the start, with ST_MAY_MISS_SLEEPS */
	u16 cpu;
	u8 probe;
	u8 returns; /* enum st_returns */
	u8 inner_ends; /* if traced: end events to come that are not this wait's */

	/* These are the slot's. */
	unsigned int taken;
	u32 last_use;
	struct list_head uncounted;

	struct samptrace_task task;
	u64 frames[SAMPTRACE_MAX_FRAMES];
} ____cacheline_aligned;

static_assert(sizeof(struct st_wait) == 512);

/* The probe that counts the waits for a type of lock, beside the wait probe. */
extern const u8 st_lock_probes[SAMPTRACE_LOCK_TYPES];

/* The rest is for handlers. */

/* Where a wait that the current task begins would go. */
static __always_inline unsigned int st_wait_outputs(enum samptrace_lock_type type)
{
	return st_outputs_for(st_all_outputs(st_lock_probes[type]) |
				      st_all_outputs(SAMPTRACE_PROBE_WAIT),
			      current);
}

/* Of the outputs that have been on since @wait began. */
unsigned int st_wait_live_outputs(const struct st_wait *wait);

/*
 * On a slot that has been claimed, in which the address, the type, the state and how it returns
 * are set. @call is the slow path as it enters, or NULL in a tracepoint.
 */
void st_wait_begin(struct st_wait *wait, const struct st_call *call, unsigned int outputs);

/* Once it has ended, and on the CPU where it began unless that is offline. It clears the start. */
void st_wait_count(struct st_wait *wait);

/* Its end may have passed unseen, so that nobody may rely on its slot. */
bool st_wait_is_lost(const struct st_wait *wait);

static inline void st_wait_note_sleep(struct st_wait *wait)
{
	wait->state.has_slept = true;
	wait->state.plain = false;
}

/*
 * PREEMPT_RT's spinlocks and rwlocks sleep in schedule_rtlock(), which may not be hooked, and
 * link-time optimization may inline the functions that are. So there a handler ends each wait.
 */
#define ST_MAY_MISS_SLEEPS (IS_ENABLED(CONFIG_PREEMPT_RT) || IS_ENABLED(CONFIG_LTO_CLANG))

static inline void st_wait_check_for_sleeps(struct st_wait *wait)
{
	if (ST_MAY_MISS_SLEEPS && (u32)current->nvcsw != wait->switches)
		st_wait_note_sleep(wait);
}

static __always_inline bool st_wait_has_ended(const struct st_wait *wait)
{
	return st_stamp_ticks(&wait->end);
}

/* Whether the slot holds a wait that @task is in. Another task may be claiming it meanwhile. */
static __always_inline bool st_wait_goes_on(const struct st_wait *wait,
					    const struct task_struct *task)
{
	/* The acquire pairs with st_wait_begin(), so a new wait is seen with its new owner. */
	return smp_load_acquire(&wait->start) && !st_wait_has_ended(wait) &&
	       READ_ONCE(wait->owner) == task &&
	       (likely(!wait->state.may_lose_end) || !st_wait_is_lost(wait));
}

/*
 * A sampled call that turns out to have waited must not be counted a second time. As it returns
 * it asks this of the slots, with a time from before it was made.
 */
static inline bool st_wait_claim(struct st_wait *wait, unsigned long lock, u64 since)
{
	if (READ_ONCE(wait->owner) != current || wait->use.address != lock ||
	    (s64)(wait->began - since) <= 0 || wait->state.claimed)
		return false;
	wait->state.claimed = true;
	return true;
}

/* The handlers' data of a call that is wrapped to fill in one of a wait's stamps. */
struct st_stamping {
	struct st_stamp *stamp;
	struct st_wait *wait;
	u64 began;
};

/* For enter(), to return. With @quick, the stub may do the work of st_wait_leave(). */
static __always_inline bool st_wait_stamp_on_return(struct st_call *call, struct st_wait *wait,
						    struct st_stamp *stamp, bool quick)
{
	if (likely(quick && !wait->state.may_lose_end && call->stub != ST_BY_KPROBE) &&
	    st_ticks_are_cycles())
		st_return_quickly(call, stamp);
	else
		*st_call_data(call, struct st_stamping) =
			(struct st_stamping){ stamp, wait, wait->began };
	return true;
}

void st_wait_leave(struct st_call *call);

/* Gives up the slot's call for its lock's releases, if it has one. Any CPU may. */
void st_wait_unwant(struct st_wait *wait, unsigned long lock);

/*
 * A wait that began without a watch has only the tid of its task. This fills in the rest, unless
 * the task has gone or is not one of @output's.
 */
bool st_wait_find_task(struct st_wait *wait, unsigned int output);

/* All but the header's sizes and the stack. */
void st_wait_describe(const struct st_wait *wait, struct samptrace_lock_event *event, u64 now);

#endif
