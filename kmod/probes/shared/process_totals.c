// SPDX-License-Identifier: GPL-2.0
#include "probes/shared/process_totals.h"

static_assert(SAMPTRACE_CAUSES <= ST_OVERFLOW_ROWS);

void *st_process_row_begin(struct st_table *table, const struct samptrace_task *task, u32 call,
			   u16 cause)
{
	struct samptrace_process_key key __aligned(8) = { .call = call, .cause = cause };

	/* A comm can have leftovers after its NUL. */
	memcpy(key.comm, task->process_comm, strnlen(task->process_comm, sizeof(key.comm)));
	return st_row_begin(table, &key, task->pid, &(struct st_row_ref){});
}

bool st_event_length(enum samptrace_probe id, u64 ticks, u64 now, u64 *length)
{
	s64 known = st_length_of(ticks, now);

	if (unlikely(known < 0) && st_outputs(id))
		st_count_missed(id);
	*length = known;
	/* NTP may slow the clock against the ticks, by less than a thousandth. */
	return known >= 0 && !st_was_off_since(id, now - known + known / 1024);
}

void st_timed_key_overflow(void *data)
{
	struct samptrace_process_key *key = data;

	*key = (struct samptrace_process_key){
		.call = SAMPTRACE_NO_SYSCALL,
		.cause = key->cause,
		.overflow = 1,
	};
}

void st_timed_total_add(struct st_table *table, enum samptrace_probe id,
			const struct samptrace_timed_event *event)
{
	u64 since = min(st_totals_since(id), event->header.time);
	u64 duration = min(event->duration, event->header.time - since);
	struct samptrace_timed_total *row =
		st_process_row_begin(table, &event->task, event->syscall, event->cause);

	st_sum_count(&row->count, event->weight);
	st_sum_add(&row->time, event->weight, duration);
	if (event->error)
		st_sum_count(&row->failed, event->weight);
	row->time_max = max(row->time_max, duration);
	st_row_end(row);
}
