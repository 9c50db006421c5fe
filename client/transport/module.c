// SPDX-License-Identifier: GPL-2.0
#include "transport/module.h"

#include <errno.h>
#include <netlink/attr.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <netlink/msg.h>
#include <netlink/socket.h>
#include <string.h>
#include <sys/socket.h>

#include "samptrace_version.h"

struct module {
	struct nl_sock *socket;
	int family;
	int errnum;
};

typedef void reply_handler(struct nlattr *first, int length, void *context);

#define MESSAGE_BUFFER (64 << 10)
#define MAPPINGS_BUFFER (256 << 10)
#define REQUEST_SIZE (24 << 10)
#define TARGETS_SIZE                                             \
	((SAMPTRACE_MAX_TRACEPOINTS + SAMPTRACE_MAX_FUNCTIONS) * \
	 (NLA_HDRLEN + sizeof(struct samptrace_target)))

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

static bool netlink_connect(struct module *module, GError **error)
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

static struct nl_msg *netlink_request(const struct module *module, enum samptrace_command command,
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
	case EOPNOTSUPP:
		return fail(
			error,
			"the loaded module is too old for this; 'rmmod samptrace', which also stops it, and load the one that was built with this client");
	case ENOMEM:
		return fail(error, "the kernel is out of memory; free some and try again");
	default:
		return fail(error, "the module refused (%s); see dmesg",
			    g_strerror(exchange->errnum));
	}
}

/* Sends and frees @request, and gives the attributes of each reply to @handler. */
static bool netlink_exchange(struct module *module, struct nl_msg *request, reply_handler *handler,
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

	module->errnum = exchange.errnum;
	if (exchange.errnum)
		explain_refusal(&exchange, error);
	else if (!exchange.done)
		fail(error, "lost touch with the module (%s); try again", nl_geterror(result));
	g_free(exchange.reason);
	return exchange.done && !exchange.errnum;
}

/* Where an attribute goes in a structure. Those not listed are passed over. */
struct field {
	int attribute;
	size_t offset, size;
	bool is_string;
};

/* clang-format off */
#define FIELD(attribute, type, member)                                                \
	{ attribute, offsetof(struct type, member), sizeof(((struct type *)0)->member), \
	  _Generic((struct type){}.member, char *: true, default: false) }
/* clang-format on */

static void read_fields(const struct field *fields, struct nlattr *first, int length, void *to)
{
	for (; fields->size; fields++) {
		const struct nlattr *attr = nla_find(first, length, fields->attribute);

		if (attr && fields->is_string)
			nla_strlcpy((char *)to + fields->offset, attr, fields->size);
		else if (attr)
			nla_memcpy((char *)to + fields->offset, attr, (int)fields->size);
	}
}

static const char *intern_text(const struct nlattr *attr)
{
	g_autofree char *text = g_strndup(nla_data(attr), nla_len(attr));

	return g_intern_string(text);
}

static void add_unseen(struct unseen *unseen, const struct nlattr *attr)
{
	if (unseen->count < MAX_UNSEEN)
		unseen->texts[unseen->count++] = intern_text(attr);
}

