/* SPDX-License-Identifier: GPL-2.0 */
/* The part of an absence for which the task was ready to run. */
#ifndef ST_SWITCH_QUEUE_H
#define ST_SWITCH_QUEUE_H

#include <linux/sched.h>

#include "attach/hook.h"

/* As /proc/PID/schedstat has it. A wait is added as the task gets its CPU. */
static __always_inline u64 st_run_delay(const struct task_struct *task)
{
#ifdef CONFIG_SCHED_INFO
	return task->sched_info.run_delay;
#else
	return 0;
#endif
}

/* For the entry of unthrottle_cfs_rq(). */
bool st_note_unthrottling(struct st_call *call);

/* Whether a quota of one of the current task's cgroups held it back until @time or later. */
bool st_was_throttled_until(u64 time);

/* How long @task has been asleep, as near as the scheduler's own counts tell; or 0. */
u64 st_time_asleep(const struct task_struct *task);

#endif
