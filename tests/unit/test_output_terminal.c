// SPDX-License-Identifier: GPL-2.0
#include "documents.h"
#include "output/fit.h"
#include "output/terminal.h"
#include "util/text.h"

static void names_keep_what_tells_them_apart(void **state)
{
	static const struct {
		const char *name;
		size_t width;
		const char *wanted;
	} cases[] = {
		{ "mm_struct.mmap_lock", 19, "mm_struct.mmap_lock" },
		{ "mm_struct.mmap_lock", 11, "….mmap_lock" },
		{ "/system.slice/web.service", 13, "…/web.service" },
		{ "grow (buffer.c:12)", 17, "grow…" },
		{ "ns::Index::add(int (*)(int)) const (a.cc:1)", 20, "ns::Index::add…" },
		{ "ns::Index::add(int)", 9, "…ex::add…" },
		{ "(overflow)", 8, "…erflow)" },
		{ "日本語のなまえ", 8, "…なまえ" },
	};

	for (EACH(each, cases))
		assert_makes(shorten_name(each->name, each->width), each->wanted);
}

static void a_cut_name_is_never_too_wide(void **state)
{
	static const char *const names[] = { "日本(語) (e\xcc\x81)", "))((", "f(g(x))", "" };

	for (EACH(name, names)) {
		for (size_t width = 1; width < 16; width++) {
			g_autofree char *cut = shorten_name(*name, width);

			assert_true(g_utf8_validate(cut, -1, NULL));
			assert_in_range(text_width(cut), 0, width);
		}
	}
}

static void details_go_first_and_keys_stay(void **state)
{
	static const struct column columns[] = {
		{ "key", .is_key = true },
		{ "estimate", .unit = UNIT_COUNT, .is_estimate = true },
		{ "detail", .unit = UNIT_COUNT },
		{ "sorted", .unit = UNIT_NS, .is_vital = true },
		{ "top_caller" },
	};
	static const size_t cases[][6] = {
		{ 108, 40, 10, 10, 10, 30 }, { 90, 26, 10, 10, 10, 26 }, { 80, 27, 10, 0, 10, 27 },
		{ 60, 17, 10, 0, 10, 17 },   { 50, 18, 0, 0, 10, 18 },	 { 30, 18, 0, 0, 10, 0 },
		{ 5, 8, 0, 0, 10, 0 },
	};
	struct table *table = table_new("locks");

	table->view = "locks";
	for (EACH(column, columns))
		table_add_column(table, column);
	for (EACH(each, cases)) {
		size_t widths[] = { 40, 10, 10, 10, 30 };

		fit_columns(table, widths, (*each)[0]);
		assert_memory_equal(widths, *each + 1, sizeof(widths));
	}
	table_free(table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_keep_what_tells_them_apart),
		cmocka_unit_test(a_cut_name_is_never_too_wide),
		cmocka_unit_test(details_go_first_and_keys_stay),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
