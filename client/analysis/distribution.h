/* SPDX-License-Identifier: GPL-2.0 */
/* How durations are spread: exact extremes, and a histogram good to 1.6%. */
#ifndef ANALYSIS_DISTRIBUTION_H
#define ANALYSIS_DISTRIBUTION_H

#include "model/table.h"

struct bucket {
	uint64_t start; /* the least value in it */
	double weight;
	double scaled, variance; /* of the part of it that comes from sampling */
};

/* In order, and only those in use. Most rows have one, which a GArray would make thrice as large. */
struct buckets {
	uint32_t len, room;
	struct bucket at[];
};

/* Zeroed, it is empty. */
struct distribution {
	bool any;
	bool only_extremes; /* nobody will ask for more */
	uint64_t min, max;
	struct buckets *buckets; /* NULL if only extremes were added */
};

void distribution_add(struct distribution *distribution, uint64_t value, uint32_t weight);
void distribution_add_extremes(struct distribution *distribution, uint64_t min, uint64_t max);
void distribution_merge(struct distribution *distribution, const struct distribution *other);
void distribution_clear(struct distribution *distribution);

struct cell distribution_min(const struct distribution *distribution);
struct cell distribution_max(const struct distribution *distribution);
struct cell distribution_percentile(const struct distribution *distribution, double percent);

#endif
