// SPDX-License-Identifier: GPL-2.0
#include "transport/netlink.h"

#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <sys/socket.h>

#define MESSAGE_BUFFER (64 << 10)
#define REQUEST_SIZE (24 << 10)

struct exchange {
	reply_handler *handler;
	void *context;
	bool done;
	int errnum;
	char *reason;
};

/* The initial network namespace alone has this setting. */
static bool is_in_initial_network(void)
{
	return g_file_test("/proc/sys/net/core/netdev_max_backlog", G_FILE_TEST_EXISTS);
}

static bool explain_absence(GError **error)
{
	if (g_file_test("/sys/module/samptrace", G_FILE_TEST_EXISTS) && !is_in_initial_network())
		return fail(
			error,
			"the module is loaded but out of reach; run this in the host's network namespace");
	return fail(error,
		    "the samptrace module is not loaded; load it with 'insmod samptrace.ko'");
}

bool netlink_connect(struct module *module, GError **error)
{
	int on = 1, result;

	module->socket = nl_socket_alloc();
	if (!module->socket)
		g_error("out of memory");
	result = genl_connect(module->socket);
	if (result)
		return fail(error, "no netlink socket (%s); run this outside any sandbox",
			    nl_geterror(result));
	setsockopt(nl_socket_get_fd(module->socket), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	setsockopt(nl_socket_get_fd(module->socket), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	nl_socket_set_msg_buf_size(module->socket, MESSAGE_BUFFER);

	module->family = genl_ctrl_resolve(module->socket, SAMPTRACE_GENL_NAME);
	return module->family >= 0 || explain_absence(error);
}

struct nl_msg *netlink_request(const struct module *module, enum samptrace_command command,
			       int flags)
{
	struct nl_msg *request = nlmsg_alloc_size(REQUEST_SIZE);

	if (!request || !genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, module->family, 0, flags,
				     command, SAMPTRACE_GENL_VERSION))
		g_error("out of memory");
	return request;
}

static int on_reply(struct nl_msg *message, void *data)
{
	const struct genlmsghdr *header = nlmsg_data(nlmsg_hdr(message));
	const struct exchange *exchange = data;

	if (exchange->handler)
		exchange->handler(genlmsg_attrdata(header, 0), genlmsg_attrlen(header, 0),
				  exchange->context);
	return NL_OK;
}

/* An ack and the end of a dump both start with an error number, which may be 0. */
static int on_end(struct nl_msg *message, void *data)
{
	struct exchange *exchange = data;

	exchange->errnum = -*(int *)nlmsg_data(nlmsg_hdr(message));
	exchange->done = true;
	return NL_STOP;
}

static int on_error(struct sockaddr_nl *peer G_GNUC_UNUSED, struct nlmsgerr *refusal, void *data)
{
	struct nlmsghdr *header = (struct nlmsghdr *)((char *)refusal - NLMSG_HDRLEN);
	struct exchange *exchange = data;
	const struct nlattr *reason = NULL;

	if ((header->nlmsg_flags & NLM_F_ACK_TLVS) && (header->nlmsg_flags & NLM_F_CAPPED))
		reason = nlmsg_find_attr(header, sizeof(*refusal), NLMSGERR_ATTR_MSG);
	if (reason)
		exchange->reason = g_strndup(nla_data(reason), nla_len(reason));
	exchange->errnum = -refusal->error;
	exchange->done = true;
	return NL_STOP;
}

static bool explain_refusal(const struct exchange *exchange, GError **error)
{
	if (exchange->reason)
		return fail(error, "%s", exchange->reason);
	switch (exchange->errnum) {
	case ENOENT:
	case EPROTONOSUPPORT: /* a dump, while the module is being unloaded */
		return explain_absence(error);
	case EPERM: /* Linux 6.1 drops the reason for refusing a dump */
		return fail(
			error,
			"samptrace needs CAP_SYS_ADMIN, and lockdown=confidentiality forbids it; run as root, or boot with lockdown=integrity");
	case EAGAIN:
		return fail(error, "the totals were reset while they were being read; try again");
	case ENOMEM:
		return fail(error, "the kernel is out of memory; free some and try again");
	default:
		return fail(error, "the module refused (%s); see dmesg",
			    g_strerror(exchange->errnum));
	}
}

bool netlink_exchange(struct module *module, struct nl_msg *request, reply_handler *handler,
		      void *context, GError **error)
{
	struct nl_cb *callbacks = nl_socket_get_cb(module->socket);
	struct exchange exchange = { handler, context };
	int result = nl_send_auto(module->socket, request);

	nlmsg_free(request);
	nl_cb_set(callbacks, NL_CB_VALID, NL_CB_CUSTOM, on_reply, &exchange);
	nl_cb_set(callbacks, NL_CB_ACK, NL_CB_CUSTOM, on_end, &exchange);
	nl_cb_set(callbacks, NL_CB_FINISH, NL_CB_CUSTOM, on_end, &exchange);
	nl_cb_err(callbacks, NL_CB_CUSTOM, on_error, &exchange);
	while (result >= 0 && !exchange.done)
		result = nl_recvmsgs(module->socket, callbacks);
	nl_cb_put(callbacks);

	if (exchange.errnum)
		explain_refusal(&exchange, error);
	else if (!exchange.done)
		fail(error, "lost touch with the module (%s); try again", nl_geterror(result));
	g_free(exchange.reason);
	return exchange.done && !exchange.errnum;
}
