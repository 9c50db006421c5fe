// SPDX-License-Identifier: GPL-2.0
#include "model/names.h"
#include "unwind/stacks.h"
#include "unwind/symbols.h"
#include "unit.h"

/* @text is "object:function,...", innermost first. */
static const char *caller(const char *text)
{
	g_auto(GStrv) parts = g_strsplit(text, ",", 0);
	uint32_t frames[16];
	size_t count = 0;

	for (; parts[count]; count++) {
		g_auto(GStrv) names = g_strsplit(parts[count], ":", 2);
		struct frame frame = { string_id(names[1]), string_id(names[0]) };

		frame.flags = strcmp(names[0], "kernel") ? 0 : FRAME_KERNEL;
		frames[count] = names[1] ? frame_id(&frame) : marker_frame_id(names[0]);
	}
	return string_get(frame_get(user_caller(stack_id(frames, count)))->function) ?: "none";
}

static void test_skips_the_runtime(void **state)
{
	assert_string_equal(caller("kernel:do_mmap,libc.so.6:mmap,libc.so.6:fopen,a:load,a:main"),
			    "load");
	assert_string_equal(
		caller("libc.so.6:malloc,libstdc++.so.6:operator new(unsigned long),a:grow"),
		"grow");
	assert_string_equal(caller("ld-linux-x86-64.so.2:x,libjemalloc.so.2:y,a:zmalloc,a:main"),
			    "zmalloc");
}

static void test_skips_static_allocators(void **state)
{
	assert_string_equal(
		caller("libc.so.6:mmap,a:os_pages_map,a:je_arena_malloc,a:je_malloc,a:f,a:main"),
		"f");
	assert_string_equal(caller("a:mmap,a:unix_mmap,a:mi_zalloc,a:f"), "f");
	assert_string_equal(caller("a:sbrk,a:TCMalloc_SystemAlloc(),a:tc_new,a:f"), "f");
}

static void test_skips_every_form_of_new(void **state)
{
	static const char *const entries[] = {
		"operator new[](unsigned long)",
		"tc_new",
		"tc_newarray",
		"tc_new_nothrow",
		"tc_new_aligned",
		"tc_new_aligned_nothrow",
		"tc_newarray_aligned",
		"tc_newarray_aligned_nothrow",
		"tc_deletearray_sized_aligned",
		"mi_new",
		"mi_new_n",
		"mi_new_aligned_nothrow",
		"mi_heap_alloc_new",
		"mi_heap_try_new",
		"void* fallback_impl<true>(unsigned long)",
		"je_arena_malloc_hard",
		"tcmalloc::allocate_full_cpp_throw_oom(unsigned long)",
		"__libc_malloc_impl",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
		g_autofree char *stack =
			g_strdup_printf("a:sbrk,a:inner,a:%s,a:f,a:main", entries[i]);

		assert_string_equal(caller(stack), "f");
	}
}

static void test_skips_the_runtime_of_go(void **state)
{
	assert_string_equal(caller("a:runtime.sysMmap,a:runtime.systemstack,a:runtime.makeslice,"
				   "a:main.grow,a:runtime.main,a:runtime.goexit"),
			    "main.grow");
	assert_string_equal(caller("libc.so.6:mmap,a:a+0x10,a:runtime.callCgoMmap,a:main.grow"),
			    "main.grow");
	assert_string_equal(caller("a:syscall.read,a:internal/poll.(*FD).Read,a:os.(*File).Read,"
				   "a:example.org/os.Load"),
			    "example.org/os.Load");
	assert_string_equal(caller("a:runtime.usleep,a:runtime.sysmon,a:runtime.mstart1,"
				   "a:runtime.mstart0,a:runtime.mstart"),
			    "runtime.sysmon");
}

static void test_the_loader_is_one_caller(void **state)
{
	assert_string_equal(caller("ld-linux-x86-64.so.2:mmap,ld-linux-x86-64.so.2:ld+0x1ab77"),
			    "[dynamic loader]");
	assert_string_equal(caller("libc.so.6:sbrk,ld-linux-aarch64.so.1:_dl_init,[cut]"),
			    "[dynamic loader]");
	assert_string_equal(caller("ld-linux-x86-64.so.2:mmap,libc.so.6:dlopen,a:load,a:main"),
			    "load");
	assert_string_equal(caller("libc.so.6:malloc,libx.so:set_up,ld-linux-x86-64.so.2:_dl_init"),
			    "set_up");
}

static void test_keeps_lookalikes(void **state)
{
	assert_string_equal(caller("libc.so.6:malloc,a:tc_new_filter,a:main"), "tc_new_filter");
	assert_string_equal(caller("libc.so.6:malloc,a:mi_open,a:main"), "mi_open");
	assert_string_equal(caller("libc.so.6:malloc,libcrypto.so.3:malloc_pool,a:main"),
			    "malloc_pool");
}

static void test_falls_back(void **state)
{
	assert_string_equal(caller("libc.so.6:mmap,libc.so.6:malloc,[cut]"), "malloc");
	assert_string_equal(caller("kernel:do_mmap,[cut]"), "none");
	assert_int_equal(user_caller(0), 0);
}

static void test_function_names(void **state)
{
	assert_string_equal(string_get(user_function_id("memcpy@@GLIBC_2.14")), "memcpy");
	assert_string_equal(string_get(user_function_id("f.constprop.0.isra.0.cold")), "f");
	assert_string_equal(string_get(user_function_id("_Znwm.cold")),
			    "operator new(unsigned long)");
	assert_string_equal(string_get(user_function_id("main.part.Load")), "main.part.Load");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_skips_the_runtime),
		cmocka_unit_test(test_skips_static_allocators),
		cmocka_unit_test(test_skips_every_form_of_new),
		cmocka_unit_test(test_skips_the_runtime_of_go),
		cmocka_unit_test(test_the_loader_is_one_caller),
		cmocka_unit_test(test_keeps_lookalikes),
		cmocka_unit_test(test_falls_back),
		cmocka_unit_test(test_function_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
