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

/* Empties it in order, into @sink unless that is NULL. */
void backlog_drain(struct backlog *backlog, const struct event_sink *sink);

#endif
