// SPDX-License-Identifier: GPL-2.0
#include "test_recording.h"
#include "top_screen.h"

static const char *const hostile_names[] = { "a\033[2Jb", "two\nlines",	      "half\xe6\x97",
					     "日本語",	  "\xe2\x80\xaeover", "\xcc\x81mark" };

static void add_hostile_waits(struct desk *desk)
{
	for (uint32_t i = 0; i < G_N_ELEMENTS(hostile_names); i++) {
		const char *name = hostile_names[i];

		desk_take(desk, WAIT(name, .duration = 100 - i, .task = task_named(1, i + 1, name),
				     .caller = frame_named(name), .stack_weight = 1,
				     .stack = stack_through(name, name)));
	}
	desk_take(desk, (struct event){ .kind = EVENT_LOCK_WAITING,
					.name = string_id("stuck"),
					.duration = 3 * SECOND,
					.task = task_named(1, 2, "two\nlines") });
	run_warn(&desk->run, "\033]0;title\a");
	desk_tick(desk, SECOND, 1);
	run_clear(&desk->run);
}

static void waits_alone_are_explained(void **state)
{
	struct desk desk;

	desk_begin(&desk, "locks", 1);
	desk_take(&desk, WAIT("spin", .duration = 20));
	desk_take(&desk, WAIT("sleep", .duration = 10, .subtype = SAMPTRACE_LOCK_MUTEX));
	run_add_waits_only(&desk.run, BIT(SAMPTRACE_PROBE_SPINLOCK), "it is inlined");
	desk_tick(&desk, SECOND, 1);
	run_clear(&desk.run);
	assert_rows(&desk, "contended_pct", "null 100");
	assert_shows(&desk, "spinlock: waits are counted and timed");
	desk_clear(&desk);
}

static void hostile_names_are_text(void **state)
{
	struct desk desk;

	desk_begin(&desk, "locks --by thread", 1);
	add_hostile_waits(&desk);
	assert_shows(&desk, "\n1 1 a\\x1b[2Jb 100.0 ");
	assert_shows(&desk, "\n1 2 two\\x0alines 100.0 ");
	assert_shows(&desk, "\n1 3 half\\xe6\\x97 100.0 ");
	assert_shows(&desk, "\n1 4 日本語 100.0 ");
	assert_shows(&desk, "\n1 5 \\xe2\\x80\\xaeover 100.0 ");
	assert_shows(&desk, "\n1 6 \\xcc\\x81mark 100.0 ");
	assert_shows(&desk, "\n1 still waiting; longest 3.00 s: two\\x0alines (2) for stuck\n");
	assert_shows(&desk, "\n! 1 warning: \\x1b]0;title\\x07\n");
	desk_type(&desk, "block\n\n");
	assert_shows(&desk, "\nLOCK a\\x1b[2Jb row");

	desk_tick(&desk, 2 * SECOND, 1);
	assert_null(strstr(desk_screen(&desk, 24, 80), "still waiting"));
	desk_clear(&desk);
}

static void a_locale_without_utf8_gets_ascii(void **state)
{
	assert_non_null(setlocale(LC_CTYPE, "C"));
	assert_makes(screen_text("14.2±0.3 日"), "14.2+-0.3 \\xe6\\x97\\xa5");
}

static void names_are_cut_at_whole_characters(void **state)
{
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	assert_makes(screen_shorten("mm_struct.mmap_lock", 19, 9), "mm_struct.mmap_lock");
	assert_makes(screen_shorten("mm_struct.mmap_lock", 14, 9), "mm_..mmap_lock");
	assert_makes(screen_shorten("日本語日本語", 8, 3), "日本..語");
	assert_makes(screen_shorten("日本語", 5, 0), "日..");
	assert_makes(screen_shorten("name", 1, 0), ".");
	assert_makes(screen_shorten("name", -3, 0), "");
}

