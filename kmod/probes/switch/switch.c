// SPDX-License-Identifier: GPL-2.0
/*
 * The switch probe. One hook, which runs in the task that comes, notes the time for the task that
 * went. Whether a switch is taken is decided when its task comes back, so that a long absence
 * always is. The random number for that is drawn as it leaves, so that its waker can know too. Its stacks and its system call are then still the ones it left with, and are read
 * once the runqueue lock has been dropped. Idle tasks' switches are not counted.
 */
#include <net/genetlink.h>

#include "attach/direct.h"
#include "core/caller.h"
#include "core/probe.h"
#include "core/user.h"
#include "probes/lock/contention.h"
#include "probes/lock/sleep_slots.h"
#include "probes/lock/slow_paths.h"
#include "probes/shared/process_totals.h"
#include "probes/shared/task_state.h"
#include "probes/switch/cause.h"
#include "probes/switch/futex.h"
#include "probes/switch/queue.h"

/* One absence from the CPU. */
struct absence {
	u64 duration, queued;
	unsigned long scheduler; /* the return address in __schedule() */
	struct samptrace_waker waker;
	u32 weight, syscall;
	unsigned int left_as;
	bool voluntary;
	u16 told; /* a watch that has been sent it already, as that ended */
};

static ST_DEFINE_TIMED_TABLE(table, SWITCH_TOTAL, .forget = st_timed_total_forget);

/* The watch that is ending, or 0, and how many have so far. They end one at a time. */
static unsigned int ending_watch __read_mostly, endings;

/* The task whose place the current one has taken, from enter() to leave(). */
static DEFINE_PER_CPU(struct samptrace_waker, ahead);

static void emit(struct samptrace_switch_event *event, struct task_struct *task,
		 const struct st_stacks *stacks, unsigned int outputs)
{
	u32 weight = event->timed.weight;
	u32 most = st_most_weight(event->timed.duration, SAMPTRACE_LONG_ABSENCE_NS);

	event->timed.header.type = SAMPTRACE_RECORD_SWITCH;
	event->timed.header.time = st_now();
	st_describe_task(&event->timed.task, task);
	outputs = st_outputs_since(SAMPTRACE_PROBE_SWITCH, outputs, event->timed.header.time,
				   event->timed.duration);
	st_for_each_timed_share(share, SAMPTRACE_PROBE_SWITCH, outputs, weight, most,
				event->timed.duration)
	{
		event->timed.weight = share.weight;
		if (st_totals_in(share.output))
			st_timed_total_add(&table, SAMPTRACE_PROBE_SWITCH, &event->timed, event);
		else
			st_stream_write(share.output, &event->timed.header, sizeof(*event), stacks);
	}
}

/* A page's lock and a buffer's are held for I/O, and the other causes say more about that. */
static bool find_lock(const struct task_struct *task, struct samptrace_lock_key *key)
{
	struct samptrace_lock_key found;

	if (!st_sleep_slots_lock_of(task, &found) || found.type == SAMPTRACE_LOCK_PAGE ||
	    found.type == SAMPTRACE_LOCK_BIT)
		return false;
	*key = found;
	return true;
}

static void describe(struct samptrace_switch_event *event, struct task_struct *task,
		     const struct absence *absence, const struct st_stacks *stacks)
{
	*event = (struct samptrace_switch_event){
		.timed = { .duration = absence->duration,
			   .weight = absence->weight,
			   .syscall = absence->syscall },
		.queued = min(absence->queued, absence->duration),
	};
	if (!IS_ENABLED(CONFIG_SCHED_INFO))
		event->timed.flags = SAMPTRACE_SWITCH_UNSPLIT;
	if (!absence->voluntary) {
		event->queued = absence->duration;
		event->timed.cause = st_preemption_cause(absence->syscall);
		return;
	}
	event->waker = absence->waker;
	if (find_lock(task, &event->lock))
		event->timed.cause = SAMPTRACE_CAUSE_LOCK;
	else
		st_explain_sleep(event, task, absence->left_as, stacks);
}

