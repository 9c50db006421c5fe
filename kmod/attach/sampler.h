/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which calls are taken as samples. A sample's weight is the number of calls that
 * it stands for. The inlines are for handlers.
 */
#ifndef ST_SAMPLER_H
#define ST_SAMPLER_H

#include <linux/overflow.h>
#include <linux/percpu.h>
#include <linux/timex.h>

#include "arch.h"
#include "base/geometric.h"
#include "samptrace_netlink.h"
#include "samptrace_record.h"

/* One for each CPU and probe, so that sampling writes no shared cache line. */
struct st_sampler {
	s32 countdown; /* the stubs decrement it */
	u32 step; /* see st_countdown_tick() */
	u32 drawn_rate; /* the rate at which the countdown was drawn */
	u32 rate;
	u64 scale;
	u64 random;
	u64 events;
	u64 missed;
	u64 cycles; /* spent on work that a larger N would lessen */
	u32 draw; /* for st_next_draw() */
} __aligned(64);

DECLARE_PER_CPU_ALIGNED(struct st_sampler, st_samplers[SAMPTRACE_PROBES]);
extern u32 st_logs[ST_LOG_STEPS + 1];

void st_sampler_init(void);
void st_sampler_set_rate(enum samptrace_probe probe, u32 rate);

static inline struct st_sampler *st_sampler(enum samptrace_probe probe)
{
	return this_cpu_ptr(&st_samplers[probe]);
}

/* An event that the probe saw and could not take. */
static inline void st_count_missed(enum samptrace_probe probe)
{
	this_cpu_inc(st_samplers[probe].missed);
}

/*
 * Adds a handler's time to what the overhead guard sees. @start is from
 * get_cycles(), in that handler, which stands for @weight of its like.
 */
static inline void st_charge(enum samptrace_probe probe, u32 start, u32 weight)
{
	u32 cycles = (u32)get_cycles() - start, longest = st_arch_cycles_khz() / 2;

	/* Past half a millisecond it is a stall, as when a hypervisor takes the CPU, and stands for itself. */
	__this_cpu_add(st_samplers[probe].cycles,
		       cycles + (u64)min(cycles, longest) * (weight - 1));
}

/* Steele and Vigna's 64-bit multiplicative generator: odd state, sound upper half. */
static inline u32 st_random(struct st_sampler *sampler)
{
	sampler->random *= 0xf1357aea2e62a9c5ULL;
	return sampler->random >> 32;
}

/* Returns @weight one time in @weight, and otherwise 0. */
static inline u32 st_sample_one_in(struct st_sampler *sampler, u32 weight)
{
	return ((u64)st_random(sampler) * weight >> 32) ? 0 : weight;
}

#define ST_ANY_WEIGHT U32_MAX

/*
 * An event is taken the more often the larger it is, and always from @large up. This is the most
 * that it may stand for, at any rate.
 */
static __always_inline u32 st_most_weight(u64 size, u32 large)
{
	return size >= large ? 1 : size ? large / (u32)size : ST_ANY_WEIGHT;
}

/*
 * A sieve skips most events that are sampled by their length, in a few instructions and outside
 * any handler. Each event has one random number, its draw. The sieve lets by every draw that
 * could be taken and a few more, and st_sample_drawn() then decides by the same draw.
 */
struct st_sieve {
	u64 per_tick; /* what each tick adds to the floor */
	u64 floor; /* of the draws that pass */
	u64 large_ns;
};

extern struct st_sieve st_sieves[SAMPTRACE_PROBES];

/* Draws are odd. This is for an event that has met no sieve. */
#define ST_NOT_DRAWN 2

/* For events that are always taken from @large_ns up. */
void st_sieve_init(enum samptrace_probe probe, u64 large_ns);

/* And for the time being from @slow_ns, if that is less. It does nothing for a probe without a sieve. */
void st_sieve_pass_from(enum samptrace_probe probe, u64 slow_ns);

/*
 * Steele and Vigna's 32-bit generator, of this CPU. Two tasks may come by the same draw, which
 * biases neither.
 */
