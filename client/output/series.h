/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which rows of a document become counters, and at what values. A scrape of the totals remembers
 * that for the next one with the same options, so that series stay and no counter falls.
 */
#ifndef OUTPUT_SERIES_H
#define OUTPUT_SERIES_H

#include "model/table.h"

#define SERIES_DIRECTORY "/run/samptrace"

/* A name that has been among the top ones stays, up to this many times as many. */
#define SERIES_KEPT_FACTOR 4

typedef struct series series_t;

/*
 * Call it before the totals are read, so that what it remembers is never later than they are. With
 * no @directory it remembers nothing. @scope may be NULL, and a @top of 0 takes all.
 */
struct series *series_new(const char *directory, const char *scope, uint32_t top);
void series_free(struct series *series);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(series_t, series_free)

/* The tables have all their rows, the largest first. @reset_time changes when counters may fall. */
void series_steady(struct series *series, uint64_t reset_time, struct document *document);

#endif
