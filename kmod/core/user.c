// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/syscall.h>

#include "arch.h"
#include "core/user.h"

void st_copy_user_stack(struct samptrace_user_stack *stack, u32 limit)
{
	struct pt_regs *regs = task_pt_regs(current);
	u32 size = 0, step;

	st_arch_user_registers(stack, regs);
	/* A copy that faults yields nothing, and the stack may end at any page. */
	while (size < limit) {
		unsigned long from = user_stack_pointer(regs) + size;

		step = min_t(u32, limit - size, PAGE_SIZE - offset_in_page(from));
		if (copy_from_user_nofault(stack->data + size, (const void __user *)from, step))
			break;
		size += step;
	}
	stack->size = size;
}

u32 st_syscall_id(int number, bool is_32bit)
{
	/* An exception or an interrupt leaves -1 in its place. */
	if (number == -1)
		return SAMPTRACE_NO_SYSCALL;
	if ((number & ST_SYSCALL_NUMBER_MASK) > SAMPTRACE_INVALID_SYSCALL || number < 0)
		number = SAMPTRACE_INVALID_SYSCALL;
	return number | (is_32bit ? SAMPTRACE_SYSCALL_32BIT : 0);
}

u32 st_syscall_of(struct task_struct *task)
{
	if (task->flags & (PF_KTHREAD | PF_IO_WORKER))
		return SAMPTRACE_NO_SYSCALL;
	return st_syscall_id(syscall_get_nr(task, task_pt_regs(task)),
			     st_arch_in_32bit_syscall(task));
}
