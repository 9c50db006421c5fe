// SPDX-License-Identifier: GPL-2.0
#include <linux/uaccess.h>
#include <asm/insn.h>

#include "arch.h"
#include "hook.h"

bool st_arch_calls(const struct st_hook *from, const struct st_hook *to)
{
	__le32 word;

	for (unsigned long at = from->site; at < from->end; at += AARCH64_INSN_SIZE) {
		u32 insn = get_kernel_nofault(word, (__le32 *)at) ? 0 : le32_to_cpu(word);

		if ((aarch64_insn_is_b(insn) || aarch64_insn_is_bl(insn)) &&
		    at + (long)sign_extend32(insn, 25) * AARCH64_INSN_SIZE == to->site)
			return true;
	}
	return false;
}
