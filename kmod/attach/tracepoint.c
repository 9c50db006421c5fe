// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>
#include <linux/tracepoint.h>

#include "attach/tracepoint.h"
#include "base/context.h"
#include "base/refuse.h"

static void match(struct tracepoint *candidate, void *data)
{
	struct st_tracepoint *point = data;

	if (!strcmp(candidate->name, point->name))
		point->found = candidate;
}

/* By name, since few tracepoints are exported. */
bool st_tracepoint_exists(struct st_tracepoint *point)
{
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && !point->found)
		for_each_kernel_tracepoint(match, point);
	return point->found;
}

int st_tracepoint_get(struct st_tracepoint *point, struct netlink_ext_ack *extack)
{
	int error = 0;

	lockdep_assert_held(&st_control_lock);
	if (!IS_ENABLED(CONFIG_TRACEPOINTS) || !st_tracepoint_exists(point))
		return st_refuse(extack, -EOPNOTSUPP, "this kernel has no tracepoint %s",
				 point->name);
	if (!point->users)
		error = tracepoint_probe_register_prio(point->found, point->callback, NULL,
						       TRACEPOINT_DEFAULT_PRIO + point->early);
	if (!error)
		point->users++;
	return error;
}

void st_tracepoint_put(struct st_tracepoint *point)
{
	lockdep_assert_held(&st_control_lock);
	if (!--point->users && IS_ENABLED(CONFIG_TRACEPOINTS))
		WARN_ON(tracepoint_probe_unregister(point->found, point->callback, NULL));
}

int st_tracepoint_hold(struct st_tracepoint *point, unsigned int holder,
		       struct netlink_ext_ack *extack)
{
	int error = point->holders ? 0 : st_tracepoint_get(point, extack);

	if (!error)
		point->holders |= holder;
	return error;
}

void st_tracepoint_release(struct st_tracepoint *point, unsigned int holder)
{
	if (!(point->holders & holder))
		return;
	point->holders &= ~holder;
	if (!point->holders)
		st_tracepoint_put(point);
}
