// SPDX-License-Identifier: GPL-2.0
#include <linux/kprobes.h>
#include <linux/slab.h>

#include "arch.h"
#include "attach/ftrace.h"
#include "attach/kprobe.h"
#include "attach/kprobe_switch.h"
#include "base/compat.h"

/* Calls of one function that can be under way at once; more are counted as missed. */
#define SLEEPING_CALLS 1024
#define CALLS_PER_CPU 8

#define DETACH_BATCH 16

struct st_kprobe {
	struct kretprobe retprobe;
	const struct st_hook *hook;
	bool sampled;
};

static unsigned int kprobe_count;

/* Returns nonzero to let the function return without us. */
static int on_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct kretprobe *retprobe = get_kretprobe(instance);
	struct st_call *call = (struct st_call *)instance->data;
	const struct st_kprobe *kprobe;
	const struct st_hook *hook;
	unsigned long flags;
	bool wanted;

	if (unlikely(!retprobe))
		return 1;
	kprobe = container_of(retprobe, struct st_kprobe, retprobe);
	hook = READ_ONCE(kprobe->hook);
	if (unlikely(READ_ONCE(hook->method) != SAMPTRACE_METHOD_KPROBE))
		return 1;
	if (kprobe->sampled) {
		s32 left = st_countdown_tick(hook->probe);

		if (likely(left > 0))
			return 1;
		call->expired = !left;
	}

	if (!st_handler_begin(&flags)) {
		st_count_missed(hook->probe);
		return 1;
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(call->args); i++)
		call->args[i] = regs_get_kernel_argument(regs, i);
	call->bp = frame_pointer(regs);
	call->sp = st_arch_return_slot(regs);
	call->stub = ST_BY_KPROBE;
	wanted = st_hook_enter(call, hook);
	if (wanted)
		st_diverted_note(call->sp);
	st_handler_end(flags);
	return !wanted;
}

static int on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct kretprobe *retprobe = get_kretprobe(instance);
	struct st_call *call = (struct st_call *)instance->data;
	unsigned long flags;

	/* After abandon(), the call's hook may have been freed. */
	if (unlikely(!retprobe ||
		     READ_ONCE(container_of(retprobe, struct st_kprobe, retprobe)->hook) !=
			     call->hook))
		return 0;
	if (st_handler_begin(&flags)) {
		call->result = regs_return_value(regs);
		st_diverted_return_begin(call->sp, regs);
		st_hook_leave(call);
		st_diverted_return_end();
		st_handler_end(flags);
	}
	return 0;
}

static void count_one_less(void)
{
	if (--kprobe_count)
		return;
	st_kprobe_switch_unwatch();
	st_diverted_forget_all();
}

int st_kprobe_attach(struct st_hook *hook, bool sampled)
{
	struct st_kprobe *kprobe = kzalloc(sizeof(*kprobe), GFP_KERNEL);
	unsigned int calls = CALLS_PER_CPU * num_possible_cpus();
	int error;

	if (!kprobe)
		return -ENOMEM;
	kprobe->hook = hook;
	kprobe->sampled = sampled;
	kprobe->retprobe.kp.addr = (kprobe_opcode_t *)hook->site;
	kprobe->retprobe.entry_handler = on_entry;
	kprobe->retprobe.handler = on_return;
	kprobe->retprobe.data_size = sizeof(struct st_call) + hook->room;
	kprobe->retprobe.maxactive = calls + (hook->sleeps ? SLEEPING_CALLS : 0);

	error = (kprobe_count++ ? 0 : st_kprobe_switch_watch()) ?:
			register_kretprobe(&kprobe->retprobe);
	if (error) {
		count_one_less();
		kfree(kprobe);
		return error;
	}
	hook->kprobe = kprobe;
	st_hook_set_method(hook, SAMPTRACE_METHOD_KPROBE);
	return 0;
}

void st_kprobe_pause(struct st_hook *hook)
{
	if (hook->kprobe)
		disable_kretprobe(&hook->kprobe->retprobe);
}

static u64 missed_by(const struct st_kprobe *kprobe)
{
	return (unsigned int)READ_ONCE(kprobe->retprobe.nmissed) +
	       READ_ONCE(kprobe->retprobe.kp.nmissed);
}

u64 st_kprobe_missed(const struct st_hook *hook)
{
	return hook->kprobe ? missed_by(hook->kprobe) : 0;
}

/* Older kernels cannot disarm a kprobe that has had a neighbour with a post handler. */
static void abandon(struct st_kprobe *kprobe)
{
	static const struct st_hook detached;

	WRITE_ONCE(kprobe->hook, &detached);
	synchronize_rcu();
	st_ftrace_let_go(-EIO);
}

static void detach_batch(struct kretprobe **batch, int count)
{
	unregister_kretprobes(batch, count);
	while (count--) {
		struct st_kprobe *kprobe = container_of(batch[count], struct st_kprobe, retprobe);

		this_cpu_add(st_samplers[kprobe->hook->probe].missed, missed_by(kprobe));
		if (kprobe->retprobe.kp.addr)
			kfree(kprobe);
		else
			abandon(kprobe);
		count_one_less();
	}
}

/* In batches, since each waits for a grace period. */
void st_kprobes_detach(struct st_hook_set *set, bool only_paused)
{
	struct kretprobe *batch[DETACH_BATCH];
	struct st_hook *hook;
	int count = 0;

	for_each_hook(hook, set) {
		bool paused = hook->method != SAMPTRACE_METHOD_KPROBE;

		if (!hook->kprobe || (only_paused && !paused))
			continue;
		batch[count++] = &hook->kprobe->retprobe;
		hook->kprobe = NULL;
		WRITE_ONCE(hook->kprobes_gone, hook->kprobes_gone + 1);
		if (!paused)
			st_hook_set_method(hook, SAMPTRACE_METHOD_DETACHED);
		if (count == DETACH_BATCH) {
			detach_batch(batch, count);
			count = 0;
		}
	}
	detach_batch(batch, count);
}
