// SPDX-License-Identifier: GPL-2.0
#include "analysis/estimate.h"
#include "coverage.h"

#define RUNS 4000

static const uint32_t rates[] = { 2, 16, 128, 1000 };

static struct sum samples_of(uint32_t count, uint32_t weight)
{
	struct sum sum = { 0 };

	while (count--)
		sum_add(&sum, weight, 1);
	return sum;
}

static void sums_are_weighed(void **state)
{
	struct sum sum = { 0 };

	sum_add(&sum, 1, 7);
	sum_add(&sum, 4, 10);
	sum_add_exact(&sum, 2, 5);
	assert_int_equal(sum.samples, 4);
	assert_exactly(sum_value(&sum), 52);
	assert_exactly(sum.variance, 1200);

	sum_merge_total(&sum, &(struct samptrace_sum){ 3, 8, 100, { (1 << 20) - 1200, 2 } });
	assert_int_equal(sum.samples, 7);
	assert_exactly(sum.exact, 20);
	assert_exactly(sum.scaled, 140);
	assert_exactly(sum.variance, 0x1p65 + 0x1p20);
}

static void rate_one_is_exact(void **state)
{
	for (uint32_t count = 0; count < 4; count++) {
		struct sum sum = samples_of(count, 1);
		struct cell cell = sum_estimate(&sum, 0);

		assert_true(holds(cell, count));
		assert_exactly(cell.high, cell.low);
	}
}

/* At a high rate the samples are Poisson, whose exact limits are tabulated. */
static void limits_are_poisson_ones(void **state)
{
	static const struct {
		uint32_t samples;
		double low, high;
	} limits[] = { { 0, 0, 3.689 },
		       { 1, 0.025, 5.572 },
		       { 3, 0.619, 8.767 },
		       { 10, 4.795, 18.39 },
		       { 100, 81.36, 121.63 } };

	for (EACH(limit, limits)) {
		struct sum sum = samples_of(limit->samples, 1000000);
		struct cell cell = sum_estimate(&sum, 999999);

		assert_near(cell.low / 1e6, limit->low, 0.025);
		assert_near(cell.high / 1e6, limit->high, 0.025);
	}
}

/* Not simulated: it adds up the binomial chance of every outcome. */
static double exact_coverage(uint32_t count, uint32_t rate)
{
	double chance = pow(1 - 1.0 / rate, count), held = 0, rest = 1;
	struct sum sum = { 0 };

	for (uint32_t taken = 0; taken <= count && rest > 1e-6; taken++) {
		held += holds(sum_estimate(&sum, rate - 1), count) ? chance : 0;
		rest -= chance;
		chance *= (double)(count - taken) / (taken + 1) / (rate - 1);
		sum_add(&sum, rate, 1);
	}
	return 100 * held;
}

static void small_counts_are_covered(void **state)
{
	static const uint32_t all_rates[] = { 2, 3, 4, 16, 128, 1000 };

	for (EACH(rate, all_rates)) {
		double least = 100;

		for (uint32_t count = 0; count <= 10 * *rate; count++)
			least = fmin(least, exact_coverage(count, *rate));
		for (uint32_t count = 10 * *rate; count <= 100 * *rate; count += 1 + *rate / 8)
			least = fmin(least, exact_coverage(count, *rate));
		print_message("0 to %u events, 1 in %u: at least %.2f%%\n", 100 * *rate, *rate,
			      least);
		assert_between(least, 93, 100);
	}
}

static void large_counts_are_not_overcovered(void **state)
{
	for (EACH(rate, rates)) {
		double least = 100, most = 0;

		for (uint32_t count = 100 * *rate; count <= 500 * *rate; count += 3 * *rate + 1) {
			double coverage = exact_coverage(count, *rate);

			least = fmin(least, coverage);
			most = fmax(most, coverage);
		}
		print_message("100 to 500 samples, 1 in %u: %.2f to %.2f%%\n", *rate, least, most);
		assert_between(least, 93, 97);
		assert_between(most, 93, 97);
	}
}

