/* SPDX-License-Identifier: GPL-2.0 */
/* Adds an aggregate's parts up into rows, one row at a time. */
#ifndef ANALYSIS_ROWS_H
#define ANALYSIS_ROWS_H

#include "analysis/aggregate.h"

/* Those of a view's table or, without @sort, of its timeline. */
struct rows {
	const struct aggregate *aggregate;
	const struct run *run;
	const struct view_column *sort; /* it chooses a row's top caller */
	size_t key_count;
	GPtrArray *parts; /* those of a row are neighbours */
	bool lacks_own;
};

/* The sums of some parts, with a long event's time where it ended, and spread over its steps. */
struct amounts {
	struct tally booked;
	struct tally spread; /* without distributions; only if the aggregate spreads */
};

struct row {
	uint64_t key[KEYS];
	size_t arrival; /* the number of its first part */
	struct amounts amounts;
	bool is_own; /* all of it is samptrace's */
	uint32_t top_caller;
	struct cell top_share; /* in percent */
};

void rows_init(struct rows *rows, const struct aggregate *aggregate, const struct run *run,
	       const struct view_column *sort);
void rows_clear(struct rows *rows);

/* Makes the row whose parts start at @place, and returns the next one's. Clear @row afterwards. */
size_t rows_read(const struct rows *rows, size_t place, struct row *row);
void row_clear(struct row *row);

/* Whether a timeline has the step that starts at @time even if nothing happened in it. */
bool rows_have_step(const struct rows *rows, uint64_t time);

/* Makes such a row. */
void rows_read_empty(const struct rows *rows, uint64_t time, struct row *row);

struct row_facts row_facts(const struct rows *rows, const struct row *row);

/* @facts are the row's. Times that add up are spread over their steps if @spread is true. */
struct cell row_cell(const struct rows *rows, const struct amounts *amounts,
		     const struct row_facts *facts, const struct view_column *column, bool spread);

#endif
