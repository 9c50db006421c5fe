/* SPDX-License-Identifier: GPL-2.0 */
/* What the futex probe adds to the switch probe. For handlers. */
#ifndef ST_SWITCH_FUTEX_H
#define ST_SWITCH_FUTEX_H

#include "core/user.h"

/* For a task whose sleep has SAMPTRACE_CAUSE_FUTEX. */
void st_describe_futex(struct samptrace_futex *futex, struct task_struct *task,
		       const struct st_user_call *call);

/* In the callback of sched_waking. */
void st_send_wake(unsigned int watches, const struct task_struct *woken);

#endif
