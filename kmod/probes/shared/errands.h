/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An errand is work that a handler leaves to the current task, for when that holds no lock and
 * may sleep: on its way back to user space or, if it exits, before its parent is told.
 */
#ifndef ST_ERRANDS_H
#define ST_ERRANDS_H

#include <linux/build_bug.h>
#include <linux/types.h>

#define ST_ERRAND_SIZE 192

/* Counted uses, under the control lock. An errand that has been sent runs whatever comes after. */
int st_errands_get(void);
void st_errands_put(void);

bool __st_send_on_errand(void (*run)(void *data), const void *data, size_t size,
			 unsigned long patience);

/*
 * For handlers. @run gets a copy of *@data. Returns false if it will not be called. Unless @patience
 * is 0, a worker runs it if the task has not after so many jiffies; no timer's lock may then be held.
 */
#define st_send_on_errand(run, data, patience)                             \
	({                                                                 \
		BUILD_BUG_ON(sizeof(*(data)) > ST_ERRAND_SIZE);            \
		__st_send_on_errand(run, data, sizeof(*(data)), patience); \
	})

#endif
