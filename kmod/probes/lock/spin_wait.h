/* SPDX-License-Identifier: GPL-2.0 */
/* Waits for spinning locks. A spinner stays on its CPU, and has one of a few slots there. */
#ifndef ST_SPIN_WAIT_H
#define ST_SPIN_WAIT_H

#include "probes/lock/wait.h"

/* A task, a softirq, an interrupt and an NMI can all be spinning, each with a wait yet to count. */
#define ST_SPIN_SLOTS 8

int st_spin_slots_init(void);
void st_spin_slots_exit(void);

struct st_wait *st_spin_slots(unsigned int cpu);

/* Whether any of them has a wait that is not yet counted. */
bool st_spin_slots_are_busy(unsigned int cpu);

/* The rest is for handlers. */

/* For a slow path, whose first argument is the lock and whose hook's kind is its type. */
bool st_spin_wait_enter(struct st_call *call, enum st_returns returns);

/* Counts the waits that have ended. @cpu is this one, or offline. */
void st_spin_waits_count(unsigned int cpu);

/* When this CPU's latest one began, in ticks. */
DECLARE_PER_CPU(u64, st_last_spin);

/* See st_wait_claim(). */
bool st_spin_wait_claim(unsigned long lock, u64 since);

#endif
