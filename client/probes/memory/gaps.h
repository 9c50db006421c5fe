/* SPDX-License-Identifier: GPL-2.0 */
/* Says why a process's figures in the memory view differ. Both functions take that view's table. */
#ifndef PROBES_MEMORY_GAPS_H
#define PROBES_MEMORY_GAPS_H

#include "model/table.h"

/* Sets of pids, whose resident bytes include more than they have touched during the watch. */
struct gap_doubts {
	GHashTable *forked;
	GHashTable *uncounted_before;
};

/* Adds to the footnote. */
void explain_gaps(struct table *table, const struct gap_doubts *doubts);

/* What was there before the watch. */
struct table *make_before_table(const struct table *table);

#endif
