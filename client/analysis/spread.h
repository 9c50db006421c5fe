/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Spreads the time of a long event over the steps that it covers. A view knows nothing of it: what
 * it adds to its sums of times for such an event is taken out again, and goes to parts with
 * PART_AT_END and PART_SPREAD.
 */
#ifndef ANALYSIS_SPREAD_H
#define ANALYSIS_SPREAD_H

#include "analysis/part.h"

/* The metric of @column, if that is a time that adds up; or NULL. */
const struct view_metric *spread_metric(const struct view *view, const struct column *column);

/* NULL if the view has no such time. Free it with spread_free(). */
struct spread *spread_new(const struct view *view, const struct query *query);
void spread_free(struct spread *spread);

/* Comes before the view adds @event to @tally, whose part has @key. */
void spread_begin(struct spread *spread, const struct event *event, const struct part_key *key,
		  struct tally *tally);

/* Likewise for an event that ends after the slice of time. Returns a tally that is in no row. */
struct tally *spread_begin_late(struct spread *spread, const struct event *event,
				const struct part_key *key);

/* Where the times go. */
struct spread_sink {
	uint64_t step;
	struct tally *(*tally_at)(void *context, struct part_key *key);
	void *context;
};

/* Comes before the next of those. Returns false if the steps were too many to spread the event. */
bool spread_end(struct spread *spread, const struct spread_sink *sink);

#endif
