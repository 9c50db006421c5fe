// SPDX-License-Identifier: GPL-2.0
#include "checks.h"
#include "util/parse.h"

struct reading {
	const char *text;
	uint64_t value;
};

static void rates(void **state)
{
	static const struct reading good[] = {
		{ "1", 1 },
		{ "128", 128 },
		{ "0128", 128 },
		{ "1/128", 128 },
		{ "1:128", 128 },
		{ " 1/128 ", 128 },
		{ "1 / 128", 128 },
		{ "1 in 128", 128 },
		{ "1k", 1000 },
		{ "1/1K", 1000 },
		{ "1.1k", 1100 },
		{ "1 k", 1000 },
		{ "1M", 1000000 },
		{ "1000000", 1000000 },
		{ "1/1", 1 },
		{ "128\r", 128 },
		{ "1\u00a0in\u00a0128", 128 },
	};
	static const char *const bad[] = {
		"",	      "0",	 "-1",	  "0.5",   "0,5",   "abc", "2^40",  "1099511627776",
		"4294967424", "1000001", "1.000", "1,000", "1 000", "1/0", "2/128", "11/128",
		"1/",	      "1/1/2",	 "1e3",	  "0x80",  "nan",   "inf", "k",	    "1.0005k",
		"1%",	      "1 in",	 "128x",
	};
	GError *error = NULL;
	uint32_t rate;

	for (EACH(each, good)) {
		assert_true(parse_rate(each->text, &rate, NULL));
		assert_int_equal(rate, each->value);
	}
	for (EACH(text, bad)) {
		rate = 7;
		assert_false(parse_rate(*text, &rate, &error));
		assert_int_equal(rate, 7);
		assert_contains(error->message, *text);
		assert_usage_error(&error, "from 1 to 1000000");
	}
}

static void durations(void **state)
{
	static const struct reading good[] = {
		{ "10", 10000000000 },
		{ "10s", 10000000000 },
		{ "10 sec", 10000000000 },
		{ "1.5s", 1500000000 },
		{ ".1", 100000000 },
		{ "500ms", 500000000 },
		{ "500MS", 500000000 },
		{ "2m", 120000000000 },
		{ "2min", 120000000000 },
		{ "1h", 3600000000000 },
		{ "1d", 86400000000000 },
		{ "3us", 3000 },
		{ "3\u00b5s", 3000 },
		{ "3\u03bcs", 3000 },
		{ "7ns", 7 },
		{ "0", 0 },
		{ "4.35", 4350000000 },
		{ "1m30s", 90000000000 },
		{ "1 hour 30 mins", 5400000000000 },
		{ "10\u202fseconds\r", 10000000000 },
	};
	static const char *const bad[] = { "",	  "s",	  ".",	 "-1",	 "1h30", "m30s", "1.2.3",
					   "abc", "2^40", "1e3", "1 2s", "1:30", "inf",	 "10x" };
	g_autofree char *huge = g_strnfill(400, '9');
	GError *error = NULL;
	uint64_t ns;

	for (EACH(each, good)) {
		assert_true(parse_duration("-d", each->text, &ns, NULL));
		assert_int_equal(ns, each->value);
	}
	for (EACH(text, bad)) {
		assert_false(parse_duration("-d", *text, &ns, &error));
		assert_usage_error(&error, "1.5s");
	}
	assert_false(parse_duration("-d", "1,5s", &ns, &error));
	assert_usage_error(&error, "has a comma");
	assert_false(parse_duration("-d", "1099511627776", &ns, &error));
	assert_usage_error(&error, "over a year");
	assert_false(parse_duration("-d", huge, &ns, &error));
	assert_usage_error(&error, "over a year");
}

static void sizes(void **state)
{
	static const struct reading good[] = { { "4096", 4096 },
					       { "1k", 1024 },
					       { "16KB", 16384 },
					       { "1.5M", 1572864 },
					       { "8 MiB", 8 << 20 } };
	static const char *const bad[] = { "1023", "9M", "4097M", "-1k", "2048.5", "M" };
	GError *error = NULL;
	uint32_t bytes;

	for (EACH(each, good)) {
		assert_true(parse_size("--buffer", each->text, 1024, 8 << 20, &bytes, NULL));
		assert_int_equal(bytes, each->value);
	}
	for (EACH(text, bad)) {
		assert_false(parse_size("--buffer", *text, 1024, 8 << 20, &bytes, &error));
		assert_usage_error(&error, "from 1k to 8M");
	}
	assert_false(parse_size("--buffer", "1,5M", 1024, 8 << 20, &bytes, &error));
	assert_usage_error(&error, "has a comma");
}

static void numbers(void **state)
{
	static const char *const bad[] = { "", "-1", "0.5", "1.000", "1,000", "abc", "4294967296" };
	GError *error = NULL;
	uint32_t number;

	assert_true(parse_number("--top", " 4294967295", 0, UINT32_MAX, &number, NULL));
	assert_int_equal(number, UINT32_MAX);
	for (EACH(text, bad)) {
		assert_false(parse_number("--top", *text, 0, UINT32_MAX, &number, &error));
		assert_usage_error(&error, "--top cannot be");
	}
}

static void lists(void **state)
{
	g_auto(GStrv) items = parse_list("--by", " a,\u00a0b\tc,,d\r\n", NULL);
	GError *error = NULL;

	assert_makes(g_strjoinv("|", items), "a|b|c|d");
	assert_null(parse_list("--by", " , ", &error));
	assert_usage_error(&error, "--by is empty");
}

static void names(void **state)
{
	static const char *const choices[] = { "mutex", NULL, "wait_max", "cpu" };
	static const char *const slips[] = { "mutx", "mutexx", "mutez", "muetx", "MUTEXES" };
	g_autofree char *huge = g_strnfill(1000, 'm');
	GError *error = NULL;

	assert_int_equal(parse_name("key", "MUTEX", choices, 4, NULL), 0);
	assert_int_equal(parse_name("key", "Wait-Max", choices, 4, NULL), 2);
	assert_int_equal(parse_name("key", " cpu\r", choices, 4, NULL), 3);
	assert_int_equal(parse_name("key", "\u201ccpu\u201d", choices, 4, &error), -1);
	assert_usage_error(&error, "typographic dash or quote");
	assert_string_equal(nearest_name("wait", choices, 4), "wait_max");
	assert_null(nearest_name("wait", (const char *[]){ "wait_min", "wait_max" }, 2));
	for (EACH(slip, slips)) {
		assert_int_equal(parse_name("key", *slip, choices, 4, &error), -1);
		assert_usage_error(&error, "did you mean 'mutex'");
	}
	assert_int_equal(parse_name("key", "abc", choices, 4, &error), -1);
	assert_usage_error(&error, "unknown key 'abc'; choose from mutex, wait_max, cpu");
	assert_null(nearest_name("", choices, 4));
	assert_null(nearest_name(huge, choices, 4));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rates),   cmocka_unit_test(durations), cmocka_unit_test(sizes),
		cmocka_unit_test(numbers), cmocka_unit_test(lists),	cmocka_unit_test(names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
