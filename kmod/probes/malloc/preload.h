/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_MALLOC_PRELOAD_H
#define ST_MALLOC_PRELOAD_H

#include "probes/malloc/calls.h"

struct netlink_ext_ack;

/* Between these two, @watch is told of each exec. Doing either twice does nothing more. */
int st_preload_open(unsigned int watch, struct netlink_ext_ack *extack);
void st_preload_close(unsigned int watch);

/* As st_malloc_call(), for one of the library's functions. */
enum st_call_interest st_preload_call(unsigned int watch, enum samptrace_allocator function,
				      struct pt_regs *regs);

#endif
