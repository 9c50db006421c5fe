/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SYMBOLS_USER_CLOCK_H
#define SYMBOLS_USER_CLOCK_H

#include <stdint.h>
#include <time.h>

#define USER_MS INT64_C(1000000)
#define USER_SECOND (1000 * USER_MS)

static inline int64_t user_ns(struct timespec time)
{
	return time.tv_sec * USER_SECOND + time.tv_nsec;
}

static inline int64_t user_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return user_ns(now);
}

static inline uint64_t user_now(void)
{
	return user_clock(CLOCK_MONOTONIC);
}

/* Turns a monotonic time into one that compares with the times of files. */
static inline int64_t user_wall_time(uint64_t time)
{
	return user_clock(CLOCK_REALTIME) - (int64_t)(user_now() - time);
}

/* How far a file's times may lag behind the change that set them. */
#define USER_FILE_TICK (10 * USER_MS)

#endif
