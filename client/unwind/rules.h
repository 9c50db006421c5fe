/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How to get from a frame to its caller's, decoded once for each address.
 *
 * libdw can step frames too, but decodes each one anew. For a stack of 24 frames through libc and
 * GLib, libdw 0.188's dwfl_getthread_frames() takes 167,000 instructions, and user_stack() takes
 * 14,000 with the naming (callgrind, x86-64).
 */
#ifndef UNWIND_RULES_H
#define UNWIND_RULES_H

#include <elfutils/libdw.h>

#include "arch/arch.h"

/* The registers of one frame, and the copied stack that they point into. */
struct user_cursor {
	const struct arch *arch;
	const struct samptrace_user_stack *stack;
	uint64_t regs[SAMPTRACE_USER_REGS];
	uint32_t known; /* a set. If it lacks the stack pointer, that is still a lower bound. */
	uint64_t address_mask; /* takes the signature off a return address */
	bool interrupted; /* the ip is no return address */
	bool has_changed_stack; /* so that it reads the links too */
	uint32_t size, links; /* of the copy itself, and how many follow it */
};

void user_cursor_init(struct user_cursor *cursor, const struct arch *arch,
		      const struct samptrace_user_stack *stack);

struct user_rule {
	Dwarf_Frame *general; /* if not NULL, says where the CFA and the registers are */
	struct frame_rule frame;
	bool outermost;
	bool changes_stack; /* the caller's frame may be anywhere */
	/* Without call frame information: the function's bytes below this address, and in all. */
	uint32_t code_offset, code_size;
};

/* False if @cfi is NULL or does not cover @address. The rule is good while @cfi lives. */
bool user_rule_decode(struct user_rule *rule, const struct arch *arch, Dwarf_CFI *cfi,
		      uint64_t address);
void user_rule_clear(struct user_rule *rule);

/* Moves @cursor to the caller. After false, the cursor is of no more use. */
bool user_rule_step(const struct user_rule *rule, struct user_cursor *cursor);

#endif
