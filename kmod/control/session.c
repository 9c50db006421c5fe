// SPDX-License-Identifier: GPL-2.0
/*
 * A change goes in three steps, of which only the first can fail: attach what is
 * missing, route the events, detach what is left over. Events count only while
 * they are routed, so a probe that is half attached cannot skew a ratio.
 */
#include <linux/pid_namespace.h>

#include "attach/ftrace.h"
#include "attach/inflight.h"
#include "attach/kprobe_switch.h"
#include "base/refuse.h"
#include "control/probes.h"
#include "control/session.h"
#include "core/cgroup_totals.h"
#include "probes/shared/targets.h"

struct st_session st_session;

static unsigned long armed_probes(void)
{
	unsigned long id, probes = 0;

	for_each_probe(id)
		probes |= st_session.probes[id].rate ? BIT(id) : 0;
	return probes;
}

static unsigned long probes_of(const struct st_watch *watch)
{
	return watch->frozen ? 0 : watch->probes;
}

static unsigned long watched_probes(void)
{
	const struct st_watch *watch;
	unsigned long probes = 0;

	for_each_watch(watch)
		probes |= probes_of(watch);
	return probes;
}

static void detach_unneeded(void)
{
	unsigned long id, needed = armed_probes() | watched_probes();

	for_each_probe(id) {
		if (!(needed & BIT(id)))
			st_probe_detach(id);
	}
	if (!armed_probes())
		st_cgroup_totals_stop();
	if (!needed && st_session.holds_ftrace) {
		st_ftrace_release();
		st_inflight_set_armed(false);
		st_session.holds_ftrace = false;
	}
}

static int hold_ftrace(struct netlink_ext_ack *extack)
{
	int error;

	if (st_session.holds_ftrace)
		return 0;
	st_clock_check();
	error = st_ftrace_hold(extack);
	if (!error) {
		st_inflight_set_armed(true);
		st_session.holds_ftrace = true;
	}
	return error;
}

/* Makes @probes ready to send to @output what the request names: all of that, or nothing new. */
static int attach(const struct genl_info *info, unsigned long probes, unsigned int output)
{
	unsigned int id;
	int error = 0;

	for_each_probe_in(id, probes) {
		const char *obstacle = st_probe_obstacle(id);

		if (obstacle)
			return st_refuse(info->extack, -EOPNOTSUPP, "%s; name the other probes",
					 obstacle);
	}
	for_each_probe(id) {
		if (!error && st_probe_ops(id, probes)->prepare)
			error = st_probe_ops(id, probes)->prepare(info, output);
	}
	if (!error && st_totals_in(output))
		error = st_cgroup_totals_start();
	error = error ?: hold_ftrace(info->extack);
	for_each_probe_in(id, probes)
		error = error ?: st_probe_attach(id, info->extack);
	if (error) {
		/* The totals keep what earlier requests gave them. */
		st_probes_call(probes, drop, NULL, st_watches_in(output));
		detach_unneeded();
		return error;
	}
	st_probes_call(probes, commit, info, output);
	return 0;
}

static unsigned long covered_by(unsigned long probes)
{
	unsigned long id, covered = 0;

	for_each_probe_in(id, probes)
		covered |= st_probes[id]->covers;
	return covered;
}

/* Notes what the totals are made under from @now on. */
static void account(enum samptrace_probe id, u64 now)
{
	struct st_probe_state *state = &st_session.probes[id];

	state->unsampled |= !state->rate && (covered_by(armed_probes()) & BIT(id));
	st_stopwatch_run(&state->armed, state->rate, now);
	if (state->rate) {
		u32 rate = state->rates[st_index_of(ST_TO_TOTALS)];

		state->min_rate = min_not_zero(state->min_rate, rate);
		state->max_rate = max(state->max_rate, rate);
		if (state->is_guarded)
			state->max_guard_rate = max(state->max_guard_rate, rate);
	}
}

/* For @output, which has @rate unless its targets say otherwise. Returns whether the guard has. */
static bool choose_rate(enum samptrace_probe id, unsigned int output, u32 rate, u32 watch_rate)
{
	const struct st_probe_ops *ops = st_probe_ops(id, BIT(id));
	struct st_probe_state *state = &st_session.probes[id];
	u32 other, followed = 0;

	if (ops->set_rates)
		rate = ops->set_rates(output, watch_rate, state->guard_rate) ?: rate;
	/* The probes that it follows have been routed by now. */
	for_each_probe_in(other, st_probes[id]->follows)
		followed = max(followed, st_session.probes[other].rates[st_index_of(output)]);
	state->rates[st_index_of(output)] = followed ?: max(rate, state->guard_rate);
	return state->guard_rate > rate;
}

