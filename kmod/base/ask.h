/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_ASK_H
#define ST_ASK_H

#include <linux/types.h>

/*
 * As smp_call_function_single(), but it gives up on a CPU that is stuck, and then @function is
 * never called. Returns whether it was. Callers take turns, and may sleep.
 */
bool st_ask_cpu(unsigned int cpu, void (*function)(void *data), void *data);

/* Returns once no CPU has any of this code yet to run. */
void st_ask_exit(void);

#endif
