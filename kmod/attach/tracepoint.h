/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_TRACEPOINT_H
#define ST_TRACEPOINT_H

#include <linux/netlink.h>

/* A callback on one of the core kernel's tracepoints, which several probes may share. */
struct st_tracepoint {
	const char *name;
	void *callback;
	bool early; /* it runs before callbacks of the default priority, whenever they came */
	struct tracepoint *found;
	unsigned int users;
	unsigned int holders;
};

bool st_tracepoint_exists(struct st_tracepoint *point);

/* The callback is registered while it has users. */
int st_tracepoint_get(struct st_tracepoint *point, struct netlink_ext_ack *extack);
void st_tracepoint_put(struct st_tracepoint *point);

/* Likewise, for users that are each known by a bit. Doing either twice does nothing more. */
int st_tracepoint_hold(struct st_tracepoint *point, unsigned int holder,
		       struct netlink_ext_ack *extack);
void st_tracepoint_release(struct st_tracepoint *point, unsigned int holder);

#endif