static void read_probe(struct nlattr *nest, struct module_status *status)
{
	static const struct field probe_fields[] = {
		FIELD(SAMPTRACE_PROBE_ATTR_RATE, probe_status, rate),
		FIELD(SAMPTRACE_PROBE_ATTR_CURRENT_RATE, probe_status, current_rate),
		FIELD(SAMPTRACE_PROBE_ATTR_MIN_RATE, probe_status, min_rate),
		FIELD(SAMPTRACE_PROBE_ATTR_MAX_RATE, probe_status, max_rate),
		FIELD(SAMPTRACE_PROBE_ATTR_GUARD_RATE, probe_status, guard_rate),
		FIELD(SAMPTRACE_PROBE_ATTR_WATCH_GUARD_RATE, probe_status, watch_guard_rate),
		FIELD(SAMPTRACE_PROBE_ATTR_DURATION, probe_status, duration),
		FIELD(SAMPTRACE_PROBE_ATTR_EVENTS, probe_status, events),
		FIELD(SAMPTRACE_PROBE_ATTR_MISSED, probe_status, missed),
		FIELD(SAMPTRACE_PROBE_ATTR_UNSAMPLED, probe_status, unsampled),
		{},
	};
	static const struct field hook_fields[] = {
		FIELD(SAMPTRACE_HOOK_ATTR_NAME, hook_status, name),
		FIELD(SAMPTRACE_HOOK_ATTR_METHOD, hook_status, method),
		{},
	};
	struct nlattr *attr = nla_find(nla_data(nest), nla_len(nest), SAMPTRACE_PROBE_ATTR_ID);
	struct probe_status *probe;
	int left;

	if (!attr || nla_get_u32(attr) >= SAMPTRACE_PROBES)
		return;
	probe = &status->probes[nla_get_u32(attr)];
	read_fields(probe_fields, nla_data(nest), nla_len(nest), probe);
	nla_for_each_nested(attr, nest, left) {
		if (nla_type(attr) == SAMPTRACE_PROBE_ATTR_HOOK && probe->hook_count < MAX_HOOKS)
			read_fields(hook_fields, nla_data(attr), nla_len(attr),
				    &probe->hooks[probe->hook_count++]);
		else if (nla_type(attr) == SAMPTRACE_PROBE_ATTR_OBSTACLE)
			probe->obstacle = intern_text(attr);
		else if (nla_type(attr) == SAMPTRACE_PROBE_ATTR_WAITS_ONLY)
			probe->waits_only = intern_text(attr);
		else if (nla_type(attr) == SAMPTRACE_PROBE_ATTR_UNSEEN)
			add_unseen(&probe->unseen, attr);
		else if (nla_type(attr) == SAMPTRACE_PROBE_ATTR_WATCH_UNSEEN)
			add_unseen(&probe->watch_unseen, attr);
	}
}

static void read_watch(struct nlattr *first, int length, struct watch_status *watch)
{
	static const struct field fields[] = {
		FIELD(SAMPTRACE_ATTR_WATCHER, watch_status, pid),
		FIELD(SAMPTRACE_ATTR_RATE, watch_status, rate),
		FIELD(SAMPTRACE_ATTR_PROBES, watch_status, probes),
		FIELD(SAMPTRACE_ATTR_WATCH_START, watch_status, start),
		FIELD(SAMPTRACE_ATTR_WATCH_END, watch_status, end),
		FIELD(SAMPTRACE_ATTR_PRODUCED, watch_status, produced),
		FIELD(SAMPTRACE_ATTR_DROPPED, watch_status, dropped),
		FIELD(SAMPTRACE_ATTR_MISSED, watch_status, missed),
		{},
	};

	read_fields(fields, first, length, watch);
}

static void read_status(struct nlattr *first, int length, void *data)
{
	static const struct field fields[] = {
		FIELD(SAMPTRACE_ATTR_RELEASE, module_status, release),
		FIELD(SAMPTRACE_ATTR_TIME, module_status, time),
		FIELD(SAMPTRACE_ATTR_RESET_TIME, module_status, reset_time),
		FIELD(SAMPTRACE_ATTR_DURATION, module_status, duration),
		{},
	};
	struct module_status *status = data;
	struct nlattr *attr;
	int left;

	read_fields(fields, first, length, status);
	read_watch(first, length, &status->watch);
	nla_for_each_attr(attr, first, length, left) {
		if (nla_type(attr) == SAMPTRACE_ATTR_PROBE)
			read_probe(attr, status);
		if (nla_type(attr) == SAMPTRACE_ATTR_WATCH &&
		    status->watch_count < SAMPTRACE_MAX_WATCHES)
			read_watch(nla_data(attr), nla_len(attr),
				   &status->watches[status->watch_count++]);
	}
	/* A module of the first release, which stop must still tell of, has no list. */
	if (status->watch.pid && !status->watch_count)
		status->watches[status->watch_count++] = status->watch;
}

static bool ask_for_status(struct module *module, enum samptrace_command command,
			   struct module_status *status, GError **error)
{
	memset(status, 0, sizeof(*status));
	return netlink_exchange(module, netlink_request(module, command, 0), read_status, status,
				error);
}

bool module_status(struct module *module, struct module_status *status, GError **error)
{
	return ask_for_status(module, SAMPTRACE_CMD_GET_STATUS, status, error);
}

bool module_freeze(struct module *module, struct module_status *status, GError **error)
{
	return ask_for_status(module, SAMPTRACE_CMD_FREEZE, status, error);
}

uint64_t armed_probes(const struct module_status *status)
{
	uint64_t probes = 0;

	for (size_t id = 0; id < SAMPTRACE_PROBES; id++)
		probes |= status->probes[id].rate ? SAMPTRACE_PROBE_BIT(id) : 0;
	return probes;
}

