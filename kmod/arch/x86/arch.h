/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_ARCH_H
#define ST_ARCH_H

#include <linux/ftrace.h>
#include <linux/mm.h>
#include <asm/cpufeature.h>
#include <asm/tsc.h>

#include "call_layout.h"
#include "samptrace_record.h"

struct st_call;
struct st_hook;

#define ST_SYSCALL(name) "__x64_sys_" name
#define ST_COMPAT_SYSCALL(name) "__ia32_sys_" name

/* From the start of a call site to the body of its function. */
#define ST_SITE_SIZE MCOUNT_INSN_SIZE

#define ST_ALWAYS_STUB ST_SAMPLING_STUBS
#define ST_INTEREST_STUB (ST_SAMPLING_STUBS + 1)

extern const unsigned long st_stubs[ST_INTEREST_STUB + 1][2];
extern atomic_t st_interest[];

/* Where a wrapped function returns to. The frame above is that function again. */
extern const char samptrace_body_returned[];

/* @index is a probe's id, for the stub that counts down its sampler, or an ST_*_STUB. */
static inline unsigned long st_arch_stub(unsigned int index)
{
#ifdef X86_FEATURE_CALL_DEPTH
	return st_stubs[index][!cpu_feature_enabled(X86_FEATURE_CALL_DEPTH)];
#else
	return st_stubs[index][1];
#endif
}

#define ST_CYCLE_SHIFT 24

/* Nanoseconds in one of get_cycles(), shifted; 0 unless all CPUs count alike and steadily. */
static inline u32 st_arch_cycle_scale(void)
{
	return tsc_khz && !check_tsc_unstable() ?
		       div_u64((u64)NSEC_PER_MSEC << ST_CYCLE_SHIFT, tsc_khz) :
		       0;
}

/* In the kernel's image or in a module. */
static inline bool st_arch_is_static(unsigned long address)
{
	return address >= __START_KERNEL_map;
}

static inline bool st_arch_is_struct_page(unsigned long address)
{
	unsigned long base = (unsigned long)vmemmap;

	return address >= base && pfn_valid((address - base) / sizeof(struct page));
}

/* The system call in progress, as samptrace_timed_event.syscall. */
u32 st_arch_syscall(void);

/* One of the first three, at the entry of a 64-bit user function. */
static inline unsigned long st_arch_user_argument(const struct pt_regs *regs, unsigned int index)
{
	return index == 0 ? regs->di : index == 1 ? regs->si : regs->dx;
}

/* Whether the code of one hooked function calls or jumps to another. */
bool st_arch_calls(const struct st_hook *from, const struct st_hook *to);

/* Is given return addresses, innermost first, until it returns false. */
typedef bool st_frame_visitor(void *data, unsigned long address);

/* Starts with the return address of @call, which must be just entering, or else from here. */
void st_arch_walk_stack(const struct st_call *call, st_frame_visitor *visit, void *data);

/* The caller keeps @task from waking. */
void st_arch_walk_sleeper(struct task_struct *task, st_frame_visitor *visit, void *data);

/* Copies the current task's user registers and up to @limit bytes of its stack. */
void st_arch_copy_user_stack(struct samptrace_user_stack *stack, u32 limit);

#endif
