/* SPDX-License-Identifier: GPL-2.0 */
/* Hooks by ftrace direct call: the main path. */
#ifndef ST_DIRECT_H
#define ST_DIRECT_H

#include "hook.h"

/* Attaches those of @hooks, a part of @set, that have an ftrace site: all or none. */
int st_direct_attach(struct st_hook_set *set, struct st_hook *hooks, unsigned int count);
void st_direct_detach(struct st_hook_set *set);

/* A detach has failed, so the stubs may be called for ever. */
bool st_direct_is_stuck(void);

/*
 * kernel.ftrace_enabled=0 would stop every hook without a word. Holding ftrace
 * fails if it is set, and makes the sysctl refuse until the release.
 */
int st_ftrace_hold(struct netlink_ext_ack *extack);
void st_ftrace_release(void);

/* For the stubs. */
bool st_direct_enter(struct st_call *call);
void st_direct_leave(struct st_call *call);

#endif
