/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an architecture provides: the macros and the inlines in its arch.h, and the other
 * functions in any source beside that. With these alone, every hook is a kprobe. A stubs.S
 * adds direct calls, and a redirect.h adds ftrace callbacks for kernels without them.
 *
 * Macros:
 *
 * ST_SYSCALL(name)		the function that a system call enters
 * ST_COMPAT_SYSCALL(name)	the same for 32-bit tasks, if they have functions of their own
 * ST_COMPAT_NR(name)		a 32-bit system call's number, if the headers tell
 * ST_COMPAT_EXECS		32-bit execve and execveat, if an exec changes the call's number
 * ST_SYSCALL_NUMBER_MASK	the bits of a system call's number that index its table
 * ST_EACH_COMPAT_MAP_CALL(X)	X(function, call) for those that only 32-bit tasks map with
 * ST_OWN_SYSCALL_CAUSES	entries for switch/cause.c, of calls that not every architecture has
 * st_arch_cpu_read(variable)	the cheapest per-CPU read that preemption cannot split
 * ST_SITE_OFFSETS		how far a function's ftrace site may be from where its kprobe goes
 * ST_EARLY_PERCPU_VARIABLE	an exported one, linked ahead of as many locks as can be
 * ST_WRAPPER_REPEATS_FRAME	whether the frame above the wrapper's is the wrapped function again
 * ST_COUNTDOWN_HAS_STEP	whether a stub can be interrupted inside its decrement; see sampler.h
 * ST_STUB_RETURNS_QUICKLY	whether stubs.S does the quick return of attach/hook.h by itself
 */
#ifndef ST_ARCH_INTERFACE_H
#define ST_ARCH_INTERFACE_H

#include "arch/call_layout.h"
#include "samptrace_record.h"

/* The word of the user's stack at @address, if it is in the copy that was made at @sp. */
static inline u64 *st_copied_word(struct samptrace_user_stack *stack, unsigned long sp,
				  unsigned long address)
{
	unsigned long offset = address - sp;

	return offset < stack->size / 8 * 8 && !(offset % 8) ? (u64 *)(stack->data + offset) : NULL;
}

struct mm_struct;
struct page;
struct pt_regs;
struct task_struct;

/* Before anything else here. */
static inline void st_arch_init(void);

/* The rate of get_cycles(), or 0; and whether all CPUs count alike and steadily. */
static inline u32 st_arch_cycles_khz(void);
static inline bool st_arch_cycles_are_steady(void);

/* In the kernel's image or in a module. */
static inline bool st_arch_is_static(unsigned long address);

/* Whether a kernel address is mapped as ordinary memory, and not as a device's. For handlers. */
static inline bool st_arch_is_memory(unsigned long address);

/* The page of an address that is in use in the direct map, or else NULL. */
static inline struct page *st_arch_page_of(unsigned long address);
static inline bool st_arch_is_struct_page(unsigned long address);

/* Whether the current task's @mm is the one in use, which it is not in the midst of a switch. */
static inline bool st_arch_is_loaded(struct mm_struct *mm);

static inline bool st_arch_in_32bit_syscall(struct task_struct *task);

/* The second or the fourth argument of a 64-bit system call. */
static inline unsigned long st_arch_syscall_argument(const struct pt_regs *regs,
						     unsigned int index);

/* One of the first three, at the entry of a 64-bit user function. */
static inline unsigned long st_arch_user_argument(const struct pt_regs *regs, unsigned int index);

/* There too: where it will return to, or 0. This may sleep. */
static inline unsigned long st_arch_user_return_address(const struct pt_regs *regs);

/* There too: a number made of the stack pointer and of the registers that a callee must keep. */
static inline unsigned long st_arch_user_frame_digest(const struct pt_regs *regs);

/*
 * Where @stack, which was copied at @sp and @fp, has the return address of the function that was
 * entered at @entry_sp; or NULL.
 */
static inline u64 *st_arch_user_return_place(struct samptrace_user_stack *stack, unsigned long sp,
					     unsigned long fp, unsigned long entry_sp);

/* Fills in the registers and the flags. */
void st_arch_user_registers(struct samptrace_user_stack *stack, struct pt_regs *regs);

/* Where a function that is just entering has its return address. */
static inline unsigned long st_arch_return_slot(struct pt_regs *regs);

/*
 * An address just past the first call or jump to the function whose site is @target, in the core
 * kernel's code from @start to @end; or 0.
 */
unsigned long st_arch_find_call(unsigned long start, unsigned long end, unsigned long target);

/* Is given return addresses, innermost first, until it returns false. */
typedef bool st_frame_visitor(void *data, unsigned long address);

/* A function that has just been called, and has not yet run past its ftrace call site. */
struct st_entry_frame {
	unsigned long site;
	unsigned long sp; /* from st_arch_return_slot() */
	unsigned long bp;
};

/* Starts with the return address of @from or, if that is NULL, from here. */
void st_arch_walk_stack(const struct st_entry_frame *from, st_frame_visitor *visit, void *data);

/*
 * A short cut through frames of compiled code: the return address after @address, or 0 if only a
 * walk can tell. @frame starts as that of a function that is entering.
 */
static inline unsigned long st_arch_next_return(struct st_entry_frame *frame,
						unsigned long address);

/* Some code has come or gone, so what the walks have learned may no longer hold. */
static inline void st_arch_forget_frames(void);

/* The caller keeps @task from waking. */
void st_arch_walk_sleeper(struct task_struct *task, st_frame_visitor *visit, void *data);

/* With stubs. @index is an ST_*_STUB. */
static inline unsigned long st_arch_stub(unsigned int index);

/* Whether @site is known to have nothing but a direct call to that stub. */
bool st_arch_calls_only(unsigned long site, unsigned int index);

/* Where a wrapped function returns to. */
extern const char samptrace_body_returned[], samptrace_map_returned[];
#define ST_MAP_RETURN (ST_HAS_STUBS ? (unsigned long)samptrace_map_returned : 0)
#define ST_WRAPPER_RETURN (ST_HAS_STUBS ? (unsigned long)samptrace_body_returned : 0)

#endif
