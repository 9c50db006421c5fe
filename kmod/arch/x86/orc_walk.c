// SPDX-License-Identifier: GPL-2.0
/* Walks the stack by the rules of frames.h, and learns those that are missing. */
#include <linux/sched/task_stack.h>
#include <asm/unwind.h>

#include "arch.h"

#ifdef CONFIG_UNWINDER_ORC

/* A frame's top holds its return address and the registers that it saves. */
#define TOP_WORDS 8

/* In no stack, so that a rule that rests on %rbp fails. */
#define NO_BP 1UL

union st_frame_rule st_frame_rules[1 << ST_FRAME_RULE_BITS][2] __read_mostly;

static void start_at(struct unwind_state *state, unsigned long ip, unsigned long sp,
		     unsigned long bp)
{
	unsigned long *stack = task_stack_page(current);

	*state = (struct unwind_state){ .task = current, .ip = ip, .sp = sp, .bp = bp };
	/* Of any other stack, the unwinder finds the bounds at its first step. */
	if (sp - (unsigned long)stack < THREAD_SIZE) {
		state->stack_info.type = STACK_TYPE_TASK;
		state->stack_info.begin = stack;
		state->stack_info.end = stack + THREAD_SIZE / sizeof(*stack);
	} else {
		state->stack_info.type = STACK_TYPE_IRQ;
	}
}

static bool is_after_call(struct unwind_state *state)
{
	return !unwind_done(state) && !state->error && !state->regs && !state->signal;
}

/*
 * The ORC tables are private, so the rule is found by experiment: the unwinder is given a frame
 * of the same size, at whose top each word holds its own address.
 */
static noinline void learn(unsigned long ip, unsigned long size)
{
	union st_frame_rule rule = { .address = ip, .size = size }, *pair = st_frame_rules_for(ip);
	unsigned long top[TOP_WORDS], end = (unsigned long)(top + TOP_WORDS);
	struct unwind_state state;

	for (unsigned int i = 0; i < TOP_WORDS; i++)
		top[i] = (unsigned long)&top[i];
	start_at(&state, ip, end - size, NO_BP);
	state.stack_info.begin = top;
	state.stack_info.end = top + TOP_WORDS + 1;
	unwind_next_frame(&state);
	if (!is_after_call(&state) || state.sp != end || state.ip != end - sizeof(long))
		return;
	if (state.bp - (unsigned long)top < sizeof(top))
		rule.bp_depth = end - state.bp;
	else if (state.bp != NO_BP)
		return;
	/* Of two rules that are in use, either may go, so that three do not always drive out two. */
	pair += READ_ONCE(pair[0].word) && (!READ_ONCE(pair[1].word) || (jiffies & 1));
	WRITE_ONCE(pair->word, rule.word);
}

static noinline void step_slowly(struct unwind_state *state)
{
	unsigned long ip = state->ip, sp = state->sp, bp = state->bp;
	bool plain = is_after_call(state);

	unwind_next_frame(state);
	/* The usual frame that rests on %rbp is known without an experiment. */
	if (plain && is_after_call(state) && state->sp - sp < THREAD_SIZE && (s32)ip == (long)ip &&
	    !st_frame_rule(ip).size && state->sp != bp + 2 * sizeof(long))
		learn(ip, state->sp - sp);
}

static __always_inline bool step_by_rule(struct unwind_state *state, union st_frame_rule rule)
{
	unsigned long top = state->sp + rule.size;

	if (state->sp < (unsigned long)state->stack_info.begin ||
	    top > (unsigned long)state->stack_info.end)
		return false;
	state->sp = top;
	state->ip = READ_ONCE_NOCHECK(((unsigned long *)top)[-1]);
	if (rule.bp_depth)
		state->bp = READ_ONCE_NOCHECK(*(unsigned long *)(top - rule.bp_depth));
	return true;
}

void st_walk_by_rules(unsigned long ip, unsigned long sp, unsigned long bp, st_frame_visitor *visit,
		      void *data)
{
	unsigned long user = (unsigned long)task_pt_regs(current);
	struct unwind_state state;
	bool plain = true;

	for (start_at(&state, ip, sp, bp);;) {
		union st_frame_rule rule;

		if (ST_TRAMPOLINE && state.ip == ST_TRAMPOLINE)
			state.ip = st_diverted_find(state.sp - sizeof(long));
		rule = plain ? st_frame_rule(state.ip) : (union st_frame_rule){};
		/* An address that has a rule is known to be text. */
		if (!rule.size && !unwind_get_return_address(&state))
			return;
		if (!visit(data, state.ip) || state.sp == user)
			return;
		if (unlikely(!rule.size || !step_by_rule(&state, rule))) {
			step_slowly(&state);
			plain = is_after_call(&state);
		}
	}
}

#endif