uint64_t blocked_probes(const struct module_status *status)
{
	uint64_t probes = 0;

	for (size_t id = 0; id < SAMPTRACE_PROBES; id++)
		probes |= status->probes[id].obstacle ? SAMPTRACE_PROBE_BIT(id) : 0;
	return probes;
}

struct module *module_open_any_release(GError **error)
{
	g_autoptr(module_t) module = g_new0(struct module, 1);

	return netlink_connect(module, error) ? g_steal_pointer(&module) : NULL;
}

struct module *module_open(GError **error)
{
	g_autoptr(module_t) module = module_open_any_release(error);
	struct module_status status;

	if (!module || !module_status(module, &status, error))
		return NULL;
	if (strcmp(status.release, SAMPTRACE_VERSION)) {
		fail(error,
		     "the module is version %s and this client is %s; 'rmmod samptrace' and load the module that was built with it",
		     status.release, SAMPTRACE_VERSION);
		return NULL;
	}
	return g_steal_pointer(&module);
}

void module_close(struct module *module)
{
	if (module)
		nl_socket_free(module->socket);
	g_free(module);
}

int module_errno(const struct module *module)
{
	return module->errnum;
}

/* A request has room for more than the largest needs, so a put cannot fail. */
static void put_unless_zero(struct nl_msg *request, int attribute, uint32_t value)
{
	if (value)
		nla_put_u32(request, attribute, value);
}

static void put_probes(struct nl_msg *request, uint64_t probes)
{
	if (probes > UINT32_MAX)
		nla_put_u64(request, SAMPTRACE_ATTR_PROBES, probes);
	else
		nla_put_u32(request, SAMPTRACE_ATTR_PROBES, probes);
}

static void put_array(struct nl_msg *request, int attribute, GArray *array)
{
	if (array && array->len)
		nla_put(request, attribute, (int)(array->len * g_array_get_element_size(array)),
			array->data);
}

static void put_functions(struct nl_msg *request, const GPtrArray *functions)
{
	for (size_t i = 0; functions && i < functions->len; i++)
		nla_put_string(request, SAMPTRACE_ATTR_FUNCTION, functions->pdata[i]);
}

/* It makes room for them, so it comes after all else. */
static void put_targets(struct module *module, struct nl_msg *request, const GArray *targets)
{
	if (!targets || !targets->len)
		return;
	if (nlmsg_expand(request, REQUEST_SIZE + TARGETS_SIZE))
		g_error("out of memory");
	nl_socket_set_buffer_size(module->socket, MESSAGE_BUFFER, REQUEST_SIZE + TARGETS_SIZE);
	for (size_t i = 0; i < targets->len; i++) {
		const struct samptrace_target *target =
			&g_array_index(targets, struct samptrace_target, i);

		nla_put(request, SAMPTRACE_ATTR_TARGET,
			(int)((const char *)(target->arguments + target->count) -
			      (const char *)target),
			target);
	}
}

bool module_set_rate(struct module *module, uint32_t rate, uint64_t probes,
		     const GPtrArray *functions, const GArray *targets, GError **error)
{
	struct nl_msg *request = netlink_request(module, SAMPTRACE_CMD_SET_RATE, 0);

	nla_put_u32(request, SAMPTRACE_ATTR_RATE, rate);
	if (probes)
		put_probes(request, probes);
	put_functions(request, functions);
	put_targets(module, request, targets);
	return netlink_exchange(module, request, NULL, NULL, error);
}

bool module_reset(struct module *module, GError **error)
{
	return netlink_exchange(module, netlink_request(module, SAMPTRACE_CMD_RESET, 0), NULL, NULL,
				error);
}

bool module_stop(struct module *module, GError **error)
{
	return netlink_exchange(module, netlink_request(module, SAMPTRACE_CMD_STOP, 0), NULL, NULL,
				error);
}

static void read_cycles(struct nlattr *first, int length, void *cycles)
{
	const struct nlattr *attr = nla_find(first, length, SAMPTRACE_ATTR_CYCLES);

	*(uint64_t *)cycles = attr ? nla_get_u64(attr) : 0;
}

