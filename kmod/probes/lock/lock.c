// SPDX-License-Identifier: GPL-2.0
/* The lock probes: the functions that take each type of lock, and what else each needs. */
#include "attach/hook_set.h"
#include "base/compat.h"
#include "core/caller.h"
#include "probes/lock/contention.h"
#include "probes/lock/rt.h"
#include "probes/lock/run_time.h"
#include "probes/lock/sample.h"
#include "probes/lock/self_test.h"
#include "probes/lock/sleep_wait.h"
#include "probes/lock/slow_paths.h"
#include "probes/lock/spin_wait.h"
#include "probes/lock/sweep.h"
#include "probes/lock/waiting.h"

#define HOOK(name, type, on_enter, on_leave, ...)                            \
	{                                                                    \
		name, on_enter, on_leave, SAMPTRACE_LOCK_##type, __VA_ARGS__ \
	}
#define SPINS(name, type, ...) HOOK(name, type, st_spinner_enter, st_spinner_acquired, __VA_ARGS__)
#define TRIES(name, type, ...) \
	HOOK(name, type, st_trier_enter, st_trier_acquired_if_true, __VA_ARGS__)
#define SLEEPS(name, type) HOOK(name, type, st_sleeper_enter, st_sleeper_acquired, .sleeps = true)
#define SLEEPS_OR_FAILS(name, type) \
	HOOK(name, type, st_sleeper_enter, st_sleeper_acquired_if_zero, .sleeps = true)
#define RT_WRITES(name, type) \
	HOOK(name, type, st_rt_writer_enter, st_rt_writer_leave, .sleeps = true)
#define RT_WRITES_OR_FAILS(name, type) \
	HOOK(name, type, st_rt_writer_enter, st_rt_writer_leave_if_zero, .sleeps = true)

static struct st_hook rtmutex_entries[] = {
#ifdef CONFIG_PREEMPT_RT
#ifdef CONFIG_DEBUG_LOCK_ALLOC
	{ "rt_mutex_lock_nested", st_rt_note_rtmutex, .unsampled = true },
	{ "_rt_mutex_lock_nest_lock", st_rt_note_rtmutex, .unsampled = true },
#else
	{ "rt_mutex_lock", st_rt_note_rtmutex, .unsampled = true },
#endif
	{ "rt_mutex_lock_interruptible", st_rt_note_rtmutex, .unsampled = true },
	{ "rt_mutex_lock_killable", st_rt_note_rtmutex, .unsampled = true },
#endif
};

static struct st_hook_set rtmutex_notes = ST_HOOK_SET(rtmutex_entries);

static int __init init_family(void)
{
	int error = st_rt_init()						    ?:
			    st_slow_paths_init()				    ?:
			    st_sleeps_init()					    ?:
			    st_hooks_resolve(&rtmutex_notes, SAMPTRACE_PROBE_MUTEX) ?:
			    st_lock_class_init();

	if (error)
		return error;
	st_sleep_slots_init();
	st_sweep_init();
	error = st_spin_slots_init();
	if (error)
		st_lock_class_exit();
	return error;
}

static void exit_family(void)
{
	st_sweep_exit();
	st_sleep_slots_exit();
	st_spin_slots_exit();
	st_lock_class_exit();
}

static void watch_started(unsigned int watch)
{
	st_waits_join_watch(watch);
	st_run_times_start(watch);
}

static void watch_ending(unsigned int watch)
{
	st_run_times_end(watch);
	st_waits_catch_up();
}

/* All the probes here share these. Only __init code calls .init, which is what __refconst says. */
static const struct st_probe_ops ops __refconst = {
	.init = init_family,
	.exit = exit_family,
	.prepare = st_run_times_prepare,
	.drop = st_run_times_drop,
	.watch_started = watch_started,
	.watch_ending = watch_ending,
	.snapshot = st_waiting_snapshot,
	.catch_up = st_waits_catch_up,
	.rerouted = st_waits_rerouted,
};

/* Of a set of entry points, a sample of the calls is taken. */
#define SAMPLED(entries) ST_HOOK_SET(entries, .gate = ST_GATE_COUNTDOWN)

#define LOCK_PROBE(name, sets, ...)                                      \
	ST_DEFINE_PROBE(name, &st_lock_table, ST_SETS sets, .ops = &ops, \
			.self_test = st_lock_self_test, __VA_ARGS__)

/* For a probe with locks that sleep. Further arguments are more shared sets. */
#define SLEEPERS(on_open, ...) \
	.open = on_open, ST_CONTENTION_TRACEPOINTS, ST_SHARED(&st_sleeps, __VA_ARGS__)

