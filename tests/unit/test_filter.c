// SPDX-License-Identifier: GPL-2.0
#include "reporting.h"

static struct event an_event(void)
{
	struct task task = { .pid = 10,
			     .tid = 11,
			     .comm = string_id("Web Content"),
			     .process_comm = string_id("systemd-journal"),
			     .cgroup = string_id("/system.slice/a b.service") };

	return WAIT("mm_struct.mmap_lock", .task = task_id(&task), .cpu = 5,
		    .address = 0xffff8880abc0, .subtype = SAMPTRACE_LOCK_RWSEM_WRITE,
		    .caller = frame_named("do_exit.isra.0"));
}

static void check(enum filter_kind kind, const char *text, struct event event, bool wanted)
{
	struct filter filter = { 0 };

	assert_true(filter_add(&filter, kind, text, NULL));
	/* The second answer is a remembered one. */
	for (int i = 0; i < 2; i++) {
		if (filter_matches(&filter, &event) != wanted) {
			print_error("%s '%s' is wrong\n", filter_infos[kind].option, text);
			_fail(__FILE__, __LINE__);
		}
	}
	filter_clear(&filter);
}

static void each_kind_matches_its_own(void **state)
{
	static const struct {
		enum filter_kind kind;
		const char *passes[8], *fails[8];
	} cases[] = {
		{ FILTER_PID, { "10", "9, 10", "1 10" }, { "11", "1,100" } },
		{ FILTER_TID, { "11" }, { "10" } },
		{ FILTER_CPU, { "5", "0-5", "5-9", "0-1, 4-6" }, { "4", "0-4,6-9" } },
		{ FILTER_COMM,
		  { "Web Content", "x, Web Content", "systemd-journald" },
		  { "Web", "web content", "systemd" } },
		{ FILTER_CGROUP,
		  { "/", "system.slice", "/system.slice/", "/sys/fs/cgroup/system.slice",
		    "/system.slice/a b.service" },
		  { "/system", "/a b.service", "/system.slice/a b.service/c" } },
		{ FILTER_TYPE, { "rwsem", "RWSEM:w", "mutex, rwsem:W" }, { "rwsem:R", "rwlock" } },
		{ FILTER_LOCK,
		  { "mm_struct.mmap_lock", "mmap_lock", "mm_*", "*lock", "0xffff8880abc0",
		    "FFFF8880ABC0" },
		  { "lock", "mm_struct", "0xffff8880abc8", "0" } },
		{ FILTER_CALLER, { "do_exit", "do_exit.isra.0", "do_*" }, { "do_ex", "exit" } },
	};

	for (EACH(each, cases)) {
		for (const char *const *text = each->passes; *text; text++)
			check(each->kind, *text, an_event(), true);
		for (const char *const *text = each->fails; *text; text++)
			check(each->kind, *text, an_event(), false);
	}
}

static void names_match_without_their_trimmings(void **state)
{
	check(FILTER_LOCK, "my_lock", WAIT("mod:my_lock"), true);
	check(FILTER_LOCK, "kmalloc-2k+112", WAIT("kmalloc-2k+112"), true);
	check(FILTER_LOCK, "x", WAIT("ends."), false);
	check(FILTER_CALLER, "Pool::grow", MAP(.caller = frame_named("Pool::grow(int)")), true);
	check(FILTER_CALLER, "operator new[]", MAP(.caller = frame_named("operator new[](long)")),
	      true);
}

static void what_has_no_name_matches_nothing(void **state)
{
	check(FILTER_LOCK, "*", MAP(), false);
	check(FILTER_CALLER, "*", MAP(), false);
	check(FILTER_COMM, "x", MAP(), false);
	check(FILTER_CGROUP, "/x", MAP(), false);
}

static void values_widen_and_kinds_narrow(void **state)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct event event = an_event();
	struct filter filter = { 0 };

	assert_true(filter_matches(&filter, &event));
	assert_true(filter_add(&filter, FILTER_PID, "3", NULL));
	assert_false(filter_matches(&filter, &event));
	assert_true(filter_add(&filter, FILTER_PID, "10", NULL));
	assert_true(filter_matches(&filter, &event));
	assert_true(filter_add(&filter, FILTER_CPU, "0-3", NULL));
	assert_false(filter_matches(&filter, &event));
	filter_describe(&filter, text);
	assert_string_equal(text->str, "--pid 3,10 --cpu 0-3");
	filter_clear(&filter);
}

static void bad_values_are_refused(void **state)
{
	static const struct {
		enum filter_kind kind;
		const char *text, *message;
	} cases[] = {
		{ FILTER_PID, "0", "--pid cannot be '0'" },
		{ FILTER_PID, "1,nginx", "'nginx'" },
		{ FILTER_TID, "-1", "--tid" },
		{ FILTER_PID, "4294967306", "--pid" },
		{ FILTER_CPU, "3-1", "0-3,8" },
		{ FILTER_CPU, "3-", "'3-'" },
		{ FILTER_CPU, "-1", "'-1'" },
		{ FILTER_CPU, "1-2-3", "'1-2-3'" },
		{ FILTER_TYPE, "mutx", "did you mean 'mutex'" },
		{ FILTER_COMM, " , ", "--comm is empty" },
		{ FILTER_LOCK, "", "--lock is empty" },
	};

	for (EACH(each, cases)) {
		struct filter filter = { 0 };
		GError *error = NULL;

		assert_false(filter_add(&filter, each->kind, each->text, &error));
		assert_usage_error(&error, each->message);
		filter_clear(&filter);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_matches_its_own),
		cmocka_unit_test(names_match_without_their_trimmings),
		cmocka_unit_test(what_has_no_name_matches_nothing),
		cmocka_unit_test(values_widen_and_kinds_narrow),
		cmocka_unit_test(bad_values_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
