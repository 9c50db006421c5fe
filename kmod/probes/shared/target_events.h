/* SPDX-License-Identifier: GPL-2.0 */
/* What a handler does with a target's sample: read its arguments, and deliver it. */
#ifndef ST_TARGET_EVENTS_H
#define ST_TARGET_EVENTS_H

#include "core/totals.h"
#include "probes/shared/targets.h"

/* Rows on each CPU: for pairs of a target and a caller, and for sets of values under those. */
#define ST_TARGET_CALLERS 3072
#define ST_TARGET_VALUES 3072
#define ST_VALUES_PER_CALLER 1024

void st_target_events_init(void);

void st_target_make_overflow(void *key);
void st_target_make_kind(void *key);
void st_target_merge(void *row, const void *other);
void st_target_forget(void *key, const struct module *module, bool only_init);

/* Every target has room for a row of its own, for the callers that find none. */
#define ST_DEFINE_TARGET_TABLE(name, record)                                                       \
	ST_DEFINE_TABLE(name, record, samptrace_target_total, hash, st_target_make_overflow,       \
			st_target_merge, ST_TARGET_CALLERS, ST_TARGET_VALUES,                      \
			.make_kind = st_target_make_kind, .max_kinds = SAMPTRACE_MAX_KEPT_TARGETS, \
			.instances_per_class = ST_VALUES_PER_CALLER, .forget = st_target_forget)

/* It never faults. @parameters has at least those that the arguments start from. */
void st_read_arguments(const struct st_target *target, const unsigned long *parameters,
		       struct samptrace_values *values);

/*
 * To the target's output, which must want it. @event lacks only its time, its task and its target.
 * The @count kernel @frames are for a watch.
 */
void st_target_deliver(const struct st_target *target, struct st_table *table,
		       struct samptrace_target_event *event, const u64 *frames, unsigned int count);

#endif
