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

/* An entry's number is its offset in bytes with one of these, by whether it is first in its window. */
#define IN_PLACE 1
#define DISPLACED 2

/* A hold that is this old when its room is needed is taken to have ended unseen. */
#define EXPIRY_NS (10 * NSEC_PER_SEC)

#define RWSEM_OWNER_FLAGS 0x7UL

/*
 * Any CPU's handlers use the entries. Whoever has claimed one gives it up by a release of
 * @lock. That pairs with the acquires of @lock in searches, which then see the hold filled
 * in, and with the cmpxchg() in claim(), so that one use ends before the next begins.
 */
struct hold_entry {
	unsigned long lock; /* 0 if free, or CLAIMED while one call has the entry to itself */
	unsigned long holder;
	u64 start; /* in ticks; 0 until the lock is taken, and only its taker uses it until then */
	const struct task_struct *taker; /* only ever compared */
	struct samptrace_lock_key key;
	u32 weight;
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

static void merge(void *to, const void *from)
{
	const struct samptrace_hold_total *other = from;
	struct samptrace_hold_total *row = to;

	row->hold_min = row->time.samples ? min(row->hold_min, other->hold_min) : other->hold_min;
	row->hold_max = max(row->hold_max, other->hold_max);
	row->holds += other->holds;
	st_sum_merge(&row->time, &other->time);
}

static ST_DEFINE_LOCK_TABLE(table, HOLD_TOTAL, samptrace_hold_total, merge);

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
	return hash_32(lock + holder * 9, ENTRY_BITS);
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

static bool evict_if_expired(struct hold_entry *entry)
{
	unsigned long lock = smp_load_acquire(&entry->lock); /* see struct hold_entry */
	u64 start = READ_ONCE(entry->start);

	if (lock <= CLAIMED || !start ||
	    st_ticks_to_ns(abs((s64)(st_ticks() - start)), st_tick_scale()) < EXPIRY_NS ||
	    !claim(entry, lock))
		return false;
	atomic_sub(ST_ONE_HOLDER, &st_tracked[st_tracked_hash(lock)]);
	st_count_missed(SAMPTRACE_PROBE_HOLD);
	return true;
}

static struct hold_entry *search(struct hold_entry *first)
{
	for (unsigned int i = 0; i < WINDOW; i++) {
		if (!READ_ONCE(first[i].lock) && claim(&first[i], 0))
			return &first[i];
	}
	for (unsigned int i = 0; i < WINDOW; i++) {
		if (evict_if_expired(&first[i]))
			return &first[i];
	}
	st_count_missed(SAMPTRACE_PROBE_HOLD);
	return NULL;
}

static __always_inline void fill(struct hold_entry *entry, const struct st_lock_use *use,
				 u32 weight, unsigned long holder)
{
	unsigned long lock = use->address;

	entry->holder = holder;
	entry->start = 0;
	entry->taker = current;
	entry->key = use->key;
	entry->weight = weight;
	atomic_add(ST_ONE_HOLDER, &st_tracked[st_tracked_hash(lock)]);
	smp_store_release(&entry->lock, lock); /* see struct hold_entry */
}

static noinline u32 prepare_in_general(unsigned long holder, const struct st_lock_use *use,
				       u32 weight)
{
	struct hold_entry *entries = READ_ONCE(hold_entries), *first, *entry;

	if (!entries || !st_outputs(SAMPTRACE_PROBE_HOLD))
		return 0;
	first = &entries[first_for(use->address, holder)];
	entry = search(first);
	if (!entry)
		return 0;
	fill(entry, use, weight, holder);
	return (entry - entries) * sizeof(*entry) + (entry == first ? IN_PLACE : DISPLACED);
}

/* Here and below, the usual case calls nothing, and so saves no registers. */
u32 st_hold_prepare(const struct st_hook *hook, const struct st_lock_use *use, u32 weight)
{
	unsigned long holder = holder_in(hook);
	u32 offset = first_for(use->address, holder) * sizeof(struct hold_entry);
	void *entries = READ_ONCE(hold_entries);

	st_assert_in_handler();
	if (static_branch_unlikely(&st_filtering) ||
	    unlikely(!entries || !st_all_outputs(SAMPTRACE_PROBE_HOLD) ||
		     !claim(entries + offset, 0)))
		return prepare_in_general(holder, use, weight);
	fill(entries + offset, use, weight, holder);
	return offset + IN_PLACE;
}

/* NULL if the probe has been off meanwhile. */
static __always_inline struct hold_entry *find_prepared(u32 number, const struct st_lock_use *use)
{
	struct hold_entry *entry = READ_ONCE(hold_entries);

	if (unlikely(!entry))
		return NULL;
	entry = (void *)entry + round_down(number, sizeof(*entry));
	/* See struct hold_entry. */
	return likely(smp_load_acquire(&entry->lock) == use->address && entry->taker == current) ?
		       entry :
		       NULL;
}

void st_hold_cancel(u32 number, const struct st_lock_use *use)
{
	struct hold_entry *entry = find_prepared(number, use);

	if (entry)
		free_claimed(entry, use->address);
}

static __always_inline bool claim_if_held(struct hold_entry *entry, unsigned long lock,
					  unsigned long holder)
{
	/* See struct hold_entry. */
	return likely(smp_load_acquire(&entry->lock) == lock && entry->holder == holder &&
		      READ_ONCE(entry->start) && claim(entry, lock));
}

/* The entry of @holder for @lock, claimed; or NULL. */
static struct hold_entry *find_hold(unsigned long lock, unsigned long holder)
{
	struct hold_entry *entries = READ_ONCE(hold_entries);

