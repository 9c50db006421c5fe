/* SPDX-License-Identifier: GPL-2.0 */
/* What each thread of one source did, and when. */
#ifndef EXPLAIN_ACTIVITY_H
#define EXPLAIN_ACTIVITY_H

#include "probes/switch/switch.h"

/* Later ones are left out, with a warning. */
#define MAX_DOINGS (1 << 20)

/* A wait that is a kernel lock's, but for which the thread kept its CPU, is a switch here too. */
struct doing {
	struct event event; /* EVENT_SWITCH or EVENT_ONCPU */
	int64_t start; /* it can be before the run's */
	bool is_spinning;
	bool is_explained; /* by the chain of another thread's stall */
};

/* Zeroed, it is empty. */
struct activity {
	GHashTable *threads; /* a tid -> its switches and samples, in the order of their ends */
	GHashTable *spins; /* likewise, since samples fall inside those */
	GHashTable *cpus; /* a CPU -> the samples there */
	GPtrArray *all;
	bool is_full;
};

void activity_add(struct activity *activity, const struct event *event);
void activity_clear(struct activity *activity);

/* Of switches: whether it waited for what some thread holds, and whether another did for the same. */
bool is_lock(const struct event *event);
bool is_same_lock(const struct event *a, const struct event *b);

struct span {
	int64_t start, end;
};

static inline struct span span_of(const struct doing *doing)
{
	return (struct span){ doing->start, (int64_t)doing->event.time };
}

static inline struct span span_within(struct span a, struct span b)
{
	return (struct span){ MAX(a.start, b.start), MIN(a.end, b.end) };
}

static inline uint64_t span_length(struct span span)
{
	return MAX(span.end - span.start, 0);
}

/* Appends to @found those of @key, in one of the tables above, that overlap @span. */
void activity_find(GHashTable *table, uint32_t key, struct span span, GPtrArray *found);

#endif
