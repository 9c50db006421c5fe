// SPDX-License-Identifier: GPL-2.0
/* What leads a reader of a diff to the answer, and what keeps its gate honest. */
#include "test_diff.h"

#include <math.h>

#include "diff/diff.h"

#define MMAP BIT(SAMPTRACE_PROBE_MMAP)
#define SYSCALLS BIT(SAMPTRACE_PROBE_SYSCALL)
#define EVENT_SYSCALL 11

/* clang-format off */
#define CALL(name, ...) { .kind = EVENT_SYSCALL, .syscall = string_id(name), __VA_ARGS__ }
#define WAITED { .kind = EVENT_LOCK_WAIT, .subtype = SAMPTRACE_LOCK_MUTEX }
#define FREE { .kind = EVENT_LOCK_SAMPLE, .subtype = SAMPTRACE_LOCK_MUTEX }
/* clang-format on */

#define REQUESTS(count)                                                      \
	{ count, "serve", CALL("read") }, { count, "serve", CALL("write") }, \
		{ count, "serve", CALL("accept4") },                         \
	{                                                                    \
		count, "serve", CALL("close")                                \
	}

static const char *output_of(const char *arguments)
{
	static char *text;

	assert_int_equal(run_diff(arguments), EXIT_DONE);
	g_clear_pointer(&text, g_free);
	assert_true(g_file_get_contents("out", &text, NULL, NULL));
	return text;
}

static void assert_starts(const char *text, const char *start)
{
	g_autofree char *head = g_strndup(text, strlen(start));

	assert_string_equal(head, start);
}

static json_object *item(const char *array, size_t index)
{
	return json_object_array_get_idx(field(result, array), index);
}

/* The same requests take four times as long, for want of a disk. */
static void record_slower_server(uint32_t command)
{
	struct run old = run_of(1, 1, SYSCALLS | MMAP), new = run_of(4, 1, SYSCALLS | MMAP);

	old.command_hash = new.command_hash = command;
	old.has_usage = new.has_usage = old.cpu_time_is_commands = new.cpu_time_is_commands = true;
	old.tasks_started = 3, new.tasks_started = 30;
	old.cpu_time = NS_PER_SECOND / 2, new.cpu_time = NS_PER_SECOND;
	record_run("a", old, BURSTS(REQUESTS(500), { 90, "loop", CALL("poll", .duration = 1e5) }));
	record_run("b", new,
		   BURSTS(REQUESTS(500), { 90, "loop", CALL("poll", .duration = 3e7) },
			  { 200, "flush", CALL("fdatasync", .duration = 4e6) }, { 400, "grow" }));
}

static void the_opening_names_the_cause_and_the_cure(void **state)
{
	record_slower_server(7);
	assert_starts(
		output_of("a b"),
		"Both sides ran the same command, in 1.00 s and 4.00 s, which shifts every rate; use --totals.\n"
		"Grew most, per second:\n"
		"  syscalls: server, fdatasync from flush: time_total_ns 0 → 200 ms, new\n"
		"  mmap: server from grow: calls 0 → 100, new\n"
		"Processes and threads started on the machine, per recording: 3 → 30, 10.00x\n"
		"CPU time of the command, per recording: 500 ms → 1.00 s, 2.00x\n"
		"\nold  a: ");
	assert_contains(output_of("a b --format html"), "fdatasync from flush");
	assert_contains(output_of("a b --by stack"), "  syscalls: from flush: time_total_ns");
	assert_starts(output_of("a b --totals"), "Both sides ran the same command.\nGrew most");
	assert_contains(output_of("a a"), "No row grew");

	output_of("a b --json");
	assert_contains(text_of(result, "warnings"), "the same command");
	assert_string_equal(text_of(item("diff_growth", 0), "syscall"), "fdatasync");
	assert_string_equal(text_of(item("diff_growth", 0), "top_caller"), "flush");
	assert_string_equal(text_of(item("diff_growth", 0), "per"), "second");
	assert_string_equal(text_of(item("diff_usage", 1), "metric"), "cpu_time_ns");
	assert_float_equal(number_of(item("diff_usage", 1), "ratio"), 2, 0);
}