/* The last switch has no return. */
static void on_last_switch(struct task_struct *task)
{
	unsigned int outputs = st_outputs_of(SAMPTRACE_PROBE_SWITCH, task);
	struct st_sampler *sampler = st_sampler(SAMPTRACE_PROBE_SWITCH);
	struct samptrace_switch_event event = {
		.timed = { .weight = st_sample_one_in(sampler, sampler->rate),
			   .syscall = SAMPTRACE_NO_SYSCALL,
			   .cause = SAMPTRACE_CAUSE_EXIT,
			   .flags = IS_ENABLED(CONFIG_SCHED_INFO) ? 0 : SAMPTRACE_SWITCH_UNSPLIT },
	};

	if (outputs && event.timed.weight)
		emit(&event, task, NULL, outputs);
}

/* Until the hooked function has run, @task cannot run anywhere else. */
static void note_departure(struct task_struct *task)
{
	struct st_task_state *state;

	if (!task->pid)
		return;
	if (st_run_state(task) & TASK_DEAD) {
		on_last_switch(task);
		return;
	}
	state = st_task_state_add(task);
	if (unlikely(!state)) {
		if (st_outputs_of(SAMPTRACE_PROBE_SWITCH, task))
			st_count_missed(SAMPTRACE_PROBE_SWITCH);
		return;
	}
	/* The counter is what getrusage() reports. Without an earlier value, go by the state. */
	if (state->switcher != task) {
		state->preemptions = task->nivcsw - (st_run_state(task) == TASK_RUNNING);
		state->run_delay = st_run_delay(task);
	}
	state->switcher = task;
	state->draw = st_random(st_sampler(SAMPTRACE_PROBE_SWITCH)) | 1;
	state->left_as = st_run_state(task);
	WRITE_ONCE(state->off_since, st_ticks());
}

static __always_inline void note_arrival(struct st_task_state *state)
{
	WRITE_ONCE(state->off_since, 0);
	state->preemptions = current->nivcsw;
	state->run_delay = st_run_delay(current);
	state->waker.tid = 0;
}

#if ST_HAS_STUBS
/* Under the runqueue lock. What it leaves half done, enter() does again. */
u32 st_switch_gate(struct task_struct *prev)
{
	struct st_task_state *state = st_task_state_home(prev);
	u32 draw;
	u64 now;

	if (!st_ticks_are_cycles())
		return ST_NOT_DRAWN;
	now = get_cycles();
	if (likely(state->switcher == prev && !(prev->flags & PF_EXITING))) {
		state->draw = st_next_draw(SAMPTRACE_PROBE_SWITCH);
		state->left_as = st_run_state(prev);
		WRITE_ONCE(state->off_since, now);
	} else if (prev->pid) {
		return ST_NOT_DRAWN;
	}

	state = st_task_state_home(current);
	if (unlikely(state->switcher != current))
		return current->pid ? ST_NOT_DRAWN : 0;
	draw = state->draw;
	if (unlikely(st_sieve_passes(SAMPTRACE_PROBE_SWITCH, draw, now - state->off_since, 0))) {
		state->back_at = now;
		return draw;
	}
	note_arrival(state);
	return 0;
}
#endif

static __always_inline void name_task(struct samptrace_waker *to, const struct task_struct *task)
{
	to->pid = task->tgid;
	to->tid = task->pid;
	memcpy(to->comm, task->comm, sizeof(to->comm));
}

static __always_inline void note_waker(struct st_task_state *state)
{
	state->woken_at = st_ticks();
	name_task(&state->waker, current);
	if (!in_task()) {
		state->waker.pid = 0;
		state->waker.tid = SAMPTRACE_WAKER_INTERRUPT;
	}
}

/* Or 0, if it is not taken. One that would be taken by now still is when it has grown longer. */
static u32 weight_of(const struct st_task_state *state, u64 length)
{
	u32 most = st_most_weight(length, SAMPTRACE_LONG_ABSENCE_NS);

	return st_sample_drawn(st_sampler(SAMPTRACE_PROBE_SWITCH), state->draw,
			       st_timed_weight(SAMPTRACE_PROBE_SWITCH, most, length));
}

