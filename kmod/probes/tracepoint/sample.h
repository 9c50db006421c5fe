/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_TRACEPOINT_SAMPLE_H
#define ST_TRACEPOINT_SAMPLE_H

#include "core/outputs.h"
#include "probes/shared/target_events.h"

extern struct st_table st_tracepoint_table;

/* One callback on a tracepoint, for the targets of any outputs. Its data is @cpus. */
struct st_tap {
	struct tracepoint *point;
	void *callback;
	struct st_tap_cpu __percpu *cpus;
	u8 parameters; /* that it gets */
	u8 summed; /* the one that it tests for being large, if it @sums */
	bool sums;
	unsigned int places; /* of @targets that have been used; some are NULL */
	/* During a request, an output has its old target and its new one. */
	struct st_target *targets[ST_OUTPUTS + 1];
	struct list_head in_going;
};

/* Works out what a target needs of its tap. */
void st_target_study(struct st_target *target);

/* With the cheapest callback that has that, and no target yet; or NULL. */
struct st_tap *st_tap_new(struct tracepoint *point, const struct st_target *target);
void st_tap_free(struct st_tap *tap);
bool st_tap_suits(const struct st_tap *tap, const struct st_target *target);

void st_tap_add(struct st_tap *tap, struct st_target *target);
/* Returns whether the tap has none left. Callbacks that are running may still have @target. */
bool st_tap_remove(struct st_target *target);

/* Puts every target's rate in force, where it is not yet. */
void st_tracepoints_apply_rates(void);

#endif
