/* SPDX-License-Identifier: GPL-2.0 */
/* From rows to tables: cells, order and length. */
#ifndef ANALYSIS_TABULATE_H
#define ANALYSIS_TABULATE_H

#include "analysis/layout.h"

/* Adds the view's table and, with --interval, one that sums each interval. */
void tabulate(struct aggregate *aggregate, const struct run *run, GPtrArray *tables);

/* Largest first, by @column and then by @tie_column, which may be NULL. */
void table_sort(struct table *table, const char *column, const char *tie_column);
void table_keep_top(struct table *table, uint32_t top);

#endif
