// SPDX-License-Identifier: GPL-2.0
#include <linux/security.h>
#include <net/genetlink.h>

#include "base/refuse.h"
#include "base/symbols.h"
#include "control/guard.h"
#include "control/netlink.h"
#include "control/probes.h"
#include "control/session.h"
#include "control/status.h"
#include "control/unload.h"
#include "core/cgroup_totals.h"
#include "probes/lock/known_locks.h"
#include "probes/shared/slab.h"
#include "probes/lock/waiting.h"
#include "probes/malloc/allocators.h"
#include "probes/shared/targets.h"

static struct genl_family family;

/* Not const: 6.1's policies point at mutable ranges. */
static struct netlink_range_validation rate_range = { .max = SAMPTRACE_MAX_RATE };
static struct netlink_range_validation watch_rate_range = { 1, SAMPTRACE_MAX_RATE };
static struct netlink_range_validation buffer_range = { SAMPTRACE_MIN_BUFFER,
							SAMPTRACE_MAX_BUFFER };
static struct netlink_range_validation user_stack_range = { .max = SAMPTRACE_MAX_USER_STACK };
static struct netlink_range_validation slow_range = { SAMPTRACE_MIN_SLOW_NS, U32_MAX };
static struct netlink_range_validation count_range = { 1, SAMPTRACE_MAX_TAKES };

#define FILTER_POLICY(item_size)                                               \
	{                                                                      \
		.type = NLA_BINARY, .len = SAMPTRACE_MAX_FILTERS * (item_size) \
	}

#define FUNCTION_POLICY                                                    \
	{                                                                  \
		.type = NLA_NUL_STRING, .len = SAMPTRACE_MAX_FUNCTION_NAME \
	}

static int check_probes(const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	if (nla_len(attr) != sizeof(u32) && nla_len(attr) != sizeof(u64)) {
		NL_SET_ERR_MSG_ATTR(extack, attr, "a set of probes has 4 bytes or 8");
		return -EINVAL;
	}
	if (!st_get_probes(attr) || (st_get_probes(attr) & ~ST_ALL_PROBES)) {
		NL_SET_ERR_MSG_ATTR(extack, attr, "name one or more of this module's probes");
		return -ERANGE;
	}
	return 0;
}

static const struct nla_policy empty_policy[SAMPTRACE_ATTR_PAD + 1];

static const struct nla_policy allocator_policy[SAMPTRACE_ALLOCATOR_ATTR_END] = {
	[SAMPTRACE_ALLOCATOR_ATTR_FD] = { .type = NLA_U32 },
	[SAMPTRACE_ALLOCATOR_ATTR_OFFSET] = { .type = NLA_U64 },
	[SAMPTRACE_ALLOCATOR_ATTR_FUNCTION] = NLA_POLICY_MAX(NLA_U32, SAMPTRACE_ALLOCATORS - 1),
	[SAMPTRACE_ALLOCATOR_ATTR_DELEGATES] = { .type = NLA_FLAG },
	[SAMPTRACE_ALLOCATOR_ATTR_LENGTH] = { .type = NLA_U32 },
	[SAMPTRACE_ALLOCATOR_ATTR_RESULT] = { .type = NLA_FLAG },
};

static const struct nla_policy set_rate_policy[] = {
	[SAMPTRACE_ATTR_RATE] = NLA_POLICY_FULL_RANGE(NLA_U32, &rate_range),
	[SAMPTRACE_ATTR_PROBES] = NLA_POLICY_VALIDATE_FN(NLA_BINARY, check_probes),
	[SAMPTRACE_ATTR_FUNCTION] = FUNCTION_POLICY,
	[SAMPTRACE_ATTR_TARGET] = NLA_POLICY_VALIDATE_FN(NLA_BINARY, st_target_check),
};

