/* SPDX-License-Identifier: GPL-2.0 */
/* Handlers for the functions that take a lock: the first argument, of the hook's kind. */
#ifndef ST_LOCK_SAMPLE_H
#define ST_LOCK_SAMPLE_H

#include "attach/hook.h"

/*
 * These are behind the countdown, and go in pairs: for a function that may spin, that may sleep,
 * or that only tries. A call that is @delegated is counted by the one it makes.
 */
bool st_spinner_enter(struct st_call *call);
void st_spinner_acquired(struct st_call *call);

bool st_sleeper_enter(struct st_call *call);
bool st_sleeper_enter_unless(struct st_call *call, bool delegated);
void st_sleeper_acquired(struct st_call *call);
void st_sleeper_acquired_if_zero(struct st_call *call);

#define st_trier_enter st_sleeper_enter
void st_trier_acquired_if_true(struct st_call *call);

/*
 * On PREEMPT_RT a writer can wait for another writer and then for the readers.
 * Only its return shows that the wait is over, so these see every call.
 */
bool st_rt_writer_enter(struct st_call *call);
void st_rt_writer_leave(struct st_call *call);
void st_rt_writer_leave_if_zero(struct st_call *call);

#endif
