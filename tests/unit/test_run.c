// SPDX-License-Identifier: GPL-2.0
/* The facts about a run: how they are measured, stored, added up, sliced and told. */
#include "test_recording.h"

#include "documents.h"
#include "output/units.h"
#include "recording/run_json.h"
#include "source/usage.h"
#include "util/clock.h"

#define SECOND NS_PER_SECOND
#define NOON ((int64_t)(1740830400 * SECOND)) /* on 1 March 2025, UTC */

static struct run measured(int64_t start, uint64_t duration)
{
	struct run run = { .host = "here",
			   .cpus = 1,
			   .duration = duration,
			   .command_hash = 7,
			   .has_usage = true,
			   .tasks_started = 3,
			   .cpu_time = 5000,
			   .cpu_time_is_commands = true };

	run_set_start(&run, start);
	return run;
}

static void assert_written(const struct format *format, const struct run *run, const char *part)
{
	g_autoptr(GPtrArray) tables = g_ptr_array_new();
	g_autofree char *text = written(format, &(struct document){ *run, tables });

	assert_contains(text, part);
}

static void usage_leaves_out_idle_time(void **state)
{
	const char *before = "cpu  10 1 5 900 70 2 3 40 4 0\ncpu0 1 1\nprocesses 50\n";
	const char *after = "cpu  20 2 10 9000 700 4 6 400 8 0\ncpu0 2 2\nprocesses 62\n";
	struct run run = { 0 };

	put_file("before", before, strlen(before));
	put_file("after", after, strlen(after));
	run_note_usage(&run, usage_read("before"), usage_read("after"));
	assert_true(run.has_usage);
	assert_int_equal(run.tasks_started, 12);
	assert_int_equal(run.cpu_time, 21 * SECOND / sysconf(_SC_CLK_TCK));
	run_note_usage(&run, usage_read("after"), usage_read("before"));
	assert_false(run.has_usage);
	run_note_usage(&run, usage_read("missing"), usage_read("after"));
	assert_false(run.has_usage);
}

static void commands_differ_by_any_argument(void **state)
{
	uint32_t hash = hash_command((char *[]){ "make", "a", "b", NULL });

	assert_in_range(hash, 1, UINT16_MAX);
	assert_int_equal(hash, hash_command((char *[]){ "make", "a", "b", NULL }));
	assert_int_not_equal(hash, hash_command((char *[]){ "make", "ab", NULL }));
	assert_int_not_equal(hash, hash_command((char *[]){ "make", "a", "c", NULL }));
}

static void a_recording_keeps_the_facts(void **state)
{
	struct run run = measured(NOON + 123456789, SECOND);

	run.stacks_shed = run.command_failed = true;
	assert_true(recording_finish(create(PATH, false), &run, NULL));
	assert_true(read_path(PATH));
	assert_int_equal(got.run.command_hash, 7);
	assert_written(&text_format, &got.run, "not armed, some stacks lost\n");
	assert_written(&json_format, &got.run, "\"start_time\": \"2025-03-01T12:00:00.123456Z\"");
	assert_written(&json_format, &got.run,
		       "\"stacks_shed\": true,\n  \"command_failed\": true");
	assert_written(
		&json_format, &got.run,
		"{ \"cpu_time_ns\": 5000, \"cpu_time_of\": \"command\", \"tasks_started\": 3, \"tasks_started_of\": \"machine\" }");

	assert_int_equal(truncate(PATH, size_on_disk(PATH) - 1), 0);
	assert_true(read_path(PATH));
	assert_false(got.run.has_usage);
	assert_written(&text_format, &got.run, "not armed, cut short, some stacks lost\n");
	assert_written(&json_format, &got.run, "\"cut_short\": true");
}

static void older_recordings_have_them_as_warnings(void **state)
{
	static const struct {
		const char *warning;
		bool shed, failed;
	} cases[] = {
		{ "some user stacks were left out to keep the counts whole; give a larger", true },
		{ "'make' exited with status 2", false, true },
		{ "'make' was ended by signal 11 (Segmentation fault)", false, true },
		{ "'make' (pid 5) is still running after SIGTERM" },
	};
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);

	for (EACH(each, cases)) {
		g_autofree char *json = g_strdup_printf("{\"warnings\":[\"%s\"]}", each->warning);

		assert_null(run_from_json(&got.run, &(struct run_remarks){ warnings }, json,
					  strlen(json)));
		assert_int_equal(got.run.stacks_shed, each->shed);
		assert_int_equal(got.run.command_failed, each->failed);
	}
}

