// SPDX-License-Identifier: GPL-2.0
/*
 * The hold probe hooks the unlock functions. Their stub passes over a lock
 * unless it is tracked: a sampled call holds it, or a watched task waits for it.
 * The first gives hold times. The second tells the watcher who released
 * the lock during each wait, which is who held it up.
 *
 * What other CPUs write too is changed before the lock is taken and after it is released.
 */
#include <linux/vmalloc.h>

#include "core/caller.h"
#include "probes/lock/hold.h"
#include "probes/lock/rt.h"
#include "probes/lock/sleep_wait.h"
#include "probes/lock/spin_wait.h"

/* A hold is among the WINDOW entries from the hash of its lock and its holder on. */
#define ENTRY_BITS 12
#define WINDOW 8
#define CLAIMED 1UL

/* In the number of an entry that is not the first of its window. */
#define DISPLACED BIT(16)

/* An entry that is this old when its room is needed is taken to have ended unseen. */
#define EXPIRY (10 * HZ)

#define RWSEM_OWNER_FLAGS 0x7UL

/*
 * Any CPU's handlers use the entries. Whoever has claimed one gives it up by a release of
 * @lock. That pairs with the acquires of @lock in searches, which then see the hold filled
 * in, and with the cmpxchg() in claim(), so that one use ends before the next begins.
 */
struct hold_entry {
	unsigned long lock; /* 0 if free, or CLAIMED while one call has the entry to itself */
	unsigned long holder;
	u64 start; /* in ticks; 0 until the lock is taken */
	const struct task_struct *taker; /* only ever compared */
	struct samptrace_lock_key key;
	u32 weight;
	u32 prepared; /* in jiffies */
} ____cacheline_aligned;

/* From enter() to leave() of an unlock. */
struct release {
	struct hold_entry *entry; /* claimed, or NULL */
	u64 end;
	unsigned long caller;
	u32 opening;
	bool awaited;
};

static struct hold_entry *hold_entries __read_mostly;
static u32 opening; /* changes when hold_entries is withdrawn */

static ST_DEFINE_LOCK_TABLE(table, HOLD_TOTAL, samptrace_hold_total);

/* A spinning lock is released on the CPU that took it, perhaps by an interrupt or the next task. */
static __always_inline unsigned long holder_in(const struct st_hook *hook)
{
	return hook->sleeps || hook->kind >= SAMPTRACE_LOCK_MUTEX ? (unsigned long)current :
								    smp_processor_id();
}

/* Any task may release an rwsem for its writer. */
static __always_inline unsigned long releaser_in(const struct st_hook *hook, unsigned long lock)
{
#ifndef CONFIG_PREEMPT_RT
	if (unlikely(hook->kind == SAMPTRACE_LOCK_RWSEM_WRITE))
		return atomic_long_read(&((struct rw_semaphore *)lock)->owner) & ~RWSEM_OWNER_FLAGS;
#endif
	return holder_in(hook);
}

static __always_inline unsigned int first_for(unsigned long lock, unsigned long holder)
{
	return hash_32(lock + holder * 65, ENTRY_BITS);
}

static __always_inline bool claim(struct hold_entry *entry, unsigned long lock)
{
	return cmpxchg(&entry->lock, lock, CLAIMED) == lock;
}

static __always_inline void free_claimed(struct hold_entry *entry, unsigned long lock)
{
	smp_store_release(&entry->lock, 0); /* see struct hold_entry */
	atomic_sub(ST_ONE_HOLDER, &st_tracked[st_tracked_hash(lock)]);
}

static bool evict(struct hold_entry *entry, unsigned long lock)
{
	if (!claim(entry, lock))
		return false;
	atomic_sub(ST_ONE_HOLDER, &st_tracked[st_tracked_hash(lock)]);
	st_count_missed(SAMPTRACE_PROBE_HOLD);
	return true;
}

static noinline struct hold_entry *search(struct hold_entry *first)
{
	struct hold_entry *entry;

	for (entry = first; entry < first + WINDOW; entry++) {
		if (!READ_ONCE(entry->lock) && claim(entry, 0))
			return entry;
	}
	for (entry = first; entry < first + WINDOW; entry++) {
		unsigned long lock = smp_load_acquire(&entry->lock); /* see struct hold_entry */

		if (lock > CLAIMED && (u32)jiffies - entry->prepared > EXPIRY && evict(entry, lock))
			return entry;
	}
	st_count_missed(SAMPTRACE_PROBE_HOLD);
	return NULL;
}