static void rows_that_move_together_are_noticed(void **state)
{
	record_slower_server(0);
	assert_starts(output_of("a b"), "Most rows moved together, to about 0.25x; their totals");
	assert_null(strstr(output_of("a b --totals --json"), "--totals"));

	record_run("long", run_of(4, 1, SYSCALLS), BURSTS(REQUESTS(2000)));
	assert_contains(output_of("a long --totals"), "4.00x; so did the recordings' length");
	assert_starts(output_of("a long"), "No row grew");

	record_run("busy", run_of(1, 1, SYSCALLS), BURSTS(REQUESTS(1000)));
	assert_contains(output_of("a busy"), "2.00x; if the load differed");
	assert_starts(output_of("a busy --per syscalls:accept4"), "No row grew");
}

static void a_slice_has_its_own_length(void **state)
{
	record_slower_server(7);
	assert_contains(output_of("a b --to 2"), "new  b: 2.00 s of 4.00 s");
	assert_null(strstr(output_of("a b --to 2"), "CPU time"));
	output_of("a b --to 2 --json");
	assert_float_equal(number_of(result, "duration_ns"), 3e9, 0);
	assert_float_equal(number_of(item("diff_recordings", 1), "duration_ns"), 2e9, 0);
}

static void people_get_new_rows_first(void **state)
{
	const char *text;

	record("a", BURSTS({ 900, "f1" }, { 800, "f2" }, { 700, "f3" }, { 100, "grows" }));
	record("b", BURSTS({ 300, "grows" }, { 50, "comes" }));
	text = strstr(output_of("a b --by caller --metric calls --top 3"), "VERDICT\n");
	assert_true(g_regex_match_simple("^VERDICT\ncomes .*NEW\ngrows .*UP\nf1 .*GONE\n\\.\\.\\.",
					 text, 0, 0));
}

static void amounts_can_be_per_unit_of_work(void **state)
{
	record_run("a", run_of(1, 1, SYSCALLS),
		   BURSTS({ 100, "f", CALL("accept4") }, { 200, "g", CALL("read") },
			  { 70, "f", CALL("accept4"), "samptrace-ctl" }));
	record_run("b", run_of(2, 1, SYSCALLS),
		   BURSTS({ 400, "f", CALL("accept4") }, { 2000, "g", CALL("read") }));
	output_of("a b --json --metric calls --per syscalls:accept4");
	assert_row(0, 2, 5, "UP");
	assert_string_equal(text_of(row(0), "per"), "syscalls:accept4");
	assert_float_equal(number_of(item("diff_recordings", 1), "work"), 400, 0);
	assert_rows("a b --metric calls --per syscalls:accept4 --comm server --caller g", 1);
	assert_row(0, 2, 5, "UP");
	output_of("a b --json --metric calls --per syscalls --comm server");
	assert_float_equal(number_of(row(0), "old") + number_of(row(1), "old"), 1, 1e-6);
	assert_contains(output_of("a b --format folded --per syscalls:accept4"), "read;g 2 5\n");
	assert_int_equal(run_diff("a b --format pprof --per syscalls:accept4"), EXIT_DONE);

	assert_refused("a b --per syscalls:acept", EXIT_FAILED, "there are read, accept4");
	assert_refused("a b --per mmap", EXIT_FAILED, "needs a probe");
	assert_refused("a b --per accept4", EXIT_USAGE, "syscalls:accept4");
	assert_refused("a b --per syscalls:", EXIT_USAGE, "no name");
	assert_refused("a b --per oncpu", EXIT_USAGE, "counts no events");
	assert_refused("a b --per funcs", EXIT_USAGE, "funcs:NAME");
	assert_refused("a b --per syscalls --totals", EXIT_USAGE, "drop one");
}

/* The waits are exact, so all the doubt is the denominator's. */
static void a_sampled_count_of_work_widens_the_intervals(void **state)
{
	struct run run = run_of(1, 100, SYSCALLS | SAMPTRACE_LOCK_PROBES);
	const char *line = "--old a b --new c d --metric contended --per syscalls:accept4";

	record_run("a", run, BURSTS({ 32, "f", CALL("accept4") }, { 3200, "f", WAITED }));
	record_run("b", run, BURSTS({ 32, "f", CALL("accept4") }, { 3200, "f", WAITED }));
	record_run("c", run, BURSTS({ 25, "f", CALL("accept4") }, { 3200, "f", WAITED }));
	record_run("d", run, BURSTS({ 25, "f", CALL("accept4") }, { 3200, "f", WAITED }));
	assert_rows(line, 1);
	assert_row(0, 1, 1.28, "noise");
	assert_float_equal(number_of(row(0), "old_high"), exp(1.96 / sqrt(64)), 0.01);
	assert_float_equal(number_of(row(0), "old_low"), exp(-1.96 / sqrt(64)), 0.01);

	record_run("d", run, BURSTS({ 3, "f", CALL("accept4") }));
	assert_refused(line, EXIT_FAILED, "only 3 samples in d");
}

