/* SPDX-License-Identifier: GPL-2.0 */
/* arch/interface.h explains these names. */
#ifndef ST_ARCH_H
#define ST_ARCH_H

#include <linux/ftrace.h>
#include <linux/mm.h>
#include <linux/uaccess.h>
#include <asm/cpufeature.h>
#include <asm/tsc.h>
#include <asm/unistd.h>

#include "arch/interface.h"
#include "diverted.h"
#include "frames.h"

#define ST_SYSCALL(name) "__x64_sys_" name
#define ST_SYSCALL_NUMBER_MASK (~__X32_SYSCALL_BIT)

/* clang-format off */
#ifdef CONFIG_IA32_EMULATION
#include <asm/unistd_32_ia32.h>
#define ST_COMPAT_SYSCALL(name) "__ia32_sys_" name
#define ST_COMPAT_NR(name) __NR_ia32_##name
#define ST_EACH_COMPAT_MAP_CALL(X) \
	X("__ia32_compat_sys_ia32_mmap", OLD_MMAP) X(ST_COMPAT_SYSCALL("mmap_pgoff"), MMAP) \
	X(ST_COMPAT_SYSCALL("munmap"), MUNMAP) X(ST_COMPAT_SYSCALL("mremap"), MREMAP) \
	X(ST_COMPAT_SYSCALL("brk"), BRK)
#else
#define ST_EACH_COMPAT_MAP_CALL(X)
#endif

#define ST_OWN_SYSCALL_CAUSES \
	NATIVE(epoll_wait, POLL), NATIVE(poll, POLL), BOTH(select, POLL), NATIVE(pause, SIGNAL), \
	COMPAT(waitpid, CHILD), COMPAT(socketcall, PIPE), COMPAT(sync_file_range, DISK)
/* clang-format on */

#define ST_COMPAT_EXECS 11, 358
#define st_arch_cpu_read raw_cpu_read
#define ST_SITE_OFFSETS 0
#define ST_EARLY_PERCPU_VARIABLE this_cpu_off
#define ST_WRAPPER_REPEATS_FRAME IS_ENABLED(CONFIG_UNWINDER_ORC)
#define ST_COUNTDOWN_HAS_STEP false
#define ST_STUB_RETURNS_QUICKLY true

extern const unsigned long st_stubs[][2];

static __always_inline void st_arch_init(void)
{
	st_diverted_init();
}

static inline unsigned long st_arch_stub(unsigned int index)
{
#ifdef X86_FEATURE_CALL_DEPTH
	return st_stubs[index][!cpu_feature_enabled(X86_FEATURE_CALL_DEPTH)];
#else
	return st_stubs[index][1];
#endif
}

static inline unsigned long st_arch_return_slot(struct pt_regs *regs)
{
	return kernel_stack_pointer(regs);
}

static inline u32 st_arch_cycles_khz(void)
{
	return tsc_khz;
}

static inline bool st_arch_cycles_are_steady(void)
{
	return !check_tsc_unstable();
}

static inline bool st_arch_is_loaded(struct mm_struct *mm)
{
	return __va(read_cr3_pa()) == mm->pgd;
}

static inline bool st_arch_in_32bit_syscall(struct task_struct *task)
{
	return task_thread_info(task)->status & TS_COMPAT;
}

static inline bool st_arch_is_static(unsigned long address)
{
	return address >= __START_KERNEL_map;
}

/*
 * It also keeps reads from the vsyscall page, where older kernels cannot handle a fault. The guard
 * hole may have a hypervisor's tables, which must not be walked.
 */
static inline bool st_arch_is_memory(unsigned long address)
{
	unsigned int level;
	pte_t *entry = address < GUARD_HOLE_END_ADDR ? NULL : lookup_address(address, &level);

	return entry && (pte_flags(READ_ONCE(*entry)) &
			 (_PAGE_PRESENT | _PAGE_USER | _PAGE_PCD | _PAGE_PWT)) == _PAGE_PRESENT;
}

/* An address in use is in none of the holes, on which virt_addr_valid() spends 50 instructions. */
static __always_inline struct page *st_arch_page_of(unsigned long address)
{
	if (address < PAGE_OFFSET || address >= (unsigned long)high_memory)
		return NULL;
	return pfn_to_page(PHYS_PFN(address - PAGE_OFFSET));
}

static inline bool st_arch_is_struct_page(unsigned long address)
{
	unsigned long base = (unsigned long)vmemmap;

	return address >= base && pfn_valid((address - base) / sizeof(struct page));
}

static inline unsigned long st_arch_syscall_argument(const struct pt_regs *regs, unsigned int index)
{
	return index == 1 ? regs->si : regs->r10;
}

static inline unsigned long st_arch_user_argument(const struct pt_regs *regs, unsigned int index)
{
	return index == 0 ? regs->di : index == 1 ? regs->si : regs->dx;
}

static inline unsigned long st_arch_user_return_address(const struct pt_regs *regs)
{
	unsigned long address;

	return get_user(address, (unsigned long __user *)regs->sp) ? 0 : address;
}

static inline u64 *st_arch_user_return_place(struct samptrace_user_stack *stack, unsigned long sp,
					     unsigned long fp, unsigned long entry_sp)
{
	return st_copied_word(stack, sp, entry_sp);
}

static inline unsigned long st_arch_user_frame_digest(const struct pt_regs *regs)
{
	return regs->sp ^ rol64(regs->bx, 9) ^ rol64(regs->bp, 18) ^ rol64(regs->r12, 27) ^
	       rol64(regs->r13, 36) ^ rol64(regs->r14, 45) ^ rol64(regs->r15, 54);
}

#endif
