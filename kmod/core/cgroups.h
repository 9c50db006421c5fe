/* SPDX-License-Identifier: GPL-2.0 */
/* The cgroups of a watch: its filter on them, and the names of those that are made meanwhile. */
#ifndef ST_CGROUPS_H
#define ST_CGROUPS_H

#include <linux/netlink.h>
#include <linux/sched.h>

#include "base/refuse.h"

#ifdef CONFIG_CGROUPS
/* Closing is due after a failure too. */
int st_cgroups_open(unsigned int watch, const u64 *ids, unsigned int count,
		    struct netlink_ext_ack *extack);
void st_cgroups_close(unsigned int watch);

/* For handlers: whether @task is in one of those cgroups, or below one. */
bool st_cgroups_have(unsigned int watch, struct task_struct *task);
#else
static inline int st_cgroups_open(unsigned int watch, const u64 *ids, unsigned int count,
				  struct netlink_ext_ack *extack)
{
	return count ? st_refuse(
			       extack, -EOPNOTSUPP,
			       "this kernel lacks CONFIG_CGROUPS; choose tasks by pid or by name") :
		       0;
}

#define st_cgroups_close(watch) ((void)0)
#define st_cgroups_have(watch, task) false
#endif

#endif
