// SPDX-License-Identifier: GPL-2.0
/* Go's table of functions, whole and damaged. Guests check what stacks come of it. */
#include <gelf.h>

#include "unwind/go.h"
#include "unit.h"

#define PROGRAM "build/tests/grower-stripped"

static char *image;
static gsize image_size;
static GElf_Shdr text, table, module;

static int read_program(void **state)
{
	GElf_Shdr header;
	size_t names;
	Elf *elf;

	elf_version(EV_CURRENT);
	assert_true(g_file_get_contents(PROGRAM, &image, &image_size, NULL));
	elf = elf_memory(image, image_size);
	assert_int_equal(elf_getshdrstrndx(elf, &names), 0);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = elf_strptr(elf, names, gelf_getshdr(section, &header)->sh_name);

		if (!strcmp(name, ".text"))
			text = header;
		else if (!strcmp(name, ".gopclntab"))
			table = header;
		else if (!strcmp(name, ".noptrdata"))
			module = header;
	}
	return elf_end(elf);
}

static const char *name(const struct frame *frame)
{
	return string_get(frame->function) ?: "";
}

static void test_inlined_calls_and_the_ends_of_stacks(void **state)
{
	Elf *elf = elf_memory(image, image_size);
	g_autofree struct user_go *go = user_go_new(elf);
	unsigned int inlined = 0, ends = 0;

	assert_non_null(go);
	for (uint64_t at = text.sh_addr; at < text.sh_addr + text.sh_size; at += 4) {
		struct frame frames[USER_MAX_INLINED] = { 0 };
		size_t count = user_go_frames(go, at, frames);
		struct user_rule rule;

		assert_int_equal(user_go_rule(go, arch_native(), at, &rule), !!count);
		if (!strcmp(name(frames), "main.take")) {
			assert_int_equal(count, 2);
			assert_string_equal(name(&frames[1]), "main.fromHeap");
			assert_contains(string_get(frames[0].file), "/grower.go");
			assert_int_equal(frames[1].line - frames[0].line, 5);
			inlined++;
		} else if (!strcmp(name(frames), "runtime.mcall")) {
			assert_true(rule.outermost);
			ends++;
		}
	}
	assert_true(inlined && ends);
	assert_false(user_go_frames(go, text.sh_addr - 1, (struct frame[USER_MAX_INLINED]){ 0 }));
	elf_end(elf);
}

static void damage(char *copy, GRand *rand, uint64_t start, uint64_t size, int count)
{
	while (count--)
		copy[start + g_rand_int_range(rand, 0, size)] =
			g_rand_boolean(rand) ? -1 : (char)g_rand_int(rand);
}

/* The sanitizers do most of the checking. */
static void test_damaged_tables(void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	const char *pointer =
		memmem(image + module.sh_offset, module.sh_size, &table.sh_addr, sizeof(uint64_t));
	unsigned int accepted = 0, rounds = 150;

	assert_non_null(pointer);
	for (unsigned int round = 0; round < rounds; round++) {
		g_autofree char *copy = g_memdup(image, image_size);
		g_autofree struct user_go *go = NULL;
		Elf *elf = elf_memory(copy, image_size);

		damage(copy, rand, table.sh_offset, 72, round % 3 == 1);
		damage(copy, rand, pointer - image, 41 * 8, round % 3 == 2 ? 8 : 0);
		damage(copy, rand, table.sh_offset + 72, table.sh_size - 72, round * 100);
		go = user_go_new(elf);
		accepted += !!go;
		for (int i = 0; go && i < 300; i++) {
			uint64_t at = text.sh_addr + g_rand_int_range(rand, 0, text.sh_size);
			struct frame frames[USER_MAX_INLINED] = { 0 };
			struct user_rule rule;

			assert_in_range(user_go_frames(go, at, frames), 0, USER_MAX_INLINED);
			user_go_rule(go, i % 2 ? &arch_arm64 : &arch_x86_64, at, &rule);
		}
		elf_end(elf);
	}
	assert_in_range(accepted, rounds / 3, rounds - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_inlined_calls_and_the_ends_of_stacks),
		cmocka_unit_test(test_damaged_tables),
	};

	return cmocka_run_group_tests(tests, read_program, NULL);
}
