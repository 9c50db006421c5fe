// SPDX-License-Identifier: GPL-2.0
#include "attach/hook.h"

/* The guard needs only a sample. A prime keeps it from falling in step with a workload. */
#define TIMED_ONE_IN 31

DEFINE_PER_CPU(int, st_untimed_calls);
atomic_t st_tracked[ST_TRACKED_SLOTS];

static void charge(const struct st_call *call, u32 start)
{
	if (call->timed)
		st_charge(call->hook->probe, start, TIMED_ONE_IN);
}

bool st_hook_enter_timed(struct st_call *call)
{
	u32 start = get_cycles();
	bool wrap = call->hook->enter(call);

	__this_cpu_write(st_untimed_calls, TIMED_ONE_IN - 1);
	call->timed = !call->hook->unsampled;
	charge(call, start);
	return wrap;
}

void st_hook_leave_timed(struct st_call *call)
{
	u32 start = get_cycles();

	call->hook->leave(call);
	charge(call, start);
}
