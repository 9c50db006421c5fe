// SPDX-License-Identifier: GPL-2.0
#include "checks.h"
#include "util/intern.h"

static void keys_are_any_bytes(void **state)
{
	struct interner table = { 0 };

	assert_null(interner_find(&table, "a", 1));
	for (int round = 0; round < 2; round++) {
		for (size_t size = 0; size <= 4; size++) {
			bool added;
			const struct interned *entry = intern(&table, "a\0\0b", size, &added);

			assert_int_equal(added, !round);
			assert_int_equal(entry->number, size);
			assert_int_equal(entry->key_size, size);
			assert_memory_equal(entry->key, "a\0\0b", size);
			assert_int_equal(((const char *)entry->key)[size], 0);
		}
	}
	assert_null(interner_find(&table, "a\0\0c", 4));
	assert_int_equal(interner_size(&table), 5);
	interner_clear(&table);
	assert_int_equal(interner_size(&table), 0);
	assert_int_equal(intern(&table, "b", 1, NULL)->number, 0);
	interner_clear(&table);
}

static void values_start_zeroed_and_never_move(void **state)
{
	enum {
		KEYS = 20000,
		SIZE = 13
	};
	g_autofree struct interned **entries = g_new(struct interned *, KEYS);
	struct interner table = { .value_size = SIZE };
	const char zeros[SIZE] = { 0 };

	for (uint64_t key = 0; key < KEYS; key++) {
		entries[key] = intern(&table, &key, sizeof(key), NULL);
		assert_memory_equal(entries[key]->value, zeros, SIZE);
		memset(entries[key]->value, 0xff, SIZE);
	}
	for (uint64_t key = 0; key < KEYS; key++) {
		assert_ptr_equal(interner_find(&table, &key, sizeof(key)), entries[key]);
		assert_ptr_equal(interner_at(&table, key), entries[key]);
		assert_int_equal(*(const uint64_t *)entries[key]->key, key);
	}
	interner_clear(&table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_are_any_bytes),
		cmocka_unit_test(values_start_zeroed_and_never_move),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
