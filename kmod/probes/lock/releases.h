/* SPDX-License-Identifier: GPL-2.0 */
/* How a waiter asks the hold probe to report who releases its lock. */
#ifndef ST_RELEASES_H
#define ST_RELEASES_H

#include "core/probe.h"

/* On while the hold probe is attached. */
DECLARE_STATIC_KEY_FALSE(st_holding);

/* A count in st_tracked is of holders in its low bits, and of waiters above them. */
#define ST_ONE_HOLDER 1
#define ST_ONE_WAITER (1 << 12)

/* For handlers. The ticket that the first returns, which may be 0, is for the second. */
u32 st_releases_want(unsigned long lock);
void st_releases_unwant(unsigned long lock, u32 ticket);

/* Voids all tickets, for waits whose ends will pass unseen. */
void st_releases_forget(void);

#endif
