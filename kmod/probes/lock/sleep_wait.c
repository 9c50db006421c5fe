// SPDX-License-Identifier: GPL-2.0
#include <linux/percpu-rwsem.h>
#include <linux/rtmutex.h>
#include <linux/semaphore.h>
#include <net/sock.h>

#include "attach/direct.h"
#include "attach/hook_set.h"
#include "probes/lock/sleep_wait.h"

/* Of the types that have spinlocks in them. */
static const u16 lock_sizes[SAMPTRACE_LOCK_TYPES] = {
#ifdef CONFIG_PREEMPT_RT
	[SAMPTRACE_LOCK_SPINLOCK] = sizeof(spinlock_t),
	[SAMPTRACE_LOCK_RWLOCK_READ] = sizeof(rwlock_t),
	[SAMPTRACE_LOCK_RWLOCK_WRITE] = sizeof(rwlock_t),
#endif
	[SAMPTRACE_LOCK_MUTEX] = sizeof(struct mutex),
	[SAMPTRACE_LOCK_RWSEM_READ] = sizeof(struct rw_semaphore),
	[SAMPTRACE_LOCK_RWSEM_WRITE] = sizeof(struct rw_semaphore),
	[SAMPTRACE_LOCK_RTMUTEX] = sizeof(struct rt_mutex_base),
	[SAMPTRACE_LOCK_SEMAPHORE] = sizeof(struct semaphore),
	[SAMPTRACE_LOCK_PCPU_SEM_READ] = sizeof(struct percpu_rw_semaphore),
	[SAMPTRACE_LOCK_PCPU_SEM_WRITE] = sizeof(struct percpu_rw_semaphore),
	[SAMPTRACE_LOCK_SOCKET] = sizeof(socket_lock_t),
};

bool st_sleep_wait_search_around(unsigned long address)
{
	const struct st_wait *wait;

	for_each_slot_near(wait, current)
	{
		if (st_wait_goes_on(wait, current) &&
		    address - wait->use.address < lock_sizes[wait->use.key.type])
			return true;
	}
	return false;
}

bool st_sleep_wait_claim(unsigned long lock, u64 since)
{
	struct st_wait *wait;

	for_each_slot_near(wait, current)
	{
		if (st_wait_claim(wait, lock, since))
			return true;
	}
	return false;
}

void st_sleep_wait_unwant(unsigned long lock)
{
	struct st_wait *wait;

	for_each_slot_near(wait, current)
	{
		if (READ_ONCE(wait->wanted) == lock && READ_ONCE(wait->owner) == current &&
		    st_wait_has_ended(wait))
			st_wait_unwant(wait, lock);
	}
}

#if ST_HAVE_VMA_REFCOUNT
/*
 * A VMA's writer has no slow path: every one goes through the function that may sleep. So the
 * sleep itself is the wait, and is known by where it returns to.
 */
static struct st_hook vma_waiters[] __ro_after_init = { ST_VMA_WAITERS };
static unsigned long vma_code __ro_after_init, vma_code_size __ro_after_init;

static int __init find_vma_code(void)
{
	struct st_hook_set set = ST_HOOK_SET(vma_waiters);
	int error = st_hooks_resolve(&set, 0);
	const struct st_hook *hook;
	unsigned long end = 0;

	for_each_hook(hook, &set) {
		vma_code = min_not_zero(vma_code, hook->site);
		end = max(end, hook->end);
	}
	vma_code_size = end - vma_code;
	return error;
}

static __always_inline bool may_wait_for_vma(unsigned long return_address)
{
	return return_address - vma_code < vma_code_size || st_returns_may_be_diverted();
}

static bool waits_for_vma(const struct st_call *call)
{
	unsigned long from = st_return_address(call);

	for (unsigned int i = 0; i < ARRAY_SIZE(vma_waiters); i++) {
		if (st_hook_contains(&vma_waiters[i], from))
			return true;
	}
	return false;
}
#else
#define find_vma_code() 0
#define may_wait_for_vma(return_address) false
#define waits_for_vma(call) false
#endif

#if ST_HAS_STUBS
u32 st_sleep_gate(unsigned long unused, unsigned long return_address)
{
	return READ_ONCE(st_sleep_home(current)->mask) || may_wait_for_vma(return_address);
}
#endif

static bool begin_vma_wait(struct st_call *call)
{
	struct st_wait *wait = st_sleep_wait_begin(call, 0, SAMPTRACE_LOCK_VMA, ST_RETURNS_NOTHING);

	if (!wait)
		return false;
	st_wait_note_sleep(wait);
	return st_wait_stamp_on_return(call, wait, &wait->end, true);
}

static bool time_sleep(struct st_call *call, struct st_wait *wait)
{
	/* The other types never spin. And on its way to sleep, a task may sleep for I/O. */
	if (wait->use.key.type > SAMPTRACE_LOCK_RTMUTEX ||
	    (wait->fell_asleep && !wait->woken.ticks))
		return false;
	/* With no output, no call may be wrapped. */
	if (!st_wait_live_outputs(wait))
		return false;
	wait->slept = wait->fell_asleep ? wait->slept + wait->woken.ticks - wait->fell_asleep : 0;
	wait->woken.ticks = 0;
	wait->fell_asleep = st_ticks();
	return st_wait_stamp_on_return(call, wait, &wait->woken, true);
}

static bool enter_sleep(struct st_call *call)
{
	struct st_wait *wait, *innermost = NULL;
	bool has_others = false;

	for_each_slot_near(wait, current)
	{
		if (!st_wait_goes_on(wait, current)) {
			has_others = true;
			continue;
		}
		/* A sleep for that lock would have been announced. */
		if (wait->state.paused)
			continue;
		st_wait_note_sleep(wait);
		if (!innermost || wait->start > innermost->start)
			innermost = wait;
	}
	if (has_others)
		st_sleep_slots_tidy();
	return innermost ? time_sleep(call, innermost) :
			   waits_for_vma(call) && begin_vma_wait(call);
}

#define SLEEP(name, ...)                                                                         \
	{                                                                                        \
		name, enter_sleep, st_wait_leave, .sleeps = true, .unsampled = true, __VA_ARGS__ \
	}

static struct st_hook hooks[] = {
	SLEEP("schedule"),
#if ST_HAVE_RT_MUTEX_SCHEDULE
	SLEEP("rt_mutex_schedule"),
#endif
};

struct st_hook_set st_sleeps = ST_HOOK_SET(hooks, .gate = ST_GATE_SLEEP);

int __init st_sleeps_init(void)
{
	return st_hooks_resolve(&st_sleeps, SAMPTRACE_PROBE_MUTEX) ?: find_vma_code();
}
