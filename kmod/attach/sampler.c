// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>

#include "attach/sampler.h"
#include "base/context.h"

DEFINE_PER_CPU_ALIGNED(struct st_sampler, st_samplers[SAMPTRACE_PROBES]);
struct st_sieve st_sieves[SAMPTRACE_PROBES] __read_mostly;
u32 st_logs[ST_LOG_STEPS + 1] __ro_after_init;

struct rate_change {
	enum samptrace_probe probe;
	u32 rate;
	u64 scale;
};

static void change_rate(unsigned int cpu, void *data)
{
	const struct rate_change *change = data;
	struct st_sampler *sampler = per_cpu_ptr(&st_samplers[change->probe], cpu);

	sampler->rate = change->rate;
	sampler->scale = change->scale;
	sampler->step = st_geometric_step(change->rate);
	/*
	 * The distribution has no memory, so dropping a countdown biases nothing.
	 * drawn_rate stays, for a call that we interrupted on its way to a handler.
	 */
	sampler->countdown = 0;
}

void st_sampler_set_rate(enum samptrace_probe probe, u32 rate)
{
	struct rate_change change = { probe, rate, st_geometric_scale(rate) };
	u64 floor = BIT_ULL(32) / rate + 1;

	lockdep_assert_held(&st_control_lock);
	/* Meanwhile the sieve suits both rates. */
	WRITE_ONCE(st_sieves[probe].floor, max(st_sieves[probe].floor, floor));
	st_for_each_cpu_between_handlers(change_rate, &change);
	WRITE_ONCE(st_sieves[probe].floor, floor);
}

void st_sieve_pass_from(enum samptrace_probe probe, u64 slow_ns)
{
	/* A tick is a cycle or a nanosecond, and this must suit the longer. */
	u64 khz = min_not_zero(st_arch_cycles_khz(), (u32)NSEC_PER_MSEC);
	u64 large_ns = min(st_sieves[probe].large_ns, slow_ns);

	/* A weight is rounded down, which can nearly double an event's chance. */
	if (large_ns)
		WRITE_ONCE(st_sieves[probe].per_tick,
			   BIT_ULL(33) / (large_ns * khz / NSEC_PER_MSEC ?: 1) + 1);
}

void st_sieve_init(enum samptrace_probe probe, u64 large_ns)
{
	st_sieves[probe].large_ns = large_ns;
	st_sieve_pass_from(probe, U64_MAX);
}

void __init st_sampler_init(void)
{
	unsigned int cpu, probe;

	st_geometric_fill(st_logs);
	for_each_possible_cpu(cpu) {
		for (probe = 0; probe < SAMPTRACE_PROBES; probe++) {
			struct st_sampler *sampler = per_cpu_ptr(&st_samplers[probe], cpu);

			sampler->rate = sampler->drawn_rate = 1;
			sampler->step = st_geometric_step(1);
			sampler->random = get_random_u64() | 1;
			st_restart_draws(sampler);
		}
	}
}
