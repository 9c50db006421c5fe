/* SPDX-License-Identifier: GPL-2.0 */
/* Single events that are worth a line of their own: the longest, and those still going on. */
#ifndef ANALYSIS_LISTS_H
#define ANALYSIS_LISTS_H

#include "analysis/aggregate.h"

/* These are for a view that has a listing, and apply its filters themselves. */
void lists_take_ended(struct aggregate *aggregate, const struct event *event);
void lists_take_waiting(struct aggregate *aggregate, const struct event *event);

/* These are for any. */
void lists_add_tables(struct aggregate *aggregate, GPtrArray *tables);
void lists_free(struct lists *lists);

#endif
