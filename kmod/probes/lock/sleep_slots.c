// SPDX-License-Identifier: GPL-2.0
#include <linux/vmalloc.h>

#include "probes/lock/sleep_slots.h"

#define SLOTS_PER_CPU 512
#define MIN_SLOTS 2048
#define MAX_SLOTS 32768

/* A free slot is left to its last task for this long, whose sampled call may yet claim the wait. */
#define LINGER HZ

/* With interrupts off. */
#define SWEEP_STEP 32

struct st_sleep_home st_sleep_homes[1 << ST_SLEEP_HOME_BITS];
struct st_sleep_table st_sleep_table __read_mostly;

/* Each wait that a CPU has yet to count is on one of its lists. */
struct uncounted {
	struct list_head waits; /* the latest first */
	struct list_head unswept;
	unsigned int count;
};

static DEFINE_PER_CPU(struct uncounted, uncounted);
static bool crowded;

void __init st_sleep_slots_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		INIT_LIST_HEAD(&per_cpu(uncounted.waits, cpu));
		INIT_LIST_HEAD(&per_cpu(uncounted.unswept, cpu));
	}
}

/* Handlers look at it only for a probe that is routed later, or for a bit that one of them has set. */
int st_sleep_slots_open(void)
{
	unsigned int bits = order_base_2(
		clamp_t(unsigned int, SLOTS_PER_CPU *num_present_cpus(), MIN_SLOTS, MAX_SLOTS));
	unsigned int count = BIT(bits) + BITS_PER_LONG;
	struct st_wait *slots;

	lockdep_assert_held(&st_control_lock);
	if (st_sleep_table.slots)
		return 0;
	slots = vzalloc(array_size(count, sizeof(*slots)));
	if (!slots)
		return -ENOMEM;
	st_sleep_table = (struct st_sleep_table){ slots, bits, count };
	return 0;
}

void st_sleep_slots_exit(void)
{
	vfree(st_sleep_table.slots);
}

unsigned int st_sleep_slots_of_cpu(unsigned int cpu)
{
	return READ_ONCE(per_cpu(uncounted.count, cpu));
}

bool st_sleep_slots_were_crowded(void)
{
	bool was = READ_ONCE(crowded);

	WRITE_ONCE(crowded, false);
	return was;
}

static __always_inline bool count_if_ended(struct uncounted *local, struct st_wait *wait)
{
	if (!st_wait_has_ended(wait))
		return false;
	st_wait_count(wait);
	__list_del(wait->uncounted.prev, wait->uncounted.next);
	WRITE_ONCE(local->count, local->count - 1);
	WRITE_ONCE(wait->last_use, jiffies);
	/* Pairs with the next claim: our use of the slot comes before that task's. */
	smp_store_release(&wait->taken, 0);
	return true;
}

/* Two for each new wait keep the list within about twice the number that are going on. */
static noinline void count_oldest(struct uncounted *local)
{
	for (unsigned int i = 0; i < 2 && !list_empty(&local->waits); i++) {
		struct st_wait *wait = list_last_entry(&local->waits, struct st_wait, uncounted);

		if (!count_if_ended(local, wait))
			list_move(&wait->uncounted, &local->waits);
	}
}

static __always_inline bool lingers(const struct st_wait *wait)
{
	const struct task_struct *owner = READ_ONCE(wait->owner);

	return owner != current && owner && (u32)jiffies - READ_ONCE(wait->last_use) < LINGER;
}

static __always_inline bool take(struct st_wait *wait)
{
	/* The cmpxchg() pairs with count_if_ended(). */
	return !READ_ONCE(wait->taken) && !cmpxchg(&wait->taken, 0, 1);
}

static noinline int search(struct st_wait *first)
{
	for (unsigned int i = 0; i < 2 * BITS_PER_LONG; i++) {
		struct st_wait *wait = &first[i % BITS_PER_LONG];

		/* A task that moves about leaves a slot to each CPU. */
		if (i == BITS_PER_LONG / 8 && !READ_ONCE(crowded))
			WRITE_ONCE(crowded, true);
		if ((i >= BITS_PER_LONG || !lingers(wait)) && take(wait))
			return i % BITS_PER_LONG;
	}
	return -1;
}

