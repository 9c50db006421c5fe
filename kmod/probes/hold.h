/* SPDX-License-Identifier: GPL-2.0 */
/* What the lock probes tell the hold probe. For handlers, with st_holding on. */
#ifndef ST_HOLD_H
#define ST_HOLD_H

#include "lock_totals.h"

DECLARE_STATIC_KEY_FALSE(st_holding);

/* A sampled call has the lock. */
void st_hold_begin(const struct st_lock_use *use, u32 weight);

/* Asks for the lock's releases to be reported. The result, which may be 0, ends that. */
u32 st_releases_want(unsigned long lock);
void st_releases_unwant(unsigned long lock, u32 ticket);

/* Voids all tickets, for waits whose ends will pass unseen. Needs the session's lock. */
void st_releases_forget(void);

#endif
