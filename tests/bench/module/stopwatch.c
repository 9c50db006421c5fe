// SPDX-License-Identifier: GPL-2.0
/*
 * Times lock operations and tracepoints for the benchmark. A write to /proc/stopwatch is
 * "COMMAND LOCK COUNT", and runs in the writer's context, which must be bound to
 * one CPU. A read gives the nanoseconds that it measured, and the cycle counter's kHz.
 */
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/preempt.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/version.h>

#include "../../vm/fixture/flagged.h"

#ifdef CONFIG_ARM64
#include <asm/arch_timer.h>
#define COUNTER_KHZ (arch_timer_get_cntfrq() / 1000)
#else
#include <asm/tsc.h>
#define COUNTER_KHZ tsc_khz
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 17, 0)
#define kthread_complete_and_exit complete_and_exit
#define __state state
#define IRQ_WORK_INIT_HARD(function) ((struct irq_work){ .func = function })
#endif

/* Long enough for any tool to have begun its wait. */
#define SPIN_NS (30 * NSEC_PER_USEC)

/* They run without a pause. */
#define MAX_PAIRS 100000

enum kind {
	SPINLOCK,
	WRITE_LOCK,
	MUTEX,
	SEM_READ,
	SEM_WRITE,
	IN_SLAB,
	QUEUED,
	READ_LOCK
};

static const char *const kind_names[] = { "spinlock", "rwlock:W", "mutex",  "rwsem:R",
					  "rwsem:W",  "slab",	  "queued", "rwlock:R" };

struct locks {
	raw_spinlock_t spinlock;
	rwlock_t rwlock;
	struct mutex mutex;
	struct rw_semaphore rwsem;
	raw_spinlock_t *in_slab;
} ____cacheline_aligned;

/* A set for each CPU, so that many can run pairs without meeting. */
static struct locks stopwatch_locks[64];

static DEFINE_PER_CPU(u64, started);
static DEFINE_PER_CPU(u64, elapsed);

static bool profiled;
module_param(profiled, bool, 0600);
MODULE_PARM_DESC(profiled, "Pass through stopwatch_profile() at the next start");

/* A debugger steps from here to stopwatch_stop(). */
static noinline void stopwatch_profile(void)
{
	WRITE_ONCE(profiled, false);
}

static void start(void)
{
	this_cpu_write(started, ktime_get_ns());
	if (READ_ONCE(profiled))
		stopwatch_profile();
}

static noinline void stopwatch_stop(void)
{
	this_cpu_write(elapsed, ktime_get_ns() - this_cpu_read(started));
}

#define PAIRS(kind, take, drop, lock) \
	case kind:                    \
		while (count--) {     \
			take(lock);   \
			drop(lock);   \
		}                     \
		break

static noinline void stopwatch_pairs(struct locks *locks, enum kind kind, unsigned int count)
{
	raw_spinlock_t *in_slab = locks->in_slab;

	start();
	switch (kind) {
		PAIRS(SPINLOCK, raw_spin_lock, raw_spin_unlock, &locks->spinlock);
		PAIRS(WRITE_LOCK, write_lock, write_unlock, &locks->rwlock);
		PAIRS(MUTEX, mutex_lock, mutex_unlock, &locks->mutex);
		PAIRS(SEM_READ, down_read, up_read, &locks->rwsem);
		PAIRS(SEM_WRITE, down_write, up_write, &locks->rwsem);
		PAIRS(IN_SLAB, raw_spin_lock, raw_spin_unlock, in_slab);
	default:
		break;
	}
	stopwatch_stop();
}

/* One event of kmem:kfree in each turn and, with a @size, one of kmem:kmalloc. */
static noinline void stopwatch_frees(size_t size, unsigned int count)
{
	start();
	while (count--) {
		void *block = size ? kmalloc(size, GFP_ATOMIC) : NULL;

		OPTIMIZER_HIDE_VAR(block);
		kfree(block);
	}
	stopwatch_stop();
}

#define ZERO_WAITS(kind, family, take, drop, lock) \
	case kind:                                 \
		while (count--) {                  \
			flag_##family(lock);       \
			take(lock);                \
			unflag_##family(lock);     \
			drop(lock);                \
		}                                  \
		break

