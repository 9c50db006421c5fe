/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that show views have in common, and what each format asks of them. */
#ifndef CMD_VIEWING_H
#define CMD_VIEWING_H

#include "analysis/report.h"
#include "cmd/options.h"
#include "diff/diff.h"
#include "source/naming.h"

/* The view of this name, or NULL. */
const struct view *parse_view(const char *name, GError **error);

/* Fills in what follows from the options, and refuses what contradicts itself. */
bool complete_query(struct options *options, GError **error);

/* What stands between one source and @report. */
struct naming *naming_for_report(struct report *report, struct user_store *debug_files);

/* Reads one recording into @report as a source. */
bool read_recording(struct report *report, const char *path, struct user_store *debug_files,
		    GError **error);

#define MAX_COMPANIONS 4

/* Zeroed, there are none. */
struct companions {
	struct query queries[MAX_COMPANIONS];
	struct report reports[MAX_COMPANIONS];
	size_t count;
};

/* These refuse, before anything is read, what the format cannot show. */
bool check_format(const struct options *options, GError **error);
bool check_measure(const struct report *report, const struct format *format, GError **error);
bool check_diff_format(const struct options *options, char **metrics, GError **error);

/* Whether the format needs stacks that --by did not ask for. */
bool wants_stacks(const struct options *options);

/* Makes report's query give the rows that the format needs. */
void shape_query(struct options *options);

/* The same events in other rows. It borrows the filter of @query. */
struct query companion_query(const struct query *query, enum grouping grouping);

/* Gives @report the companions that the format needs. Clear them whatever the result. */
bool companions_init(struct companions *companions, struct report *report, const struct view *view,
		     uint64_t probes, const struct format *format, GError **error);
void companions_clear(struct companions *companions);

/* A profile has room for one view. These keep the first that was fed, and warn of the others. */
void keep_one_view(struct report *report, const struct options *options, uint64_t probes);
void keep_one_comparison(struct document *document, const struct diff *diff,
			 const struct format *format);

/* Adds a warning for whatever a table would mention and the format has no place for. */
void warn_of_omissions(struct document *document, const struct format *format);

#endif
