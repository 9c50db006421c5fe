// SPDX-License-Identifier: GPL-2.0
/*
 * The func probe: the countdown stub on functions that the user names. They share one rate.
 *
 * A function whose calls are timed gets a kretprobe instead. It may take more arguments than the
 * wrapper passes on, and it may never return, which would keep the module from being unloaded.
 */
#include <linux/slab.h>
#include <net/genetlink.h>

#include "attach/hook_set.h"
#include "base/refuse.h"
#include "base/symbols.h"
#include "core/caller.h"
#include "core/cgroup_id.h"
#include "core/probe.h"
#include "probes/shared/target_events.h"

/* One output may have a function timed and another not. It is then here twice. */
#define SLOTS (2 * SAMPTRACE_MAX_FUNCTIONS)

struct function {
	struct st_hook hook;
	unsigned int outputs; /* those that have named it */
	struct st_target *targets[ST_OUTPUTS]; /* of those that want more than the calls */
	bool named; /* by the request under way, which may bring a target */
	struct st_target *named_target;
	char name[];
};

/* What a timed call keeps until it returns. */
struct timed_call {
	u64 start, caller;
	u32 ids[ST_OUTPUTS],
		weights[ST_OUTPUTS]; /* for the targets that want it; otherwise the id is 0 */
	u32 frame_count;
	struct samptrace_values values[ST_OUTPUTS];
	u64 frames[SAMPTRACE_MAX_FRAMES];
};

/* A function has a set of its own, so that it can come and go alone. The other sets are empty. */
static struct function *functions[SLOTS];
static struct st_hook_set sets[SLOTS];

/* clang-format off */
#define for_each_function(function) \
	for (unsigned int _slot = 0; _slot < SLOTS; _slot++) if (!((function) = functions[_slot])) {} else
/* clang-format on */

static void make_overflow(void *key)
{
	*(struct samptrace_func_key *)key = (struct samptrace_func_key){ .overflow = 1 };
}

static void make_kind(void *data)
{
	struct samptrace_func_key *key = data;

	key->caller = 0;
	key->overflow = 1;
}

static void merge(void *row, const void *other)
{
	st_sum_merge(&((struct samptrace_func_total *)row)->calls,
		     &((const struct samptrace_func_total *)other)->calls);
}

static void forget(void *data, const struct module *module, bool only_init)
{
	struct samptrace_func_key *key = data;

	st_symbol_retire(&key->function, module, only_init);
	st_symbol_retire(&key->caller, module, only_init);
}

static ST_DEFINE_TABLE(table, FUNC_TOTAL, samptrace_func_total, reserved, make_overflow, merge,
		       6000, 0, .make_kind = make_kind, .forget = forget);
static ST_DEFINE_TARGET_TABLE(target_table, CALL_TOTAL);

static __always_inline void add_to_totals(const struct samptrace_func_key *key, u32 weight)
{
	struct samptrace_func_total *row =
		st_row_begin(&table, key, 0, st_cgroup_of(current), NULL);

	st_sum_count(&row->calls, weight);
	st_row_end(&table, row);
}

static noinline void send(unsigned int watch, const struct st_call *call,
			  const struct samptrace_func_key *key, u32 weight)
{
	struct samptrace_func_event event = {
		.header = { .type = SAMPTRACE_RECORD_FUNC, .time = st_now() },
		.key = *key,
		.weight = weight,
	};
	u64 frames[SAMPTRACE_MAX_FRAMES];

	st_describe_task(&event.task, current);
	st_stream_write(
		watch, &event.header, sizeof(event),
		&(struct st_stacks){ frames, st_stack_from(call, key->caller, frames), in_task() });
}

static __always_inline const struct st_target *target_for(const struct function *function,
							  unsigned int output)
{
	/* Pairs with set_target(). */
	return smp_load_acquire(&function->targets[st_index_of(output)]);
}