static const struct nla_policy watch_policy[] = {
	[SAMPTRACE_ATTR_RATE] = NLA_POLICY_FULL_RANGE(NLA_U32, &watch_rate_range),
	[SAMPTRACE_ATTR_PROBES] = NLA_POLICY_VALIDATE_FN(NLA_BINARY, check_probes),
	[SAMPTRACE_ATTR_BUFFER_SIZE] = NLA_POLICY_FULL_RANGE(NLA_U32, &buffer_range),
	[SAMPTRACE_ATTR_USER_STACK_SIZE] = NLA_POLICY_FULL_RANGE(NLA_U32, &user_stack_range),
	[SAMPTRACE_ATTR_SAMPLE_STACKS] = { .type = NLA_FLAG },
	[SAMPTRACE_ATTR_FOLLOW] = { .type = NLA_U32 },
	[SAMPTRACE_ATTR_FILTER_PIDS] = FILTER_POLICY(sizeof(u32)),
	[SAMPTRACE_ATTR_FILTER_TIDS] = FILTER_POLICY(sizeof(u32)),
	[SAMPTRACE_ATTR_FILTER_COMMS] = FILTER_POLICY(SAMPTRACE_COMM_LEN),
	[SAMPTRACE_ATTR_FILTER_CGROUPS] = FILTER_POLICY(sizeof(u64)),
	[SAMPTRACE_ATTR_ALLOCATOR] = NLA_POLICY_NESTED(allocator_policy),
	[SAMPTRACE_ATTR_FUNCTION] = FUNCTION_POLICY,
	[SAMPTRACE_ATTR_TARGET] = NLA_POLICY_VALIDATE_FN(NLA_BINARY, st_target_check),
	[SAMPTRACE_ATTR_MAPPED_PORT] = { .type = NLA_U32 },
	[SAMPTRACE_ATTR_OWN_DIRECTORY] = { .type = NLA_FLAG },
	[SAMPTRACE_ATTR_SLOW] = NLA_POLICY_FULL_RANGE(NLA_U32, &slow_range),
};

static const struct nla_policy snapshot_policy[] = {
	[SAMPTRACE_ATTR_PROBES] = NLA_POLICY_VALIDATE_FN(NLA_BINARY, check_probes),
	[SAMPTRACE_ATTR_BEGAN_AFTER] = { .type = NLA_U64 },
	[SAMPTRACE_ATTR_BEGAN_BY] = { .type = NLA_U64 },
};

static const struct nla_policy add_policy[] = {
	[SAMPTRACE_ATTR_ALLOCATOR] = NLA_POLICY_NESTED(allocator_policy),
	[SAMPTRACE_ATTR_TICKET] = { .type = NLA_U64 },
};

static const struct nla_policy symbol_policy[] = {
	[SAMPTRACE_ATTR_ADDRESS] = { .type = NLA_U64 },
};

static const struct nla_policy cache_policy[] = {
	[SAMPTRACE_ATTR_CACHE] = { .type = NLA_U32 },
};

static const struct nla_policy take_policy[] = {
	[SAMPTRACE_ATTR_LOCK_TYPE] = NLA_POLICY_MAX(NLA_U32, SAMPTRACE_LOCK_RWSEM_WRITE),
	[SAMPTRACE_ATTR_COUNT] = NLA_POLICY_FULL_RANGE(NLA_U32, &count_range),
	[SAMPTRACE_ATTR_CONTENDED] = { .type = NLA_FLAG },
};

static int check_access(const struct sk_buff *request, struct netlink_ext_ack *extack)
{
	if (!netlink_capable(request, CAP_SYS_ADMIN))
		return st_refuse(extack, -EPERM, "samptrace needs CAP_SYS_ADMIN; run as root");
	if (security_locked_down(LOCKDOWN_KPROBES))
		return st_refuse(
			extack, -EPERM,
			"lockdown=confidentiality forbids tracing; boot with lockdown=integrity");
	return 0;
}

#ifndef GENL_REQ_ATTR_CHECK
#define GENL_REQ_ATTR_CHECK(info, attr) (!(info)->attrs[attr])
#endif

static int require(struct genl_info *info, enum samptrace_attr attr)
{
	if (attr && GENL_REQ_ATTR_CHECK(info, attr))
		return st_refuse(info->extack, -EINVAL, "attribute %d is required", attr);
	return 0;
}

/* The commands append to @reply. All but the first run with the control lock held. */

static int take_lock(struct genl_info *info, struct sk_buff *reply)
{
	struct nlattr **attrs = info->attrs;
	u64 cycles = 0;
	int error =
		require(info, SAMPTRACE_ATTR_COUNT) ?:
			st_known_lock_take(nla_get_u32(attrs[SAMPTRACE_ATTR_LOCK_TYPE]),
					   nla_get_u32(attrs[SAMPTRACE_ATTR_COUNT]),
					   attrs[SAMPTRACE_ATTR_CONTENDED], &cycles, info->extack);

	return error ?: nla_put_u64_64bit(reply, SAMPTRACE_ATTR_CYCLES, cycles, SAMPTRACE_ATTR_PAD);
}

