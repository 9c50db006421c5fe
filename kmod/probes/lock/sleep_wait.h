/* SPDX-License-Identifier: GPL-2.0 */
/* Waits for sleeping locks, and the sleeps within them. For handlers. */
#ifndef ST_SLEEP_WAIT_H
#define ST_SLEEP_WAIT_H

#include "probes/lock/sleep_slots.h"

/* The scheduler's entry points. Without them, no wait is known to have slept. */
extern struct st_hook_set st_sleeps;

int st_sleeps_init(void);

bool st_sleep_wait_search_around(unsigned long address);

/* Whether the current task waits for a lock that has @address in it. */
static __always_inline bool st_sleep_wait_surrounds(unsigned long address)
{
	return READ_ONCE(st_sleep_home(current)->mask) && st_sleep_wait_search_around(address);
}

/* See st_wait_claim(). */
bool st_sleep_wait_claim(unsigned long lock, u64 since);

/* The current task has released @lock, so any wait of its own for that is over. */
void st_sleep_wait_unwant(unsigned long lock);

#endif