static noinline int stopwatch_zero_waits(struct locks *locks, enum kind kind, unsigned int count)
{
	start();
	switch (kind) {
		ZERO_WAITS(READ_LOCK, rwlock, read_lock, read_unlock, &locks->rwlock);
		ZERO_WAITS(WRITE_LOCK, rwlock, write_lock, write_unlock, &locks->rwlock);
		ZERO_WAITS(MUTEX, mutex, mutex_lock, mutex_unlock, &locks->mutex);
		ZERO_WAITS(SEM_READ, rwsem, down_read, up_read, &locks->rwsem);
		ZERO_WAITS(SEM_WRITE, rwsem, down_write, up_write, &locks->rwsem);
	case SPINLOCK:
		while (count--) {
			preempt_disable();
			spin_lock_slowly(&locks->spinlock);
			arch_spin_unlock(&locks->spinlock.raw_lock);
			preempt_enable();
		}
		break;
	default:
		return -EINVAL;
	}
	stopwatch_stop();
	return 0;
}

/* One wait, timed from when the waiter can go on until its call returns. */
struct handover {
	struct locks *locks;
	enum kind kind;
	struct hrtimer timer;
	struct irq_work release;
	bool calling;
	unsigned int ticks;
#ifdef CONFIG_PREEMPT_NOTIFIERS
	struct preempt_notifier notifier;
#endif
	struct completion done;
};

/* In an interrupt of its own, whose way out is always the same and takes no lock. */
static void release_spinlock(struct irq_work *work)
{
	struct handover *handover = container_of(work, struct handover, release);
	arch_spinlock_t *lock = &handover->locks->spinlock.raw_lock;

	if (handover->kind == QUEUED)
		WRITE_ONCE(lock->pending, 0);
	arch_spin_unlock(lock);
	start();
}

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	struct handover *handover = container_of(timer, struct handover, timer);

	/* Until the waiter has had a whole period in which to begin. */
	if (!READ_ONCE(handover->calling) || !handover->ticks++) {
		hrtimer_forward_now(timer, SPIN_NS);
		return HRTIMER_RESTART;
	}
	irq_work_queue(&handover->release);
	return HRTIMER_NORESTART;
}

