/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sleeper may wake anywhere, so its slot is in a table that all CPUs share. It is found by its
 * task, and is also on a list of the CPU that is to count it.
 */
#ifndef ST_SLEEP_SLOTS_H
#define ST_SLEEP_SLOTS_H

#include <linux/hash.h>

#include "probes/lock/wait.h"

#define ST_SLEEP_HOME_BITS 12

/* For the tasks of one hash, whose slots are among the BITS_PER_LONG from st_first_slot() on. */
struct st_sleep_home {
	unsigned long mask; /* those that may be theirs */
	u64 last_wait; /* when the latest began, in ticks */
};

extern struct st_sleep_home st_sleep_homes[1 << ST_SLEEP_HOME_BITS];

extern struct st_sleep_table {
	struct st_wait *slots;
	unsigned int bits, count;
} st_sleep_table;

static __always_inline struct st_sleep_home *st_sleep_home(const struct task_struct *task)
{
	return &st_sleep_homes[hash_32((unsigned long)task, ST_SLEEP_HOME_BITS)];
}

static __always_inline struct st_wait *st_first_slot(const struct task_struct *task)
{
	return &st_sleep_table.slots[(unsigned long)hash_32((unsigned long)task, ST_SLEEP_HOME_BITS)
					     << st_sleep_table.bits >>
				     ST_SLEEP_HOME_BITS];
}

/* Some may be other tasks'. The acquire pairs with enlist(), and so with the table. */
#define for_each_slot_near(wait, task)                                           \
	for (unsigned long _mask = smp_load_acquire(&st_sleep_home(task)->mask); \
	     _mask && ((wait) = st_first_slot(task) + __ffs(_mask)); _mask &= _mask - 1)

void st_sleep_slots_init(void);

/* Allocates the table the first time. It stays until the module goes, for the quick returns. */
int st_sleep_slots_open(void);
void st_sleep_slots_exit(void);

/* How many waits @cpu has yet to count, whether they have ended or not. */
unsigned int st_sleep_slots_of_cpu(unsigned int cpu);

/* Whether a task has had to look far for a slot, since this was last asked. */
bool st_sleep_slots_were_crowded(void);

/* The rest is for handlers. */

/* Returns NULL if nobody wants it, or there is no room. @call is as for st_wait_begin(). */
struct st_wait *st_sleep_wait_begin(const struct st_call *call, unsigned long lock,
				    enum samptrace_lock_type type, enum st_returns returns);

/* Takes from the current task's mask what is no longer needed. No sampled call of its may have
 * an ended wait still to claim. */
void st_sleep_slots_tidy(void);

/* The lock that @task began to wait for last, of those that it is waiting for. */
bool st_sleep_slots_lock_of(const struct task_struct *task, struct samptrace_lock_key *key);

/*
 * A sweep goes through all the waits of @cpu, which is this one or offline, a few at each step.
 * It shows them to @visit, if any, and counts those that have ended. A step returns false at the end.
 */
void st_sleep_sweep_start(unsigned int cpu);
bool st_sleep_sweep_step(unsigned int cpu, void (*visit)(struct st_wait *wait));

#endif
