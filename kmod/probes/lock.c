// SPDX-License-Identifier: GPL-2.0
/*
 * The lock probes. Acquisitions are all the waits, plus the weights of sampled
 * calls that got the lock without one. A sampled call is wrapped, so that this
 * is known and not guessed from the lock word.
 */
#include "arch.h"
#include "caller.h"
#include "hold.h"
#include "lock_totals.h"
#include "probes.h"
#include "wait.h"
#include "wait_slots.h"

struct sample {
	struct st_lock_use use;
	u32 weight;
};

static bool take_sample(struct st_call *call, u32 weight)
{
	struct sample *sample = st_call_data(call, struct sample);
	unsigned int outputs = st_outputs(call->hook->probe);

	if (!weight || !outputs)
		return false;
	sample->weight = weight;
	st_lock_prepare(&sample->use, call->args[0], call->hook->kind, call, outputs);
	/* An earlier call, which was not sampled, may have left one. */
	st_wait_take_mark(call->args[0]);
	return true;
}

static u32 draw(const struct st_call *call)
{
	return st_sample_countdown(st_sampler(call->hook->probe), call->expired);
}

static bool enter(struct st_call *call)
{
	return take_sample(call, draw(call));
}

static noinline void send(const struct sample *sample)
{
	struct samptrace_lock_event event = {
		.header = { .type = SAMPTRACE_RECORD_LOCK_SAMPLE, .time = st_now() },
		.key = sample->use.key,
		.address = sample->use.address,
		.weight = sample->weight,
		.flags = in_task() ? 0 : SAMPTRACE_LOCK_IN_INTERRUPT,
	};
	u64 frames[SAMPTRACE_MAX_FRAMES];
	struct st_stacks stacks = { frames };

	st_describe_task(&event.task, current);
	if (st_stream_options.sample_stacks) {
		stacks.count = st_stack_from(event.key.caller, frames);
		event.stack_weight = event.weight;
	}
	st_stream_write(&event.header, sizeof(event), &stacks);
}

static void count_uncontended(struct sample *sample, enum samptrace_probe probe)
{
	unsigned int outputs = st_outputs(probe);

	if (outputs)
		__this_cpu_inc(st_samplers[probe].events);
	if (outputs & ST_TO_TOTALS) {
		struct samptrace_lock_total *row = st_lock_row_begin(&sample->use);

		st_sum_add(&row->uncontended, sample->weight, 1);
		st_row_end(row);
	}
	if (outputs & ST_TO_STREAM)
		send(sample);
}

/* Runs with the lock held. A hold is timed from last, to leave our own time out of it. */
static void acquired(struct st_call *call)
{
	struct sample *sample = st_call_data(call, struct sample);

	if (!st_wait_take_mark(sample->use.address))
		count_uncontended(sample, call->hook->probe);
	if (static_branch_unlikely(&st_holding))
		st_hold_begin(&sample->use, sample->weight);
}

static void acquired_if_true(struct st_call *call)
{
	if ((int)call->result)
		acquired(call);
}

static void acquired_if_zero(struct st_call *call)
{
	if (!(int)call->result)
		acquired(call);
}

#define ENTRY_HOOK(name, type, on_enter, on_leave, ...)                      \
	{                                                                    \
		name, on_enter, on_leave, SAMPTRACE_LOCK_##type, __VA_ARGS__ \
	}
#define SPINS(name, type, ...) ENTRY_HOOK(name, type, enter, acquired, __VA_ARGS__)
#define TRIES(name, type) ENTRY_HOOK(name, type, enter, acquired_if_true)
#define SLEEPS(name, type) ENTRY_HOOK(name, type, enter, acquired, .sleeps = true)
#define SLEEPS_OR_FAILS(name, type) ENTRY_HOOK(name, type, enter, acquired_if_zero, .sleeps = true)

static struct st_hook rwlock_entries[] = {
	SPINS("_raw_read_lock", RWLOCK_READ),
	SPINS("_raw_read_lock_bh", RWLOCK_READ),
	SPINS("_raw_read_lock_irq", RWLOCK_READ),
	SPINS("_raw_read_lock_irqsave", RWLOCK_READ),
	TRIES("_raw_read_trylock", RWLOCK_READ),
	SPINS("_raw_write_lock", RWLOCK_WRITE),
	SPINS("_raw_write_lock_bh", RWLOCK_WRITE),
	SPINS("_raw_write_lock_irq", RWLOCK_WRITE),
	SPINS("_raw_write_lock_irqsave", RWLOCK_WRITE),
	SPINS("_raw_write_lock_nested", RWLOCK_WRITE, .optional = true),
	TRIES("_raw_write_trylock", RWLOCK_WRITE),
};

static struct st_hook rwlock_slow_paths[] = {
	{ "queued_read_lock_slowpath", st_spin_wait_enter, st_spin_wait_leave,
	  SAMPTRACE_LOCK_RWLOCK_READ },
	{ "queued_write_lock_slowpath", st_spin_wait_enter, st_spin_wait_leave,
	  SAMPTRACE_LOCK_RWLOCK_WRITE },
};

struct st_probe st_rwlock_probe = {
	.sets = { ST_HOOK_SET(rwlock_entries, .gate = ST_GATE_COUNTDOWN),
		  ST_HOOK_SET(rwlock_slow_paths) },
	.table = &st_lock_table,
};