static void columns_give_way_and_numbers_stay_whole(void **state)
{
	struct desk desk;

	desk_begin(&desk, "top", 128);
	desk_take(&desk, WAIT("some_very_long_structure_name.inner_member.lock",
			      .duration = 12300000, .caller = frame_named("some_caller")));
	desk_tick(&desk, SECOND, 128);
	assert_contains(desk_screen(&desk, 24, 200),
			"\nsome_very_long_structure_name.inner_member.lock spinlock ~1 0 1 ");
	assert_contains(desk.screen, " 12.3 ms 12.3 ms some_caller 100.0\n");
	assert_shows(&desk, ", +4 cols\nLOCK TYPE % TOTAL WAIT MAX WAIT TOP CALLER\nsome_");
	assert_shows(&desk, "member.lock spinlock ");
	for (int width = 1; width < 80; width++)
		assert_int_equal(!!strstr(desk_screen(&desk, 24, width), "12.3 ms"),
				 width >= (int)strlen("TOTAL WAIT"));
	desk_type(&desk, "<<<");
	assert_shows(&desk, " SAMPLES ");
	desk_clear(&desk);
}

/* A name starts with k: for the kernel, c: for libc or u: for the program. */
static uint32_t stack_of(const char *text)
{
	g_auto(GStrv) names = g_strsplit(text, " ", -1);
	uint32_t frames[32];
	size_t count = 0;

	for (char **name = names; *name; name++)
		frames[count++] = frame_id(&(struct frame){
			.function = string_id(*name + 2),
			.object = string_id(**name == 'c' ? "libc.so.6" : "app"),
			.flags = **name == 'k' ? FRAME_KERNEL : 0,
		});
	return stack_id(frames, count);
}

static void the_stack_pane_reaches_the_program(void **state)
{
	uint32_t stack = stack_of(
		"k:io_schedule k:wait k:ext4_sync k:vfs_fsync k:do_fsync k:__x64_sys_fsync k:x64_sys_call k:do_syscall_64 "
		"k:entry_SYSCALL_64 c:__syscall_cancel c:fsync u:flush_log u:serve u:main");
	struct desk desk;

	desk_begin(&desk, "locks --by stack", 1);
	desk_take(&desk, WAIT("lock", .duration = 1, .stack_weight = 1, .stack = stack));
	desk_tick(&desk, SECOND, 1);
	assert_shows(
		&desk,
		"all of it)\nio_schedule\nwait\next4_sync\nvfs_fsync\n.. 6 frames\nfsync\nflush_log\nserve\nmain\n");
	assert_contains(desk_screen(&desk, 12, 80), "it)\nio_schedule\n.. 10 frames\nflush_log\n");
	assert_contains(desk_screen(&desk, 31, 80), "\n__x64_sys_fsync\n.. 4 frames\nfsync\n");
	assert_contains(desk_screen(&desk, 33, 80), "\nentry_SYSCALL_64\n__syscall_cancel\n");
	desk_clear(&desk);
}

static void a_filter_that_matches_nothing_is_told(void **state)
{
	struct desk desk;

	desk_begin(&desk, "locks --lock alpah", 1);
	assert_null(strstr(desk_screen(&desk, 24, 80), "warning"));
	desk_take(&desk, WAIT("alpha", .duration = 1));
	desk_tick(&desk, SECOND, 1);
	assert_shows(&desk, "! 1 warning: --lock ");
	desk_clear(&desk);
}

static void shed_stacks_are_a_loss(void **state)
{
	struct desk desk;

	desk_begin(&desk, "locks", 1);
	desk.run.stacks_shed = true;
	desk_tick(&desk, SECOND, 1);
	assert_shows(&desk, " 1 in 1, some stacks lost\n");
	desk_clear(&desk);
}

static void a_long_warning_is_cut_between_words(void **state)
{
	struct desk desk;

	desk_begin(&desk, "top", 1);
	run_warn(&desk.run, "about 1,300 instructions");
	desk_tick(&desk, SECOND, 1);
	run_clear(&desk.run);
	assert_contains(desk_screen(&desk, 24, 25), "\n! 1 warning: about ..\n");
	desk_clear(&desk);
}

