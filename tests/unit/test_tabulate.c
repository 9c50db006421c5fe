// SPDX-License-Identifier: GPL-2.0
/* The order and number of rows, and timelines. */
#include "reporting.h"

static const struct table *four_locks(struct trial *trial, const char *line)
{
	trial_begin(trial, line, 1);
	trial_take(trial, WAIT("many", .time = SECOND / 2, .duration = 30));
	trial_take(trial, WAIT("many", .time = SECOND, .duration = 30));
	trial_take(trial, WAIT("many", .time = 2 * SECOND - 1, .duration = 30));
	trial_take(trial, WAIT("long", .time = 4 * SECOND, .duration = 80));
	trial_take(trial, WAIT("sem", .time = 4 * SECOND, .duration = 5,
			       .subtype = SAMPTRACE_LOCK_SEMAPHORE));
	trial_take(trial, SAMPLE("long", .time = 4 * SECOND, .weight = 1));
	for (int i = 0; i < 9; i++)
		trial_take(trial, SAMPLE("free", .time = 9 * SECOND, .weight = 1));
	return trial_finish(trial);
}

static void sorts_by_any_name_of_a_column(void **state)
{
	static const char *const cases[][2] = {
		{ "locks", "many long sem free" },
		{ "locks --sort wait_max_ns", "long many sem free" },
		{ "locks --sort wait_max", "long many sem free" },
		{ "locks -k 'MAX WAIT'", "long many sem free" },
		{ "locks --sort max-wait", "long many sem free" },
		{ "locks --sort acquisitions", "free many long sem" },
		{ "locks --sort contended_pct", "many long free sem" },
		{ "locks --sort contended", "many long sem free" },
	};

	for (EACH(each, cases)) {
		struct trial trial;

		assert_column(four_locks(&trial, (*each)[0]), "lock", (*each)[1]);
		trial_clear(&trial);
	}
}

static void top_says_how_many_are_left(void **state)
{
	static const struct {
		const char *line;
		size_t shown;
	} cases[] = { { "locks --by cpu", 20 },		 { "locks --by cpu --json", 30 },
		      { "locks --by cpu --top 0", 30 },	 { "locks --by cpu -E 30", 30 },
		      { "locks --by cpu --top 29", 29 }, { "locks --by cpu --json --top 1", 1 } };

	for (EACH(each, cases)) {
		const struct table *table;
		struct trial trial;

		trial_begin(&trial, each->line, 1);
		for (uint32_t cpu = 0; cpu < 30; cpu++)
			trial_take(&trial, WAIT("a", .cpu = cpu, .duration = cpu));
		table = trial_finish(&trial);
		assert_int_equal(table->rows->len, each->shown);
		assert_int_equal(table->left_out, 30 - each->shown);
		assert_exactly(value_at(table, 0, "cpu"), 29);
		trial_clear(&trial);
	}
}

static void overflow_row_outlasts_top(void **state)
{
	static const char *const locks[] = { "a", "b", "c", OVERFLOW_NAME, "d" };
	const struct table *table;
	struct trial trial;

	assert_true(trial_init(&trial, "locks --top 2", TOTALS, NULL));
	trial_describe(&trial, "alpha", SECOND, 128);
	for (size_t i = 0; i < G_N_ELEMENTS(locks); i++) {
		struct samptrace_lock_total total = { .waits = 1, .wait_total = 100 - i };
		struct event keys = WAIT(locks[i], .flags = i == 3 ? EVENT_OVERFLOW : 0);

		report_take_total(&trial.report, &keys, &total.header);
	}
	table = trial_finish(&trial);
	assert_column(table, "lock", "a b " OVERFLOW_NAME);
	assert_int_equal(table->left_out, 2);
	trial_clear(&trial);
}

static void timeline_has_its_empty_intervals(void **state)
{
	struct trial trial;
	const struct table *table = four_locks(&trial, "locks --interval 1s --json");
	const struct table *timeline = trial_table(&trial, "locks_timeline");

	assert_column(table, "lock", "many many long sem free");
	assert_column(table, "time_ns", "0 1000000000 4000000000 4000000000 9000000000");
	assert_column(timeline, "wait_total_ns", "30 60 0 0 85 0 0 0 0 0");
	assert_column(timeline, "acquisitions", "1 2 0 0 2 0 0 0 0 9");
	assert_column(timeline, "wait_max_ns", "30 30 null null 80 null null null null null");
	assert_column(timeline, "contended_pct", "100 100 null null 50 null null null null 0");
	trial_clear(&trial);
}

static void timeline_of_a_slice_has_short_ends(void **state)
{
	const struct table *timeline;
	struct trial trial;

	four_locks(&trial, "locks --interval 2s --from 1s --to 4.5s --top 1 --json");
	timeline = trial_table(&trial, "locks_timeline");
	assert_column(timeline, "time_ns", "0 2000000000 4000000000");
	assert_column(timeline, "wait_total_ns", "60 0 85");
	assert_column(timeline, "wait_wall_pct", "6e-06 0 1.7e-05");
	trial_clear(&trial);
}

static void timeline_ends_with_the_run(void **state)
{
	struct trial trial;

	four_locks(&trial, "locks --interval 4s --to 1h");
	assert_column(trial_table(&trial, "locks_timeline"), "contended", "3 2 0");
	trial_clear(&trial);
}

static void slice_past_the_end_warns(void **state)
{
	struct trial trial;

	assert_int_equal(four_locks(&trial, "locks --from 11s --interval 1s")->rows->len, 0);
	assert_int_equal(trial_table(&trial, "locks_timeline")->rows->len, 0);
	assert_contains(trial.report.document.run.warnings->pdata[0], "past the end");
	trial_clear(&trial);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sorts_by_any_name_of_a_column),
		cmocka_unit_test(top_says_how_many_are_left),
		cmocka_unit_test(overflow_row_outlasts_top),
		cmocka_unit_test(timeline_has_its_empty_intervals),
		cmocka_unit_test(timeline_of_a_slice_has_short_ends),
		cmocka_unit_test(timeline_ends_with_the_run),
		cmocka_unit_test(slice_past_the_end_warns),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
