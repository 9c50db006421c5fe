/* SPDX-License-Identifier: GPL-2.0 */
/* Which tasks a watch sees. */
#ifndef ST_FILTER_H
#define ST_FILTER_H

#include <linux/jump_label.h>
#include <linux/netlink.h>
#include <linux/sched.h>

DECLARE_STATIC_KEY_FALSE(st_filtering);

/* From the attributes of SAMPTRACE_CMD_WATCH. No handler may be sending to the stream. */
int st_filter_open(struct nlattr **attrs, struct netlink_ext_ack *extack);
void st_filter_close(void);

/* Whether a task that fails now could pass later, by a new name or cgroup. */
bool st_filter_may_admit_later(void);

/* For handlers. */
bool st_filter_matches(struct task_struct *task);

/* Whether a thread of @process that uses @mm matches. */
bool st_filter_matches_in(struct task_struct *process, const struct mm_struct *mm);

/*
 * For handlers. A task that fails the filter can still unmap what was mapped by
 * one that passed: another thread, or itself under another name. These keep
 * track of such processes, and err towards yes.
 */
void st_filter_note_mapper(void);
bool st_filter_is_mapper(void);

static __always_inline bool st_filter_passes(struct task_struct *task)
{
	return !static_branch_unlikely(&st_filtering) || st_filter_matches(task);
}

#endif