static void route_probe(enum samptrace_probe id, u64 now)
{
	struct st_probe_state *state = &st_session.probes[id];
	unsigned int output, outputs = 0;
	struct st_watch *watch;
	bool guards = false;
	u32 finest = 0;

	memset(state->rates, 0, sizeof(state->rates));
	if (state->rate) {
		outputs = ST_TO_TOTALS;
		guards = state->is_guarded = choose_rate(id, ST_TO_TOTALS, state->rate, 0);
	}
	for_each_watch(watch) {
		if (!(probes_of(watch) & BIT(id)))
			continue;
		outputs |= watch->output;
		if (choose_rate(id, watch->output,
				watch->rate	    ?:
					state->rate ?:
						      SAMPTRACE_DEFAULT_RATE,
				watch->rate)) {
			watch->max_guard_rates[id] =
				max(watch->max_guard_rates[id], state->guard_rate);
			guards = true;
		}
	}
	st_for_each_output(output, outputs)
		finest = min_not_zero(finest, state->rates[st_index_of(output)]);
	if (!guards)
		state->guard_rate = 0;
	st_route_set(id, st_session.paused ? 0 : outputs, state->rates,
		     finest == state->current_rate ? 0 : finest, now);
	state->current_rate = finest;
	account(id, now);
}

static void route(void)
{
	u64 now;
	u32 id;

	st_probes_call(ST_ALL_PROBES, catch_up);
	now = st_now();
	for_each_probe(id)
		route_probe(id, now);
	st_stopwatch_run(&st_session.armed, armed_probes(), now);
	st_wait_for_handlers();
	st_probes_call(ST_ALL_PROBES, rerouted);
}

void st_session_set_guard_rates(const u32 *guard_rates)
{
	u32 id;

	for_each_probe(id)
		st_session.probes[id].guard_rate = guard_rates[id];
	route();
}

/* Routes after a change to the rates of @probes, which start again as asked. */
static void route_anew(unsigned long probes)
{
	u32 id;

	for_each_probe_in(id, probes)
		st_session.probes[id].guard_rate = 0;
	route();
}

static int open_tables(unsigned long probes, struct netlink_ext_ack *extack)
{
	u32 id;

	for_each_probe_in(id, probes) {
		struct st_table *table = st_probes[id]->table;
		int error = table ? st_table_open(table) :
				    st_refuse(extack, -EINVAL,
					      "probe %u has no totals; use it in a watch", id);

		if (error)
			return error;
	}
	return 0;
}

static void set_rates(unsigned long probes, u32 rate)
{
	u32 id;

	for_each_probe_in(id, probes)
		st_session.probes[id].rate = rate;
	route_anew(probes);
	detach_unneeded();
}

/* Of the probes that trace what requests name, those that have something for the totals, or not. */
static unsigned long probes_with_targets(bool any)
{
	unsigned long id, probes = 0;

	for_each_probe(id) {
		const struct st_probe_ops *ops = st_probe_ops(id, BIT(id));

		if (ops->has_targets && ops->has_targets(ST_TO_TOTALS) == any)
			probes |= BIT(id);
	}
	return probes;
}

static u32 get_u32(const struct nlattr *attr, u32 otherwise)
{
	return attr ? nla_get_u32(attr) : otherwise;
}

/* If the kernel can have none of them, it is all, so that the refusal gives a reason. */
static unsigned long default_probes(void)
{
	unsigned long id, probes = 0;

	for_each_probe_in(id, SAMPTRACE_DEFAULT_PROBES)
		probes |= st_probe_obstacle(id) ? 0 : BIT(id);
	return probes ?: SAMPTRACE_DEFAULT_PROBES;
}

int st_session_set_rate(const struct genl_info *info)
{
	const struct nlattr *named = info->attrs[SAMPTRACE_ATTR_PROBES];
	unsigned long probes = named ? st_get_probes(named) : armed_probes() ?: default_probes();
	u32 rate = nla_get_u32(info->attrs[SAMPTRACE_ATTR_RATE]);
	int error = 0;

	if (rate) {
		error = open_tables(probes, info->extack) ?: attach(info, probes, ST_TO_TOTALS);
	} else {
		st_probes_call(probes, drop, info, ST_TO_TOTALS);
		probes &= ~probes_with_targets(true);
	}
	if (!error)
		set_rates(probes, rate);
	return error;
}

