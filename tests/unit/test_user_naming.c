// SPDX-License-Identifier: GPL-2.0
/* Events that wait for a JIT map, and frames that only a crafted recording would have. */
#define MAX_BACKLOG (64 << 10)
#include "source/naming.c"

#include "unit.h"

static struct {
	struct run run;
	struct user_store *store;
	struct naming *naming;
	GArray *events;
} the;

static void keep(void *context, const struct event *event)
{
	g_array_append_vals(the.events, event, 1);
}

static int set_up(void **state)
{
	the.store = user_store_new();
	the.events = g_array_new(FALSE, FALSE, sizeof(struct event));
	the.naming = naming_new(
		&(struct naming_plan){ NAMING_TO_REPORT, the.store, &the.run, { keep } });
	return 0;
}

static int tear_down(void **state)
{
	naming_free(the.naming);
	user_store_free(the.store);
	g_array_unref(the.events);
	run_clear(&the.run);
	return 0;
}

static void take(struct frame frame, uint64_t time)
{
	uint32_t id = frame_id(&frame);

	naming_take(the.naming, &(struct event){ .time = time,
						 .weight = 1,
						 .size = time * time * 0x9e3779b97f4a7c15,
						 .caller = id,
						 .stack = stack_id(&id, 1) });
}

static struct frame in_jit(uint32_t process, const char *name, uint32_t flags)
{
	return (struct frame){ string_id(name), .flags = flags, .jit = process, .address = 0x1000 };
}

static void name_late(uint32_t process, const char *name)
{
	struct frame late = in_jit(process, name, FRAME_LATE);

	run_add_late_frame(&the.run, frame_id(&late));
}

static const char *caller_of(size_t i)
{
	return string_get(frame_get(g_array_index(the.events, struct event, i).caller)->function);
}

static void test_waiting_keeps_the_order_and_the_processes_apart(void **state)
{
	const char *const expected[] = { "plain", "first", "second" };

	for (uint64_t i = 0; i < 5000; i++)
		take(i % 3 ? in_jit(i % 3, "address", FRAME_UNNAMED) :
			     (struct frame){ string_id("plain") },
		     i);
	assert_int_equal(the.events->len, 1);
	name_late(2, "second");
	name_late(1, "first");
	naming_finish(the.naming, &the.run);
	assert_int_equal(the.events->len, 5000);
	for (uint64_t i = 0; i < 5000; i++) {
		assert_int_equal(g_array_index(the.events, struct event, i).time, i);
		assert_string_equal(caller_of(i), expected[i % 3]);
	}
	assert_null(the.run.warnings);
}

static void test_too_many_to_wait_are_delivered_with_a_warning(void **state)
{
	for (uint64_t i = 0; i < 50000; i++)
		take(in_jit(1, "address", FRAME_UNNAMED), i);
	assert_int_equal(the.events->len, 50000);
	name_late(1, "too late");
	naming_finish(the.naming, &the.run);
	assert_string_equal(caller_of(0), "address");
	assert_int_equal(the.run.warnings->len, 1);
	assert_contains(the.run.warnings->pdata[0], "too many events had to wait");
}

static void test_build_ids_are_checked_and_bounded(void **state)
{
	assert_null(user_elf_installed_path("../../../../../etc/passwd"));
	assert_null(user_elf_installed_path("a"));
	assert_null(user_elf_installed_path(""));
	for (uint32_t i = 0; i < MAX_BINARIES + 10; i++) {
		g_autofree char *id = g_strdup_printf("%08x", i);

		take((struct frame){ string_id("a+0x1"), string_id("a"), .flags = FRAME_UNNAMED,
				     .build_id = string_id(id) },
		     i);
	}
	naming_finish(the.naming, &the.run);
	assert_contains(the.run.warnings->pdata[0], "a (build ID 00000004) and 4101 more have no");
	assert_contains(the.run.warnings->pdata[1], "only for the first 4096 binaries");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(
			test_waiting_keeps_the_order_and_the_processes_apart, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_too_many_to_wait_are_delivered_with_a_warning,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_build_ids_are_checked_and_bounded, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
