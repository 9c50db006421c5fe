// SPDX-License-Identifier: GPL-2.0
#include "diff/significance.h"

#include <math.h>
#include <stdlib.h>

#define BISECTIONS 50
#define Z_975 1.959964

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
	return sum_value(&side->sum) / side->exposure.amount;
}

static double ratio_or_zero(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

static double relative_variance(struct exposure exposure)
{
	return exposure.variance / (exposure.amount * exposure.amount);
}

/* Half the width of its interval, on the scale of logarithms. */
static double spread_of(struct exposure exposure)
{
	return Z_975 * sqrt(relative_variance(exposure));
}

struct cell exposure_cell(struct exposure exposure)
{
	struct cell cell = number_cell(exposure.amount);

	cell.low /= exp(spread_of(exposure));
	cell.high *= exp(spread_of(exposure));
	return cell;
}

/* The errors are independent, so on the scale of logarithms they add as squares. */
static double limit_per(double value, double limit, double spread, double side)
{
	if (!spread)
		return limit;
	if (value <= 0 || limit <= 0)
		return limit * exp(side * spread);
	return value * exp(side * hypot(log(limit / value), spread));
}

struct cell cell_per(struct cell cell, struct exposure exposure)
{
	double spread = spread_of(exposure);

	cell.low = limit_per(cell.value, cell.low, spread, -1) / exposure.amount;
	cell.high = limit_per(cell.value, cell.high, spread, 1) / exposure.amount;
	cell.value /= exposure.amount;
	return cell;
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

/*
 * The parts stay apart, or many exact events would hide how few the samples are.
 * @doubt is the relative variance of @factor; each part bears its share of that.
 */
static void add_side(struct gamma_sum *gammas, const struct sum *sum, double unseen, double factor,
		     double doubt)
{
	const double means[] = { sum->exact, sum->scaled, unseen };
	const double variances[] = { sum->exact_squares, sum->variance + sum->scaled_squares,
				     unseen * unseen };
	double total = sum_value(sum) + unseen;

	for (size_t i = 0; i < G_N_ELEMENTS(means); i++)
		add_gamma(gammas, means[i],
			  variances[i] + doubt * (variances[i] + means[i] * total), factor);
}

/*
 * With one weight to a side, this is the exact binomial test of two Poisson counts.
 * Each sum is in effect multiplied by the other side's exposure, and takes on its
 * error. The higher side's exposure is credited with one more sample too.
 */
double p_sampling(const struct evidence sides[2], const struct test_plan *plan)
{
	bool grew = amount(&sides[1]) > amount(&sides[0]);
	const struct evidence *low = &sides[!grew], *high = &sides[grew];
	double unseen = unseen_worth(low, high, plan);
	double doubt = relative_variance(high->exposure);
	struct gamma_sum difference = { 0 };

	if (unseen <= 0)
		return 1;
	add_side(&difference, &low->sum, unseen, plan->leeway * (1 + doubt) / low->exposure.amount,
		 doubt);
	add_side(&difference, &high->sum, 0, -1 / high->exposure.amount,
		 relative_variance(low->exposure));
	return MIN(1, 2 * chance_positive(&difference));
}

/* A count as so many samples of equal worth, with its mean and variance. */
struct samples {
	double count, worth;
};

static struct samples as_samples(const struct evidence *side, bool one_more)
{
	const struct sum *sum = &side->sum;
	double more = one_more ? MAX(side->max_rate, sample_worth(sum)) : 0;
	double mean = sum_value(sum) + more;
	double variance = sum->exact_squares + sum->variance + sum->scaled_squares + more * more;

	return (struct samples){ ratio_or_zero(mean * mean, variance),
				 ratio_or_zero(variance, mean) };
}

/* The logarithm of the ratio of the odds, once @moved samples have gone to the first pair. */
static double log_odds_ratio(const struct samples table[4], double moved)
{
	double sum = 0;

	for (size_t i = 0; i < 2; i++)
		sum += log((table[2 + i].count - moved) * table[2 + i].worth) -
		       log((table[i].count + moved) * table[i].worth);
	return sum;
}

/*
 * The likelihood-ratio test of a 2 by 2 table. The two counts that are too low for
 * equal odds get one more sample each, which makes it close to Fisher's exact test.
 */
double p_shares(const struct evidence parts[2], const struct evidence rests[2], double leeway)
{
	bool grew = sum_value(&parts[1].sum) * sum_value(&rests[0].sum) >
		    sum_value(&parts[0].sum) * sum_value(&rests[1].sum);
	const struct samples table[] = {
		as_samples(&parts[!grew], true),
		as_samples(&rests[grew], true),
		as_samples(&parts[grew], false),
		as_samples(&rests[!grew], false),
	};
	double moved = 0, too_many = MIN(table[2].count, table[3].count), depth = 0;

	if (!too_many || log_odds_ratio(table, 0) <= log(leeway))
		return 1;
	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (moved + too_many) / 2;

		*(log_odds_ratio(table, middle) > log(leeway) ? &moved : &too_many) = middle;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		depth -= table[i].count * log1p((i < 2 ? moved : -moved) / table[i].count);
	return erfc(sqrt(MAX(depth, 0)));
}

void evidence_add_run(struct evidence *evidence, const struct sum *sum, struct exposure exposure)
{
	double value = sum_value(sum) / exposure.amount, step = value - evidence->mean;

	sum_merge(&evidence->sum, sum);
	exposure_add(&evidence->exposure, exposure);
	evidence->mean += step / ++evidence->runs;
	evidence->deviations += step * (value - evidence->mean);
	evidence->sampling_variance += (sum->variance + value * value * exposure.variance) /
				       (exposure.amount * exposure.amount);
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
