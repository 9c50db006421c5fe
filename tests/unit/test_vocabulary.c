// SPDX-License-Identifier: GPL-2.0
#include "checks.h"
#include "model/vocabulary.h"

static uint32_t set_of(bool (*parse)(const char *, uint32_t *, GError **), const char *text)
{
	uint32_t set = 0;

	assert_true(parse(text, &set, NULL));
	return set;
}

static void probes(void **state)
{
	uint32_t set = BIT(SAMPTRACE_PROBE_MMAP);

	assert_int_equal(set_of(parse_probes, "MUTEX"), BIT(SAMPTRACE_PROBE_MUTEX));
	assert_int_equal(set_of(parse_probes, "lock"),
			 set_of(parse_probes, "spinlock, rwlock mutex,rwsem,"));
	assert_true(parse_probes("rwsem", &set, NULL));
	assert_int_equal(set, BIT(SAMPTRACE_PROBE_MMAP) | BIT(SAMPTRACE_PROBE_RWSEM));
}

static void lock_types_are_perfs(void **state)
{
	static const char *const words[] = { "spinlock",   "rwlock:R",	"rwlock:W", "mutex",
					     "rwsem:R",	   "rwsem:W",	"rtmutex",  "semaphore",
					     "pcpu-sem:R", "pcpu-sem:W" };

	for (size_t type = 0; type < G_N_ELEMENTS(words); type++) {
		assert_string_equal(lock_type_names[type], words[type]);
		assert_int_equal(set_of(parse_lock_types, words[type]), BIT(type));
	}
	assert_int_equal(set_of(parse_lock_types, "rwsem, RWLOCK pcpu_sem"),
			 set_of(parse_lock_types,
				"rwsem:r,rwsem:w,rwlock:r,rwlock:w,pcpu-sem:r,pcpu-sem:w"));
}

static void each_type_has_its_probe(void **state)
{
	static const char *const wanted[] = { "spinlock", "rwlock", "rwlock", "mutex", "rwsem",
					      "rwsem",	  "mutex",  "mutex",  "rwsem", "rwsem" };

	for (size_t type = 0; type < G_N_ELEMENTS(wanted); type++)
		assert_string_equal(probe_names[lock_type_probe(type)], wanted[type]);
}

static void mistakes_are_named(void **state)
{
	GError *error = NULL;
	uint32_t set = 0;

	assert_false(parse_probes("mutex,spinlok", &set, &error));
	assert_usage_error(&error, "unknown probe 'spinlok' (did you mean 'spinlock'?)");
	assert_false(parse_probes("locks", &set, &error));
	assert_usage_error(&error, "did you mean 'lock'");
	assert_false(parse_probes(",", &set, &error));
	assert_usage_error(&error, "empty");
	assert_false(parse_lock_types("mutex:R", &set, &error));
	assert_usage_error(&error, "unknown lock type 'mutex:R'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(probes),
		cmocka_unit_test(lock_types_are_perfs),
		cmocka_unit_test(each_type_has_its_probe),
		cmocka_unit_test(mistakes_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
