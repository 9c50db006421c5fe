/* SPDX-License-Identifier: GPL-2.0 */
/* Counts the calls that will return into a stub, since the module must outlive them. */
#ifndef ST_INFLIGHT_H
#define ST_INFLIGHT_H

#include <linux/percpu.h>

DECLARE_PER_CPU(long, st_inflight[2]);
extern u8 st_inflight_phase;

static inline u8 st_inflight_enter(void)
{
	u8 phase = READ_ONCE(st_inflight_phase);

	this_cpu_inc(st_inflight[phase]);
	return phase;
}

static inline u8 st_inflight_enter_in_handler(void)
{
	u8 phase = READ_ONCE(st_inflight_phase);

	__this_cpu_inc(st_inflight[phase]);
	return phase;
}

/* Perhaps on another CPU: only the sum means anything. */
static inline void st_inflight_leave(u8 phase)
{
	this_cpu_dec(st_inflight[phase]);
}

static inline void st_inflight_leave_in_handler(u8 phase)
{
	__this_cpu_dec(st_inflight[phase]);
}

/* Says whether any hook is attached. */
void st_inflight_set_armed(bool armed);

/* These two need that no new call is being wrapped. The wait gives up after 2 s. */
bool st_inflight_is_empty(void);
bool st_inflight_wait(void);

/* Has rmmod refused for a moment, and then until the calls that are now under way have returned. */
void st_inflight_pin(void);

/* With every hook detached, returns once no task will run a stub again. */
void st_inflight_drain(void);

#endif