void st_session_module_going(const struct module *module, bool only_init)
{
	unsigned long emptied;

	st_probes_call(ST_ALL_PROBES, catch_up);
	st_probes_call(ST_ALL_PROBES, drop_module, module, only_init);
	emptied = armed_probes() & probes_with_targets(false);
	if (emptied)
		set_rates(emptied, 0);
}

static void note_gap(enum samptrace_probe id, enum st_gap gap)
{
	struct st_watch *watch;

	if (st_session.probes[id].rate)
		st_session.probes[id].gaps |= BIT(gap);
	for_each_watch(watch) {
		if (probes_of(watch) & BIT(id))
			watch->gaps[id] |= BIT(gap);
	}
}

void st_session_check_hooks(void)
{
	bool kprobes_were_off = st_kprobes_were_off();
	const struct st_hook *hook;
	u32 id;

	for_each_probe(id) {
		for_each_hook_of(hook, id)
		{
			if (hook->method == SAMPTRACE_METHOD_KPROBE && kprobes_were_off)
				note_gap(id, ST_GAP_KPROBES_OFF);
			if (hook->method == SAMPTRACE_METHOD_DETACHED)
				note_gap(id, ST_GAP_HOOK_LOST);
		}
	}
}

void st_session_pause(bool paused)
{
	u32 id;

	/* At both ends, for a probe that is armed or a reset that comes in between. */
	for_each_probe(id)
		note_gap(id, ST_GAP_PAUSE);
	st_session.paused = paused;
	route();
}

void st_session_reset(void)
{
	u64 now;
	u32 id;

	lockdep_assert_held(&st_control_lock);
	st_probes_call(ST_ALL_PROBES, catch_up);
	now = st_now();
	for_each_probe(id) {
		struct st_probe_state *state = &st_session.probes[id];

		WRITE_ONCE(st_routes[id].since[st_index_of(ST_TO_TOTALS)], now);
		state->min_rate = state->max_rate = state->max_guard_rate = 0;
		state->gaps = 0;
		state->unsampled = false;
		state->armed = (struct st_stopwatch){};
		state->events_before = st_probe_events(id);
		state->missed_before = st_probe_missed(id);
		account(id, now);
	}
	st_session.armed = (struct st_stopwatch){ .started = armed_probes() ? now : 0 };
	st_session.reset_time = now;
	st_targets_start_over(ST_TO_TOTALS);
	st_totals_reset();
}

static u64 missed_by(unsigned long probes)
{
	u64 missed = 0;
	u32 id;

	for_each_probe_in(id, probes | covered_by(probes))
		missed += st_probe_missed(id);
	return missed;
}

struct st_counts st_session_counts(enum samptrace_probe id)
{
	struct st_counts counts = {};
	unsigned int each;

	/* Events are counted under the probe that is covered. If that has been armed, they are its own. */
	for_each_probe_in(each, BIT(id) | st_probes[id]->covers) {
		const struct st_probe_state *state = &st_session.probes[each];
		bool has_run = state->min_rate;

		if (each == id ? has_run || !state->unsampled : !has_run && state->unsampled) {
			counts.events += st_probe_events(each) - state->events_before;
			counts.missed += st_probe_missed(each) - state->missed_before;
		}
	}
	return counts;
}

u64 st_session_watch_missed(const struct st_watch *watch)
{
	return watch->frozen ? watch->missed : missed_by(watch->probes) - watch->missed;
}

struct st_watch *st_watch_of_port(u32 port)
{
	struct st_watch *watch;

	for_each_watch(watch) {
		if (READ_ONCE(watch->port) == port)
			return watch;
	}
	return NULL;
}

struct st_watch *st_watch_of_sender(u32 port)
{
	struct st_watch *watch, *found = st_watch_of_port(port);

	lockdep_assert_held(&st_control_lock);
	for_each_watch(watch) {
		if (!found && watch->pid == current->tgid)
			found = watch;
	}
	return found;
}

static int open_watch(const struct genl_info *info, unsigned long probes, unsigned int output)
{
	struct nlattr **attrs = info->attrs;
	const struct st_stream_options options = {
		.buffer_size = get_u32(attrs[SAMPTRACE_ATTR_BUFFER_SIZE], SAMPTRACE_DEFAULT_BUFFER),
		.user_stack_size = get_u32(attrs[SAMPTRACE_ATTR_USER_STACK_SIZE], 0),
		.directory = attrs[SAMPTRACE_ATTR_OWN_DIRECTORY] ? info->snd_portid : 0,
		.sample_stacks = attrs[SAMPTRACE_ATTR_SAMPLE_STACKS],
	};
	int error = st_filter_open(output, attrs, info->extack);

	if (error)
		return error;
	error = st_stream_open(output, &options, info->extack);
	if (error)
		goto close_filter;
	error = attach(info, probes, output);
	if (!error)
		return 0;

	st_stream_close(output);
close_filter:
	st_filter_close(output);
	return error;
}

