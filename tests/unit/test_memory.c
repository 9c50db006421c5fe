// SPDX-License-Identifier: GPL-2.0
#include "probes/memory/census.h"
#include "reporting.h"

#define MIB (1ull << 20)
#define MEMORY_PROBES \
	(BIT(SAMPTRACE_PROBE_MALLOC) | BIT(SAMPTRACE_PROBE_FAULT) | BIT(SAMPTRACE_PROBE_MMAP))
#define EVENT(kind_, at, ...) ((struct event){ .kind = kind_, .time = at, .space = 1, __VA_ARGS__ })

static void begin(struct trial *trial, const char *line, uint32_t rate)
{
	trial_begin(trial, line, rate);
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		if (MEMORY_PROBES & BIT(id))
			trial->report.source.probes[id] = (struct run_probe){ rate, rate };
	}
}

static struct event by(const char *caller, struct event event)
{
	uint32_t frames[] = { frame_named(event.kind == EVENT_MALLOC || *caller == '+' ? "malloc" :
											 "mmap"),
			      frame_named(caller) };

	event.task = task_named(7, 7, "shop");
	event.weight = event.stack_weight = event.weight ?: 1;
	event.caller = frames[1];
	event.stack = stack_id(frames, 2);
	return event;
}

static void allocate(struct trial *trial, const char *caller, uint64_t time, uint64_t address,
		     uint64_t size)
{
	trial_take(trial, by(caller, EVENT(EVENT_MALLOC, time, .address = address, .size = size,
					   .flags = SAMPTRACE_BLOCK_FOLLOWED)));
}

static void release(struct trial *trial, uint64_t time, uint64_t address)
{
	trial_take(trial, EVENT(EVENT_FREE, time, .address = address));
}

static void count(struct trial *trial, uint64_t time, uint32_t flags,
		  const struct samptrace_pages *pages, size_t length)
{
	struct event event = EVENT(EVENT_RESIDENT, time, .old_address = time);

	for (size_t i = 0; i < length; i++) {
		set_pages(&event, &pages[i]);
		trial_take(trial, event);
	}
	event = EVENT(EVENT_CENSUS, time, .old_address = time, .flags = flags,
		      .task = task_named(7, 7, "shop"));
	census_count(&event) = length;
	trial_take(trial, event);
}

static bool warns_of(const struct trial *trial, const char *text)
{
	const GPtrArray *warnings = trial->report.document.run.warnings;

	for (size_t i = 0; warnings && i < warnings->len; i++) {
		if (strstr(warnings->pdata[i], text))
			return true;
	}
	return false;
}

static void rise_and_fall(struct trial *trial)
{
	allocate(trial, "leak", 1, 0x100, 10);
	allocate(trial, "burst", 1 * SECOND, 0x200, 1000);
	allocate(trial, "leak", 2 * SECOND, 0x300, 20);
	release(trial, 5 * SECOND, 0x200);
	allocate(trial, "leak", 8 * SECOND, 0x400, 40);
}

static void live_at_the_end_and_at_the_peak(void **state)
{
	const struct table *table;
	struct trial trial;

	begin(&trial, "malloc", 1);
	rise_and_fall(&trial);
	table = trial_finish(&trial);
	assert_column(table, "caller", "leak burst");
	assert_column(table, "live_bytes", "70 0");
	assert_column(table, "peak_bytes", "30 1000");
	assert_column(table, "freed_bytes", "0 1000");
	trial_clear(&trial);

	begin(&trial, "malloc --json --to 4s", 1);
	rise_and_fall(&trial);
	assert_column(trial_finish(&trial), "live_bytes", "1000 30");
	trial_clear(&trial);
}

static void a_timeline_has_what_is_live_after_each_step(void **state)
{
	struct trial trial;

	begin(&trial, "malloc --interval 2s", 1);
	rise_and_fall(&trial);
	trial_finish(&trial);
	assert_column(trial_table(&trial, "malloc_timeline"), "live_bytes", "1010 1030 30 30 70");
	trial_clear(&trial);
}

static void processes_that_take_turns_do_not_add_up_to_a_peak(void **state)
{
	const struct table *table;
	struct trial trial;

	begin(&trial, "malloc", 1);
	for (uint64_t turn = 0; turn < 3; turn++) {
		allocate(&trial, "job", 2 * turn, 0x100, 500);
		trial_take(&trial, EVENT(EVENT_SPACE_END, 2 * turn + 1));
	}
	table = trial_finish(&trial);
	assert_column(table, "live_bytes", "1500");
	assert_column(table, "peak_bytes", "500");
	trial_clear(&trial);
}

static void a_block_whose_address_is_not_known_is_not_taken_for_none(void **state)
{
	const struct table *table;
	struct trial trial;

	begin(&trial, "malloc --sort bytes", 1);
	for (int i = 0; i < 2; i++) {
		trial_take(&trial, by("mixed", EVENT(EVENT_MALLOC, 1, .size = 900,
						     .flags = SAMPTRACE_BLOCK_AWAITED)));
		trial_take(&trial, by("blind", EVENT(EVENT_MALLOC, 1, .size = 9,
						     .flags = SAMPTRACE_BLOCK_AWAITED)));
	}
	allocate(&trial, "mixed", 2, 0x100, 50);
	table = trial_finish(&trial);
	assert_column(table, "live_bytes", "50 null");
	assert_true(cell_at(table, 0, "live_bytes").high == 1850);
	assert_true(warns_of(&trial, "could not be followed"));
	trial_clear(&trial);
}

