// SPDX-License-Identifier: GPL-2.0
#include "test_diff.h"

#include "probes/shared/targeted.h"

#define MMAP BIT(SAMPTRACE_PROBE_MMAP)
#define WAIT(type, ...)                                                                \
	{                                                                              \
		.kind = EVENT_LOCK_WAIT, .subtype = SAMPTRACE_LOCK_##type, __VA_ARGS__ \
	}

static void rows_are_ranked_by_their_difference(void **state)
{
	record("a", BURSTS({ 1000, "steady" }, { 200, "grows" }, { 100, "goes" }));
	record("b", BURSTS({ 1003, "steady" }, { 600, "grows" }, { 297, "comes" }));
	assert_rows("mmap a b --by caller --metric calls", 4);
	assert_row(0, 200, 600, "UP");
	assert_string_equal(text_of(row(0), "caller"), "grows");
	assert_float_equal(number_of(row(0), "ratio"), 3, 0);
	assert_float_equal(number_of(row(0), "share_pct"), 50, 0);
	assert_row(1, 0, 297, "NEW");
	assert_null(field(row(1), "ratio"));
	assert_row(2, 100, 0, "GONE");
	assert_row(3, 1000, 1003, "noise");
	assert_contains(text_of(result, "warnings"), "run-to-run");

	assert_rows("a b", 3);
	assert_string_equal(text_of(row(1), "view"), "mmap");
	assert_string_equal(text_of(row(1), "metric"), "mapped_bytes");
	assert_string_equal(text_of(row(1), "top_caller"), "grows");
}

static void the_table_has_stacks_below_their_rows(void **state)
{
	g_autofree char *text = NULL;

	record("a", BURSTS({ 200, "grow|main" }, { 5, "other|main" }));
	record("b", BURSTS({ 600, "grow|main" }, { 5, "other|main" }));
	assert_int_equal(run_diff("a b --by stack --metric calls --top 1"), EXIT_DONE);
	assert_true(g_file_get_contents("out", &text, NULL, NULL));
	assert_contains(text, "Run-to-run variation is another matter");
	assert_contains(text, "mmap: calls per second, 1 significant change\n"
			      "OLD  NEW  CHANGE  RATIO  SHARE %  VERDICT\n"
			      "200  600     400  3.00x    100.0  UP\n"
			      "        grow\n"
			      "        main\n"
			      "... and 1 more row");
}

static void names_match_across_builds(void **state)
{
	record("a", BURSTS({ 30, "f.isra.0|libx.so.1.2+0x10|libx.so.1.2+0x90|main" },
			   { 30, "f|libx.so.1.2+0x20|main" },
			   { 7, "g(int) [clone .cold]|r::h0123456789abcdef" }));
	record("b", BURSTS({ 60, "f.part.3.cold|f|libx.so.1.3+0x44|main" },
			   { 8, "g(int)|r::hfedcba9876543210" }));
	assert_rows("a b --by stack --metric calls", 2);
	assert_string_equal(text_of(row(0), "stack"), "[ \"g(int)\", \"r\" ]");
	assert_string_equal(text_of(row(1), "stack"), "[ \"f\", \"libx.so+?\", \"main\" ]");
	assert_row(1, 60, 60, "noise");
	assert_rows("a b --by stack --metric calls --same-build", 5);

	record("a", BURSTS({ 9, "f", WAIT(MUTEX), .lock = "unnamed@f.isra.0" }));
	record("b", BURSTS({ 9, "f", WAIT(MUTEX), .lock = "unnamed@f" }));
	assert_rows("a b --metric contended", 1);
	assert_string_equal(text_of(row(0), "lock"), "unnamed@f");
}

static void tasks_match_by_name_and_merge_before_the_test(void **state)
{
	record("a", BURSTS({ 3, "f", .comm = "kworker/0:1" }));
	record("b", BURSTS({ 3, "f", .comm = "kworker/u4:7" }, { 4, "f" }, { 4, "f" }, { 4, "f" }));
	assert_rows("a b --by thread --metric calls", 2);
	assert_row(0, 0, 12, "NEW");
	assert_string_equal(text_of(row(0), "comm"), "server");
	assert_false(json_object_object_get_ex(row(0), "pid", NULL));
	assert_row(1, 3, 3, "noise");
	assert_rows("a b --comm server --metric calls", 1);
}

