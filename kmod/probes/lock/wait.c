// SPDX-License-Identifier: GPL-2.0
#include <linux/pid_namespace.h>

#include "probes/lock/releases.h"
#include "probes/lock/wait.h"

/* From this length, every wait has its stack. */
#define LONG_WAIT_NS (100 * NSEC_PER_USEC)

const u8 st_lock_probes[SAMPTRACE_LOCK_TYPES] = {
	[SAMPTRACE_LOCK_SPINLOCK] = SAMPTRACE_PROBE_SPINLOCK,
	[SAMPTRACE_LOCK_RWLOCK_READ] = SAMPTRACE_PROBE_RWLOCK,
	[SAMPTRACE_LOCK_RWLOCK_WRITE] = SAMPTRACE_PROBE_RWLOCK,
	[SAMPTRACE_LOCK_MUTEX] = SAMPTRACE_PROBE_MUTEX,
	[SAMPTRACE_LOCK_RWSEM_READ] = SAMPTRACE_PROBE_RWSEM,
	[SAMPTRACE_LOCK_RWSEM_WRITE] = SAMPTRACE_PROBE_RWSEM,
	[SAMPTRACE_LOCK_RTMUTEX] = SAMPTRACE_PROBE_MUTEX,
	[SAMPTRACE_LOCK_SEMAPHORE] = SAMPTRACE_PROBE_MUTEX,
	[SAMPTRACE_LOCK_PCPU_SEM_READ] = SAMPTRACE_PROBE_RWSEM,
	[SAMPTRACE_LOCK_PCPU_SEM_WRITE] = SAMPTRACE_PROBE_RWSEM,
	[SAMPTRACE_LOCK_SOCKET] = SAMPTRACE_PROBE_MUTEX,
	[SAMPTRACE_LOCK_PAGE] = SAMPTRACE_PROBE_MUTEX,
	[SAMPTRACE_LOCK_BIT] = SAMPTRACE_PROBE_MUTEX,
	[SAMPTRACE_LOCK_VMA] = SAMPTRACE_PROBE_RWSEM,
	[SAMPTRACE_LOCK_RQSPINLOCK] = SAMPTRACE_PROBE_SPINLOCK,
};

static __always_inline unsigned int live_outputs(const struct st_wait *wait,
						 enum samptrace_probe probe)
{
	unsigned int outputs = st_all_outputs(probe);

	return outputs && !st_was_off_since(probe, wait->start) ? outputs : 0;
}

unsigned int st_wait_live_outputs(const struct st_wait *wait)
{
	return live_outputs(wait, wait->probe) | live_outputs(wait, SAMPTRACE_PROBE_WAIT);
}

bool st_wait_is_lost(const struct st_wait *wait)
{
	const struct st_hook *hook = wait->hook;

	if (!wait->state.may_lose_end)
		return false;
	/* As when one livepatch follows another. */
	if (hook && READ_ONCE(hook->kprobes_gone) != wait->kprobes_gone)
		return true;
	/* The switch probe keeps the sleeping locks' hooks attached too. */
	return !st_wait_live_outputs(wait) &&
	       !(wait->state.sleeps && live_outputs(wait, SAMPTRACE_PROBE_SWITCH));
}

/* Whose rate is that of the stacks of short waits. */
static enum samptrace_probe probe_for(const struct st_wait *wait, unsigned int watch)
{
	return st_all_outputs(wait->probe) & watch ? wait->probe : SAMPTRACE_PROBE_WAIT;
}

/*
 * A sleeper is not disturbed once it has the lock, so it has its stack taken now, in case the
 * wait is long. A spinner may be in an interrupt, whose stack costs more; see st_wait_leave().
 */
static noinline void prepare_for_watch(struct st_wait *wait, const struct st_call *call,
				       unsigned int watches)
{
	unsigned int watch;
	u32 rate = U32_MAX;

	st_for_each_output(watch, watches)
		rate = min(rate, st_rate_for(probe_for(wait, watch), watch));
	st_describe_task(&wait->task, current);
	wait->state.watches = watches;
	wait->state.stack_weight = st_sample_one_in(st_sampler(wait->probe), rate);
	if (wait->state.stack_weight || wait->state.sleeps)
		wait->state.frame_count = st_stack_from(call, wait->use.key.caller, wait->frames);
	if (static_branch_unlikely(&st_holding) && wait->use.key.type < SAMPTRACE_LOCK_RTMUTEX &&
	    (watches & st_all_outputs(SAMPTRACE_PROBE_HOLD))) {
		wait->release_ticket = st_releases_want(wait->use.address);
		WRITE_ONCE(wait->wanted, wait->use.address);
	}
}

static __always_inline u64 start_clock(struct st_wait *wait)
{
	wait->scale = st_tick_scale();
	return st_now_and_ticks(&wait->began, wait->scale);
}

/*
 * If the lock comes free during this handler, the handler is no part of the wait; if it comes free
 * later, all of it is. So the clock starts about half way, where neither is far out.
 */
