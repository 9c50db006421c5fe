// SPDX-License-Identifier: GPL-2.0
#include "test_recording.h"
#include "top_screen.h"

#define NAME "top-20250301T120030Z"

static void tick_at(struct desk *desk, uint64_t seconds)
{
	desk->run.host = "here";
	run_set_start(&desk->run, 1740830400 * SECOND);
	desk_tick(desk, seconds * SECOND, 8);
}

static void all_that_was_seen_is_saved(void **state)
{
	uint32_t cat = task_named(1, 1, "cat");
	struct desk desk;

	desk_begin(&desk, "locks --comm 'ca*' --lock shown", 8);
	desk_take(&desk, WAIT("forgotten", .task = cat, .time = SECOND));
	desk.run.dropped = 100;
	tick_at(&desk, 5);
	desk_type(&desk, "z");
	desk_take(&desk, WAIT("old", .task = cat, .time = 6 * SECOND, .duration = 2 * SECOND));
	desk_take(&desk, WAIT("other", .task = task_named(2, 2, "dog"), .time = 7 * SECOND));
	desk_take(&desk, WAIT("shown", .task = cat, .time = 29 * SECOND, .duration = 7));
	desk_take(&desk, (struct event){ .kind = EVENT_LOCK_WAITING,
					 .task = cat,
					 .time = 31 * SECOND,
					 .duration = 3 * SECOND });
	desk.run.dropped = 103;
	tick_at(&desk, 30);
	desk_type(&desk, "ps");
	assert_shows(&desk, "saved the last 25.0 s as " NAME ".data; ");

	assert_whole(NAME ".data", 3);
	assert_int_equal(got.run.duration, 25 * SECOND);
	assert_int_equal(got.run.started_ns, 1740830405 * SECOND);
	assert_int_equal(got.run.dropped, 3);
	assert_int_equal(got.run.probes[SAMPTRACE_PROBE_MUTEX].max_rate, 8);
	assert_string_equal(got.run.scope, "only --comm ca*");
	assert_string_equal(string_get(got_event(0)->name), "old");
	assert_int_equal(got_event(0)->duration, SECOND);
	assert_int_equal(got_event(1)->time, 24 * SECOND);
	assert_int_equal(got_event(2)->time, 25 * SECOND);
	assert_int_equal(got_event(2)->duration, 2 * SECOND);
	desk_clear(&desk);
}

static void no_file_is_replaced_and_a_failure_is_told(void **state)
{
	struct desk desk;

	desk_begin(&desk, "locks", 8);
	desk_type(&desk, "s");
	assert_shows(&desk, "nothing to save yet");
	tick_at(&desk, 30);
	put_file(NAME ".data", "mine", 4);
	assert_int_equal(symlink("elsewhere", NAME "_2.data"), 0);
	desk_type(&desk, "s");
	assert_int_equal(size_on_disk(NAME ".data"), 4);
	assert_whole(NAME "_3.data", 0);

	assert_int_equal(mkdir("gone", 0700) || chdir("gone") || rmdir("../gone"), 0);
	desk_type(&desk, "s");
	assert_shows(&desk, "cannot create '" NAME ".data': ");
	assert_int_equal(desk.top.saved->len, 1);
	desk_clear(&desk);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		recording_test(all_that_was_seen_is_saved),
		recording_test(no_file_is_replaced_and_a_failure_is_told),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