/* A timer stands in for the holder, so that one CPU is enough. */
static noinline void stopwatch_spin(struct handover *handover)
{
	raw_spinlock_t *lock = &handover->locks->spinlock;

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
	hrtimer_init_on_stack(&handover->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	handover->timer.function = on_timer;
#else
	hrtimer_setup_on_stack(&handover->timer, on_timer, CLOCK_MONOTONIC,
			       HRTIMER_MODE_REL_PINNED_HARD);
#endif
	handover->release = IRQ_WORK_INIT_HARD(release_spinlock);
	preempt_disable();
	arch_spin_lock(&lock->raw_lock);
	/* As if another waiter had come first. */
	if (handover->kind == QUEUED)
		WRITE_ONCE(lock->raw_lock.pending, 1);
	hrtimer_start(&handover->timer, SPIN_NS, HRTIMER_MODE_REL_PINNED_HARD);
	WRITE_ONCE(handover->calling, true);
	raw_spin_lock(lock);
	stopwatch_stop();
	raw_spin_unlock(lock);
	preempt_enable();
	hrtimer_cancel(&handover->timer);
	destroy_hrtimer_on_stack(&handover->timer);
}

#ifdef CONFIG_PREEMPT_NOTIFIERS
static void on_switch_in(struct preempt_notifier *notifier, int cpu)
{
	start();
}

static void on_switch_out(struct preempt_notifier *notifier, struct task_struct *next)
{
}

static struct preempt_ops switch_ops = { on_switch_in, on_switch_out };

static int stopwatch_sleeper(void *data)
{
	struct handover *handover = data;
	struct locks *locks = handover->locks;

	preempt_notifier_init(&handover->notifier, &switch_ops);
	preempt_disable();
	preempt_notifier_register(&handover->notifier);
	preempt_enable();

	if (handover->kind == MUTEX) {
		mutex_lock(&locks->mutex);
		stopwatch_stop();
		mutex_unlock(&locks->mutex);
	} else if (handover->kind == SEM_READ) {
		down_read(&locks->rwsem);
		stopwatch_stop();
		up_read(&locks->rwsem);
	} else {
		down_write(&locks->rwsem);
		stopwatch_stop();
		up_write(&locks->rwsem);
	}

	preempt_disable();
	preempt_notifier_unregister(&handover->notifier);
	preempt_enable();
	kthread_complete_and_exit(&handover->done, 0);
}

static void let_it_block(struct task_struct *sleeper)
{
	wake_up_process(sleeper);
	do {
		usleep_range(200, 200);
	} while (READ_ONCE(sleeper->__state) != TASK_UNINTERRUPTIBLE);
}

static int hold_for_sleeper(struct handover *handover)
{
	struct task_struct *sleeper = kthread_create(stopwatch_sleeper, handover, "stopwatch");
	struct locks *locks = handover->locks;

	if (IS_ERR(sleeper))
		return PTR_ERR(sleeper);
	kthread_bind(sleeper, raw_smp_processor_id());
	init_completion(&handover->done);
	if (handover->kind == MUTEX) {
		mutex_lock(&locks->mutex);
		let_it_block(sleeper);
		mutex_unlock(&locks->mutex);
	} else {
		down_write(&locks->rwsem);
		let_it_block(sleeper);
		up_write(&locks->rwsem);
	}
	wait_for_completion(&handover->done);
	return 0;
}
#else
/* CONFIG_KVM selects them. */
#define hold_for_sleeper(handover) (-EOPNOTSUPP)
#define preempt_notifier_inc() ((void)0)
#define preempt_notifier_dec() ((void)0)
#endif

static ssize_t stopwatch_run(struct file *file, const char __user *from, size_t size,
			     loff_t *position)
{
	unsigned int cpu = raw_smp_processor_id(), count;
	char text[48] = {}, command[8], lock[12];
	struct handover handover = {};
	int kind;

	if (copy_from_user(text, from, min(size, sizeof(text) - 1)))
		return -EFAULT;
	if (sscanf(text, "%7s %11s %u", command, lock, &count) != 3 ||
	    current->nr_cpus_allowed != 1 || cpu >= ARRAY_SIZE(stopwatch_locks))
		return -EINVAL;
	kind = match_string(kind_names, ARRAY_SIZE(kind_names), lock);
	if (kind < 0)
		return kind;
	handover.locks = &stopwatch_locks[cpu];
	handover.kind = kind;

	if (!strcmp(command, "zero") && count <= MAX_PAIRS)
		return stopwatch_zero_waits(handover.locks, kind, count) ?: size;
	if ((!strcmp(command, "frees") || !strcmp(command, "allocs")) && count <= MAX_PAIRS) {
		stopwatch_frees(*command == 'a' ? 64 : 0, count);
		return size;
	}
	if (!strcmp(command, "pairs")) {
		if (kind >= QUEUED || count > MAX_PAIRS)
			return -EINVAL;
		stopwatch_pairs(handover.locks, kind, count);
		return size;
	}
	if (strcmp(command, "wait") || kind == WRITE_LOCK || kind == READ_LOCK || kind == IN_SLAB)
		return -EINVAL;
	if (kind != SPINLOCK && kind != QUEUED)
		return hold_for_sleeper(&handover) ?: size;
	stopwatch_spin(&handover);
	return size;
}

static int show(struct seq_file *file, void *unused)
{
	seq_printf(file, "%llu %u\n", this_cpu_read(elapsed), COUNTER_KHZ);
	return 0;
}

static int open(struct inode *inode, struct file *file)
{
	return single_open(file, show, NULL);
}

static const struct proc_ops operations = {
	.proc_open = open,
	.proc_read = seq_read,
	.proc_write = stopwatch_run,
	.proc_release = single_release,
};

static void free_locks(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(stopwatch_locks); i++)
		kfree(stopwatch_locks[i].in_slab);
}

static int __init stopwatch_init(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(stopwatch_locks); i++) {
		struct locks *locks = &stopwatch_locks[i];

		locks->in_slab = kzalloc(L1_CACHE_BYTES + sizeof(raw_spinlock_t), GFP_KERNEL);
		if (!locks->in_slab)
			goto fail;
		raw_spin_lock_init(locks->in_slab);
		raw_spin_lock_init(&locks->spinlock);
		rwlock_init(&locks->rwlock);
		mutex_init(&locks->mutex);
		init_rwsem(&locks->rwsem);
	}
	preempt_notifier_inc();
	if (proc_create("stopwatch", 0600, NULL, &operations))
		return 0;
	preempt_notifier_dec();
fail:
	free_locks();
	return -ENOMEM;
}

static void __exit stopwatch_exit(void)
{
	remove_proc_entry("stopwatch", NULL);
	preempt_notifier_dec();
	free_locks();
}

module_init(stopwatch_init);
module_exit(stopwatch_exit);
MODULE_DESCRIPTION("Timed lock operations for samptrace's benchmark");
MODULE_LICENSE("GPL");