/* Returns the slot's number from @first on, or -1. It counts a few waits that have ended, on the way. */
static __always_inline int claim(struct uncounted *local, struct st_wait *first)
{
	st_assert_in_handler();
	if (!list_empty(&local->waits)) {
		count_if_ended(local, list_first_entry(&local->waits, struct st_wait, uncounted));
		if (!list_empty(&local->waits))
			count_oldest(local);
	}
	return likely(!lingers(first) && take(first)) ? 0 : search(first);
}

static __always_inline void enlist(struct uncounted *local, struct st_wait *wait, int number)
{
	struct st_sleep_home *home = st_sleep_home(current);

	/* Pairs with st_sleep_slots_tidy() and for_each_slot_near(): the bit comes after the owner. */
	smp_mb__before_atomic();
	set_bit(number, &home->mask);
	WRITE_ONCE(home->last_wait, wait->began);
	/* As list_add(), whose checks would be a twentieth of a short wait's cost. */
	wait->uncounted = (struct list_head){ local->waits.next, &local->waits };
	local->waits.next->prev = &wait->uncounted;
	local->waits.next = &wait->uncounted;
	WRITE_ONCE(local->count, local->count + 1);
}

struct st_wait *st_sleep_wait_begin(const struct st_call *call, unsigned long lock,
				    enum samptrace_lock_type type, enum st_returns returns)
{
	unsigned int outputs = st_wait_outputs(type);
	struct uncounted *local = this_cpu_ptr(&uncounted);
	struct st_wait *wait;
	int number;

	/* The switch probe asks which lock a task has slept for. */
	if (!outputs && !st_outputs(SAMPTRACE_PROBE_SWITCH))
		return NULL;
	wait = st_first_slot(current);
	number = claim(local, wait);
	if (unlikely(number < 0)) {
		st_count_missed(outputs ? st_lock_probes[type] : SAMPTRACE_PROBE_SWITCH);
		return NULL;
	}
	wait += number;
	WRITE_ONCE(wait->owner, current);
	wait->use.address = lock;
	wait->use.key.type = type;
	wait->state = (struct st_wait_state){ .sleeps = true, .traced = !call };
	wait->returns = returns;
	st_wait_begin(wait, call, outputs);
	enlist(local, wait, number);
	return wait;
}

static bool is_needed(const struct st_wait *wait, bool is_free)
{
	const struct task_struct *owner = READ_ONCE(wait->owner);

	if (owner == current)
		return st_wait_goes_on(wait, current);
	return st_sleep_home(owner) == st_sleep_home(current) && (!is_free || lingers(wait));
}

/*
 * Another task of this hash must not claim a slot, and set its bit, as that is cleared. A slot
 * that is in use will linger for longer than that, and a free one is taken meanwhile.
 */
void st_sleep_slots_tidy(void)
{
	unsigned long *mask = &st_sleep_home(current)->mask;
	struct st_wait *wait;

	for_each_slot_near(wait, current)
	{
		bool is_free = take(wait);

		if (!is_needed(wait, is_free)) {
			clear_bit(wait - st_first_slot(current), mask);
			/* Pairs with enlist(), for a task that was in the midst of its claim. */
			smp_mb__after_atomic();
			if (unlikely(is_needed(wait, is_free)))
				set_bit(wait - st_first_slot(current), mask);
		}
		if (is_free)
			smp_store_release(&wait->taken, 0); /* as in count_if_ended() */
	}
}

bool st_sleep_slots_lock_of(const struct task_struct *task, struct samptrace_lock_key *key)
{
	const struct st_wait *wait;
	u64 latest = 0;

	for_each_slot_near(wait, task)
	{
		if (st_wait_goes_on(wait, task) && !wait->state.paused && wait->start >= latest) {
			latest = wait->start;
			*key = wait->use.key;
		}
	}
	return latest;
}

void st_sleep_sweep_start(unsigned int cpu)
{
	struct uncounted *local = per_cpu_ptr(&uncounted, cpu);

	st_assert_in_handler();
	list_splice_init(&local->waits, &local->unswept);
}

bool st_sleep_sweep_step(unsigned int cpu, void (*visit)(struct st_wait *wait))
{
	struct uncounted *local = per_cpu_ptr(&uncounted, cpu);

	st_assert_in_handler();
	for (unsigned int i = 0; i < SWEEP_STEP && !list_empty(&local->unswept); i++) {
		struct st_wait *wait = list_first_entry(&local->unswept, struct st_wait, uncounted);

		if (visit)
			visit(wait);
		if (!count_if_ended(local, wait))
			list_move_tail(&wait->uncounted, &local->waits);
	}
	return !list_empty(&local->unswept);
}
