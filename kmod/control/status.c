// SPDX-License-Identifier: GPL-2.0
#include <net/netlink.h>

#include "attach/patch.h"
#include "control/guard.h"
#include "control/probes.h"
#include "control/session.h"
#include "control/status.h"
#include "samptrace_version.h"

/* Like nla_put(), these return nonzero when the message is full. */

static int put_u64(struct sk_buff *message, int type, u64 value)
{
	static_assert((int)SAMPTRACE_ATTR_PAD == (int)SAMPTRACE_PROBE_ATTR_PAD);

	return nla_put_u64_64bit(message, type, value, SAMPTRACE_ATTR_PAD);
}

static int put_hook(struct sk_buff *message, const char *name, enum samptrace_method method)
{
	struct nlattr *nest = nla_nest_start(message, SAMPTRACE_PROBE_ATTR_HOOK);

	if (method == SAMPTRACE_METHOD_DIRECT && !ST_HAS_DIRECT_CALLS)
		method = SAMPTRACE_METHOD_FTRACE;
	if (!nest || nla_put_string(message, SAMPTRACE_HOOK_ATTR_NAME, name) ||
	    nla_put_u32(message, SAMPTRACE_HOOK_ATTR_METHOD, method))
		return -EMSGSIZE;
	nla_nest_end(message, nest);
	return 0;
}

static int put_hooks(struct sk_buff *message, enum samptrace_probe id)
{
	const struct st_probe *probe = st_probes[id];
	bool attached = st_probe_is_attached(id);
	const struct st_hook *hook;
	unsigned int i;

	for_each_hook_of(hook, id)
	{
		if (hook->recent && !hook->site)
			continue;
		/* A shared hook may be there for another probe. */
		if (put_hook(message, hook->symbol,
			     attached || !hook->site ? hook->method : SAMPTRACE_METHOD_DETACHED))
			return -EMSGSIZE;
	}
	for (i = 0; i < probe->tracepoint_count; i++) {
		enum samptrace_method method = SAMPTRACE_METHOD_TRACEPOINT;

		if (!st_tracepoint_exists(probe->tracepoints[i]))
			method = SAMPTRACE_METHOD_ABSENT;
		else if (!attached)
			method = SAMPTRACE_METHOD_DETACHED;
		if (put_hook(message, probe->tracepoints[i]->name, method))
			return -EMSGSIZE;
	}
	return 0;
}

static int put_text(struct sk_buff *message, int type, const char *text)
{
	return text ? nla_put_string(message, type, text) : 0;
}

static int put_missing_hooks(struct sk_buff *message, int type, enum samptrace_probe id)
{
	const struct st_hook *hook, *first = NULL;
	char text[192], others[32] = "";
	unsigned int count = 0;

	for_each_hook_of(hook, id)
	{
		if (!hook->site && !hook->optional && !count++)
			first = hook;
	}
	if (!first)
		return 0;
	if (count > 1)
		snprintf(others, sizeof(others), " and %u more", count - 1);
	snprintf(text, sizeof(text), "events in %s%s, which this kernel does not let be traced",
		 first->symbol, others);
	return put_text(message, type, text);
}

static int put_unseen(struct sk_buff *message, int type, enum samptrace_probe id,
		      unsigned int output, u8 gaps)
{
	static const char *const reasons[ST_GAPS] = {
		[ST_GAP_KPROBES_OFF] =
			"events while kprobes were switched off (kprobes/enabled in debugfs)",
		[ST_GAP_HOOK_LOST] = "events in a function that it had to give up to a livepatch",
		[ST_GAP_PAUSE] = "events during an rmmod that was refused",
	};

	for (unsigned int gap = 0; gap < ST_GAPS; gap++) {
		if ((gaps & BIT(gap)) && put_text(message, type, reasons[gap]))
			return -EMSGSIZE;
	}
	return put_missing_hooks(message, type, id) ||
	       put_text(message, type, st_probe_finding(id)) ||
	       (st_probes[id]->unseen && put_text(message, type, st_probes[id]->unseen(output)));
}