static int get_status(struct genl_info *info, struct sk_buff *reply)
{
	st_probes_call(ST_ALL_PROBES, catch_up);
	return st_status_put(reply, info->snd_portid);
}

static int set_rate(struct genl_info *info, struct sk_buff *reply)
{
	return st_session_set_rate(info);
}

static int reset(struct genl_info *info, struct sk_buff *reply)
{
	st_session_reset();
	return 0;
}

static int watch(struct genl_info *info, struct sk_buff *reply)
{
	struct st_watch *own = st_watch_of_port(info->snd_portid);

	if (own && info->attrs[SAMPTRACE_ATTR_RATE] &&
	    genlmsg_len(info->genlhdr) == nla_total_size(sizeof(u32))) {
		st_session_set_watch_rate(own, nla_get_u32(info->attrs[SAMPTRACE_ATTR_RATE]));
		return 0;
	}
	return require(info, SAMPTRACE_ATTR_PROBES) ?: st_session_watch(info);
}

static int add_allocators(struct genl_info *info, struct sk_buff *reply)
{
	return st_allocators_add(info);
}

static int freeze(struct genl_info *info, struct sk_buff *reply)
{
	struct st_watch *own = st_watch_of_port(info->snd_portid);

	if (!own)
		return st_refuse(info->extack, -ENOENT, "this socket has no watch");
	if (!own->frozen)
		st_probes_call(own->probes, watch_finishing, own->output);
	st_session_freeze(own);
	return st_status_put(reply, info->snd_portid);
}

static u64 get_u64(const struct nlattr *attr, u64 otherwise)
{
	return attr ? nla_get_u64(attr) : otherwise;
}

static int snapshot(struct genl_info *info, struct sk_buff *reply)
{
	const struct nlattr *named = info->attrs[SAMPTRACE_ATTR_PROBES];
	const struct st_watch *own = st_watch_of_sender(info->snd_portid);
	struct st_snapshot request = {
		.began_after = get_u64(info->attrs[SAMPTRACE_ATTR_BEGAN_AFTER], 0),
		.began_by = get_u64(info->attrs[SAMPTRACE_ATTR_BEGAN_BY], U64_MAX),
	};
	unsigned long probes = named ? st_get_probes(named) : ST_ALL_PROBES;

	if (!own)
		return st_refuse(info->extack, -ENOENT, "this process has no watch");
	request.watch = own->output;
	if (!own->frozen)
		st_probes_call(own->probes & probes, snapshot, &request);
	return 0;
}

static int stop(struct genl_info *info, struct sk_buff *reply)
{
	st_session_stop();
	return st_status_put(reply, info->snd_portid);
}

static int get_symbol(struct genl_info *info, struct sk_buff *reply)
{
	struct st_symbol symbol;

	if (!st_symbol_find(nla_get_u64(info->attrs[SAMPTRACE_ATTR_ADDRESS]), &symbol))
		return st_refuse(info->extack, -ENOENT, "no symbol holds this address");
	return nla_put_string(reply, SAMPTRACE_ATTR_NAME, symbol.name) ?:
		       nla_put_u64_64bit(reply, SAMPTRACE_ATTR_OFFSET, symbol.offset, SAMPTRACE_ATTR_PAD) ?:
		       symbol.module ? nla_put_string(reply, SAMPTRACE_ATTR_MODULE, symbol.module) :
				       0;
}

static int get_cache(struct genl_info *info, struct sk_buff *reply)
{
	u32 object_size;
	const char *name =
		st_slab_describe(nla_get_u32(info->attrs[SAMPTRACE_ATTR_CACHE]), &object_size);

	if (!name)
		return st_refuse(info->extack, -ENOENT, "no cache has this id");
	return nla_put_string(reply, SAMPTRACE_ATTR_NAME, name) ?:
		       nla_put_u32(reply, SAMPTRACE_ATTR_OBJECT_SIZE, object_size);
}

