// SPDX-License-Identifier: GPL-2.0
#include "tests/data/user/harness.h"

/* For the count of the spaces that are remembered. */
#include "unwind/spaces.c"

/* Above any real pid, so that /proc has nothing to add. */
#define PID 5000000
#define CHILD (PID + 1)

static void add(GArray *layout, uint64_t start, uint64_t end, const char *name)
{
	struct user_sighting seen = { .path = name };
	struct user_mapping mapping = { start, end, 0, user_files_get(the.files, &seen) };

	user_layout_add(layout, &mapping, NULL);
	user_file_unref(mapping.file);
}

static uint32_t map(uint32_t pid, uint64_t time, uint64_t start, uint64_t end, const char *name)
{
	g_autoptr(GArray) layout = user_layout_new();
	struct user_change change = { .type = USER_MAP, .time = time, .pid = pid };

	add(layout, start, end, name);
	change.mapping = g_array_index(layout, struct user_mapping, 0);
	return user_spaces_apply(the.spaces, &change);
}

static uint32_t happen(enum user_change_type type, uint32_t pid, uint64_t time)
{
	struct user_change change = {
		.type = type, .time = time, .pid = pid, .parent = PID, .tid = pid
	};

	return user_spaces_apply(the.spaces, &change);
}

static void set_base(uint32_t pid, uint64_t ticket, const char *name)
{
	g_autoptr(GArray) layout = user_layout_new();

	add(layout, 0x1000, 0x5000, name);
	user_spaces_set_base(the.spaces, pid, ticket, layout);
}

static const char *at(uint32_t pid, uint64_t time, uint64_t address)
{
	struct samptrace_user_stack taken = { .regs[16] = address };

	return strtok((char *)describe(user_stack(the.stacks, pid, time, &taken)), " ");
}

static void test_mappings_as_of_the_sample(void **state)
{
	happen(USER_EXEC, PID, 10);
	map(PID, 20, 0x1000, 0x5000, "/gone:a");
	map(PID, 30, 0x2000, 0x3000, "/gone:b");
	map(PID, 40, 0x2000, 0x4000, "//anon");
	assert_string_equal(at(PID, 19, 0x2010), "[unknown]");
	assert_string_equal(at(PID, 29, 0x2010), "gone:a+0x1010");
	assert_string_equal(at(PID, 30, 0x2010), "gone:b+0x10");
	assert_string_equal(at(PID, 39, 0x3010), "gone:a+0x2010");
	assert_string_equal(at(PID, 40, 0x2010), "[jit]+0x2010");
	assert_string_equal(at(PID, 40, 0x1fff), "gone:a+0xfff");
	assert_string_equal(at(PID, 40, 0x4000), "gone:a+0x3000");
	assert_string_equal(at(PID, 40, 0x5000), "[unknown]");
}

static void test_fork_exec_exit_and_reuse(void **state)
{
	happen(USER_EXEC, PID, 10);
	map(PID, 11, 0x1000, 0x2000, "/gone:shell");
	happen(USER_FORK, CHILD, 20);
	map(PID, 21, 0x1000, 0x2000, "/gone:later");
	happen(USER_EXEC, CHILD, 30);
	map(CHILD, 32, 0x1000, 0x2000, "/gone:tool");
	happen(USER_EXIT, CHILD, 40);
	happen(USER_FORK, CHILD, 50);
	assert_string_equal(at(CHILD, 19, 0x1000), "[unknown]");
	assert_string_equal(at(CHILD, 25, 0x1000), "gone:shell+0x0");
	assert_string_equal(at(CHILD, 31, 0x1000), "[unknown]");
	assert_string_equal(at(CHILD, 35, 0x1000), "gone:tool+0x0");
	assert_string_equal(at(CHILD, 55, 0x1000), "gone:later+0x0");
}

static void test_base_read_late(void **state)
{
	assert_int_equal(happen(USER_FORK, CHILD, 10), PID);
	happen(USER_EXEC, CHILD, 15);
	assert_int_equal(map(PID, 20, 0x1000, 0x2000, "/gone:new"), PID);
	set_base(PID, user_spaces_ticket(the.spaces, PID), "/gone:proc");
	assert_int_equal(user_spaces_ticket(the.spaces, PID), 0);
	assert_string_equal(at(PID, 5, 0x3000), "gone:proc+0x2000");
	assert_string_equal(at(CHILD, 12, 0x3000), "gone:proc+0x2000");
	assert_string_equal(at(PID, 5, 0x1000), "[unknown]");
	assert_string_equal(at(PID, 25, 0x1000), "gone:new+0x0");
}

