/* SPDX-License-Identifier: GPL-2.0 */
/* Totals that are keyed by struct samptrace_process_key. For handlers. */
#ifndef ST_PROCESS_TOTALS_H
#define ST_PROCESS_TOTALS_H

#include "core/probe.h"

/* Starts an update of the row for @task's process. */
void *st_process_row_begin(struct st_table *table, const struct samptrace_task *task, u32 call,
			   u16 cause);

/*
 * The @length in nanoseconds of an event that took @ticks and ended at @now. Returns false if
 * that is not known, or if the event began before the probe was on.
 */
bool st_event_length(enum samptrace_probe id, u64 ticks, u64 now, u64 *length);

/* For a table of struct samptrace_timed_total. @absence is NULL, or else what @event is the start of. */
void st_timed_total_add(struct st_table *table, enum samptrace_probe id,
			const struct samptrace_timed_event *event,
			const struct samptrace_switch_event *absence);
void st_timed_key_overflow(void *key);
void st_timed_total_merge(void *row, const void *other);
void st_timed_total_forget(void *key, const struct module *module, bool only_init);

#define ST_DEFINE_PROCESS_TABLE(name, record, row, overflow, merge, names, pids, ...) \
	ST_DEFINE_TABLE(name, record, row, pid, overflow, merge, names, pids,         \
			.instances_per_class = 256, __VA_ARGS__)

#define ST_DEFINE_TIMED_TABLE(name, record, ...)                                            \
	ST_DEFINE_PROCESS_TABLE(name, record, samptrace_timed_total, st_timed_key_overflow, \
				st_timed_total_merge, 5000, 3000, __VA_ARGS__)

#endif
