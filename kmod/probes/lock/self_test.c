// SPDX-License-Identifier: GPL-2.0
#include <linux/notifier.h>
#include <linux/refcount.h>
#include <linux/wait.h>
#include <linux/ww_mutex.h>

#include "base/compat.h"
#include "probes/lock/rt.h"
#include "probes/lock/self_test.h"

/* A kprobe passes over a call when it has no room, which says nothing about this kernel. */
#define ATTEMPTS 3

static DEFINE_SPINLOCK(test_spinlock);
static DEFINE_RWLOCK(test_rwlock);
static DEFINE_MUTEX(test_mutex);
static DEFINE_WW_CLASS(test_class);
static struct ww_mutex test_ww_mutex;
static BLOCKING_NOTIFIER_HEAD(test_chain);
#define test_rwsem test_chain.rwsem

static int ignore(struct notifier_block *block, unsigned long event, void *data)
{
	return NOTIFY_DONE;
}

static struct notifier_block listener = { .notifier_call = ignore };

/* Written under the control lock, and by that task's own handlers. */
static struct {
	struct task_struct *task;
	const void *lock;
	enum samptrace_probe probe;
	unsigned int seen;
} test;

bool st_self_test_saw(const struct st_call *call)
{
	if (READ_ONCE(test.task) == current && call->args[0] == (unsigned long)test.lock &&
	    call->hook->probe == test.probe && !st_rt_is_inner(call))
		WRITE_ONCE(test.seen, test.seen + 1);
	return false;
}

/*
 * Each step takes one lock once, and is called try_ and the name of what takes it. Sparse cannot
 * follow all of them.
 */
#ifdef __CHECKER__
#define BODY(...)
#else
#define BODY(...) __VA_ARGS__
#endif
#define STEP(function, ...)                                        \
	static void function(void)                                 \
	{                                                          \
		refcount_t last __maybe_unused = REFCOUNT_INIT(1); \
		unsigned long flags __maybe_unused;                \
                                                                   \
		BODY(__VA_ARGS__);                                 \
	}

/* clang-format off */
#define TAKES(take, drop, lock) STEP(try_##take, take(&lock); drop(&lock))
#define TRIES(take, drop, lock) STEP(try_##take, if (take(&lock)) drop(&lock))
#define MAY_FAIL(take, drop, lock) STEP(try_##take, if (!take(&lock)) drop(&lock))
#define SAVES(take, drop, lock) STEP(try_##take, take(&lock, flags); drop(&lock, flags))

TAKES(spin_lock, spin_unlock, test_spinlock)
TAKES(spin_lock_bh, spin_unlock_bh, test_spinlock)
TAKES(spin_lock_irq, spin_unlock_irq, test_spinlock)
SAVES(spin_lock_irqsave, spin_unlock_irqrestore, test_spinlock)
TRIES(spin_trylock, spin_unlock, test_spinlock)

TAKES(read_lock, read_unlock, test_rwlock)
TAKES(read_lock_bh, read_unlock_bh, test_rwlock)
TAKES(read_lock_irq, read_unlock_irq, test_rwlock)
SAVES(read_lock_irqsave, read_unlock_irqrestore, test_rwlock)
TRIES(read_trylock, read_unlock, test_rwlock)
TAKES(write_lock, write_unlock, test_rwlock)
TAKES(write_lock_bh, write_unlock_bh, test_rwlock)
TAKES(write_lock_irq, write_unlock_irq, test_rwlock)
SAVES(write_lock_irqsave, write_unlock_irqrestore, test_rwlock)
TRIES(write_trylock, write_unlock, test_rwlock)

TAKES(mutex_lock, mutex_unlock, test_mutex)
TAKES(mutex_lock_io, mutex_unlock, test_mutex)
MAY_FAIL(mutex_lock_interruptible, mutex_unlock, test_mutex)
MAY_FAIL(mutex_lock_killable, mutex_unlock, test_mutex)
TRIES(mutex_trylock, mutex_unlock, test_mutex)
STEP(try_ww_mutex_lock, if (!ww_mutex_lock(&test_ww_mutex, NULL)) ww_mutex_unlock(&test_ww_mutex))

TAKES(down_read, up_read, test_rwsem)
MAY_FAIL(down_read_killable, up_read, test_rwsem)
TRIES(down_read_trylock, up_read, test_rwsem)
TAKES(down_write, up_write, test_rwsem)
MAY_FAIL(down_write_killable, up_write, test_rwsem)
TRIES(down_write_trylock, up_write, test_rwsem)

/* A module always makes a call, but link-time optimization may inline one in the kernel. */
STEP(try_refcount_dec_and_lock,
     if (refcount_dec_and_lock(&last, &test_spinlock)) spin_unlock(&test_spinlock))