static void the_contended_share_is_compared(void **state)
{
	record_run("a", run_of(1, 10, SAMPTRACE_LOCK_PROBES),
		   BURSTS({ 100, "f", WAITED, .lock = "hot" }, { 190, "f", FREE, .lock = "hot" },
			  { 100, "f", WAITED, .lock = "busy" }, { 90, "f", FREE, .lock = "busy" },
			  { 40, "f", WAITED, .lock = "rare" }));
	record_run("b", run_of(5, 10, SAMPTRACE_LOCK_PROBES),
		   BURSTS({ 1000, "g", WAITED, .lock = "hot" }, { 100, "f", FREE, .lock = "hot" },
			  { 900, "f", WAITED, .lock = "busy" }, { 810, "f", FREE, .lock = "busy" },
			  { 10, "f", WAITED, .lock = "rare" }, { 1, "f", FREE, .lock = "rare" }));
	assert_rows("a b --metric contended_pct", 3);
	assert_row(0, 5, 50, "UP");
	assert_string_equal(text_of(row(0), "top_caller"), "g");
	assert_true(number_of(row(0), "old_low") < 5 && number_of(row(0), "old_high") > 5);
	assert_row(1, 100, 50, "noise");
	assert_row(2, 10, 10, "noise");
	assert_refused("a b --metric pct --check", EXIT_INCREASED, "locks contended_pct (1 row)");
	assert_null(strstr(output_of("a b --metric % --format html"), "\"role\":\"stacks\""));
	assert_refused("a b --metric pct --format folded", EXIT_USAGE, "means nothing");
}

static void metrics_have_the_names_that_sort_takes(void **state)
{
	const char *typed[] = { "TOTAL WAIT", "calls total time,, Ever Mapped" };
	g_auto(GStrv) names = metrics_parse(&(GPtrArray){ (void **)typed, 2 }, NULL);
	g_autofree char *joined = g_strjoinv("|", names);

	assert_string_equal(joined, "TOTAL WAIT|calls|total time|Ever Mapped");
	record("a", BURSTS({ 5, "f", WAITED }));
	assert_refused("a a --metric p99", EXIT_USAGE, "wait_p99_ns, which is no sum");
	assert_refused("a a --metric samples", EXIT_USAGE, "rate of sampling");
	assert_refused("a a --metric top_caller", EXIT_USAGE, "is a name");
	assert_refused("a a --metric ,", EXIT_USAGE, "empty");
}

static void the_legend_has_the_rule_in_use(void **state)
{
	record("a", BURSTS({ 100, "f", WAITED }));
	record("b", BURSTS({ 210, "f", WAITED }));
	assert_rows("a b --metric contended", 1);
	assert_row(0, 100, 210, "unsure");
	assert_contains(
		output_of("a b"),
		"share of waits or preemptions, is \"unsure\" unless it is past 2x by more");
}

static void a_level_is_no_rate(void **state)
{
	const struct view_column *columns = mmap_view.columns;
	struct view_column copy[32] = {};

	for (size_t i = 0; columns[i].cell; i++) {
		copy[i] = columns[i];
		copy[i].column.is_level = g_str_equal(copy[i].column.name, "mapped_bytes");
	}
	record_run("a", run_of(2, 1, MMAP), BURSTS({ 100, "f" }));
	record_run("b", run_of(8, 1, MMAP), BURSTS({ 100, "f" }));
	mmap_view.columns = copy;
	run_diff("a b --json --metric mapped_bytes,calls");
	mmap_view.columns = columns;
	assert_row(0, 50, 12.5, "DOWN");
	assert_row(1, 409600, 409600, "noise");
	assert_string_equal(text_of(row(1), "per"), "recording");
}

static void record_cut_short(const char *path, const struct burst *burst)
{
	struct recording_writer *writer = create(path, true);
	struct run run = run_of(1, 1, MMAP);

	write_burst(writer, burst, 1);
	assert_true(recording_checkpoint(writer, &run, NULL));
	assert_true(recording_finish(writer, &run, NULL));
	assert_int_equal(truncate(path, size_on_disk(path) - 1), 0);
}