static __always_inline u32 prepare(const struct st_lock_use *use, u32 weight, unsigned long holder)
{
	struct hold_entry *entries = READ_ONCE(hold_entries), *entry;
	u32 displaced = 0;

	st_assert_in_handler();
	if (!entries || !st_outputs(SAMPTRACE_PROBE_HOLD))
		return 0;
	entry = &entries[first_for(use->address, holder)];
	if (unlikely(!claim(entry, 0))) {
		entry = search(entry);
		if (!entry)
			return 0;
		displaced = DISPLACED;
	}
	entry->holder = holder;
	entry->start = 0;
	entry->taker = current;
	entry->key = use->key;
	entry->weight = weight;
	entry->prepared = jiffies;
	atomic_add(ST_ONE_HOLDER, &st_tracked[st_tracked_hash(use->address)]);
	smp_store_release(&entry->lock, use->address); /* see struct hold_entry */
	return (entry - entries + 1) | displaced;
}

u32 st_hold_prepare(const struct st_hook *hook, const struct st_lock_use *use, u32 weight)
{
	return prepare(use, weight, holder_in(hook));
}

/* NULL if it has expired, or if the probe has been off meanwhile. */
static __always_inline struct hold_entry *claim_prepared(u32 number, const struct st_lock_use *use)
{
	struct hold_entry *entry = READ_ONCE(hold_entries);

	if (!entry)
		return NULL;
	entry += (u16)number - 1;
	return entry->taker == current && !entry->start && claim(entry, use->address) ? entry :
											NULL;
}

void st_hold_cancel(u32 number, const struct st_lock_use *use)
{
	struct hold_entry *entry = claim_prepared(number, use);

	if (entry)
		free_claimed(entry, use->address);
}

/* The entry of @holder for @lock, claimed; or NULL. */
static __always_inline struct hold_entry *find_hold(unsigned long lock, unsigned long holder)
{
	struct hold_entry *entry = READ_ONCE(hold_entries);

	if (!entry)
		return NULL;
	entry += first_for(lock, holder);
	for (unsigned int i = 0; i < WINDOW; i++, entry++) {
		/* See struct hold_entry. */
		if (likely(smp_load_acquire(&entry->lock) == lock && entry->holder == holder &&
			   entry->start && claim(entry, lock)))
			return entry;
	}
	return NULL;
}

static __always_inline void start(struct hold_entry *entry, unsigned long lock)
{
	entry->start = st_ticks();
	smp_store_release(&entry->lock, lock); /* see struct hold_entry */
}

/* Both cases are rare, and write shared lines with the lock held. */
static noinline void begin_slowly(struct hold_entry *entry, const struct st_lock_use *use)
{
	u32 weight = entry->weight, number;
	struct hold_entry *earlier;

	/* The task has moved to another CPU on its way to a spinning lock. */
	if (entry->holder < NR_CPUS && entry->holder != smp_processor_id()) {
		free_claimed(entry, use->address);
		number = prepare(use, weight, smp_processor_id());
		entry = number ? claim_prepared(number, use) : NULL;
		if (!entry)
			return;
	}
	/* An earlier hold by whoever has just taken the lock has ended unseen. Read locks can nest. */
	earlier = use->key.type != SAMPTRACE_LOCK_RWLOCK_READ ?
			  find_hold(use->address, entry->holder) :
			  NULL;
	if (earlier) {
		free_claimed(earlier, use->address);
		st_count_missed(SAMPTRACE_PROBE_HOLD);
	}
	start(entry, use->address);
}

void st_hold_begin(u32 number, const struct st_lock_use *use)
{
	struct hold_entry *entry = claim_prepared(number, use);

	if (unlikely(!entry))
		return;
	if (unlikely((number & DISPLACED) ||
		     (entry->holder < NR_CPUS && entry->holder != smp_processor_id())))
		begin_slowly(entry, use);
	else
		start(entry, use->address);
}

