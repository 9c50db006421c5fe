// SPDX-License-Identifier: GPL-2.0
#include "probes/lock/releases.h"

DEFINE_STATIC_KEY_FALSE(st_holding);

static u32 generation = 1; /* of the waiters' counts in st_tracked */

u32 st_releases_want(unsigned long lock)
{
	atomic_add(ST_ONE_WAITER, &st_tracked[st_tracked_hash(lock)]);
	return generation;
}

void st_releases_unwant(unsigned long lock, u32 ticket)
{
	if (ticket == READ_ONCE(generation))
		atomic_sub(ST_ONE_WAITER, &st_tracked[st_tracked_hash(lock)]);
}

void st_releases_forget(void)
{
	lockdep_assert_held(&st_control_lock);
	WRITE_ONCE(generation, generation + 1 ?: 1);
	st_wait_for_handlers();
	for (unsigned int i = 0; i < ST_TRACKED_SLOTS; i++)
		atomic_and(ST_ONE_WAITER - 1, &st_tracked[i]);
}