/* Returns a free place in st_session.watches, or an error. */
static int place_for_watch(const struct genl_info *info)
{
	const struct st_watch *other;

	for_each_watch(other) {
		if (other->port == info->snd_portid ||
		    (!other->has_own_directory && !info->attrs[SAMPTRACE_ATTR_OWN_DIRECTORY]))
			return st_refuse(info->extack, -EBUSY,
					 "process %d holds the stream; wait for it, or stop it",
					 other->pid);
	}
	if (task_active_pid_ns(current) != &init_pid_ns)
		return st_refuse(
			info->extack, -EPERM,
			"a watch needs the host's pids; run it outside this pid namespace");
	for (int place = 0; place < SAMPTRACE_MAX_WATCHES; place++) {
		if (!st_session.watches[place].port)
			return place;
	}
	return st_refuse(
		info->extack, -EBUSY,
		"all %d watches are taken; end one of those that 'samptrace-ctl status' lists",
		SAMPTRACE_MAX_WATCHES);
}

int st_session_watch(const struct genl_info *info)
{
	unsigned long probes = st_get_probes(info->attrs[SAMPTRACE_ATTR_PROBES]);
	int place = place_for_watch(info), error;
	struct st_watch *watch;
	unsigned int output;

	if (place < 0)
		return place;
	watch = &st_session.watches[place];
	output = ST_TO_TOTALS << (1 + place);
	st_targets_start_over(output);
	error = open_watch(info, probes, output);
	if (error)
		return error;

	/* Its files hold the module too, but only once they are open. */
	__module_get(THIS_MODULE);
	watch->pid = current->tgid;
	watch->output = output;
	watch->has_own_directory = info->attrs[SAMPTRACE_ATTR_OWN_DIRECTORY];
	watch->probes = probes;
	watch->rate = get_u32(info->attrs[SAMPTRACE_ATTR_RATE], 0);
	WRITE_ONCE(st_slow[st_index_of(output)],
		   get_u32(info->attrs[SAMPTRACE_ATTR_SLOW], ST_NEVER_SLOW));
	watch->missed = missed_by(probes);
	watch->started = st_now();
	WRITE_ONCE(watch->port, info->snd_portid);
	route_anew(probes);
	st_probes_call(probes, watch_started, output);
	return 0;
}

void st_session_set_watch_rate(struct st_watch *watch, u32 rate)
{
	watch->rate = rate;
	route_anew(probes_of(watch));
}

/* The hooks stay until the next change: detaching is slow, and the watcher has files to drain. */
void st_session_freeze(struct st_watch *watch)
{
	if (watch->frozen)
		return;
	st_probes_call(watch->probes, watch_ending, watch->output);
	st_stream_freeze(watch->output);
	watch->missed = st_session_watch_missed(watch);
	watch->frozen = st_now();
	route_anew(watch->probes);
}

void st_session_unwatch(struct st_watch *watch)
{
	st_session_freeze(watch);
	st_probes_call(watch->probes, drop, NULL, watch->output);
	st_stream_close(watch->output);
	st_filter_close(watch->output);
	*watch = (struct st_watch){};
	detach_unneeded();
	module_put(THIS_MODULE);
}

void st_session_stop(void)
{
	unsigned long armed = armed_probes();
	struct st_watch *watch;
	u32 id;

	/* The events stop first, which is quick. */
	for_each_watch(watch)
		st_session_freeze(watch);
	for_each_probe(id)
		st_session.probes[id].rate = 0;
	route_anew(armed);

	for_each_watch(watch) {
		st_probes_call(watch->probes, drop, NULL, watch->output);
		st_filter_close(watch->output);
	}
	st_probes_call(ST_ALL_PROBES, drop, NULL, ST_TO_TOTALS);
	detach_unneeded();
}

void st_session_close(void)
{
	struct st_watch *watch;

	st_session_stop();
	for_each_watch(watch)
		st_session_unwatch(watch);
}

void __init st_session_init(void)
{
	st_session.reset_time = st_now();
}
