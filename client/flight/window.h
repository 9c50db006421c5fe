/* SPDX-License-Identifier: GPL-2.0 */
/* The latest events of a run, in bounded memory, and recordings of parts of them. */
#ifndef FLIGHT_WINDOW_H
#define FLIGHT_WINDOW_H

#include "model/run.h"
#include "source/backlog.h"

/* Set most_bytes, and zero the rest. Times are from the start of the run. */
struct window {
	size_t most_bytes;
	struct backlog events;
	uint64_t whole_from;
	GQueue marks; /* what the run had lost and used at each tick */
	GHashTable
		*unfinished; /* from a snapshot, by probes and thread; NULL unless one is awaited */
	uint64_t snapshot_from, snapshot_to;
};

void window_clear(struct window *window);
void window_add(struct window *window, const struct event *event);

/* Notes @run as it is at @now, and drops what came @before. */
void window_tick(struct window *window, const struct run *run, uint64_t now, uint64_t before);

/* The events of a snapshot between those times are to be in the next recording, which ends at @to. */
void window_await_snapshot(struct window *window, uint64_t from, uint64_t to);

/*
 * Makes @part, a copy of the run that shares its strings, describe the time from @from to @to, or
 * less if no more is left. Returns a descriptor of its recording, in memory; or -1.
 */
int window_record(struct window *window, struct run *part, uint64_t from, uint64_t to,
		  GError **error);

/*
 * Between these two, names may be forgotten. The first takes the events and the run's late frames
 * out, as a recording, and the second closes that and puts them back, with only the names they need.
 */
int window_pack(struct window *window, struct run *run, GError **error);
bool window_unpack(struct window *window, struct run *run, int fd, GError **error);

#endif
