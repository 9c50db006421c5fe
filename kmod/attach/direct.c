// SPDX-License-Identifier: GPL-2.0
#include <linux/hashtable.h>
#include <linux/slab.h>

#include "arch.h"
#include "attach/direct.h"
#include "attach/ftrace.h"
#include "attach/inflight.h"
#include "attach/patch.h"

static_assert(offsetof(struct st_call, args) == ST_CALL_ARGS);
static_assert(offsetof(struct st_call, result) == ST_CALL_RESULT);
static_assert(offsetof(struct st_call, bp) == ST_CALL_BP);
static_assert(offsetof(struct st_call, sp) == ST_CALL_SP);
static_assert(offsetof(struct st_call, quick) == ST_CALL_QUICK);
static_assert(offsetof(struct st_call, data) == ST_CALL_DATA);
static_assert(offsetof(struct st_call, expired) == ST_CALL_EXPIRED);
static_assert(offsetof(struct st_call, phase) == ST_CALL_PHASE);
static_assert(offsetof(struct st_call, stub) == ST_CALL_STUB);
static_assert(ST_COUNTDOWN_STUB(SAMPTRACE_PROBES) <= ST_BY_KPROBE);
static_assert(sizeof(struct st_call) == ST_CALL_SIZE);
static_assert(offsetof(struct st_stamp, ticks) == ST_STAMP_TICKS);
static_assert(offsetof(struct st_stamp, result) == ST_STAMP_RESULT);
static_assert(offsetof(struct st_sampler, countdown) == 0);
static_assert(offsetof(struct st_sampler, step) == sizeof(s32));
static_assert(sizeof(struct st_sampler) == ST_SAMPLER_SIZE);

/* Functions share stubs, so a handler is found by the body that the stub returns to. */
static struct hlist_head hooks_by_body[256] __read_mostly;

static struct hlist_head *bucket_of(unsigned long body)
{
	return &hooks_by_body[(body >> 4) % ARRAY_SIZE(hooks_by_body)];
}

static __always_inline const struct st_hook *find_hook(unsigned long body)
{
	const struct st_hook *hook;

	hlist_for_each_entry_rcu_notrace(hook, bucket_of(body), by_body) {
		if (likely(READ_ONCE(hook->direct_body) == body))
			return hook;
	}
	return NULL;
}

#if !ST_HAS_DIRECT_CALLS
const struct st_hook *st_direct_hook_at(unsigned long body)
{
	return find_hook(body);
}
#endif

/* Ftrace lets no second callback redirect a site, but a direct call can share one with it. */
static bool may_be_redirected(const struct st_hook *hook)
{
	return ST_HAS_DIRECT_CALLS && !st_arch_calls_only(hook->site, hook->stub);
}

/*
 * Another tool's kprobe has sent the call elsewhere, as error injection does, so the stub does not
 * know whose call it is. It is that of a hook with this stub whose site is shared. If there are
 * several, or if the stub serves functions with different arguments, it is counted as missed.
 */
static noinline const struct st_hook *find_redirected(const struct st_call *call,
						      unsigned long body)
{
	const struct st_hook *hook, *found = NULL;
	unsigned long probes = 0, probe;
	unsigned int count = 0;

	/* Or it is only that the hook is being attached, or has moved to a kprobe. */
	hlist_for_each_entry_rcu_notrace(hook, bucket_of(body), by_body) {
		if (hook->body == body)
			return NULL;
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(hooks_by_body); i++) {
		hlist_for_each_entry_rcu_notrace(hook, &hooks_by_body[i], by_body) {
			if (hook->stub != call->stub || !may_be_redirected(hook))
				continue;
			/* One that is being attached may be on a function that is patched. */
			if (!READ_ONCE(hook->direct_body))
				return NULL;
			found = hook;
			probes |= BIT(hook->probe);
			count++;
		}
	}
	if (count == 1 && call->stub != ST_ALWAYS_STUB)
		return found;
	for_each_set_bit(probe, &probes, SAMPTRACE_PROBES)
		st_count_missed(probe);
	return NULL;
}

/* We interrupted a handler, so interrupts are off and the table holds still. */
static noinline void pass_over(unsigned long body)
{
	const struct st_hook *hook = find_hook(body);

	/* Outside an NMI, the call is the handler's own. */
	if (hook && in_nmi())
		st_count_missed(hook->probe);
}

bool st_direct_enter(struct st_call *call)
{
	unsigned long *above = (unsigned long *)(call + 1), flags;
	unsigned long body = READ_ONCE_NOCHECK(above[0]);
	const struct st_hook *hook;

	if (!st_handler_begin(&flags)) {
		pass_over(body);
		return false;
	}
	call->sp = (unsigned long)&above[1];
	hook = find_hook(body) ?: find_redirected(call, body);
	if (unlikely(!hook) || !st_hook_enter(call, hook)) {
		st_handler_end(flags);
		return false;
	}
	call->phase = st_inflight_enter_in_handler();
	st_handler_end(flags);
	return true;
}

