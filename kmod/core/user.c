// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <linux/uprobes.h>
#include <asm/syscall.h>

#include "arch.h"
#include "base/compat.h"
#include "core/caller.h"
#include "core/user.h"

/* So that a chain that goes in a circle ends. */
#define MAX_FOLLOWED 256

/*
 * copy_from_user_nofault() will not do. In older kernels it reads from whichever address space is
 * loaded, and its check of @to takes a lock that the traced code may hold.
 */
bool st_read_user(void *to, unsigned long from, size_t size)
{
	const void __user *source = (const void __user *)from;
	bool whole;

	if (!current->mm || !st_arch_is_loaded(current->mm))
		return false;
	pagefault_disable();
	whole = access_ok(source, size) && !raw_copy_from_user(to, source, size);
	pagefault_enable();
	return whole;
}

/*
 * Go's runtime makes most of its system calls on another stack than the goroutine's, and only the
 * frame pointers lead back. A register that does not point into the stack is no frame pointer; on
 * arm64, Go's points just below it.
 */
static void append_links(struct samptrace_user_stack *stack, unsigned long sp, unsigned long fp)
{
	struct samptrace_user_link link = { fp };
	u32 copied = stack->size, count = 0, i;

	if ((stack->flags & SAMPTRACE_USER_32BIT) || copied < sizeof(link.words) ||
	    fp - sp + 8 > copied)
		return;
	for (i = 0; i < MAX_FOLLOWED && count < SAMPTRACE_MAX_USER_LINKS; i++) {
		if (link.address < PAGE_SIZE || !IS_ALIGNED(link.address, 8))
			break;
		if (link.address - sp <= copied - sizeof(link.words)) {
			memcpy(link.words, stack->data + (link.address - sp), sizeof(link.words));
		} else {
			if (!st_read_user(link.words, link.address, sizeof(link.words)))
				break;
			memcpy(stack->data + copied + count++ * sizeof(link), &link, sizeof(link));
		}
		link.address = link.words[0];
	}
	stack->size += count * sizeof(link);
	stack->flags |= count << SAMPTRACE_USER_LINKS_SHIFT;
}

#ifdef CONFIG_UPROBES
/* The return address of a call that has a uretprobe is the start of a page of the kernel's. */
static void restore_return(struct samptrace_user_stack *stack, unsigned long sp, unsigned long fp,
			   const struct return_instance *call)
{
	u64 *place = st_arch_user_return_place(stack, sp, fp, call->stack);

	if (place && PAGE_ALIGNED(*place))
		*place = call->orig_ret_vaddr;
}

/* The task may have been interrupted while it changed this list. */
static void restore_returns(struct samptrace_user_stack *stack, struct pt_regs *regs)
{
	struct uprobe_task *state = READ_ONCE(current->utask);
	struct return_instance call;

	if (likely(!state) || (stack->flags & SAMPTRACE_USER_32BIT) ||
	    get_kernel_nofault(call.next, &state->return_instances))
		return;
	for (unsigned int i = 0; i < MAX_URETPROBE_DEPTH && call.next; i++) {
		if (copy_from_kernel_nofault(&call, call.next, sizeof(call)))
			break;
		restore_return(stack, user_stack_pointer(regs), frame_pointer(regs), &call);
	}
}
#else
#define restore_returns(stack, regs) ((void)0)
#endif

void st_copy_user_stack(struct samptrace_user_stack *stack, u32 limit)
{
	struct pt_regs *regs = task_pt_regs(current);
	u32 size = 0, step;

	st_arch_user_registers(stack, regs);
	/* A copy that faults yields nothing, and the stack may end at any page. */
	while (size < limit) {
		unsigned long from = user_stack_pointer(regs) + size;

		step = min_t(u32, limit - size, PAGE_SIZE - offset_in_page(from));
		if (!st_read_user(stack->data + size, from, step))
			break;
		size += step;
	}
	stack->size = size;
	restore_returns(stack, regs);
	append_links(stack, user_stack_pointer(regs), frame_pointer(regs));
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
	/* The registers of a task that a signal is killing still name the call that it has left. */
	if (task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_SIGNALED))
		return SAMPTRACE_NO_SYSCALL;
	return st_syscall_id(syscall_get_nr(task, task_pt_regs(task)),
			     st_arch_in_32bit_syscall(task));
}

/* A task takes its pi_lock to die, and keeps its stack until then. */
u32 st_syscall_of_other(struct task_struct *task)
{
	u32 syscall = SAMPTRACE_NO_SYSCALL;

	raw_spin_lock(&task->pi_lock);
	if (!(st_run_state(task) & TASK_DEAD))
		syscall = st_syscall_of(task);
	raw_spin_unlock(&task->pi_lock);
	return syscall;
}

void st_user_call_of(struct task_struct *task, struct st_user_call *call)
{
	*call = (struct st_user_call){ st_syscall_of(task) };
	if (call->syscall != SAMPTRACE_NO_SYSCALL)
		syscall_get_arguments(task, task_pt_regs(task), call->arguments);
}

/* Only the task itself can give up its mm, and it cannot wake meanwhile. */
bool st_user_state_of_other(struct task_struct *task, struct st_user_call *call,
			    struct samptrace_user_stack *registers)
{
	bool has_registers;

	*call = (struct st_user_call){ SAMPTRACE_NO_SYSCALL };
	raw_spin_lock(&task->pi_lock);
	if (!(st_run_state(task) & TASK_DEAD))
		st_user_call_of(task, call);
	has_registers = st_needs_waking(task) && !(task->flags & (PF_KTHREAD | PF_IO_WORKER)) &&
			task->mm && !rwsem_is_locked(&task->mm->mmap_lock);
	if (has_registers) {
		st_arch_user_registers(registers, task_pt_regs(task));
		registers->size = 0;
	}
	raw_spin_unlock(&task->pi_lock);
	return has_registers;
}
