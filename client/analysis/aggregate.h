/* SPDX-License-Identifier: GPL-2.0 */
/* One view's rows, as events come in. Memory grows with the rows and not with the events. */
#ifndef ANALYSIS_AGGREGATE_H
#define ANALYSIS_AGGREGATE_H

#include "analysis/own.h"
#include "analysis/part.h"
#include "util/intern.h"

struct aggregate {
	const struct view *view;
	struct query *query;
	struct run *source; /* being read */
	struct key_list by;
	uint64_t keys; /* by, as a set */
	struct key_context context;
	struct own_names own_names;
	/* A struct tally_part by the keys' values and then the caller, to find each row's top one. */
	struct interner parts;
	struct pins pins;
	size_t parts_in_shorter_steps; /* than context.interval */
	struct interner run_times; /* by host and by the thread or process key */
	struct spread *spread; /* or NULL */
	bool is_unspread; /* some long events had too many steps for that */
	struct lists *lists; /* or NULL; the report frees it */
	void *state; /* the view's own */
	bool knows_better_sort; /* set by the view, once a row has its sort_if_known */
};

void aggregate_init(struct aggregate *aggregate, const struct view *view, struct query *query);
void aggregate_clear(struct aggregate *aggregate);

/* Whether the filters and the slice of time let @event in. */
bool aggregate_admits(const struct aggregate *aggregate, const struct event *event);

/*
 * Where @event adds up, or NULL if it is not admitted. The tally is good until the next one is asked
 * for. In a view that has free_state() and lacks keeps_no_tallies, it never moves, at six times
 * the memory.
 */
struct tally *aggregate_row(struct aggregate *aggregate, const struct event *event);

/* Likewise, whether or not it is. */
struct tally *aggregate_part(struct aggregate *aggregate, const struct event *event);

/* As aggregate_row(), for an event that its probe samples. One without a weight has no row. */
struct tally *aggregate_sample(struct aggregate *aggregate, const struct event *event);

/*
 * Copies the tally of the part with this @number to @tally, whose distributions stay the
 * aggregate's. Returns its key: the values of the keys, its caller, and what split_by_probes adds.
 */
const uint64_t *aggregate_read_part(const struct aggregate *aggregate, size_t number,
				    struct tally *tally);

/* Whether it goes by cgroup, as a key or a filter; and whether by more than a cgroup alone has. */
bool aggregate_uses_cgroups(const struct aggregate *aggregate);
bool aggregate_looks_into_cgroups(const struct aggregate *aggregate);

/* If it chooses its own steps, lengthens context.interval until few enough lead to @time. */
void aggregate_reach(struct aggregate *aggregate, uint64_t time);

/* Takes an event whose duration is its thread's time on a CPU during the run. */
void aggregate_add_run_time(struct aggregate *aggregate, const struct event *event);

/* Of the thread or process in a row's @key, over the whole run; 0 if that does not apply. */
uint64_t aggregate_run_time(const struct aggregate *aggregate, const uint64_t *key);

/* Comes after the last event, and before parts that go by time are read. */
void aggregate_settle(struct aggregate *aggregate);

uint64_t aggregate_part_flags(const struct aggregate *aggregate, const struct interned *part);

#endif
