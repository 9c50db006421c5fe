/* SPDX-License-Identifier: GPL-2.0 */
/* What probes keep about a task, which has no room for it. */
#ifndef ST_TASK_STATE_H
#define ST_TASK_STATE_H

#include <linux/hash.h>

#include "core/probe.h"

/* The task may be in a call that began unseen. A new task is, in its parent's. */
#define ST_CALL_UNKNOWN 1

struct st_system_call {
	u64 start; /* in ticks; 0 outside one, or ST_CALL_UNKNOWN */
	int number;
	bool is_32bit; /* unless ST_COMPAT_EXECS can tell afterwards */
};

/*
 * Written by the task itself and, while it cannot run, by its waker and by the task that takes
 * its place. A probe's part holds while that part's first member is the task.
 */
struct st_task_state {
	const struct task_struct *caller;
	struct st_system_call call; /* while the task is off the CPU */

	const struct task_struct *switcher;
	u64 off_since; /* in ticks; 0 on a CPU */
	u64 woken_at; /* likewise; it holds while waker.tid is set */
	u64 back_at; /* likewise, from the sieve to the handler */
	unsigned long preemptions; /* the task's count when it last came back */
	u64 run_delay; /* likewise, its time on runqueues */
	struct samptrace_waker waker;
	u32 draw; /* that decides whether this absence is taken */
	unsigned int left_as; /* its run state, unless it was being woken by then */
	u64 streamed; /* stands for the absence that was last reported as a watch ended */
} __aligned(32);

#define ST_TASK_STATE_BITS 16

extern struct st_task_state *st_task_states;

/*
 * Where nearly every task has its state. It may be another's, or nobody's. This needs no handler,
 * only one of the probe's own hooks or tracepoints.
 */
static __always_inline struct st_task_state *st_task_state_home(const struct task_struct *task)
{
	return &st_task_states[hash_32((unsigned long)task, ST_TASK_STATE_BITS)];
}

/* Counted uses of the table. */
int st_task_states_get(void);
void st_task_states_put(void);

/* For handlers. NULL if @task has none, or if none can be added. A new one is @task's alone. */
struct st_task_state *st_task_state_find(const struct task_struct *task);
struct st_task_state *st_task_state_add(const struct task_struct *task);

/* Starts a handler for each thread of the system. */
void st_for_each_thread_in_handler(void (*visit)(struct task_struct *task,
						 const struct st_snapshot *snapshot),
				   const struct st_snapshot *snapshot);

#endif
