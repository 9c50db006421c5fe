// SPDX-License-Identifier: GPL-2.0
/*
 * The syscall probe. Every call is timed, and whether it is taken is decided as
 * it returns, so that a slow one always is. Like strace -c, it counts no call
 * that never returns. One that seccomp refuses has a return and no start.
 *
 * Calls are more frequent than switches. So the running task's call is kept by its
 * CPU, where it takes no finding, and moves to the task's own state at a switch.
 */
#include <linux/sched/task_stack.h>
#include <linux/seccomp.h>
#include <asm/syscall.h>

#include "core/caller.h"
#include "core/probe.h"
#include "core/user.h"
#include "probes/shared/process_totals.h"
#include "probes/shared/task_state.h"

static ST_DEFINE_TIMED_TABLE(table, SYSCALL_TOTAL);

/* A switch may come between any two accesses to it, and takes it along whole. */
static DEFINE_PER_CPU(struct st_system_call, running);

static noinline void start_slowly(void)
{
	this_cpu_write(running.start, st_ticks());
}

static void on_enter(void *data, struct pt_regs *regs, long number)
{
	this_cpu_write(running.number, number);
#ifndef ST_COMPAT_EXECS
	this_cpu_write(running.is_32bit, st_arch_in_32bit_syscall(current));
#endif
	if (st_ticks_are_cycles())
		this_cpu_write(running.start, get_cycles());
	else
		start_slowly();
}

static __always_inline void swap_calls(struct st_task_state *left, struct st_task_state *back)
{
	struct st_system_call *call = this_cpu_ptr(&running);

	if (left)
		left->call = *call;
	*call = back ? back->call : (struct st_system_call){ ST_CALL_UNKNOWN };
}

static struct st_task_state *state_of(struct task_struct *task)
{
	struct st_task_state *state = task->pid ? st_task_state_add(task) : NULL;

	if (state && state->caller != task) {
		state->caller = task;
		state->call.start = ST_CALL_UNKNOWN;
	}
	return state;
}

static noinline void switch_slowly(struct task_struct *prev, struct task_struct *next)
{
	struct st_task_state *left;
	unsigned long flags;

	if (!st_handler_begin(&flags))
		return;
	left = state_of(prev);
	if (!left && __this_cpu_read(running.start) > ST_CALL_UNKNOWN &&
	    st_outputs(SAMPTRACE_PROBE_SYSCALL))
		st_count_missed(SAMPTRACE_PROBE_SYSCALL);
	swap_calls(left, state_of(next));
	st_handler_end(flags);
}

/* Idle tasks make no calls, and have no state. */
static void on_switch(void *data, bool preempt, ST_SWITCH_TASKS(prev))
{
	struct st_task_state *left = st_task_state_home(prev), *back = st_task_state_home(next);

	if (likely(left->caller == prev || !prev->pid) &&
	    likely(back->caller == next || !next->pid))
		swap_calls(prev->pid ? left : NULL, next->pid ? back : NULL);
	else
		switch_slowly(prev, next);
}

#ifdef ST_COMPAT_EXECS
/* The table is the one that the task has now, unless an exec has changed that with the number. */
static u32 id_of_running(void)
{
	static const int compat_execs[] = { ST_COMPAT_EXECS };
	int number = __this_cpu_read(running.number);

	if (number == syscall_get_nr(current, task_pt_regs(current)))
		return st_syscall_id(number, st_arch_in_32bit_syscall(current));
	if (number == __NR_execve || number == __NR_execveat)
		return st_syscall_id(number, false);
	return st_syscall_id(number, number == compat_execs[0] || number == compat_execs[1] ||
					     st_arch_in_32bit_syscall(current));
}
#else
static u32 id_of_running(void)
{
	return st_syscall_id(__this_cpu_read(running.number), __this_cpu_read(running.is_32bit));
}
#endif