void st_wait_begin(struct st_wait *wait, const struct st_call *call, unsigned int outputs)
{
	/*
	 * Where more has been done by now, half way is here: in PREEMPT_RT's walk to find the type, and
	 * on arm64 to find a sleeping lock's slot.
	 */
	bool early = ((IS_ENABLED(CONFIG_ARM64) && wait->use.key.type >= SAMPTRACE_LOCK_MUTEX) ||
		      (IS_ENABLED(CONFIG_PREEMPT_RT) && !call)) &&
		     !st_watches_in(outputs);
	u64 start = early ? start_clock(wait) : 0;

	wait->probe = st_lock_probes[wait->use.key.type];
	wait->use.key.caller = st_lock_caller(call);
	if (st_watches_in(outputs))
		prepare_for_watch(wait, call, st_watches_in(outputs));

	wait->state.plain = st_only_totals(outputs);
	if (!early)
		start = start_clock(wait);
	st_lock_place(&wait->use, outputs);
	wait->cgroup = st_cgroup_of(current);
	wait->task.tid = current->pid;
	wait->cpu = smp_processor_id();
	if (unlikely(!call || call->stub == ST_BY_KPROBE)) {
		wait->state.may_lose_end = true;
		wait->hook = call ? call->hook : NULL;
		wait->kprobes_gone = call ? READ_ONCE(call->hook->kprobes_gone) : 0;
	}
	if (ST_MAY_MISS_SLEEPS)
		wait->switches = current->nvcsw;
	wait->fell_asleep = 0;
	/* These pair with st_wait_goes_on(), and the second with snapshot() in waiting.c. */
	smp_store_release(&wait->end.ticks, 0);
	smp_store_release(&wait->start, start);
}

void st_wait_leave(struct st_call *call)
{
	const struct st_stamping *stamping = st_call_data(call, struct st_stamping);
	struct st_wait *wait = stamping->wait;
	u64 now = st_ticks();

	/* The slot of a wait that was lost may hold another by now. */
	if (!st_wait_goes_on(wait, current) || wait->began != stamping->began)
		return;
	/* Beside a wait this long, unwinding adds little to the critical section. */
	if (wait->state.watches && !wait->state.sleeps && !wait->state.frame_count &&
	    st_ticks_to_ns(now - wait->began, wait->scale) >= LONG_WAIT_NS)
		wait->state.frame_count = st_stack_from(NULL, wait->use.key.caller, wait->frames);
	st_wait_check_for_sleeps(wait);
	st_stamp_set(stamping->stamp, now, call->result);
}

void st_wait_unwant(struct st_wait *wait, unsigned long lock)
{
	u32 ticket = READ_ONCE(wait->release_ticket);

	/* The cmpxchg() picks one of the waiter and the CPU that counts the wait. */
	if (cmpxchg(&wait->wanted, lock, 0) == lock)
		st_releases_unwant(lock, ticket);
}

bool st_wait_find_task(struct st_wait *wait, unsigned int output)
{
	struct task_struct *task;
	bool found;

	/* An idle task has no pid to be found by, so a filter knows only of the waits that it saw begin. */
	if (!wait->task.tid) {
		wait->task = (struct samptrace_task){};
		snprintf(wait->task.comm, sizeof(wait->task.comm), "swapper/%u", wait->cpu);
		memcpy(wait->task.process_comm, wait->task.comm, sizeof(wait->task.comm));
		return (wait->state.watches | ~st_filtered_watches()) & output;
	}
	rcu_read_lock();
	task = pid_task(find_pid_ns(wait->task.tid, &init_pid_ns), PIDTYPE_PID);
	found = task && st_outputs_for(output, task);
	if (found)
		st_describe_task(&wait->task, task);
	rcu_read_unlock();
	return found;
}

void st_wait_describe(const struct st_wait *wait, struct samptrace_lock_event *event, u64 now)
{
	*event = (struct samptrace_lock_event){
		.header = { .type = SAMPTRACE_RECORD_LOCK_WAIT, .time = now },
		.task = wait->task,
		.key = wait->use.key,
		.address = wait->use.address,
		.duration = now > wait->start ? now - wait->start : 0,
		.weight = 1,
		.stack_weight = wait->state.stack_weight,
		.flags = wait->state.in_interrupt ? SAMPTRACE_LOCK_IN_INTERRUPT : 0,
	};
}

/* The ticks drift from the clock, and jump at a suspend. So go by the nearer of the start and now. */
static noinline u64 end_of_long_wait(const struct st_wait *wait, u64 length)
{
	u64 ago = st_ticks_to_ns(st_ticks() - wait->end.ticks, wait->scale);
	u64 most = max(st_now(), wait->start) - wait->start;

	return wait->start + (ago < length ? most - min(ago, most) : min(length, most));
}