bool module_take_lock(struct module *module, enum samptrace_lock_type type, uint32_t turns,
		      bool contended, uint64_t *cycles, GError **error)
{
	struct nl_msg *request = netlink_request(module, SAMPTRACE_CMD_TAKE_LOCK, 0);

	nla_put_u32(request, SAMPTRACE_ATTR_LOCK_TYPE, type);
	nla_put_u32(request, SAMPTRACE_ATTR_COUNT, turns);
	if (contended)
		nla_put_flag(request, SAMPTRACE_ATTR_CONTENDED);
	return netlink_exchange(module, request, cycles ? read_cycles : NULL, cycles, error);
}

static void read_records(struct nlattr *first, int length, void *records)
{
	const struct nlattr *attr = nla_find(first, length, SAMPTRACE_ATTR_RECORDS);

	if (attr)
		g_byte_array_append(records, nla_data(attr), nla_len(attr));
}

bool module_dump(struct module *module, enum samptrace_command command, GByteArray *records,
		 GError **error)
{
	return netlink_exchange(module, netlink_request(module, command, NLM_F_DUMP), read_records,
				records, error);
}

/* From @first on, as many as fit. */
static void put_allocators(struct nl_msg *request, const GArray *functions, size_t first)
{
	for (size_t i = first;
	     functions && i < MIN(functions->len, first + SAMPTRACE_MAX_ALLOCATORS); i++) {
		const struct allocator *allocator = &g_array_index(functions, struct allocator, i);
		struct nlattr *nest =
			nla_nest_start(request, SAMPTRACE_ATTR_ALLOCATOR | NLA_F_NESTED);

		nla_put_u32(request, SAMPTRACE_ALLOCATOR_ATTR_FD, allocator->fd);
		nla_put_u64(request, SAMPTRACE_ALLOCATOR_ATTR_OFFSET, allocator->offset);
		nla_put_u32(request, SAMPTRACE_ALLOCATOR_ATTR_FUNCTION, allocator->function);
		nla_put_u32(request, SAMPTRACE_ALLOCATOR_ATTR_LENGTH, allocator->length);
		if (allocator->tells_result)
			nla_put_flag(request, SAMPTRACE_ALLOCATOR_ATTR_RESULT);
		nla_nest_end(request, nest);
	}
}

bool module_add_allocators(struct module *module, const GArray *functions, size_t first,
			   uint64_t ticket, GError **error)
{
	bool ok = true, last = false;

	for (; !last; first += SAMPTRACE_MAX_ALLOCATORS) {
		struct nl_msg *request = netlink_request(module, SAMPTRACE_CMD_ADD_ALLOCATORS, 0);

		put_allocators(request, functions, first);
		last = first + SAMPTRACE_MAX_ALLOCATORS >= functions->len;
		if (last && ticket)
			nla_put_u64(request, SAMPTRACE_ATTR_TICKET, ticket);
		ok &= netlink_exchange(module, request, NULL, NULL, ok ? error : NULL);
	}
	return ok;
}

struct module *module_open_for_mappings(GError **error)
{
	g_autoptr(module_t) module = module_open(error);
	g_autoptr(GError) refusal = NULL;

	if (!module)
		return NULL;
	/* There is no watch yet, so this is refused either way. */
	netlink_exchange(module, netlink_request(module, SAMPTRACE_CMD_ADD_ALLOCATORS, 0), NULL,
			 NULL, &refusal);
	if (module->errnum == EOPNOTSUPP) {
		g_propagate_error(error, g_steal_pointer(&refusal));
		return NULL;
	}
	nl_socket_set_buffer_size(module->socket, MAPPINGS_BUFFER, 0);
	return g_steal_pointer(&module);
}

uint32_t module_port(const struct module *module)
{
	return nl_socket_get_local_port(module->socket);
}

int module_fd(const struct module *module)
{
	return nl_socket_get_fd(module->socket);
}

bool module_next_held(struct module *module, struct held_thread *held)
{
	static const struct field fields[] = {
		FIELD(SAMPTRACE_ATTR_TID, held_thread, tid),
		FIELD(SAMPTRACE_ATTR_INODE, held_thread, inode),
		FIELD(SAMPTRACE_ATTR_TICKET, held_thread, ticket),
		{},
	};
	g_autofree unsigned char *message = NULL;
	struct sockaddr_nl sender;

	*held = (struct held_thread){};
	/* The module sends one message at a time. */
	if (nl_recv(module->socket, &sender, &message, NULL) > 0 && !sender.nl_pid) {
		const struct genlmsghdr *header = nlmsg_data((void *)message);

		if (header->cmd == SAMPTRACE_CMD_MAPPED)
			read_fields(fields, genlmsg_attrdata(header, 0), genlmsg_attrlen(header, 0),
				    held);
	}
	return held->ticket;
}