static noinline void report(const struct st_call *call, const struct st_target *target, u64 caller,
			    u32 weight)
{
	struct samptrace_target_event event = { .header.type = SAMPTRACE_RECORD_CALL,
						.weight = weight,
						.caller = caller };
	u64 frames[SAMPTRACE_MAX_FRAMES];

	st_read_arguments(target, call->args, &event.values);
	st_target_deliver(target, &target_table, &event, frames,
			  st_watches_in(target->output) ? st_stack_from(call, caller, frames) : 0);
}

static __always_inline unsigned int outputs_of(const struct function *function)
{
	return st_outputs(SAMPTRACE_PROBE_FUNC) & READ_ONCE(function->outputs);
}

static bool enter(struct st_call *call)
{
	const struct function *function = container_of(call->hook, struct function, hook);
	u32 weight = st_sample_countdown(st_sampler(SAMPTRACE_PROBE_FUNC), call->expired);
	struct samptrace_func_key key = { .function = call->hook->site + 1 };
	unsigned int outputs = outputs_of(function);

	if (!weight || !outputs)
		return false;
	key.caller = st_return_address(call);
	st_for_each_share(share, SAMPTRACE_PROBE_FUNC, outputs, weight, ST_ANY_WEIGHT) {
		const struct st_target *target = target_for(function, share.output);

		if (target)
			report(call, target, key.caller, share.weight);
		else if (st_totals_in(share.output))
			add_to_totals(&key, share.weight);
		else
			send(share.output, call, &key, share.weight);
	}
	return false;
}

/* The arguments are read now: the function may free what they point to. */
static bool enter_timed(struct st_call *call)
{
	const struct function *function = container_of(call->hook, struct function, hook);
	struct timed_call *timed = (struct timed_call *)(call + 1);
	u32 weight = st_sample_countdown(st_sampler(SAMPTRACE_PROBE_FUNC), call->expired);
	unsigned int takers = 0;

	if (!weight)
		return false;
	memset(timed->ids, 0, sizeof(timed->ids));
	st_for_each_share(share, SAMPTRACE_PROBE_FUNC, outputs_of(function), weight,
			  ST_ANY_WEIGHT) {
		const struct st_target *target = target_for(function, share.output);
		unsigned int i = st_index_of(share.output);

		if (!target)
			continue;
		takers |= share.output;
		timed->ids[i] = target->id;
		timed->weights[i] = share.weight;
		st_read_arguments(target, call->args, &timed->values[i]);
	}
	if (!takers)
		return false;
	timed->caller = st_return_address(call);
	timed->frame_count =
		st_watches_in(takers) ? st_stack_from(call, timed->caller, timed->frames) : 0;
	timed->start = st_now();
	return true;
}

static void judge(enum samptrace_timing timing, long result, struct samptrace_target_event *event)
{
	if (timing == SAMPTRACE_TIMED_INT)
		result = (int)result;
	if (timing != SAMPTRACE_TIMED && IS_ERR_VALUE(result))
		event->error = -result;
	event->failed = event->error || (timing == SAMPTRACE_TIMED_POINTER && !result);
}

static void leave(struct st_call *call)
{
	const struct function *function = container_of(call->hook, struct function, hook);
	const struct timed_call *timed = (struct timed_call *)(call + 1);
	u64 now = st_now();
	unsigned int output;

	st_for_each_output(output, st_all_outputs(SAMPTRACE_PROBE_FUNC)) {
		const struct st_target *target = target_for(function, output);
		unsigned int i = st_index_of(output);
		struct samptrace_target_event event;
		u64 start = timed->start;

		if (!target || target->id != timed->ids[i])
			continue;
		if (st_totals_in(target->output))
			start = max(start, st_totals_since(SAMPTRACE_PROBE_FUNC));
		event = (struct samptrace_target_event){
			.header.type = SAMPTRACE_RECORD_CALL,
			.weight = timed->weights[i],
			.caller = timed->caller,
			.duration = max_t(s64, now - start, 0),
			.values = timed->values[i],
		};
		judge(target->about.timing, call->result, &event);
		st_target_deliver(target, &target_table, &event, timed->frames, timed->frame_count);
	}
}

