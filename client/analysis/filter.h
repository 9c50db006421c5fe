/* SPDX-License-Identifier: GPL-2.0 */
/* Which events a report counts. One must match a value of every filter that is given. */
#ifndef ANALYSIS_FILTER_H
#define ANALYSIS_FILTER_H

#include "analysis/keys.h"
#include "model/run.h"
#include "util/error.h"

enum filter_kind {
	FILTER_PID,
	FILTER_TID,
	FILTER_COMM,
	FILTER_CGROUP,
	FILTER_CPU,
	FILTER_TYPE,
	FILTER_LOCK,
	FILTER_CALLER,
	FILTER_WHERE, /* each of its values must hold */
	FILTERS
};

#define TASK_FILTERS (1 << FILTER_PID | 1 << FILTER_TID | 1 << FILTER_COMM | 1 << FILTER_CGROUP)

struct filter_info {
	const char *option;
	enum key key; /* a source or a view that lacks this key cannot apply it */
};

extern const struct filter_info filter_infos[FILTERS];

/* Zeroed, it passes everything. */
struct filter {
	uint32_t given; /* a bit for each kind */
	GArray *numbers[FILTERS]; /* uint32_t: pids, tids, or first and last CPUs */
	GPtrArray *texts[FILTERS];
	GPtrArray *conditions; /* of --where */
	uint64_t subtypes[MAX_EVENT_KINDS]; /* those that --type chose, for each kind of event */
	GByteArray *verdicts[FILTERS]; /* by the number of a name, so that each is matched once */
	uint32_t *matched; /* a bit for each kind that has let an event in; copies share it */
};

/* Adds the values in an option's argument. */
bool filter_add(struct filter *filter, enum filter_kind kind, const char *text, GError **error);
void filter_clear(struct filter *filter);

/* The keys of the arguments that it looks at, and of those that must be numbers. */
uint64_t filter_arguments(const struct filter *filter);
uint64_t filter_numbers(const struct filter *filter);

bool filter_matches(struct filter *filter, const struct event *event);

/* By the filters on tasks alone. */
bool filter_matches_cgroup(struct filter *filter, uint32_t task);
bool filter_matches_task(struct filter *filter, uint32_t task);

/*
 * Whether a value that was given, and not negated, has matched no event so far, in any of the
 * sources and reports that have shared @filter or a copy of it.
 */
bool filter_has_unmatched(const struct filter *filter);
void filter_warn_of_unmatched(const struct filter *filter, struct run *run);

/* As options, "--pid 12 --comm nginx", added to @text. */
void filter_describe(const struct filter *filter, GString *text);
/* "only --pid 12 -- make", or NULL without a filter or a @command. The caller frees it. */
char *filter_scope(const struct filter *filter, const char *command);

#endif
