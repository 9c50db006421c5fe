/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_TRACEPOINT_SAMPLE_H
#define ST_TRACEPOINT_SAMPLE_H

#include "probes/shared/target_events.h"

extern struct st_table st_tracepoint_table;

/* Gives a new target the cheapest callback that has what it needs. Its data is target->cpus. */
void st_tracepoint_choose_callback(struct st_target *target);

/* Puts every target's rate in force, where it is not yet. */
void st_tracepoints_apply_rates(void);

#endif