/* An rwlock's waiters queue on a spinlock inside it, which is no second wait. */
static bool enter_spin_wait(struct st_call *call)
{
	unsigned long from = st_return_address(call);

	return !st_hook_contains(&rwlock_slow_paths[0], from) &&
	       !st_hook_contains(&rwlock_slow_paths[1], from) && st_spin_wait_enter(call);
}

static struct st_hook spinlock_entries[] = {
	SPINS("_raw_spin_lock", SPINLOCK),     SPINS("_raw_spin_lock_bh", SPINLOCK),
	SPINS("_raw_spin_lock_irq", SPINLOCK), SPINS("_raw_spin_lock_irqsave", SPINLOCK),
	TRIES("_raw_spin_trylock", SPINLOCK),  TRIES("_raw_spin_trylock_bh", SPINLOCK),
};

static struct st_hook spinlock_slow_paths[] = {
#ifdef CONFIG_PARAVIRT_SPINLOCKS
	{ "native_queued_spin_lock_slowpath", enter_spin_wait, st_spin_wait_leave },
	{ "__pv_queued_spin_lock_slowpath", enter_spin_wait, st_spin_wait_leave },
#else
	{ "queued_spin_lock_slowpath", enter_spin_wait, st_spin_wait_leave },
#endif
};

struct st_probe st_spinlock_probe = {
	.sets = { ST_HOOK_SET(spinlock_entries, .gate = ST_GATE_COUNTDOWN),
		  ST_HOOK_SET(spinlock_slow_paths) },
	.table = &st_lock_table,
};

/*
 * mutex_lock_io() is mutex_lock(), and ww_mutex_trylock() without a context is
 * mutex_trylock(). Where the compiler left a call, the function called counts it.
 */
static bool io_lock_delegates __read_mostly, ww_trylock_delegates __read_mostly;

static bool enter_io_lock(struct st_call *call)
{
	u32 weight = draw(call);

	return !io_lock_delegates && take_sample(call, weight);
}

static bool enter_ww_trylock(struct st_call *call)
{
	u32 weight = draw(call);

	return (call->args[1] || !ww_trylock_delegates) && take_sample(call, weight);
}

enum {
	PLAIN_LOCK,
	IO_LOCK,
	PLAIN_TRYLOCK,
	WW_TRYLOCK
};

static struct st_hook mutex_entries[] = {
	[PLAIN_LOCK] = SLEEPS("mutex_lock", MUTEX),
	[IO_LOCK] = ENTRY_HOOK("mutex_lock_io", MUTEX, enter_io_lock, acquired, .sleeps = true),
	[PLAIN_TRYLOCK] = TRIES("mutex_trylock", MUTEX),
	[WW_TRYLOCK] = ENTRY_HOOK("ww_mutex_trylock", MUTEX, enter_ww_trylock, acquired_if_true),
	SLEEPS_OR_FAILS("mutex_lock_interruptible", MUTEX),
	SLEEPS_OR_FAILS("mutex_lock_killable", MUTEX),
	SLEEPS_OR_FAILS("ww_mutex_lock", MUTEX),
	SLEEPS_OR_FAILS("ww_mutex_lock_interruptible", MUTEX),
};

static int open_mutex_probe(void)
{
	io_lock_delegates = st_arch_calls(&mutex_entries[IO_LOCK], &mutex_entries[PLAIN_LOCK]);
	ww_trylock_delegates =
		st_arch_calls(&mutex_entries[WW_TRYLOCK], &mutex_entries[PLAIN_TRYLOCK]);
	return st_sleep_slots_get();
}

/* The end comes first, so that every begin is followed by one. */
struct st_probe st_mutex_probe = {
	.sets = { ST_HOOK_SET(mutex_entries, .gate = ST_GATE_COUNTDOWN) },
	.tracepoints = { &st_contention_end, &st_contention_begin },
	.table = &st_lock_table,
	.open = open_mutex_probe,
	.close = st_sleep_slots_put,
};

static struct st_hook rwsem_entries[] = {
	SLEEPS("down_read", RWSEM_READ),
	SLEEPS_OR_FAILS("down_read_interruptible", RWSEM_READ),
	SLEEPS_OR_FAILS("down_read_killable", RWSEM_READ),
	TRIES("down_read_trylock", RWSEM_READ),
	SLEEPS("down_write", RWSEM_WRITE),
	SLEEPS_OR_FAILS("down_write_killable", RWSEM_WRITE),
	TRIES("down_write_trylock", RWSEM_WRITE),
};

static struct st_hook rwsem_slow_paths[] = {
	{ "rwsem_down_write_slowpath", st_sleep_wait_enter, st_sleep_wait_leave,
	  SAMPTRACE_LOCK_RWSEM_WRITE, .sleeps = true },
	/* It has no fast path: a writer waits for a grace period, and then for the readers. */
	{ "percpu_down_write", st_sleep_wait_enter, st_sleep_wait_leave_void,
	  SAMPTRACE_LOCK_PCPU_SEM_WRITE, .sleeps = true },
};

struct st_probe st_rwsem_probe = {
	.sets = { ST_HOOK_SET(rwsem_entries, .gate = ST_GATE_COUNTDOWN),
		  ST_HOOK_SET(rwsem_slow_paths) },
	.tracepoints = { &st_contention_end, &st_contention_begin },
	.table = &st_lock_table,
	.open = st_sleep_slots_get,
	.close = st_sleep_slots_put,
};
