/* SPDX-License-Identifier: GPL-2.0 */
/* Handlers on a kernel function's entry and return, by direct call or else by kprobe. */
#ifndef ST_HOOK_H
#define ST_HOOK_H

#include <linux/list.h>
#include <linux/netlink.h>

#include "context.h"
#include "sampler.h"

/* One call of a hooked function, from enter() to leave(). */
struct st_call {
	unsigned long args[6];
	unsigned long result;
	unsigned long bp;
	unsigned long sp; /* points at the return address; good in enter() only */
	const struct st_hook *hook;
	bool expired; /* for st_sample_countdown() */
	u8 phase; /* for st_inflight_leave() */
	bool timed; /* for the overhead guard */
	u64 data[9]; /* the handlers' own */
};

#define st_call_data(call, type)                                   \
	({                                                         \
		BUILD_BUG_ON(sizeof(type) > sizeof((call)->data)); \
		(type *)(call)->data;                              \
	})

struct st_hook {
	const char *symbol;
	/* Returns true to have leave() called. Such a function has at most six arguments. */
	bool (*enter)(struct st_call *call);
	void (*leave)(struct st_call *call);
	u8 kind; /* the handlers' own */
	bool optional; /* the numbers are right on a kernel that lacks it */
	bool sleeps;
	bool unsampled; /* its cost is the same at any rate */
	const char *clone; /* its name where the compiler has changed its arguments, or NULL */

	/* The rest belongs to hook.c and the two ways to attach. */
	bool has_fentry;
	enum samptrace_probe probe;
	enum samptrace_method method;
	unsigned long site; /* 0 if it is absent */
	unsigned long end;
	struct hlist_node by_site;
	struct st_kprobe *kprobe;
};

/* Which calls get as far as enter(). */
enum st_gate {
	ST_GATE_NONE,
	ST_GATE_COUNTDOWN, /* those at which the probe's countdown runs out */
	ST_GATE_INTEREST, /* at least those whose first argument has a count in st_interest */
	ST_GATE_MAP, /* at least those that st_map_gate() lets by */
};

/* Hooks that share a stub, and so can be attached in one round of patching. */
struct st_hook_set {
	struct st_hook *hooks;
	unsigned int count;
	enum st_gate gate;
	struct hlist_head directs;
};

#define ST_HOOK_SET(array, ...)                                         \
	{                                                               \
		.hooks = array, .count = ARRAY_SIZE(array), __VA_ARGS__ \
	}

#define for_each_hook(hook, set) \
	for ((hook) = (set)->hooks; (hook) < (set)->hooks + (set)->count; (hook)++)

/* Looks the functions up. This and what follows need the session's lock. */
int st_hooks_resolve(struct st_hook_set *set, enum samptrace_probe probe);

/* Attaches all that are present, or none. */
int st_hooks_attach(struct st_hook_set *set, struct netlink_ext_ack *extack);

/* After this, no enter() starts; a leave() still may. */
void st_hooks_detach(struct st_hook_set *set);

/* Calls that the kprobes now attached had to pass over. */
u64 st_hooks_missed(const struct st_hook_set *set);

static inline bool st_hook_contains(const struct st_hook *hook, unsigned long address)
{
	return address - hook->site < hook->end - hook->site;
}

/* Calls until the next that is timed. */
DECLARE_PER_CPU(int, st_untimed_calls);

bool st_hook_enter_timed(struct st_call *call);
void st_hook_leave_timed(struct st_call *call);

/* For the two ways to attach, in a handler. */
static __always_inline bool st_hook_enter(struct st_call *call)
{
	call->timed = false;
	if (unlikely(__this_cpu_dec_return(st_untimed_calls) < 0))
		return st_hook_enter_timed(call);
	return call->hook->enter(call);
}

static __always_inline void st_hook_leave(struct st_call *call)
{
	if (unlikely(call->timed))
		st_hook_leave_timed(call);
	else
		call->hook->leave(call);
}

static inline void st_count_missed(enum samptrace_probe probe)
{
	this_cpu_inc(st_samplers[probe].missed);
}

#endif
