/* SPDX-License-Identifier: GPL-2.0 */
/* Requests and replies on a socket to the module. For use by module.c. */
#ifndef TRANSPORT_NETLINK_H
#define TRANSPORT_NETLINK_H

#include <netlink/attr.h>

#include "samptrace_netlink.h"
#include "util/error.h"

struct module {
	struct nl_sock *socket;
	int family;
};

typedef void reply_handler(struct nlattr *first, int length, void *context);

bool netlink_connect(struct module *module, GError **error);
struct nl_msg *netlink_request(const struct module *module, enum samptrace_command command,
			       int flags);

/* Sends and frees @request, and gives the attributes of each reply to @handler. */
bool netlink_exchange(struct module *module, struct nl_msg *request, reply_handler *handler,
		      void *context, GError **error);

#endif
