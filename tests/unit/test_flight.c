// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "checks.h"
#include "flight/storm.h"
#include "flight/trigger.h"
#include "flight/window.h"
#include "kinds.h"
#include "model/names.h"
#include "recording/recording.h"

#define SECOND NS_PER_SECOND
#define KEEP (30 * SECOND)

/* Returns how many files a stall each second makes. */
static unsigned int rage(struct storm *storm, uint64_t from, uint64_t seconds, uint64_t duration)
{
	unsigned int files = 0;
	uint64_t due = 0;

	for (uint64_t time = from; time < from + seconds * SECOND; time += SECOND) {
		uint64_t wanted = storm_add(storm, time, duration);

		due = due ?: wanted;
		if (due && due <= time) {
			storm_saved(storm, time, duration);
			files++;
			due = 0;
		}
	}
	return files;
}

static void a_day_of_storm_makes_few_files(void **state)
{
	struct storm storm = { KEEP };

	/* One at once, seven as the pause doubles from 30 s, and one each hour after that. */
	assert_int_equal(rage(&storm, SECOND, 24 * 3600, NS_PER_MS), 1 + 7 + 22);
}

static void a_worse_stall_or_a_calm_ends_the_pause(void **state)
{
	struct storm storm = { KEEP };
	uint64_t time = 1001 * SECOND;

	rage(&storm, SECOND, 1000, NS_PER_MS);
	assert_int_equal(storm_add(&storm, time, NS_PER_MS), 0);
	assert_int_equal(storm_add(&storm, time, 2 * NS_PER_MS), time + AFTERMATH);
	time += 2 * KEEP + SECOND;
	assert_int_equal(storm_add(&storm, time, NS_PER_MS), time + AFTERMATH);
}

static void triggers_are_read_as_people_type_them(void **state)
{
	static const char *const good[] = { "locks:100ms", "Locks: 0.1s", "locks=100ms,",
					    "locks>100ms", "locks:1s, locks:100ms" };
	static const char *const bad[][2] = {
		{ "", "is empty" },	   { "locks", "a view and a time" },
		{ "100ms", "and a time" }, { "locks:0", "every event" },
		{ "malloc:1s", "locks" },  { "locks:soon", "--trigger" },
	};
	g_autoptr(GArray) triggers = g_array_new(FALSE, FALSE, sizeof(struct trigger));
	struct event wait = { .kind = EVENT_LOCK_WAIT, .duration = 100 * NS_PER_MS };
	GError *error = NULL;

	for (EACH(text, good)) {
		g_array_set_size(triggers, 0);
		assert_true(triggers_add(triggers, *text, NULL));
		assert_int_equal(triggers->len, 1);
		assert_int_equal(g_array_index(triggers, struct trigger, 0).least, wait.duration);
	}
	for (EACH(each, bad)) {
		assert_false(triggers_add(triggers, (*each)[0], &error));
		assert_usage_error(&error, (*each)[1]);
	}
	assert_non_null(triggers_match(triggers, &wait));
	wait.duration--;
	assert_null(triggers_match(triggers, &wait));
	assert_null(triggers_match(triggers,
				   &(struct event){ .kind = EVENT_SWITCH, .duration = SECOND }));
}

static void collect(void *events, const struct event *event)
{
	g_array_append_vals(events, event, 1);
}

/* A call of 1.5 s ends each second, 10 records are dropped and 4 tasks start. */
static void a_file_has_its_own_times_and_losses(void **state)
{
	g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct event));
	struct window window = { .most_bytes = 1 << 20 };
	struct run run = { .cpus = 1, .has_usage = true }, saved = { 0 };
	g_autofree char *path = NULL;
	int fd;

	for (uint64_t time = 2 * SECOND; time <= 100 * SECOND; time += SECOND) {
		window_add(&window, &(struct event){ .kind = EVENT_SYSCALL,
						     .time = time,
						     .duration = 3 * SECOND / 2,
						     .weight = 1 });
		run.dropped += 10;
		run.tasks_started += 4;
		run.cpu_time = time / 2;
		window_tick(&window, &run, time, time - MIN(time, KEEP));
		if (time == 92 * SECOND)
			assert_true(window_unpack(&window, &run, window_pack(&window, &run, NULL),
						  NULL));
	}
	fd = window_record(&window, &run, 90 * SECOND, 100 * SECOND, NULL);
	path = g_strdup_printf("/proc/self/fd/%d", fd);
	assert_true(recording_read(path, &saved, &(struct event_sink){ collect, events }, NULL));
	assert_int_equal(saved.duration, 10 * SECOND);
	assert_int_equal(saved.dropped, 100);
	assert_true(saved.has_usage);
	assert_int_equal(saved.tasks_started, 40);
	assert_int_equal(saved.cpu_time, 5 * SECOND);
	assert_int_equal(events->len, 11);
	for (size_t i = 0; i < events->len; i++) {
		const struct event *event = &g_array_index(events, struct event, i);

		assert_int_equal(event->time, i * SECOND);
		assert_int_equal(event->duration, MIN(i * SECOND, 3 * SECOND / 2));
	}
	close(fd);
	run_clear(&saved);
	run_clear(&run);
	window_clear(&window);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_day_of_storm_makes_few_files),
		cmocka_unit_test(a_worse_stall_or_a_calm_ends_the_pause),
		cmocka_unit_test(triggers_are_read_as_people_type_them),
		cmocka_unit_test(a_file_has_its_own_times_and_losses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
