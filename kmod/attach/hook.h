/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A hook puts handlers on a kernel function: enter() on its entry and, for a call
 * that enter() asks to have wrapped, leave() on its return.
 */
#ifndef ST_HOOK_H
#define ST_HOOK_H

#include <linux/list.h>

#include "arch.h"
#include "attach/sampler.h"
#include "base/context.h"

/* How and when a wrapped call returned. */
struct st_stamp {
	u64 ticks; /* 0 until it has; stored last, as a release */
	unsigned long result;
};

/* One call of a hooked function, from enter() to leave(). */
struct st_call {
	unsigned long args[6];
	unsigned long result;
	unsigned long bp;
	unsigned long sp; /* points at the return address; good in enter() only */
	const struct st_hook *hook;
	bool timed; /* for the overhead guard */
	bool quick; /* see st_return_quickly() */
	bool expired; /* for st_sample_countdown() */
	u8 phase; /* for st_inflight_leave() */
	u8 stub; /* the row of st_stubs that it came through, or ST_BY_KPROBE */
	u64 data[9]; /* the handlers' own */
};

#define ST_BY_KPROBE U8_MAX

#define st_call_data(call, type)                                   \
	({                                                         \
		BUILD_BUG_ON(sizeof(type) > sizeof((call)->data)); \
		(type *)(call)->data;                              \
	})

struct st_hook {
	const char *symbol;
	/*
	 * Returns true to have leave() called. Such a function has at most six arguments, and
	 * returns nothing larger than a word.
	 */
	bool (*enter)(struct st_call *call);
	void (*leave)(struct st_call *call);
	u8 kind; /* the handlers' own */
	bool optional; /* the numbers are right on a kernel that lacks it */
	bool recent; /* most kernels are older than it, so status lists it only where it exists */
	bool sleeps;
	bool unsampled; /* its cost is the same at any rate */
	/*
	 * It has no ftrace site, or tasks may idle in it for days. A kretprobe, unlike a
	 * wrapper, does not keep the module from being unloaded meanwhile.
	 */
	bool kprobe_only;
	u16 room; /* bytes for the handlers' use after a struct st_call that came by kprobe */
	const char *clone; /* its name where the compiler has changed its arguments, or NULL */

	/* The rest belongs to hook_set.c and the two ways to attach. */
	u8 stub;
	enum samptrace_probe probe;
	enum samptrace_method method;
	unsigned long site; /* where its kprobe goes; 0 if it is absent */
	unsigned long end;
	unsigned long body; /* just past its ftrace call site; 0 if it has none */
	unsigned long direct_body; /* the body while the method is direct, and otherwise 0 */
	struct hlist_node by_body;
	struct st_kprobe *kprobe;
	u32 kprobes_gone; /* counts those taken away, whose calls under way never got to leave() */
};

/*
 * A hook can be attached in both ways at once while it moves between them. Only this one then
 * takes its calls, so a call that is between the two at this moment is taken twice or not at all.
 */
static inline void st_hook_set_method(struct st_hook *hook, enum samptrace_method method)
{
	WRITE_ONCE(hook->direct_body, method == SAMPTRACE_METHOD_DIRECT ? hook->body : 0);
	WRITE_ONCE(hook->method, method);
}

/* The test that a stub makes, to decide which calls get as far as enter(). */
enum st_gate {
	ST_GATE_NONE,
	ST_GATE_COUNTDOWN, /* those at which the probe's countdown runs out */
	ST_GATE_TRACKED, /* at least those whose first argument has a count in st_tracked */
	ST_GATE_SLEEP, /* at least those that st_sleep_gate() lets by */
	ST_GATE_SWITCH, /* at least those that st_switch_gate() lets by; see st_draw_of() */
	ST_GATE_MAP, /* none, but those that st_map_gate() lets by as they return get leave() */
	ST_GATE_UNLOAD, /* none, but st_unload_gate() has each call first; no kprobe can do that */
};

/* For ST_GATE_TRACKED: how many reasons there are to track each address, by its hash. */
#define ST_TRACKED_SLOTS (1 << ST_TRACKED_BITS)
extern atomic_t st_tracked[ST_TRACKED_SLOTS];

static inline unsigned int st_tracked_hash(unsigned long address)
{
	return (u32)address * ST_TRACKED_FACTOR >> (32 - ST_TRACKED_BITS);
}

/* For ST_GATE_SWITCH and ST_GATE_MAP, whose answer is the event's draw. A kprobe has no gate. */
static inline u32 st_draw_of(const struct st_call *call)
{
	return call->stub == ST_BY_KPROBE ? ST_NOT_DRAWN : call->args[1];
}

/*
 * A quick return is the cheapest way to learn that a direct call has returned: in place of
 * leave(), the stub fills in @stamp from the cycle counter. It does so whatever has been detached
 * meanwhile, so @stamp must be kept for it. This takes the first word of the handlers' data.
 */
static __always_inline void st_return_quickly(struct st_call *call, struct st_stamp *stamp)
{
	call->data[0] = (unsigned long)stamp;
	call->quick = true;
}

static __always_inline void st_stamp_set(struct st_stamp *stamp, u64 ticks, unsigned long result)
{
	stamp->result = result;
	smp_store_release(&stamp->ticks, ticks); /* pairs with st_stamp_ticks() */
}

static __always_inline u64 st_stamp_ticks(const struct st_stamp *stamp)
{
	return smp_load_acquire(&stamp->ticks); /* pairs with st_stamp_set(), and with the stubs */
}

/* Hooks that share a stub, and so can be attached in one round of patching. */
struct st_hook_set {
	struct st_hook *hooks;
	unsigned int count;
	enum st_gate gate;
	bool attached;
	struct list_head in_attached;
	struct hlist_head patches;
};

#define ST_HOOK_SET(array, ...)                                         \
	{                                                               \
		.hooks = array, .count = ARRAY_SIZE(array), __VA_ARGS__ \
	}

#define for_each_hook(hook, set) \
	for ((hook) = (set)->hooks; (hook) < (set)->hooks + (set)->count; (hook)++)

static inline bool st_hook_contains(const struct st_hook *hook, unsigned long address)
{
	return address - hook->site < hook->end - hook->site;
}

static inline bool st_hook_calls(const struct st_hook *from, const struct st_hook *to)
{
	return st_arch_find_call(from->site, from->end, to->site);
}

/* Starts with the return address of @call, which must be in enter(), or from here if it is NULL. */
static __always_inline void st_walk_stack(const struct st_call *call, st_frame_visitor *visit,
					  void *data)
{
	st_arch_walk_stack(call ? &(struct st_entry_frame){ call->hook->site, call->sp, call->bp } :
				  NULL,
			   visit, data);
}

/* Calls until the next that is timed. */
DECLARE_PER_CPU(int, st_untimed_calls);

bool st_hook_enter_timed(struct st_call *call);
void st_hook_leave_timed(struct st_call *call);

/* For the two ways to attach, in a handler. */
static __always_inline bool st_hook_enter(struct st_call *call, const struct st_hook *hook)
{
	call->hook = hook;
	call->timed = call->quick = false;
	if (unlikely(!__this_cpu_read(st_untimed_calls)))
		return st_hook_enter_timed(call);
	__this_cpu_dec(st_untimed_calls);
	return hook->enter(call);
}

static __always_inline void st_hook_leave(struct st_call *call)
{
	if (unlikely(call->timed))
		st_hook_leave_timed(call);
	else
		call->hook->leave(call);
}

#endif
