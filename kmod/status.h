/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_STATUS_H
#define ST_STATUS_H

#include <linux/skbuff.h>

#define ST_STATUS_SIZE (16 << 10)

/* Appends the reply to SAMPTRACE_CMD_GET_STATUS. Needs the session's lock. */
int st_status_put(struct sk_buff *message);

#endif