static noinline void wake_in_handler(struct task_struct *task)
{
	struct st_task_state *state;
	unsigned int watches;
	unsigned long flags;
	u64 since;
	u32 start;

	if (!st_handler_begin(&flags))
		return;
	start = get_cycles();
	state = st_task_state_find(task);
	if (state)
		note_waker(state);
	since = state && state->switcher == task ? READ_ONCE(state->off_since) : 0;
	watches = since ? st_outputs_of(SAMPTRACE_PROBE_FUTEX, task) : 0;
	if (watches && weight_of(state, st_ticks_to_ns(st_ticks() - since, st_tick_scale()))) {
		st_send_wake(watches, task);
		st_charge(SAMPTRACE_PROBE_SWITCH, start, 1);
	}
	st_handler_end(flags);
}

static __always_inline bool may_need_wake(const struct st_task_state *state)
{
	u64 since = READ_ONCE(state->off_since);

	return st_all_outputs(SAMPTRACE_PROBE_FUTEX) && since &&
	       (!st_ticks_are_cycles() ||
		st_sieve_passes(SAMPTRACE_PROBE_SWITCH, state->draw, get_cycles() - since, 0));
}

/* It can come before the task has left the CPU. */
static void on_waking(void *data, struct task_struct *task)
{
	struct st_task_state *state = st_task_state_home(task);

	if (likely(state->switcher == task && !may_need_wake(state)))
		note_waker(state);
	else
		wake_in_handler(task);
}

/* Returns whether an absence of @ticks is taken. */
static bool sample(struct absence *absence, const struct task_struct *task,
		   const struct st_task_state *state, u64 ticks)
{
	if (!st_event_length(SAMPTRACE_PROBE_SWITCH, ticks, st_now(), &absence->duration))
		return false;
	absence->weight = weight_of(state, absence->duration);
	absence->queued = st_run_delay(task) - state->run_delay;
	/* From Linux 6.12 that has the sleep too, if the task was moved while it was still queued. */
	if (state->waker.tid && state->woken_at - state->off_since < ticks)
		absence->queued = min(absence->queued,
				      st_ticks_to_ns(ticks - (state->woken_at - state->off_since),
						     st_tick_scale()));
	absence->voluntary = READ_ONCE(task->nivcsw) == state->preemptions;
	absence->waker = state->waker;
	absence->left_as = state->left_as;
	return absence->weight;
}

/*
 * As a watch ends, an absence can be reported by its task or on its behalf, but only once. Returns
 * that watch for whichever of the two comes second.
 */
static unsigned int already_told(struct st_task_state *state, u64 since)
{
	/* Pairs with watch_ending(), so that the count is that watch's. */
	unsigned int watch = smp_load_acquire(&ending_watch);
	u64 token;

	if (likely(!watch))
		return 0;
	token = since ^ (u64)READ_ONCE(endings) << 40;
	/* The xchg() picks one of the two; it need order nothing. */
	return xchg(&state->streamed, token) == token ? watch : 0;
}

/* The current task is back, and the runqueue lock still held. */
static bool enter(struct st_call *call)
{
	struct absence *absence = st_call_data(call, struct absence);
	u32 draw = st_draw_of(call);
	struct task_struct *prev = (struct task_struct *)call->args[0];
	struct st_task_state *state;
	bool taken = false;

	if (draw == ST_NOT_DRAWN)
		note_departure(prev);
	state = current->pid ? st_task_state_add(current) : NULL;
	if (!state)
		return false;
	if (state->switcher == current && state->off_since && st_outputs(SAMPTRACE_PROBE_SWITCH)) {
		u64 now = draw == ST_NOT_DRAWN ? st_ticks() : state->back_at;

		taken = sample(absence, current, state, now - state->off_since);
		absence->told = already_told(state, state->off_since);
	}
	state->switcher = current;
	st_restart_draws(st_sampler(SAMPTRACE_PROBE_SWITCH));
	note_arrival(state);
	if (!taken)
		return false;
	absence->scheduler = st_return_address(call);
	name_task(this_cpu_ptr(&ahead), prev);
	return true;
}