/* Before the unlock, so that it reaches the watcher ahead of the wait that it ends. */
static noinline void send_release(const struct st_call *call)
{
	struct samptrace_lock_event event = {
		.header = { .type = SAMPTRACE_RECORD_LOCK_RELEASE, .time = st_now() },
		.key = { .caller = st_lock_caller(call), .type = call->hook->kind },
		.address = call->args[0],
		.flags = in_task() ? 0 : SAMPTRACE_LOCK_IN_INTERRUPT,
	};

	st_describe_task(&event.task, current);
	st_stream_write(&event.header, sizeof(event), NULL);
}

static __always_inline void add_to_totals(const struct hold_entry *hold, unsigned long lock,
					  u64 duration)
{
	struct st_row_ref ref;
	struct samptrace_hold_total *row;

	st_table_find(&table, &hold->key, hold->key.home == SAMPTRACE_HOME_STATIC ? 0 : lock, &ref);
	row = st_row_open(ref.row);
	if (!row->time.samples || duration < row->hold_min)
		row->hold_min = duration;
	row->hold_max = max(row->hold_max, duration);
	row->holds += hold->weight;
	st_sum_add(&row->time, hold->weight, duration);
	st_row_end(row);
}

static noinline void tell_watch(struct st_call *call, u32 count)
{
	struct release *release = st_call_data(call, struct release);
	unsigned int watches = st_watches_in(st_all_outputs(SAMPTRACE_PROBE_HOLD));

	release->awaited = watches && count >= ST_ONE_WAITER;
	release->caller = st_lock_caller(call);
	/* Whoever holds it, filtered or not: the waiter is the one being watched. */
	if (release->awaited)
		st_notify(watches, send_release(call));
}

static bool enter(struct st_call *call)
{
	struct release *release = st_call_data(call, struct release);
	unsigned long lock = call->args[0];
	u32 count = atomic_read(&st_tracked[st_tracked_hash(lock)]);

	if (!count || st_rt_is_inner(call))
		return false;
	release->end = st_ticks();
	release->awaited = false;
	release->caller = 0;
	if (static_branch_unlikely(&st_streaming))
		tell_watch(call, count);
	release->opening = READ_ONCE(opening);
	release->entry = find_hold(lock, releaser_in(call->hook, lock));
	if (likely(st_all_outputs(SAMPTRACE_PROBE_HOLD)))
		return release->entry || release->awaited;
	/* With no output, no call may be wrapped. */
	if (release->entry)
		free_claimed(release->entry, lock);
	return false;
}

static noinline void send_hold(struct st_call *call, u64 duration)
{
	const struct release *release = st_call_data(call, struct release);
	struct samptrace_lock_event event = {
		.header = { .type = SAMPTRACE_RECORD_LOCK_HOLD, .time = st_now() },
		.key = release->entry->key,
		.address = call->args[0],
		.duration = duration,
		.weight = release->entry->weight,
		.stack_weight = release->entry->weight,
		.flags = in_task() ? 0 : SAMPTRACE_LOCK_IN_INTERRUPT,
	};
	u64 frames[SAMPTRACE_MAX_FRAMES];

	st_describe_task(&event.task, current);
	st_stream_write(
		&event.header, sizeof(event),
		&(struct st_stacks){ frames, st_stack_from(NULL, release->caller, frames) });
}

/* If this holder had to wait, its call for the releases would last until that wait is counted. */
static noinline void stop_awaiting(unsigned long lock)
{
	st_spin_waits_count(smp_processor_id());
	st_sleep_wait_unwant(lock);
}

static void leave(struct st_call *call)
{
	const struct release *release = st_call_data(call, struct release);
	struct hold_entry *entry = release->entry;
	unsigned long lock = call->args[0];

	if (likely(entry && release->opening == READ_ONCE(opening))) {
		u64 duration = st_ticks_to_ns(max(release->end, entry->start) - entry->start,
					      st_tick_scale());

		st_deliver(SAMPTRACE_PROBE_HOLD, st_outputs(SAMPTRACE_PROBE_HOLD),
			   add_to_totals(entry, lock, duration), send_hold(call, duration));
		free_claimed(entry, lock);
	}
	if (unlikely(release->awaited))
		stop_awaiting(lock);
}

