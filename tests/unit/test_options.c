// SPDX-License-Identifier: GPL-2.0
#include "checks.h"
#include "cmd/options.h"
#include "kinds.h"

#define REPORT                                                                           \
	(OPTIONS_VIEW | OPTIONS_TASKS | OPTIONS_WATCH | OPTIONS_INPUT | OPTIONS_OUTPUT | \
	 OPTIONS_JSON)

static struct options options;
static char **argv;

static int forget(void **state)
{
	if (argv)
		options_clear(&options);
	g_clear_pointer(&argv, g_strfreev);
	return 0;
}

static bool parse(const char *line, unsigned int groups, GError **error)
{
	forget(NULL);
	assert_true(g_shell_parse_argv(line, NULL, &argv, NULL));
	return options_parse(&options, groups, argv, error);
}

static void values_in_every_spelling(void **state)
{
	assert_true(parse("report -d500ms --rate=1/128 --probe 'MUTEX, mmap' --buffer 1M -aw "
			  "--interval 2m --from 0 --to=10s --format JSON -o - --user-stack 0",
			  REPORT, NULL));
	assert_int_equal(options.duration, 500000000);
	assert_int_equal(options.request.rate, 128);
	assert_int_equal(options.request.probes,
			 BIT(SAMPTRACE_PROBE_MUTEX) | BIT(SAMPTRACE_PROBE_MMAP));
	assert_int_equal(options.request.buffer_size, 1 << 20);
	assert_int_equal(options.request.user_stack_size, 0);
	assert_true(options.whole_system && options.query.wide);
	assert_int_equal(options.query.interval, 120000000000);
	assert_int_equal(options.query.to, 10000000000);
	assert_ptr_equal(options.format, &json_format);
	assert_string_equal(options.output, "-");
	assert_non_null(options.watch_option);
}

static void perfs_short_flags(void **state)
{
	assert_true(
		parse("report -t -l -p 1 -C 0 -Y mutex -L a -S f -k wait_max -E 5", REPORT, NULL));
	assert_int_equal(key_set(&options.query.by), BIT(KEY_THREAD) | BIT(KEY_ADDRESS));
	assert_int_equal(options.query.filter.given, BIT(FILTER_PID) | BIT(FILTER_CPU) |
							     BIT(FILTER_TYPE) | BIT(FILTER_LOCK) |
							     BIT(FILTER_CALLER));
	assert_string_equal(options.query.sort, "wait_max");
	assert_int_equal(options.query.top, 5);
	assert_null(options.watch_option);
}

static void keys_keep_their_order_once_each(void **state)
{
	assert_true(parse("report --by 'CPU, lock' --by cpu,caller", REPORT, NULL));
	assert_int_equal(options.query.by.count, 3);
	assert_int_equal(options.query.by.keys[0], KEY_CPU);
	assert_int_equal(options.query.by.keys[1], KEY_LOCK);
	assert_int_equal(options.query.by.keys[2], KEY_CALLER);
}

static void words_and_commands(void **state)
{
	assert_true(parse("report locks -i a b --json c", REPORT, NULL));
	assert_int_equal(options.words->len, 3);
	assert_string_equal(options.words->pdata[2], "c");
	assert_int_equal(options.words_before_input, 1);
	assert_string_equal(options.inputs->pdata[0], "a");
	assert_null(options.command);

	assert_true(parse("report -- ls --json -- -h", REPORT, NULL));
	assert_makes(g_strjoinv(" ", options.command), "ls --json -- -h");
	assert_ptr_equal(options.format, &text_format);
	assert_false(options.help);
	assert_true(parse("reset -h", 0, NULL));
	assert_true(options.help);
}

static void mistakes_get_a_cause_and_a_cure(void **state)
{
	static const char *const cases[][2] = {
		{ "report --rate -1", "'-1' is not a rate" },
		{ "report --rate 0.5", "'0.5' is not a rate" },
		{ "report -d 1,5", "--duration '1,5' is not a duration" },
		{ "report -d 0", "too short" },
		{ "report --interval 1ns", "too short" },
		{ "report --top -1", "--top cannot be '-1'" },
		{ "report --top 1,000", "without a comma or a point" },
		{ "report --top 4294967295", "--top cannot be" },
		{ "report --buffer 1", "--buffer cannot be" },
		{ "report --by calller", "did you mean 'caller'" },
		{ "report --by ''", "--by is empty" },
		{ "report --format jsno", "did you mean 'json'" },
		{ "report -o ''", "--output is empty" },
		{ "report --jsno", "did you mean --json?" },
		{ "report --sorrt=x", "no option --sorrt; did you mean --sort?" },
		{ "report --frobnicate", "report --help" },
		{ "report -aZ", "no option -Z" },
		{ "report --json=1", "--json takes no value" },
		{ "report --top", "--top needs a value" },
		{ "report -d -- ls", "--duration needs a value" },
		{ "report --", "no command follows" },
	};
	GError *error = NULL;

	for (EACH(each, cases)) {
		assert_false(parse((*each)[0], REPORT, &error));
		assert_usage_error(&error, (*each)[1]);
	}
}

static void commands_take_only_their_groups(void **state)
{
	GError *error = NULL;

	assert_false(parse("status --top 3", OPTIONS_JSON, &error));
	assert_usage_error(&error, "status has no option --top");
	assert_false(parse("status -d 3", OPTIONS_JSON, &error));
	assert_usage_error(&error, "status has no option -d");
	assert_false(parse("status -- ls", OPTIONS_JSON, &error));
	assert_usage_error(&error, "status runs no command");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_in_every_spelling),
		cmocka_unit_test(perfs_short_flags),
		cmocka_unit_test(keys_keep_their_order_once_each),
		cmocka_unit_test(words_and_commands),
		cmocka_unit_test(mistakes_get_a_cause_and_a_cure),
		cmocka_unit_test(commands_take_only_their_groups),
	};

	return cmocka_run_group_tests(tests, NULL, forget);
}