static uint32_t held_across_change(uint32_t before, uint32_t first, uint32_t after, uint32_t second)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint32_t held = 0;

	for (int run = 0; run < RUNS; run++) {
		struct sum sum = samples_of(draw_samples(random, before, first), first);
		struct sum later = samples_of(draw_samples(random, after, second), second);

		sum_merge(&sum, &later);
		held += holds(sum_estimate(&sum, MAX(first, second) - 1), before + after);
	}
	return held;
}

static void rate_changes_are_covered(void **state)
{
	assert_true(covers("from 1", 128, held_across_change(50, 1, 20000, 128), RUNS, 97));
	assert_true(covers("from 16", 128, held_across_change(3000, 16, 20000, 128), RUNS, 97));
	assert_true(covers("from 1000", 2, held_across_change(150000, 1000, 200, 2), RUNS, 97));
	assert_true(covers("few from 1000", 2, held_across_change(900, 1000, 200, 2), RUNS, 100));
	assert_true(covers("few from 1", 128, held_across_change(20, 1, 300, 128), RUNS, 100));
}

static void shares_of_exact_counts(void **state)
{
	struct cell quarter = share_estimate(number_cell(1), number_cell(3));
	struct cell ranged = share_estimate(
		number_cell(100), (struct cell){ true, .value = 300, .low = 100, .high = 900 });

	assert_true(holds(quarter, 25));
	assert_exactly(quarter.low, quarter.high);
	assert_near(ranged.low, 10, 1e-9);
	assert_near(ranged.high, 50, 1e-9);
	assert_exactly(share_estimate(number_cell(5), number_cell(0)).low, 100);
	assert_exactly(share_estimate(number_cell(0), number_cell(5)).high, 0);
	assert_false(share_estimate(number_cell(0), number_cell(0)).known);
	assert_false(share_estimate(NO_CELL, number_cell(1)).known);
}

static struct cell estimate_of(GRand *random, uint32_t count, uint32_t rate)
{
	struct sum sum = samples_of(draw_samples(random, count, rate), rate);

	return sum_estimate(&sum, rate - 1);
}

static uint32_t shares_held(uint32_t part, uint32_t part_rate, uint32_t rest, uint32_t rate)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	uint32_t held = 0;

	for (int run = 0; run < RUNS; run++) {
		struct cell waits = estimate_of(random, part, part_rate);
		struct cell share = share_estimate(waits, estimate_of(random, rest, rate));

		assert_between(share.low, 0, 100);
		assert_between(share.high, 0, 100);
		/* With no sample of either, it claims nothing. */
		held += !share.known || holds(share, 100 * ((double)part / (part + rest)));
	}
	return held;
}

/* By stack, waits are sampled too. */
static void shares_are_covered(void **state)
{
	bool ok = true;

	for (EACH(rate, rates)) {
		uint32_t n = *rate;

		ok &= covers("share, exact waits", n, shares_held(50, 1, 150 * n, n), RUNS, 97);
		ok &= covers("share, sampled waits", n, shares_held(80 * n, n, 120 * n, n), RUNS,
			     97);
		ok &= covers("share, few exact", n, shares_held(3, 1, 3 * n, n), RUNS, 100);
		ok &= covers("share, few sampled", n, shares_held(2 * n, n, 5 * n, n), RUNS, 100);
	}
	assert_true(ok);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sums_are_weighed),
		cmocka_unit_test(rate_one_is_exact),
		cmocka_unit_test(limits_are_poisson_ones),
		cmocka_unit_test(small_counts_are_covered),
		cmocka_unit_test(large_counts_are_not_overcovered),
		cmocka_unit_test(rate_changes_are_covered),
		cmocka_unit_test(shares_of_exact_counts),
		cmocka_unit_test(shares_are_covered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