static u16 errno_of(long result, u32 call)
{
	if (call & SAMPTRACE_SYSCALL_32BIT)
		result = (int)result;
	if (!IS_ERR_VALUE(result))
		return 0;
	/* A signal cut it short; user space sees EINTR or a second call. */
	return -result >= ERESTARTSYS && -result <= ERESTART_RESTARTBLOCK ? EINTR : -result;
}

static void report(u32 call, long result, u64 now, u64 duration, u32 weight, u32 most)
{
	unsigned int outputs = st_outputs_since(SAMPTRACE_PROBE_SYSCALL,
						st_outputs(SAMPTRACE_PROBE_SYSCALL), now, duration);
	struct samptrace_timed_event event = {
		.header = { .type = SAMPTRACE_RECORD_SYSCALL, .time = now },
		.duration = duration,
		.syscall = call,
		.error = errno_of(result, call),
	};

	st_describe_task(&event.task, current);
	st_for_each_timed_share(share, SAMPTRACE_PROBE_SYSCALL, outputs, weight, most, duration)
	{
		event.weight = share.weight;
		if (st_totals_in(share.output))
			st_timed_total_add(&table, SAMPTRACE_PROBE_SYSCALL, &event, NULL);
		else
			st_stream_write(share.output, &event.header, sizeof(event),
					&(struct st_stacks){ .user = true });
	}
}

static void end_call(struct pt_regs *regs, u32 draw, u64 ticks)
{
	struct st_sampler *sampler = st_sampler(SAMPTRACE_PROBE_SYSCALL);
	u64 now = st_now(), duration;
	u32 weight, most;

	st_restart_draws(sampler);
	if (!st_event_length(SAMPTRACE_PROBE_SYSCALL, ticks, now, &duration))
		return;
	most = st_most_weight(duration, SAMPTRACE_SLOW_CALL_NS);
	weight = st_timed_weight(SAMPTRACE_PROBE_SYSCALL, most, duration);
	if (st_sample_drawn(sampler, draw, weight))
		report(id_of_running(), syscall_get_return_value(current, regs), now, duration,
		       weight, most);
}

/* The filter runs before the tracepoint at the entry, so the call has no time. */
static void end_refused_call(struct pt_regs *regs, u32 draw)
{
	struct st_sampler *sampler = st_sampler(SAMPTRACE_PROBE_SYSCALL);
	u32 weight = st_sample_drawn(sampler, draw, sampler->rate), call = st_syscall_of(current);
	/* A filter that traps or kills has put the registers back, and left no result. */
	long result = sigismember(&current->pending.signal, SIGSYS) ?
			      -ENOSYS :
			      syscall_get_return_value(current, regs);

	st_restart_draws(sampler);
	if (weight && call != SAMPTRACE_NO_SYSCALL && st_outputs(SAMPTRACE_PROBE_SYSCALL))
		report(call, result, st_now(), 0, weight, ST_ANY_WEIGHT);
}

/*
 * A call that has been through the sieve comes with its @ticks. The arguments need no moving,
 * which is why @draw is as wide as the sieve has it.
 */
static noinline __noclone void end_slowly(void *data, struct pt_regs *regs, u64 ticks, u64 draw)
{
	unsigned long flags;
	u64 start;
	u32 began;

	if (!st_handler_begin(&flags))
		return;
	began = get_cycles();
	start = __this_cpu_read(running.start);
	__this_cpu_write(running.start, 0);
	if (start > ST_CALL_UNKNOWN)
		end_call(regs, draw, draw == ST_NOT_DRAWN ? st_ticks() - start : ticks);
	else if (!start && seccomp_mode(&current->seccomp))
		end_refused_call(regs, draw);
	st_charge(SAMPTRACE_PROBE_SYSCALL, began, 1);
	st_handler_end(flags);
}

static __always_inline void sieve(void *data, struct pt_regs *regs)
{
	u64 ticks = get_cycles() - st_arch_cpu_read(running.start);
	u32 draw = st_next_draw(SAMPTRACE_PROBE_SYSCALL);

	if (unlikely(st_sieve_passes(SAMPTRACE_PROBE_SYSCALL, draw, ticks, 0)))
		end_slowly(data, regs, ticks, draw);
	else
		this_cpu_write(running.start, 0);
}

