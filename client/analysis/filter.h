/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which events a report counts. One must have a value of every key that is chosen, and none that
 * is left out.
 */
#ifndef ANALYSIS_FILTER_H
#define ANALYSIS_FILTER_H

#include "analysis/criterion.h"
#include "analysis/conditions.h"
#include "model/run.h"
#include "util/error.h"

#define TASK_FILTERS (1 << FILTER_PID | 1 << FILTER_TID | 1 << FILTER_COMM | 1 << FILTER_CGROUP)

struct filter_info {
	const char *option;
	enum key key; /* that it looks at */
};

extern const struct filter_info filter_infos[FILTERS];

/* Zeroed, it passes everything. A copy shares all that it has. */
struct filter {
	/*
	 * A bit for each kind. One of TASK_FILTERS is set only if the module can choose those tasks,
	 * and the next two then have what it is to be told. Patterns count as FILTER_ONLY.
	 */
	uint32_t given;
	GArray *numbers[FILTERS]; /* uint32_t: pids or tids */
	GPtrArray *texts[FILTERS];
	struct filter_state *state;
	bool only_tasks; /* a copy with this set does without the other filters */
};

/* Adds the values in an option's argument. */
bool filter_add(struct filter *filter, enum filter_kind kind, const char *text, GError **error);
void filter_clear(struct filter *filter);

/* The name of what --only and --not mean by @name, or NULL. */
const char *filter_find_key(const char *name);

/* The keys that it looks at; of those, the arguments; and of those, what must be numbers. */
uint64_t filter_keys(const struct filter *filter);
uint64_t filter_arguments(const struct filter *filter);
uint64_t filter_numbers(const struct filter *filter);

/* Whether it goes by a pid, a tid or an address, which the totals do not always keep apart. */
bool filter_has_ids(const struct filter *filter);

/* A name of tasks that only the client can choose by, or NULL. */
const char *filter_task_pattern(const struct filter *filter);

/* Its parts but those on arguments, which are conditions. NULL follows the last. */
const struct criterion *filter_criterion(const struct filter *filter, size_t index);
const struct condition *filter_condition(const struct filter *filter, size_t index);
/* For a for loop, whose variable is called criterion or condition. */
#define EACH_PART(part, filter)             \
	size_t i_ = 0;                      \
	(part = filter_##part(filter, i_)); \
	i_++
/* "--comm" or "--not comm". The caller frees it. */
char *filter_option_of(const struct criterion *criterion);

/* Some keys have their values only in a view. This says whose events come next. */
void filter_set_context(struct filter *filter, const struct key_context *context);

bool filter_matches(struct filter *filter, const struct event *event);

/* By the filters on tasks alone. */
bool filter_matches_cgroup(struct filter *filter, uint32_t task);
bool filter_matches_task(struct filter *filter, uint32_t task);

/* Whether there have been events, and none has passed. */
bool filter_passes_nothing(const struct filter *filter);

/*
 * Whether a value that was given, and not negated, has matched no event so far, in any of the
 * sources and reports that have shared @filter; or nothing has passed.
 */
bool filter_has_unmatched(const struct filter *filter);
/* Of those, and of negated values too. */
void filter_warn_of_unmatched(const struct filter *filter, struct run *run);

/* In a watch the module holds other tasks back. This makes their names known for the warning. */
void filter_meet_running_tasks(struct filter *filter);

/* As options, "--pid 12 --comm nginx", added to @text. */
void filter_describe(const struct filter *filter, GString *text);
/* "only --pid 12 -- make", or NULL without a filter or a @command. The caller frees it. */
char *filter_scope(const struct filter *filter, const char *command);

#endif