static noinline void describe_for_watches(struct samptrace_switch_event *event)
{
	struct st_user_call call;

	event->ahead = *this_cpu_ptr(&ahead);
	if (event->queued && st_was_throttled_until(st_now() - event->queued / 2))
		event->timed.flags |= SAMPTRACE_SWITCH_THROTTLED;
	if (event->timed.cause == SAMPTRACE_CAUSE_FUTEX && st_all_outputs(SAMPTRACE_PROBE_FUTEX)) {
		st_user_call_of(current, &call);
		st_describe_futex(&event->futex, current, &call);
	}
}

static void leave(struct st_call *call)
{
	struct absence *absence = st_call_data(call, struct absence);
	unsigned int outputs = st_outputs(SAMPTRACE_PROBE_SWITCH) & ~absence->told;
	struct samptrace_switch_event event;
	u64 frames[SAMPTRACE_MAX_FRAMES];
	struct st_stacks stacks = { frames, .user = true };

	if (!outputs)
		return;
	stacks.count = st_stack_from(NULL, absence->scheduler, frames);
	absence->syscall = st_syscall_of(current);
	describe(&event, current, absence, &stacks);
	if (st_watches_in(outputs))
		describe_for_watches(&event);
	emit(&event, current, &stacks, outputs);
}

/* Of a task that is still away. It takes the pi_lock. */
static void describe_other(struct samptrace_switch_event *event, struct task_struct *task,
			   struct absence *absence, struct st_stacks *stacks, u64 *frames,
			   struct samptrace_user_stack *registers)
{
	/* Read first, so that it has changed if anything below is from a later sleep. */
	u64 switches = smp_load_acquire(&task->nvcsw) + smp_load_acquire(&task->nivcsw);
	struct st_user_call call;

	*stacks = (struct st_stacks){ frames, st_sleeper_stack_from(task->pid, 0, frames) };
	if (st_user_state_of_other(task, &call, registers))
		stacks->registers = registers;
	absence->waker.tid = 0;
	absence->syscall = call.syscall;
	describe(event, task, absence, stacks);
	if (event->timed.cause == SAMPTRACE_CAUSE_FUTEX)
		st_describe_futex(&event->futex, task, &call);
	event->switches = switches;
	event->timed.flags |= SAMPTRACE_SWITCH_UNFINISHED;
	event->timed.header.flags = ending_watch ? 0 : SAMPTRACE_RECORD_SNAPSHOT;
}

/* These handlers are started by the watcher, with no scheduler lock held. */
static noinline void send_unfinished(struct task_struct *task, struct absence *absence,
				     unsigned int watch)
{
	u64 counted = st_sampler(SAMPTRACE_PROBE_SWITCH)->events;
	struct samptrace_user_stack registers;
	struct samptrace_switch_event event;
	u64 frames[SAMPTRACE_MAX_FRAMES];
	struct st_stacks stacks;

	describe_other(&event, task, absence, &stacks, frames, &registers);
	emit(&event, task, &stacks, watch);
	/* It is counted when it ends. */
	if (!ending_watch)
		__this_cpu_write(st_samplers[SAMPTRACE_PROBE_SWITCH].events, counted);
}

static noinline void send_sleeper(struct task_struct *task, u64 age, unsigned int watch)
{
	struct absence absence = { age, .left_as = st_run_state(task), .voluntary = true };
	struct samptrace_user_stack registers;
	struct samptrace_switch_event event;
	u64 frames[SAMPTRACE_MAX_FRAMES];
	struct st_stacks stacks;

	describe_other(&event, task, &absence, &stacks, frames, &registers);
	/* One without a stack is not asleep. */
	if (!stacks.count || event.timed.cause == SAMPTRACE_CAUSE_IDLE)
		return;
	event.timed.header.type = SAMPTRACE_RECORD_SLEEPER;
	event.timed.header.time = st_now();
	st_describe_task(&event.timed.task, task);
	st_stream_write(watch, &event.timed.header, sizeof(event), &stacks);
}