static int put_probe(struct sk_buff *message, enum samptrace_probe id, const struct st_watch *watch,
		     bool is_own, u64 now)
{
	const struct st_probe_state *state = &st_session.probes[id];
	struct nlattr *nest = nla_nest_start(message, SAMPTRACE_ATTR_PROBE);
	struct st_counts counts = st_session_counts(id);
	u32 own_rate = watch && is_own ? state->rates[st_index_of(watch->output)] : 0;

	if (!nest || nla_put_u32(message, SAMPTRACE_PROBE_ATTR_ID, id) ||
	    nla_put_u32(message, SAMPTRACE_PROBE_ATTR_RATE, state->rate) ||
	    nla_put_u32(message, SAMPTRACE_PROBE_ATTR_CURRENT_RATE,
			own_rate ?: state->current_rate) ||
	    nla_put_u32(message, SAMPTRACE_PROBE_ATTR_MIN_RATE, state->min_rate) ||
	    nla_put_u32(message, SAMPTRACE_PROBE_ATTR_MAX_RATE, state->max_rate) ||
	    nla_put_u32(message, SAMPTRACE_PROBE_ATTR_GUARD_RATE, state->max_guard_rate) ||
	    nla_put_u32(message, SAMPTRACE_PROBE_ATTR_WATCH_GUARD_RATE,
			watch ? watch->max_guard_rates[id] : 0) ||
	    put_u64(message, SAMPTRACE_PROBE_ATTR_DURATION,
		    st_stopwatch_read(&state->armed, now)) ||
	    put_u64(message, SAMPTRACE_PROBE_ATTR_EVENTS, counts.events) ||
	    put_u64(message, SAMPTRACE_PROBE_ATTR_MISSED, counts.missed) ||
	    nla_put_u32(message, SAMPTRACE_PROBE_ATTR_UNSAMPLED, state->unsampled) ||
	    put_hooks(message, id) ||
	    put_text(message, SAMPTRACE_PROBE_ATTR_OBSTACLE, st_probe_obstacle(id)) ||
	    put_text(message, SAMPTRACE_PROBE_ATTR_WAITS_ONLY, st_probes[id]->waits_only) ||
	    (state->min_rate &&
	     put_unseen(message, SAMPTRACE_PROBE_ATTR_UNSEEN, id, ST_TO_TOTALS, state->gaps)) ||
	    (watch && (watch->probes & BIT(id)) &&
	     put_unseen(message, SAMPTRACE_PROBE_ATTR_WATCH_UNSEEN, id, watch->output,
			watch->gaps[id])))
		return -EMSGSIZE;
	nla_nest_end(message, nest);
	return 0;
}

static int put_watch(struct sk_buff *message, const struct st_watch *watch)
{
	u64 produced, dropped;

	st_stream_counts(watch->output, &produced, &dropped);
	return nla_put_u32(message, SAMPTRACE_ATTR_WATCHER, watch->pid) ||
	       put_u64(message, SAMPTRACE_ATTR_PROBES, watch->probes) ||
	       nla_put_u32(message, SAMPTRACE_ATTR_RATE, watch->rate) ||
	       put_u64(message, SAMPTRACE_ATTR_WATCH_START, watch->started) ||
	       put_u64(message, SAMPTRACE_ATTR_WATCH_END, watch->frozen) ||
	       put_u64(message, SAMPTRACE_ATTR_PRODUCED, produced) ||
	       put_u64(message, SAMPTRACE_ATTR_DROPPED, dropped) ||
	       put_u64(message, SAMPTRACE_ATTR_MISSED, st_session_watch_missed(watch));
}

static int put_watches(struct sk_buff *message)
{
	const struct st_watch *watch;

	for_each_watch(watch) {
		struct nlattr *nest = nla_nest_start(message, SAMPTRACE_ATTR_WATCH);

		if (!nest || put_watch(message, watch))
			return -EMSGSIZE;
		nla_nest_end(message, nest);
	}
	return 0;
}

static const struct st_watch *oldest_watch(void)
{
	const struct st_watch *watch, *oldest = NULL;

	for_each_watch(watch) {
		if (!oldest || watch->started < oldest->started)
			oldest = watch;
	}
	return oldest;
}

int st_status_put(struct sk_buff *message, u32 port)
{
	const struct st_watch *own = st_watch_of_sender(port), *watch = own ?: oldest_watch();
	u64 now = st_now();
	unsigned int id;

	if (nla_put_string(message, SAMPTRACE_ATTR_RELEASE, SAMPTRACE_VERSION) ||
	    put_u64(message, SAMPTRACE_ATTR_TIME, now) ||
	    put_u64(message, SAMPTRACE_ATTR_DURATION, st_stopwatch_read(&st_session.armed, now)) ||
	    nla_put_u32(message, SAMPTRACE_ATTR_CPU_BUDGET, st_guard_budget()) ||
	    put_u64(message, SAMPTRACE_ATTR_RESET_TIME, st_session.reset_time) ||
	    (watch && put_watch(message, watch)) || put_watches(message))
		return -EMSGSIZE;
	for_each_probe(id) {
		if (put_probe(message, id, watch, own, now))
			return -EMSGSIZE;
	}
	return 0;
}
