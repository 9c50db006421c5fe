/* SPDX-License-Identifier: GPL-2.0 */
/* Views without rows. They keep single events, and are not among those that can be named. */
#ifndef EXPLAIN_VIEWS_H
#define EXPLAIN_VIEWS_H

#include "analysis/view.h"

/* The longest stalls and their chains. The second is for a source that has all that it takes. */
extern const struct view stalls_view, page_stalls_view;

/* For --format trace: the events of @probes that have a length. Good until the next call. */
const struct view *timeline_view(uint64_t probes);

#endif
