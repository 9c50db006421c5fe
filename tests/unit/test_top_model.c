// SPDX-License-Identifier: GPL-2.0
#include "top_screen.h"
#include "util/intern.h"

#define HOLD BIT(SAMPTRACE_PROBE_HOLD)

static void wait_in(struct desk *desk, const char *lock, const char *caller, const char *outer,
		    uint64_t duration)
{
	desk_take(desk, WAIT(lock, .duration = duration, .caller = frame_named(caller),
			     .stack = stack_through(caller, outer), .stack_weight = 1));
}

static void begin_with_waits(struct desk *desk, const char *line)
{
	desk_begin(desk, line, 1);
	wait_in(desk, "alpha", "reader", "main", 900);
	wait_in(desk, "beta", "reader", "main", 10);
	wait_in(desk, "beta", "writer", "flush", 200);
	wait_in(desk, "beta", "writer", "sync", 100);
	wait_in(desk, "gamma", "writer", "main", 5);
	wait_in(desk, "gamma", "writer", "main", 5);
	desk_tick(desk, SECOND, 1);
}

static void rows_cover_the_span(void **state)
{
	struct desk desk;

	desk_begin(&desk, "top", 1);
	for (uint64_t second = 0; second <= 30; second++)
		desk_take(&desk, WAIT("alpha", .time = second * SECOND, .duration = second));
	desk_tick(&desk, 30 * SECOND, 1);
	assert_rows(&desk, "wait_total_ns", "245");
	assert_shows(&desk, "last 10.0 s, 4 CPUs, 1 in 1, nothing lost\n");
	desk_type(&desk, "i1m\n");
	assert_rows(&desk, "contended", "30");
	assert_shows(&desk, "last 30.0 s");
	desk_type(&desk, "z");
	assert_rows(&desk, "contended", "");
	desk_tick(&desk, 32 * SECOND, 1);
	assert_rows(&desk, "wait_total_ns", "30");
	assert_shows(&desk, "last 2.00 s");
	desk_clear(&desk);
}

static void a_full_history_shortens_the_span(void **state)
{
	struct desk desk;

	desk_begin(&desk, "top", 1);
	history_clear(&desk.top.history);
	history_init(&desk.top.history, 100);
	/* Three at each time, so that the ring's end falls among equals. */
	for (uint64_t i = 0; i < 3000; i++)
		desk_take(&desk, WAIT("alpha", .time = i / 3));
	desk_type(&desk, "w");
	assert_true(desk.top.snapshot.run.duration > 0);
	assert_exactly(value_at(desk.top.snapshot.table, 0, "contended"),
		       3 * desk.top.snapshot.run.duration);
	desk_tick(&desk, 1000, 1);
	assert_rows(&desk, "contended", "99");
	assert_int_equal(desk.top.snapshot.run.duration, 33);
	desk_clear(&desk);
}

static void too_many_rows_shorten_the_span(void **state)
{
	struct desk desk;

	desk_begin(&desk, "locks --by address", 1);
	for (uint64_t i = 0; i < MAX_PARTS + 2; i++)
		desk_take(&desk, WAIT("alpha", .time = i, .address = i + 1));
	desk_tick(&desk, MAX_PARTS + 2, 1);
	assert_int_equal(desk.top.snapshot.table->rows->len, MAX_PARTS / 2 + 1);
	assert_int_equal(desk.top.snapshot.run.duration, MAX_PARTS / 2 + 1);
	assert_shows(&desk, "! 1 warning: too many rows");
	desk_clear(&desk);
}