/* Where the fast path is inlined, only the slow paths are left to hook. */
#define INLINED_PROBE(name, slow_paths, option)                                    \
	ST_DEFINE_PROBE(name, &st_lock_table, ST_SHARED(&slow_paths), .ops = &ops, \
			.waits_only = "this kernel inlines " #name "s (" #option ")")

ST_DEFINE_PROBE(wait, &st_lock_table, .covers = SAMPTRACE_LOCK_PROBES, .ops = &ops,
		SLEEPERS(st_sleep_slots_open, &st_spinlock_paths, &st_rwlock_paths, &st_sleep_paths,
			 &rtmutex_notes));

#ifdef CONFIG_PREEMPT_RT
static struct st_hook rwlock_entries[] = {
	SLEEPS("rt_read_lock", RWLOCK_READ),
	TRIES("rt_read_trylock", RWLOCK_READ, .sleeps = true),
	TRIES("rt_write_trylock", RWLOCK_WRITE, .sleeps = true),
};

static struct st_hook rwlock_writers[] = {
	RT_WRITES("rt_write_lock", RWLOCK_WRITE),
#ifdef CONFIG_DEBUG_LOCK_ALLOC
	RT_WRITES("rt_write_lock_nested", RWLOCK_WRITE),
#endif
};

LOCK_PROBE(rwlock, (SAMPLED(rwlock_entries), ST_HOOK_SET(rwlock_writers)),
	   SLEEPERS(st_sleep_slots_open));
#elif defined(CONFIG_INLINE_READ_LOCK)
INLINED_PROBE(rwlock, st_rwlock_paths, CONFIG_INLINE_READ_LOCK);
#else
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

LOCK_PROBE(rwlock, (SAMPLED(rwlock_entries)), ST_SHARED(&st_rwlock_paths));
#endif

#ifdef CONFIG_INLINE_SPIN_LOCK
INLINED_PROBE(spinlock, st_spinlock_paths, CONFIG_INLINE_SPIN_LOCK);
#else
static struct st_hook spinlock_entries[] = {
	SPINS("_raw_spin_lock", SPINLOCK),
	SPINS("_raw_spin_lock_bh", SPINLOCK),
	SPINS("_raw_spin_lock_irq", SPINLOCK),
	SPINS("_raw_spin_lock_irqsave", SPINLOCK),
	TRIES("_raw_spin_trylock", SPINLOCK),
	TRIES("_raw_spin_trylock_bh", SPINLOCK),
#ifdef raw_spin_lock_irq_disable
	SPINS("_raw_spin_lock_irq_disable", SPINLOCK),
#endif
#ifdef CONFIG_DEBUG_LOCK_ALLOC
	SPINS("_raw_spin_lock_nested", SPINLOCK),
	SPINS("_raw_spin_lock_irqsave_nested", SPINLOCK),
	SPINS("_raw_spin_lock_nest_lock", SPINLOCK),
#endif
#ifdef CONFIG_PREEMPT_RT
	SLEEPS("rt_spin_lock", SPINLOCK),
	TRIES("rt_spin_trylock", SPINLOCK, .sleeps = true),
	TRIES("rt_spin_trylock_bh", SPINLOCK, .sleeps = true),
#endif
#if defined(CONFIG_PREEMPT_RT) && defined(CONFIG_DEBUG_LOCK_ALLOC)
	SLEEPS("rt_spin_lock_nested", SPINLOCK),
	SLEEPS("rt_spin_lock_nest_lock", SPINLOCK),
#endif
};

#ifdef CONFIG_PREEMPT_RT
LOCK_PROBE(spinlock, (SAMPLED(spinlock_entries)),
	   SLEEPERS(st_sleep_slots_open, &st_spinlock_paths));
#else
LOCK_PROBE(spinlock, (SAMPLED(spinlock_entries)), ST_SHARED(&st_spinlock_paths));
#endif
#endif

/*
 * mutex_lock_io() is mutex_lock(), and ww_mutex_trylock() without a context is
 * mutex_trylock(). Where the compiler left a call, the function called counts it.
 */
static bool io_lock_delegates __read_mostly, ww_trylock_delegates __read_mostly;

static bool enter_io_lock(struct st_call *call)
{
	return st_sleeper_enter_unless(call, io_lock_delegates);
}

static bool enter_ww_trylock(struct st_call *call)
{
	return st_sleeper_enter_unless(call, !call->args[1] && ww_trylock_delegates);
}

enum {
	PLAIN_LOCK,
	IO_LOCK,
	PLAIN_TRYLOCK,
	WW_TRYLOCK
};

static struct st_hook mutex_entries[] = {
#ifdef CONFIG_DEBUG_LOCK_ALLOC
	[PLAIN_LOCK] = SLEEPS("mutex_lock_nested", MUTEX),
	[IO_LOCK] = HOOK("mutex_lock_io_nested", MUTEX, enter_io_lock, st_sleeper_acquired,
			 .sleeps = true),
	[PLAIN_TRYLOCK] = TRIES(ST_LOCKDEP_MUTEX_TRYLOCK, MUTEX),
#else
	[PLAIN_LOCK] = SLEEPS("mutex_lock", MUTEX),
	[IO_LOCK] =
		HOOK("mutex_lock_io", MUTEX, enter_io_lock, st_sleeper_acquired, .sleeps = true),
	[PLAIN_TRYLOCK] = TRIES("mutex_trylock", MUTEX),
#endif
	[WW_TRYLOCK] = HOOK("ww_mutex_trylock", MUTEX, enter_ww_trylock, st_trier_acquired_if_true,
			    .optional = !ST_HAVE_WW_MUTEX_TRYLOCK),
	SLEEPS_OR_FAILS("ww_mutex_lock", MUTEX),
	SLEEPS_OR_FAILS("ww_mutex_lock_interruptible", MUTEX),
#ifdef CONFIG_DEBUG_LOCK_ALLOC
	SLEEPS("_mutex_lock_nest_lock", MUTEX),
	SLEEPS_OR_FAILS("mutex_lock_interruptible_nested", MUTEX),
	SLEEPS_OR_FAILS(ST_LOCKDEP_MUTEX_KILLABLE, MUTEX),
#else
	SLEEPS_OR_FAILS("mutex_lock_interruptible", MUTEX),
	SLEEPS_OR_FAILS("mutex_lock_killable", MUTEX),
#endif
};

static int open_mutex_probe(void)
{
	io_lock_delegates = st_hook_calls(&mutex_entries[IO_LOCK], &mutex_entries[PLAIN_LOCK]);
	ww_trylock_delegates =
		st_hook_calls(&mutex_entries[WW_TRYLOCK], &mutex_entries[PLAIN_TRYLOCK]);
	return st_sleep_slots_open();
}

LOCK_PROBE(mutex, (SAMPLED(mutex_entries)),
	   SLEEPERS(open_mutex_probe, &st_sleep_paths, &rtmutex_notes));

static struct st_hook rwsem_entries[] = {
	SLEEPS("down_read", RWSEM_READ),
#if ST_HAVE_DOWN_READ_INTERRUPTIBLE
	SLEEPS_OR_FAILS("down_read_interruptible", RWSEM_READ),
#endif
	SLEEPS_OR_FAILS("down_read_killable", RWSEM_READ),
	TRIES("down_read_trylock", RWSEM_READ),
	TRIES("down_write_trylock", RWSEM_WRITE),
#ifdef CONFIG_DEBUG_LOCK_ALLOC
	SLEEPS("down_read_nested", RWSEM_READ),
	SLEEPS("down_read_non_owner", RWSEM_READ),
	SLEEPS_OR_FAILS("down_read_killable_nested", RWSEM_READ),
#endif
#ifndef CONFIG_PREEMPT_RT
	SLEEPS("down_write", RWSEM_WRITE),
	SLEEPS_OR_FAILS("down_write_killable", RWSEM_WRITE),
#endif
#if !defined(CONFIG_PREEMPT_RT) && defined(CONFIG_DEBUG_LOCK_ALLOC)
	SLEEPS("down_write_nested", RWSEM_WRITE),
	SLEEPS("_down_write_nest_lock", RWSEM_WRITE),
	SLEEPS_OR_FAILS("down_write_killable_nested", RWSEM_WRITE),
#endif
};

static struct st_hook rwsem_writers[] = {
#ifdef CONFIG_PREEMPT_RT
	RT_WRITES("down_write", RWSEM_WRITE),
	RT_WRITES_OR_FAILS("down_write_killable", RWSEM_WRITE),
#endif
#if defined(CONFIG_PREEMPT_RT) && defined(CONFIG_DEBUG_LOCK_ALLOC)
	RT_WRITES("down_write_nested", RWSEM_WRITE),
	RT_WRITES("_down_write_nest_lock", RWSEM_WRITE),
	RT_WRITES_OR_FAILS("down_write_killable_nested", RWSEM_WRITE),
#endif
};

LOCK_PROBE(rwsem, (SAMPLED(rwsem_entries), ST_HOOK_SET(rwsem_writers)),
	   SLEEPERS(st_sleep_slots_open, &st_sleep_paths));
