// SPDX-License-Identifier: GPL-2.0
/*
 * The contention tracepoints miss a spinlock's first waiter, every waiter under
 * virt_spin_lock(), rwlock readers in interrupts, and rwsem writers that win by
 * spinning. For per-CPU rwsem writers they differ between kernels. Those slow
 * paths are wrapped; the tracepoints serve the rest.
 */
#include <trace/events/lock.h>

#include "caller.h"
#include "contention.h"
#include "hold.h"
#include "spin_wait.h"
#include "wait.h"
#include "wait_slots.h"

/* Beside a wait this long, unwinding afterwards adds little to the critical section. */
#define LONG_WAIT_NS (100 * NSEC_PER_USEC)

unsigned long st_wait_marks[1 << ST_MARK_BITS];

static const u8 probes_by_type[SAMPTRACE_LOCK_TYPES] = {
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
};

/* A writer's wait is ended by a wrapper. On PREEMPT_RT a tracepoint can begin it. */
static bool is_writer(enum samptrace_lock_type type)
{
	return type == SAMPTRACE_LOCK_RWLOCK_WRITE || type == SAMPTRACE_LOCK_RWSEM_WRITE ||
	       type == SAMPTRACE_LOCK_PCPU_SEM_WRITE;
}

void st_wait_begin(struct st_wait *wait, unsigned long lock, enum samptrace_lock_type type,
		   const struct st_call *call, unsigned int outputs, const struct st_instant *since)
{
	struct st_instant start = since ? *since : st_instant_now();
	enum samptrace_probe probe = probes_by_type[type];
	struct st_sampler *sampler = st_sampler(probe);

	wait->start_cycles = start.cycles;
	wait->cycle_scale = st_cycle_scale();
	WRITE_ONCE(wait->start, 0);
	smp_wmb();
	wait->release_ticket = 0;
	if (static_branch_unlikely(&st_holding) && (outputs & ST_TO_STREAM))
		wait->release_ticket = st_releases_want(lock);
	st_lock_prepare(&wait->use, lock, type, call, outputs);
	st_describe_task(&wait->task, current);
	wait->cpu = smp_processor_id();
	wait->switches = current->nvcsw;
	wait->probe = probe;
	wait->paused = false;
	wait->inner_ends = 0;
	wait->in_interrupt = !in_task();
	wait->stack_weight = outputs & ST_TO_STREAM ? st_sample_one_in(sampler, sampler->rate) : 0;
	wait->frame_count =
		wait->stack_weight ? st_stack_from(call, wait->use.key.caller, wait->frames) : 0;
	smp_store_release(&wait->start, start.ns);
}

static __always_inline void add_to_totals(struct st_wait *wait, u64 now, u32 flags)
{
	u64 start = max(wait->start, READ_ONCE(st_routes[wait->probe].totals_since));
	struct samptrace_lock_total *row = st_lock_row_begin(&wait->use);

	st_wait_add(row, max(now, start) - start, flags);
	st_row_end(row);
}

static noinline void send(struct st_wait *wait, u64 now, u32 flags)
{
	struct st_stacks stacks = { wait->frames, wait->frame_count };
	struct samptrace_lock_event event;

	st_wait_describe(wait, &event, now);
	event.flags |= flags;
	if (event.duration >= LONG_WAIT_NS) {
		event.stack_weight = 1;
		if (!stacks.count)
			stacks.count = st_stack_from(NULL, wait->use.key.caller, wait->frames);
	}
	st_stream_write(&event.header, sizeof(event), &stacks);
}

/* A record needs the clock itself. So does a long wait, which a suspend may have cut across. */
static __always_inline u64 time_of_end(const struct st_wait *wait, unsigned int outputs)
{
	u64 cycles = get_cycles() - wait->start_cycles;

	if (likely(outputs == ST_TO_TOTALS && wait->cycle_scale && cycles <= S32_MAX))
		return wait->start + (cycles * wait->cycle_scale >> ST_CYCLE_SHIFT);
	return st_now();
}

void st_wait_end(struct st_wait *wait, bool aborted)
{
	unsigned int outputs = st_outputs(wait->probe);
	u32 flags = aborted ? SAMPTRACE_LOCK_ABORTED : 0;
	u64 now = time_of_end(wait, outputs);

	if (static_branch_unlikely(&st_holding))
		st_releases_unwant(wait->use.address, wait->release_ticket);
	if (unlikely(!outputs || st_wait_is_stale(wait)))
		return;
	if (current->nvcsw != wait->switches)
		flags |= SAMPTRACE_LOCK_SLEPT;
	st_wait_leave_mark(wait->use.address);
	__this_cpu_inc(st_samplers[wait->probe].events);
	if (outputs & ST_TO_TOTALS)
		add_to_totals(wait, now, flags);
	if (outputs & ST_TO_STREAM)
		send(wait, now, flags);
}

