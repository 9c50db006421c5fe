// SPDX-License-Identifier: GPL-2.0
/* What goes into a row: its top caller, samptrace's own events, and the time of long ones. */
#include "reporting.h"

#define MS NS_PER_MS

#define SLEEP(...)                                        \
	((struct event){ .kind = EVENT_SWITCH,            \
			 .subtype = SAMPTRACE_CAUSE_DISK, \
			 .weight = 1,                     \
			 .flags = SWITCH_SPLIT,           \
			 __VA_ARGS__ })

static void begin(struct trial *trial, const char *line)
{
	trial_begin(trial, line, 1);
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++)
		trial->report.source.probes[id] = (struct run_probe){ 1, 1 };
}

/* "often" has 6 of 1 ms, "steady" 3 of 8 ms, and "once" one of 10 ms. */
static void take_three_callers(struct trial *trial, struct event event)
{
	static const struct {
		const char *name;
		int count, ms;
	} callers[] = { { "often", 6, 1 }, { "once", 1, 10 }, { "steady", 3, 8 } };

	for (EACH(each, callers)) {
		event.caller = frame_named(each->name);
		event.duration = each->ms * MS;
		for (int i = 0; i < each->count; i++)
			trial_take(trial, event);
	}
}

static void top_caller_follows_the_sort(void **state)
{
	static const struct {
		const char *line, *caller, *share;
		uint32_t kind;
	} cases[] = {
		{ "switches", "often", "60", EVENT_SWITCH },
		{ "switches --sort off_cpu", "steady", "60", EVENT_SWITCH },
		{ "switches --sort longest", "once", "null", EVENT_SWITCH },
		{ "switches --sort off_cpu_p99 --json", "once", "null", EVENT_SWITCH },
		{ "syscalls --sort time --json", "steady", "60", EVENT_SYSCALL },
		{ "syscalls --sort failed", "often", "null", EVENT_SYSCALL },
		{ "locks --sort contended", "often", "60", EVENT_LOCK_WAIT },
		{ "locks --sort wait_min", "often", "null", EVENT_LOCK_WAIT },
		{ "locks --by caller --top 1", "null", "null", EVENT_LOCK_WAIT },
		{ "mmap --sort time_max", "once", "null", EVENT_MAP },
	};

	for (EACH(each, cases)) {
		const struct table *table;
		struct trial trial;

		begin(&trial, each->line);
		take_three_callers(&trial, (struct event){ .kind = each->kind, .weight = 1 });
		table = trial_finish(&trial);
		assert_column(table, "top_caller", each->caller);
		assert_column(table, "top_caller_pct", each->share);
		trial_clear(&trial);
	}
}

static void share_of_few_samples_has_an_interval(void **state)
{
	struct trial trial;
	struct cell share;

	trial_begin(&trial, "locks --sort acquisitions", 100);
	trial_take(&trial, SAMPLE("a", .weight = 100, .caller = frame_named("only")));
	share = cell_at(trial_finish(&trial), 0, "top_caller_pct");
	assert_exactly(share.value, 100);
	assert_true(share.low < 50);
	trial_clear(&trial);
}

static const struct table *with_own_events(struct trial *trial, const char *line, const char *scope)
{
	uint32_t app = task_named(1, 1, "app");
	uint32_t reader = task_id(
		&(struct task){ 2, 3, string_id("samptrace-read"), string_id("samptrace-ctl") });
	uint32_t in_module = frame_id(&(struct frame){
		string_id("stream_read"), string_id("samptrace"), .flags = FRAME_KERNEL });

	begin(trial, line);
	trial->report.source.scope = g_strdup(scope);
	trial_take(trial, WAIT("samptrace:st_test_mutex", .task = app, .duration = 90));
	trial_take(trial,
		   WAIT("unnamed@stream_read", .task = app, .caller = in_module, .duration = 80));
	trial_take(trial, WAIT("file", .task = reader, .duration = 70));
	trial_take(trial, WAIT("shared", .task = reader, .duration = 10));
	trial_take(trial, WAIT("shared", .task = app, .duration = 2));
	trial_take(trial, WAIT("samptraced:lock", .task = app, .duration = 1));
	return trial_finish(trial);
}

