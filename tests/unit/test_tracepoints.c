// SPDX-License-Identifier: GPL-2.0
#include "checks.h"

#include <unistd.h>

#include "targets/tracepoints.h"

static const char events[] = "skb:kfree_skb\nskb:consume_skb\nkmem:kfree\nnfs:nfs_read\nkvm:twice\n"
			     "syscalls:sys_enter_read\nkprobes:mine\n";
static const char kallsyms[] = "ffffffff81000000 T __pfx___traceiter_kfree_skb\n"
			       "ffffffff81000010 T __traceiter_kfree_skb\n"
			       "ffffffff81000020 t __traceiter_kfree_skb.cold\n"
			       "ffffffff81000030 T __traceiter_consume_skb\n"
			       "ffffffff81000040 T __traceiter_kfree\n"
			       "ffffffff81000050 T __traceiter_pelt_se_tp\n"
			       "ffffffffc0000000 t __traceiter_nfs_read\t[nfs]\n"
			       "ffffffffc0100000 t __traceiter_twice\t[a]\n"
			       "ffffffffc0200000 t __traceiter_twice\t[b]\n";

static char *file_with(const char *text)
{
	char *path;

	close(g_file_open_tmp(NULL, &path, NULL));
	assert_true(g_file_set_contents(path, text, -1, NULL));
	return path;
}

/* The names with their modules, or else the refusal. */
static char *matching(const char *pattern)
{
	g_autofree char *events_path = file_with(events), *kallsyms_path = file_with(kallsyms);
	g_autoptr(GPtrArray) all = read_tracepoints(events_path, kallsyms_path, NULL);
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) found = match_tracepoints(all, pattern, &error);
	GString *text = g_string_new(error ? error->message : NULL);

	for (size_t i = 0; found && i < found->len; i++) {
		const struct tracepoint *each = found->pdata[i];

		g_string_append_printf(text, "%s[%s]", each->name, each->module ?: "");
	}
	unlink(events_path);
	unlink(kallsyms_path);
	return g_string_free(text, FALSE);
}

static void names_and_patterns_find_what_can_be_armed(void **state)
{
	assert_makes(matching("skb:kfree_skb"), "skb:kfree_skb[]");
	assert_makes(matching("KFREE"), "kmem:kfree[]");
	assert_makes(
		matching("*"),
		"bare:pelt_se_tp[]kmem:kfree[]nfs:nfs_read[nfs]skb:consume_skb[]skb:kfree_skb[]");
}

static void the_rest_are_refused_with_a_reason(void **state)
{
	static const char *const cases[][2] = {
		{ "skb:kfre_skb", "did you mean tracepoint:skb:kfree_skb?" },
		{ "net:kfree_skb", "did you mean tracepoint:skb:kfree_skb?" },
		{ "skb", "write 'tracepoint:skb:*'" },
		{ "skb:nothing_alike", "list 'tracepoint:skb:*'" },
		{ "syscalls:*", "use the syscall probe" },
		{ "kprobes:mine", "use func:NAME" },
		{ "kvm:twice", "several modules" },
	};

	for (EACH(each, cases)) {
		g_autofree char *refusal = matching((*each)[0]);

		assert_contains(refusal, (*each)[1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_and_patterns_find_what_can_be_armed),
		cmocka_unit_test(the_rest_are_refused_with_a_reason),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
