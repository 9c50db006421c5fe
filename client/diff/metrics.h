/* SPDX-License-Identifier: GPL-2.0 */
/* Which of a view's columns can be compared, and how. */
#ifndef DIFF_METRICS_H
#define DIFF_METRICS_H

#include "analysis/report.h"

struct diff_view;

struct diff_metric {
	const struct view_metric *about; /* the total that it is, or is a share of */
	const struct view_column *column;
	uint32_t part; /* if it is a share, the slots of that total which it counts; or 0 */
	const struct diff_view *view;
	GArray *changes; /* the largest first */
	bool is_measured; /* both sides know it for some row, if only as 0 */
};

/* Fills in the first three members. @name is any that --sort takes. */
bool metric_find(const struct view *view, const char *name, struct diff_metric *metric);

/* Fails with the reason unless some view of @report can compare @name. */
bool metric_check(const struct report *report, const char *name, GError **error);

/* The names in the arguments of --metric, or NULL on failure. The caller frees them. */
char **metrics_parse(const GPtrArray *lists, GError **error);

/* The sum of those of @sums that have a bit in @slots. */
struct sum sum_of_slots(const struct sum sums[MAX_SUMS], uint32_t slots);

static inline const char *metric_name(const struct diff_metric *metric)
{
	return metric->column->column.name;
}

static inline enum unit metric_unit(const struct diff_metric *metric)
{
	return metric->column->column.unit;
}

/* Whether it grows with time or work, and so is divided by that. */
static inline bool metric_is_flow(const struct diff_metric *metric)
{
	return !metric->part && !metric->column->column.is_level;
}

/* Whether it varies much from run to run, even where the work does not. */
static inline bool metric_is_timing(const struct diff_metric *metric)
{
	return metric->part || metric_unit(metric) == UNIT_NS || metric->about->timing;
}

#endif