static void test_exec_while_the_base_is_read(void **state)
{
	uint64_t ticket = user_spaces_ticket(the.spaces, PID);

	happen(USER_EXEC, PID, 10);
	set_base(PID, ticket, "/gone:either");
	assert_string_equal(at(PID, 5, 0x1000), "[unknown]");
	assert_string_equal(at(PID, 15, 0x1000), "[unknown]");
}

static void test_gap(void **state)
{
	happen(USER_EXEC, PID, 10);
	map(PID, 11, 0x1000, 0x2000, "/gone:before");
	user_spaces_apply(the.spaces,
			  &(struct user_change){ .type = USER_GAP, .time = 20, .until = 30 });
	happen(USER_EXEC, PID, 24);
	map(PID, 25, 0x1000, 0x2000, "/gone:within");
	set_base(PID, user_spaces_ticket(the.spaces, PID), "/gone:after");
	assert_string_equal(at(PID, 19, 0x1000), "gone:before+0x0");
	assert_string_equal(at(PID, 20, 0x1000), "[unknown]");
	assert_string_equal(at(PID, 29, 0x1000), "[unknown]");
	assert_string_equal(at(PID, 30, 0x1000), "gone:after+0x0");
}

static void live_briefly(uint32_t pid, uint64_t time)
{
	happen(USER_FORK, pid, time);
	happen(USER_EXEC, pid, time + 1);
	map(pid, time + 2, 0x1000, 0x2000, "/gone:short");
	happen(USER_EXIT, pid, time + 4);
}

static void test_short_processes_are_forgotten(void **state)
{
	for (uint32_t i = 0; i < 100000; i++)
		live_briefly(CHILD + i, i * NS_PER_MS);
	assert_in_range(the.spaces->count, 1, 70000);
	assert_string_equal(at(CHILD + 75000, 75000 * NS_PER_MS + 3, 0x1000), "gone:short+0x0");
	assert_string_equal(at(CHILD, 3, 0x1000), "[unknown]");

	at(PID, 200 * NS_PER_SECOND, 0x1000);
	live_briefly(CHILD, 200 * NS_PER_SECOND);
	assert_in_range(the.spaces->count, 1, 5);
}

static void test_threads_that_outlive_their_leader(void **state)
{
	happen(USER_EXEC, getpid(), 10);
	map(getpid(), 11, 0x1000, 0x2000, "/gone:server");
	happen(USER_EXIT, getpid(), 20);
	happen(USER_EXEC, PID, 3600 * NS_PER_SECOND);
	assert_string_equal(at(getpid(), 3600 * NS_PER_SECOND, 0x1000), "gone:server+0x0");
}

static void test_endless_dlopen(void **state)
{
	happen(USER_EXEC, PID, 1);
	map(PID, 2, 0x8000, 0x9000, "/gone:main");
	for (uint64_t time = 10; time < 5000; time++)
		map(PID, time, 0x1000, 0x2000, time % 2 ? "/gone:odd" : "/gone:even");
	for (uint64_t time = 10; time < 5000; time++) {
		assert_string_equal(at(PID, time, 0x1000),
				    time % 2 ? "gone:odd+0x0" : "gone:even+0x0");
		assert_string_equal(at(PID, time, 0x8000), "gone:main+0x0");
	}
}

static void test_data_inside_the_mapping_of_its_code(void **state)
{
	g_autoptr(GArray) layout = user_layout_new();

	add(layout, 0x1000, 0x5000, "/gone:program");
	assert_null(user_layout_find_below(layout, 0xfff));
	assert_non_null(user_layout_find_below(layout, 0x4000));
	assert_non_null(user_layout_find_below(layout, 0x6000));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		user_test(test_mappings_as_of_the_sample),
		user_test(test_fork_exec_exit_and_reuse),
		user_test(test_base_read_late),
		user_test(test_exec_while_the_base_is_read),
		user_test(test_gap),
		user_test(test_short_processes_are_forgotten),
		user_test(test_threads_that_outlive_their_leader),
		user_test(test_endless_dlopen),
		user_test(test_data_inside_the_mapping_of_its_code),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
