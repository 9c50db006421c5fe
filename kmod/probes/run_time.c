// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>

#include "compat.h"
#include "probe.h"
#include "run_time.h"

static void send(struct task_struct *task, u32 flags)
{
	struct samptrace_run_time event = { .header.type = SAMPTRACE_RECORD_RUN_TIME,
					    .flags = flags };
	unsigned long irq_flags;
	unsigned int outputs = 0;

	if (!st_handler_begin(&irq_flags))
		return;
	for (unsigned int id = 0; BIT(id) & SAMPTRACE_LOCK_PROBES; id++)
		outputs |= smp_load_acquire(&st_routes[id].outputs);
	if ((outputs & ST_TO_STREAM) &&
	    (!static_branch_unlikely(&st_filtering) || st_filter_matches(task))) {
		event.header.time = st_now();
		event.born = task->start_time;
		/* For a thread that is running, this is as of the last tick. */
		event.run_time = READ_ONCE(task->se.sum_exec_runtime);
		st_describe_task(&event.task, task);
		st_stream_write(&event.header, sizeof(event), NULL);
	}
	st_handler_end(irq_flags);
}

static void on_exit(void *data, ST_PROCESS_EXIT(task))
{
	send(task, 0);
}

struct st_tracepoint st_run_time_at_exit = { "sched_process_exit", on_exit };

void st_run_times_send(bool starting)
{
	struct task_struct *process, *thread;

	rcu_read_lock();
	for_each_process_thread(process, thread) {
		/* One that is exiting reports itself. */
		if (starting || !(READ_ONCE(thread->flags) & PF_EXITING))
			send(thread, starting ? SAMPTRACE_RUN_TIME_START : 0);
	}
	rcu_read_unlock();
}
