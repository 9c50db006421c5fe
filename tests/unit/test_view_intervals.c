// SPDX-License-Identifier: GPL-2.0
/* The intervals as the views give them. Each simulated run is a row, by its CPU's number. */
#include "coverage.h"
#include "reporting.h"

#define RUNS 1000
#define KIB 1024ULL

static const uint32_t rates[] = { 2, 16, 128, 1000 };

static bool column_covers(const struct table *table, const char *column, double truth,
			  const char *scene, uint32_t rate, double most)
{
	g_autofree char *what = g_strdup_printf("%s, %s", column, scene);
	uint32_t held = 0;

	assert_int_equal(table->rows->len, RUNS);
	for (size_t row = 0; row < RUNS; row++)
		held += holds(cell_at(table, row, column), truth);
	return covers(what, rate, held, RUNS, most);
}

/* @count acquisitions at @first_rate and as many at @rate, beside 3 waits. */
static bool locks_are_covered(const char *scene, uint32_t count, uint32_t first_rate, uint32_t rate,
			      double most)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	struct event sample = SAMPLE("lock"), wait = WAIT("lock", .duration = 1);
	const struct table *table;
	struct trial trial;
	bool ok;

	trial_begin(&trial, "locks --by cpu --top 0", MAX(first_rate, rate));
	trial.report.source.probes[SAMPTRACE_PROBE_SPINLOCK].min_rate = MIN(first_rate, rate);
	for (; sample.cpu < RUNS; wait.cpu = ++sample.cpu) {
		for (int half = 0; half < 2; half++) {
			sample.weight = half ? rate : first_rate;
			for (uint32_t n = draw_samples(random, count, sample.weight); n; n--)
				trial_take(&trial, sample);
		}
		for (int i = 0; i < 3; i++)
			trial_take(&trial, wait);
	}
	table = trial_finish(&trial);
	for (size_t row = 0; row < RUNS; row++) {
		assert_exactly(cell_at(table, row, "contended").high, 3);
		assert_between(cell_at(table, row, "acquisitions").low, 3, INFINITY);
		assert_between(cell_at(table, row, "contended_pct").low, 0, 100);
		assert_between(cell_at(table, row, "contended_pct").high, 0, 100);
	}
	ok = column_covers(table, "acquisitions", 2 * count + 3, scene, rate, most);
	ok &= column_covers(table, "contended_pct", 300.0 / (2 * count + 3), scene, rate, most);
	trial_clear(&trial);
	return ok;
}

static void lock_counts(void **state)
{
	bool ok = locks_are_covered("from 16", 3000, 16, 128, 97);

	ok &= locks_are_covered("few from 1000", 50, 1000, 2, 100);
	ok &= locks_are_covered("none", 0, 128, 128, 100);
	for (EACH(rate, rates)) {
		ok &= locks_are_covered("few", 2 * *rate, *rate, *rate, 100);
		ok &= locks_are_covered("many", 50 * *rate, *rate, *rate, 97);
	}
	assert_true(ok);
}

struct calls {
	uint64_t size;
	uint32_t count;
};

/* Every run also has one large call, so that it has a row. */
static const struct table *simulate_calls(struct trial *trial, const struct calls *mix,
					  uint32_t rate, double *count, double *bytes)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(4);

	trial_begin(trial, "mmap --by cpu --top 0", rate);
	for (uint32_t run = 0; run < RUNS; run++) {
		struct event event = MAP(.cpu = run, .size = SAMPTRACE_LARGE_BYTES, .weight = 1);

		trial_take(trial, event);
		*count = 1;
		*bytes = SAMPTRACE_LARGE_BYTES;
		for (const struct calls *calls = mix; calls->count; calls++) {
			event.size = calls->size;
			event.weight = weight_by_size(rate, calls->size);
			for (uint32_t n = draw_samples(random, calls->count, event.weight); n; n--)
				trial_take(trial, event);
			*count += calls->count;
			*bytes += (double)calls->count * calls->size;
		}
	}
	return trial_finish(trial);
}

static bool calls_are_covered(const char *scene, const struct calls *mix, uint32_t rate,
			      double most)
{
	struct trial trial;
	double count, bytes;
	const struct table *table = simulate_calls(&trial, mix, rate, &count, &bytes);
	bool ok = column_covers(table, "mapped_bytes", bytes, scene, rate, most);

	/* Small calls make most of a count's error, and have few samples here. */
	ok &= column_covers(table, "calls", count, scene, rate, 100);
	trial_clear(&trial);
	return ok;
}

static void bytes_of_mixed_sizes(void **state)
{
	bool ok = true;

	for (EACH(rate, rates)) {
		const struct calls mix[] = { { 4 * KIB, 20 * *rate },
					     { 64 * KIB, 100 },
					     { 400 * KIB, 120 },
					     { 1ULL << 30, 1 },
					     {} };

		ok &= calls_are_covered("mixed", mix, *rate, 97);
	}
	assert_true(ok);
}

/* An interval may allow for a larger call that is not there, so these have no upper bound. */
static void bytes_of_calls_of_one_size(void **state)
{
	bool ok = true;

	for (EACH(rate, rates)) {
		ok &= calls_are_covered("few", (struct calls[]){ { 4 * KIB, 3 * *rate }, {} },
					*rate, 100);
		ok &= calls_are_covered("many", (struct calls[]){ { 4 * KIB, 100 * *rate }, {} },
					*rate, 100);
	}
	assert_true(ok);
}

/* Samples of small calls say nothing of the larger one that was passed over. */
static void bytes_of_one_middling_call_among_small_ones(void **state)
{
	static const struct calls mix[] = { { 4 * KIB, 30 }, { 500 * KIB, 1 }, {} };
	bool ok = true;

	for (EACH(rate, rates))
		ok &= calls_are_covered("one hides", mix, *rate, 100);
	assert_true(ok);
}

static bool times_are_covered(const char *scene, uint32_t count, uint32_t rate, double most)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(5);
	g_autofree uint64_t *durations = g_new(uint64_t, count);
	double total = 1000;
	struct trial trial;
	bool ok;

	/* Exponential, with a mean of 1 us. */
	for (uint32_t i = 0; i < count; i++)
		total += durations[i] = llround(-1000 * log((i + 0.5) / count));
	trial_begin(&trial, "mmap --by cpu --top 0", rate);
	for (uint32_t run = 0; run < RUNS; run++) {
		trial_take(&trial, MAP(.cpu = run, .weight = 1, .duration = 1000));
		for (double at = -1; (at += draw_gap(random, rate)) < count;)
			trial_take(&trial,
				   MAP(.cpu = run, .weight = rate, .duration = durations[(int)at]));
	}
	ok = column_covers(trial_finish(&trial), "time_total_ns", total, scene, rate, most);
	trial_clear(&trial);
	return ok;
}

static void times_of_calls(void **state)
{
	bool ok = times_are_covered("many", 200 * 128, 128, 97);

	for (EACH(rate, rates)) {
		ok &= times_are_covered("1 sample", *rate, *rate, 100);
		ok &= times_are_covered("3 samples", 3 * *rate, *rate, 100);
		ok &= times_are_covered("10 samples", 10 * *rate, *rate, 100);
	}
	assert_true(ok);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lock_counts),
		cmocka_unit_test(bytes_of_mixed_sizes),
		cmocka_unit_test(bytes_of_calls_of_one_size),
		cmocka_unit_test(bytes_of_one_middling_call_among_small_ones),
		cmocka_unit_test(times_of_calls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
