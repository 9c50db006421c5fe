/* SPDX-License-Identifier: GPL-2.0 */
/* The columns of a view's table or its timeline, and the cells that a row has in them. */
#ifndef ANALYSIS_LAYOUT_H
#define ANALYSIS_LAYOUT_H

#include "analysis/rows.h"

/* Returns how many columns the keys have. */
size_t add_key_columns(struct table *table, const enum key *keys, size_t count);

/* Returns the cell after the keys' cells. */
struct cell *set_key_cells(struct cell *cells, const enum key *keys, const uint64_t *values,
			   size_t count, const struct key_context *context);

struct layout {
	const struct rows *rows;
	const struct view_column *measure;
	GArray *fields; /* what each column after the keys' is made of */
};

void layout_init(struct layout *layout, const struct rows *rows, const struct view_column *measure);
void layout_clear(struct layout *layout);

/* An empty table with these columns. */
struct table *layout_table(const struct layout *layout, const char *name);

/* Sets all the @cells of a row of such a table. */
void layout_fill(const struct layout *layout, const struct row *row, struct cell *cells);

/* Hides from people the columns that say nothing of the rows that @table has. */
void layout_choose_visible(const struct layout *layout, struct table *table);

#endif
