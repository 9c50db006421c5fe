/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where waits in progress are kept. A spinner stays on its CPU, and has a slot
 * there. A sleeper may wake anywhere, and has one in a table shared by all.
 * Only the waiting task writes its slot.
 */
#ifndef ST_WAIT_SLOTS_H
#define ST_WAIT_SLOTS_H

#include "lock_totals.h"

struct st_wait {
	u64 start; /* 0 until the rest is valid */
	u64 start_cycles;
	struct st_lock_use use;
	const struct task_struct *owner; /* only ever compared; NULL in a free slot */
	unsigned long switches; /* the task's voluntary ones, at the start */
	u8 probe;
	bool paused; /* the tracepoints say that it is over, but a wrapper is to end it */
	u8 inner_ends; /* end events to come that are not this wait's */
	bool in_interrupt;
	u32 cycle_scale; /* from st_cycle_scale() */
	u32 release_ticket; /* from st_releases_want() */
	u32 stack_weight;
	u32 frame_count;
	u32 cpu;
	struct samptrace_task task;
	u64 frames[SAMPTRACE_MAX_FRAMES];
};

int st_wait_slots_init(void);
void st_wait_slots_exit(void);

/* Counted uses of the sleepers' table. These need the session's lock. */
int st_sleep_slots_get(void);
void st_sleep_slots_put(void);

/* The one that goes with that CPU's stamp. It is never claimed by what follows. */
struct st_wait *st_stamped_slot(unsigned int cpu);

/* For handlers. A claim returns NULL when there is no room. */
struct st_wait *st_spin_slot_claim(void);
void st_spin_slot_release(struct st_wait *wait);
struct st_wait *st_sleep_slot_claim(void);
void st_sleep_slot_release(struct st_wait *wait);

/* The current task's wait for the lock at @address or, with @or_inside, around it. */
struct st_wait *st_sleep_slot_find(unsigned long address, bool or_inside);

/* Its probe has been off since it began, so its end may have passed unseen. */
static inline bool st_wait_is_stale(const struct st_wait *wait)
{
	return wait->start < READ_ONCE(st_routes[wait->probe].active_since);
}

/* All but the header's sizes and the stack. */
void st_wait_describe(const struct st_wait *wait, struct samptrace_lock_event *event, u64 now);

/*
 * Copies records of the waits in progress, and returns their size; 0 at the end.
 * @cursor starts at 0. Needs the session's lock.
 */
ssize_t st_wait_slots_read(long *cursor, void *buffer, size_t size, bool for_watcher);

#endif
