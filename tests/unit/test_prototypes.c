// SPDX-License-Identifier: GPL-2.0
/* Arguments are resolved against BTF that pahole makes, and checked against the compiler. */
#include "checks.h"

#include <stdlib.h>

#include "kernel_names/prototypes.h"
#include "prototypes_subject.c.in"

#define AT(member) offsetof(struct packet, member)

static const struct samptrace_target sent = { .probe = SAMPTRACE_PROBE_TRACEPOINT,
					      .name = "net:sent" };
static struct btf_index *btf;
static struct run run;
static char *root;

static int make_btf(void **state)
{
	g_autofree char *command = NULL;

	root = g_dir_make_tmp("samptrace-test-XXXXXX", NULL);
	command = g_strdup_printf(
		"cc -g -DDEFINE -shared -fPIC -x c tests/unit/prototypes_subject.c.in -o %s/subject && "
		"cd %s && mkdir -p sys/kernel/btf && pahole --btf_encode_detached=sys/kernel/btf/vmlinux subject",
		root, root);
	btf = btf_index_new(root, &run);
	return system(command);
}

static int remove_btf(void **state)
{
	g_autofree char *command = g_strconcat("rm -r ", root, NULL);

	btf_index_free(btf);
	run_clear(&run);
	g_free(root);
	return system(command);
}

static struct samptrace_target function(const char *name)
{
	struct samptrace_target target = { .probe = SAMPTRACE_PROBE_FUNC };

	g_strlcpy(target.name, name, sizeof(target.name));
	return target;
}

static void every_kind_of_value_has_its_place(void **state)
{
	enum {
		SIGNED = SAMPTRACE_ARGUMENT_SIGNED,
		ENUM = SAMPTRACE_FORMAT_ENUM,
		POINTER = SAMPTRACE_FORMAT_POINTER,
		CODE = SAMPTRACE_FORMAT_CODE,
		TEXT = SAMPTRACE_FORMAT_TEXT,
	};
	/* The name, the offsets, and then index, steps, size, shift, bits, format and flags. */
	static const struct samptrace_argument wanted[] = {
		{ "packet", {}, 0, 0, 8, 0, 64, POINTER },
		{ "delta", {}, 1, 0, 2, 0, 16, 0, SIGNED },
		{ "location", {}, 2, 0, 8, 0, 64, CODE },
		{ "ptr", {}, 3, 0, 8, 0, 64, POINTER },
		{ "by_value", {}, 4, 0, 4, 0, 32, 0, SIGNED },
		{ "packet.len", { AT(len) }, 0, 1, 4, 0, 32 },
		{ "packet.middle", { AT(dev) + 8 }, 0, 1, 2, 3, 7 },
		{ "packet.negative", { AT(dev) + 9 }, 0, 1, 1, 2, 5, 0, SIGNED },
		{ "packet.protocol",
		  { AT(protocol) },
		  0,
		  1,
		  2,
		  0,
		  16,
		  0,
		  SAMPTRACE_ARGUMENT_BIG_ENDIAN },
		{ "packet.users", { AT(users) }, 0, 1, 4, 0, 32, 0, SIGNED },
		{ "packet.colour", { AT(colour) }, 0, 1, 4, 0, 32, ENUM },
		{ "packet.data", { AT(data) }, 0, 1, 8, 0, 64, POINTER },
		{ "packet.data[5]", { AT(data), 5 }, 0, 2, 1, 0, 8 },
		{ "packet.counts[3]", { AT(counts[3]) }, 0, 1, 2, 0, 16, 0, SIGNED },
		{ "packet.destructor", { AT(destructor) }, 0, 1, 8, 0, 64, CODE },
		{ "packet.embedded.name", { AT(embedded.name) }, 0, 1, 16, 0, 0, TEXT },
		{ "packet.dev.parent.label",
		  { AT(dev), offsetof(struct device, parent), offsetof(struct device, label), 0 },
		  0,
		  4,
		  64,
		  0,
		  0,
		  TEXT },
	};

	for (EACH(each, wanted)) {
		struct samptrace_argument argument;

		assert_true(resolve_argument(btf, &sent, each->name, &argument, NULL));
		if (memcmp(&argument, each, sizeof(argument)))
			print_error("%s\n", each->name);
		assert_memory_equal(&argument, each, sizeof(argument));
	}
}

static void enums_have_their_first_names(void **state)
{
	g_autoptr(GHashTable) colours = enum_names(btf, &sent, "packet.colour");
	g_autoptr(GHashTable) slopes = enum_names(btf, &sent, "packet.slope");
	g_autoptr(GHashTable) wide = enum_names(btf, &sent, "packet.wide");
	struct samptrace_argument slope;

	assert_string_equal(g_hash_table_lookup(colours, (void *)1), "RED");
	assert_string_equal(g_hash_table_lookup(wide, (void *)HUGE_ONE), "HUGE_ONE");
	/* Whether BTF knows that an enum is signed depends on pahole. */
	assert_true(resolve_argument(btf, &sent, "packet.slope", &slope, NULL));
	assert_string_equal(
		g_hash_table_lookup(slopes, slope.flags ? (void *)-2L : (void *)0xfffffffe),
		"DOWN");
	assert_null(enum_names(btf, &sent, "packet.len"));
}

static void slips_get_the_nearest_name_or_the_limit(void **state)
{
	const struct {
		struct samptrace_target target;
		const char *name, *message;
	} cases[] = {
		{ sent, "pakcet",
		  "did you mean arg:packet? Or choose from packet, delta, location" },
		{ sent, "len", "did you mean arg:packet.len?" },
		{ sent, "packet.dev.nmae", "did you mean arg:packet.dev.name?" },
		{ sent, "delta.x", "it has none" },
		{ sent, "ptr[0]", "no elements" },
		{ sent, "packet.embedded", "add a member: choose from padding, name" },
		{ sent, "packet.counts", "add an index" },
		{ sent, "packet.counts[4]", "0 to 3" },
		{ sent, "packet.dev.parent.parent.parent.parent.label", "at most 6 pointers" },
		{ function("takes_seven"), "g", "only the first 6" },
		{ function("takes_pair"), "after", "more than one word" },
	};
	g_autoptr(GError) error = NULL;
	struct samptrace_argument argument;

	for (EACH(each, cases)) {
		assert_false(resolve_argument(btf, &each->target, each->name, &argument, &error));
		assert_usage_error(&error, each->message);
	}
	assert_false(resolve_argument(
		btf,
		&(struct samptrace_target){ .probe = sent.probe, .name = "a:b", .module = "m" },
		"x", &argument, &error));
	assert_contains(error->message, "/sys/kernel/btf/m cannot be read");
}

static void the_result_decides_what_a_failure_is(void **state)
{
	const struct {
		struct samptrace_target target;
		enum samptrace_timing timing;
	} cases[] = {
		{ function("takes_seven"), SAMPTRACE_TIMED_INT },
		{ function("takes_pair"), SAMPTRACE_TIMED_POINTER },
		{ function("is_unsigned"), SAMPTRACE_TIMED },
		{ function("not_described"), SAMPTRACE_TIMED },
	};

	for (EACH(each, cases))
		assert_int_equal(timing_of(btf, &each->target), each->timing);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_value_has_its_place),
		cmocka_unit_test(enums_have_their_first_names),
		cmocka_unit_test(slips_get_the_nearest_name_or_the_limit),
		cmocka_unit_test(the_result_decides_what_a_failure_is),
	};

	return cmocka_run_group_tests(tests, make_btf, remove_btf);
}
