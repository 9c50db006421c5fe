/* SPDX-License-Identifier: GPL-2.0 */
/* A table for the rows' first distributions, with a row for each power of two. */
#ifndef ANALYSIS_HISTOGRAMS_H
#define ANALYSIS_HISTOGRAMS_H

#include "analysis/rows.h"

/* NULL if the view has nothing to make them of. */
struct table *histograms_new(const struct aggregate *aggregate);

/* @place is that of @row in the view's table, from 1. */
void histograms_add(struct table *table, const struct aggregate *aggregate, const struct row *row,
		    size_t place);

#endif
