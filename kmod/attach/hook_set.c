// SPDX-License-Identifier: GPL-2.0
#include <linux/kprobes.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "attach/direct.h"
#include "attach/ftrace.h"
#include "attach/hook_set.h"
#include "attach/kprobe.h"
#include "attach/kprobe_switch.h"
#include "base/refuse.h"
#include "base/symbols.h"

static bool force_kprobes;
module_param(force_kprobes, bool, 0444);
MODULE_PARM_DESC(force_kprobes, "Attach with kprobes even where a direct call would work");

static LIST_HEAD(attached_sets);
static DEFINE_XARRAY(loading_patches); /* by the module's address */

static int look_up(struct kprobe *kprobe, const struct st_hook *hook)
{
	int error;

	*kprobe = (struct kprobe){ .symbol_name = hook->symbol, .flags = KPROBE_FLAG_DISABLED };
	error = register_kprobe(kprobe);
	if (!error || error == -ENOMEM || !hook->clone)
		return error;
	*kprobe = (struct kprobe){ .symbol_name = hook->clone, .flags = KPROBE_FLAG_DISABLED };
	return register_kprobe(kprobe);
}

/*
 * Most of these functions are not exported. A kprobe that is never enabled
 * finds one without patching it, and tells whether it may be traced at all.
 */
int st_hooks_resolve(struct st_hook_set *set, enum samptrace_probe probe)
{
	struct kprobe *lookups, **found;
	int error, count = 0;

	if (!set->count)
		return 0;
	lookups = kcalloc(set->count, sizeof(*lookups), GFP_KERNEL);
	found = kcalloc(set->count, sizeof(*found), GFP_KERNEL);
	error = lookups && found ? 0 : -ENOMEM;
	for (unsigned int i = 0; i < set->count && error != -ENOMEM; i++) {
		struct st_hook *hook = &set->hooks[i];

		hook->probe = probe;
		hook->method = SAMPTRACE_METHOD_ABSENT;
		error = look_up(&lookups[i], hook);
		if (error)
			continue;
		found[count++] = &lookups[i];
		hook->method = SAMPTRACE_METHOD_DETACHED;
		hook->site = (unsigned long)lookups[i].addr;
		hook->end = st_symbol_end(hook->site);
		if (hook->kprobe_only)
			hook->body = 0;
		else if (IS_ENABLED(CONFIG_KPROBES_ON_FTRACE))
			hook->body = kprobe_ftrace(&lookups[i]) ? hook->site + ST_SITE_SIZE : 0;
		else
			hook->body = st_ftrace_body_of(hook->site, hook->end);
	}
	unregister_kprobes(found, count);
	kfree(found);
	kfree(lookups);
	return error == -ENOMEM ? error : 0;
}

/* One function that BPF or a livepatch has claimed fails a whole batch; halving finds it. */
static int attach_direct(struct st_hook_set *set, struct st_hook *hooks, unsigned int count)
{
	int error = st_direct_attach(set, hooks, count);

	if (!error || error == -ENOMEM)
		return error;
	if (count == 1)
		return 0;
	return attach_direct(set, hooks, count / 2) ?:
		       attach_direct(set, hooks + count / 2, count - count / 2);
}

bool st_hooks_may_be_direct(void)
{
	return ST_HAS_STUBS && !force_kprobes;
}

/* Gives each hook the best method that it can have, and goes on past a failure. */
static int settle(struct st_hook_set *set, bool direct, struct netlink_ext_ack *extack)
{
	int error = direct ? attach_direct(set, set->hooks, set->count) : 0, failure;
	struct st_hook *hook;

	/* Enabling one again would fail in silence while kprobes are off. */
	if (!direct)
		st_kprobes_detach(set, true);
	for_each_hook(hook, set) {
		if (direct && hook->method == SAMPTRACE_METHOD_DIRECT) {
			st_kprobe_pause(hook);
		} else if (hook->site && hook->method != SAMPTRACE_METHOD_KPROBE &&
			   set->gate != ST_GATE_UNLOAD) {
			failure = st_kprobe_attach(hook, set->gate == ST_GATE_COUNTDOWN);
			if (failure && failure != -ENOMEM)
				st_refuse(extack, failure, "no kprobe could be put on %s",
					  hook->symbol);
			error = failure ?: error;
		}
	}
	if (!direct)
		st_direct_detach(set);
	return error;
}

static bool may_be_direct_now(void)
{
	return st_hooks_may_be_direct() && xa_empty(&loading_patches);
}

static int check_kprobes(const struct st_hook_set *set, struct netlink_ext_ack *extack)
{
	const struct st_hook *hook;

	for_each_hook(hook, set) {
		/* The rest is worth having without these, and the gap is reported. */
		if (hook->method != SAMPTRACE_METHOD_KPROBE || hook->kprobe_only)
			continue;
		if (!st_kprobes_are_off())
			break;
		return st_refuse(
			extack, -EBUSY,
			"kprobes are switched off; run 'echo 1 >/sys/kernel/debug/kprobes/enabled'");
	}
	return 0;
}

int st_hooks_attach(struct st_hook_set *set, struct netlink_ext_ack *extack)
{
	int error;

	lockdep_assert_held(&st_control_lock);
	if (set->attached || !set->count)
		return 0;
	set->attached = true;
	list_add_tail(&set->in_attached, &attached_sets);
	error = settle(set, may_be_direct_now(), extack) ?: check_kprobes(set, extack);
	if (error)
		st_hooks_detach(set);
	return error;
}

void st_hooks_detach(struct st_hook_set *set)
{
	lockdep_assert_held(&st_control_lock);
	if (!set->attached)
		return;
	set->attached = false;
	list_del(&set->in_attached);
	st_direct_detach(set);
	st_kprobes_detach(set, false);
}

void st_hooks_yield_to(struct module *module, unsigned long state)
{
	bool coming = state == MODULE_STATE_COMING;
	struct st_hook_set *set;

	lockdep_assert_held(&st_control_lock);
	if (!is_livepatch_module(module))
		return;
	/* If there is no memory to remember it by, those that are attached still give way. */
	if (coming)
		xa_store(&loading_patches, (unsigned long)module, module, GFP_KERNEL);
	else
		xa_erase(&loading_patches, (unsigned long)module);
	list_for_each_entry(set, &attached_sets, in_attached)
		settle(set, !coming && may_be_direct_now(), NULL);
}

void st_hooks_exit(void)
{
	xa_destroy(&loading_patches);
}
