// SPDX-License-Identifier: GPL-2.0
#include "flight/storm.h"

#include <glib.h>

#define LONGEST_PAUSE (3600 * NS_PER_SECOND)

/* A storm is over once no stall has come for twice the time that is kept, and at least this. */
#define LEAST_CALM (10 * NS_PER_SECOND)

uint64_t storm_add(struct storm *storm, uint64_t time, uint64_t duration)
{
	uint64_t due = time + AFTERMATH;

	if (time > storm->last_stall + MAX(2 * storm->keep, LEAST_CALM))
		*storm = (struct storm){ storm->keep };
	storm->last_stall = time;
	if (due >= storm->paused_until || duration >= 2 * storm->longest)
		return due;
	return storm->paused_until - time <= storm->keep ? storm->paused_until : 0;
}

void storm_saved(struct storm *storm, uint64_t time, uint64_t duration)
{
	storm->pause = MAX(MIN(2 * storm->pause, LONGEST_PAUSE), storm->keep);
	storm->paused_until = time + storm->pause;
	storm->longest = MAX(storm->longest, duration);
}
