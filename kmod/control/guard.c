// SPDX-License-Identifier: GPL-2.0
/*
 * Samples carry their own weights, and a new rate depends only on the past, so
 * the estimates stay unbiased whatever the guard does.
 */
#include <linux/math64.h>
#include <linux/moduleparam.h>
#include <linux/workqueue.h>

#include "base/compat.h"
#include "control/guard.h"
#include "control/probes.h"
#include "control/session.h"

#define PERIOD (HZ / 4)

/* A CPU may go this far over its budget first, so that a short run at rate 1 is exact. */
#define ALLOWANCE_NS (2 * NSEC_PER_SEC)

/* Past this, what is left is the cost of events that are always taken. */
#define HIGHEST_RATE 4096u

/* After this many periods with room to spare, N is halved. */
#define CALM_PERIODS 8

struct account {
	u64 cycles[SAMPTRACE_PROBES]; /* as last seen */
	u64 debt; /* nanoseconds over the budget, up to ALLOWANCE_NS */
};

static DEFINE_PER_CPU(struct account, accounts);
static unsigned int cpu_budget = 25;
static unsigned int calm;
static u64 last_check; /* 0 while the guard is stopped */

static int set_budget(const char *text, const struct kernel_param *param)
{
	unsigned int percent;

	return kstrtouint(text, 0, &percent) ?:
		       percent > 100	     ? -EINVAL :
					       param_set_uint(text, param);
}

static const struct kernel_param_ops budget_ops = { .set = set_budget, .get = param_get_uint };
module_param_cb(cpu_budget, &budget_ops, &cpu_budget, 0644);
MODULE_PARM_DESC(cpu_budget, "Percent of a CPU that sampling may take, or 0 for no limit (25)");

u32 st_guard_budget(void)
{
	return st_arch_cycles_khz() ? READ_ONCE(cpu_budget) : 0;
}

/* Fills in each probe's nanoseconds on @cpu since the last time, and returns their sum. */
static u64 collect(unsigned int cpu, u64 *spent)
{
	u64 *seen = per_cpu(accounts, cpu).cycles, total = 0;
	unsigned int id;

	for_each_probe(id) {
		u64 cycles = READ_ONCE(per_cpu(st_samplers[id].cycles, cpu));

		spent[id] = mul_u64_u32_div(cycles - seen[id], NSEC_PER_MSEC,
					    st_arch_cycles_khz() ?: U32_MAX);
		seen[id] = cycles;
		total += spent[id];
	}
	return total;
}

/* Aims at half the budget, by way of the probes that took more than an even share. */
static void raise_rates(u32 *guard_rates, const u64 *spent, u64 total, u64 allowed)
{
	u32 factor = roundup_pow_of_two(min_t(u64, 2 * total / allowed + 1, HIGHEST_RATE));
	unsigned int id, other;

	for_each_probe(id) {
		u64 rate = st_session.probes[id].current_rate, share = spent[id];

		/* A probe that follows others costs less only if they take fewer samples. */
		for_each_probe(other)
			share += spent[id] && (st_probes[other]->follows & BIT(id)) ? spent[other] :
										      0;
		if (!st_probes[id]->follows && rate && rate < HIGHEST_RATE &&
		    share >= total / SAMPTRACE_PROBES)
			guard_rates[id] =
				clamp_t(u64, rate * factor, guard_rates[id], HIGHEST_RATE);
	}
}

/* Returns what the busiest CPU spent. */
static u64 update_debts(u32 *guard_rates, u64 allowed)
{
	u64 spent[SAMPTRACE_PROBES], busiest = 0;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		u64 total = collect(cpu, spent), *debt = &per_cpu(accounts, cpu).debt;

		*debt = allowed ? clamp_t(s64, *debt + total - allowed, 0, ALLOWANCE_NS) : 0;
		if (*debt == ALLOWANCE_NS && total > allowed)
			raise_rates(guard_rates, spent, total, allowed);
		busiest = max(busiest, total);
	}
	return busiest;
}

static void adjust(u64 elapsed)
{
	u64 allowed = elapsed / 100 * st_guard_budget();
	u32 guard_rates[SAMPTRACE_PROBES];
	bool raised = false, changed = false;
	unsigned int id;

	for_each_probe(id)
		guard_rates[id] = allowed ? st_session.probes[id].guard_rate : 0;
	calm = update_debts(guard_rates, allowed) < allowed / 4 ? calm + 1 : 0;
	for_each_probe(id) {
		if (calm && calm % CALM_PERIODS == 0)
			guard_rates[id] /= 2;
		raised |= guard_rates[id] && !st_session.probes[id].guard_rate;
		changed |= guard_rates[id] != st_session.probes[id].guard_rate;
	}
	if (raised)
		pr_notice_ratelimited("sampling takes over %u%% of a CPU; taking fewer samples\n",
				      st_guard_budget());
	if (changed)
		st_session_set_guard_rates(guard_rates);
}

static void check(struct work_struct *work)
{
	u64 now;

	mutex_lock(&st_control_lock);
	st_clock_check();
	now = st_now();
	adjust(now - last_check);
	last_check = st_session.holds_ftrace ? now : 0;
	if (last_check)
		queue_delayed_work(st_unbound_wq, to_delayed_work(work), PERIOD);
	mutex_unlock(&st_control_lock);
}

static DECLARE_DELAYED_WORK(guard, check);

void st_guard_start(void)
{
	lockdep_assert_held(&st_control_lock);
	if (last_check || !st_session.holds_ftrace)
		return;
	update_debts(NULL, 0);
	last_check = st_now();
	queue_delayed_work(st_unbound_wq, &guard, PERIOD);
}

void st_guard_exit(void)
{
	cancel_delayed_work_sync(&guard);
}
