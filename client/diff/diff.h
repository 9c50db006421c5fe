/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A comparison of recordings. After diff_init(), each recording's events go to
 * diff->report between diff_begin() and diff_end(); then comes diff_compare().
 */
#ifndef DIFF_DIFF_H
#define DIFF_DIFF_H

#include <math.h>

#include "diff/match.h"
#include "diff/parts.h"
#include "diff/work.h"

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
	struct work *work; /* what to compare per, or NULL */
	bool totals;
	bool same_build;
};

struct diff_recording {
	enum side side;
	const char *name;
	struct run run; /* of the slice, if there is one */
	struct exposure exposure; /* seconds, units of work, or 1 for totals */
};

/* A row's values of one metric. There can be millions, so change_details() works out the rest. */
struct change {
	double amounts[SIDES];
	double p_value; /* against sampling noise and run-to-run variation */
	float p_sampling; /* against the first alone */
	float weight; /* of the difference, where rows are ranked */
	uint32_t first_part;
	bool significant : 1;
	bool unsure : 1; /* it would be significant by p_sampling */
	bool is_idle : 1;
	bool is_own : 1; /* the row is of samptrace itself */
	bool is_unasked : 1; /* and was not asked for */
	bool is_solid : 1; /* both sides have samples enough for their ratio to mean something */
};

struct change_details {
	struct cell amounts[SIDES];
	uint64_t samples[SIDES];
	uint32_t top_caller; /* the frame that has most of the difference */
};

struct diff_view {
	const struct view *view;
	uint64_t keys; /* a bit for each */
	const struct column *columns[MAX_MATCH_COLUMNS];
	size_t column_count;
	struct diff_metric *metrics; /* a stretch of the diff's */
	size_t metric_count;
	struct interner rows; /* by their words */
	struct parts parts;
};

static inline bool diff_view_goes_by_code(const struct diff_view *view)
{
	return view->keys & (BIT(KEY_CALLER) | BIT(KEY_STACK));
}

struct diff {
	struct diff_request request;
	struct matcher matcher;
	struct diff_view views[MAX_VIEWS];
	size_t view_count;
	struct diff_metric *metrics; /* of all the views */
	size_t metric_count;
	struct report report; /* of the recording being read */
	GArray *recordings;

	struct run sides[SIDES];
	unsigned int runs[SIDES];
	struct exposure exposures[SIDES];
	uint64_t probes; /* that every recording has */
	size_t tests;
	bool has_rows[SIDES];
	bool leaves_out_own; /* samptrace's own events, unless they were asked for */
	bool lacks_own; /* there were some */
};

/* Clear @diff whatever the result. */
bool diff_init(struct diff *diff, const struct diff_request *request, GError **error);
void diff_clear(struct diff *diff);

bool diff_begin(struct diff *diff, GError **error);

/* Comes after report_end_source() and work_end(). @name must outlive @diff. */
bool diff_end(struct diff *diff, enum side side, const char *name, GError **error);

/* Fills in each metric's changes. It fails if the recordings have no view in common. */
bool diff_compare(struct diff *diff, GError **error);

/* Compares again without samptrace's own events, if it had them, as it does for people. */
bool diff_leave_out_own(struct diff *diff, GError **error);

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

/* A word for each of the view's columns. */
static inline const uint64_t *change_key(const struct diff_view *view, const struct change *change)
{
	return interner_at(&view->rows, part_at(&view->parts, change->first_part)->row)->key;
}

static inline double change_difference(const struct change *change)
{
	return change->amounts[NEW] - change->amounts[OLD];
}

static inline double change_size(const struct change *change)
{
	return fabs(change_difference(change)) * change->weight;
}

static inline bool change_is_increase(const struct change *change)
{
	return change->significant && change_difference(change) > 0;
}

struct change_details change_details(const struct diff *diff, const struct diff_metric *metric,
				     const struct change *change);

/* Whether the tracepoint was armed in every recording that has the probe. */
bool diff_all_have(const struct diff *diff, const char *tracepoint);

/* The mean length of a side's recordings, or of their slices, in seconds. */
double diff_seconds(const struct diff *diff, enum side side);

/* What the amounts of @metric, or with NULL of most metrics, are per: "second", for one. */
const char *diff_per(const struct diff *diff, const struct diff_metric *metric);

/* For --check. It fails as EXIT_INCREASED, or as EXIT_FAILED if the comparison shows nothing. */
bool diff_check(struct diff *diff, double percent, GError **error);

#endif
