// SPDX-License-Identifier: GPL-2.0
#include "source/resolver.h"

#define LOWEST_KERNEL_ADDRESS (1ULL << 63)

static uint64_t lock_address(const struct resolver *resolver, uint64_t address)
{
	return address && resolver->hides_addresses ? disguise(resolver, address) : address;
}

static void name_lock(struct resolver *resolver, const struct samptrace_lock_key *key,
		      uint64_t address, struct event *event)
{
	event->subtype = key->type;
	event->name = kernel_lock(resolver->kernel, key);
	if (key->home != SAMPTRACE_HOME_OVERFLOW)
		event->caller = kernel_frame(resolver->kernel, key->caller);
	else
		event->caller = marker_frame_id(OVERFLOW_NAME);
	event->address = lock_address(resolver, address);
}

/* A struct samptrace_hold_total starts the same way. */
static void resolve_lock_total(struct resolver *resolver, const struct samptrace_lock_total *total,
			       struct event *event)
{
	uint64_t address = total->address;

	/* The lock of a module that has gone keeps its name, but has no address. */
	if (total->key.home == SAMPTRACE_HOME_STATIC && total->key.id >= LOWEST_KERNEL_ADDRESS)
		address = total->key.id;
	event->kind = EVENT_LOCK_WAIT;
	name_lock(resolver, &total->key, address, event);
	if (total->key.home == SAMPTRACE_HOME_OVERFLOW)
		event->flags = EVENT_OVERFLOW;
}

static void resolve_lock(struct resolver *resolver, const struct samptrace_lock_event *lock,
			 enum event_kind kind, struct event *event)
{
	event->kind = kind;
	name_lock(resolver, &lock->key, lock->address, event);
	event->task = task_of(resolver, &lock->task);
	/* A wait in progress is shown with its whole age. */
	event->duration =
		kind == EVENT_LOCK_WAITING ? lock->duration : MIN(lock->duration, event->time);
	event->weight = lock->weight;
	event->stack_weight = lock->stack_weight;
	event->flags = lock->flags;
	event->stack = stack_of(resolver, &lock->header);
}

/* An interrupt's lock is no doing of the task that it happened to interrupt. */
static void set_holder(struct resolver *resolver, const struct samptrace_lock_event *lock,
		       struct event *event)
{
	if (lock->flags & SAMPTRACE_LOCK_IN_INTERRUPT)
		event->other_task = task_id(&(struct task){ .comm = string_id(INTERRUPT_NAME) });
	else
		event->other_task = task_of(resolver, &lock->task);
	event->other_caller = kernel_frame(resolver->kernel, lock->key.caller);
}

static void resolve_release(struct resolver *resolver, const struct samptrace_lock_event *lock,
			    struct event *event)
{
	event->kind = EVENT_LOCK_RELEASE;
	event->subtype = lock->key.type;
	event->address = lock_address(resolver, lock->address);
	set_holder(resolver, lock, event);
}

/* Makes no event for a thread whose starting point is unknown, or that did not run. */
static void resolve_run_time(struct resolver *resolver, const struct samptrace_run_time *thread,
			     struct event *event)
{
	uint64_t key[] = { thread->task.tid, thread->born };
	struct interned *before = interner_find(&resolver->run_times, key, sizeof(key));

	if (thread->flags & SAMPTRACE_RUN_TIME_START) {
		*intern(&resolver->run_times, key, sizeof(key), NULL)->value =
			thread->born < resolver->start ? thread->run_time : 0;
		return;
	}
	if ((!before && thread->born < resolver->start) ||
	    (before && *before->value >= thread->run_time))
		return;
	event->kind = EVENT_RUN_TIME;
	event->task = task_of(resolver, &thread->task);
	event->duration = thread->run_time - (before ? *before->value : 0);
	if (before)
		*before->value = thread->run_time;
}

void resolve_lock_record(struct resolver *resolver, const struct samptrace_header *record,
			 struct event *event)
{
	const void *body = record;

	switch (record->type) {
	case SAMPTRACE_RECORD_LOCK_TOTAL:
	case SAMPTRACE_RECORD_HOLD_TOTAL:
		resolve_lock_total(resolver, body, event);
		break;
	case SAMPTRACE_RECORD_LOCK_SAMPLE:
		resolve_lock(resolver, body, EVENT_LOCK_SAMPLE, event);
		break;
	case SAMPTRACE_RECORD_LOCK_WAIT:
		resolve_lock(resolver, body, EVENT_LOCK_WAIT, event);
		break;
	case SAMPTRACE_RECORD_LOCK_WAITING:
		resolve_lock(resolver, body, EVENT_LOCK_WAITING, event);
		break;
	case SAMPTRACE_RECORD_LOCK_HOLD:
		resolve_lock(resolver, body, EVENT_LOCK_HOLD, event);
		set_holder(resolver, body, event);
		break;
	case SAMPTRACE_RECORD_LOCK_RELEASE:
		resolve_release(resolver, body, event);
		break;
	case SAMPTRACE_RECORD_RUN_TIME:
		resolve_run_time(resolver, body, event);
		break;
	}
}
