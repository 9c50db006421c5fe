/* SPDX-License-Identifier: GPL-2.0 */
/* Single waits worth a line of their own: those still going on, and the worst. */
#ifndef ANALYSIS_WAIT_LISTS_H
#define ANALYSIS_WAIT_LISTS_H

#include "analysis/aggregate.h"

/* They live in the aggregate's state. */
void wait_lists_take(struct aggregate *aggregate, const struct event *event);
void wait_lists_add_tables(struct aggregate *aggregate, GPtrArray *tables);
void wait_lists_free(void *state);

#endif
