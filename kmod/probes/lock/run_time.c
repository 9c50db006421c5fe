// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <net/genetlink.h>

#include "base/compat.h"
#include "core/probe.h"
#include "probes/lock/run_time.h"

static void write_record(struct task_struct *task, u32 flags)
{
	struct samptrace_run_time event = {
		.header = { .type = SAMPTRACE_RECORD_RUN_TIME, .time = st_now() },
		.born = task->start_time,
		/* For a thread that is running, this is as of the last tick. */
		.run_time = READ_ONCE(task->se.sum_exec_runtime),
		.flags = flags,
	};

	st_describe_task(&event.task, task);
	st_stream_write(&event.header, sizeof(event), NULL);
}

static void send(struct task_struct *task, u32 flags)
{
	unsigned long irq_flags;
	unsigned int outputs;

	if (!st_handler_begin(&irq_flags))
		return;
	outputs = st_outputs_of(SAMPTRACE_PROBE_WAIT, task);
	for (unsigned int id = 0; BIT(id) & SAMPTRACE_LOCK_PROBES; id++)
		outputs |= st_outputs_of(id, task);
	st_notify(outputs, write_record(task, flags));
	st_handler_end(irq_flags);
}

static void on_exit(void *data, ST_PROCESS_EXIT(task))
{
	send(task, 0);
}

static struct st_tracepoint exit_point = { "sched_process_exit", on_exit };

int st_run_times_prepare(const struct genl_info *info, unsigned int output)
{
	return st_watches_in(output) ? st_tracepoint_get(&exit_point, info->extack) : 0;
}

void st_run_times_drop(const struct genl_info *info, unsigned int output)
{
	if (st_watches_in(output) && exit_point.users)
		st_tracepoint_put(&exit_point);
}

static void send_all(bool starting)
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

void st_run_times_start(void)
{
	send_all(true);
}

void st_run_times_end(void)
{
	send_all(false);
}
