// SPDX-License-Identifier: GPL-2.0
#include "unit.h"

#include <unistd.h>

#include "kinds.h"
#include "targets/functions.h"

static const char kallsyms[] = "ffffffff81000000 T vfs_read\n"
			       "ffffffff81000100 T vfs_readv\n"
			       "ffffffff81000200 t vfs_read.cold\n"
			       "ffffffff81000300 t c_show\n"
			       "ffffffff81000400 t c_show\n"
			       "ffffffff81000500 t split.isra.0\n"
			       "ffffffff82000000 D jiffies\n"
			       "ffffffffc0000000 t probe\t[ahci]\n"
			       "ffffffffc0100000 t probe\t[ahci_platform]\n";

/* NULL if the list is accepted. */
static char *refusal_of(const char *list)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	g_autofree char *path = NULL;
	uint64_t probes = 0;

	close(g_file_open_tmp(NULL, &path, NULL));
	assert_true(g_file_set_contents(path, kallsyms, -1, NULL));
	if (parse_probes(list, &probes, &(struct watch_request){ .functions = names }, &error) &&
	    find_functions(names, path, NULL, &error))
		assert_true(probes & BIT(SAMPTRACE_PROBE_FUNC));
	unlink(path);
	return error ? g_strdup(error->message) : NULL;
}

static void a_unique_function_is_accepted(void **state)
{
	assert_null(
		refusal_of("mmap, FUNC:vfs_read func:vfs_read,func:split.isra.0,func:ahci:probe"));
}

static void the_rest_are_refused_with_a_reason(void **state)
{
	static const char *const cases[][2] = {
		{ "func:vfs_rea", "no function vfs_rea; did you mean func:vfs_read?" },
		{ "func:vfs_raed", "did you mean func:vfs_read?" },
		{ "func:c_show", "2 functions" },
		{ "func:probe", "func:ahci_platform:probe" },
		{ "func:nvme:probe", "no function nvme:probe" },
		{ "func:split", "use func:split.isra.0" },
		{ "func:vfs_read,func:jiffies", "jiffies is data" },
		{ "func:", "needs a name" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *refusal = refusal_of(cases[i][0]);

		assert_contains(refusal, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_unique_function_is_accepted),
		cmocka_unit_test(the_rest_are_refused_with_a_reason),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
