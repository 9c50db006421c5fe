// SPDX-License-Identifier: GPL-2.0
/* Every column has a line in the manual, with its heading and its name in JSON. */
#include <glob.h>

#include "reporting.h"

static GString *manual;
static unsigned int lacking;

static int read_manual(void **state)
{
	glob_t pages;

	manual = g_string_new(NULL);
	if (glob("docs/*.md", 0, NULL, &pages))
		return -1;
	for (char **path = pages.gl_pathv; *path; path++) {
		g_autofree char *text = NULL;

		g_string_append(manual, g_file_get_contents(*path, &text, NULL, NULL) ? text : "");
	}
	globfree(&pages);
	return 0;
}

/* The heading is a cell of a table, or one of a list in a cell. */
static void look_up(const char *owner, const char *name, const char *title)
{
	g_autofree char *heading = g_regex_escape_string(title, -1);
	g_autofree char *line =
		g_strdup_printf("^(?=.*[|,] `?%s`?(,| \\|))\\|.*`%s`", heading, name);

	if (g_regex_match_simple(line, manual->str, G_REGEX_MULTILINE, 0))
		return;
	print_error("no row of a table in docs has %s and `%s`, of %s\n", title, name, owner);
	lacking++;
}

static void columns_of_views(void **state)
{
	lacking = 0;
	for (size_t i = 0; i < view_count; i++) {
		for (const struct view_column *each = views[i]->columns; each->cell; each++)
			look_up(views[i]->name, each->column.name, each->column.title);
	}
	assert_true(view_count);
	assert_int_equal(lacking, 0);
}

static void columns_of_keys(void **state)
{
	lacking = 0;
	for (enum key key = 0; key < KEY_ARGUMENT; key++) {
		for (size_t i = 0; key_kinds[key].name && i < key_column_count(key); i++)
			look_up(key_kinds[key].name, key_kinds[key].columns[i].name,
				key_kinds[key].columns[i].title);
	}
	assert_int_equal(lacking, 0);
}

/* Only a module could make it print them. */
static void columns_of_status(void **state)
{
	g_autoptr(GRegex) column = g_regex_new("{ \"(\\w+)\", \"([A-Z0-9 ]+)\"", 0, 0, NULL);
	g_autoptr(GMatchInfo) found = NULL;
	g_autofree char *source = NULL;

	lacking = 0;
	assert_true(g_file_get_contents("client/cmd/status.c", &source, NULL, NULL));
	assert_true(g_regex_match(column, source, 0, &found));
	do {
		g_auto(GStrv) parts = g_match_info_fetch_all(found);

		look_up("status", parts[1], parts[2]);
	} while (g_match_info_next(found, NULL));
	assert_int_equal(lacking, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(columns_of_views),
		cmocka_unit_test(columns_of_keys),
		cmocka_unit_test(columns_of_status),
	};

	return cmocka_run_group_tests(tests, read_manual, NULL);
}
