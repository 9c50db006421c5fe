/* SPDX-License-Identifier: GPL-2.0 */
/* From rows to tables: cells, order and length. */
#ifndef ANALYSIS_TABULATE_H
#define ANALYSIS_TABULATE_H

#include "analysis/aggregate.h"

/* Adds the view's table and, with --interval, one that sums each interval. */
void tabulate(const struct aggregate *aggregate, const struct run *run, GPtrArray *tables);

/* Returns how many columns the keys have. */
size_t add_key_columns(struct table *table, const enum key *keys, size_t count);

/* Returns the cell after the keys' cells. */
struct cell *set_key_cells(struct cell *cells, const enum key *keys, const uint64_t *values,
			   size_t count, const struct key_context *context);

/* Largest first, by @column and then by @tie_column, which may be NULL. */
void table_sort(struct table *table, const char *column, const char *tie_column);
void table_keep_top(struct table *table, uint32_t top);

#endif