/* This holds new views and keys to what diff relies on. */
static void every_view_and_key_can_be_compared(void **state)
{
	record("a", BURSTS({ 5, "f" }, { 5, "f", WAIT(MUTEX), .lock = "m" }));
	for (const struct view *const *view = views; view < views + view_count; view++) {
		assert_true((*view)->metrics && (*view)->metrics->by_default);
		for (const struct view_metric *each = (*view)->metrics; each->column; each++) {
			const struct view_column *column = view_find_column(*view, each->column);
			struct run run = run_of(1, 1, UINT32_MAX);
			struct tally tally = { .probes = (*view)->probes };
			struct query query = { 0 };
			struct row_facts facts = { &tally, &run, &query };

			assert_non_null(column);
			assert_true(parse_argument_key("len", &query.sum, NULL));
			run_add_target(&run,
				       &(struct run_target){
					       "t", __builtin_ctzll(tally.probes), .timed = true,
					       .has_failures = true, .count = 1,
					       .arguments = { { "len", .is_number = true } } });
			for (size_t slot = 0; slot < MAX_SUMS; slot++) {
				if (!(*view)->target_key ||
				    (slot != BELOW_ZERO && slot != TOO_LARGE))
					sum_add(&tally.sums[slot], 1, BIT(slot));
			}
			assert_int_equal(column->cell(&facts, column->argument).value, each->sums);
			g_array_unref(run.targets);
		}
	}
	for (size_t key = 0; key < KEY_ARGUMENT; key++) {
		g_autofree char *line = g_strconcat("--json a a --by ", key_kinds[key].name, NULL);

		if (!key_kinds[key].name || key_kinds[key].match == MATCH_NEVER ||
		    !((locks_view.keys | mmap_view.keys) & BIT(key)))
			continue;
		assert_int_equal(run_diff(line), EXIT_DONE);
		assert_float_equal(number_of(row(0), "ratio"), 1, 0);
	}
}

static void rates_totals_and_slices(void **state)
{
	struct run old = run_of(2, 10, MMAP), new = run_of(8, 100, MMAP);

	old.scope = new.scope = "only -- make";
	record_run("a", old, BURSTS({ 1000, "f" }));
	record_run("b", new, BURSTS({ 50, "f" }, { 50, "f", { .time = 5 * NS_PER_SECOND } }));
	assert_rows("a b --metric calls", 1);
	assert_row(0, 5000, 1250, "DOWN");
	assert_contains(text_of(result, "warnings"), "use --totals");
	assert_rows("a b --metric calls --totals", 1);
	assert_row(0, 10000, 10000, "noise");
	assert_null(strstr(text_of(result, "warnings"), "--totals"));
	assert_rows("a b --metric calls --to 4", 1);
	assert_row(0, 5000, 1250, "DOWN");
	assert_rows("a b --metric calls --from 1", 1);
	assert_row(0, 0, 5000 / 7.0, "NEW");
	assert_refused("a b --from 3", EXIT_FAILED, "past the end of a");
}

static void no_samples_is_not_none(void **state)
{
	record("a", BURSTS({ 800, "f" }));
	record_run("b", run_of(1, 1000, MMAP), (struct burst[]){ {} });
	assert_rows("mmap a b", 3);
	assert_row(0, 800, 0, "noise");
	assert_true(number_of(row(0), "new_high") > 800);
	assert_row(1, 800 * 4096, 0, "noise");
	assert_row(2, 800 * 1000, 0, "noise");
}

static void waits_are_exact_unless_by_stack(void **state)
{
	record("a", BURSTS({ 900, "f", WAIT(SEMAPHORE, .stack_weight = 1), .lock = "s" }));
	record_run("b", run_of(1, 1000, SAMPTRACE_DEFAULT_PROBES),
		   BURSTS({ 100, "f", WAIT(SEMAPHORE), .lock = "s" }));
	assert_rows("locks a b --metric acquisitions,contended", 1);
	assert_row(0, 900, 100, "DOWN");
	assert_rows("locks a b --metric contended --by stack", 1);
	assert_row(0, 900, 0, "noise");
}

static void a_time_needs_a_large_change_or_several_runs(void **state)
{
	for (int i = 0; i < 3; i++) {
		record((char[]){ 'a' + i, 0 }, BURSTS({ 1000, "f", { .duration = 1000 + i } }));
		record((char[]){ 'x' + i, 0 }, BURSTS({ 1000, "f", { .duration = 1600 + i } }));
	}
	record("slow", BURSTS({ 1000, "f", { .duration = 3000 } }));
	assert_rows("a x --metric time", 1);
	assert_row(0, 1e6, 1.6e6, "unsure");
	assert_rows("a slow --metric time", 1);
	assert_row(0, 1e6, 3e6, "UP");
	assert_rows("--metric time --old a b c --new x y z", 1);
	assert_row(0, 1.001e6, 1.601e6, "UP");
}