static void rates_and_losses_are_those_of_the_span(void **state)
{
	struct desk desk;

	desk_begin(&desk, "top", 128);
	desk_take(&desk, SAMPLE("alpha", .weight = 128));
	desk.run.produced = 5000;
	desk.run.dropped = 1234;
	desk_tick(&desk, SECOND, 1);
	assert_shows(&desk, "now 1 in 1\nlast 1.00 s, 4 CPUs, 1 in 1 to 1 in 128, 1,234 lost\n");
	assert_shows(&desk, "alpha spinlock ~128 ");
	assert_shows(&desk, "! 1 warning: 1234 of 5000 records were dropped");
	desk_type(&desk, "!");
	assert_shows(&desk, "give a larger --rate or --buffer");

	desk_take(&desk, SAMPLE("alpha", .weight = 1, .time = 2 * SECOND));
	desk_tick(&desk, 11 * SECOND, 1);
	desk_type(&desk, " ");
	assert_shows(&desk, "1 in 1, nothing lost (1,234 lost at other times)\n");
	assert_shows(&desk, "alpha spinlock 1 ");
	top_forget(&desk.top);
	assert_shows(&desk, "not watching (1,234 lost at other times)\n");
	desk_clear(&desk);
}

static void what_is_not_seen_is_on_the_screen(void **state)
{
	struct desk desk;

	desk_begin(&desk, "locks", 1);
	desk.run.unseen = true;
	run_warn(&desk.run, "the mutex probe did not see some calls");
	desk_tick(&desk, SECOND, 1);
	assert_shows(&desk, "4 CPUs, 1 in 1, some events not seen\n");
	assert_shows(&desk, "! 1 warning: the mutex probe did not see some calls");
	run_clear(&desk.run);
	desk_clear(&desk);
}

static void marks_do_not_pile_up(void **state)
{
	struct run run = { .cpus = 1 };
	struct history history;

	history_init(&history, 1);
	for (; run.duration < 3 * MAX_SPAN; run.duration += SECOND)
		history_tick(&history, &run, run.duration);
	assert_int_equal(history.readings.length, MAX_SPAN / SECOND + 1);
	history_clear(&history);
}

static void a_row_opens_to_callers_and_stacks(void **state)
{
	struct desk desk;

	begin_with_waits(&desk, "top");
	desk_type(&desk, "j\n");
	assert_rows(&desk, "caller", "writer reader");
	assert_rows(&desk, "wait_total_ns", "300 10");
	assert_shows(&desk, "\nLOCK beta, TYPE spinlock row 1 of 2\nCALLER ");
	desk_type(&desk, "\nj");
	assert_rows(&desk, "wait_total_ns", "200 100");
	assert_shows(&desk, "\n.. < flush ");
	assert_shows(&desk, "\nTHE STACK\nwriter\nsync\n");
	desk_type(&desk, "\n");
	assert_shows(&desk, "innermost first\nwriter\nsync\n");
	desk_type(&desk, "\033\033\033\033");
	assert_rows(&desk, "lock", "alpha beta gamma");
	assert_shows(&desk, "row 2 of 3");
	desk_clear(&desk);
}

static void an_open_holder_keeps_its_share(void **state)
{
	struct event wait = WAIT("alpha", .duration = 100, .size = 30);
	struct desk desk;

	desk_begin(&desk, "locks --by holder", 1);
	wait.other_task = task_named(1, 1, "first");
	desk_take(&desk, wait);
	desk_take(&desk, (struct event){ .kind = EVENT_LOCK_BLAME,
					 .weight = 1,
					 .duration = 30,
					 .other_task = task_named(2, 2, "second") });
	desk_tick(&desk, SECOND, 1);
	desk_type(&desk, "\n");
	assert_rows(&desk, "wait_total_ns", "70");

	/* It is the same thread under a new name. */
	wait.other_task = task_named(1, 1, "renamed");
	desk_take(&desk, wait);
	desk_tick(&desk, 2 * SECOND, 1);
	assert_rows(&desk, "wait_total_ns", "140");
	desk_clear(&desk);
}

