/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A comparison of recordings. After diff_init(), each recording's events go to
 * diff->report between diff_begin() and diff_end(); then comes diff_compare().
 */
#ifndef DIFF_DIFF_H
#define DIFF_DIFF_H

#include "analysis/report.h"
#include "diff/match.h"

/* From one recording a side, a time must change by more than this factor to be significant. */
#define TIMING_LEEWAY 2

enum side {
	OLD,
	NEW,
	SIDES
};

struct diff_request {
	const struct view *view; /* or NULL for all that were recorded */
	struct query *query;
	char **metrics; /* names, or NULL for each view's own */
	bool totals;
	bool same_build;
};

struct diff_recording {
	enum side side;
	const char *name;
	struct run run;
	double exposure; /* seconds, or 1 for totals */
};

/* What one recording has for a row, a caller, a set of probes and a target. */
struct diff_part {
	uint32_t row, caller, recording;
	uint32_t target; /* string: the tracepoint or the function, or 0 */
	uint64_t probes;
	struct tally tally; /* without its distributions */
};

/* A row's values of one metric. */
struct change {
	const uint64_t *key; /* a word for each of the view's columns */
	struct cell amounts[SIDES];
	uint64_t samples[SIDES];
	uint32_t top_caller; /* the frame that has most of the difference */
	double p_sampling; /* against sampling noise alone */
	double p_value; /* against run-to-run variation too */
	bool significant;
	bool is_idle;
	bool unsure; /* it would be significant by p_sampling */
};

struct diff_metric {
	const struct view_metric *about;
	const struct view_column *column;
	GArray *changes; /* the largest difference first */
};

struct diff_view {
	const struct view *view;
	uint64_t keys; /* a bit for each */
	const struct column *columns[MAX_MATCH_COLUMNS];
	size_t column_count;
	struct diff_metric *metrics;
	size_t metric_count;
	struct interner rows; /* by their words */
	GArray *parts;
};

struct diff {
	struct diff_request request;
	struct matcher matcher;
	struct diff_view views[MAX_VIEWS];
	size_t view_count;
	struct report report; /* of the recording being read */
	GArray *recordings;

	struct run sides[SIDES];
	unsigned int runs[SIDES];
	uint64_t probes; /* that every recording has */
	size_t tests;
};

/* Clear @diff whatever the result. */
bool diff_init(struct diff *diff, const struct diff_request *request, GError **error);
void diff_clear(struct diff *diff);

bool diff_begin(struct diff *diff, GError **error);

/* Comes after report_end_source(). @name must outlive @diff. */
bool diff_end(struct diff *diff, enum side side, const char *name, GError **error);

/* Fills in each metric's changes. It fails if the recordings have no view in common. */
bool diff_compare(struct diff *diff, GError **error);

static inline struct diff_recording *diff_recording(const struct diff *diff, size_t index)
{
	return &g_array_index(diff->recordings, struct diff_recording, index);
}

static inline bool diff_has_repeats(const struct diff *diff)
{
	return diff->runs[OLD] > 1 || diff->runs[NEW] > 1;
}

static inline struct change *change_at(const struct diff_metric *metric, size_t index)
{
	return &g_array_index(metric->changes, struct change, index);
}

static inline double change_difference(const struct change *change)
{
	return change->amounts[NEW].value - change->amounts[OLD].value;
}

/* Whether the tracepoint was armed in every recording that has the probe. */
bool diff_all_have(const struct diff *diff, const char *tracepoint);

/* The rest makes a document of a finished comparison, in summary.c and tables.c. */

/* Adds a table for each view and metric, those with a significant change first. */
void diff_tabulate(const struct diff *diff, GPtrArray *tables);

/* Makes @run, which starts zeroed, stand for all the recordings, and adds the warnings. */
void diff_summarize(const struct diff *diff, struct run *run);

/* How long the new side's recordings are on average; 0 if totals are compared. */
double diff_new_seconds(const struct diff *diff);

/* What was compared and how to read it, in lines for people. The caller frees it. */
char *diff_heading(const struct diff *diff);

/* The same for programs: a row for each recording. */
struct table *diff_recordings_table(const struct diff *diff);

#endif