static void several_runs_allow_for_their_variation(void **state)
{
	static const unsigned int unsteady[] = { 500, 1000, 1500, 900, 1500, 2100 };

	for (int i = 0; i < 6; i++)
		record((char[]){ 'a' + i, 0 },
		       BURSTS({ unsteady[i], "unsteady" }, { (i < 3 ? 200 : 600) + i, "steady" }));
	assert_rows("mmap --by caller --metric calls --totals --old a b --new d --old c --new e f",
		    2);
	assert_row(0, 1000, 1500, "unsure");
	assert_row(1, 201, 604, "UP");
	assert_int_equal(json_object_array_length(field(result, "diff_recordings")), 6);
	assert_rows("mmap --by caller --metric calls --old a b c --new e", 2);
	assert_row(0, 1000, 1500, "unsure");
	assert_row(1, 201, 604, "UP");
}

static void only_what_both_sides_watched_is_compared(void **state)
{
	struct run mutexes = run_of(1, 1, BIT(SAMPTRACE_PROBE_MUTEX));

	mutexes.dropped = 4;
	record("a", BURSTS({ 50, "f", WAIT(MUTEX) }, { 900, "f", WAIT(SPINLOCK) }, { 900, "f" }));
	record_run("b", mutexes, BURSTS({ 50, "f", WAIT(MUTEX) }));
	assert_rows("a b --by caller", 2);
	assert_row(0, 50, 50, "noise");
	assert_contains(text_of(result, "warnings"), "the spinlock probe was not on");
	assert_contains(text_of(result, "warnings"), "the mmap probe was not on");
	assert_contains(text_of(result, "warnings"), "b: 4 of");
	assert_int_equal(number_of(result, "lost"), 4);
	assert_rows("a b --type spinlock", 0);
	assert_contains(text_of(result, "warnings"), "nothing was compared");
	assert_refused("mmap a b", EXIT_FAILED, "no probe for the mmap view");
}

static void check_fails_on_an_increase(void **state)
{
	record("a", BURSTS({ 2000, "f" }, { 3000, "g" }));
	record("b", BURSTS({ 2500, "f" }, { 1000, "g" }));
	assert_refused("a b --by caller --check --top 1 --json", EXIT_INCREASED,
		       "mmap calls (1 row)");
	assert_row(0, 3000, 1000, "DOWN");
	assert_int_equal(run_diff("a b --by caller --check --threshold 25%"), EXIT_INCREASED);
	assert_int_equal(run_diff("a b --by caller --check --threshold 25.1"), EXIT_DONE);
	assert_int_equal(run_diff("a b --check"), EXIT_DONE);
	assert_int_equal(run_diff("a missing --check"), EXIT_FAILED);
}

static void wrong_usage_is_refused(void **state)
{
	static const char *const cases[][2] = {
		{ "a", "two recordings" },
		{ "mmap a", "two recordings" },
		{ "a b a", "which side" },
		{ "--old a --json b --new a", "which side" },
		{ "mmmap a b", "mmap" },
		{ "--old a b", "add --new" },
		{ "--old a ./a --new b", "twice" },
		{ "- -", "standard input" },
		{ "a b -o ./b", "overwrite" },
		{ "a b --by address", "cannot match by address" },
		{ "mmap a b --by lock", "means nothing" },
		{ "mmap a b --metric time_p99_ns", "mapped_bytes" },
		{ "a b --interval 1", "--interval" },
		{ "a b --sort calls", "--sort" },
		{ "a b --wide", "--wide" },
		{ "a b --worst 3", "--worst" },
		{ "a b --threshold 5", "--check" },
		{ "a b --check --threshold nan", "percentage" },
		{ "a b --check --threshold -1", "percentage" },
		{ "a b --check --threshold 2x", "percentage" },
	};

	record("a", BURSTS({ 1, "f" }));
	record("b", BURSTS({ 1, "f" }));
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_refused(cases[i][0], EXIT_USAGE, cases[i][1]);
	assert_whole("b", 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		recording_test(rows_are_ranked_by_their_difference),
		recording_test(the_table_has_stacks_below_their_rows),
		recording_test(names_match_across_builds),
		recording_test(tasks_match_by_name_and_merge_before_the_test),
		recording_test(every_view_and_key_can_be_compared),
		recording_test(rates_totals_and_slices),
		recording_test(no_samples_is_not_none),
		recording_test(waits_are_exact_unless_by_stack),
		recording_test(a_time_needs_a_large_change_or_several_runs),
		recording_test(several_runs_allow_for_their_variation),
		recording_test(only_what_both_sides_watched_is_compared),
		recording_test(check_fails_on_an_increase),
		recording_test(wrong_usage_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
