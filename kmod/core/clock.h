/* SPDX-License-Identifier: GPL-2.0 */
/* Time, in any context. */
#ifndef ST_CLOCK_H
#define ST_CLOCK_H

#include <linux/jump_label.h>
#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/percpu.h>
#include <linux/timex.h>

#include "arch.h"

#define ST_TICK_SHIFT 24

static inline u64 st_now(void)
{
	return ktime_get_mono_fast_ns();
}

DECLARE_STATIC_KEY_FALSE(st_ticks_are_ns);
extern u32 st_cycle_scale;

/* Due at load, and now and then: the kernel may find fault with the cycle counter at any time. */
void st_clock_check(void);

/* Whether st_ticks() is get_cycles(), so that a fast path or a stub may read that instead. */
static __always_inline bool st_ticks_are_cycles(void)
{
	return !static_branch_unlikely(&st_ticks_are_ns);
}

/* For lengths of time, at a tenth of the cost of st_now() where the counter can be trusted. */
static __always_inline u64 st_ticks(void)
{
	return st_ticks_are_cycles() ? get_cycles() : st_now();
}

static __always_inline u32 st_tick_scale(void)
{
	return st_ticks_are_cycles() ? READ_ONCE(st_cycle_scale) : 1 << ST_TICK_SHIFT;
}

static __always_inline u64 st_ticks_to_ns(u64 ticks, u32 scale)
{
	return mul_u64_u32_shr(ticks, scale, ST_TICK_SHIFT);
}

/*
 * For so long, the ticks keep to the clock within a microsecond. No suspend is shorter, and no two
 * CPUs' counters are further apart.
 */
#define ST_BRIEF_NS NSEC_PER_MSEC

struct st_reading {
	u64 ticks, ns;
};

DECLARE_PER_CPU(struct st_reading, st_last_reading);
u64 st_read_clock(u64 *ticks);

/* For handlers. A busy CPU reads the clock once in ST_BRIEF_NS, and goes by the ticks in between. */
static __always_inline u64 st_now_and_ticks(u64 *ticks, u32 scale)
{
	u64 since;

	if (!st_ticks_are_cycles())
		return st_read_clock(ticks);
	*ticks = get_cycles();
	since = *ticks - __this_cpu_read(st_last_reading.ticks);
	if (unlikely(since > U32_MAX || since * scale >= ST_BRIEF_NS << ST_TICK_SHIFT))
		return st_read_clock(ticks);
	return __this_cpu_read(st_last_reading.ns) + (since * scale >> ST_TICK_SHIFT);
}

/*
 * The length of what took @ticks and ended at @now. It is negative, for unknown, if the ticks
 * have jumped meanwhile, as they do when the machine is suspended. That passes unnoticed if they
 * started again from zero, and have since overtaken the event's start. Not for NMIs.
 */
s64 st_length_of(u64 ticks, u64 now);

/* Time that passes only while something is armed. */
struct st_stopwatch {
	u64 elapsed;
	u64 started; /* 0 while it stands */
};

static inline u64 st_stopwatch_read(const struct st_stopwatch *watch, u64 now)
{
	return watch->elapsed + (watch->started ? now - watch->started : 0);
}

static inline void st_stopwatch_run(struct st_stopwatch *watch, bool run, u64 now)
{
	watch->elapsed = st_stopwatch_read(watch, now);
	watch->started = run ? now : 0;
}

#endif
