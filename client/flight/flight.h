/* SPDX-License-Identifier: GPL-2.0 */
/* The flight recorder: a watch that keeps its latest events, and saves them when there is cause. */
#ifndef FLIGHT_FLIGHT_H
#define FLIGHT_FLIGHT_H

#include "flight/trigger.h"
#include "source/watch.h"
#include "unwind/store.h"

#define MAX_KEEP (3600 * NS_PER_SECOND)
#define DEFAULT_KEEP_SIZE (32 << 20)
#define DEFAULT_DIRECTORY_SIZE (1 << 30)

struct flight_plan {
	uint64_t keep; /* 0 if there is to be no flight recorder */
	uint64_t keep_size, directory_size;
	GArray *triggers; /* struct trigger */
};

struct flight;

/* It takes SIGUSR1, and makes itself the sink of @watch, which is to fill in @run. */
struct flight *flight_start(const struct flight_plan *plan, const char *directory,
			    struct user_store *debug_files, struct watch_plan *watch,
			    struct run *run, GError **error);

/* Once the watch is over: saves what is due, and frees @flight. Fails if any save has. */
bool flight_finish(struct flight *flight, GError **error);

#endif