static bool begin_sleep(unsigned long lock, enum samptrace_lock_type type,
			const struct st_call *call, const struct st_instant *since)
{
	enum samptrace_probe probe = probes_by_type[type];
	unsigned int outputs = st_outputs(probe);
	struct st_wait *wait;

	if (!outputs)
		return false;
	wait = st_sleep_slot_find(lock, false);
	/* Only a writer pauses, so this one's call was not wrapped, and has returned. */
	if (wait && wait->paused && wait->use.key.type != type)
		st_sleep_wait_abandon(lock);
	/* A mutex announces each turn between spinning and sleeping. */
	wait = st_sleep_slot_find(lock, false);
	if (wait && !st_wait_is_stale(wait)) {
		wait->paused = false;
		return true;
	}
	wait = wait ?: st_sleep_slot_claim();
	if (wait)
		st_wait_begin(wait, lock, type, call, outputs, since);
	else
		st_count_missed(probe);
	return wait;
}

void st_sleep_wait_end(unsigned long lock, bool aborted)
{
	struct st_wait *wait = st_sleep_slot_find(lock, false);

	if (wait) {
		st_wait_end(wait, aborted);
		st_sleep_slot_release(wait);
	}
}

void st_sleep_wait_abandon(unsigned long lock)
{
	struct st_wait *wait = st_sleep_slot_find(lock, false);

	if (wait) {
		st_releases_unwant(wait->use.address, wait->release_ticket);
		st_sleep_slot_release(wait);
	}
}

bool st_sleep_wait_enter(struct st_call *call)
{
	return begin_sleep(call->args[0], call->hook->kind, call, NULL);
}

void st_sleep_wait_leave(struct st_call *call)
{
	st_sleep_wait_end(call->args[0], IS_ERR_VALUE(call->result));
}

void st_sleep_wait_leave_void(struct st_call *call)
{
	st_sleep_wait_end(call->args[0], false);
}

/* A semaphore and an rtmutex start with a spinlock, whose end event has their address. */
static void expect_inner_end(unsigned long lock)
{
	struct st_wait *wait = st_sleep_slot_find(lock, false);

	if (wait)
		wait->inner_ends++;
}

static void on_contention_begin(void *data, void *lock, unsigned int kind)
{
	bool walks_stack = IS_ENABLED(CONFIG_PREEMPT_RT) && (kind & LCB_F_RT);
	unsigned long address = (unsigned long)lock, flags;
	struct st_instant since;
	int type;

	if (st_spins_for(lock) || st_contention_is_spurious(address, kind) ||
	    !st_handler_begin(&flags))
		return;
	if (walks_stack)
		since = st_instant_now();
	type = st_contention_type(&address, kind);
	if (type < 0)
		expect_inner_end(address);
	else if (!is_writer(type) ||
		 (IS_ENABLED(CONFIG_PREEMPT_RT) && type != SAMPTRACE_LOCK_PCPU_SEM_WRITE))
		begin_sleep(address, type, NULL, walks_stack ? &since : NULL);
	st_handler_end(flags);
}

static noinline void end_sleep(void *data, void *lock, int error)
{
	struct st_wait *wait;
	unsigned long flags;

	if (!st_handler_begin(&flags))
		return;
	wait = st_sleep_slot_find((unsigned long)lock, false);
	if (wait && wait->inner_ends) {
		wait->inner_ends--;
	} else if (wait && is_writer(wait->use.key.type)) {
		wait->paused = true;
	} else if (wait) {
		st_wait_end(wait, error);
		st_sleep_slot_release(wait);
	}
	st_handler_end(flags);
}

/* It does not tell the type, so spinning locks come here too. */
static void on_contention_end(void *data, void *lock, int error)
{
	if (!st_spins_for(lock))
		end_sleep(data, lock, error);
}

/* The task waits during the other callbacks too, and they may walk the stack. */
struct st_tracepoint st_contention_begin = { "contention_begin", on_contention_begin,
					     .early = true };
struct st_tracepoint st_contention_end = { "contention_end", on_contention_end };