static const struct command {
	int (*run)(struct genl_info *info, struct sk_buff *reply);
	enum samptrace_attr required;
	size_t reply_size; /* 0 if the ack is all */
	bool unlocked;
} commands[] = {
	[SAMPTRACE_CMD_GET_STATUS] = { get_status, .reply_size = ST_STATUS_SIZE },
	[SAMPTRACE_CMD_SET_RATE] = { set_rate, SAMPTRACE_ATTR_RATE },
	[SAMPTRACE_CMD_RESET] = { reset },
	[SAMPTRACE_CMD_WATCH] = { watch },
	[SAMPTRACE_CMD_FREEZE] = { freeze, .reply_size = ST_STATUS_SIZE },
	[SAMPTRACE_CMD_GET_SYMBOL] = { get_symbol, SAMPTRACE_ATTR_ADDRESS, KSYM_SYMBOL_LEN },
	[SAMPTRACE_CMD_GET_CACHE] = { get_cache, SAMPTRACE_ATTR_CACHE, KSYM_SYMBOL_LEN },
	[SAMPTRACE_CMD_STOP] = { stop, .reply_size = ST_STATUS_SIZE },
	[SAMPTRACE_CMD_TAKE_LOCK] = { take_lock, SAMPTRACE_ATTR_LOCK_TYPE, 32, .unlocked = true },
	[SAMPTRACE_CMD_ADD_ALLOCATORS] = { add_allocators },
	[SAMPTRACE_CMD_SNAPSHOT] = { snapshot },
};

static int run(const struct command *command, struct genl_info *info, struct sk_buff *reply)
{
	int error;

	if (command->unlocked)
		return command->run(info, reply);
	error = mutex_lock_killable(&st_control_lock);
	if (error)
		return error;
	st_session_check_hooks();
	error = command->run(info, reply);
	st_guard_start();
	st_unload_update();
	mutex_unlock(&st_control_lock);
	return error;
}

