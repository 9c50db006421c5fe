/* SPDX-License-Identifier: GPL-2.0 */
/* A stall, and the threads behind it. */
#ifndef EXPLAIN_CHAIN_H
#define EXPLAIN_CHAIN_H

#include "explain/activity.h"

#define MAX_STEPS 16

enum manner {
	MANNER_UNKNOWN, /* the step has only its task */
	MANNER_ASLEEP,
	MANNER_SPINNING,
	MANNER_QUEUED,
	MANNER_THROTTLED,
	MANNER_RUNNING,
};

/* What one thread mostly did while the one before it waited. */
struct step {
	struct event event; /* the longest of its kind */
	enum manner manner;
	uint64_t duration; /* within the step before */
	bool is_estimate;
	bool is_holder; /* of the lock of the step before, and not just its waker */
	uint32_t ahead,
		ahead_caller; /* of a wait to run: the task that mostly had the CPU, and where */
};

struct stall {
	struct doing *doing; /* only while its activity lasts */
	uint32_t host; /* string */
	int64_t start;
	uint64_t duration;
	bool is_unfinished;
	bool is_own; /* the stalled thread is samptrace's */
	const char
		*root; /* a word for what the last step waited for; NULL if the trail ends before */
	const char *ending; /* why it does, or NULL */
	size_t count;
	struct step steps[]; /* the stalled thread first */
};

/* How much of @doing holds its thread up: all of it, its wait to run, or nothing. */
struct span stalled_span(const struct doing *doing, bool with_idle);

/* The caller frees it. @has_samples says whether the source had the oncpu probe. */
struct stall *chain_follow(struct activity *activity, struct doing *doing, struct span span,
			   bool has_samples);

/* Of the stall's time, what its root accounts for. */
double stall_explained_pct(const struct stall *stall);

/* As the cause key has them, and "running", "run queue" and "throttled"; or NULL. */
const char *step_cause(const struct step *step);

/* A string, or 0. */
uint32_t step_lock(const struct step *step);

#endif
