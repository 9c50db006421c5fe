// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "analysis/distribution.h"
#include "checks.h"

#define VALUES 2000

static void empty_is_not_measured(void **state)
{
	struct distribution empty = { 0 }, merged = { 0 };

	distribution_merge(&merged, &empty);
	assert_false(distribution_min(&merged).known);
	assert_false(distribution_max(&merged).known);
	assert_false(distribution_percentile(&merged, 50).known);
}

static void extremes_alone_give_no_percentile(void **state)
{
	struct distribution times = { 0 };

	distribution_add_extremes(&times, 30, 40);
	distribution_add_extremes(&times, 20, 35);
	distribution_merge(&times, &(struct distribution){ 0 });
	assert_exactly(distribution_min(&times).value, 20);
	assert_exactly(distribution_max(&times).value, 40);
	assert_false(distribution_percentile(&times, 50).known);
}

static void one_value_is_every_percentile(void **state)
{
	static const uint64_t values[] = { 0, 1, 63, 64, 65, 1000003, 1ULL << 63, UINT64_MAX };

	for (EACH(value, values)) {
		struct distribution times = { 0 };

		distribution_add(&times, *value, 128);
		for (int percent = 0; percent <= 100; percent += 50)
			assert_exactly(distribution_percentile(&times, percent).value, *value);
		distribution_clear(&times);
	}
}

static void weights_count(void **state)
{
	struct distribution times = { 0 };

	distribution_add(&times, 30, 1);
	distribution_add(&times, 10, 50);
	distribution_add(&times, 20, 49);
	assert_exactly(distribution_percentile(&times, 50).value, 10);
	assert_exactly(distribution_percentile(&times, 51).value, 20);
	assert_exactly(distribution_percentile(&times, 99).value, 20);
	assert_exactly(distribution_percentile(&times, 100).value, 30);
	distribution_clear(&times);
}

static int ascending(const void *a, const void *b)
{
	return (*(uint64_t *)a > *(uint64_t *)b) - (*(uint64_t *)a < *(uint64_t *)b);
}

static void merged_parts_agree_with_a_sorted_list(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int bits = 4; bits <= 60; bits += 8) {
		struct distribution parts[3] = { 0 }, all = { 0 };
		uint64_t values[VALUES];

		for (size_t i = 0; i < VALUES; i++) {
			values[i] = exp2(g_rand_double_range(random, 0, bits));
			distribution_add(&parts[i % 3], values[i], 7);
		}
		for (EACH(part, parts)) {
			distribution_merge(&all, part);
			distribution_clear(part);
		}
		qsort(values, VALUES, sizeof(*values), ascending);
		assert_exactly(distribution_min(&all).value, values[0]);
		assert_exactly(distribution_max(&all).value, values[VALUES - 1]);
		for (int percent = 1; percent <= 100; percent++) {
			double wanted = values[VALUES * percent / 100 - 1];

			assert_near(distribution_percentile(&all, percent).value, wanted,
				    wanted * 0.016);
		}
		assert_in_range(all.buckets->len, 1, 32 * bits);
		distribution_clear(&all);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(empty_is_not_measured),
		cmocka_unit_test(extremes_alone_give_no_percentile),
		cmocka_unit_test(one_value_is_every_percentile),
		cmocka_unit_test(weights_count),
		cmocka_unit_test(merged_parts_agree_with_a_sorted_list),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
