/* SPDX-License-Identifier: GPL-2.0 */
/* What the current task was doing in user space, on any architecture. */
#ifndef ST_USER_H
#define ST_USER_H

#include "samptrace_record.h"

struct task_struct;

/* As samptrace_timed_event.syscall. */
u32 st_syscall_id(int number, bool is_32bit);

/* The one in progress. The caller keeps @task's stack from being freed. */
u32 st_syscall_of(struct task_struct *task);

/* Likewise for any task, under RCU. It takes the pi_lock, and needs interrupts off. */
u32 st_syscall_of_other(struct task_struct *task);

struct st_user_call {
	u32 syscall;
	unsigned long arguments[6];
};

/* As st_syscall_of(), with its arguments. */
void st_user_call_of(struct task_struct *task, struct st_user_call *call);

/*
 * As st_syscall_of_other(), with its arguments. Returns whether it has filled in @registers too,
 * which it does for a sleeper whose stack can be read without waiting for its mmap_lock.
 */
bool st_user_state_of_other(struct task_struct *task, struct st_user_call *call,
			    struct samptrace_user_stack *registers);

/* For handlers. Returns false unless all of it was in memory. */
bool st_read_user(void *to, unsigned long from, size_t size);

/* Copies the registers, up to @limit bytes of the stack, and up to SAMPTRACE_MAX_USER_LINKS. */
void st_copy_user_stack(struct samptrace_user_stack *stack, u32 limit);

#endif
