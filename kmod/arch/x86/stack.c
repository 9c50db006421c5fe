// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/task_stack.h>
#include <asm/unwind.h>

#include "arch.h"

/* Puts back an address that one of our kretprobes has replaced, so that unwinding can go on. */
static unsigned long see_through(struct unwind_state *state)
{
#ifdef CONFIG_UNWINDER_ORC
	state->ip = st_diverted_find(state->sp - sizeof(long));
#else
	state->ip = st_diverted_find((unsigned long)(state->bp + 1));
#endif
	return state->ip;
}

static void walk(struct task_struct *task, struct pt_regs *regs, st_frame_visitor *visit,
		 void *data)
{
	struct unwind_state state;
	unsigned long address;

	for (unwind_start(&state, task, regs, NULL); !unwind_done(&state);
	     unwind_next_frame(&state)) {
		address = unwind_get_return_address(&state);
		if (ST_TRAMPOLINE && address == ST_TRAMPOLINE)
			address = see_through(&state);
		if (!address || !visit(data, address))
			break;
	}
}

static noinline void walk_current(const struct st_entry_frame *from, st_frame_visitor *visit,
				  void *data)
{
	struct pt_regs regs = { .cs = __KERNEL_CS };

	/* Each frame costs hundreds of instructions, so start above our own. */
	if (from) {
		/*
		 * The function has made no frame yet. Nor has one after a call through NULL, for
		 * which the frame pointer unwinder takes the return address from the stack's top.
		 */
		regs.ip = IS_ENABLED(CONFIG_UNWINDER_ORC) ? from->site : 0;
		regs.sp = from->sp;
		regs.bp = from->bp;
		walk(current, &regs, visit, data);
	} else if (!st_diverted_caller(&regs)) {
		walk(current, NULL, visit, data);
	} else if (visit(data, regs.ip)) {
		walk(current, &regs, visit, data);
	}
}

/* Only the kernel's unwinder sees through a return address that a tracer has replaced. */
noinline void st_arch_walk_stack(const struct st_entry_frame *from, st_frame_visitor *visit,
				 void *data)
{
	const unsigned long *frame = __builtin_frame_address(0);

	if (!IS_ENABLED(CONFIG_UNWINDER_ORC) || st_returns_may_be_diverted() ||
	    (!from && st_diverted_caller(&(struct pt_regs){})))
		walk_current(from, visit, data);
	else if (from)
		st_walk_by_rules(READ_ONCE_NOCHECK(*(unsigned long *)from->sp),
				 from->sp + sizeof(long), from->bp, visit, data);
	else
		st_walk_by_rules(_RET_IP_, (unsigned long)(frame + 2), READ_ONCE_NOCHECK(*frame),
				 visit, data);
}

void st_arch_walk_sleeper(struct task_struct *task, st_frame_visitor *visit, void *data)
{
	walk(task, NULL, visit, data);
}

void st_arch_user_registers(struct samptrace_user_stack *stack, struct pt_regs *regs)
{
	const u64 values[SAMPTRACE_USER_REGS] = {
		regs->ax,  regs->dx,  regs->cx,	 regs->bx,  regs->si,  regs->di,
		regs->bp,  regs->sp,  regs->r8,	 regs->r9,  regs->r10, regs->r11,
		regs->r12, regs->r13, regs->r14, regs->r15, regs->ip,
	};

	memcpy(stack->regs, values, sizeof(values));
	stack->flags = user_64bit_mode(regs) ? 0 : SAMPTRACE_USER_32BIT;
}
