/* SPDX-License-Identifier: GPL-2.0 */
/* The cgroups that have rows in the totals: their names, and what becomes of those that are removed. */
#ifndef ST_CGROUP_TOTALS_H
#define ST_CGROUP_TOTALS_H

#include "core/totals.h"

struct st_cgroup_cursor {
	struct st_totals_cursor rows;
	u64 next_name; /* 0 until the rows have been read */
};

#ifdef CONFIG_CGROUPS
void st_cgroup_totals_init(void);
void st_cgroup_totals_exit(void);

/* Under the control lock: before the totals get events, and once they get no more. */
int st_cgroup_totals_start(void);
void st_cgroup_totals_stop(void);

/* As st_totals_read(), for SAMPTRACE_CMD_GET_CGROUP_TOTALS. */
ssize_t st_cgroup_totals_read(struct st_cgroup_cursor *cursor, void *buffer, size_t size);
#else
#define st_cgroup_totals_init() ((void)0)
#define st_cgroup_totals_exit() ((void)0)
#define st_cgroup_totals_start() 0
#define st_cgroup_totals_stop() ((void)0)
#define st_cgroup_totals_read(cursor, buffer, size) \
	st_totals_read(&(cursor)->rows, true, buffer, size)
#endif

#endif
