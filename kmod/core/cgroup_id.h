/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_CGROUP_ID_H
#define ST_CGROUP_ID_H

#include <linux/cgroup.h>

#define ST_ROOT_CGROUP 1

/* The tracepoints cut a longer path short. */
#define ST_CGROUP_PATH_SIZE 1024

/* In the cgroup2 hierarchy. For handlers, which have interrupts off; that is all that RCU asks. */
static __always_inline u64 st_cgroup_of(struct task_struct *task)
{
#ifdef CONFIG_CGROUPS
	return cgroup_id(rcu_dereference_raw(task->cgroups)->dfl_cgrp);
#else
	return ST_ROOT_CGROUP;
#endif
}

#endif
