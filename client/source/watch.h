/* SPDX-License-Identifier: GPL-2.0 */
/* A live watch as a source. The module's settings are as before when it ends, however it ends. */
#ifndef SOURCE_WATCH_H
#define SOURCE_WATCH_H

#include "model/event.h"
#include "model/run.h"
#include "transport/module.h"

struct watch_plan {
	struct watch_request request;
	uint64_t duration; /* 0: until the command ends, or a signal comes */
	char **command; /* or NULL */
	bool whole_system; /* even with a command */
	bool spare_stdout; /* the command's output goes to standard error */

	struct event_sink sink;
	/* Called before the first event and about once a second, with the sink's context. */
	bool (*tick)(void *context, const struct run *run, GError **error);
};

bool watch(const struct watch_plan *plan, struct run *run, GError **error);

#endif
