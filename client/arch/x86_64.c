// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <seccomp.h>

#include "arch/arch.h"

enum {
	BX = 3,
	BP = 6,
	SP = 7,
	R12 = 12,
	IP = 16,
};

#define CALLEE_SAVED (REG_BIT(BX) | REG_BIT(BP) | (REG_BIT(IP) - REG_BIT(R12)))
#define X32_BIT 0x40000000u

static uint32_t syscall_table(uint32_t syscall)
{
	if (syscall & SAMPTRACE_SYSCALL_32BIT)
		return SCMP_ARCH_X86;
	return syscall & X32_BIT ? SCMP_ARCH_X32 : SCMP_ARCH_X86_64;
}

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.title = "x86-64",
#ifdef __x86_64__
	.is_native = true,
#endif
	.kernel_option = "CONFIG_X86_64",
	.elf_machine = EM_X86_64,
	.syscall_table = syscall_table,
	.syscall_prefix = "__x64_sys_",

	.fp = BP,
	.sp = SP,
	.ip = IP,
	.link = IP,
	.callee_saved = CALLEE_SAVED,
	.entry = { .cfa_register = SP,
		   .cfa_offset = 8,
		   .return_register = IP,
		   .kept = CALLEE_SAVED,
		   .saved = REG_BIT(IP),
		   .offsets = { [IP] = -8 } },
	.frame_pointer = { .cfa_register = BP,
			   .cfa_offset = 16,
			   .return_register = IP,
			   .saved = REG_BIT(BP) | REG_BIT(IP),
			   .offsets = { [BP] = -16, [IP] = -8 } },
	.plt_header = 16,
};