static void an_open_process_splits_into_threads(void **state)
{
	struct task task = { 7, 8, string_id("helper"), string_id("server") };
	struct desk desk;

	desk_begin(&desk, "locks --by process", 1);
	desk_take(&desk, WAIT("alpha", .duration = 5, .task = task_named(7, 7, "server")));
	desk_take(&desk, WAIT("alpha", .duration = 4, .task = task_id(&task)));
	desk_take(&desk, WAIT("alpha", .duration = 6, .task = task_named(9, 9, "server")));
	/* A thread that exits would pass for all of its process's time. */
	desk_take(&desk,
		  (struct event){ .kind = EVENT_RUN_TIME, .duration = 1, .task = task_id(&task) });
	desk_tick(&desk, SECOND, 1);
	assert_rows(&desk, "run_ns", "null null");
	desk_type(&desk, "\nbthread\n");
	assert_rows(&desk, "comm", "server helper");
	desk_clear(&desk);
}

static void sorting_filtering_and_regrouping(void **state)
{
	struct desk desk;

	begin_with_waits(&desk, "locks --sort contended");
	assert_rows(&desk, "lock", "beta gamma alpha");
	desk_type(&desk, ">>");
	assert_rows(&desk, "lock", "alpha beta gamma");
	desk_type(&desk, ">>>>>>>>");
	assert_string_equal(top_sort_column(&desk.top)->column.name, "top_caller");
	desk_type(&desk, "<<<<<<<<<<");
	assert_string_equal(top_sort_column(&desk.top)->column.name, "acquisitions");
	desk_type(&desk, "/MMé\177\n");
	assert_rows(&desk, "lock", "gamma");
	desk_type(&desk, "/absent\n");
	assert_shows(&desk, "No row passes the filter");
	desk_type(&desk, "\nj\033bcaller\n");
	assert_rows(&desk, "caller", "writer reader");
	desk_clear(&desk);

	begin_with_waits(&desk, "locks --caller writer --top 1");
	assert_rows(&desk, "wait_total_ns", "300");
	assert_shows(&desk, "; only --caller writer\nrow 1 of 2");
	desk_type(&desk, "/gamma\n");
	assert_rows(&desk, "lock", "gamma");
	desk_clear(&desk);
}

static void the_cursor_stays_on_its_row(void **state)
{
	struct desk desk;

	begin_with_waits(&desk, "top");
	desk_type(&desk, "j");
	wait_in(&desk, "gamma", "writer", "main", 9000);
	desk_tick(&desk, 2 * SECOND, 1);
	assert_rows(&desk, "lock", "gamma alpha beta");
	assert_shows(&desk, "row 3 of 3");
	desk_tick(&desk, 20 * SECOND, 1);
	assert_shows(&desk, "Nothing in this time");
	desk_clear(&desk);
}

static void forgetting_frees_the_names_and_keeps_the_place(void **state)
{
	struct desk desk;
	uint32_t generation;
	size_t bytes;

	desk_begin(&desk, "locks", 1);
	top_forget(&desk.top);
	bytes = interned_bytes();
	desk_clear(&desk);
	begin_with_waits(&desk, "locks --lock beta,gamma");
	generation = names_generation();
	desk_type(&desk, "\n");
	assert_true(interned_bytes() > bytes);
	top_forget(&desk.top);
	assert_int_equal(interned_bytes(), bytes);

	/* These get the numbers that other names had. */
	wait_in(&desk, "beta", "newcomer", "main", 3);
	wait_in(&desk, "alpha", "writer", "main", 4);
	wait_in(&desk, "gamma", "writer", "main", 5);
	desk_tick(&desk, SECOND, 1);
	assert_rows(&desk, "caller", "newcomer");
	desk_type(&desk, "\033");
	assert_rows(&desk, "lock", "gamma beta");
	assert_int_not_equal(names_generation(), generation);
	desk_clear(&desk);
}