static void the_gate_does_not_pass_on_nothing(void **state)
{
	struct run failed = run_of(1, 1, MMAP);

	failed.command_failed = true;
	record("a", BURSTS({ 100, "f" }));
	record("other", BURSTS({ 100, "f", .comm = "renamed" }));
	record_run("failed", failed, BURSTS({ 50, "f" }));
	record_cut_short("cut", BURSTS({ 900, "f" }));
	assert_int_equal(run_diff("a a --check --comm server"), EXIT_DONE);
	assert_refused("a a --check --comm sever", EXIT_FAILED, "matches nothing");
	assert_refused("a failed --check", EXIT_FAILED, "failed, whose command failed");
	assert_refused("a cut --check", EXIT_FAILED, "cut, which is cut short");
	assert_refused("locks a a --check", EXIT_FAILED, "nothing to compare");
	assert_refused("a other --check --comm server", EXIT_FAILED, "new side has no events");
	assert_refused("a a --check --metric calls,hold", EXIT_FAILED, "for hold");
	assert_int_equal(run_diff("a a --check --metric calls,failed"), EXIT_DONE);
	assert_int_equal(run_diff("a failed --comm sever"), EXIT_DONE);
}

static void lost_stacks_are_named_as_a_cause_of_changes(void **state)
{
	struct run shed = run_of(1, 1, MMAP);

	shed.stacks_shed = true;
	record("whole", BURSTS({ 100, "f" }));
	record_run("shed", shed, BURSTS({ 100, "f" }));
	run_diff("shed whole --json --by caller");
	assert_contains(text_of(result, "warnings"), "shed: rows by caller or stack lack");
	assert_null(strstr(text_of(result, "warnings"), "whole: rows"));
	run_diff("shed whole --json --by process");
	assert_null(strstr(text_of(result, "warnings"), "by caller or stack"));
}

static void samptrace_itself_is_left_out(void **state)
{
	record("a", BURSTS({ 100, "f" }));
	record("b", BURSTS({ 100, "f" }, { 900, "f", .comm = "samptrace-ctl" }));
	assert_null(strstr(output_of("a b --check"), "samptrace-ctl"));
	assert_contains(output_of("a b --by caller"), "No row grew");
	assert_contains(output_of("a b"), OWN_LEFT_OUT);
	assert_contains(output_of("a b --comm samptrace-ctl"), "  mmap: samptrace-ctl from f");
	assert_rows("a b --metric calls --check", 2);
	assert_string_equal(text_of(row(0), "own"), "true");
	assert_string_equal(text_of(row(1), "own"), "false");
	assert_null(item("diff_growth", 0));
	assert_rows("a b --metric calls --by caller --check", 1);
}

static void parts_are_small_and_lose_nothing(void **state)
{
	struct sum sums[MAX_SUMS] = {}, back[MAX_SUMS] = {}, one[MAX_SUMS] = {};
	struct parts parts;

	sum_add(&one[3], 1, 1);
	sum_add(&sums[0], 1, 0.1);
	sum_add(&sums[1], 128, 1e17);
	sum_add(&sums[2], 3, -5);
	sum_add_exact(&sums[MAX_SUMS - 1], UINT64_MAX, 1ull << 54);
	parts_init(&parts);
	parts_add(&parts, 0, 0, &(struct part_traits){ 0 }, one);
	parts_add(&parts, 0, 0, &(struct part_traits){ 0 }, sums);
	part_merge_into(part_at(&parts, 1), UINT32_MAX, back);
	assert_memory_equal(back, sums, sizeof(sums));
	assert_in_range(part_at(&parts, 1)->sums - part_at(&parts, 0)->sums, 1, 8);
	parts_clear(&parts);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		recording_test(the_opening_names_the_cause_and_the_cure),
		recording_test(rows_that_move_together_are_noticed),
		recording_test(a_slice_has_its_own_length),
		recording_test(people_get_new_rows_first),
		recording_test(amounts_can_be_per_unit_of_work),
		recording_test(a_sampled_count_of_work_widens_the_intervals),
		recording_test(the_contended_share_is_compared),
		recording_test(metrics_have_the_names_that_sort_takes),
		recording_test(the_legend_has_the_rule_in_use),
		recording_test(a_level_is_no_rate),
		recording_test(the_gate_does_not_pass_on_nothing),
		recording_test(lost_stacks_are_named_as_a_cause_of_changes),
		recording_test(samptrace_itself_is_left_out),
		cmocka_unit_test(parts_are_small_and_lose_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
