// SPDX-License-Identifier: GPL-2.0
#include "probes/lock/sleep_slots.h"
#include "probes/lock/spin_wait.h"
#include "probes/lock/waiting.h"

/* Spinners first, then sleepers; NULL at the end, and an error for one to pass over. */
static const struct st_wait *slot_at(unsigned long number)
{
	unsigned int cpu = number / ST_SPIN_SLOTS;

	if (cpu < nr_cpu_ids)
		return cpu_possible(cpu) ? &st_spin_slots(cpu)[number % ST_SPIN_SLOTS] :
					   ERR_PTR(-ENOENT);
	number -= nr_cpu_ids * ST_SPIN_SLOTS;
	return number < st_sleep_table.count ? &st_sleep_table.slots[number] : NULL;
}

/* A slot whose start has not changed meanwhile was copied whole. */
static bool snapshot(const struct st_wait *slot, struct st_wait *copy)
{
	u64 start = smp_load_acquire(&slot->start); /* pairs with st_wait_begin() */

	if (!start)
		return false;
	data_race(memcpy(copy, slot, sizeof(*copy)));
	smp_rmb(); /* pairs with smp_wmb() in st_wait_count() */
	return READ_ONCE(slot->start) == start && !copy->end.ticks && !copy->state.paused;
}

/* Moves @cursor on to the next wait of @output's, if there is one, and copies it. */
static bool find_next(long *cursor, unsigned int output, struct st_wait *wait)
{
	const struct st_wait *slot;

	lockdep_assert_held(&st_control_lock);
	for (; (slot = slot_at(*cursor)); ++*cursor) {
		if (!IS_ERR(slot) && snapshot(slot, wait) &&
		    (st_wait_live_outputs(wait) & output) && st_wait_find_task(wait, output))
			return true;
	}
	return false;
}

/* Returns how many frames @wait then has. */
static unsigned int describe(struct st_wait *wait, struct samptrace_lock_event *event)
{
	st_wait_describe(wait, event, st_now());
	event->header.type = SAMPTRACE_RECORD_LOCK_WAITING;
	if (wait->state.frame_count || !wait->state.sleeps)
		return wait->state.frame_count;
	return st_sleeper_stack_from(wait->task.tid, wait->use.key.caller, wait->frames);
}

ssize_t st_waiting_read(long *cursor, void *buffer, size_t size, unsigned int output)
{
	struct samptrace_lock_event *event;
	struct st_wait wait;
	size_t done = 0;

	for (; size - done >= sizeof(*event) + sizeof(wait.frames) &&
	       find_next(cursor, output, &wait);
	     ++*cursor) {
		unsigned int frames;

		event = buffer + done;
		frames = describe(&wait, event);
		event->header.cpu = wait.cpu;
		event->header.frames = frames;
		event->header.fixed_size = sizeof(*event);
		event->header.size = sizeof(*event) + frames * sizeof(u64);
		memcpy(event + 1, wait.frames, frames * sizeof(u64));
		done += event->header.size;
	}
	return done;
}

void st_waiting_snapshot(const struct st_snapshot *request)
{
	struct samptrace_lock_event event;
	struct st_stacks stacks;
	struct st_wait wait;
	unsigned long flags;

	for (long cursor = 0; find_next(&cursor, request->watch, &wait); cursor++) {
		if (!st_snapshot_wants(request, wait.start))
			continue;
		stacks = (struct st_stacks){ wait.frames, describe(&wait, &event) };
		event.header.flags = SAMPTRACE_RECORD_SNAPSHOT;
		if (st_handler_begin(&flags)) {
			st_stream_write(request->watch, &event.header, sizeof(event), &stacks);
			st_handler_end(flags);
		}
	}
}