static int check(const struct function *function, struct netlink_ext_ack *extack)
{
	const struct function *other;

	if (!function->hook.site)
		return st_refuse(
			extack, -ENOENT,
			"%s is unknown, or the kernel marks it as unsafe to probe; choose a caller of it",
			function->name);
	if (!function->hook.body)
		return st_refuse(
			extack, -EINVAL,
			"%s is built without a trace site, so it is unsafe; choose a caller of it",
			function->name);
	for_each_function(other) {
		if (other->hook.site == function->hook.site && strcmp(other->name, function->name))
			return st_refuse(extack, -EEXIST, "%s is %s by another name; use that one",
					 function->name, other->name);
	}
	return 0;
}

static int add_at(unsigned int slot, const char *name, bool timed, struct netlink_ext_ack *extack)
{
	struct function *function =
		kzalloc(struct_size(function, name, strlen(name) + 1), GFP_KERNEL);
	struct st_hook_set set = { .count = 1, .gate = ST_GATE_COUNTDOWN };
	int error;

	if (!function)
		return -ENOMEM;
	memcpy(function->name, name, strlen(name));
	function->hook =
		timed ? (struct st_hook){ function->name, enter_timed, leave, .sleeps = true,
					  .room = sizeof(struct timed_call) } :
			(struct st_hook){ function->name, enter };
	set.hooks = &function->hook;
	error = st_hooks_resolve(&set, SAMPTRACE_PROBE_FUNC) ?: check(function, extack);
	if (error) {
		kfree(function);
		return error;
	}
	/* With no body, it is never direct. */
	if (timed)
		function->hook.body = 0;
	functions[slot] = function;
	sets[slot] = set;
	return 0;
}

static struct function *find(const char *name, bool timed)
{
	struct function *function;

	for_each_function(function) {
		if (!strcmp(function->name, name) && !!function->hook.leave == timed)
			return function;
	}
	return NULL;
}

/* The same function, timed if this one is not and the other way round; or NULL. */
static struct function *twin_of(const struct function *function)
{
	return find(function->name, !function->hook.leave);
}

static int add(const char *name, bool timed, unsigned int output, struct netlink_ext_ack *extack)
{
	const struct function *function;
	unsigned int others = 0;

	for_each_function(function) {
		const struct function *twin = twin_of(function);

		others += strcmp(function->name, name) &&
			  (function->named ||
			   ((function->outputs & output) && !(twin && twin->named)));
	}
	if (others >= SAMPTRACE_MAX_FUNCTIONS)
		return st_refuse(extack, -E2BIG,
				 "at most %d functions can be probed at once; turn one off",
				 SAMPTRACE_MAX_FUNCTIONS);
	if (find(name, timed))
		return 0;
	for (unsigned int slot = 0; slot < SLOTS; slot++) {
		if (!functions[slot])
			return add_at(slot, name, timed, extack);
	}
	return st_refuse(
		extack, -E2BIG,
		"the totals and the watches probe %d functions together, which is the most; end a watch",
		SLOTS);
}

static void set_target(struct function *function, unsigned int output, struct st_target *target)
{
	struct st_target **place = &function->targets[st_index_of(output)];

	if (*place)
		st_target_arm(*place, false);
	if (target)
		st_target_arm(target, true);
	/* Pairs with target_for(): a handler that finds the target finds it whole. */
	smp_store_release(place, target);
}

static void withdraw(struct function *function, unsigned int output)
{
	if (!(function->outputs & output))
		return;
	WRITE_ONCE(function->outputs, function->outputs & ~output);
	set_target(function, output, NULL);
}

/* Ends a request. */
static void tidy(void)
{
	for (unsigned int i = 0; i < SLOTS; i++) {
		if (!functions[i])
			continue;
		functions[i]->named = false;
		functions[i]->named_target = NULL;
		if (functions[i]->outputs)
			continue;
		st_hooks_detach(&sets[i]);
		sets[i] = (struct st_hook_set){};
		kfree(functions[i]);
		functions[i] = NULL;
	}
	st_targets_discard(SAMPTRACE_PROBE_FUNC);
}

