/* SPDX-License-Identifier: GPL-2.0 */
/* --trigger VIEW:TIME */
#ifndef FLIGHT_TRIGGER_H
#define FLIGHT_TRIGGER_H

#include "analysis/view.h"

struct trigger {
	const struct view *view;
	uint64_t least;
};

/* Appends those in a list. A view keeps the shorter of two times. */
bool triggers_add(GArray *triggers, const char *text, GError **error);

/* Those whose events can fire it. */
uint64_t trigger_probes(const struct trigger *trigger);

/* From this length, every event of its view is taken; it may be ONLY_SAMPLED. */
uint64_t trigger_sure_from(const struct trigger *trigger);

/* The one that @event fires, or NULL. */
const struct trigger *triggers_match(const GArray *triggers, const struct event *event);

/* In words, with the task and its lock, cause or call. The caller frees it. */
char *trigger_describe(const struct trigger *trigger, const struct event *event);

#endif
