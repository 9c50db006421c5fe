// SPDX-License-Identifier: GPL-2.0
#include "documents.h"

#define SUMMARY "2.00 s, 2 CPUs, 1 in 8, 3 lost\n\n"

static void columns_line_up(void **state)
{
	assert_makes(written_table(&text_format, small_table()),
		     SUMMARY "NAME     CALLS     BYTES\n"
			     "日本語  ~1.28k  1.00 TiB\n"
			     "b            -   128 GiB\n");
}

static void bars_are_to_scale(void **state)
{
	struct table *table = small_table();
	g_autofree char *text = NULL;

	table_column(table, table_find_column(table, "bytes"))->has_bar = true;
	text = written_table(&text_format, table);
	assert_contains(text, "TiB  ##############################\n");
	assert_contains(text, "GiB  ####\n");
}

static void says_what_is_left_out(void **state)
{
	struct table *table = small_table();
	g_autofree char *text = NULL;

	table->heading = g_strdup("Above");
	table->footnote = "Below";
	table->left_out = 12;
	text = written_table(&text_format, table);
	assert_contains(text, "\nAbove\nNAME");
	assert_contains(text, "\n... and 12 more rows;");
	assert_true(g_str_has_suffix(text, "\nBelow\n"));
}

static void says_when_there_is_nothing(void **state)
{
	assert_makes(written_table(&text_format, table_new("locks")),
		     SUMMARY "Nothing to show for locks.\n");
}

static void awkward_names_stay_text(void **state)
{
	g_autofree char *text = awkward_report(&text_format);

	assert_contains(text, "\"a\\\\x0a\\x1b[2J\\xe6\\x9c");
	assert_contains(text, ":3)\n        outer\n");
	assert_null(strstr(text, "a\\\n"));
	for (const char *at = text; *at; at++)
		assert_true(*at == '\n' || !g_ascii_iscntrl(*at));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(columns_line_up),
		cmocka_unit_test(bars_are_to_scale),
		cmocka_unit_test(says_what_is_left_out),
		cmocka_unit_test(says_when_there_is_nothing),
		cmocka_unit_test(awkward_names_stay_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