/* The function that any attribute of a request names, or NULL. The policy has checked that it ends. */
static const char *name_in(const struct nlattr *attr)
{
	const struct samptrace_target *about = st_target_in(attr, SAMPTRACE_PROBE_FUNC);

	if (about)
		return about->name;
	return nla_type(attr) == SAMPTRACE_ATTR_FUNCTION ? nla_data(attr) : NULL;
}

/* Whether it names that function or, with NULL, any. */
static bool names(const struct genl_info *info, const char *name)
{
	const struct nlattr *attr;
	int left;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		if (name_in(attr) && (!name || !strcmp(name_in(attr), name)))
			return true;
	}
	return false;
}

static bool has_targets(unsigned int output)
{
	const struct function *function;

	for_each_function(function) {
		if (function->outputs & output)
			return true;
	}
	return false;
}

/* @about is NULL if the request has only the name. */
static int name_function(const char *name, const struct samptrace_target *about,
			 unsigned int output, struct netlink_ext_ack *extack)
{
	struct function *function = find(name, true);
	bool timed = about ? about->timing : function && (function->outputs & output);
	struct st_target *target = NULL;
	int error = add(name, timed, output, extack);

	if (!error && about && st_totals_in(output))
		error = st_table_open(&target_table);
	if (!error && about)
		target = st_target_get(about, output, extack);
	if (error || IS_ERR(target))
		return error ?: PTR_ERR(target);
	function = find(name, timed);
	if (twin_of(function))
		twin_of(function)->named = false;
	function->named = true;
	function->named_target = target;
	return 0;
}

static int prepare(const struct genl_info *info, unsigned int output)
{
	const struct nlattr *attr;
	int error = 0, left;

	if (!names(info, NULL) && !has_targets(output))
		return st_refuse(info->extack, -EINVAL, "the func probe needs a function's name");
	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		if (!error && name_in(attr))
			error = name_function(name_in(attr),
					      st_target_in(attr, SAMPTRACE_PROBE_FUNC), output,
					      info->extack);
	}
	return error;
}

static void commit(const struct genl_info *info, unsigned int output)
{
	struct function *function;

	for_each_function(function) {
		if (!function->named)
			continue;
		if (twin_of(function))
			withdraw(twin_of(function), output);
		if (function->named_target)
			set_target(function, output, function->named_target);
		WRITE_ONCE(function->outputs, function->outputs | output);
	}
	tidy();
}

static void drop(const struct genl_info *info, unsigned int output)
{
	bool all = !info || !names(info, NULL);
	struct function *function;

	for_each_function(function) {
		if (all || names(info, function->name))
			withdraw(function, output);
	}
	tidy();
}

/* Ftrace would keep the address, and hook whatever is loaded there next. */
static void drop_module(const struct module *module, bool only_init)
{
	struct function *function;

	for_each_function(function) {
		if (!st_is_in_module(function->hook.site, module, only_init))
			continue;
		for (unsigned int i = 0; i < ST_OUTPUTS; i++) {
			if (!function->targets[i])
				continue;
			function->targets[i]->gone = true;
			withdraw(function, function->targets[i]->output);
		}
		WRITE_ONCE(function->outputs, 0);
	}
	tidy();
}

static const struct st_probe_ops ops = {
	.prepare = prepare,
	.commit = commit,
	.drop = drop,
	.drop_module = drop_module,
	.has_targets = has_targets,
};

ST_DEFINE_PROBE(func, &table, ST_SET_ARRAY(sets), .ops = &ops,
		.obstacle = !IS_ENABLED(CONFIG_KRETPROBES) ?
				    "this kernel lacks CONFIG_KPROBES" :
			    !IS_ENABLED(CONFIG_DYNAMIC_FTRACE) ?
				    "this kernel lacks CONFIG_DYNAMIC_FTRACE" :
				    NULL);
