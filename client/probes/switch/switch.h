/* SPDX-License-Identifier: GPL-2.0 */
/* The events of the switch, futex and oncpu probes, which together tell where a thread's time went. */
#ifndef PROBES_SWITCH_SWITCH_H
#define PROBES_SWITCH_SWITCH_H

#include "probes/shared/probe.h"

enum {
	/*
	 * A task left the CPU for its duration, with the cause as its subtype. It has both stacks, the
	 * syscall that it was in, and the name of a lock that it waited for. other_task woke it, from
	 * other_stack. It then waited to run for queued, and took the place of third_task.
	 *
	 * One that is unfinished has its whole age, and as third_task the holder of its futex. Its
	 * weight is 0 if it began before the watch.
	 */
	EVENT_SWITCH = 10,
	/* A task that was running, with both stacks. Its duration is the time that it stands for. */
	EVENT_ONCPU = 14,
	/* No source has these two; views make them of switches. */
	EVENT_FUTEX = 15, /* its subtype is an enum futex_type */
	EVENT_QUEUED = 16, /* the wait to run; its subtype is 1 if it was throttled */
};

enum futex_type {
	FUTEX_OTHER,
	FUTEX_MUTEX,
	FUTEX_RWLOCK,
	FUTEX_CONDVAR,
	FUTEX_SEMAPHORE,
	FUTEX_JOIN,
	FUTEX_TYPES
};

/* A switch's flags, beside the record's own. */
#define SWITCH_SPLIT 0x100 /* queued is known */
#define SWITCH_OF_COMMAND 0x200 /* the task is the watch's CMD, or descends from it */
#define SWITCH_FUTEX_SHIFT 16 /* from here, its enum futex_type plus 1, or 0 if that is not known */

#define KEY_CAUSE 9
#define KEY_WAKER 12
#define KEY_WAKER_STACK 20
#define KEY_AHEAD 21
#define KEY_FUTEX_HOLDER 22

#define WAITING_KEYS                                                                    \
	KEY_LIST(KEY_HOST, KEY_THREAD, KEY_CAUSE, KEY_LOCK, KEY_FUTEX_HOLDER, KEY_IDLE, \
		 KEY_CALLER, KEY_STACK)

/* What explain needs; what --probe stall stands for; and the --slow that the first of those bring. */
#define CHAIN_PROBES \
	(BIT(SAMPTRACE_PROBE_SWITCH) | BIT(SAMPTRACE_PROBE_FUTEX) | BIT(SAMPTRACE_PROBE_ONCPU))
#define STALL_PROBES (CHAIN_PROBES | BIT(SAMPTRACE_PROBE_WAIT))
#define STALL_SLOW_NS (20 * NS_PER_MS)

extern struct view switches_view, futexes_view, wall_view;
extern const char *const futex_type_names[FUTEX_TYPES];

static inline bool is_unfinished(const struct event *event)
{
	return event->flags & SAMPTRACE_SWITCH_UNFINISHED;
}

static inline bool is_involuntary(enum samptrace_cause cause)
{
	return cause == SAMPTRACE_CAUSE_PREEMPTED || cause == SAMPTRACE_CAUSE_YIELD;
}

/* Of a switch. All of an involuntary one is, whatever the source tells. */
static inline uint64_t queued_time(const struct event *event)
{
	return is_involuntary(event->subtype) ? event->duration :
						MIN(event->queued, event->duration);
}

/* Whether a switch is a wait for work to come, which holds nothing up by itself. */
bool is_idle_switch(const struct event *event);

/* Of a switch whose cause is a futex. The name is a string, and is made up if the lock has none. */
enum futex_type futex_type_of(const struct event *event);
uint32_t futex_name_of(const struct event *event);

/* By the user frames and by @futex, which may be NULL. */
enum futex_type futex_classify(uint32_t stack, const struct samptrace_futex *futex);

/* For a switch that has its stack, task and flags: sets its type, its address and its name. */
void futex_describe(struct resolver *resolver, const struct samptrace_switch_event *record,
		    struct event *event);

/* Whether the lock is glibc's own, whose layout is known; and then, whether it has an owner. */
bool futex_is_glibcs(uint32_t stack);
bool futex_is_pthread_mutex(uint32_t stack, const struct samptrace_futex *futex);

/* For a record of a thread that is still asleep: a copy with its user stack, to be freed; or NULL. */
struct samptrace_switch_event *sleeper_with_stack(const struct samptrace_switch_event *record,
						  uint32_t most_bytes);

/* Likewise, the task that holds its futex, or 0. */
uint32_t sleeper_holder(const struct samptrace_switch_event *record, const struct event *event);

/* For the lists of a view, which shows one that is unfinished with its whole age. */
void list_switch(struct aggregate *aggregate, const struct event *event);

#endif