/* A wait whose sleeps were not timed is of a type that never spins, or see ST_MAY_MISS_SLEEPS. */
static __always_inline u64 time_asleep(const struct st_wait *wait, u64 duration)
{
	u64 spun;

	if (!wait->state.has_slept || !wait->fell_asleep)
		return wait->state.has_slept ? duration : 0;
	spun = wait->fell_asleep - wait->began - wait->slept;
	if (wait->woken.ticks)
		spun += wait->end.ticks - wait->woken.ticks;
	spun = st_ticks_to_ns(spun, wait->scale);
	return spun < duration ? duration - spun : 0;
}

static __always_inline void add_to_row(struct samptrace_lock_total *row, u64 duration, bool aborted)
{
	if (unlikely(duration < row->wait_min || !(row->waits | row->aborted)))
		row->wait_min = duration;
	if (unlikely(duration > row->wait_max))
		row->wait_max = duration;
	row->wait_total += duration;
	if (unlikely(aborted))
		row->aborted++;
	else
		row->waits++;
}

/* Time before a reset is cut off, from the spinning first, since that comes first. */
static __always_inline void add_to_totals(struct st_wait *wait, u64 duration, u64 slept,
					  bool aborted)
{
	/* A CPU that has gone offline keeps its share. */
	struct samptrace_lock_total *row =
		st_row_is_current(&st_lock_table, wait->cpu, &wait->use.ref) ?
			st_row_open(wait->use.ref.row) :
			st_lock_row_begin(&wait->use, wait->cgroup);

	add_to_row(row, duration, aborted);
	if (wait->state.has_slept) {
		row->sleeps++;
		row->sleep_total += min(slept, duration);
	}
	st_row_end(&st_lock_table, row);
}

static noinline void send(unsigned int watch, const struct st_wait *wait, u64 end, u64 slept,
			  bool aborted)
{
	struct samptrace_wait_event event;
	struct samptrace_lock_event *lock = &event.lock;

	st_wait_describe(wait, lock, end);
	lock->flags |= (aborted ? SAMPTRACE_LOCK_ABORTED : 0) |
		       (wait->state.has_slept ? SAMPTRACE_LOCK_SLEPT : 0);
	event.spun = wait->state.has_slept ? lock->duration - slept : 0;
	if (lock->duration >= LONG_WAIT_NS)
		lock->stack_weight = 1;
	else if (lock->stack_weight)
		lock->stack_weight = st_weight_for(probe_for(wait, watch), watch,
						   lock->stack_weight, ST_ANY_WEIGHT);
	st_stream_write(watch, &lock->header, sizeof(event),
			&(struct st_stacks){ wait->frames,
					     lock->stack_weight ? wait->state.frame_count : 0 });
}

static __always_inline long error_of(const struct st_wait *wait)
{
	unsigned long result = wait->end.result;

	if (wait->returns == ST_RETURNS_POINTER)
		return IS_ERR_VALUE(result) ? result : 0;
	return wait->returns == ST_RETURNS_INT ? (int)result : 0;
}

static __always_inline void forget(struct st_wait *wait)
{
	WRITE_ONCE(wait->start, 0);
	/* Pairs with smp_rmb() in snapshot(): a copy that has any of the next wait is thrown away. */
	smp_wmb();
}

static noinline void count_in_general(struct st_wait *wait)
{
	unsigned int own = live_outputs(wait, wait->probe);
	unsigned int outputs = own | live_outputs(wait, SAMPTRACE_PROBE_WAIT);
	u64 since = st_totals_since(st_totals_in(own) ? wait->probe : SAMPTRACE_PROBE_WAIT);
	u64 length = st_ticks_to_ns(wait->end.ticks - wait->began, wait->scale);
	u64 end = likely(length < ST_BRIEF_NS) ? wait->start + length :
						 end_of_long_wait(wait, length);
	u64 slept = time_asleep(wait, end - wait->start);
	long error = error_of(wait);
	unsigned int watch;

	if (unlikely(READ_ONCE(wait->wanted)))
		st_wait_unwant(wait, wait->use.address);
	outputs &= ST_TO_TOTALS | wait->state.watches;
	if (unlikely(end < since))
		outputs = st_watches_in(outputs);
	if (unlikely(error == ST_NO_WAIT))
		outputs = 0;
	st_count_event(wait->probe, outputs);
	if (st_totals_in(outputs))
		add_to_totals(wait, end - max(wait->start, since), slept, error);
	st_for_each_output(watch, st_watches_in(outputs))
		send(watch, wait, end, slept, error);
	forget(wait);
}

/* The usual case calls nothing, and so saves no registers. */
void st_wait_count(struct st_wait *wait)
{
	u64 ticks = wait->end.ticks - wait->began, length = ticks * wait->scale >> ST_TICK_SHIFT;

	if (unlikely(!wait->state.plain || ticks > U32_MAX || length >= ST_BRIEF_NS ||
		     error_of(wait) || !st_row_is_local(&st_lock_table, &wait->use.ref))) {
		count_in_general(wait);
		return;
	}
	__this_cpu_inc(st_samplers[wait->probe].events);
	add_to_row(st_row_open(wait->use.ref.row), length, false);
	st_row_close(wait->use.ref.row);
	forget(wait);
}
