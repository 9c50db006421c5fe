/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What every source delivers: a kernel record with its addresses turned into
 * names. Recordings store events, so the numbers here never change meaning.
 */
#ifndef MODEL_EVENT_H
#define MODEL_EVENT_H

#include <stdint.h>

enum event_kind {
	EVENT_LOCK_SAMPLE = 1,
	EVENT_LOCK_WAIT,
	EVENT_LOCK_WAITING, /* still in progress when the run ended */
	EVENT_MAP,
	EVENT_SPACE_END,
	EVENT_MALLOC,
	EVENT_LOCK_HOLD,
	/* The part of the wait just before it that goes to a further holder. */
	EVENT_LOCK_BLAME,
	EVENT_RUN_TIME, /* a thread's time on a CPU during the run, as its duration */
	EVENT_SWITCH,
	EVENT_SYSCALL,
	EVENT_FUNC,
	EVENT_KINDS,

	/* These never leave the source. */
	EVENT_LOCK_RELEASE,
};

/* In flags, beside the record's own: a row of the totals for whatever found no room. */
#define EVENT_OVERFLOW 0x8000
#define OVERFLOW_NAME "(overflow)"

/* The comm of a holder or a waker that is no task. */
#define INTERRUPT_NAME "(interrupt)"

/* The fields mean what they do in samptrace_record.h. Those a kind lacks are 0. */
struct event {
	uint64_t time; /* when it ended, in ns from the start of the run */
	uint64_t duration;
	uint64_t address;
	uint64_t size; /* of a wait: the part that is not other_task's doing */
	uint64_t old_address;
	uint64_t old_size;
	uint64_t space;
	uint32_t kind;
	uint32_t subtype; /* the lock type, the call, the allocator or the cause */
	uint32_t flags;
	uint32_t cpu;
	uint32_t weight;
	uint32_t stack_weight;
	uint32_t error;
	uint32_t task; /* see names.h for these */
	uint32_t name; /* string: of the lock or the function */
	uint32_t caller; /* frame */
	uint32_t stack;
	uint32_t other_task; /* the lock's holder, or the waker */
	uint32_t other_caller; /* frame: where the holder held it */
	uint32_t syscall; /* string */
};

/* Takes events in the order of their times. */
struct event_sink {
	void (*take)(void *context, const struct event *event);
	void *context;
};

#endif
