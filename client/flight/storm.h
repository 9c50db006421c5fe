/* SPDX-License-Identifier: GPL-2.0 */
/*
 * When to save. A storm is stalls that keep coming. Each save during one is followed by a longer
 * pause, which only a stall twice as long as any saved so far cuts short. Times are from the start.
 */
#ifndef FLIGHT_STORM_H
#define FLIGHT_STORM_H

#include <stdint.h>

#include "util/clock.h"

/* How much of what follows a trigger is saved with it. */
#define AFTERMATH (2 * NS_PER_SECOND)

/* Set keep, and zero the rest. */
struct storm {
	uint64_t keep;
	uint64_t last_stall;
	uint64_t pause, paused_until;
	uint64_t longest; /* of its stalls that are in a file */
};

/*
 * For each stall. Returns when to save it, or 0 if it will no longer be kept by the time that
 * another save is allowed.
 */
uint64_t storm_add(struct storm *storm, uint64_t time, uint64_t duration);

/* A file has been saved up to @time, for stalls of up to @duration. */
void storm_saved(struct storm *storm, uint64_t time, uint64_t duration);

#endif
