// SPDX-License-Identifier: GPL-2.0
#include <asm/unistd.h>

#include "attach/hook_set.h"
#include "core/caller.h"
#include "probes/switch/cause.h"

static_assert(!SAMPTRACE_CAUSE_OTHER);

#define NATIVE(name, cause)                          \
	{                                            \
		__NR_##name, SAMPTRACE_CAUSE_##cause \
	}
#ifdef ST_COMPAT_NR
#define COMPAT(name, cause)                                                           \
	{                                                                             \
		ST_COMPAT_NR(name) | SAMPTRACE_SYSCALL_32BIT, SAMPTRACE_CAUSE_##cause \
	}
#else
#define COMPAT(name, cause)                                 \
	{                                                   \
		SAMPTRACE_NO_SYSCALL, SAMPTRACE_CAUSE_OTHER \
	}
#endif
#define BOTH(name, cause) NATIVE(name, cause), COMPAT(name, cause)

/* clang-format off */
static const struct {
	u32 syscall;
	enum samptrace_cause cause;
} by_syscall[] = {
	BOTH(futex, FUTEX), COMPAT(futex_time64, FUTEX),
#ifdef __NR_futex_waitv
	BOTH(futex_waitv, FUTEX),
#endif
#ifdef __NR_futex_wait
	BOTH(futex_wait, FUTEX),
#endif
	COMPAT(epoll_wait, POLL), COMPAT(poll, POLL),
#ifdef __NR_epoll_pwait2
	BOTH(epoll_pwait2, POLL),
#endif
	BOTH(epoll_pwait, POLL), BOTH(ppoll, POLL), BOTH(pselect6, POLL),
	COMPAT(_newselect, POLL), COMPAT(ppoll_time64, POLL), COMPAT(pselect6_time64, POLL),

	BOTH(nanosleep, SLEEP), BOTH(clock_nanosleep, SLEEP),
	COMPAT(clock_nanosleep_time64, SLEEP),

	BOTH(recvfrom, PIPE), BOTH(recvmsg, PIPE), BOTH(recvmmsg, PIPE), BOTH(sendto, PIPE),
	BOTH(sendmsg, PIPE), BOTH(sendmmsg, PIPE), BOTH(connect, PIPE), BOTH(accept4, PIPE),
	NATIVE(accept, PIPE), COMPAT(recvmmsg_time64, PIPE),
	BOTH(splice, PIPE), BOTH(tee, PIPE), BOTH(vmsplice, PIPE),

	/* Much of their waiting is for a journal or a server, which does not count as iowait. */
	BOTH(fsync, DISK), BOTH(fdatasync, DISK), BOTH(sync, DISK), BOTH(syncfs, DISK),
	NATIVE(sync_file_range, DISK), BOTH(msync, DISK), BOTH(io_getevents, DISK),

	BOTH(sched_yield, YIELD),
	BOTH(io_uring_enter, IO_URING),
	BOTH(wait4, CHILD), BOTH(waitid, CHILD),
	BOTH(rt_sigsuspend, SIGNAL), BOTH(rt_sigtimedwait, SIGNAL), COMPAT(pause, SIGNAL),
	COMPAT(sigsuspend, SIGNAL), COMPAT(rt_sigtimedwait_time64, SIGNAL),
	NATIVE(semop, SEMAPHORE), NATIVE(semtimedop, SEMAPHORE), COMPAT(semtimedop_time64, SEMAPHORE),
	BOTH(flock, FILE_LOCK), BOTH(fcntl, FILE_LOCK), COMPAT(fcntl64, FILE_LOCK),
	ST_OWN_SYSCALL_CAUSES,
};
/* clang-format on */

/* What a system call's number cannot tell. None is inlined, and one kernel lacks some. */
static struct st_hook by_function[] = {
	{ "handle_mm_fault", .kind = SAMPTRACE_CAUSE_PAGE_FAULT },
	{ "pipe_read", .kind = SAMPTRACE_CAUSE_PIPE },
	{ "pipe_write", .kind = SAMPTRACE_CAUSE_PIPE },
	{ "anon_pipe_read", .kind = SAMPTRACE_CAUSE_PIPE },
	{ "anon_pipe_write", .kind = SAMPTRACE_CAUSE_PIPE },
	{ "sock_read_iter", .kind = SAMPTRACE_CAUSE_PIPE },
	{ "sock_write_iter", .kind = SAMPTRACE_CAUSE_PIPE },
};

/* The same, for sleeps that nothing else has explained, so that the common ones pay nothing. */
static struct st_hook by_rare_function[] = {
	/* After a stop, these carry on with a sleep, inside restart_syscall. */
	{ "futex_wait_restart", .kind = SAMPTRACE_CAUSE_FUTEX },
	{ "do_restart_poll", .kind = SAMPTRACE_CAUSE_POLL },
	{ "hrtimer_nanosleep_restart", .kind = SAMPTRACE_CAUSE_SLEEP },
	{ "alarm_timer_nsleep_restart", .kind = SAMPTRACE_CAUSE_SLEEP },
	{ "posix_cpu_nsleep_restart", .kind = SAMPTRACE_CAUSE_SLEEP },
	{ "signalfd_read", .kind = SAMPTRACE_CAUSE_SIGNAL },
	{ "signalfd_read_iter", .kind = SAMPTRACE_CAUSE_SIGNAL },
	/* For 32-bit calls that share one number. */
	{ "do_semtimedop", .kind = SAMPTRACE_CAUSE_SEMAPHORE },
};

