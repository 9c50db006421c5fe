/* SPDX-License-Identifier: GPL-2.0 */
/* A live watch as a source. The module's settings are as before when it ends, however it ends. */
#ifndef SOURCE_WATCH_H
#define SOURCE_WATCH_H

#include "model/event.h"
#include "model/run.h"
#include "targets/follower.h"
#include "transport/module.h"

/*
 * For a watch that someone steers while it runs. Its ticks differ: the run's
 * min_rates are those now in force, and the waits in progress come just before each.
 *
 * The caller blocks collector_ending_signals(), and sets stop when it takes one.
 */
struct watch_controls {
	/* Returns true once @fd is readable, or false after changing what is below. */
	bool (*wait)(void *context, int fd);
	void *context;
	uint32_t new_rate; /* goes back to 0 once it is in force */
	bool stop; /* ends the watch, and drops what has not been delivered */
	bool was_stopped; /* set at the end, if that came from 'samptrace-ctl stop' */

	/* When the tick's rates and losses were read, from the start. Events lag behind it. */
	uint64_t now;
};

#define DEFAULT_QUEUE (64 << 20)

struct watcher;

struct watch_plan {
	struct watch_request request;
	uint32_t queue_size; /* bytes of records that have been read, and wait for their names */
	uint64_t duration; /* 0: until the command ends, or a signal comes */
	char **command; /* or NULL */
	char **environment; /* the command's, or NULL for ours */
	bool whole_system; /* even with a command */
	bool sees_all; /* no filter applies; the command's switches are only marked */
	bool spare_stdout; /* the command's output goes to standard error */
	struct watch_controls *controls; /* or NULL */
	struct follower *follower; /* with the malloc probe */

	struct event_sink sink;
	/* Both are optional, and called before the first event and about once a second. */
	void (*progress)(const struct run *run);
	bool (*tick)(void *context, const struct run *run, GError **error); /* the sink's context */
	/* Optional, after each tick but the first. It alone may call the watcher_ functions. */
	bool (*tend)(void *context, struct watcher *watcher, GError **error);
};

/* From the start. The run's duration says how far the events have come, which is less. */
uint64_t watcher_now(const struct watcher *watcher);

/* What has not ended, and began between those times, comes in its turn with EVENT_SNAPSHOT. */
bool watcher_snapshot(struct watcher *watcher, uint64_t probes, int64_t began_after,
		      int64_t began_by, GError **error);

/* Gives the run all the late frames that can be had by now. */
void watcher_settle_names(struct watcher *watcher);

/* Calls names_forget(), with no event since they were settled. The run's late frames are then void. */
void watcher_forget_names(struct watcher *watcher);

bool watch(const struct watch_plan *plan, struct run *run, GError **error);

/*
 * A stop or a failure ends the watch and not its command, which may be what the machine is there for. This
 * waits for such a command, if there is one. Call it once the output is complete.
 */
void watch_outlast_command(void);

#endif
