// SPDX-License-Identifier: GPL-2.0
/* The columns of the locks and mmap views, against values worked out beforehand. */
#include <errno.h>

#include "reporting.h"

static void assert_lock_row(const struct table *table)
{
	assert_column(table, "acquisitions", "20");
	assert_column(table, "samples", "2");
	assert_column(table, "contended", "2");
	assert_column(table, "contended_pct", "10");
	assert_column(table, "aborted", "1");
	assert_column(table, "wait_total_ns", "90");
	assert_column(table, "wait_min_ns", "10");
	assert_column(table, "wait_mean_ns", "30");
	assert_column(table, "wait_max_ns", "60");
	assert_column(table, "sleeps", "1");
	assert_column(table, "sleep_total_ns", "60");
	assert_column(table, "spin_total_ns", "30");
}

static void lock_events(void **state)
{
	struct trial trial;

	trial_begin(&trial, "locks", 16);
	trial_take(&trial, SAMPLE("a", .weight = 16));
	trial_take(&trial, SAMPLE("a", .weight = 2));
	trial_take(&trial, WAIT("a", .duration = 10));
	trial_take(&trial, WAIT("a", .duration = 60, .flags = SAMPTRACE_LOCK_SLEPT));
	trial_take(&trial, WAIT("a", .duration = 20, .flags = SAMPTRACE_LOCK_ABORTED));
	trial_take(&trial, (struct event){ .kind = EVENT_LOCK_WAITING,
					   .name = string_id("a"),
					   .duration = SECOND,
					   .weight = 1 });
	assert_lock_row(trial_finish(&trial));
	assert_column(trial_table(&trial, "locks"), "wait_p50_ns", "20");
	assert_column(trial_table(&trial, "waiting"), "wait_ns", "1000000000");
	trial_clear(&trial);
}

static void a_wait_that_spun_and_slept_is_split(void **state)
{
	static const char *const reports[] = { "locks", "locks --by holder" };
	static const char *const spun[] = { "20", "15 5" }, *const slept[] = { "80", "60 20" };

	for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
		struct event wait = WAIT("a", .duration = 100, .spun = 20, .size = 25,
					 .flags = SAMPTRACE_LOCK_SLEPT);
		struct event share = wait;
		const struct table *table;
		struct trial trial;

		share.kind = EVENT_LOCK_BLAME;
		share.duration = 25;
		share.spun = 5;
		share.other_task = task_id(&(struct task){ .pid = 2, .tid = 2 });
		trial_begin(&trial, reports[i], 16);
		trial_take(&trial, wait);
		trial_take(&trial, share);
		table = trial_finish(&trial);
		assert_column(table, "spin_total_ns", spun[i]);
		assert_column(table, "sleep_total_ns", slept[i]);
		trial_clear(&trial);
	}
}

static void lock_totals_agree_with_events(void **state)
{
	const struct samptrace_lock_total totals[] = {
		{ .uncontended = { 2, 0, 18, { 242 } } },
		{ .waits = 1, .wait_total = 10, .wait_min = 10, .wait_max = 10 },
		{ .waits = 1,
		  .aborted = 1,
		  .wait_total = 80,
		  .wait_min = 20,
		  .wait_max = 60,
		  .sleeps = 1,
		  .sleep_total = 60 },
	};
	struct trial trial;

	assert_true(trial_init(&trial, "locks", TOTALS, NULL));
	trial_describe(&trial, "alpha", SECOND, 16);
	for (EACH(total, totals))
		report_take_total(&trial.report, &WAIT("a"), &total->header);
	assert_lock_row(trial_finish(&trial));
	assert_column(trial_table(&trial, "locks"), "wait_p50_ns", "null");
	trial_clear(&trial);
}

static void totals_with_only_waits_have_no_acquisitions(void **state)
{
	const struct samptrace_lock_total totals[] = {
		{ .key.type = SAMPTRACE_LOCK_SPINLOCK, .waits = 3, .wait_total = 30 },
		{ .key.type = SAMPTRACE_LOCK_MUTEX,
		  .waits = 1,
		  .wait_total = 10,
		  .uncontended = { 9, 9 } },
	};
	const struct table *table;
	struct trial trial;

	assert_true(trial_init(&trial, "locks", TOTALS, NULL));
	trial_describe(&trial, "alpha", SECOND, 1);
	run_add_waits_only(&trial.report.source, BIT(SAMPTRACE_PROBE_SPINLOCK), "it is inlined");
	for (EACH(total, totals))
		report_take_total(&trial.report, &WAIT("a", .subtype = total->key.type),
				  &total->header);
	table = trial_finish(&trial);
	assert_column(table, "contended", "3 1");
	assert_column(table, "wait_total_ns", "30 10");
	assert_column(table, "acquisitions", "null 10");
	assert_column(table, "contended_pct", "null 10");
	trial_clear(&trial);
}

static void unsampled_types_have_no_acquisitions(void **state)
{
	const struct table *table;
	struct trial trial;

	trial_begin(&trial, "locks", 128);
	trial_take(&trial, WAIT("sem", .duration = 5, .subtype = SAMPTRACE_LOCK_SEMAPHORE));
	trial_take(&trial, SAMPLE("free", .weight = 128));
	table = trial_finish(&trial);
	assert_column(table, "type", "semaphore spinlock");
	assert_column(table, "acquisitions", "null 128");
	assert_column(table, "contended_pct", "null 0");
	assert_column(table, "wait_max_ns", "5 null");
	assert_column(table, "wait_mean_ns", "5 null");
	trial_clear(&trial);
}

