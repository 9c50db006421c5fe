// SPDX-License-Identifier: GPL-2.0
/* The func probe: the countdown stub on functions that the user names. They share one rate. */
#include <linux/slab.h>

#include "caller.h"
#include "func.h"
#include "probes.h"
#include "refuse.h"
#include "symbols.h"

struct function {
	struct st_hook hook;
	struct st_hook_set set;
	unsigned int outputs;
	char name[];
};

static struct function *functions[SAMPTRACE_MAX_FUNCTIONS];

ST_ASSERT_ROW(struct samptrace_func_total, reserved);

static void make_overflow(void *key)
{
	*(struct samptrace_func_key *)key = (struct samptrace_func_key){ .overflow = 1 };
}

static void forget(void *data, const struct module *module, bool only_init)
{
	struct samptrace_func_key *key = data;

	st_symbol_retire(&key->function, module, only_init);
	st_symbol_retire(&key->caller, module, only_init);
}

static struct st_table table = {
	.type = SAMPTRACE_RECORD_FUNC_TOTAL,
	.row_size = sizeof(struct samptrace_func_total),
	.max_classes = 4000,
	.make_overflow = make_overflow,
	.forget = forget,
};

static noinline void send(const struct st_call *call, const struct samptrace_func_key *key,
			  u32 weight)
{
	struct samptrace_func_event event = {
		.header = { .type = SAMPTRACE_RECORD_FUNC, .time = st_now() },
		.key = *key,
		.weight = weight,
	};
	u64 frames[SAMPTRACE_MAX_FRAMES];

	st_describe_task(&event.task, current);
	st_stream_write(&event.header, sizeof(event),
			&(struct st_stacks){ frames, st_stack_from(call, key->caller, frames) });
}

static bool enter(struct st_call *call)
{
	const struct function *function = container_of(call->hook, struct function, hook);
	unsigned int outputs = st_outputs(SAMPTRACE_PROBE_FUNC) & READ_ONCE(function->outputs);
	struct st_sampler *sampler = st_sampler(SAMPTRACE_PROBE_FUNC);
	u32 weight = st_sample_countdown(sampler, call->expired);
	struct samptrace_func_key key = { .function = call->hook->site + 1 };

	if (!weight || !outputs)
		return false;
	sampler->events++;
	key.caller = st_return_address(call);
	if (outputs & ST_TO_TOTALS) {
		struct samptrace_func_total *row =
			st_row_begin(&table, &key, 0, &(struct st_row_ref){});

		st_sum_count(&row->calls, weight);
		st_row_end(row);
	}
	if (outputs & ST_TO_STREAM)
		send(call, &key, weight);
	return false;
}

static int check(const struct function *function, struct netlink_ext_ack *extack)
{
	if (!function->hook.site)
		return st_refuse(
			extack, -ENOENT,
			"%s is unknown, or the kernel marks it as unsafe to probe; choose a caller of it",
			function->name);
	if (!function->hook.has_fentry)
		return st_refuse(
			extack, -EINVAL,
			"%s is built without a trace site, so it is unsafe; choose a caller of it",
			function->name);
	for (unsigned int i = 0; i < ARRAY_SIZE(functions); i++) {
		if (functions[i] && functions[i]->hook.site == function->hook.site)
			return st_refuse(extack, -EEXIST, "%s is %s by another name; use that one",
					 function->name, functions[i]->name);
	}
	return 0;
}

static int attach(struct function **slot, const char *name, struct netlink_ext_ack *extack)
{
	struct function *function =
		kzalloc(struct_size(function, name, strlen(name) + 1), GFP_KERNEL);
	int error;

	if (!function)
		return -ENOMEM;
	memcpy(function->name, name, strlen(name));
	function->hook = (struct st_hook){ function->name, enter };
	function->set = (struct st_hook_set){ &function->hook, 1, ST_GATE_COUNTDOWN };
	error = st_hooks_resolve(&function->set, SAMPTRACE_PROBE_FUNC) ?:
			check(function, extack)			       ?:
			st_hooks_attach(&function->set, extack);
	if (error)
		kfree(function);
	else
		*slot = function;
	return error;
}

static bool is_attached(const char *name)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(functions); i++) {
		if (functions[i] && !strcmp(functions[i]->name, name))
			return true;
	}
	return false;
}

static int attach_to_free_slot(const char *name, struct netlink_ext_ack *extack)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(functions); i++) {
		if (!functions[i])
			return attach(&functions[i], name, extack);
	}
	return st_refuse(extack, -E2BIG, "at most %d functions can be probed at once; turn one off",
			 SAMPTRACE_MAX_FUNCTIONS);
}

static void detach_unwanted(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(functions); i++) {
		if (!functions[i] || functions[i]->outputs)
			continue;
		st_hooks_detach(&functions[i]->set);
		kfree(functions[i]);
		functions[i] = NULL;
	}
}

/* The policy has checked that names end. */
static bool names(const struct genl_info *info, const char *name)
{
	const struct nlattr *attr;
	int left;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		if (nla_type(attr) == SAMPTRACE_ATTR_FUNCTION && !strcmp(nla_data(attr), name))
			return true;
	}
	return false;
}

int st_functions_add(const struct genl_info *info, unsigned int output)
{
	const struct nlattr *attr;
	int error = 0, left;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		if (!error && nla_type(attr) == SAMPTRACE_ATTR_FUNCTION &&
		    !is_attached(nla_data(attr)))
			error = attach_to_free_slot(nla_data(attr), info->extack);
	}
	for (unsigned int i = 0; !error && i < ARRAY_SIZE(functions); i++) {
		if (functions[i] && names(info, functions[i]->name))
			WRITE_ONCE(functions[i]->outputs, functions[i]->outputs | output);
	}
	detach_unwanted();
	return error;
}

void st_functions_drop(const struct genl_info *info, unsigned int output)
{
	bool all = !info || !info->attrs[SAMPTRACE_ATTR_FUNCTION];

	for (unsigned int i = 0; i < ARRAY_SIZE(functions); i++) {
		if (functions[i] && (all || names(info, functions[i]->name)))
			WRITE_ONCE(functions[i]->outputs, functions[i]->outputs & ~output);
	}
	detach_unwanted();
}

/* Ftrace would keep the address, and hook whatever is loaded there next. */
void st_functions_drop_module(const struct module *module, bool only_init)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(functions); i++) {
		if (functions[i] && st_is_in_module(functions[i]->hook.site, module, only_init))
			WRITE_ONCE(functions[i]->outputs, 0);
	}
	detach_unwanted();
}

bool st_functions_any(unsigned int output)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(functions); i++) {
		if (functions[i] && (functions[i]->outputs & output))
			return true;
	}
	return false;
}

const struct st_hook_set *st_function_at(unsigned int slot)
{
	return functions[slot] ? &functions[slot]->set : NULL;
}

struct st_probe st_func_probe = { .table = &table };