static void people_get_own_events_only_by_asking(void **state)
{
	static const struct {
		const char *line, *waits;
		bool lacks_own;
		const char *scope;
	} cases[] = {
		{ "locks", "2 1", true },
		{ "locks --own", "90 80 70 12 1" },
		{ "locks --comm samptrace-ctl", "70 10" },
		{ "locks --comm samptrace-read", "70 10" },
		{ "locks --pid 2", "70 10" },
		{ "locks --lock st_test_mutex", "90" },
		{ "locks --caller stream_read", "80" },
		{ "locks --lock shared", "2", true },
		{ "locks --comm app", "2 1", true },
		{ "locks --not comm=other", "2 1", true },
		{ "locks --comm 'samptrace*'", "70 10" },
		{ "locks -- ./samptrace-ctl selftest", "90 80 70 12 1" },
		{ "locks", "90 80 70 12 1", false, "only -- ./samptrace-ctl selftest" },
		{ "locks", "70 12 1", true, "only --pid 1,2" },
		{ "locks", "2 1", true, "only -- make" },
	};

	for (EACH(each, cases)) {
		struct trial trial;
		const struct table *table = with_own_events(&trial, each->line, each->scope);

		assert_column(table, "wait_total_ns", each->waits);
		assert_int_equal(table->lacks_own, each->lacks_own);
		assert_int_equal(!!strstr(table->footnote ?: "", "--own"), each->lacks_own);
		trial_clear(&trial);
	}
}

static void lists_and_timelines_lack_own_events_too(void **state)
{
	struct trial trial;

	with_own_events(&trial, "locks --worst 3 --interval 10s", NULL);
	assert_column(trial_table(&trial, "worst_waits"), "wait_ns", "2 1");
	assert_true(trial_table(&trial, "worst_waits")->lacks_own);
	assert_column(trial_table(&trial, "locks_timeline"), "contended", "2");
	trial_clear(&trial);
}

static void programs_get_own_events_marked(void **state)
{
	struct trial trial;
	const struct table *table = with_own_events(&trial, "locks --json --worst 9", NULL);

	assert_column(table, "wait_total_ns", "90 80 70 12 1");
	assert_column(table, "own", "1 1 1 0 0");
	assert_column(trial_table(&trial, "worst_waits"), "own", "1 1 1 1 0 0");
	trial_clear(&trial);
}

static void totals_lack_own_rows(void **state)
{
	static const char *const locks[] = { "samptrace:totals_lock", "a" };
	struct samptrace_lock_total total = { .waits = 1 };
	struct trial trial;

	assert_true(trial_init(&trial, "locks", TOTALS, NULL));
	trial_describe(&trial, "alpha", SECOND, 128);
	for (EACH(lock, locks))
		report_take_total(&trial.report, &WAIT(*lock), &total.header);
	assert_column(trial_finish(&trial), "lock", "a");
	trial_clear(&trial);
}

static void assert_seconds(const struct table *table, const char *column, const char *wanted)
{
	GString *text = g_string_new(NULL);

	for (size_t row = 0; row < table->rows->len; row++)
		g_string_append_printf(text, "%s%g", row ? " " : "",
				       value_at(table, row, column) / SECOND);
	assert_makes(g_string_free(text, FALSE), wanted);
}

/* From 1 s to 7 s, of which it waited to run from 5.5 s; and a short one. */
static const struct table *long_sleep(struct trial *trial, const char *line)
{
	g_autofree char *name = NULL;

	begin(trial, line);
	trial_take(trial, SLEEP(.time = 7 * SECOND, .duration = 6 * SECOND, .queued = 1500 * MS));
	trial_take(trial, SLEEP(.time = 7500 * MS, .duration = 250 * MS));
	trial_finish(trial);
	name = g_strconcat(trial->argv[0], "_timeline", NULL);
	return trial_table(trial, name);
}

static void long_sleep_is_spread_for_people(void **state)
{
	struct trial trial;
	const struct table *timeline = long_sleep(&trial, "switches --interval 2s");

	assert_seconds(timeline, "off_cpu_ns", "1 2 2 1.25 0");
	assert_seconds(timeline, "queued_ns", "0 0 0.5 1 0");
	assert_column(timeline, "switches", "0 0 0 2 0");
	assert_column(timeline, "off_cpu_max_ns", "null null null 6000000000 null");
	assert_seconds(trial_table(&trial, "switches"), "off_cpu_ns", "1 2 2 1.25");
	trial_clear(&trial);
}

static void programs_get_the_spread_in_new_fields(void **state)
{
	struct trial trial;
	const struct table *timeline = long_sleep(&trial, "switches --interval 2s --json");

	assert_seconds(timeline, "off_cpu_ns", "0 0 0 6.25 0");
	assert_seconds(timeline, "queued_ns", "0 0 0 1.5 0");
	assert_seconds(timeline, "off_cpu_spread_ns", "1 2 2 1.25 0");
	assert_seconds(timeline, "queued_spread_ns", "0 0 0.5 1 0");
	assert_seconds(trial_table(&trial, "switches"), "off_cpu_ns", "6.25");
	trial_clear(&trial);
}

static void slice_has_the_time_that_passed_in_it(void **state)
{
	struct trial trial;

	assert_seconds(long_sleep(&trial, "switches --interval 2s --from 3s --to 5s"), "off_cpu_ns",
		       "1 1");
	assert_column(trial_table(&trial, "switches_timeline"), "switches", "0 0");
	trial_clear(&trial);
	assert_seconds(long_sleep(&trial, "switches --interval 2s --from 6.5s"), "off_cpu_ns",
		       "0.75 0");
	trial_clear(&trial);
}