static void on_exit(void *data, struct pt_regs *regs, long result)
{
	if (st_ticks_are_cycles())
		sieve(data, regs);
	else
		end_slowly(data, regs, 0, ST_NOT_DRAWN);
}

/*
 * The call that @task is in, as its last switch left it. So one that has been on a CPU from its
 * start is not found. Its count of switches tells if it has moved on meanwhile.
 */
static bool find_call(struct task_struct *task, struct st_system_call *call)
{
	unsigned long switches = READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
	const struct st_task_state *state = st_task_state_find(task);
	bool is_running;

	smp_rmb(); /* with the next one, so that the counts are from before and after the rest */
	is_running = smp_load_acquire(&task->on_cpu); /* pairs with finish_task() */
	if (!state || READ_ONCE(state->caller) != task)
		return false;
	*call = data_race(state->call);
	if (is_running && READ_ONCE(per_cpu(running.start, task_cpu(task))) != call->start)
		return false;
	smp_rmb();
	return call->start > ST_CALL_UNKNOWN &&
	       switches == READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

/* This handler is started by the watcher, with no scheduler lock held, and takes a pi_lock. */
static void send_unfinished(struct task_struct *task, const struct st_snapshot *snapshot)
{
	struct samptrace_timed_event event = {
		.header = { .type = SAMPTRACE_RECORD_SYSCALL, .flags = SAMPTRACE_RECORD_SNAPSHOT },
		.flags = SAMPTRACE_SWITCH_UNFINISHED,
		.weight = 1,
	};
	u64 frames[SAMPTRACE_MAX_FRAMES];
	struct st_system_call call;

	if (!(st_outputs_of(SAMPTRACE_PROBE_SYSCALL, task) & snapshot->watch) ||
	    (READ_ONCE(task->flags) & PF_EXITING) || !find_call(task, &call))
		return;
	event.header.time = st_now();
	if (!st_event_length(SAMPTRACE_PROBE_SYSCALL, st_ticks() - call.start, event.header.time,
			     &event.duration) ||
	    !st_outputs_since(SAMPTRACE_PROBE_SYSCALL, snapshot->watch, event.header.time,
			      event.duration) ||
	    !st_snapshot_wants(snapshot, event.header.time - event.duration))
		return;
	event.syscall = st_syscall_of_other(task);
	st_describe_task(&event.task, task);
	st_stream_write(snapshot->watch, &event.header, sizeof(event),
			&(struct st_stacks){ frames, st_sleeper_stack_from(task->pid, 0, frames) });
}

static void snapshot(const struct st_snapshot *request)
{
	st_for_each_thread_in_handler(send_unfinished, request);
}

static const struct st_probe_ops ops = { .snapshot = snapshot };

static int open(void)
{
	int error = st_task_states_get();
	unsigned int cpu;

	st_sieve_init(SAMPTRACE_PROBE_SYSCALL, SAMPTRACE_SLOW_CALL_NS);
	/* The table can outlast the probe, and calls then begin unseen. */
	for (unsigned int i = 0; !error && i < 1 << ST_TASK_STATE_BITS; i++)
		WRITE_ONCE(st_task_states[i].caller, NULL);
	for_each_possible_cpu(cpu)
		WRITE_ONCE(per_cpu(running.start, cpu), ST_CALL_UNKNOWN);
	return error;
}

static struct st_tracepoint enter_point = { "sys_enter", on_enter };
static struct st_tracepoint switch_point = { "sched_switch", on_switch };
static struct st_tracepoint exit_point = { "sys_exit", on_exit };

/* In this order, no call is seen to return that began unseen after an earlier one's return. */
ST_DEFINE_PROBE(syscall, &table, ST_TRACEPOINTS(&switch_point, &enter_point, &exit_point),
		.open = open, .close = st_task_states_put, .ops = &ops);
