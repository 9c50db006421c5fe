/* SPDX-License-Identifier: GPL-2.0 */
/* Whether two amounts differ by more than chance. docs/diff.md has the reasoning. */
#ifndef DIFF_SIGNIFICANCE_H
#define DIFF_SIGNIFICANCE_H

#include "analysis/estimate.h"

/* The chance that a diff of two equal workloads flags anything at all. */
#define FAMILY_LEVEL 0.05

/* What a sum is divided by: seconds, recordings, or a count that may itself be an estimate. */
struct exposure {
	double amount, variance;
};

static inline void exposure_add(struct exposure *total, struct exposure more)
{
	total->amount += more.amount;
	total->variance += more.variance;
}

/* With its 95% interval. */
struct cell exposure_cell(struct exposure exposure);

/* @cell over @exposure, with an interval that allows for the errors of both. */
struct cell cell_per(struct cell cell, struct exposure exposure);

/* One side's part in one row and metric. Start it zeroed, and set the rates. */
struct evidence {
	struct sum sum;
	struct exposure exposure;
	uint32_t min_rate, max_rate; /* of sampling; 1 if every event is seen */

	/* Of the recordings' own amounts, each divided by its own exposure. */
	unsigned int runs;
	double mean, deviations; /* the sum of the squares of those */
	double sampling_variance; /* summed */
};

void evidence_add_run(struct evidence *evidence, const struct sum *sum, struct exposure exposure);

struct test_plan {
	bool is_count;
	double most; /* as in struct view_metric */
	double leeway; /* amounts within this factor of each other count as equal; at least 1 */
};

/* These return a two-sided p-value. This one is against sampling and the chance of arrival. */
double p_sampling(const struct evidence sides[2], const struct test_plan *plan);

/* The same for the share that the counts @parts have of themselves and @rests. */
double p_shares(const struct evidence parts[2], const struct evidence rests[2], double leeway);

/* Against the variation between recordings. One side at least must have several. */
double p_between_runs(const struct evidence sides[2]);

/* Holm's method: the p-values up to the result are significant. Sorts @p_values. */
double holm_limit(double *p_values, size_t count);

/* The chance that Student's t with @freedom degrees is further from 0 than @t. */
double student_tails(double t, double freedom);

#endif
