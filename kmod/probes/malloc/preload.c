// SPDX-License-Identifier: GPL-2.0
/*
 * The other end of the library that samples malloc inside a process. It calls an empty function
 * for each sample, and for the end of each. What it says is only ever passed on.
 */
#include <linux/binfmts.h>
#include <linux/random.h>
#include <linux/uaccess.h>

#include "core/probe.h"
#include "probes/malloc/preload.h"
#include "probes/shared/spaces.h"

static void send_program(unsigned int watches, bool is_preloaded)
{
	struct samptrace_program record = {
		.header = { .type = SAMPTRACE_RECORD_PROGRAM, .time = st_now() },
		.is_preloaded = is_preloaded,
	};

	st_describe_task(&record.task, current);
	st_stream_write(watches, &record.header, sizeof(record), NULL);
}

static struct st_tracepoint exec_point;

static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	unsigned long flags;

	if (!st_handler_begin(&flags))
		return;
	send_program(st_outputs(SAMPTRACE_PROBE_MALLOC) & READ_ONCE(exec_point.holders), false);
	st_handler_end(flags);
}

static struct st_tracepoint exec_point = { "sched_process_exec", on_exec };

int st_preload_open(unsigned int watch, struct netlink_ext_ack *extack)
{
	return st_tracepoint_hold(&exec_point, watch, extack);
}

void st_preload_close(unsigned int watch)
{
	st_tracepoint_release(&exec_point, watch);
}

/* With several watches, the library runs at the finest rate. */
static void answer(struct samptrace_preload __user *place, u32 rate)
{
	u32 other;

	if (rate && !get_user(other, &place->rate) && !put_user(get_random_u32(), &place->seed))
		put_user(min_not_zero(other, rate), &place->rate);
}

static void take_sample(unsigned int watch, unsigned long address, u64 size, u64 details)
{
	struct samptrace_malloc_event event = {
		.size = size,
		.weight = st_weight_for(SAMPTRACE_PROBE_MALLOC, watch,
					clamp_t(u32, details, 1, SAMPTRACE_MAX_RATE),
					st_most_weight(size, SAMPTRACE_LARGE_ALLOCATION)),
		.function = min_t(u64, details >> 48, SAMPTRACE_ALLOCATOR_VALLOC),
		.address = address,
		.flags = details >> 32 & (SAMPTRACE_BLOCK_FOLLOWED | SAMPTRACE_BLOCK_FAILED),
	};

	if (event.weight)
		st_malloc_send(watch, &event);
}

enum st_call_interest st_preload_call(unsigned int watch, enum samptrace_allocator function,
				      struct pt_regs *regs)
{
	unsigned long first = st_arch_user_argument(regs, 0),
		      second = st_arch_user_argument(regs, 1);
	unsigned long flags;
	bool chosen;

	if (!st_handler_begin(&flags))
		return ST_WANTS_TASK;
	chosen = st_outputs_for(watch, current);
	watch &= st_all_outputs(SAMPTRACE_PROBE_MALLOC);
	if (function == SAMPTRACE_ALLOCATOR_SAMPLE_FREED)
		st_send_block(watch, SAMPTRACE_RECORD_FREE, first,
			      second & (SAMPTRACE_BLOCK_HANDED_IN | SAMPTRACE_BLOCK_KEPT));
	else if (watch && chosen && function == SAMPTRACE_ALLOCATOR_SAMPLED)
		take_sample(watch, first, second, st_arch_user_argument(regs, 2));
	else if (chosen)
		send_program(watch, true);
	st_handler_end(flags);

	if (watch && function == SAMPTRACE_ALLOCATOR_PRELOADED)
		answer((void __user *)first, st_rate_for(SAMPTRACE_PROBE_MALLOC, watch));
	return chosen ? ST_WANTS_TASK : ST_WANTS_NOTHING;
}
