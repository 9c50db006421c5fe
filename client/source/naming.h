/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The last step in naming user frames, between a source and its sink. It gives frames the names
 * that have turned up since they were unwound, from debug files and from JIT maps, chooses their
 * callers again, and says what is still lacking.
 */
#ifndef SOURCE_NAMING_H
#define SOURCE_NAMING_H

#include "model/event.h"
#include "unwind/store.h"

enum naming_use {
	NAMING_TO_SAVE, /* frames keep what it takes to name them later */
	NAMING_TO_SHOW, /* they lose that, so that those that look alike are equal */
	NAMING_TO_REPORT, /* likewise, and events wait for the JIT maps that they need */
};

/* How much of an event reaches the output. Only that is warned of. */
enum shown {
	SHOWN_NOTHING,
	SHOWN_CALLER,
	SHOWN_STACK,
};

struct naming_plan {
	enum naming_use use;
	struct user_store *store;
	struct run *run; /* that the source fills in */
	struct event_sink sink;
	/* Optional, with the sink's context. Without it, every stack counts. */
	enum shown (*shown)(void *context, const struct event *event);
};

typedef struct naming naming_t;

/* For one source. */
struct naming *naming_new(const struct naming_plan *plan);
void naming_free(struct naming *naming);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(naming_t, naming_free)

/* The source's sink; the context is the naming. */
void naming_take(void *context, const struct event *event);

/* Once the source has ended: delivers what has waited, and adds the warnings to @run. */
void naming_finish(struct naming *naming, struct run *run);

#endif
