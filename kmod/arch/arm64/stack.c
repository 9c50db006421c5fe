// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>

#include "arch.h"

/* The unwinder that takes a callback is not exported. Room for our own frames too. */
#define SAVED_FRAMES (SAMPTRACE_MAX_FRAMES + 24)

/* In save_stack.S. */
unsigned int st_save_stack_from(unsigned long *frames, unsigned int room, unsigned long fp,
				unsigned long lr);
extern const char samptrace_stack_saved[];

static void visit_all(const unsigned long *frames, unsigned int count, st_frame_visitor *visit,
		      void *data)
{
	while (count-- && visit(data, *frames++))
		;
}

void st_arch_walk_stack(const struct st_entry_frame *from, st_frame_visitor *visit, void *data)
{
	unsigned long frames[SAVED_FRAMES];
	unsigned int count, first = 0;

	if (from) {
		count = st_save_stack_from(frames, SAVED_FRAMES, from->bp,
					   READ_ONCE_NOCHECK(*(unsigned long *)from->sp));
		while (first < count && frames[first++] != (unsigned long)samptrace_stack_saved)
			;
	} else {
		count = stack_trace_save(frames, SAVED_FRAMES, 0);
	}
	visit_all(frames + first, count - first, visit, data);
}

#if ST_HAVE_SAVE_TASK_STACK
void st_arch_walk_sleeper(struct task_struct *task, st_frame_visitor *visit, void *data)
{
	unsigned long frames[SAVED_FRAMES];

	/* The kernel leaves out the scheduler's and the locks' frames, so one stands for them all. */
	if (visit(data, (unsigned long)schedule + AARCH64_INSN_SIZE))
		visit_all(frames, stack_trace_save_tsk(task, frames, SAVED_FRAMES, 0), visit, data);
}
#else
/* This does not see through a return address that a kretprobe or the graph tracer has replaced. */
void st_arch_walk_sleeper(struct task_struct *task, st_frame_visitor *visit, void *data)
{
	unsigned long low = (unsigned long)task_stack_page(task);
	unsigned long high = (unsigned long)task_pt_regs(task);
	unsigned long fp = task->thread.cpu_context.fp, pc = task->thread.cpu_context.pc;

	while (visit(data, pc) && fp >= low && fp <= high - 2 * sizeof(long) &&
	       IS_ALIGNED(fp, sizeof(long))) {
		const unsigned long *record = (const unsigned long *)fp;

		low = fp + 2 * sizeof(long);
		fp = READ_ONCE_NOCHECK(record[0]);
		pc = st_unsigned_return(record);
	}
}
#endif

void st_arch_user_registers(struct samptrace_user_stack *stack, struct pt_regs *regs)
{
	memcpy(stack->regs, &regs->regs[16], 15 * sizeof(u64));
	stack->regs[15] = user_stack_pointer(regs);
	stack->regs[16] = regs->pc;
	stack->flags = compat_user_mode(regs) ? SAMPTRACE_USER_32BIT :
						vabits_actual << SAMPTRACE_USER_ADDRESS_BITS_SHIFT;
}
