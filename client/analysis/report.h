/* SPDX-License-Identifier: GPL-2.0 */
/* A report: several views over one or more sources. */
#ifndef ANALYSIS_REPORT_H
#define ANALYSIS_REPORT_H

#include "analysis/aggregate.h"

struct report {
	struct query *query;
	struct aggregate aggregates[MAX_VIEWS];
	size_t count;
	struct run source; /* for the source being read to fill in */
	struct document document;
	struct report *companion; /* or NULL */
	bool is_companion;
};

/*
 * With no @view, it takes those that @probes feed and that can answer @query.
 * It fails, as wrong usage, if there is none.
 */
bool report_init(struct report *report, const struct view *view, uint64_t probes,
		 struct query *query, GError **error);
void report_clear(struct report *report);

/*
 * From now on @companion, whose query differs only in how rows are made, gets
 * the same sources. report_finish() adds its tables to those of @report.
 */
void report_add_companion(struct report *report, struct report *companion);

/* Before any event. It need not be one of the registered ones. */
void report_add_view(struct report *report, const struct view *view);

/* Drops all views but one. */
void report_keep_view(struct report *report, const struct view *view);

/* The probes that its views need. */
uint64_t report_probes(const struct report *report);
uint64_t report_borrowed_probes(const struct report *report);
/* With its companions. */
bool report_uses_cgroups(const struct report *report);
bool report_has_key(const struct report *report, enum key key);

/* For sources; the context is the report. */
void report_take(void *context, const struct event *event);
void report_take_total(void *context, const struct event *keys,
		       const struct samptrace_header *total);

void report_end_source(struct report *report);

/* Fills in the document. With @drop_unfed, views whose probes did not run are left out. */
void report_finish(struct report *report, bool drop_unfed);

#endif