bool module_watch(struct module *module, const struct watch_request *watch, GError **error)
{
	struct nl_msg *request = netlink_request(module, SAMPTRACE_CMD_WATCH, 0);
	g_autoptr(GArray) comms = g_array_new(FALSE, TRUE, SAMPTRACE_COMM_LEN);

	for (size_t i = 0; watch->comms && i < watch->comms->len; i++) {
		g_array_set_size(comms, i + 1);
		g_strlcpy(comms->data + i * SAMPTRACE_COMM_LEN, watch->comms->pdata[i],
			  SAMPTRACE_COMM_LEN);
	}
	put_probes(request, watch->probes);
	nla_put_flag(request, SAMPTRACE_ATTR_OWN_DIRECTORY);
	put_unless_zero(request, SAMPTRACE_ATTR_RATE, watch->rate);
	put_unless_zero(request, SAMPTRACE_ATTR_BUFFER_SIZE, watch->buffer_size);
	put_unless_zero(request, SAMPTRACE_ATTR_USER_STACK_SIZE, watch->user_stack_size);
	put_unless_zero(request, SAMPTRACE_ATTR_SLOW, watch->slow);
	put_unless_zero(request, SAMPTRACE_ATTR_FOLLOW, watch->follow);
	if (watch->sample_stacks)
		nla_put_flag(request, SAMPTRACE_ATTR_SAMPLE_STACKS);
	put_array(request, SAMPTRACE_ATTR_FILTER_PIDS, watch->pids);
	put_array(request, SAMPTRACE_ATTR_FILTER_TIDS, watch->tids);
	put_array(request, SAMPTRACE_ATTR_FILTER_COMMS, comms);
	put_array(request, SAMPTRACE_ATTR_FILTER_CGROUPS, watch->cgroups);
	put_functions(request, watch->functions);
	put_allocators(request, watch->allocators, 0);
	put_unless_zero(request, SAMPTRACE_ATTR_MAPPED_PORT, watch->mapped_port);
	put_targets(module, request, watch->targets);
	return netlink_exchange(module, request, NULL, NULL, error);
}

bool module_watch_set_rate(struct module *module, uint32_t rate, GError **error)
{
	struct nl_msg *request = netlink_request(module, SAMPTRACE_CMD_WATCH, 0);

	nla_put_u32(request, SAMPTRACE_ATTR_RATE, rate);
	return netlink_exchange(module, request, NULL, NULL, error);
}

bool module_snapshot(struct module *module, uint64_t probes, uint64_t began_after,
		     uint64_t began_by, GError **error)
{
	struct nl_msg *request = netlink_request(module, SAMPTRACE_CMD_SNAPSHOT, 0);

	put_probes(request, probes);
	nla_put_u64(request, SAMPTRACE_ATTR_BEGAN_AFTER, began_after);
	nla_put_u64(request, SAMPTRACE_ATTR_BEGAN_BY, began_by);
	return netlink_exchange(module, request, NULL, NULL, error);
}

static void read_symbol(struct nlattr *first, int length, void *symbol)
{
	static const struct field fields[] = {
		FIELD(SAMPTRACE_ATTR_NAME, kernel_symbol, name),
		FIELD(SAMPTRACE_ATTR_MODULE, kernel_symbol, module),
		FIELD(SAMPTRACE_ATTR_OFFSET, kernel_symbol, offset),
		FIELD(SAMPTRACE_ATTR_OBJECT_SIZE, kernel_symbol, object_size),
		{},
	};

	read_fields(fields, first, length, symbol);
}

bool module_symbol(struct module *module, uint64_t address, struct kernel_symbol *symbol)
{
	struct nl_msg *request = netlink_request(module, SAMPTRACE_CMD_GET_SYMBOL, 0);

	*symbol = (struct kernel_symbol){ 0 };
	nla_put_u64(request, SAMPTRACE_ATTR_ADDRESS, address);
	return netlink_exchange(module, request, read_symbol, symbol, NULL);
}

bool module_cache(struct module *module, uint32_t id, struct kernel_symbol *cache)
{
	struct nl_msg *request = netlink_request(module, SAMPTRACE_CMD_GET_CACHE, 0);

	*cache = (struct kernel_symbol){ 0 };
	nla_put_u32(request, SAMPTRACE_ATTR_CACHE, id);
	return netlink_exchange(module, request, read_symbol, cache, NULL);
}
