/* SPDX-License-Identifier: GPL-2.0 */
/* What each folder in arch/ provides. Its machine.h has the constants and the inlines. */
#ifndef ST_ARCH_H
#define ST_ARCH_H

#include "machine.h"
#include "samptrace_record.h"

struct st_call;
struct st_hook;

/* The system call in progress, as samptrace_timed_event.syscall. */
u32 st_arch_syscall(void);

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