static __always_inline u32 st_next_draw(enum samptrace_probe probe)
{
	u32 draw = raw_cpu_read(st_samplers[probe].draw) * 0x93d765ddu;

	raw_cpu_write(st_samplers[probe].draw, draw);
	return draw;
}

/* Its period is short, so this is due after each draw that has passed. */
static inline void st_restart_draws(struct st_sampler *sampler)
{
	sampler->draw = st_random(sampler) | 1;
}

/* @extra is on the scale of the draws, for an event that has a size as well. */
static __always_inline bool st_sieve_passes(enum samptrace_probe probe, u32 draw, u64 ticks,
					    u64 extra)
{
	return draw < ticks * st_sieves[probe].per_tick + st_sieves[probe].floor + extra;
}

/* As st_sample_one_in(). */
static inline u32 st_sample_drawn(struct st_sampler *sampler, u32 draw, u32 weight)
{
	return ((u64)(draw & 1 ? draw : st_random(sampler)) * weight >> 32) ? 0 : weight;
}

/* The first half of st_countdown_tick(), which is all for a call that is skipped, where there is a step. */
static __always_inline s32 st_countdown_step(struct st_sampler *sampler)
{
	s32 left = READ_ONCE(sampler->countdown) - READ_ONCE(sampler->step);

	if (likely(left >= 0))
		WRITE_ONCE(sampler->countdown, left);
	return left + 1;
}

/*
 * What a countdown stub does, for the other ways to attach, with interrupts off where there is
 * a step. Returns more than 0 to skip the call, and 0 if the countdown has just run out.
 *
 * A stub without an atomic decrement can be interrupted or preempted between its load and its
 * store, and so put back a countdown from before a change of rate. There, a countdown of n
 * calls is kept as n * step - 1, with a step that is inversely proportional to the rate. An old
 * value then runs out about when a new one would, which costs at most that one sample. At rate
 * 1, a step of S32_MAX ends it at once, and nothing is lost.
 */
static __always_inline s32 st_countdown_tick(enum samptrace_probe probe)
{
	s32 left;

	if (!ST_COUNTDOWN_HAS_STEP)
		return this_cpu_dec_return(st_samplers[probe].countdown);
	left = st_countdown_step(st_sampler(probe));
	if (unlikely(left <= 0))
		WRITE_ONCE(st_sampler(probe)->countdown, 0);
	return left;
}

/*
 * For a call that left the countdown at zero (@expired) or below it. Returns
 * its weight, or 0 to skip it. Below zero, the call came between another one
 * and its handler, or just after a rate change, and gets a draw of its own.
 */
static __always_inline u32 st_sample_countdown(struct st_sampler *sampler, bool expired)
{
	u32 weight =
		likely(expired) ? sampler->drawn_rate : st_sample_one_in(sampler, sampler->rate);
	u32 calls = st_geometric(st_logs, sampler->scale, st_random(sampler));

	sampler->countdown = ST_COUNTDOWN_HAS_STEP ? calls * sampler->step - 1 : calls;
	sampler->drawn_rate = sampler->rate;
	return weight;
}

/* The same as adding a value of 1. */
static __always_inline void st_sum_count(struct samptrace_sum *sum, u32 weight)
{
	sum->samples++;
	if (weight == 1) {
		sum->exact++;
		return;
	}
	sum->scaled += weight;
	if (unlikely(check_add_overflow(sum->variance[0], (u64)weight * (weight - 1),
					&sum->variance[0])))
		sum->variance[1]++;
}

static inline void st_sum_merge(struct samptrace_sum *sum, const struct samptrace_sum *other)
{
	sum->samples += other->samples;
	sum->exact += other->exact;
	sum->scaled += other->scaled;
	sum->variance[1] +=
		other->variance[1] +
		check_add_overflow(sum->variance[0], other->variance[0], &sum->variance[0]);
}

static inline void st_sum_add(struct samptrace_sum *sum, u32 weight, u64 value)
{
	unsigned __int128 variance;

	sum->samples++;
	if (weight == 1) {
		sum->exact += value;
		return;
	}
	sum->scaled += weight * value;
	variance = (unsigned __int128)(weight * value) * ((weight - 1) * value) + sum->variance[0];
	sum->variance[0] = variance;
	sum->variance[1] += variance >> 64;
}

#endif