static int run_command(struct sk_buff *request, struct genl_info *info)
{
	const struct command *command = &commands[info->genlhdr->cmd];
	int error = check_access(request, info->extack) ?: require(info, command->required);
	struct sk_buff *reply;
	void *header;

	if (error)
		return error;
	if (!command->reply_size)
		return run(command, info, NULL);

	reply = genlmsg_new(command->reply_size, GFP_KERNEL);
	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &family, 0, info->genlhdr->cmd);
	error = header ? run(command, info, reply) : -EMSGSIZE;
	if (error) {
		nlmsg_free(reply);
		return error;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

static int start_dump(struct netlink_callback *dump)
{
	return check_access(dump->skb, dump->extack);
}

static int start_totals(struct netlink_callback *dump)
{
	int error = start_dump(dump);

	if (!error)
		st_totals_begin_reading();
	return error;
}

static int end_totals(struct netlink_callback *dump)
{
	st_totals_end_reading();
	return 0;
}

static ssize_t read_totals(u8 command, struct netlink_callback *dump, void *buffer, size_t size)
{
	struct st_cgroup_cursor *cursor = (void *)dump->ctx;

	static_assert(sizeof(*cursor) <= sizeof(dump->ctx));

	if (!cursor->rows.version)
		st_probes_call(ST_ALL_PROBES, catch_up);
	if (command == SAMPTRACE_CMD_GET_CGROUP_TOTALS)
		return st_cgroup_totals_read(cursor, buffer, size);
	return st_totals_read(&cursor->rows, false, buffer, size);
}

static ssize_t read_locked(u8 command, struct netlink_callback *dump, void *buffer, size_t size)
{
	ssize_t result = mutex_lock_killable(&st_control_lock);
	u32 port = NETLINK_CB(dump->skb).portid;
	const struct st_watch *own;

	if (result)
		return result;
	if (command == SAMPTRACE_CMD_GET_TARGETS) {
		own = st_watch_of_sender(port);
		result = st_targets_read(&dump->args[0], buffer, size,
					 ST_TO_TOTALS | (own ? own->output : ST_TO_WATCHES));
	} else {
		own = st_watch_of_port(port);
		result = st_waiting_read(&dump->args[0], buffer, size,
					 own ? own->output : ST_TO_TOTALS);
	}
	mutex_unlock(&st_control_lock);
	return result;
}

/* Fills one message with records. They go through a buffer to keep their alignment. */
static int dump_records(struct sk_buff *message, struct netlink_callback *dump)
{
	u8 command = ((const struct genlmsghdr *)nlmsg_data(dump->nlh))->cmd;
	void *header = genlmsg_put(message, NETLINK_CB(dump->skb).portid, dump->nlh->nlmsg_seq,
				   &family, NLM_F_MULTI, command);
	ssize_t size = min(skb_tailroom(message) - NLA_HDRLEN, SZ_32K) & ~7;
	void *buffer;

	if (!header)
		return -EMSGSIZE;
	buffer = kvmalloc(size, GFP_KERNEL);
	if (!buffer)
		size = -ENOMEM;
	else if (command == SAMPTRACE_CMD_GET_TOTALS || command == SAMPTRACE_CMD_GET_CGROUP_TOTALS)
		size = read_totals(command, dump, buffer, size);
	else
		size = read_locked(command, dump, buffer, size);
	if (size > 0)
		size = nla_put(message, SAMPTRACE_ATTR_RECORDS, size, buffer) ?: size;
	kvfree(buffer);

	if (size <= 0) {
		genlmsg_cancel(message, header);
		return size;
	}
	genlmsg_end(message, header);
	return message->len;
}

#define POLICY(array) .policy = array, .maxattr = ARRAY_SIZE(array) - 1
#define COMMAND(name, array)                                                    \
	{                                                                       \
		.cmd = SAMPTRACE_CMD_##name, .doit = run_command, POLICY(array) \
	}
#define DUMP(name)                                                                        \
	{                                                                                 \
		.cmd = SAMPTRACE_CMD_##name, .start = start_dump, .dumpit = dump_records, \
		POLICY(empty_policy)                                                      \
	}
#define TOTALS(name)                                                                        \
	{                                                                                   \
		.cmd = SAMPTRACE_CMD_##name, .start = start_totals, .dumpit = dump_records, \
		.done = end_totals, POLICY(empty_policy)                                    \
	}

static const struct genl_ops operations[] = {
	COMMAND(GET_STATUS, empty_policy),
	COMMAND(SET_RATE, set_rate_policy),
	COMMAND(RESET, empty_policy),
	TOTALS(GET_TOTALS),
	DUMP(GET_WAITS),
	COMMAND(WATCH, watch_policy),
	COMMAND(FREEZE, empty_policy),
	COMMAND(GET_SYMBOL, symbol_policy),
	COMMAND(GET_CACHE, cache_policy),
	COMMAND(STOP, empty_policy),
	COMMAND(TAKE_LOCK, take_policy),
	COMMAND(ADD_ALLOCATORS, add_policy),
	DUMP(GET_TARGETS),
	TOTALS(GET_CGROUP_TOTALS),
	COMMAND(SNAPSHOT, snapshot_policy),
};

static struct genl_family family __ro_after_init = {
	.name = SAMPTRACE_GENL_NAME,
	.version = SAMPTRACE_GENL_VERSION,
	.module = THIS_MODULE,
	/* Attaching takes seconds, which other families should not wait for. */
	.parallel_ops = true,
	.ops = operations,
	.n_ops = ARRAY_SIZE(operations),
};

/* However a watcher ends, its socket is closed. */
static int on_socket_release(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;
	struct st_watch *own;

	if (event != NETLINK_URELEASE || socket->protocol != NETLINK_GENERIC ||
	    !net_eq(socket->net, &init_net) || !st_watch_of_port(socket->portid))
		return NOTIFY_DONE;
	mutex_lock(&st_control_lock);
	own = st_watch_of_port(socket->portid);
	if (own) {
		st_session_check_hooks();
		st_session_unwatch(own);
		st_unload_update();
	}
	mutex_unlock(&st_control_lock);
	return NOTIFY_OK;
}

static struct notifier_block socket_notifier = { .notifier_call = on_socket_release };

int __init st_netlink_init(void)
{
	int error = netlink_register_notifier(&socket_notifier);

	if (error)
		return error;
	error = genl_register_family(&family);
	if (error)
		netlink_unregister_notifier(&socket_notifier);
	return error;
}

void st_netlink_exit(void)
{
	genl_unregister_family(&family);
	netlink_unregister_notifier(&socket_notifier);
}
