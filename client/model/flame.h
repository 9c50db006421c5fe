/* SPDX-License-Identifier: GPL-2.0 */
/* Rows as paths from a root, and tables of paths whose size is bounded whatever the rows. */
#ifndef MODEL_FLAME_H
#define MODEL_FLAME_H

#include "model/table.h"

/* Ends a path that stands for all the thin ones that start as it does. */
#define MERGED_NAME "[merged]"

/* Fills @frames, outermost first: a marker for each of the row's keys, and then its stack. */
void row_path(const struct table *table, const struct cell *cells, GArray *frames);

struct flame;

/*
 * For rows with the columns of @table, which need not hold them and must outlive the flame. It keeps
 * the columns that add up, a diff's amounts and, with ROLE_ROWS_BY_TIME, all that are not hidden.
 * With the roles by time, the first column is the time, which is no part of a path, and levels go.
 */
struct flame *flame_new(const struct table *table);
void flame_add(struct flame *flame, const struct cell *cells);

/*
 * Frees @flame. The new table has the role, the view and the measure of the first. Its columns
 * are "path", the time if there is one, and those that were kept; its rows are in the paths' order.
 * An estimate has infinite bounds.
 */
struct table *flame_finish(struct flame *flame);

#endif
