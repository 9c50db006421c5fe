// SPDX-License-Identifier: GPL-2.0
/* The descriptions of the architectures, against the kernel's tables and this machine. */
#include <gelf.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "arch/arch.h"
#include "checks.h"

#define assert_syscall(arch, syscall, name) assert_makes(arch_syscall_name(&(arch), syscall), name)

static void system_calls_have_their_own_table(void **state)
{
	assert_syscall(arch_x86_64, 9, "mmap");
	assert_syscall(arch_x86_64, 56, "clone");
	assert_syscall(arch_x86_64, SAMPTRACE_SYSCALL_32BIT | 240, "futex");
	assert_syscall(arch_x86_64, SAMPTRACE_SYSCALL_32BIT | 295, "openat");
	assert_syscall(arch_x86_64, 0x40000000 | 520, "execve");
	assert_syscall(arch_arm64, 222, "mmap");
	assert_syscall(arch_arm64, 56, "openat");
	assert_syscall(arch_arm64, 98, "futex");
	assert_syscall(arch_arm64, SAMPTRACE_SYSCALL_32BIT | 192, "mmap2");
	assert_syscall(arch_arm64, SAMPTRACE_SYSCALL_32BIT | 322, "openat");
	assert_syscall(arch_arm64, 4000, "syscall_4000");
	assert_syscall(arch_arm64, SAMPTRACE_SYSCALL_32BIT | SAMPTRACE_INVALID_SYSCALL,
		       "(invalid)");
}

static void native_one_is_this_machine(void **state)
{
	const Elf64_Ehdr *loader = (const void *)getauxval(AT_BASE);
	const struct arch *arch = arch_native();

	assert_int_equal(arch->elf_machine, loader->e_machine);
	assert_syscall(*arch, SYS_getppid, "getppid");
	assert_ptr_equal(arch_named(arch->name), arch);
	assert_null(arch_named("vax"));
	assert_null(arch_named(NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(system_calls_have_their_own_table),
		cmocka_unit_test(native_one_is_this_machine),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