static void a_view_asks_for_its_probes(void **state)
{
	struct desk desk;

	desk_begin(&desk, "top --probe mutex,mmap", 1);
	desk_type(&desk, "2");
	assert_false(top_needs_new_watch(&desk.top));
	desk_type(&desk, "\t");
	assert_ptr_equal(desk.top.view, &switches_view);
	assert_true(top_needs_new_watch(&desk.top));
	assert_int_equal(top_wanted_probes(&desk.top), desk.top.probes | switches_view.probes);
	desk_type(&desk, "p");
	assert_shows(&desk, "what this needs was not being watched");
	desk_type(&desk, "1bholder\n");
	assert_int_equal(top_wanted_probes(&desk.top), desk.top.probes | HOLD);
	desk.top.probes |= HOLD;
	desk_type(&desk, "block\n");
	assert_false(top_needs_new_watch(&desk.top));
	desk_clear(&desk);

	desk_begin(&desk, "top --sort hold", 1);
	assert_int_equal(desk.top.probes, SAMPTRACE_LOCK_PROBES | HOLD);
	desk_clear(&desk);
	desk_begin(&desk, "top --by cause", 1);
	assert_ptr_equal(desk.top.view, &switches_view);
	desk_clear(&desk);
}

static void a_refusal_changes_nothing(void **state)
{
	static const char *const refusals[][2] = {
		{ "r0\n", "rate" },
		{ "i2h\n", "give 1ms to 1h" },
		{ "bcause\n", "key" },
		{ "b\n", "keys" },
		{ "2", "--lock means nothing to the mmap view" },
		{ "3", "needs chosen processes" },
		{ "6\n", "functions" },
		{ "x", "? lists the keys" },
	};
	struct desk desk;

	begin_with_waits(&desk, "top --lock beta --rate 4");
	for (EACH(refusal, refusals)) {
		desk_type(&desk, (*refusal)[0]);
		assert_contains(desk.top.message, (*refusal)[1]);
		assert_rows(&desk, "wait_total_ns", "310");
		assert_false(top_needs_new_watch(&desk.top));
	}
	desk_type(&desk, "r9\033");
	assert_int_equal(desk.top.new_rate, 0);
	assert_int_equal(desk.options.request.rate, 4);
	desk_type(&desk, "r1k\n");
	assert_int_equal(desk.top.new_rate, 1000);
	assert_int_equal(desk.options.request.rate, 1000);
	desk_clear(&desk);
}

static void wrong_options_are_refused(void **state)
{
	static const char *const refusals[][2] = {
		{ "locks --probe mmap", "none of the probes" },
		{ "mmap --by lock", "--by lock means nothing" },
		{ "top --sort nonsense", "nonsense" },
		{ "top --interval 2h", "up to 1h" },
	};
	GError *error = NULL;
	struct desk desk;

	for (EACH(refusal, refusals)) {
		assert_false(desk_init(&desk, (*refusal)[0], &error));
		assert_usage_error(&error, (*refusal)[1]);
		desk_clear(&desk);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_cover_the_span),
		cmocka_unit_test(a_full_history_shortens_the_span),
		cmocka_unit_test(too_many_rows_shorten_the_span),
		cmocka_unit_test(rates_and_losses_are_those_of_the_span),
		cmocka_unit_test(what_is_not_seen_is_on_the_screen),
		cmocka_unit_test(marks_do_not_pile_up),
		cmocka_unit_test(a_row_opens_to_callers_and_stacks),
		cmocka_unit_test(an_open_holder_keeps_its_share),
		cmocka_unit_test(an_open_process_splits_into_threads),
		cmocka_unit_test(sorting_filtering_and_regrouping),
		cmocka_unit_test(the_cursor_stays_on_its_row),
		cmocka_unit_test(forgetting_frees_the_names_and_keeps_the_place),
		cmocka_unit_test(a_view_asks_for_its_probes),
		cmocka_unit_test(a_refusal_changes_nothing),
		cmocka_unit_test(wrong_options_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
