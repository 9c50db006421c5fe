/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What every source delivers: a kernel record with its addresses turned into
 * names. Recordings store events, so the numbers here never change meaning.
 */
#ifndef MODEL_EVENT_H
#define MODEL_EVENT_H

#include "util/parse.h"

/* In flags, beside the record's own: a row of the totals for whatever found no room. */
#define EVENT_OVERFLOW 0x8000
#define OVERFLOW_NAME "(overflow)"

/* Likewise: it has not ended, and a snapshot was asked for. No recording has this flag. */
#define EVENT_SNAPSHOT 0x4000

/* The comm of a holder or a waker that is no task. */
#define INTERRUPT_NAME "(interrupt)"

/* Each probe says what the fields mean in its kinds of event. Those that a kind lacks are 0. */
struct event {
	uint64_t time; /* when it ended, in ns from the start of the run */
	uint64_t duration;
	union {
		struct {
			uint64_t address;
			uint64_t size;
			uint64_t old_address;
			uint64_t old_size;
			uint64_t space;
			uint64_t spun; /* of the duration of a wait that slept */
		};
		struct {
			uint64_t futex; /* the same as address */
			uint64_t queued; /* of the duration of a switch */
			uint64_t age; /* of one that is unfinished, and may be older than the run */
		};
		uint64_t numbers[6]; /* of its arguments */
	};
	uint32_t kind; /* an index of event_kinds */
	uint32_t subtype; /* the lock type, the call, the allocator or the cause */
	uint32_t flags;
	uint32_t cpu;
	uint32_t weight; /* how many events this one stands for */
	uint32_t stack_weight; /* likewise, in rows by stack; 0 if it has none */
	uint32_t error;
	uint32_t task; /* see names.h for these */
	uint32_t name; /* string: of the lock or the function */
	uint32_t caller; /* frame */
	uint32_t stack;
	uint32_t other_task; /* the lock's holder, or the waker */
	uint32_t other_caller; /* frame: where the holder held it */
	uint32_t syscall; /* string */
	uint32_t arguments; /* string: see arguments.h */
	uint32_t other_stack; /* of the waker */
	uint32_t third_task;
};

enum event_span {
	SPAN_ENDED, /* it is over at its time */
	SPAN_OPEN, /* a wait in progress, which is seen anew whenever the module is asked */
	SPAN_RUN, /* it sums up the whole run, so a part of the run has no use for it */
};

#define MAX_EVENT_KINDS 256

/* What a probe says of a kind of event. Only the number is needed. */
struct event_kind {
	uint8_t number; /* from 1; recordings store it */
	uint32_t subtypes; /* how many there are */
	const char *const *subtype_names; /* the values of the type key */
	const struct name_set *type_filter; /* what --type takes, if that chooses subtypes */
	/* The values of these two keys, if they are not the subtype's name and the field. */
	const char *(*type_of)(const struct event *event);
	const char *(*syscall_of)(const struct event *event);
	enum event_span span;
	bool is_made_up; /* by a view, of other events; no source has it */
	/* Not 0 if its duration holds a task up: the length from which every one is taken. */
	uint64_t stall_from;
	uint32_t unfinished; /* the flag of one that is still going on, if it can be */
	/* Optional: gets each event of a part of a run, and cuts its duration down to @most. */
	void (*clip)(struct event *event, uint64_t most);
	uint64_t probes; /* that make it; event_kind_register() fills this in */
};

#define ONLY_SAMPLED UINT64_MAX /* as stall_from */

#define SUBTYPES(names) .subtypes = G_N_ELEMENTS(names), .subtype_names = names

/* By number. One that no probe has registered has no subtypes, and the others at least one. */
extern struct event_kind event_kinds[MAX_EVENT_KINDS];

/* Aborts if another kind has the number. Several probes may register the same @kind. */
void event_kind_register(const struct event_kind *kind, uint64_t probe);

static inline bool event_is_known(const struct event *event)
{
	return event->kind < MAX_EVENT_KINDS &&
	       event->subtype < event_kinds[event->kind].subtypes &&
	       !event_kinds[event->kind].is_made_up;
}

/* Takes events in the order of their times. */
struct event_sink {
	void (*take)(void *context, const struct event *event);
	void *context;
};

#endif
