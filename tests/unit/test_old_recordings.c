// SPDX-License-Identifier: GPL-2.0
/*
 * A recording from each format version, kept for good. format-1 is of the
 * fixture's "entries" 5 times and 2 x 20 contended takes of its mutex, "mapper
 * reshape", "mapper malloc 3", "switcher sleep 4" and "switcher calls 6".
 */
#include "reporting.h"

#define FORMAT_1 "tests/data/format-1.samptrace"

static void check(const char *line, const char *column, const char *expected)
{
	g_autofree char *found = NULL;
	struct trial trial;

	assert_true(trial_init(&trial, line, ONE_RUN, NULL));
	assert_true(trial_read(&trial, FORMAT_1));
	report_finish(&trial.report, false);
	assert_null(trial.report.document.run.warnings);
	assert_string_equal(trial.report.document.run.host, "guest");
	assert_string_equal(trial.report.document.run.architecture, "x86_64");
	assert_int_equal(trial.report.document.run.page_size, 4096);
	assert_int_equal(trial.report.document.run.records, 2642);

	found = column_of(trial_table(&trial, trial.argv[0]), column);
	assert_string_equal(found, expected);
	trial_clear(&trial);
}

static void format_1_opens_whole(void **state)
{
	check("locks --lock fixture_mutex", "acquisitions", "65");
	check("locks --lock fixture_mutex", "hold_samples", "65");
	check("locks --lock fixture_mutex --by holder_caller --top 1", "holder_caller",
	      "fixture_take_once");
	check("mmap --caller site_reserve", "exit_bytes", "368640");
	check("mmap --caller site_grow --by type", "type", "remap");
	check("malloc --caller site_calloc", "requested_bytes", "900");
	check("switches --caller site_sleep --by cause,syscall --top 1 --json", "switches", "4");
	check("switches --caller site_sleep --by waker --top 1 --json", "waker", "(interrupt)");
	check("syscalls --caller site_calls --by errno --sort failed", "errno", "EBADF null");
	check("funcs", "calls", "40");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(format_1_opens_whole) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
