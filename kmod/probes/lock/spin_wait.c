// SPDX-License-Identifier: GPL-2.0
#include "probes/lock/sleep_wait.h"
#include "probes/lock/spin_wait.h"

DEFINE_PER_CPU(u64, st_last_spin);

/* A bit for each slot whose wait is not yet counted. */
static DEFINE_PER_CPU(unsigned long, busy);

struct spin_slots {
	struct st_wait slots[ST_SPIN_SLOTS];
};

/* Allocated, since the room for modules' static per-CPU data is scarce. */
static struct spin_slots __percpu *spinners __ro_after_init;

int __init st_spin_slots_init(void)
{
	spinners = alloc_percpu(struct spin_slots);
	return spinners ? 0 : -ENOMEM;
}

void st_spin_slots_exit(void)
{
	free_percpu(spinners);
}

struct st_wait *st_spin_slots(unsigned int cpu)
{
	return per_cpu_ptr(spinners, cpu)->slots;
}

bool st_spin_slots_are_busy(unsigned int cpu)
{
	return READ_ONCE(per_cpu(busy, cpu));
}

/* Returns what is left of @mask. */
static __always_inline unsigned long count_ended(struct st_wait *slots, unsigned long mask)
{
	for (unsigned long rest = mask; rest; rest &= rest - 1) {
		struct st_wait *wait = &slots[__ffs(rest)];

		if (st_wait_has_ended(wait)) {
			st_wait_count(wait);
			mask ^= rest & -rest;
		}
	}
	return mask;
}

void st_spin_waits_count(unsigned int cpu)
{
	st_assert_in_handler();
	WRITE_ONCE(per_cpu(busy, cpu), count_ended(st_spin_slots(cpu), per_cpu(busy, cpu)));
}

/*
 * An interrupt leaves alone the slot that was last used by what it has interrupted, since a sampled
 * call there may be about to claim that wait. For that, last_use is the lower the deeper it was.
 */
static __always_inline int free_slot(struct st_wait *slots, unsigned long mask, u32 calm)
{
	for (unsigned int i = 0; i < ST_SPIN_SLOTS; i++) {
		if (likely(!(mask & BIT(i)) && slots[i].last_use <= calm))
			return i;
	}
	return ffz(mask) < ST_SPIN_SLOTS ? ffz(mask) : -1;
}

bool st_spin_wait_enter(struct st_call *call, enum st_returns returns)
{
	enum samptrace_lock_type type = call->hook->kind;
	u32 calm = ~(preempt_count() & (NMI_MASK | HARDIRQ_MASK | SOFTIRQ_OFFSET));
	unsigned long mask;
	struct st_wait *slots = this_cpu_ptr(spinners)->slots, *wait;
	unsigned int outputs = st_wait_outputs(type);
	int number;

	if (!outputs)
		return false;
	/* Earlier waits are counted once this one's clock runs, unless that means writing records. */
	if (static_branch_unlikely(&st_streaming))
		st_spin_waits_count(smp_processor_id());
	mask = __this_cpu_read(busy);
	number = free_slot(slots, mask, calm);
	if (unlikely(number < 0)) {
		st_count_missed(call->hook->probe);
		st_spin_waits_count(smp_processor_id());
		return false;
	}
	wait = &slots[number];
	wait->last_use = calm;
	wait->owner = current;
	wait->use.address = call->args[0];
	wait->use.key.type = type;
	wait->state = (struct st_wait_state){ .in_interrupt = !in_task() };
	wait->returns = returns;

	/* A sleeping lock's own spinlock is part of the wait for that lock, but can be claimed. */
	if (in_task() && st_sleep_wait_surrounds(call->args[0])) {
		wait->began = st_ticks();
		__this_cpu_write(st_last_spin, wait->began);
		return false;
	}
	st_wait_begin(wait, call, outputs);
	__this_cpu_write(busy, count_ended(slots, mask) | BIT(number));
	__this_cpu_write(st_last_spin, wait->began);
	return st_wait_stamp_on_return(call, wait, &wait->end,
				       !wait->state.watches || wait->state.frame_count);
}

bool st_spin_wait_claim(unsigned long lock, u64 since)
{
	for (unsigned int i = 0; i < ST_SPIN_SLOTS; i++) {
		if (st_wait_claim(&this_cpu_ptr(spinners)->slots[i], lock, since))
			return true;
	}
	return false;
}
