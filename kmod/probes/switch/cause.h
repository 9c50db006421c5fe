/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_SWITCH_CAUSE_H
#define ST_SWITCH_CAUSE_H

#include "core/stream.h"

int st_switch_causes_resolve(void);

/*
 * Puts into @event, which has its system call, why @task went to sleep, unless on a kernel lock.
 * The task is still in the scheduler. @state is the run state that it left with, and @stacks has its
 * kernel stack.
 */
void st_explain_sleep(struct samptrace_switch_event *event, struct task_struct *task,
		      unsigned int state, const struct st_stacks *stacks);

/* Why a task that could have run on left the CPU. */
enum samptrace_cause st_preemption_cause(u32 syscall);

#endif
