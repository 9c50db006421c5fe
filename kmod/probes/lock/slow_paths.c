// SPDX-License-Identifier: GPL-2.0
/*
 * The contention tracepoints miss a spinlock's first waiter, every waiter under virt_spin_lock(),
 * rwlock readers in interrupts, and rwsem writers that win by spinning. They know nothing of
 * sockets and pages, and their caller is several frames away. So the slow paths are wrapped,
 * and contention.c has only the locks that lack one.
 */
#include <linux/page-flags.h>
#include <net/sock.h>

#include "attach/hook_set.h"
#include "probes/lock/rt.h"
#include "probes/lock/sleep_wait.h"
#include "probes/lock/slow_paths.h"
#include "probes/lock/spin_wait.h"

#define HOOK(name, type, on_enter, ...)                                                  \
	{                                                                                \
		name, on_enter, st_wait_leave, SAMPTRACE_LOCK_##type, .unsampled = true, \
								      __VA_ARGS__        \
	}
#define SLEEPS(name, type, on_enter, ...) HOOK(name, type, on_enter, .sleeps = true, __VA_ARGS__)

static __maybe_unused bool spin_void(struct st_call *call)
{
	return st_spin_wait_enter(call, ST_RETURNS_NOTHING);
}

static __maybe_unused bool spin_int(struct st_call *call)
{
	return st_spin_wait_enter(call, ST_RETURNS_INT);
}

static struct st_hook rwlock_paths[] = {
#ifndef CONFIG_PREEMPT_RT
	HOOK("queued_read_lock_slowpath", RWLOCK_READ, spin_void),
	HOOK("queued_write_lock_slowpath", RWLOCK_WRITE, spin_void),
#endif
};

/* The spinlock inside an rwlock or an rtmutex is no second wait. */
static bool spin_unless_inner(struct st_call *call)
{
#ifdef CONFIG_PREEMPT_RT
	if (st_rt_is_inner(call))
		return false;
#else
	unsigned long from = st_return_address(call);

	if (st_hook_contains(&rwlock_paths[0], from) || st_hook_contains(&rwlock_paths[1], from))
		return false;
#endif
	return st_spin_wait_enter(call, ST_RETURNS_NOTHING);
}

static struct st_hook spinlock_paths[] = {
#ifdef CONFIG_PARAVIRT_SPINLOCKS
	HOOK("native_queued_spin_lock_slowpath", SPINLOCK, spin_unless_inner),
	HOOK("__pv_queued_spin_lock_slowpath", SPINLOCK, spin_unless_inner),
#else
	HOOK("queued_spin_lock_slowpath", SPINLOCK, spin_unless_inner),
#endif
#if ST_HAVE_RQSPINLOCK
	HOOK("resilient_queued_spin_lock_slowpath", RQSPINLOCK, spin_int, .kprobe_only = true),
#endif
};

static __always_inline bool sleep_for(struct st_call *call, unsigned long lock,
				      enum st_returns returns)
{
	struct st_wait *wait = st_sleep_wait_begin(call, lock, call->hook->kind, returns);

	return wait && st_wait_stamp_on_return(call, wait, &wait->end, !ST_MAY_MISS_SLEEPS);
}

static bool sleep_void(struct st_call *call)
{
	return sleep_for(call, call->args[0], ST_RETURNS_NOTHING);
}

static bool sleep_int(struct st_call *call)
{
	return sleep_for(call, call->args[0], ST_RETURNS_INT);
}

static __maybe_unused bool sleep_pointer(struct st_call *call)
{
	return sleep_for(call, call->args[0], ST_RETURNS_POINTER);
}

/* A writer comes this way too, from inside its own hook. */
static bool sleep_if_reader(struct st_call *call)
{
	return (u8)call->args[1] && sleep_void(call);
}

static bool sleep_for_socket(struct st_call *call)
{
	return sleep_for(call, call->args[0] + offsetof(struct sock, sk_lock), ST_RETURNS_NOTHING);
}

/* Its other use is to wait for writeback. Before folios, its first argument was the wait queue. */
static bool sleep_for_page(struct st_call *call)
{
	const unsigned long *args = call->args + !ST_HAVE_FOLIO_LOCK;

	return (int)args[1] == PG_locked && sleep_for(call, args[0], ST_RETURNS_INT);
}

