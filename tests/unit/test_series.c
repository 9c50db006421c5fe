// SPDX-License-Identifier: GPL-2.0
#include "output/series.h"

#include <glib/gstdio.h>

#include "checks.h"

static const struct counter counters[] = { { "calls", "calls", true, "" }, {} };

/* Both are like "a=3 b=1", the largest first. It remembers in the test's directory. */
static char *scrape(void **state, uint64_t reset_time, uint32_t top, const char *sums)
{
	g_autoptr(series_t) series = series_new(*state, NULL, top);
	g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(table_free);
	g_auto(GStrv) rows = g_strsplit(sums, " ", -1);
	struct document document = { .tables = tables };
	struct table *table = table_new("leaders");
	GString *shown = g_string_new(NULL);

	table->role = ROLE_LEADERS;
	table->view = "mmap";
	table->counters = counters;
	table_add_column(table, &(struct column){ "comm", "COMM", .is_key = true });
	table_add_column(table, &(struct column){ "calls", "CALLS", UNIT_COUNT });
	for (char **row = rows; *row; row++) {
		struct cell *cells = table_add_row(table);
		char *sum = *row;

		cells[0] = text_cell(strsep(&sum, "="));
		cells[1] = number_cell(g_ascii_strtod(sum, NULL));
	}
	g_ptr_array_add(tables, table);
	series_steady(series, reset_time, &document);
	assert_null(document.run.warnings);
	for (size_t row = 0; row < table->rows->len; row++)
		g_string_append_printf(shown, "%s%s=%g", row ? " " : "",
				       string_get(table_row(table, row)[0].id),
				       table_row(table, row)[1].value);
	return g_string_free(shown, FALSE);
}

static char *only_file(void **state)
{
	g_autoptr(GDir) directory = g_dir_open(*state, 0, NULL);

	return g_build_filename(*state, g_dir_read_name(directory), NULL);
}

static int set_up(void **state)
{
	*state = g_dir_make_tmp(NULL, NULL);
	return !*state;
}

static int tear_down(void **state)
{
	g_autofree char *directory = *state, *path = only_file(state);

	return g_remove(path) || g_remove(directory);
}

static void a_name_stays_once_it_has_led_within_a_bound(void **state)
{
	assert_makes(scrape(state, 1, 1, "a=2 b=1"), "a=2");
	assert_makes(scrape(state, 1, 1, "b=3 a=2 c=1"), "b=3 a=2");
	assert_makes(scrape(state, 1, 1, "c=4 b=3 a=2"), "c=4 b=3 a=2");
	assert_makes(scrape(state, 1, 1, "d=5 c=4 b=3 a=2"), "d=5 c=4 b=3 a=2");
	assert_makes(scrape(state, 1, 1, "e=6 d=5 c=4 b=3 a=2"), "d=5 c=4 b=3 a=2");
}

static void a_sum_that_falls_stands_still_and_goes_on(void **state)
{
	assert_makes(scrape(state, 1, 5, "a=10 b=4"), "a=10 b=4");
	assert_makes(scrape(state, 1, 5, "a=3"), "a=10 b=4");
	assert_makes(scrape(state, 1, 5, "a=5 b=1"), "a=12 b=5");
}

static void a_reset_or_a_damaged_file_starts_afresh(void **state)
{
	g_autofree char *path = NULL;

	assert_makes(scrape(state, 1, 5, "a=10 b=4"), "a=10 b=4");
	assert_makes(scrape(state, 2, 5, "a=3"), "a=3");
	path = only_file(state);
	assert_true(g_file_set_contents(path, "not what was written", -1, NULL));
	assert_makes(scrape(state, 2, 5, "a=2"), "a=2");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_name_stays_once_it_has_led_within_a_bound),
		TEST(a_sum_that_falls_stands_still_and_goes_on),
		TEST(a_reset_or_a_damaged_file_starts_afresh),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
