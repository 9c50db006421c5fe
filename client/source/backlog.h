/* SPDX-License-Identifier: GPL-2.0 */
/* Events that have to wait, compressed in memory. */
#ifndef SOURCE_BACKLOG_H
#define SOURCE_BACKLOG_H

#include "model/event.h"

/* Zeroed, it is empty. */
struct backlog {
	GQueue blocks;
	GArray *latest; /* not compressed yet */
	size_t bytes; /* of the blocks */
};

void backlog_add(struct backlog *backlog, const struct event *event);

/* Gives @sink every event, in order, and keeps them. */
void backlog_show(const struct backlog *backlog, const struct event_sink *sink);

/*
 * Drops the oldest blocks: those from @before that time, and those past @most_bytes. Returns the
 * time from which it is whole again, or 0 if it has dropped none.
 */
uint64_t backlog_trim(struct backlog *backlog, uint64_t before, size_t most_bytes);

/* Empties it in order, into @sink unless that is NULL. */
void backlog_drain(struct backlog *backlog, const struct event_sink *sink);

#endif
