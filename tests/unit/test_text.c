// SPDX-License-Identifier: GPL-2.0
#include "checks.h"
#include "util/text.h"

static void good_text_stays(void **state)
{
	static const char *const texts[] = { "", "kworker/0:1", "\"a b\"", "é日本😀" };

	for (EACH(text, texts)) {
		assert_makes(text_valid(*text), *text);
		assert_makes(text_printable(*text), *text);
	}
}

static void broken_characters_become_hex(void **state)
{
	static const char *const cases[][2] = {
		{ "日\xe6\x9c", "日\\xe6\\x9c" },
		{ "\xe6\x9cz", "\\xe6\\x9cz" },
		{ "\x80\xff", "\\x80\\xff" },
		{ "\xc0\xaf", "\\xc0\\xaf" }, /* overlong */
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" }, /* a surrogate */
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" }, /* past U+10FFFF */
	};

	for (EACH(each, cases)) {
		assert_makes(text_valid((*each)[0]), (*each)[1]);
		assert_makes(text_printable((*each)[0]), (*each)[1]);
	}
}

static void controls_are_escaped_only_for_terminals(void **state)
{
	static const char *const cases[][2] = {
		{ "\033[2J", "\\x1b[2J" },
		{ "\r\n\t\x7f", "\\x0d\\x0a\\x09\\x7f" },
		{ "\xc2\x9b", "\\xc2\\x9b" }, /* the one-character CSI */
		{ "\xe2\x80\x8f", "\\xe2\\x80\\x8f" }, /* right-to-left mark */
		{ "\xe2\x80\xa8", "\\xe2\\x80\\xa8" }, /* line separator */
	};

	for (EACH(each, cases)) {
		assert_makes(text_valid((*each)[0]), (*each)[0]);
		assert_makes(text_printable((*each)[0]), (*each)[1]);
	}
}

static void any_bytes_become_text(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int run = 0; run < 10000; run++) {
		g_autofree char *bytes = g_strnfill(run % 16, ' '), *valid = NULL, *safe = NULL;

		for (char *byte = bytes; *byte; byte++)
			*byte = (char)g_rand_int_range(random, 1, 256);
		valid = text_valid(bytes);
		safe = text_printable(bytes);
		assert_true(g_utf8_validate(valid, -1, NULL));
		assert_true(g_utf8_validate(safe, -1, NULL));
		for (const char *at = safe; *at; at = g_utf8_next_char(at))
			assert_false(g_unichar_iscntrl(g_utf8_get_char(at)));
	}
}

static void width_is_in_columns(void **state)
{
	assert_int_equal(text_width(""), 0);
	assert_int_equal(text_width("1.5±0.1"), 7);
	assert_int_equal(text_width("日本"), 4);
	assert_int_equal(text_width("e\u0301"), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(good_text_stays),
		cmocka_unit_test(broken_characters_become_hex),
		cmocka_unit_test(controls_are_escaped_only_for_terminals),
		cmocka_unit_test(any_bytes_become_text),
		cmocka_unit_test(width_is_in_columns),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
