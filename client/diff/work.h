/* SPDX-License-Identifier: GPL-2.0 */
/* For --per: counts the events of each recording that stand for its work. */
#ifndef DIFF_WORK_H
#define DIFF_WORK_H

#include "diff/metrics.h"
#include "diff/significance.h"

struct work {
	const struct view *view;
	const char *name; /* of the events that count, or NULL for all */
	char *label; /* VIEW or VIEW:NAME */
	struct diff_metric metric;
	struct query query;
	struct report report;
	uint64_t probes; /* that counted it in the first recording */
	struct exposure count; /* in the last one */
};

/* It borrows the slice of @query, and its filters on tasks. Clear @work whatever the result. */
bool work_init(struct work *work, const struct view *view, const char *name,
	       const struct query *query, GError **error);
void work_clear(struct work *work);

/* Between these two, @report reads the recording at @path. */
bool work_begin(struct work *work, struct report *report, GError **error);
bool work_end(struct work *work, const char *path, GError **error);

#endif