	for (unsigned int i = 0; entries && i < WINDOW; i++) {
		if (claim_if_held(&entries[first_for(lock, holder) + i], lock, holder))
			return &entries[first_for(lock, holder) + i];
	}
	return NULL;
}

static __always_inline bool has_moved(const struct hold_entry *entry)
{
	return entry->holder < NR_CPUS && entry->holder != smp_processor_id();
}

/* Both of its branches are rare, and write shared lines with the lock held. */
static noinline void begin_in_general(struct hold_entry *entry, const struct st_lock_use *use)
{
	u32 weight = entry->weight, number;
	struct hold_entry *earlier;

	/* The task was preempted on its way to a spinning lock. */
	if (has_moved(entry)) {
		free_claimed(entry, use->address);
		number = prepare_in_general(smp_processor_id(), use, weight);
		entry = number ? find_prepared(number, use) : NULL;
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
	WRITE_ONCE(entry->start, st_ticks());
}

void st_hold_begin(u32 number, const struct st_lock_use *use)
{
	struct hold_entry *entry = find_prepared(number, use);

	if (unlikely(!entry))
		return;
	if (!st_ticks_are_cycles() || unlikely((number & DISPLACED) || has_moved(entry)))
		begin_in_general(entry, use);
	else
		WRITE_ONCE(entry->start, get_cycles());
}

/* Before the unlock, so that it reaches the watcher ahead of the wait that it ends. */
static noinline void send_release(unsigned int watches, const struct st_call *call)
{
	struct samptrace_lock_event event = {
		.header = { .type = SAMPTRACE_RECORD_LOCK_RELEASE, .time = st_now() },
		.key = { .caller = st_lock_caller(call), .type = call->hook->kind },
		.address = call->args[0],
		.flags = in_task() ? 0 : SAMPTRACE_LOCK_IN_INTERRUPT,
	};

	st_describe_task(&event.task, current);
	st_stream_write(watches, &event.header, sizeof(event), NULL);
}

static __always_inline u64 instance_of(const struct hold_entry *hold, unsigned long lock)
{
	return hold->key.home == SAMPTRACE_HOME_STATIC ? 0 : lock;
}

static __always_inline void add_to_row(struct samptrace_hold_total *row, u32 weight, u64 duration)
{
	if (unlikely(!row->time.samples || duration < row->hold_min))
		row->hold_min = duration;
	if (unlikely(duration > row->hold_max))
		row->hold_max = duration;
	row->holds += weight;
	st_sum_add(&row->time, weight, duration);
}

static void add_to_totals(const struct hold_entry *hold, unsigned long lock, u32 weight,
			  u64 duration)
{
	void *row = st_row_begin(&table, &hold->key, instance_of(hold, lock), st_cgroup_of(current),
				 NULL);

	add_to_row(row, weight, duration);
	st_row_end(&table, row);
}

static noinline bool enter_in_general(struct st_call *call)
{
	struct release *release = st_call_data(call, struct release);
	unsigned int outputs = st_all_outputs(SAMPTRACE_PROBE_HOLD);
	unsigned long lock = call->args[0];
	u32 count = atomic_read(&st_tracked[st_tracked_hash(lock)]);

	if (!count || st_rt_is_inner(call))
		return false;
	release->end = st_ticks();
	release->caller = st_watches_in(outputs) ? st_lock_caller(call) : 0;
	release->awaited = st_watches_in(outputs) && count >= ST_ONE_WAITER;
	/* Whoever holds it, filtered or not: the waiter is the one being watched. */
	if (release->awaited)
		send_release(outputs, call);
	release->opening = READ_ONCE(opening);
	release->entry = find_hold(lock, releaser_in(call->hook, lock));
	if (outputs)
		return release->entry || release->awaited;
	/* With no output, no call may be wrapped. */
	if (release->entry)
		free_claimed(release->entry, lock);
	return false;
}

static bool enter(struct st_call *call)
{
	struct release *release = st_call_data(call, struct release);
	unsigned long lock = call->args[0], holder;
	struct hold_entry *entry = READ_ONCE(hold_entries);

	if (IS_ENABLED(CONFIG_PREEMPT_RT) || !st_ticks_are_cycles() ||
	    unlikely(!entry || !st_only_totals(st_all_outputs(SAMPTRACE_PROBE_HOLD))))
		return enter_in_general(call);
	holder = releaser_in(call->hook, lock);
	entry += first_for(lock, holder);
	if (!claim_if_held(entry, lock, holder))
		return enter_in_general(call);
	*release = (struct release){ entry, get_cycles(), .opening = READ_ONCE(opening) };
	return true;
}

static noinline void send_hold(unsigned int watch, struct st_call *call, u32 weight, u64 duration)
{
	const struct release *release = st_call_data(call, struct release);
	struct samptrace_lock_event event = {
		.header = { .type = SAMPTRACE_RECORD_LOCK_HOLD, .time = st_now() },
		.key = release->entry->key,
		.address = call->args[0],
		.duration = duration,
		.weight = weight,
		.stack_weight = weight,
		.flags = in_task() ? 0 : SAMPTRACE_LOCK_IN_INTERRUPT,
	};
	u64 frames[SAMPTRACE_MAX_FRAMES];

	st_describe_task(&event.task, current);
	st_stream_write(
		watch, &event.header, sizeof(event),
		&(struct st_stacks){ frames, st_stack_from(NULL, release->caller, frames) });
}

/* If this holder had to wait, its call for the releases would last until that wait is counted. */
static noinline void stop_awaiting(unsigned long lock)
{
	st_spin_waits_count(smp_processor_id());
	st_sleep_wait_unwant(lock);
}

static __always_inline u64 duration_of(const struct release *release)
{
	s64 ticks = release->end - release->entry->start;

	return likely(ticks > 0) ? st_ticks_to_ns(ticks, st_tick_scale()) : 0;
}

/* An output has the holds of the probe that took the sample, at the rate that it has that at. */
static void deliver(struct st_call *call)
{
	const struct release *release = st_call_data(call, struct release);
	const struct hold_entry *hold = release->entry;
	enum samptrace_probe probe = st_lock_probes[hold->key.type];
	unsigned int outputs = st_outputs(SAMPTRACE_PROBE_HOLD) & st_all_outputs(probe), output;

	st_count_event(SAMPTRACE_PROBE_HOLD, outputs);
	st_for_each_output(output, outputs) {
		u32 weight = st_weight_for(probe, output, hold->weight, ST_ANY_WEIGHT);

		if (weight && st_totals_in(output))
			add_to_totals(hold, call->args[0], weight, duration_of(release));
		else if (weight)
			send_hold(output, call, weight, duration_of(release));
	}
}

static noinline void leave_in_general(struct st_call *call)
{
	const struct release *release = st_call_data(call, struct release);
	unsigned long lock = call->args[0];

	if (release->entry && release->opening == READ_ONCE(opening)) {
		deliver(call);
		free_claimed(release->entry, lock);
	}
	if (release->awaited)
		stop_awaiting(lock);
}

static void leave(struct st_call *call)
{
	const struct release *release = st_call_data(call, struct release);
	struct hold_entry *entry = release->entry;
	struct st_row *row;
	u64 duration;

	/* Without a waiter, there is an entry. */
	if (static_branch_unlikely(&st_streaming) ||
	    unlikely(release->awaited || release->opening != READ_ONCE(opening) ||
		     !st_only_totals(st_all_outputs(SAMPTRACE_PROBE_HOLD)) ||
		     !st_row_search(&table, __this_cpu_read(*table.cpus), (const u64 *)&entry->key,
				    instance_of(entry, call->args[0]), st_cgroup_of(current),
				    &row))) {
		leave_in_general(call);
		return;
	}
	duration = duration_of(release);
	__this_cpu_inc(st_samplers[SAMPTRACE_PROBE_HOLD].events);
	add_to_row(st_row_open(row), entry->weight, duration);
	st_row_close(row);
	free_claimed(entry, call->args[0]);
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
	if (st_watches_in(output) && !st_watches_in(st_all_outputs(SAMPTRACE_PROBE_HOLD)))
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
