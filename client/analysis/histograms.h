/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ANALYSIS_HISTOGRAMS_H
#define ANALYSIS_HISTOGRAMS_H

#include "analysis/aggregate.h"

/* A table for the rows' first distributions, with a row for each power of two. */
struct table *histograms_new(const struct aggregate *aggregate);

/* @row is one of aggregate_fold()'s, and @place its place in the view's table, from 1. */
void histograms_add(struct table *table, const struct aggregate *aggregate,
		    const struct interned *row, size_t place);

#endif
