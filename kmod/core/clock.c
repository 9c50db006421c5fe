// SPDX-License-Identifier: GPL-2.0
#include "core/clock.h"

DEFINE_STATIC_KEY_FALSE(st_ticks_are_ns);
u32 st_cycle_scale __read_mostly;

/* Any CPU may write these. Each writes about the same, and a stale value costs one event. */
static u64 time_suspended, last_jump;

static void look_for_suspend(u64 now)
{
	u64 suspended = ktime_mono_to_any(0, TK_OFFS_BOOT);

	if (likely(suspended == READ_ONCE(time_suspended)))
		return;
	WRITE_ONCE(last_jump, now);
	WRITE_ONCE(time_suspended, suspended);
}

void st_clock_check(void)
{
	u32 khz = st_arch_cycles_khz();

	look_for_suspend(st_now());
	/* A slower counter's scale would not fit. */
	if (khz > NSEC_PER_MSEC >> (32 - ST_TICK_SHIFT) && st_arch_cycles_are_steady()) {
		WRITE_ONCE(st_cycle_scale, ((u64)NSEC_PER_MSEC << ST_TICK_SHIFT) / khz);
	} else if (st_ticks_are_cycles()) {
		WRITE_ONCE(last_jump, U64_MAX);
		static_branch_enable(&st_ticks_are_ns);
		WRITE_ONCE(last_jump, st_now());
	}
}

s64 st_length_of(u64 ticks, u64 now)
{
	u64 length = st_ticks_to_ns(abs((s64)ticks), st_tick_scale());

	if (likely(length < ST_BRIEF_NS))
		return (s64)ticks < 0 ? 0 : length;
	look_for_suspend(now);
	return (s64)ticks < 0 || length > now || now - length < READ_ONCE(last_jump) ? -1 : length;
}

DEFINE_PER_CPU(struct st_reading, st_last_reading);

u64 st_read_clock(u64 *ticks)
{
	u64 now = st_now();

	*ticks = st_ticks();
	*this_cpu_ptr(&st_last_reading) = (struct st_reading){ *ticks, now };
	return now;
}
