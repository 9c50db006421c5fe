/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the client knows of an architecture. Each has one file here, which compiles on every
 * machine, and a place in arch.c.
 */
#ifndef ARCH_ARCH_H
#define ARCH_ARCH_H

#include <stdbool.h>
#include <stdint.h>

#include "samptrace_record.h"

/* Registers go by their places in samptrace_user_stack.regs, and a set has a bit for each. */
#define REG_BIT(reg) (1u << (reg))
#define ALL_REGS (REG_BIT(SAMPTRACE_USER_REGS) - 1)

/* Where the caller's registers are. The CFA, a register plus an offset, is its stack pointer. */
struct frame_rule {
	int32_t cfa_offset;
	uint32_t kept; /* registers that still have the caller's value */
	uint32_t saved; /* registers that are on the stack, at the CFA plus @offsets */
	int16_t offsets[SAMPTRACE_USER_REGS];
	uint8_t cfa_register;
	uint8_t return_register; /* has the caller's address, once it is restored */
	bool loses_sp; /* the caller's stack pointer may be anywhere from the CFA up */
	bool signal; /* the caller did not call, but was interrupted */
};

struct arch {
	const char *name; /* in recordings and reports */
	const char *title; /* for people */
	bool is_native; /* the client is compiled for it */
	const char *kernel_option;
	uint16_t elf_machine;

	/* libseccomp's name for the table of a record's system call. */
	uint32_t (*syscall_table)(uint32_t syscall);
	const char *syscall_prefix; /* of the kernel's functions for them */
	/* Ticks a second of the module's cycle counter. NULL if they are the CPU's cycles. */
	uint64_t (*counter_frequency)(void);

	uint8_t first_dwarf_register; /* DWARF's number for register 0; the others follow */
	uint8_t fp, sp, ip;
	uint8_t link; /* where a call leaves the return address; @ip if that is the stack */
	uint32_t callee_saved;

	/* For code without call frame information. */
	struct frame_rule entry; /* at a function's first byte */
	struct frame_rule frame_pointer; /* in its body */
	struct frame_rule leaf; /* in its body, with the return address still in @link */
	uint32_t plt_header; /* the bytes that start .plt and, unlike the rest, use the stack */
	const char *sigreturn_symbol; /* what signal handlers return to, or NULL */
	struct frame_rule sigreturn;
};

extern const struct arch arch_x86_64, arch_arm64;

/* Ends with NULL. */
extern const struct arch *const arches[];

/* On any other machine, the client only reads recordings, and this is a blank one. */
const struct arch *arch_native(void);

/* NULL if there is none of that name. */
const struct arch *arch_named(const char *name);

/* The name of a record's system call. The caller frees it. */
char *arch_syscall_name(const struct arch *arch, uint32_t syscall);

#endif
