/* SPDX-License-Identifier: GPL-2.0 */
/* arch/interface.h explains these names. */
#ifndef ST_ARCH_H
#define ST_ARCH_H

#include <linux/compat.h>
#include <linux/delay.h>
#include <linux/kasan.h>
#include <linux/kernel_stat.h>
#include <linux/mm.h>
#include <linux/timex.h>
#include <asm/unistd.h>

#include "arch/interface.h"
#include "arch/undiverted.h"
#include "base/compat.h"

#define ST_SYSCALL(name) "__arm64_sys_" name
#define ST_SYSCALL_NUMBER_MASK (~0)

#ifdef CONFIG_COMPAT
#define ST_EACH_COMPAT_MAP_CALL(X) X("__arm64_compat_sys_aarch32_mmap2", MMAP)
#else
#define ST_EACH_COMPAT_MAP_CALL(X)
#endif

/* Before Linux 6.11, these numbers have the same names as the 64-bit ones. */
#if defined(CONFIG_COMPAT) && !defined(__NR_compat_restart_syscall)
#include <asm/unistd_compat_32.h>
#define ST_COMPAT_NR(name) __NR_compat32_##name
#endif

#define ST_OWN_SYSCALL_CAUSES                                         \
	COMPAT(accept, PIPE), COMPAT(recv, PIPE), COMPAT(send, PIPE), \
		COMPAT(arm_sync_file_range, DISK)

#define st_arch_cpu_read this_cpu_read

/* After the "mov x9, x30", and perhaps a landing pad for BTI. */
#define ST_SITE_OFFSETS 4, 8

/* The few locks that are linked ahead of it go by their callers. */
#define ST_EARLY_PERCPU_VARIABLE kstat

#define ST_WRAPPER_REPEATS_FRAME false
#define ST_COUNTDOWN_HAS_STEP true

/* Some CPUs' counters may be read only through the kernel's workarounds. */
#define ST_STUB_RETURNS_QUICKLY false

extern const unsigned long st_stubs[];
extern unsigned long st_static_start, st_static_size;

void st_find_static_memory(void);

static __always_inline void st_arch_init(void)
{
	st_find_static_memory();
}

static inline unsigned long st_arch_stub(unsigned int index)
{
	return st_stubs[index];
}

static inline unsigned long st_arch_return_slot(struct pt_regs *regs)
{
	return (unsigned long)&procedure_link_pointer(regs);
}

/* Delays count on the generic timer. Firmware may have left a wrong rate in its own register. */
static inline u32 st_arch_cycles_khz(void)
{
	return loops_per_jiffy * HZ / 1000;
}

/* It is the counter behind the kernel's own clock, and no coarser than that. */
static inline bool st_arch_cycles_are_steady(void)
{
	return true;
}

/* Emulated PAN loads it only for an access, and a switch has no tracepoint in its midst. */
static inline bool st_arch_is_loaded(struct mm_struct *mm)
{
	return system_uses_ttbr0_pan() ||
	       (read_sysreg(ttbr0_el1) & GENMASK(47, 6)) ==
		       (phys_to_ttbr(virt_to_phys(mm->pgd)) & GENMASK(47, 6));
}

static inline bool st_arch_in_32bit_syscall(struct task_struct *task)
{
	return is_compat_thread(task_thread_info(task));
}

/* A signature takes the place of some of the ones that lead a kernel address. */
static inline unsigned long st_unsigned_return(const unsigned long *record)
{
	return READ_ONCE_NOCHECK(record[1]) | GENMASK(63, VA_BITS_MIN);
}

static inline unsigned long st_arch_next_return(struct st_entry_frame *frame, unsigned long address)
{
	const unsigned long *record = (const unsigned long *)frame->bp;

	if (frame->bp - frame->sp > SZ_4K)
		return 0;
	frame->sp = frame->bp;
	frame->bp = READ_ONCE_NOCHECK(record[0]);
	return st_unsigned_return(record);
}

static inline void st_arch_forget_frames(void)
{
}

static inline bool st_arch_is_static(unsigned long address)
{
	return address - st_static_start < st_static_size;
}

/* The MMU answers in a register that may hold a guest's value. Write-back memory has 0xf on top. */
static inline bool st_arch_is_memory(unsigned long address)
{
	u64 before = read_sysreg_par(), answer;

	asm volatile("at s1e1r, %0" : : "r"(address));
	isb();
	answer = read_sysreg_par();
	write_sysreg(before, par_el1);
	return !(answer & SYS_PAR_EL1_F) && answer >> 60 == 0xf;
}

static __always_inline struct page *st_arch_page_of(unsigned long address)
{
	void *pointer = kasan_reset_tag((void *)address);

	return __is_lm_address(pointer) ? virt_to_page(pointer) : NULL;
}

static inline bool st_arch_is_struct_page(unsigned long address)
{
	return address >= VMEMMAP_START && address < VMEMMAP_END &&
	       pfn_valid((address - (unsigned long)vmemmap) / sizeof(struct page));
}

static inline unsigned long st_arch_syscall_argument(const struct pt_regs *regs, unsigned int index)
{
	return regs->regs[index];
}

static inline unsigned long st_arch_user_argument(const struct pt_regs *regs, unsigned int index)
{
	return regs->regs[index];
}

static inline unsigned long st_arch_user_return_address(const struct pt_regs *regs)
{
	return regs->regs[30];
}

/* It is in the outermost frame record below @entry_sp or, if there is none yet, still in x30. */
static inline u64 *st_arch_user_return_place(struct samptrace_user_stack *stack, unsigned long sp,
					     unsigned long fp, unsigned long entry_sp)
{
	u64 *place = &stack->regs[30 - 16], *next;

	for (; fp < entry_sp; fp = *next) {
		next = st_copied_word(stack, sp, fp);
		place = st_copied_word(stack, sp, fp + 8);
		if (!next || !place || *next <= fp)
			return NULL;
	}
	return place;
}

static inline unsigned long st_arch_user_frame_digest(const struct pt_regs *regs)
{
	unsigned long digest = regs->sp;

	for (unsigned int i = 19; i <= 29; i++)
		digest = rol64(digest, 5) ^ regs->regs[i];
	return digest;
}

#endif
