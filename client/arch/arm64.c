// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <seccomp.h>

#include "arch/arch.h"

#define FIRST_REGISTER 16
#define X(number) ((number) - (FIRST_REGISTER))

enum {
	FP = X(29),
	LR = X(30),
	SP = X(31),
	PC = X(32),
};

#define CALLEE_SAVED (REG_BIT(LR) - REG_BIT(X(19)))

/* In the kernel's struct rt_sigframe, x0 to x30, sp and pc are in a row from this offset. */
#define SIGFRAME_REGISTERS 312
#define IN_SIGFRAME(number) [X(number)] = SIGFRAME_REGISTERS + 8 * (number)

static uint32_t syscall_table(uint32_t syscall)
{
	return syscall & SAMPTRACE_SYSCALL_32BIT ? SCMP_ARCH_ARM : SCMP_ARCH_AARCH64;
}

#ifdef __aarch64__
/* The counter is the generic timer, which has a fixed rate of its own. */
static uint64_t counter_frequency(void)
{
	uint64_t frequency;

	__asm__("mrs %0, cntfrq_el0" : "=r"(frequency));
	return frequency;
}
#endif

const struct arch arch_arm64 = {
	.name = "arm64",
	.title = "arm64",
#ifdef __aarch64__
	.is_native = true,
	.counter_frequency = counter_frequency,
#endif
	.kernel_option = "CONFIG_ARM64",
	.elf_machine = EM_AARCH64,
	.syscall_table = syscall_table,
	.syscall_prefix = "__arm64_sys_",

	.first_dwarf_register = FIRST_REGISTER,
	.fp = FP,
	.sp = SP,
	.ip = PC,
	.link = LR,
	.callee_saved = CALLEE_SAVED,
	.entry = { .cfa_register = SP, .return_register = LR, .kept = CALLEE_SAVED | REG_BIT(LR) },
	/* The pair that x29 points to can be anywhere in the frame. GCC has it at the bottom. */
	.frame_pointer = { .cfa_register = FP,
			   .cfa_offset = 16,
			   .return_register = LR,
			   .saved = REG_BIT(FP) | REG_BIT(LR),
			   .offsets = { [FP] = -16, [LR] = -8 },
			   .loses_sp = true },
	.leaf = { .cfa_register = SP,
		  .return_register = LR,
		  .kept = REG_BIT(FP) | REG_BIT(LR),
		  .loses_sp = true },
	.plt_header = 32,
	/* It is in the vdso, which has no call frame information. */
	.sigreturn_symbol = "__kernel_rt_sigreturn",
	.sigreturn = { .cfa_register = SP,
		       .return_register = PC,
		       .saved = ALL_REGS,
		       .offsets = { IN_SIGFRAME(16), IN_SIGFRAME(17), IN_SIGFRAME(18),
				    IN_SIGFRAME(19), IN_SIGFRAME(20), IN_SIGFRAME(21),
				    IN_SIGFRAME(22), IN_SIGFRAME(23), IN_SIGFRAME(24),
				    IN_SIGFRAME(25), IN_SIGFRAME(26), IN_SIGFRAME(27),
				    IN_SIGFRAME(28), IN_SIGFRAME(29), IN_SIGFRAME(30),
				    IN_SIGFRAME(31), IN_SIGFRAME(32) },
		       .signal = true },
};