STEP(try_refcount_dec_and_lock_irqsave,
     if (refcount_dec_and_lock_irqsave(&last, &test_spinlock, &flags))
	     spin_unlock_irqrestore(&test_spinlock, flags))
STEP(try_refcount_dec_and_mutex_lock,
     if (refcount_dec_and_mutex_lock(&last, &test_mutex)) mutex_unlock(&test_mutex))
STEP(try_blocking_notifier_chain_register, blocking_notifier_chain_register(&test_chain, &listener))
STEP(try_blocking_notifier_call_chain, blocking_notifier_call_chain(&test_chain, 0, NULL))

#define ON(probe, lock, name, function, ...) { name, function, &lock, SAMPTRACE_PROBE_##probe, __VA_ARGS__ }
#define SPINLOCK(take, ...) ON(SPINLOCK, test_spinlock, #take, try_##take, __VA_ARGS__)
#define RWLOCK(take) ON(RWLOCK, test_rwlock, #take, try_##take)
#define MUTEX(take, ...) ON(MUTEX, test_mutex, #take, try_##take, __VA_ARGS__)
#define RWSEM(take, ...) ON(RWSEM, test_rwsem, #take, try_##take, __VA_ARGS__)

static const struct step {
	const char *name;
	void (*take)(void);
	const void *lock;
	enum samptrace_probe probe;
	bool in_kernel;
} steps[] = {
	SPINLOCK(spin_lock), SPINLOCK(spin_lock_bh), SPINLOCK(spin_lock_irq),
	SPINLOCK(spin_lock_irqsave), SPINLOCK(spin_trylock),
	SPINLOCK(refcount_dec_and_lock, true), SPINLOCK(refcount_dec_and_lock_irqsave, true),

	RWLOCK(read_lock), RWLOCK(read_lock_bh), RWLOCK(read_lock_irq), RWLOCK(read_lock_irqsave),
	RWLOCK(read_trylock), RWLOCK(write_lock), RWLOCK(write_lock_bh), RWLOCK(write_lock_irq),
	RWLOCK(write_lock_irqsave), RWLOCK(write_trylock),

	MUTEX(mutex_lock), MUTEX(mutex_lock_io), MUTEX(mutex_lock_interruptible),
	MUTEX(mutex_lock_killable), MUTEX(mutex_trylock),
	ON(MUTEX, test_ww_mutex, "ww_mutex_lock", try_ww_mutex_lock),
	MUTEX(refcount_dec_and_mutex_lock, true),

	RWSEM(down_read), RWSEM(down_read_killable), RWSEM(down_read_trylock), RWSEM(down_write),
	RWSEM(down_write_killable), RWSEM(down_write_trylock),
	RWSEM(blocking_notifier_chain_register, true), RWSEM(blocking_notifier_call_chain, true),
};
/* clang-format on */

static unsigned int times_counted(const struct step *step)
{
	test.lock = step->lock;
	test.probe = step->probe;
	test.seen = 0;
	for (unsigned int i = 0; i < ATTEMPTS && !READ_ONCE(test.seen); i++) {
		/* Calling a chain takes its lock only if someone listens, and none may listen twice. */
		RCU_INIT_POINTER(test_chain.head,
				 step->take == try_blocking_notifier_call_chain ? &listener : NULL);
		WRITE_ONCE(test.task, current);
		step->take();
		WRITE_ONCE(test.task, NULL);
	}
	return READ_ONCE(test.seen);
}

const char *st_lock_self_test(enum samptrace_probe probe)
{
	static char findings[SAMPTRACE_PROBE_RWSEM + 1][256];
	const struct step *first = NULL;
	unsigned int failures = 0, counted = 0;
	char others[48] = "";

	lockdep_assert_held(&st_control_lock);
	ww_mutex_init(&test_ww_mutex, &test_class);
	st_sampler_set_rate(probe, 1);
	for (const struct step *step = steps; step < steps + ARRAY_SIZE(steps); step++) {
		unsigned int times = step->probe == probe ? times_counted(step) : 1;

		if (times != 1 && !failures++) {
			first = step;
			counted = times;
		}
	}
	/* Other probes may take seconds to attach before this one is given its rate. */
	st_sampler_set_rate(probe, SAMPTRACE_MAX_RATE);
	if (!first)
		return NULL;
	if (failures > 1)
		snprintf(others, sizeof(others), " (one of %u failures)", failures);
	snprintf(
		findings[probe], sizeof(findings[probe]),
		counted ?
			"the true number of acquisitions by %s(), which the self-test found counted twice%s" :
		first->in_kernel ?
			"acquisitions, and perhaps waits, that are inlined in the kernel, as the self-test found in %s()%s" :
			"acquisitions by %s(), which the self-test found uncounted%s",
		first->name, others);
	return findings[probe];
}