static int open(void)
{
	struct hold_entry *entries =
		vzalloc(array_size(BIT(ENTRY_BITS) + WINDOW, sizeof(*entries)));

	if (!entries)
		return -ENOMEM;
	/* Pairs with the address dependencies in the handlers: it is zeroed. */
	smp_store_release(&hold_entries, entries);
	static_branch_enable(&st_holding);
	return 0;
}

static void close(void)
{
	struct hold_entry *entries = hold_entries;

	static_branch_disable(&st_holding);
	WRITE_ONCE(hold_entries, NULL);
	/* A handler that has found an entry has the old number, and is not misled by the new. */
	st_wait_for_handlers();
	WRITE_ONCE(opening, opening + 1);
	st_releases_forget();
	memset(st_tracked, 0, sizeof(st_tracked));
	vfree(entries);
}

static void drop(const struct genl_info *info, unsigned int output)
{
	if (st_watches_in(output))
		st_releases_forget();
}

static const struct st_probe_ops ops = { .drop = drop };

#define UNLOCK(name, type, ...)                                        \
	{                                                              \
		name, enter, leave, SAMPTRACE_LOCK_##type, __VA_ARGS__ \
	}

static struct st_hook hooks[] = {
	UNLOCK("_raw_spin_unlock", SPINLOCK, .optional = !ST_SEES_SPINNING_UNLOCKS),
#if ST_SEES_SPINNING_UNLOCKS
	UNLOCK("_raw_spin_unlock_bh", SPINLOCK),
	UNLOCK("_raw_spin_unlock_irq", SPINLOCK),
	UNLOCK("_raw_spin_unlock_irqrestore", SPINLOCK),
#ifdef raw_spin_unlock_irq_enable
	UNLOCK("_raw_spin_unlock_irq_enable", SPINLOCK),
#endif
#endif
#ifdef CONFIG_PREEMPT_RT
	UNLOCK("rt_spin_unlock", SPINLOCK, .sleeps = true),
	UNLOCK("rt_read_unlock", RWLOCK_READ, .sleeps = true),
	UNLOCK("rt_write_unlock", RWLOCK_WRITE, .sleeps = true),
#elif ST_SEES_SPINNING_UNLOCKS
	UNLOCK("_raw_read_unlock", RWLOCK_READ),
	UNLOCK("_raw_read_unlock_bh", RWLOCK_READ),
	UNLOCK("_raw_read_unlock_irq", RWLOCK_READ),
	UNLOCK("_raw_read_unlock_irqrestore", RWLOCK_READ),
	UNLOCK("_raw_write_unlock", RWLOCK_WRITE),
	UNLOCK("_raw_write_unlock_bh", RWLOCK_WRITE),
	UNLOCK("_raw_write_unlock_irq", RWLOCK_WRITE),
	UNLOCK("_raw_write_unlock_irqrestore", RWLOCK_WRITE),
#endif
#ifdef CONFIG_DEBUG_LOCK_ALLOC
	UNLOCK("up_read_non_owner", RWSEM_READ, .sleeps = true),
#endif
	UNLOCK("mutex_unlock", MUTEX, .sleeps = true),
	UNLOCK("ww_mutex_unlock", MUTEX, .sleeps = true),
	UNLOCK("up_read", RWSEM_READ, .sleeps = true),
	UNLOCK("up_write", RWSEM_WRITE, .sleeps = true),
	UNLOCK("downgrade_write", RWSEM_WRITE, .sleeps = true),
};

static const char *inlined_unlocks(enum samptrace_probe probe)
{
	if (ST_SEES_SPINNING_UNLOCKS)
		return NULL;
	return IS_ENABLED(CONFIG_PREEMPT_RT) ?
		       "holds of raw spinlocks, whose unlocking this kernel inlines" :
		       "holds of spinlocks and rwlocks, whose unlocking this kernel inlines";
}

ST_DEFINE_PROBE(hold, &table, ST_SETS(ST_HOOK_SET(hooks, .gate = ST_GATE_TRACKED)),
		.follows = SAMPTRACE_LOCK_PROBES, .open = open, .close = close, .ops = &ops,
		.self_test = inlined_unlocks);
