// SPDX-License-Identifier: GPL-2.0
#include "reporting.h"
#include "output/terminal.h"
/* top has its own. */
#undef STYLE_FAINT
#undef STYLE_STRONG
#include "top/canvas.h"
#include "util/text.h"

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

static struct event from(const char *function, const char *file)
{
	return MAP(.caller = frame_id(
			   &(struct frame){ string_id(function), 0, string_id(file), 88 }));
}

static void callers_match_however_they_were_cut(void **state)
{
	static const char *const names[] = {
		"grow(int, char*)",
		"label[abi:cxx11](int)",
		"std::map<int, char const*>::at(int const&) const",
		"operator<<(std::ostream&, Cart const&)",
		"run(void (*)(int, long), ...)",
		"main.(*Server).Run",
		"<alloc::vec::Vec<T, A> as core::ops::Drop>::drop",
		"[dynamic loader]",
		"日本語の関数の名前\033\xff",
	};

	for (EACH(name, names)) {
		struct event event = from(*name, "cart.cc");
		g_autofree char *label = text_printable(string_get(frame_label(event.caller)));
		g_autofree char *list = g_strdup_printf("f(a, b), %s,g<c, d>", label);

		check(FILTER_CALLER, *name, event, true);
		check(FILTER_CALLER, list, event, true);
		for (size_t width = 8; width <= text_width(label); width++) {
			g_autofree char *in_table = shorten_name(label, width);
			g_autofree char *in_top = screen_shorten(label, width, width * 3 / 5);

			check(FILTER_CALLER, in_table, event, true);
			check(FILTER_CALLER, in_top, event, true);
			check(FILTER_CALLER, in_table, from("other(int)", "cart.cc"), false);
		}
	}
}

static void a_printed_name_is_no_pattern_for_its_neighbours(void **state)
{
	check(FILTER_CALLER, "grow(int, char*)", from("grow(int, char**)", NULL), false);
	check(FILTER_CALLER, "grow(int, char*)", from("grow(int, char, int)", NULL), false);
	check(FILTER_CALLER, "main.(*Server).Run", from("main.(*WebServer).Run", NULL), false);
	check(FILTER_CALLER, "grow…", from("grow_more(int)", NULL), false);
	check(FILTER_CALLER, "grow (a.c:8)", from("grow", "a.c"), false);
	check(FILTER_CALLER, "*lock*", from("grow", "lock.c"), false);
	check(FILTER_CALLER, "grow(*)", from("grow(int, char*)", NULL), true);
	check(FILTER_CALLER, "* (lock.c:*)", from("grow", "lock.c"), true);
	check(FILTER_CALLER, "label", from("label[abi:cxx11](int)", NULL), true);
}

static void other_printed_names_match(void **state)
{
	struct event odd = MAP(.task = task_named(1, 1, "a,b "));

	check(FILTER_LOCK, "MMAP_LOCK", an_event(), true);
	check(FILTER_LOCK, "…struct.mmap_lock", an_event(), true);
	check(FILTER_LOCK, "x,lock@add(int, int) (a.c:3)", WAIT("lock@add(int, int) (a.c:3)"),
	      true);
	check(FILTER_COMM, "Web*", an_event(), true);
	check(FILTER_COMM, "/usr/lib/systemd/systemd-journald", an_event(), true);
	check(FILTER_COMM, "a,b ", odd, true);
	check(FILTER_COMM, "x,a\\,b?", odd, true);
	check(FILTER_CGROUP, "…b.service", an_event(), true);
	/* As diff has them. */
	check(FILTER_COMM, "kworker", MAP(.task = task_named(1, 1, "kworker/0:1")), true);
	check(FILTER_CALLER, "libx.so+?", from("libx.so.1+0x10", NULL), true);
	check(FILTER_LOCK, "unnamed@f", WAIT("unnamed@f.cold"), true);
}

static void the_module_gets_only_plain_choices(void **state)
{
	struct filter filter = { 0 };

	assert_true(filter_add(&filter, FILTER_NOT, "pid=3", NULL));
	assert_true(filter_add(&filter, FILTER_ONLY, "cgroup!=/a", NULL));
	assert_true(filter_add(&filter, FILTER_COMM, "nginx", NULL));
	assert_string_equal(filter.texts[FILTER_COMM]->pdata[0], "nginx");
	assert_true(filter_add(&filter, FILTER_COMM, "hack*", NULL));
	assert_true(filter.given && !(filter.given & TASK_FILTERS));
	assert_null(filter.numbers[FILTER_PID]);
	assert_null(filter.texts[FILTER_COMM]);
	assert_null(filter.texts[FILTER_CGROUP]);
	assert_true(filter_add(&filter, FILTER_ONLY, "pid=7", NULL));
	assert_int_equal(filter.numbers[FILTER_PID]->len, 1);
	assert_int_equal(g_array_index(filter.numbers[FILTER_PID], uint32_t, 0), 7);
	filter_clear(&filter);
}

