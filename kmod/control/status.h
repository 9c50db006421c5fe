/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_STATUS_H
#define ST_STATUS_H

#include <linux/skbuff.h>

#include "samptrace_netlink.h"

#define ST_STATUS_SIZE ((21 << 10) + 1536 * SAMPTRACE_PROBES)

/* Appends the reply to SAMPTRACE_CMD_GET_STATUS. */
int st_status_put(struct sk_buff *message, u32 port);

#endif