static void only_like_things_add_up(void **state)
{
	struct run run = measured(NOON, SECOND), total = { 0 };

	run_add(&total, &run);
	run.cut_short = run.stacks_shed = run.command_failed = true;
	run_add(&total, &run);
	assert_true(total.has_usage && total.cpu_time_is_commands);
	assert_int_equal(total.cpu_time, 10000);
	assert_int_equal(total.tasks_started, 6);
	assert_int_equal(total.command_hash, 7);

	run_add(&total, &(struct run){ .cpus = 1, .has_usage = true, .command_hash = 8 });
	assert_true(total.cut_short && total.stacks_shed && total.command_failed);
	run_add(&total, &run);
	assert_false(total.has_usage);
	assert_int_equal(total.command_hash, 0);
	run_clear(&total);
}

/* Of a run of 10 s at noon and, with @both, one of 3 s a minute later. */
static const struct run *sliced(bool both, uint64_t from, uint64_t to)
{
	struct run first = measured(NOON + 250 * NS_PER_MS, 10 * SECOND);
	struct run second = measured(NOON + 60 * SECOND, 3 * SECOND);

	forget();
	if (both)
		run_add(&got.run, &second);
	run_add(&got.run, &first);
	run_slice(&got.run, from * SECOND, to * SECOND);
	return &got.run;
}

static void a_slice_has_its_own_times(void **state)
{
	assert_written(&text_format, sliced(false, 2, 4),
		       "2.00 s of 10.0 s (2.000 s to 4.000 s), 1 CPU, not armed, nothing lost\n"
		       "From 2025-03-01 13:00:02.250 +0100 to 2025-03-01 13:00:04.250 +0100\n");
	assert_false(got.run.has_usage);
	assert_written(&json_format, sliced(false, 8, 99),
		       "\"duration_ns\": 2000000000,\n  \"slice\": { \"from_ns\": 8000000000, "
		       "\"to_ns\": 10000000000, \"whole_duration_ns\": 10000000000 },\n"
		       "  \"start_time\": \"2025-03-01T12:00:08.250000Z\",\n"
		       "  \"end_time\": \"2025-03-01T12:00:10.250000Z\"");
	assert_written(&text_format, sliced(true, 2, 4),
		       "3.00 s of 13.0 s (2.000 s to 4.000 s of each), ");
	assert_makes(format_period(&got.run),
		     "From 2025-03-01 13:00:02.250 +0100 to 2025-03-01 13:01:03.000 +0100");
	assert_makes(format_period(sliced(true, 5, 0)),
		     "From 2025-03-01 13:00:05.250 +0100 to 2025-03-01 13:00:10.250 +0100");
	assert_int_equal(sliced(true, 11, 0)->duration, 0);
	assert_null(format_period(&got.run));
	assert_false(sliced(true, 0, 0)->slice.is_set);
}

static void a_clock_is_no_more_precise_than_it_was_read(void **state)
{
	struct run run = { .started = NOON / SECOND, .duration = 1500 * NS_PER_MS };

	assert_makes(format_period(&run),
		     "From about 2025-03-01 13:00:00 +0100 to 2025-03-01 13:00:01 +0100");
	assert_makes(format_timestamp(&run, run_end_time(&run)), "2025-03-01T12:00:01Z");
	run.has_gaps = true;
	assert_null(format_timestamp(&run, NOON));
	assert_null(format_period(&(struct run){ .started = INT64_MAX }));
	assert_null(format_period(&(struct run){ .started = 1, .duration = UINT64_MAX }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		recording_test(usage_leaves_out_idle_time),
		recording_test(commands_differ_by_any_argument),
		recording_test(a_recording_keeps_the_facts),
		recording_test(older_recordings_have_them_as_warnings),
		recording_test(only_like_things_add_up),
		recording_test(a_slice_has_its_own_times),
		recording_test(a_clock_is_no_more_precise_than_it_was_read),
	};

	g_setenv("TZ", "+01:00", TRUE);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