static struct st_hook pi_futex[] __ro_after_init = { { "rt_mutex_wait_proxy_lock" } };

/* A PI futex is user space's lock, and may be waited for without end. */
static __maybe_unused bool sleep_unless_futex(struct st_call *call)
{
	return !st_hook_contains(pi_futex, st_return_address(call)) && sleep_int(call);
}

static struct st_hook sleep_paths[] = {
#if !defined(CONFIG_PREEMPT_RT) && \
	!(defined(CONFIG_DEBUG_LOCK_ALLOC) && ST_HAVE_CONTENTION_TRACEPOINTS)
	SLEEPS("__mutex_lock_slowpath", MUTEX, sleep_void),
	SLEEPS("__mutex_lock_interruptible_slowpath", MUTEX, sleep_int),
	SLEEPS("__mutex_lock_killable_slowpath", MUTEX, sleep_int),
	SLEEPS("__ww_mutex_lock_slowpath", MUTEX, sleep_int),
	SLEEPS("__ww_mutex_lock_interruptible_slowpath", MUTEX, sleep_int),
#endif
#ifndef CONFIG_PREEMPT_RT
	SLEEPS("rwsem_down_read_slowpath", RWSEM_READ, sleep_pointer),
	SLEEPS("rwsem_down_write_slowpath", RWSEM_WRITE, sleep_pointer),
#endif
#if !defined(CONFIG_PREEMPT_RT) && defined(CONFIG_RT_MUTEXES) && ST_HAVE_RT_MUTEX_BASE
	/* Its caller is inlined in some kernels. */
	SLEEPS("rt_mutex_slowlock_block", RTMUTEX, sleep_unless_futex,
	       .clone = "rt_mutex_slowlock_block.constprop.0"),
#elif !defined(CONFIG_PREEMPT_RT) && defined(CONFIG_RT_MUTEXES)
	SLEEPS("rt_mutex_slowlock", RTMUTEX, sleep_int, .clone = "rt_mutex_slowlock.constprop.0"),
#endif
	SLEEPS("__down", SEMAPHORE, sleep_void),
	SLEEPS("__down_killable", SEMAPHORE, sleep_int),
	SLEEPS("__down_timeout", SEMAPHORE, sleep_int),
	/* Drivers' threads wait for work in this one. */
	SLEEPS("__down_interruptible", SEMAPHORE, sleep_int, .kprobe_only = true),
	SLEEPS("percpu_rwsem_wait", PCPU_SEM_READ, sleep_if_reader),
	/* It has no fast path: a writer waits for a grace period, and then for the readers. */
	SLEEPS("percpu_down_write", PCPU_SEM_WRITE, sleep_void),
	SLEEPS("__lock_sock", SOCKET, sleep_for_socket),
	SLEEPS(ST_HAVE_FOLIO_LOCK ? "folio_wait_bit_common" : "wait_on_page_bit_common", PAGE,
	       sleep_for_page, .kprobe_only = true),
	SLEEPS("out_of_line_wait_on_bit_lock", BIT, sleep_int),
};

struct st_hook_set st_spinlock_paths = ST_HOOK_SET(spinlock_paths);
struct st_hook_set st_rwlock_paths = ST_HOOK_SET(rwlock_paths);
struct st_hook_set st_sleep_paths = ST_HOOK_SET(sleep_paths);

int __init st_slow_paths_init(void)
{
	struct st_hook_set futex = ST_HOOK_SET(pi_futex);
	int error = st_hooks_resolve(&st_spinlock_paths, SAMPTRACE_PROBE_SPINLOCK)     ?:
			    st_hooks_resolve(&st_rwlock_paths, SAMPTRACE_PROBE_RWLOCK) ?:
			    st_hooks_resolve(&st_sleep_paths, 0)		       ?:
			    st_hooks_resolve(&futex, 0);
	struct st_hook *hook;

	for_each_hook(hook, &st_sleep_paths)
		hook->probe = st_lock_probes[hook->kind];
	return error;
}