/* The highest of many estimates of a steady amount is nearly always too high. */
static void the_peak_of_steady_churn_is_in_its_interval(void **state)
{
	const uint64_t blocks = 2000, size = 1024, rate = 128;
	GRand *random = g_rand_new_with_seed(1);
	unsigned int covered = 0;
	struct trial trial;

	for (int run = 0; run < 40; run++) {
		struct cell peak;

		begin(&trial, "malloc", rate);
		for (uint64_t i = 0; i < 20 * blocks; i++) {
			uint64_t address = 0x1000 + i % blocks;

			release(&trial, i, address);
			if (!g_rand_int_range(random, 0, rate))
				trial_take(&trial,
					   by("churn", EVENT(EVENT_MALLOC, i, .address = address,
							     .size = size, .weight = rate,
							     .flags = SAMPTRACE_BLOCK_FOLLOWED)));
		}
		peak = cell_at(trial_finish(&trial), 0, "peak_bytes");
		covered += peak.low <= blocks * size && blocks * size <= peak.high;
		trial_clear(&trial);
	}
	assert_in_range(covered, 38, 40);
	g_rand_free(random);
}

static void a_census_counts_by_its_masks(void **state)
{
	const struct samptrace_pages pages[] = { { 64 * PAGE, 64 * PAGE, 0x8000000000000073 },
						 { 128 * PAGE, 10 * PAGE } };
	g_autoptr(GArray) array = g_array_new(FALSE, FALSE, sizeof(*pages));
	struct census census = { .pages = g_array_append_vals(array, pages, 2) };

	assert_int_equal(census_bytes(&census, 0, UINT64_MAX), 16 * PAGE);
	assert_int_equal(census_bytes(&census, 65 * PAGE, 69 * PAGE), 2 * PAGE);
	assert_int_equal(census_bytes(&census, 71 * PAGE, 127 * PAGE), 0);
	assert_int_equal(census_bytes(&census, 127 * PAGE, 130 * PAGE), 3 * PAGE);
	assert_int_equal(census_common_bytes(&census, &census), 16 * PAGE);
}

static void nothing_is_said_to_be_resident_without_a_whole_census(void **state)
{
	const struct samptrace_pages pages = { MIB, MIB / 2 };
	const char *const wanted[] = { "null", "null", "524288" };
	struct trial trial;

	for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++) {
		begin(&trial, "mmap", 1);
		trial_take(&trial, by("grow", EVENT(EVENT_MAP, 1, .address = MIB, .size = MIB)));
		if (i)
			count(&trial, 2, i == 1 ? SAMPTRACE_CENSUS_PARTIAL : 0, &pages, 1);
		assert_column(trial_finish(&trial), "resident_bytes", wanted[i]);
		assert_int_equal(warns_of(&trial, "not counted"), i == 1);
		trial_clear(&trial);
	}
}

static void each_gap_has_its_sentence(void **state)
{
	const struct samptrace_pages pages[] = { { 1024 * MIB, 300 * MIB },
						 { 2048 * MIB, 20 * MIB } };
	const struct table *table;
	struct trial trial;

	begin(&trial, "memory", 1);
	/* What it had before its exec is not there at the end. */
	allocate(&trial, "launcher", 1, 0x100, 7 * MIB);
	trial_take(&trial, EVENT(EVENT_SPACE_END, 2));
	trial_take(&trial,
		   by("+cache", EVENT(EVENT_MAP, 3, .address = 1024 * MIB, .size = 300 * MIB)));
	trial_take(&trial,
		   by("arena", EVENT(EVENT_MAP, 4, .address = 2048 * MIB, .size = 5120 * MIB)));
	allocate(&trial, "cache", 5, 1024 * MIB, 80 * MIB);
	count(&trial, 6, SAMPTRACE_CENSUS_EXIT, pages, 2);
	trial_take(&trial, EVENT(EVENT_SPACE_END, 7));
	table = trial_finish(&trial);
	assert_column(table, "heap_bytes", "83886080");
	assert_column(table, "resident_bytes", "335544320");
	assert_non_null(
		strstr(table->footnote, "4.98 GiB is mapped but not resident: never touched"));
	assert_non_null(strstr(table->footnote, "220 MiB was freed but is kept by the allocator"));
	assert_non_null(strstr(table->footnote, "20.0 MiB is resident outside the heap"));
	trial_clear(&trial);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(live_at_the_end_and_at_the_peak),
		cmocka_unit_test(a_timeline_has_what_is_live_after_each_step),
		cmocka_unit_test(processes_that_take_turns_do_not_add_up_to_a_peak),
		cmocka_unit_test(a_block_whose_address_is_not_known_is_not_taken_for_none),
		cmocka_unit_test(the_peak_of_steady_churn_is_in_its_interval),
		cmocka_unit_test(a_census_counts_by_its_masks),
		cmocka_unit_test(nothing_is_said_to_be_resident_without_a_whole_census),
		cmocka_unit_test(each_gap_has_its_sentence),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
