// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>
#include <linux/rcupdate.h>
#include <linux/smp.h>

#include "base/context.h"

DEFINE_MUTEX(st_control_lock);
DEFINE_PER_CPU(bool, st_in_handler);

struct cpu_call {
	void (*function)(unsigned int cpu, void *data);
	void *data;
};

static void call_here(void *data)
{
	const struct cpu_call *call = data;
	unsigned long flags;

	/* An interrupt cannot arrive in a handler; this keeps NMIs from starting one. */
	if (WARN_ON_ONCE(!st_handler_begin(&flags)))
		return;
	call->function(smp_processor_id(), call->data);
	st_handler_end(flags);
}

void st_for_each_cpu_between_handlers(void (*function)(unsigned int cpu, void *data), void *data)
{
	struct cpu_call call = { function, data };
	unsigned int cpu;

	cpus_read_lock();
	on_each_cpu(call_here, &call, true);
	for_each_possible_cpu(cpu) {
		if (!cpu_online(cpu))
			function(cpu, data);
	}
	cpus_read_unlock();
}

static void do_nothing(unsigned int cpu, void *data)
{
}

/* A grace period would not do: idle and arriving CPUs take locks where RCU does not watch. */
void st_wait_for_handlers(void)
{
	st_for_each_cpu_between_handlers(do_nothing, NULL);
}
