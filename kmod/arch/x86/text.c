// SPDX-License-Identifier: GPL-2.0
#include <linux/uaccess.h>
#include <asm/text-patching.h>
#ifdef CONFIG_X86_KERNEL_IBT
#include <asm/ibt.h>
#endif

#include "arch.h"

/* A call lands on the site, on an ENDBR before it, or in the function's padding before that. */
#ifdef CONFIG_X86_KERNEL_IBT
#define ENDBR_BYTES ENDBR_INSN_SIZE
#else
#define ENDBR_BYTES 0
#endif
#ifdef CONFIG_CALL_PADDING
#define ENTRY_SLACK (ENDBR_BYTES + CONFIG_FUNCTION_PADDING_BYTES)
#else
#define ENTRY_SLACK ENDBR_BYTES
#endif

/* Any four bytes that would reach @target as a branch's displacement are taken for one. */
unsigned long st_arch_find_call(unsigned long start, unsigned long end, unsigned long target)
{
	for (unsigned long next = start + CALL_INSN_SIZE; next <= end; next++) {
		s32 displacement;

		memcpy(&displacement, (void *)(next - sizeof(s32)), sizeof(s32));
		if (target - (next + displacement) <= ENTRY_SLACK)
			return next;
	}
	return 0;
}

#if ST_HAS_STUBS
bool st_arch_calls_only(unsigned long site, unsigned int index)
{
	struct {
		u8 opcode;
		s32 displacement;
	} __packed call;

	return !copy_from_kernel_nofault(&call, (void *)site, sizeof(call)) &&
	       call.opcode == CALL_INSN_OPCODE &&
	       site + sizeof(call) + call.displacement == st_arch_stub(index);
}
#endif
