// SPDX-License-Identifier: GPL-2.0
#include <linux/jiffies.h>
#include <asm/insn.h>

#include "arch.h"

unsigned long st_static_start __ro_after_init, st_static_size __ro_after_init;

/* Asks the MMU. Reading is not safe, since a hypervisor may own a part of the image. */
static bool __init is_mapped(unsigned long address)
{
	unsigned long flags;
	u64 result;

	local_irq_save(flags);
	asm volatile("at s1e1r, %0" : : "r"(address));
	isb();
	result = read_sysreg_par();
	local_irq_restore(flags);
	return !(result & SYS_PAR_EL1_F);
}

/*
 * The image and the modules are in vmalloc space, within 2 GiB of one another. KASLR puts them
 * far from all else. Without it the modules come before the image, and vmalloc() starts after
 * the guard page at its end.
 */
void __init st_find_static_memory(void)
{
	unsigned long text = (unsigned long)schedule, end = text + SZ_2G;

	if (text < VMALLOC_START + SZ_2G) {
		for (end = PAGE_ALIGN((unsigned long)&jiffies); is_mapped(end);)
			end += PAGE_SIZE;
	}
	st_static_start = max_t(unsigned long, text - SZ_2G, MODULES_VADDR);
	st_static_size = end - st_static_start;
}

/* A site that cannot reach the module calls ftrace's trampoline, as one that is shared does. */
bool st_arch_calls_only(unsigned long site, unsigned int index)
{
	return false;
}

unsigned long st_arch_find_call(unsigned long start, unsigned long end, unsigned long target)
{
	for (unsigned long at = start; at < end; at += AARCH64_INSN_SIZE) {
		u32 insn = le32_to_cpup((__le32 *)at);

		if ((aarch64_insn_is_b(insn) || aarch64_insn_is_bl(insn)) &&
		    at + (long)sign_extend32(insn, 25) * AARCH64_INSN_SIZE == target)
			return at + AARCH64_INSN_SIZE;
	}
	return 0;
}