static void send_absent(struct task_struct *task, const struct st_snapshot *snapshot)
{
	struct st_task_state *state = st_task_state_find(task);
	bool is_known = state && READ_ONCE(state->switcher) == task;
	u64 since = is_known ? READ_ONCE(state->off_since) : 0, watched;
	struct absence absence = {};
	bool is_taken;

	if ((is_known && !since) ||
	    !(st_outputs_of(SAMPTRACE_PROBE_SWITCH, task) & snapshot->watch))
		return;
	is_taken = since && sample(&absence, task, state, st_ticks() - since);
	watched = st_now() - st_routes[SAMPTRACE_PROBE_SWITCH].since[st_index_of(snapshot->watch)];
	if (since && absence.duration < watched) {
		if (!already_told(state, since) && is_taken &&
		    st_snapshot_wants(snapshot, st_now() - absence.duration))
			send_unfinished(task, &absence, snapshot->watch);
	} else if (snapshot->began_by >= S64_MAX && st_run_state(task) != TASK_RUNNING) {
		/* Without a time of its own, it has not left a CPU since the probe came on. */
		send_sleeper(task,
			     (s64)absence.duration > 0 ? absence.duration :
							 max(st_time_asleep(task), watched),
			     snapshot->watch);
	}
}

static void snapshot(const struct st_snapshot *request)
{
	st_for_each_thread_in_handler(send_absent, request);
}

/* Reports the threads that are off the CPU. */
static void watch_ending(unsigned int watch)
{
	WRITE_ONCE(endings, endings + 1);
	smp_store_release(&ending_watch, watch); /* pairs with already_told() */
	st_wait_for_handlers();
	snapshot(&(struct st_snapshot){ watch, 0, U64_MAX });
}

/* A watch that has ended is routed no more. */
static void rerouted(void)
{
	WRITE_ONCE(ending_watch, 0);
}

/* Only a watch is told of wakers. */
static struct st_tracepoint waking_point = { "sched_waking", on_waking };

static int prepare(const struct genl_info *info, unsigned int output)
{
	int error;

	if (!st_watches_in(output))
		return 0;
	error = st_task_states_get();
	if (error)
		return error;
	error = st_tracepoint_hold(&waking_point, output, info->extack);
	if (error)
		st_task_states_put();
	return error;
}

static void drop(const struct genl_info *info, unsigned int output)
{
	if (waking_point.holders & output) {
		st_tracepoint_release(&waking_point, output);
		st_task_states_put();
	}
}

static const struct st_probe_ops ops = {
	.prepare = prepare,
	.drop = drop,
	.watch_ending = watch_ending,
	.snapshot = snapshot,
	.rerouted = rerouted,
};

static struct st_hook quota_hooks[] = {
	{ "unthrottle_cfs_rq", st_note_unthrottling, .optional = true, .unsampled = true },
};

static struct st_hook hooks[] = {
	{ "finish_task_switch", enter, leave, .clone = "finish_task_switch.isra.0" },
};

static int open(void)
{
	int error = st_switch_causes_resolve() ?: st_sleep_slots_open() ?: st_task_states_get();

	st_sieve_init(SAMPTRACE_PROBE_SWITCH, SAMPTRACE_LONG_ABSENCE_NS);
	/* The table can outlast the probe, and switches then pass unseen. */
	for (unsigned int i = 0; !error && i < 1 << ST_TASK_STATE_BITS; i++)
		WRITE_ONCE(st_task_states[i].switcher, NULL);
	return error;
}

ST_DEFINE_PROBE(switch, &table,
		ST_SETS(ST_HOOK_SET(hooks, .gate = ST_GATE_SWITCH), ST_HOOK_SET(quota_hooks)),
		ST_SHARED(&st_sleep_paths), ST_CONTENTION_TRACEPOINTS, .open = open,
		.close = st_task_states_put, .ops = &ops, ST_NEEDS(CONFIG_TRACEPOINTS));
