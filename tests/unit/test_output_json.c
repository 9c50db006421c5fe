// SPDX-License-Identifier: GPL-2.0
#include <json.h>

#include "documents.h"

#define AWKWARD_IN_JSON "\"a\\\n\033[2J\\xe6\\x9c"

/* Frees @text. */
static json_object *parse(char *text)
{
	json_tokener *tokener = json_tokener_new();
	json_object *root;

	/* Even when strict, json-c lets control characters through. */
	for (const char *at = text; *at; at++)
		assert_true(*at == '\n' ? at[-1] != '\\' : (unsigned char)*at >= ' ');
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	root = json_tokener_parse_ex(tokener, text, strlen(text) + 1);
	assert_non_null(root);
	assert_int_equal(json_tokener_get_parse_end(tokener), strlen(text));
	json_tokener_free(tokener);
	g_free(text);
	return root;
}

static json_object *member(json_object *root, const char *path)
{
	json_object *value;

	assert_int_equal(json_pointer_get(root, path, &value), 0);
	return value;
}

static void assert_json(json_object *root, const char *path, const char *wanted)
{
	assert_string_equal(json_object_to_json_string_ext(member(root, path), 0), wanted);
}

static void has_the_documented_fields(void **state)
{
	json_object *root = parse(written_table(&json_format, small_table()));

	assert_json(root, "/schema", "1");
	assert_json(root, "/duration_ns", "2000000000");
	assert_json(root, "/lost", "3");
	assert_json(root, "/warnings", "[]");
	assert_json(root, "/host", "null");
	assert_json(root, "/things/0",
		    "{\"name\":\"日本語\",\"calls\":1280,\"calls_low\":613,\"calls_high\":2349,"
		    "\"pct\":0.00125,\"bytes\":1099511627776}");
	assert_json(root, "/things/1",
		    "{\"name\":\"b\",\"calls\":null,\"calls_low\":null,\"calls_high\":null,"
		    "\"pct\":null,\"bytes\":137438953472}");
	json_object_put(root);
}

static void empty_view_is_an_empty_array(void **state)
{
	json_object *root = parse(written_table(&json_format, table_new("locks")));

	assert_json(root, "/locks", "[]");
	json_object_put(root);
}

static void huge_numbers_do_not_wrap(void **state)
{
	struct table *table = small_table();
	json_object *root;

	((struct cell *)table->rows->pdata[0])[3] = number_cell(1e20);
	root = parse(written_table(&json_format, table));
	assert_exactly(json_object_get_double(member(root, "/things/0/bytes")), 1e20);
	json_object_put(root);
}

static void awkward_names_stay_text(void **state)
{
	static const char *const paths[] = { "/host",		"/scope",
					     "/warnings/0",	"/locks/0/host",
					     "/locks/0/lock",	"/locks/0/comm",
					     "/locks/0/cgroup", "/worst_waits/0/lock" };
	json_object *root = parse(awkward_report(&json_format));

	for (EACH(path, paths))
		assert_string_equal(json_object_get_string(member(root, *path)), AWKWARD_IN_JSON);
	assert_string_equal(json_object_get_string(member(root, "/locks/0/stack/0")),
			    AWKWARD_IN_JSON " (" AWKWARD_IN_JSON ":3)");
	assert_json(root, "/locks/0/stack/1", "\"outer\"");
	json_object_put(root);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(has_the_documented_fields),
		cmocka_unit_test(empty_view_is_an_empty_array),
		cmocka_unit_test(huge_numbers_do_not_wrap),
		cmocka_unit_test(awkward_names_stay_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
