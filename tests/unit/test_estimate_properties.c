// SPDX-License-Identifier: GPL-2.0
/* What holds for any samples. How often the intervals cover the truth is in test_estimate.c. */
#include "analysis/distribution.h"
#include "analysis/estimate.h"
#include "checks.h"
#include "property.h"

#define ROUNDS 2000
#define MOST_SAMPLES 100

#define assert_close(value, wanted) assert_near(value, wanted, fabs(wanted) * 1e-9)

struct samples {
	size_t count;
	uint32_t weights[MOST_SAMPLES];
	uint64_t values[MOST_SAMPLES];
};

/* Of every magnitude, and with none or one sample as likely as many. */
static struct samples random_samples(GRand *random)
{
	struct samples samples = { MOST_SAMPLES >> random_below(random, 8) };
	uint32_t weight_bits = random_below(random, 33), value_bits = random_below(random, 65);

	for (size_t i = 0; i < samples.count; i++) {
		samples.weights[i] =
			random_bits(random, random_below(random, weight_bits + 1)) ?: 1;
		samples.values[i] = random_bits(random, random_below(random, value_bits + 1));
	}
	return samples;
}

static struct sum sum_of(const struct samples *samples, double scale)
{
	struct sum sum = { 0 };

	for (size_t i = 0; i < samples->count; i++)
		sum_add(&sum, samples->weights[i], scale * samples->values[i]);
	return sum;
}

static double random_unseen(GRand *random)
{
	return random_bits(random, random_below(random, 21));
}

static struct cell random_estimate(GRand *random)
{
	struct samples samples = random_samples(random);
	struct sum sum = sum_of(&samples, 1);

	return sum_estimate(&sum, random_unseen(random));
}

static void assert_same_estimate(struct cell cell, struct cell wanted, double scale)
{
	assert_close(cell.value, wanted.value * scale);
	assert_close(cell.low, wanted.low * scale);
	assert_close(cell.high, wanted.high * scale);
}

static void an_interval_holds_its_estimate(void **state)
{
	g_autoptr(GRand) random = seeded_random();

	for (int round = 0; round < ROUNDS; round++) {
		struct samples samples = random_samples(random);
		struct sum sum = sum_of(&samples, 1);
		double unseen = random_unseen(random);
		struct cell cell = sum_estimate(&sum, unseen);

		assert_between(cell.low, sum.exact, cell.value);
		assert_between(cell.high, cell.value, G_MAXDOUBLE);
		/* More that could have been missed never lowers the upper limit. */
		assert_between(sum_estimate(&sum, 2 * unseen).high, cell.high * (1 - 1e-9),
			       G_MAXDOUBLE);
	}
}

static void the_unit_does_not_matter(void **state)
{
	g_autoptr(GRand) random = seeded_random();

	for (int round = 0; round < ROUNDS; round++) {
		struct samples samples = random_samples(random);
		double unseen = random_unseen(random), scale = 1 + random_below(random, 1000000);
		struct sum sum = sum_of(&samples, 1), scaled = sum_of(&samples, scale);

		assert_same_estimate(sum_estimate(&scaled, unseen * scale),
				     sum_estimate(&sum, unseen), scale);
	}
}

static void merged_parts_give_the_estimate_of_the_whole(void **state)
{
	g_autoptr(GRand) random = seeded_random();

	for (int round = 0; round < ROUNDS; round++) {
		struct samples samples = random_samples(random);
		struct sum whole = sum_of(&samples, 1), parts[4] = { 0 }, merged = { 0 };

		for (size_t i = samples.count; i--;)
			sum_add(&random_item(random, parts), samples.weights[i], samples.values[i]);
		for (EACH(part, parts))
			sum_merge(&merged, part);
		assert_int_equal(merged.samples, samples.count);
		assert_close(merged.exact_squares, whole.exact_squares);
		assert_close(merged.scaled_squares, whole.scaled_squares);
		assert_same_estimate(sum_estimate(&merged, 127), sum_estimate(&whole, 127), 1);
	}
}

/* Every possible sample of a few events is weighed by its chance, so nothing is left to luck. */
static void the_sum_and_its_variance_have_no_bias(void **state)
{
	g_autoptr(GRand) random = seeded_random();

	for (int round = 0; round < ROUNDS / 10; round++) {
		double values[8], truth = 0, mean = 0, spread = 0, mean_variance = 0;
		uint32_t rates[G_N_ELEMENTS(values)];

		for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
			rates[i] = 1 + random_bits(random, random_below(random, 20));
			truth += values[i] = random_bits(random, 20);
		}
		for (uint32_t taken = 0; taken < 1 << G_N_ELEMENTS(values); taken++) {
			struct sum sum = { 0 };
			double chance = 1;

			for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
				chance *= taken >> i & 1 ? 1.0 / rates[i] : 1 - 1.0 / rates[i];
				if (taken >> i & 1)
					sum_add(&sum, rates[i], values[i]);
			}
			mean += chance * sum_value(&sum);
			spread += chance * pow(sum_value(&sum) - truth, 2);
			mean_variance += chance * sum.variance;
		}
		assert_close(mean, truth);
		assert_close(mean_variance, spread);
	}
}

static void a_share_mirrors_that_of_the_rest(void **state)
{
	g_autoptr(GRand) random = seeded_random();

	for (int round = 0; round < ROUNDS; round++) {
		struct cell part = random_estimate(random), rest = random_estimate(random);
		struct cell share = share_estimate(part, rest), other = share_estimate(rest, part);

		assert_int_equal(share.known, part.value + rest.value > 0);
		if (!share.known)
			continue;
		assert_between(share.low, 0, share.value * (1 + 1e-9));
		assert_between(share.high, share.value * (1 - 1e-9), 100);
		assert_near(share.value + other.value, 100, 1e-9);
		assert_near(share.low + other.high, 100, 1e-9);
	}
}

static double weight_up_to(const struct samples *samples, double limit)
{
	double weight = 0;

	for (size_t i = 0; i < samples->count; i++)
		weight += samples->values[i] <= limit ? samples->weights[i] : 0;
	return weight;
}

static void percentiles_are_within_their_stated_error(void **state)
{
	g_autoptr(GRand) random = seeded_random();

	for (int round = 0; round < ROUNDS; round++) {
		struct samples samples = random_samples(random);
		struct distribution parts[3] = { 0 }, whole = { 0 };
		double percent = 1 + random_below(random, 100);
		double rank = weight_up_to(&samples, INFINITY) * percent / 100;
		struct cell cell;

		for (size_t i = 0; i < samples.count; i++)
			distribution_add(&random_item(random, parts), samples.values[i],
					 samples.weights[i]);
		for (EACH(part, parts)) {
			distribution_merge(&whole, part);
			distribution_clear(part);
		}
		cell = distribution_percentile(&whole, percent);
		assert_int_equal(cell.known, samples.count > 0);
		assert_true(weight_up_to(&samples, cell.value / 0.984) >= rank);
		assert_true(!cell.value || weight_up_to(&samples, cell.value / 1.016) < rank);
		distribution_clear(&whole);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_interval_holds_its_estimate),
		cmocka_unit_test(the_unit_does_not_matter),
		cmocka_unit_test(merged_parts_give_the_estimate_of_the_whole),
		cmocka_unit_test(the_sum_and_its_variance_have_no_bias),
		cmocka_unit_test(a_share_mirrors_that_of_the_rest),
		cmocka_unit_test(percentiles_are_within_their_stated_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
