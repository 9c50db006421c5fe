// SPDX-License-Identifier: GPL-2.0
#include <asm/word-at-a-time.h>

#include "base/symbols.h"
#include "core/cgroup_id.h"
#include "probes/shared/process_totals.h"

static_assert(SAMPTRACE_CAUSES <= ST_OVERFLOW_KEYS);

/* A comm can have leftovers after its NUL, which are not copied. @to starts as zeroes. */
static __always_inline void copy_comm(char *to, const char *from, size_t size)
{
	const struct word_at_a_time constants = WORD_AT_A_TIME_CONSTANTS;
	unsigned long word, zeroes;
	bool has_ended = false;

	for (size_t at = 0; at < size && !has_ended; at += sizeof(word)) {
		memcpy(&word, from + at, sizeof(word));
		has_ended = has_zero(word, &zeroes, &constants);
		if (has_ended) {
			zeroes = create_zero_mask(prep_zero_mask(word, zeroes, &constants));
			word &= zero_bytemask(zeroes);
		}
		memcpy(to + at, &word, sizeof(word));
	}
}

void *st_process_row_begin(struct st_table *table, const struct samptrace_task *task, u32 call,
			   u16 cause)
{
	struct samptrace_process_key key __aligned(8) = { .call = call, .cause = cause };

	BUILD_BUG_ON(sizeof(key.comm) % sizeof(long));
	copy_comm(key.comm, task->process_comm, sizeof(key.comm));
	return st_row_begin(table, &key, task->pid, task->cgroup ?: ST_ROOT_CGROUP, NULL);
}

bool st_event_length(enum samptrace_probe id, u64 ticks, u64 now, u64 *length)
{
	s64 known = st_length_of(ticks, now);

	if (unlikely(known < 0) && st_outputs(id))
		st_count_missed(id);
	*length = known;
	return known >= 0 && !st_was_off_since(id, st_start_of(now, known));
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

void st_timed_total_forget(void *key, const struct module *module, bool only_init)
{
	struct samptrace_timed_total *row = container_of((struct samptrace_process_key *)key,
							 struct samptrace_timed_total, key);

	st_symbol_retire(&row->slept_in, module, only_init);
}

/* Boyer and Moore's majority vote. */
static void vote(struct samptrace_timed_total *row, u64 slept_in, u64 weight)
{
	if (row->slept_in == slept_in) {
		row->slept_in_lead += weight;
	} else if (row->slept_in_lead > weight) {
		row->slept_in_lead -= weight;
	} else {
		row->slept_in = slept_in;
		row->slept_in_lead = weight - row->slept_in_lead;
	}
}

void st_timed_total_add(struct st_table *table, enum samptrace_probe id,
			const struct samptrace_timed_event *event,
			const struct samptrace_switch_event *absence)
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
	if (absence && absence->slept_in)
		vote(row, absence->slept_in, event->weight);
	if (absence && !(event->flags & SAMPTRACE_SWITCH_UNSPLIT))
		st_sum_add(&row->queued, event->weight, min(absence->queued, duration));
	st_row_end(table, row);
}

void st_timed_total_merge(void *to, const void *from)
{
	const struct samptrace_timed_total *other = from;
	struct samptrace_timed_total *row = to;

	st_sum_merge(&row->count, &other->count);
	st_sum_merge(&row->failed, &other->failed);
	st_sum_merge(&row->time, &other->time);
	st_sum_merge(&row->queued, &other->queued);
	row->time_max = max(row->time_max, other->time_max);
	if (other->slept_in)
		vote(row, other->slept_in, other->slept_in_lead);
}
