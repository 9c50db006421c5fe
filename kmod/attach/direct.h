/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hooks through the architecture's stubs: the main path. Inside the module their method is
 * "direct" even on a kernel that reaches them by a callback; see patch.h.
 */
#ifndef ST_DIRECT_H
#define ST_DIRECT_H

#include "attach/hook.h"

#if ST_HAS_STUBS
/* Attaches those of @hooks, a part of @set, that have an ftrace site and are not yet direct: all or none. */
int st_direct_attach(struct st_hook_set *set, struct st_hook *hooks, unsigned int count);
void st_direct_detach(struct st_hook_set *set);

/* For the callback, with interrupts off. NULL if there is none. */
const struct st_hook *st_direct_hook_at(unsigned long body);

/* For the stubs. Two words follow @call: the body, and the function's return address. */
bool st_direct_enter(struct st_call *call);
void st_direct_leave(struct st_call *call);

/* The gates run outside a handler. These two return 0 to skip the call. */
u32 st_sleep_gate(unsigned long unused, unsigned long return_address);
u32 st_switch_gate(struct task_struct *prev);

/*
 * ST_GATE_MAP wraps a function of one argument without a handler, if st_map_start() returns true
 * and has counted it in flight. In @call, sp is then the body. st_map_gate() has the result, and
 * either counts the call out again or hands it to st_direct_leave_gated().
 */
bool st_map_start(struct st_call *call);
void st_map_gate(struct st_call *call);
void st_direct_leave_gated(struct st_call *call, u32 draw);

void st_unload_gate(struct pt_regs *regs);
#else
static inline int st_direct_attach(struct st_hook_set *set, struct st_hook *hooks,
				   unsigned int count)
{
	return 0;
}

static inline void st_direct_detach(struct st_hook_set *set)
{
}
#endif

#endif
