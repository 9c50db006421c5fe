/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Handlers run in any context, NMIs and the scheduler included. All of them run
 * with interrupts off and one at a time on a CPU, take no lock, and write only
 * that CPU's data unless they say otherwise.
 */
#ifndef ST_CONTEXT_H
#define ST_CONTEXT_H

#include <linux/irqflags.h>
#include <linux/percpu.h>

#include "clock.h"

DECLARE_PER_CPU(bool, st_in_handler);

/* Fails in an NMI that interrupted a handler. */
static __always_inline bool st_handler_begin(unsigned long *flags)
{
	local_irq_save(*flags);
	if (unlikely(__this_cpu_read(st_in_handler))) {
		local_irq_restore(*flags);
		return false;
	}
	__this_cpu_write(st_in_handler, true);
	barrier();
	return true;
}

static __always_inline void st_handler_end(unsigned long flags)
{
	barrier();
	__this_cpu_write(st_in_handler, false);
	local_irq_restore(flags);
}

/* Returns once every handler that may have seen older settings has ended. */
void st_wait_for_handlers(void);

/* Calls @function for every possible CPU, while that CPU is in no handler. */
void st_for_each_cpu_between_handlers(void (*function)(unsigned int cpu, void *data), void *data);

/* Likewise for one. */
void st_on_cpu_between_handlers(unsigned int cpu, void (*function)(unsigned int cpu, void *data),
				void *data);

#endif
