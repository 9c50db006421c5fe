/* SPDX-License-Identifier: GPL-2.0 */
/* What the lock probes tell the hold probe. For handlers, with st_holding on. */
#ifndef ST_HOLD_H
#define ST_HOLD_H

#include "probes/lock/releases.h"
#include "probes/lock/rows.h"

/* Some kernels inline these, and their spinning locks then go without holds and holders. */
#define ST_SEES_SPINNING_UNLOCKS IS_ENABLED(CONFIG_UNINLINE_SPIN_UNLOCK)

/* Whether the unlock is hooked that goes with this function. */
static inline bool st_hold_can_end(const struct st_hook *taker)
{
	return ST_SEES_SPINNING_UNLOCKS || taker->sleeps || taker->kind >= SAMPTRACE_LOCK_MUTEX;
}

/*
 * A sampled call is about to take the lock, and then has it or has failed. The first returns
 * the @number for the others, or 0 if the hold is not to be timed.
 */
u32 st_hold_prepare(const struct st_hook *hook, const struct st_lock_use *use, u32 weight);
void st_hold_begin(u32 number, const struct st_lock_use *use);
void st_hold_cancel(u32 number, const struct st_lock_use *use);

#endif