static void the_selected_row_stays_in_sight(void **state)
{
	struct desk desk;

	desk_begin(&desk, "locks --by cpu", 1);
	for (uint32_t cpu = 100; cpu < 200; cpu++)
		desk_take(&desk, WAIT("alpha", .cpu = cpu, .duration = 1000 - cpu));
	desk_tick(&desk, SECOND, 1);
	assert_shows(&desk, "882 ns\n? help");
	top_input(&desk.top, INPUT_PAGE_DOWN);
	assert_shows(&desk, "881 ns\n? help");
	assert_shows(&desk, "row 20 of 100");
	top_input(&desk.top, INPUT_END);
	assert_contains(desk_screen(&desk, 8, 80), "801 ns\n? help");
	assert_shows(&desk, "801 ns\n? help");
	top_input(&desk.top, INPUT_HOME);
	assert_shows(&desk, "MAX WAIT\n100 ");
	desk_clear(&desk);
}

static void the_help_fits_80x24(void **state)
{
	struct desk desk;

	desk_begin(&desk, "top", 1000000);
	assert_shows(&desk,
		     "1 locks 2 mma 3 mal 4 swi 5 sys 6 fun 7 tra 8 fut > now 1 in 1000000\n");
	desk_type(&desk, "0");
	assert_shows(&desk, " 9 onc 0 wall > attaching\n");
	desk_type(&desk, "1");
	assert_shows(&desk, " q quit\n");
	desk_type(&desk, "?");
	assert_shows(&desk, "\nKeys\n1 to 9, 0");
	assert_shows(&desk, "\ns Save ");
	assert_shows(&desk, "where it ends.\n");
	desk_type(&desk, "G");
	assert_contains(desk_screen(&desk, 8, 80), "where it ends.\n");
	desk_type(&desk, "q");
	assert_false(desk.top.quit);
	desk_type(&desk, "q");
	assert_true(desk.top.quit);
	desk_clear(&desk);
}

/* desk_screen() has the assertions. There is no f or 6, which would read the kernel's symbols. */
static void any_keys_at_any_size(void **state)
{
	static const char *const keys[] = {
		"\n",	     "\n",
		"\033",	     "j",
		"k",	     "G",
		"<",	     ">",
		"w",	     "1",
		"1",	     "1",
		"2",	     "\t",
		"?",	     "!",
		"p",	     "/",
		"日",	     "\177",
		"/\n",	     "r",
		"i9\n",	     "b\n",
		"bthread\n", "bstack,cpu\n",
		"bholder\n",
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct desk desk;

	desk_begin(&desk, "top --probe lock,mmap", 1);
	add_hostile_waits(&desk);
	for (int i = 0; i < 2000; i++) {
		int most = i % 2 ? 10 : 100;

		desk_type(&desk, keys[g_rand_int_range(random, 0, G_N_ELEMENTS(keys))]);
		desk_screen(&desk, g_rand_int_range(random, 1, most / 2 + 5),
			    g_rand_int_range(random, 1, most));
	}
	desk_clear(&desk);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hostile_names_are_text),
		cmocka_unit_test(waits_alone_are_explained),
		cmocka_unit_test(a_locale_without_utf8_gets_ascii),
		cmocka_unit_test(names_are_cut_at_whole_characters),
		cmocka_unit_test(columns_give_way_and_numbers_stay_whole),
		cmocka_unit_test(the_stack_pane_reaches_the_program),
		cmocka_unit_test(a_filter_that_matches_nothing_is_told),
		cmocka_unit_test(shed_stacks_are_a_loss),
		cmocka_unit_test(a_long_warning_is_cut_between_words),
		cmocka_unit_test(the_selected_row_stays_in_sight),
		cmocka_unit_test(the_help_fits_80x24),
		/* The s of an answer that finds no prompt saves a recording. */
		recording_test(any_keys_at_any_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
