// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <net/genetlink.h>

#include "base/compat.h"
#include "core/probe.h"
#include "probes/lock/run_time.h"

static void write_record(unsigned int watches, struct task_struct *task, u32 flags)
{
	struct samptrace_run_time event = {
		.header = { .type = SAMPTRACE_RECORD_RUN_TIME, .time = st_now() },
		.born = task->start_time,
		/* For a thread that is running, this is as of the last tick. */
		.run_time = READ_ONCE(task->se.sum_exec_runtime),
		.flags = flags,
	};

	st_describe_task(&event.task, task);
	st_stream_write(watches, &event.header, sizeof(event), NULL);
}

static void send(unsigned int watches, struct task_struct *task, u32 flags)
{
	unsigned long irq_flags;
	unsigned int outputs;

	if (!st_handler_begin(&irq_flags))
		return;
	outputs = st_outputs_of(SAMPTRACE_PROBE_WAIT, task);
	for (unsigned int id = 0; BIT(id) & SAMPTRACE_LOCK_PROBES; id++)
		outputs |= st_outputs_of(id, task);
	if (outputs & watches)
		write_record(outputs & watches, task, flags);
	st_handler_end(irq_flags);
}

static void on_exit(void *data, ST_PROCESS_EXIT(task))
{
	send(ST_TO_WATCHES, task, 0);
}

static struct st_tracepoint exit_point = { "sched_process_exit", on_exit };

int st_run_times_prepare(const struct genl_info *info, unsigned int output)
{
	return st_watches_in(output) ? st_tracepoint_hold(&exit_point, output, info->extack) : 0;
}

void st_run_times_drop(const struct genl_info *info, unsigned int output)
{
	st_tracepoint_release(&exit_point, output);
}

static void send_all(unsigned int watch, bool starting)
{
	struct task_struct *process, *thread;

	rcu_read_lock();
	for_each_process_thread(process, thread) {
		/* One that is exiting reports itself. */
		if (starting || !(READ_ONCE(thread->flags) & PF_EXITING))
			send(watch, thread, starting ? SAMPTRACE_RUN_TIME_START : 0);
	}
	rcu_read_unlock();
}

void st_run_times_start(unsigned int watch)
{
	send_all(watch, true);
}

void st_run_times_end(unsigned int watch)
{
	send_all(watch, false);
}
