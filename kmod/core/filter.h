/* SPDX-License-Identifier: GPL-2.0 */
/* Which tasks a watch sees. */
#ifndef ST_FILTER_H
#define ST_FILTER_H

#include <linux/jump_label.h>
#include <linux/netlink.h>
#include <linux/sched.h>

#include "core/outputs.h"

/* On while any watch has a filter. */
DECLARE_STATIC_KEY_FALSE(st_filtering);

/* From the attributes of SAMPTRACE_CMD_WATCH. No probe may be routed to @watch. */
int st_filter_open(unsigned int watch, struct nlattr **attrs, struct netlink_ext_ack *extack);
void st_filter_close(unsigned int watch);

/* The watches that have one. */
unsigned int st_filtered_watches(void);

/* These two are for a watch that has one, and keeps it meanwhile. */

/* Whether a task that fails now could pass later, by a new name or cgroup. */
bool st_filter_may_admit_later(unsigned int watch);

/* Whether a thread of @process that uses @mm passes. */
bool st_filter_matches_in(unsigned int watch, struct task_struct *process,
			  const struct mm_struct *mm);

/* The rest is for handlers. */

/*
 * A task that fails a filter can still unmap what was mapped by one that passed: another thread,
 * or itself under another name. These keep track of such processes, and err towards yes.
 */
void st_filter_note_mapper(unsigned int watch);
unsigned int st_filter_knows_mapper(unsigned int watches);

unsigned int st_filter_apply(unsigned int outputs, struct task_struct *task);

/* Those of @outputs that want the events of @task. */
static __always_inline unsigned int st_outputs_for(unsigned int outputs, struct task_struct *task)
{
	return static_branch_unlikely(&st_filtering) ? st_filter_apply(outputs, task) : outputs;
}

#endif
