// SPDX-License-Identifier: GPL-2.0
/*
 * The tracepoint probe: any tracepoint that the user names, in the kernel or in a module. Each
 * output has a target of its own there, with its own rate and arguments.
 */
#include <linux/tracepoint.h>

#include "base/refuse.h"
#include "base/symbols.h"
#include "core/probe.h"
#include "probes/tracepoint/sample.h"

#define for_each_target(target) for_each_target_of(target, SAMPTRACE_PROBE_TRACEPOINT)

struct search {
	struct notifier_block block;
	const char *name, *module_name;
	struct tracepoint *found;
	const struct module *module;
};

static void match(struct tracepoint *candidate, void *data)
{
	struct search *search = data;

	if (!strcmp(candidate->name, search->name))
		search->found = candidate;
}

#ifdef CONFIG_TRACEPOINTS
/* A module that is live when we look cannot go without drop_module(), which waits for our lock. */
static int match_in_module(struct notifier_block *block, unsigned long state, void *data)
{
	struct search *search = container_of(block, struct search, block);
	const struct module *module = ((struct tp_module *)data)->mod;

	if (READ_ONCE(module->state) != MODULE_STATE_LIVE ||
	    strcmp(module->name, search->module_name))
		return NOTIFY_DONE;
	for (unsigned int i = 0; i < module->num_tracepoints; i++)
		match(tracepoint_ptr_deref(&module->tracepoints_ptrs[i]), search);
	search->module = module;
	return NOTIFY_OK;
}

static int find(struct search *search)
{
	if (!*search->module_name) {
		for_each_kernel_tracepoint(match, search);
		return 0;
	}
	/* Registering shows it the modules that are there. */
	search->block.notifier_call = match_in_module;
	return register_tracepoint_module_notifier(&search->block) ?:
		       unregister_tracepoint_module_notifier(&search->block);
}
#else
#define find(search) ((void)match, 0)
#endif

/* A per-CPU pointer may be in an address space of its own. */
static void *data_of(const struct st_tap *tap)
{
	return (void *)(unsigned long __force)tap->cpus;
}

static struct st_tap *tap_for(const struct tracepoint *point, const struct st_target *target)
{
	const struct st_target *other;

	for_each_target(other) {
		if (other->tap && other->tap->point == point && st_tap_suits(other->tap, target))
			return other->tap;
	}
	return NULL;
}

static int add_to_new_tap(struct tracepoint *point, struct st_target *target)
{
	struct st_tap *tap = st_tap_new(point, target);
	int error;

	if (!tap)
		return -ENOMEM;
	st_tap_add(tap, target);
	error = tracepoint_probe_register(point, tap->callback, data_of(tap));
	if (error) {
		st_tap_remove(target);
		st_tap_free(tap);
	}
	return error;
}

static int attach(struct st_target *target, struct netlink_ext_ack *extack)
{
	const char *name = target->about.name, *colon = strchr(name, ':');
	struct search search = { .name = colon ? colon + 1 : name,
				 .module_name = target->about.module };
	int error = find(&search);
	struct st_tap *tap;

	if (error)
		return error;
	if (!IS_ENABLED(CONFIG_TRACEPOINTS) || !search.found)
		return st_refuse(
			extack, -ENOENT,
			"there is no tracepoint %s; 'samptrace-ctl list' shows those that there are",
			name);
	st_target_study(target);
	target->module = search.module;
	target->loop = (unsigned long)search.found->iterator;
	target->loop_end = st_symbol_end(target->loop);
	tap = tap_for(search.found, target);
	if (tap)
		st_tap_add(tap, target);
	else
		error = add_to_new_tap(search.found, target);
	if (error == -ENOMEM)
		return error;
	if (error)
		return st_refuse(extack, error, "the kernel would not enable %s (error %d)", name,
				 error);
	return 0;
}

/* Ends a request. All that go share one wait. */
static void tidy(void)
{
	struct st_tap *tap, *next;
	struct st_target *target;
	bool any = false;
	LIST_HEAD(going);

	for_each_target(target) {
		target->named = false;
		tap = target->tap;
		if (!IS_ENABLED(CONFIG_TRACEPOINTS) || target->armed || !tap)
			continue;
		any = true;
		if (!st_tap_remove(target))
			continue;
		WARN_ON(tracepoint_probe_unregister(tap->point, tap->callback, data_of(tap)));
		list_add(&tap->in_going, &going);
	}
	if (any)
		tracepoint_synchronize_unregister();
	list_for_each_entry_safe(tap, next, &going, in_going)
		st_tap_free(tap);
	st_targets_discard(SAMPTRACE_PROBE_TRACEPOINT);
}

static bool is_at(const struct st_target *target, const char *name, unsigned int output)
{
	return target->output == output && !strcmp(target->about.name, name);
}

static struct st_target *armed_at(const char *name, unsigned int output)
{
	struct st_target *target;

	for_each_target(target) {
		if (target->armed && is_at(target, name, output))
			return target;
	}
	return NULL;
}

static struct st_target *named_at(const char *name, unsigned int output)
{
	struct st_target *target;

