/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_MALLOC_H
#define ST_MALLOC_H

#include <net/netlink.h>

#include "samptrace_netlink.h"

extern const struct nla_policy st_allocator_policy[SAMPTRACE_ALLOCATOR_ATTR_END];

/*
 * Puts a uprobe on each SAMPTRACE_ATTR_ALLOCATOR among the attributes, or on
 * none. They need the session's lock, and the filter stays open in between.
 */
int st_allocators_attach(const struct nlattr *first, int length, struct netlink_ext_ack *extack);
void st_allocators_detach(void);

#endif