static noinline void return_quickly(const struct st_call *call)
{
	st_stamp_set((struct st_stamp *)call->data[0], get_cycles(), call->result);
	st_inflight_leave(call->phase);
}

static noinline void return_unseen(const struct st_call *call)
{
	st_inflight_leave(call->phase);
}

void st_direct_leave(struct st_call *call)
{
	unsigned long flags;

	if (!ST_STUB_RETURNS_QUICKLY && unlikely(call->quick)) {
		return_quickly(call);
	} else if (st_handler_begin(&flags)) {
		st_hook_leave(call);
		st_inflight_leave_in_handler(call->phase);
		st_handler_end(flags);
	} else {
		return_unseen(call);
	}
}

void st_direct_leave_gated(struct st_call *call, u32 draw)
{
	unsigned long flags;

	call->args[1] = draw;
	call->stub = ST_MAP_STUB;
	if (st_handler_begin(&flags)) {
		call->hook = find_hook(call->sp) ?: find_redirected(call, call->sp);
		/* Another probe may have taken the function over while the call slept. */
		if (call->hook && call->hook->stub == ST_MAP_STUB) {
			u32 start = get_cycles();

			call->hook->leave(call);
			st_charge(call->hook->probe, start, 1);
		}
		st_handler_end(flags);
	}
	st_inflight_leave(call->phase);
}

static unsigned int stub_index(enum st_gate gate, enum samptrace_probe probe)
{
	switch (gate) {
	case ST_GATE_COUNTDOWN:
		return ST_COUNTDOWN_STUB(probe);
	case ST_GATE_TRACKED:
		return ST_TRACKED_STUB;
	case ST_GATE_SLEEP:
		return ST_SLEEP_STUB;
	case ST_GATE_SWITCH:
		return ST_SWITCH_STUB;
	case ST_GATE_MAP:
		return ST_MAP_STUB;
	case ST_GATE_UNLOAD:
		return ST_UNLOAD_STUB;
	default:
		return ST_ALWAYS_STUB;
	}
}

static void forget_sites(struct st_hook *hooks, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		if (hooks[i].method != SAMPTRACE_METHOD_DIRECT)
			hlist_del_init_rcu(&hooks[i].by_body);
	}
	st_wait_for_handlers();
}

static bool is_candidate(const struct st_hook *hook)
{
	return hook->body && hook->method != SAMPTRACE_METHOD_DIRECT;
}

int st_direct_attach(struct st_hook_set *set, struct st_hook *hooks, unsigned int count)
{
	unsigned int stub = stub_index(set->gate, hooks->probe);
	struct st_patch *patch;
	int error;

	if (!ST_PATCHES_IN_BATCHES && count > 1)
		return -E2BIG;
	/* A body has one hook. Ftrace refuses a second direct call, but not a site that it has. */
	for (unsigned int i = 0; i < count; i++) {
		if (is_candidate(&hooks[i]) && find_hook(hooks[i].body))
			return -EBUSY;
	}
	patch = kzalloc(struct_size(patch, sites, count), GFP_KERNEL);
	if (!patch)
		return -ENOMEM;
	patch->stub = st_arch_stub(stub);
	for (unsigned int i = 0; i < count; i++) {
		if (!is_candidate(&hooks[i]))
			continue;
		hooks[i].stub = stub;
		hlist_add_head_rcu(&hooks[i].by_body, bucket_of(hooks[i].body));
		patch->sites[patch->count++] = hooks[i].body - ST_SITE_SIZE;
	}
	if (!patch->count) {
		kfree(patch);
		return 0;
	}
	error = st_patch_apply(patch);
	if (error) {
		forget_sites(hooks, count);
		return error;
	}

	for (unsigned int i = 0; i < count; i++) {
		if (is_candidate(&hooks[i]))
			st_hook_set_method(&hooks[i], SAMPTRACE_METHOD_DIRECT);
	}
	hlist_add_head(&patch->in_set, &set->patches);
	return 0;
}

void st_direct_detach(struct st_hook_set *set)
{
	struct hlist_node *next;
	struct st_patch *patch;
	struct st_hook *hook;

	if (hlist_empty(&set->patches))
		return;
	for_each_hook(hook, set) {
		if (hook->method == SAMPTRACE_METHOD_DIRECT)
			st_hook_set_method(hook, SAMPTRACE_METHOD_DETACHED);
	}
	hlist_for_each_entry_safe(patch, next, &set->patches, in_set) {
		hlist_del(&patch->in_set);
		st_patch_remove(patch);
	}
	forget_sites(set->hooks, set->count);
}