static void wall_time_has_the_sleep_before_the_queue(void **state)
{
	struct trial trial;

	assert_seconds(long_sleep(&trial, "wall --by cause --interval 2s"), "wall_ns",
		       "1 2 2 1.25 0");
	assert_column(trial_table(&trial, "wall"), "cause",
		      "disk I/O disk I/O disk I/O run queue run queue disk I/O");
	assert_seconds(trial_table(&trial, "wall"), "wall_ns", "1 2 1.5 0.5 1 0.25");
	trial_clear(&trial);
}

static void every_view_spreads_its_times(void **state)
{
	static const struct {
		const char *view, *column, *mean;
		uint32_t kind, subtype;
	} cases[] = {
		{ "locks", "wait_total_ns", "wait_mean_ns", EVENT_LOCK_WAIT },
		{ "syscalls", "time_total_ns", "time_mean_ns", EVENT_SYSCALL },
		{ "mmap", "time_total_ns", "time_max_ns", EVENT_MAP },
		{ "futexes", "wait_total_ns", "wait_max_ns", EVENT_SWITCH, SAMPTRACE_CAUSE_FUTEX },
	};

	for (EACH(each, cases)) {
		g_autofree char *line = g_strconcat(each->view, " --interval 4s", NULL);
		g_autofree char *name = g_strconcat(each->view, "_timeline", NULL);
		struct trial trial;

		begin(&trial, line);
		trial_take(&trial, (struct event){ 9 * SECOND, 6 * SECOND, .kind = each->kind,
						   .subtype = each->subtype, .weight = 1 });
		trial_finish(&trial);
		assert_seconds(trial_table(&trial, name), each->column, "1 4 1");
		assert_column(trial_table(&trial, name), each->mean, "null null 6000000000");
		trial_clear(&trial);
	}
}

static void too_many_steps_are_not_silent(void **state)
{
	const struct table *timeline;
	struct trial trial;

	begin(&trial, "switches --interval 1ms");
	trial.report.source.duration = 1000 * SECOND;
	trial_take(&trial, SLEEP(.time = 900 * SECOND, .duration = 800 * SECOND));
	trial_finish(&trial);
	timeline = trial_table(&trial, "switches_timeline");
	assert_seconds(timeline, "off_cpu_ns", "800");
	assert_contains(timeline->footnote, "longer --interval");
	trial_clear(&trial);
}

static void histograms_are_of_the_top_rows_in_any_step(void **state)
{
	static const char *const locks[] = { "a", "b", "c", "d", "e" };
	const struct table *histograms;
	struct trial trial;

	begin(&trial, "locks --interval 1s --histogram");
	for (size_t i = 0; i < G_N_ELEMENTS(locks); i++)
		trial_take(&trial, WAIT(locks[i], .time = i * SECOND + MS, .duration = 100 + i));
	assert_column(trial_finish(&trial), "lock", "a b c d e");
	histograms = trial_table(&trial, "locks_histogram");
	assert_column(histograms, "lock", "e d c");
	assert_column(histograms, "row", "5 4 3");
	trial_clear(&trial);
}

/* More than can be whole at once, so each is packed and unpacked between its two waits. */
static void many_rows_keep_their_sums(void **state)
{
	const struct table *table;
	struct trial trial;

	begin(&trial, "locks --by cpu --top 2");
	for (uint32_t i = 0; i < 80000; i++)
		trial_take(&trial,
			   WAIT("a", .cpu = i % 40000, .duration = i % 40000 == 7 ? MS + i : i));
	table = trial_finish(&trial);
	assert_column(table, "cpu", "7 39999");
	assert_column(table, "wait_total_ns", "2040014 119998");
	assert_column(table, "wait_min_ns", "1000007 39999");
	assert_column(table, "contended", "2 2");
	assert_int_equal(table->left_out, 39998);
	trial_clear(&trial);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(top_caller_follows_the_sort),
		cmocka_unit_test(share_of_few_samples_has_an_interval),
		cmocka_unit_test(people_get_own_events_only_by_asking),
		cmocka_unit_test(lists_and_timelines_lack_own_events_too),
		cmocka_unit_test(programs_get_own_events_marked),
		cmocka_unit_test(totals_lack_own_rows),
		cmocka_unit_test(long_sleep_is_spread_for_people),
		cmocka_unit_test(programs_get_the_spread_in_new_fields),
		cmocka_unit_test(slice_has_the_time_that_passed_in_it),
		cmocka_unit_test(wall_time_has_the_sleep_before_the_queue),
		cmocka_unit_test(every_view_spreads_its_times),
		cmocka_unit_test(too_many_steps_are_not_silent),
		cmocka_unit_test(histograms_are_of_the_top_rows_in_any_step),
		cmocka_unit_test(many_rows_keep_their_sums),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
