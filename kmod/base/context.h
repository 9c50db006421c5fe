/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A handler is the code between st_handler_begin() and st_handler_end(). A hook's
 * enter() and leave() are called between them; a tracepoint's callback has to call
 * them itself.
 *
 * A handler can start in any context, NMIs and the scheduler included. Handlers run
 * with interrupts off and one at a time on a CPU. Unless they say otherwise, they
 * take no lock, and write only that CPU's data.
 *
 * Whatever changes a setting may sleep, and holds st_control_lock.
 */
#ifndef ST_CONTEXT_H
#define ST_CONTEXT_H

#include <linux/irqflags.h>
#include <linux/mutex.h>
#include <linux/percpu.h>

/* Taken before any other lock of the module's, and before the CPU hotplug lock. */
extern struct mutex st_control_lock;

DECLARE_PER_CPU(bool, st_in_handler);

#define st_assert_in_handler() \
	((void)(IS_ENABLED(CONFIG_LOCKDEP) && WARN_ON_ONCE(!raw_cpu_read(st_in_handler))))

/* Fails in an NMI that interrupted a handler. */
static __always_inline bool st_handler_begin(unsigned long *flags)
{
	local_irq_save(*flags);
	if (unlikely(__this_cpu_read(st_in_handler))) {
		local_irq_restore(*flags);
		return false;
	}
	__this_cpu_write(st_in_handler, true);
	/* With the barrier in st_handler_end(): an NMI sees the flag around all of the work. */
	barrier();
	return true;
}

static __always_inline void st_handler_end(unsigned long flags)
{
	barrier(); /* pairs with st_handler_begin() */
	__this_cpu_write(st_in_handler, false);
	local_irq_restore(flags);
}

/* Returns once every handler that may have seen older settings has ended. */
void st_wait_for_handlers(void);

/* Calls @function for every possible CPU, while that CPU is in no handler. */
void st_for_each_cpu_between_handlers(void (*function)(unsigned int cpu, void *data), void *data);

#endif
