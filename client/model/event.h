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
	EVENT_KINDS
};

/* In flags, beside the record's own: a row of the totals for whatever found no room. */
#define EVENT_OVERFLOW 0x8000
#define OVERFLOW_NAME "(overflow)"

/* The fields mean what they do in samptrace_record.h. Those a kind lacks are 0. */
struct event {
	uint64_t time; /* when it ended, in ns from the start of the run */
	uint64_t duration;
	uint64_t address;
	uint64_t size;
	uint64_t old_address;
	uint64_t old_size;
	uint64_t space;
	uint32_t kind;
	uint32_t subtype; /* enum samptrace_lock_type, or enum samptrace_map_call */
	uint32_t flags;
	uint32_t cpu;
	uint32_t weight;
	uint32_t stack_weight;
	uint32_t error;
	uint32_t task; /* see names.h for these */
	uint32_t name; /* string: of the lock */
	uint32_t caller; /* frame */
	uint32_t stack;
};

/* Takes events in the order of their times. */
struct event_sink {
	void (*take)(void *context, const struct event *event);
	void *context;
};

#endif