static void verdicts_go_with_the_names(void **state)
{
	struct filter filter = { 0 };

	assert_true(filter_add(&filter, FILTER_LOCK, "a", NULL));
	names_forget();
	assert_true(filter_matches(&filter, &WAIT("a")));
	names_forget();
	assert_false(filter_matches(&filter, &WAIT("b")));
	filter_clear(&filter);
}

static void each_value_knows_whether_it_has_matched(void **state)
{
	struct event event = an_event();
	struct filter filter = { 0 }, copy;

	assert_true(filter_add(&filter, FILTER_COMM, "Web Content,b", NULL));
	assert_true(filter_add(&filter, FILTER_NOT, "lock=none", NULL));
	copy = filter;
	assert_true(filter_matches(&copy, &event));
	event.task = task_named(1, 1, "b");
	assert_true(filter_matches_task(&copy, event.task));
	assert_true(filter_has_unmatched(&filter));
	assert_true(filter_matches(&copy, &event));
	assert_false(filter_has_unmatched(&filter));
	filter_clear(&filter);
}

static void other_views_have_types_too(void **state)
{
	static const char *const lines[] = { "locks --type page", "kmalloc --type pages",
					     "faults --type anon", "kmalloc --not cache=dentry" };

	for (EACH(line, lines)) {
		struct trial trial;

		assert_true(trial_init(&trial, *line, ONE_RUN, NULL));
		trial_clear(&trial);
	}
}

static void the_totals_answer_or_refuse(void **state)
{
	static const char *const cases[][2] = {
		{ "switches --by comm --not cause=poll --not cgroup=/a --only idle=no" },
		{ "locks --not address=0x10 --not type=mutex" },
		{ "locks --by comm", "cannot answer --by comm" },
		{ "locks --not comm=a", "cannot answer --not comm" },
		{ "mmap --type anon", "cannot answer --type" },
		{ "syscalls --only errno=ENOENT", "cannot answer --only errno" },
	};

	for (EACH(each, cases)) {
		GError *error = NULL;
		struct trial trial;

		assert_int_equal(trial_init(&trial, (*each)[0], TOTALS, &error), !(*each)[1]);
		if ((*each)[1])
			assert_usage_error(&error, (*each)[1]);
		trial_clear(&trial);
	}
}

/* A row that the module has split by cgroup is there twice. */
static void a_cgroup_can_be_left_out_of_the_totals(void **state)
{
	struct samptrace_map_total total = { .calls = { .samples = 1 } };
	struct samptrace_header *header = (void *)&total;
	const char *const paths[] = { "/a", "/b", "/c" };
	struct trial trial;

	assert_true(trial_init(&trial, "mmap --by cpu --not cgroup=/a", TOTALS, NULL));
	trial_describe(&trial, "alpha", SECOND, 1);
	report_take_total(&trial.report, &MAP(.task = task_named(1, 1, "x")), header);
	header->flags = SAMPTRACE_RECORD_CGROUP_ONLY;
	header->cgroup = 1;
	for (EACH(path, paths))
		report_take_total(
			&trial.report,
			&MAP(.task = task_id(&(struct task){ .cgroup = string_id(*path) })),
			header);
	assert_column(trial_finish(&trial), "samples", "2");
	trial_clear(&trial);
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
		{ FILTER_ONLY, "futex", "is not KEY=LIST" },
		{ FILTER_ONLY, "arg:len>3", "with --where" },
		{ FILTER_NOT, "couse=futex", "did you mean 'cause'" },
		{ FILTER_NOT, "pid=x", "--not pid cannot be 'x'" },
		{ FILTER_ONLY, "cause=", "--only cause is empty" },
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
		cmocka_unit_test(callers_match_however_they_were_cut),
		cmocka_unit_test(a_printed_name_is_no_pattern_for_its_neighbours),
		cmocka_unit_test(other_printed_names_match),
		cmocka_unit_test(the_module_gets_only_plain_choices),
		cmocka_unit_test(verdicts_go_with_the_names),
		cmocka_unit_test(each_value_knows_whether_it_has_matched),
		cmocka_unit_test(other_views_have_types_too),
		cmocka_unit_test(the_totals_answer_or_refuse),
		cmocka_unit_test(a_cgroup_can_be_left_out_of_the_totals),
		cmocka_unit_test(what_has_no_name_matches_nothing),
		cmocka_unit_test(values_widen_and_kinds_narrow),
		cmocka_unit_test(bad_values_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