	for_each_target(target) {
		if (target->named && is_at(target, name, output))
			return target;
	}
	return NULL;
}

static bool has_targets(unsigned int output)
{
	const struct st_target *target;

	for_each_target(target) {
		if (target->armed & output)
			return true;
	}
	return false;
}

static int name_target(const struct samptrace_target *about, unsigned int output,
		       struct netlink_ext_ack *extack)
{
	struct st_target *target = about->count ? NULL : armed_at(about->name, output);

	if (named_at(about->name, output))
		return st_refuse(extack, -EINVAL, "%s is named twice", about->name);
	target = target ?: st_target_get(about, output, extack);
	if (IS_ERR(target))
		return PTR_ERR(target);
	target->named = true;
	target->named_rate = about->rate;
	return 0;
}

/* Whether it is armed once the request is through. */
static bool is_wanted(const struct st_target *target)
{
	return target->named || (target->armed && !named_at(target->about.name, target->output));
}

static int prepare(const struct genl_info *info, unsigned int output)
{
	const struct samptrace_target *about;
	const struct nlattr *attr;
	struct st_target *target;
	unsigned int count = 0;
	int error = 0, left;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		about = st_target_in(attr, SAMPTRACE_PROBE_TRACEPOINT);
		if (about && !error)
			error = name_target(about, output, info->extack);
	}
	if (error)
		return error;
	for_each_target(target)
		count += target->output == output && is_wanted(target);
	if (!count)
		return st_refuse(info->extack, -EINVAL,
				 "the tracepoint probe needs a tracepoint's name");
	if (count > SAMPTRACE_MAX_TRACEPOINTS)
		return st_refuse(info->extack, -E2BIG,
				 "at most %d tracepoints can be armed at once; turn some off",
				 SAMPTRACE_MAX_TRACEPOINTS);
	for_each_target(target) {
		if (target->named && !target->tap && !error)
			error = attach(target, info->extack);
	}
	return error;
}

static bool names_any(const struct genl_info *info, const char *name)
{
	const struct samptrace_target *about;
	const struct nlattr *attr;
	int left;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		about = st_target_in(attr, SAMPTRACE_PROBE_TRACEPOINT);
		if (about && (!name || !strcmp(about->name, name)))
			return true;
	}
	return false;
}

static void commit(const struct genl_info *info, unsigned int output)
{
	/* A watch's rate can change, so set_rates() looks at that. */
	u32 rate = st_totals_in(output) ? nla_get_u32(info->attrs[SAMPTRACE_ATTR_RATE]) : 0;
	bool all = !names_any(info, NULL);
	struct st_target *target;

	for_each_target(target) {
		if (target->output != output)
			continue;
		if (target->named)
			target->about.rate = target->named_rate ?: rate;
		else if (all && target->armed)
			target->about.rate = rate;
		st_target_arm(target, is_wanted(target));
	}
	tidy();
}

static void drop(const struct genl_info *info, unsigned int output)
{
	bool all = !info || !names_any(info, NULL);
	struct st_target *target;

	for_each_target(target) {
		if ((target->armed & output) && (all || names_any(info, target->about.name)))
			st_target_arm(target, false);
	}
	tidy();
}

static void drop_module(const struct module *module, bool only_init)
{
	struct st_target *target;

	for_each_target(target) {
		if (only_init || target->gone || target->module != module)
			continue;
		target->gone = true;
		st_target_arm(target, false);
	}
	tidy();
}

static u32 rate_asked_of(const struct st_target *target, u32 watch_rate)
{
	const struct st_target *in_totals;

	if (target->about.rate || watch_rate)
		return target->about.rate ?: watch_rate;
	in_totals = armed_at(target->about.name, ST_TO_TOTALS);
	return in_totals ? in_totals->about.rate : SAMPTRACE_DEFAULT_RATE;
}

static u32 set_rates(unsigned int output, u32 watch_rate, u32 floor)
{
	struct st_target *target;
	bool changed = false;
	u32 lowest = 0;

	for_each_target(target) {
		u32 rate = rate_asked_of(target, watch_rate);

		if (!(target->armed & output))
			continue;
		lowest = min_not_zero(lowest, rate);
		rate = max(rate, floor);
		changed |= rate != target->rate;
		target->rate = rate;
	}
	if (changed)
		st_tracepoints_apply_rates();
	return lowest;
}

static const struct st_probe_ops ops = {
	.prepare = prepare,
	.commit = commit,
	.drop = drop,
	.drop_module = drop_module,
	.has_targets = has_targets,
	.set_rates = set_rates,
};

ST_DEFINE_PROBE(tracepoint, &st_tracepoint_table, .ops = &ops,
		.obstacle = !IS_ENABLED(CONFIG_TRACEPOINTS) ?
				    "this kernel lacks CONFIG_TRACEPOINTS" :
			    IS_ENABLED(CONFIG_CFI_CLANG) || IS_ENABLED(CONFIG_CFI) ?
				    "this kernel's CFI forbids one callback for all prototypes" :
				    NULL);
