// SPDX-License-Identifier: GPL-2.0
/*
 * The futex probe. A wait for a user lock is a switch, and the lock's address is among the saved
 * registers, so it needs no hook: threads sleep in futex_wait() for days, and would hold up rmmod.
 * The lock is released where its waiter is woken, so it sends the waker's stacks as well. It does
 * that for sleeps of every cause, which is what leads from one thread of a stall to the next.
 */
#include <uapi/linux/futex.h>

#include "core/caller.h"
#include "core/probe.h"
#include "probes/switch/futex.h"

void st_describe_futex(struct samptrace_futex *futex, struct task_struct *task,
		       const struct st_user_call *call)
{
	*futex = (struct samptrace_futex){ call->arguments[0], SAMPTRACE_FUTEX_OTHER };
	switch (call->syscall) {
#ifdef __NR_futex_waitv
	/* These have one number in all tables. */
	case __NR_futex_waitv:
	case __NR_futex_waitv | SAMPTRACE_SYSCALL_32BIT:
		if (task != current ||
		    !st_read_user(&futex->address,
				  call->arguments[0] + offsetof(struct futex_waitv, uaddr),
				  sizeof(futex->address)))
			futex->address = 0;
		break;
#endif
#ifdef __NR_futex_wait
	case __NR_futex_wait:
	case __NR_futex_wait | SAMPTRACE_SYSCALL_32BIT:
		break;
#endif
	/* A call that has been restarted still has its arguments. */
	default:
		futex->operation = call->arguments[1] & FUTEX_CMD_MASK;
		futex->value = call->arguments[2];
	}
}

/* The copy of the user stack takes no lock and never faults, so the pi_lock is no obstacle. */
void st_send_wake(unsigned int watches, const struct task_struct *woken)
{
	struct samptrace_wake_event event = {
		.header = { .type = SAMPTRACE_RECORD_WAKE, .time = st_now() },
		.tid = woken->pid,
		.in_interrupt = !in_task(),
	};
	u64 frames[SAMPTRACE_MAX_FRAMES];
	struct st_stacks stacks = {
		frames,
		st_stack_at_tracepoint(0, 0, frames, ARRAY_SIZE(frames)),
		.user = !hardirq_count() && !in_nmi(),
	};

	st_count_event(SAMPTRACE_PROBE_FUTEX, watches);
	st_describe_task(&event.task, current);
	st_stream_write(watches, &event.header, sizeof(event), &stacks);
}

ST_DEFINE_PROBE(futex, NULL, .follows = BIT(SAMPTRACE_PROBE_SWITCH), ST_NEEDS(CONFIG_TRACEPOINTS));
