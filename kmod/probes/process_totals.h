/* SPDX-License-Identifier: GPL-2.0 */
/* Totals that are keyed by struct samptrace_process_key. For handlers. */
#ifndef ST_PROCESS_TOTALS_H
#define ST_PROCESS_TOTALS_H

#include "probe.h"

/* Starts an update of the row for @task's process. */
void *st_process_row_begin(struct st_table *table, const struct samptrace_task *task, u32 call,
			   u16 cause);

/* For a table of struct samptrace_timed_total. */
void st_timed_total_add(struct st_table *table, enum samptrace_probe id,
			const struct samptrace_timed_event *event);
void st_timed_key_overflow(void *key);

#define ST_TIMED_TABLE(record_type)                                                     \
	{                                                                               \
		.type = record_type, .row_size = sizeof(struct samptrace_timed_total),  \
		.max_classes = 3000, .max_instances = 3000, .instances_per_class = 256, \
		.make_overflow = st_timed_key_overflow                                  \
	}

#endif