static void stacks_stand_for_the_waits_without(void **state)
{
	uint32_t stack = stack_id(&(uint32_t){ frame_named("f") }, 1);
	const struct table *table;
	struct trial trial;

	trial_begin(&trial, "locks --by stack", 16);
	trial_take(&trial, SAMPLE("a", .weight = 16));
	trial_take(&trial, WAIT("a", .duration = 7));
	trial_take(&trial, WAIT("a", .duration = 10, .stack = stack, .stack_weight = 16));
	table = trial_finish(&trial);
	assert_column(table, "contended", "16");
	assert_column(table, "wait_total_ns", "160");
	assert_column(table, "samples", "1");
	assert_column(table, "acquisitions", "null");
	assert_column(table, "contended_pct", "null");
	trial_clear(&trial);
}

static void worst_waits_are_the_longest(void **state)
{
	struct trial trial;

	trial_begin(&trial, "locks --worst 3", 1);
	for (uint64_t i = 0; i < 11; i++)
		trial_take(&trial, WAIT("a", .time = 100, .duration = i * 7 % 11));
	trial_finish(&trial);
	assert_column(trial_table(&trial, "worst_waits"), "wait_ns", "10 9 8");
	assert_column(trial_table(&trial, "worst_waits"), "time_ns", "90 91 92");
	trial_clear(&trial);
}

/* One call a second; a second process unmaps a page of the first's, in a space that they share. */
static const struct table *some_calls(struct trial *trial, const char *line)
{
	struct event events[] = {
		MAP(.address = 10 * PAGE, .size = 8 * PAGE),
		MAP(.address = 30 * PAGE, .size = 4 * PAGE, .flags = SAMPTRACE_MAP_FILE),
		MAP(.error = ENOMEM),
		MAP(.subtype = SAMPTRACE_CALL_MUNMAP, .old_address = 10 * PAGE,
		    .old_size = 2 * PAGE),
		MAP(.subtype = SAMPTRACE_CALL_MUNMAP, .old_address = 30 * PAGE, .old_size = PAGE,
		    .task = task_named(2, 2, "other")),
		MAP(.space = 1, .address = 10 * PAGE, .size = PAGE,
		    .flags = SAMPTRACE_MAP_RESERVED),
		{ .kind = EVENT_SPACE_END, .space = 1 },
	};

	trial_begin(trial, line, 1);
	for (EACH(event, events)) {
		event->time = (event - events + 1) * SECOND;
		event->duration = 10;
		event->weight = 1;
		event->task = event->task ?: task_named(1, 1, "main");
		trial_take(trial, *event);
	}
	return trial_finish(trial);
}

static void mmap_events(void **state)
{
	struct trial trial;
	const struct table *table = some_calls(&trial, "mmap --pid 1");

	assert_column(table, "calls", "5");
	assert_column(table, "failed", "1");
	assert_column(table, "time_total_ns", "50");
	assert_exactly(value_at(table, 0, "mapped_bytes"), 13 * PAGE);
	assert_exactly(value_at(table, 0, "anon_bytes"), 8 * PAGE);
	assert_exactly(value_at(table, 0, "file_bytes"), 4 * PAGE);
	assert_exactly(value_at(table, 0, "reserved_bytes"), PAGE);
	assert_exactly(value_at(table, 0, "unmapped_bytes"), 2 * PAGE);
	assert_exactly(value_at(table, 0, "live_bytes"), 9 * PAGE);
	assert_exactly(cell_at(table, 0, "live_bytes").high, 9 * PAGE);
	assert_exactly(value_at(table, 0, "exit_bytes"), PAGE);
	trial_clear(&trial);
}

static void mmap_keys(void **state)
{
	struct trial trial;
	const struct table *table = some_calls(&trial, "mmap --by syscall,type,errno");

	assert_column(table, "syscall", "mmap mmap mmap munmap mmap");
	assert_column(table, "type", "anon file reserved unmap anon");
	assert_column(table, "errno", "null null null null ENOMEM");
	trial_clear(&trial);
}

static void slice_has_what_was_mapped_at_its_end(void **state)
{
	struct trial trial;

	assert_exactly(value_at(some_calls(&trial, "mmap --to 4.5"), 0, "live_bytes"), 10 * PAGE);
	trial_clear(&trial);
	assert_exactly(value_at(some_calls(&trial, "mmap --from 2"), 0, "live_bytes"), 3 * PAGE);
	trial_clear(&trial);
}

static void mmap_totals_know_nothing_of_what_is_left(void **state)
{
	struct samptrace_map_total total = { .calls = { 1, 1 }, .mapped = { 1, PAGE } };
	const struct table *table;
	struct trial trial;

	assert_true(trial_init(&trial, "mmap", TOTALS, NULL));
	trial_describe(&trial, "alpha", SECOND, 1);
	report_take_total(&trial.report, &MAP(.task = task_named(0, 0, "sh")), &total.header);
	table = trial_finish(&trial);
	assert_column(table, "mapped_bytes", "4096");
	assert_column(table, "failed", "0");
	assert_column(table, "pid", "null");
	assert_column(table, "live_bytes", "null");
	assert_column(table, "anon_bytes", "null");
	assert_column(table, "time_p99_ns", "null");
	trial_clear(&trial);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lock_events),
		cmocka_unit_test(a_wait_that_spun_and_slept_is_split),
		cmocka_unit_test(lock_totals_agree_with_events),
		cmocka_unit_test(totals_with_only_waits_have_no_acquisitions),
		cmocka_unit_test(unsampled_types_have_no_acquisitions),
		cmocka_unit_test(stacks_stand_for_the_waits_without),
		cmocka_unit_test(worst_waits_are_the_longest),
		cmocka_unit_test(mmap_events),
		cmocka_unit_test(mmap_keys),
		cmocka_unit_test(slice_has_what_was_mapped_at_its_end),
		cmocka_unit_test(mmap_totals_know_nothing_of_what_is_left),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