/* These tell the cause only of the sleeps that they begin themselves. */
static struct st_hook by_sleeper[] = {
	{ "kernel_clone", .kind = SAMPTRACE_CAUSE_CHILD }, /* in vfork() */
	{ "io_wq_worker", .kind = SAMPTRACE_CAUSE_IDLE },
	{ "io_wqe_worker", .kind = SAMPTRACE_CAUSE_IDLE },
	{ "io_sq_thread", .kind = SAMPTRACE_CAUSE_IDLE },
};

/* Where the last of by_function ends. The scheduler's frames, which come first, lie past that. */
static unsigned long functions_end __read_mostly;

int st_switch_causes_resolve(void)
{
	struct st_hook_set sets[] = { ST_HOOK_SET(by_function), ST_HOOK_SET(by_rare_function),
				      ST_HOOK_SET(by_sleeper) };
	static bool resolved;
	int error = 0;

	lockdep_assert_held(&st_control_lock);
	for (unsigned int i = 0; i < ARRAY_SIZE(sets) && !resolved && !error; i++)
		error = st_hooks_resolve(&sets[i], SAMPTRACE_PROBE_SWITCH);
	for (unsigned int i = 0; i < ARRAY_SIZE(by_function); i++)
		WRITE_ONCE(functions_end, max(functions_end, by_function[i].end));
	resolved = !error;
	return error;
}

static enum samptrace_cause cause_of_syscall(u32 syscall)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(by_syscall); i++) {
		if (by_syscall[i].syscall == syscall)
			return by_syscall[i].cause;
	}
	return SAMPTRACE_CAUSE_OTHER;
}

static __always_inline enum samptrace_cause
cause_of_stack(const struct st_stacks *stacks, const struct st_hook *functions, unsigned int count)
{
	for (unsigned int frame = 0; frame < stacks->count; frame++) {
		if (functions == by_function && stacks->frames[frame] > READ_ONCE(functions_end))
			continue;
		for (unsigned int i = 0; i < count; i++) {
			if (st_hook_contains(&functions[i], stacks->frames[frame]))
				return functions[i].kind;
		}
	}
	return SAMPTRACE_CAUSE_OTHER;
}

static bool is_frozen(const struct task_struct *task, unsigned int state)
{
#ifdef CONFIG_CGROUPS
	/* A stopped task has this flag too, and is told apart by its state. */
	if (task->frozen && (state & TASK_INTERRUPTIBLE))
		return true;
#endif
#ifdef TASK_FROZEN
	return state & TASK_FROZEN;
#else
	return task->flags & PF_FROZEN;
#endif
}

/* Waits for what a program has asked for can be interrupted. The others are the kernel's own. */
static bool is_stuck(unsigned int state)
{
	return (state & TASK_IDLE) == TASK_UNINTERRUPTIBLE;
}

static enum samptrace_cause cause_of_call(u32 syscall, bool in_iowait, unsigned int state)
{
	enum samptrace_cause cause = cause_of_syscall(syscall);

	/* A wait for completions counts as iowait, whatever it is that has been submitted. */
	if (cause == SAMPTRACE_CAUSE_IO_URING && !is_stuck(state))
		return cause;
	if (in_iowait)
		return SAMPTRACE_CAUSE_DISK;
	if (cause == SAMPTRACE_CAUSE_DISK || cause == SAMPTRACE_CAUSE_PIPE)
		return cause;
	return cause == SAMPTRACE_CAUSE_YIELD || is_stuck(state) ? SAMPTRACE_CAUSE_OTHER : cause;
}

static enum samptrace_cause rare_cause(const struct task_struct *task, unsigned int state,
				       const struct st_stacks *stacks, u64 slept_in)
{
	if ((task->flags & (PF_KTHREAD | PF_IO_WORKER)) == PF_KTHREAD) {
		/* A workqueue's thread idles in one way alone, and any other sleep is its work's. */
		unsigned int idle = task->flags & PF_WQ_WORKER ?
					    TASK_NOLOAD :
					    TASK_NOLOAD | TASK_INTERRUPTIBLE | TASK_PARKED;

		return state & idle ? SAMPTRACE_CAUSE_IDLE : SAMPTRACE_CAUSE_OTHER;
	}
	return cause_of_stack(&(struct st_stacks){ &slept_in, 1 }, by_sleeper, ARRAY_SIZE(by_sleeper)) ?:
		       cause_of_stack(stacks, by_rare_function, ARRAY_SIZE(by_rare_function));
}

void st_explain_sleep(struct samptrace_switch_event *event, struct task_struct *task,
		      unsigned int state, const struct st_stacks *stacks)
{
	struct samptrace_timed_event *timed = &event->timed;
	bool stopped = state & (__TASK_STOPPED | __TASK_TRACED);
	unsigned long slept_in;

	if (unlikely(stopped || is_frozen(task, state))) {
		timed->cause = stopped ? SAMPTRACE_CAUSE_STOPPED : SAMPTRACE_CAUSE_FROZEN;
		/* The registers still name the call that was cut short for it. */
		timed->syscall = SAMPTRACE_NO_SYSCALL;
		return;
	}
	timed->cause = cause_of_stack(stacks, by_function, ARRAY_SIZE(by_function)) ?:
			       cause_of_call(timed->syscall, task->in_iowait, state);
	if (timed->cause != SAMPTRACE_CAUSE_OTHER)
		return;
	slept_in = st_caller_among(stacks->frames, stacks->count);
	timed->cause = rare_cause(task, state, stacks, slept_in);
	if (timed->cause == SAMPTRACE_CAUSE_OTHER)
		event->slept_in = slept_in;
}

enum samptrace_cause st_preemption_cause(u32 syscall)
{
	return cause_of_syscall(syscall) == SAMPTRACE_CAUSE_YIELD ? SAMPTRACE_CAUSE_YIELD :
								    SAMPTRACE_CAUSE_PREEMPTED;
}
