// SPDX-License-Identifier: GPL-2.0
#include "diff/significance.h"

#include <math.h>
#include <stdlib.h>

#define BISECTIONS 50

/* A sum of independent gamma variables. A negative scale subtracts one. */
struct gamma_sum {
	struct {
		double shape, scale;
	} terms[5];
	size_t count;
};

/* Adds the variable with @mean and @variance, times @factor. */
static void add_gamma(struct gamma_sum *sum, double mean, double variance, double factor)
{
	if (mean <= 0 || variance <= 0)
		return;
	sum->terms[sum->count].shape = mean * mean / variance;
	sum->terms[sum->count++].scale = factor * variance / mean;
}

/* Of the cumulant generating function. */
static double slope_at(const struct gamma_sum *sum, double t)
{
	double slope = 0;

	for (size_t i = 0; i < sum->count; i++)
		slope += sum->terms[i].shape * sum->terms[i].scale / (1 - sum->terms[i].scale * t);
	return slope;
}

static double saddlepoint(const struct gamma_sum *sum)
{
	double low = 0, high = INFINITY;

	for (size_t i = 0; i < sum->count; i++) {
		if (sum->terms[i].scale > 0)
			high = MIN(high, 1 / sum->terms[i].scale);
	}
	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (low + high) / 2;

		if (slope_at(sum, middle) < 0)
			low = middle;
		else
			high = middle;
	}
	return low;
}

/*
 * The chance that @sum is above 0, or 1/2 if that is about as likely as not. It is
 * Barndorff-Nielsen's saddlepoint formula, which keeps its relative accuracy
 * far out in the tail, where a test among thousands is decided.
 */
static double chance_positive(const struct gamma_sum *sum)
{
	double t = saddlepoint(sum), depth = 0, curvature = 0, root;

	for (size_t i = 0; i < sum->count; i++) {
		double step = sum->terms[i].scale * t;

		depth += sum->terms[i].shape * log1p(-step);
		curvature += sum->terms[i].shape * pow(step / (1 - step), 2);
	}
	if (depth < 1e-6)
		return 0.5;
	root = sqrt(2 * depth);
	return erfc((root + log(sqrt(curvature) / root) / root) / M_SQRT2) / 2;
}

static double amount(const struct evidence *side)
{
	return sum_value(&side->sum) / side->exposure;
}

static double ratio_or_zero(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

/* What a sample stands for, on average over the total that the samples make. */
static double sample_worth(const struct sum *sum)
{
	return ratio_or_zero(sum->variance + sum->scaled_squares, sum->scaled);
}

/*
 * What one more sample on the @low side could stand for. If nothing has changed,
 * that side has missed events like those that the @high side saw.
 */
static double unseen_worth(const struct evidence *low, const struct evidence *high,
			   const struct test_plan *plan)
{
	double exact = ratio_or_zero(high->sum.exact_squares, high->sum.exact);
	double scaled = ratio_or_zero(high->sum.scaled_squares, high->sum.scaled);
	double sparser = MAX(1, (double)low->max_rate / high->min_rate);
	double worth = MIN(scaled * low->max_rate, sample_worth(&high->sum) * sparser);

	if (plan->is_count)
		return MAX(low->max_rate, sample_worth(&low->sum));
	/* At any other rate, a weight of 1 marks an event of a kind that is always taken. */
	if (high->min_rate == 1)
		worth = MAX(worth, exact * low->max_rate);
	if (plan->most)
		worth = MIN(worth, plan->most);
	return MAX(MAX(worth, exact), sample_worth(&low->sum));
}

/* The parts stay apart, or many exact events would hide how few the samples are. */
static void add_side(struct gamma_sum *gammas, const struct sum *sum, double factor)
{
	add_gamma(gammas, sum->exact, sum->exact_squares, factor);
	add_gamma(gammas, sum->scaled, sum->variance + sum->scaled_squares, factor);
}

/* With one weight to a side, this is the exact binomial test of two Poisson counts. */
double p_sampling(const struct evidence sides[2], const struct test_plan *plan)
{
	bool grew = amount(&sides[1]) > amount(&sides[0]);
	const struct evidence *low = &sides[!grew], *high = &sides[grew];
	double unseen = unseen_worth(low, high, plan);
	struct gamma_sum difference = { 0 };

	if (unseen <= 0)
		return 1;
	add_side(&difference, &low->sum, plan->leeway / low->exposure);
	add_gamma(&difference, unseen, unseen * unseen, plan->leeway / low->exposure);
	add_side(&difference, &high->sum, -1 / high->exposure);
	return MIN(1, 2 * chance_positive(&difference));
}

void evidence_add_run(struct evidence *evidence, const struct sum *sum, double exposure)
{
	double value = sum_value(sum) / exposure, step = value - evidence->mean;

	sum_merge(&evidence->sum, sum);
	evidence->exposure += exposure;
	evidence->mean += step / ++evidence->runs;
	evidence->deviations += step * (value - evidence->mean);
	evidence->sampling_variance += sum->variance / (exposure * exposure);
}

static double variance_between(const struct evidence *side)
{
	return side->runs > 1 ? side->deviations / (side->runs - 1) : 0;
}

/*
 * The side with fewer recordings is taken to vary at least as the other does.
 * Two or three often agree by luck, and Welch's test would then credit them with
 * the other side's degrees of freedom.
 */
static double variance_of_mean(const struct evidence *side, const struct evidence *other)
{
	double variance = MAX(variance_between(side), side->sampling_variance / side->runs);

	if (side->runs < other->runs)
		variance = MAX(variance, variance_between(other));
	return variance / side->runs;
}

double p_between_runs(const struct evidence sides[2])
{
	double a = variance_of_mean(&sides[0], &sides[1]),
	       b = variance_of_mean(&sides[1], &sides[0]);
	double step = sides[1].mean - sides[0].mean;
	double freedom = sides[0].runs + sides[1].runs - 2;

	/* With unequal durations, the recordings can point one way and their total the other. */
	if (step * (amount(&sides[1]) - amount(&sides[0])) <= 0)
		return 1;
	if (a + b == 0)
		return 0;
	if (sides[0].runs > 1 && sides[1].runs > 1)
		freedom =
			pow(a + b, 2) / (a * a / (sides[0].runs - 1) + b * b / (sides[1].runs - 1));
	return student_tails(step / sqrt(a + b), freedom);
}

/* Regularized, by its hypergeometric series, which needs @x well below 1. */
static double incomplete_beta(double x, double a, double b)
{
	double term = 1, series = 1;

	for (int n = 0; term > series * 1e-15; n++) {
		term *= x * (a + b + n) / (a + 1 + n);
		series += term;
	}
	return series / a * exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b));
}

double student_tails(double t, double freedom)
{
	double x = freedom / (freedom + t * t);

	return x < 0.99 ? incomplete_beta(x, freedom / 2, 0.5) :
			  1 - incomplete_beta(1 - x, 0.5, freedom / 2);
}

static int ascending(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

double holm_limit(double *p_values, size_t count)
{
	size_t passed = 0;

	if (count)
		qsort(p_values, count, sizeof(*p_values), ascending);
	while (passed < count && p_values[passed] * (double)(count - passed) <= FAMILY_LEVEL)
		passed++;
	return passed ? p_values[passed - 1] : -1;
}
