// SPDX-License-Identifier: GPL-2.0
/*
 * A change goes in three steps, of which only the first can fail: attach what is
 * missing, route the events, detach what is left over. Events count only while
 * they are routed, so a probe that is half attached cannot skew a ratio.
 */
#include <linux/pid_namespace.h>

#include "ftrace.h"
#include "inflight.h"
#include "probe.h"
#include "probes/func.h"
#include "probes/hold.h"
#include "probes/malloc.h"
#include "probes/probes.h"
#include "probes/run_time.h"
#include "probes/spin_wait.h"
#include "refuse.h"
#include "session.h"

DEFINE_MUTEX(st_session_lock);
struct st_session st_session;

static u32 armed_probes(void)
{
	u32 id, probes = 0;

	for_each_probe(id)
		probes |= st_session.probes[id].rate ? BIT(id) : 0;
	return probes;
}

static u32 watched_probes(void)
{
	return st_session.watch.frozen ? 0 : st_session.watch.probes;
}

static void detach_unneeded(void)
{
	u32 id, needed = armed_probes() | watched_probes();

	for_each_probe(id) {
		if (st_session.probes[id].attached && !(needed & BIT(id))) {
			st_probe_detach(id);
			st_session.probes[id].attached = false;
		}
	}
	if (!needed && st_session.holds_ftrace) {
		st_ftrace_release();
		st_inflight_set_armed(false);
		st_session.holds_ftrace = false;
	}
}

static int attach(u32 probes, struct netlink_ext_ack *extack)
{
	int error = 0;
	u32 id;

	if (!st_session.holds_ftrace) {
		error = st_ftrace_hold(extack);
		if (error)
			return error;
		st_inflight_set_armed(true);
		st_session.holds_ftrace = true;
	}
	for_each_probe(id) {
		if (error || !(probes & BIT(id)) || st_session.probes[id].attached)
			continue;
		error = st_probe_attach(id, extack);
		st_session.probes[id].attached = !error;
	}
	if (error)
		detach_unneeded();
	return error;
}

static void stopwatch_run(struct st_stopwatch *watch, bool run, u64 now)
{
	watch->elapsed = st_stopwatch_read(watch, now);
	watch->started = run ? now : 0;
}

/* Notes what the totals are made under from @now on. */
static void account(struct st_probe_state *state, u64 now)
{
	stopwatch_run(&state->armed, state->rate, now);
	if (state->rate) {
		state->min_rate = min_not_zero(state->min_rate, state->current_rate);
		state->max_rate = max(state->max_rate, state->current_rate);
		state->max_floor = max(state->max_floor, state->floor);
	}
}

static u32 highest_lock_rate(void)
{
	u32 id, rate = 0;

	for (id = 0; BIT(id) & SAMPTRACE_LOCK_PROBES; id++)
		rate = max(rate, st_session.probes[id].current_rate);
	return rate;
}

static void route_probe(enum samptrace_probe id, u64 now)
{
	struct st_probe_state *state = &st_session.probes[id];
	struct st_route *route = &st_routes[id];
	bool watched = watched_probes() & BIT(id);
	unsigned int outputs = (state->rate ? ST_TO_TOTALS : 0) | (watched ? ST_TO_STREAM : 0);
	u32 rate = state->rate;

	if (watched)
		rate = st_session.watch.rate ?: rate ?: SAMPTRACE_DEFAULT_RATE;
	if (rate && state->floor > rate)
		rate = state->floor;
	else
		state->floor = 0;
	if (watched)
		st_session.watch.max_floors[id] =
			max(st_session.watch.max_floors[id], state->floor);
	/* Holds are sampled with the locks, which have been routed by now. */
	if (rate && id == SAMPTRACE_PROBE_HOLD)
		rate = highest_lock_rate() ?: rate;
	/* No event of the old rate goes to a new output, nor the other way round. */
	WRITE_ONCE(route->outputs, route->outputs & outputs);
	if (rate && rate != state->current_rate)
		st_sampler_set_rate(id, rate);
	state->current_rate = rate;

	if (!route->outputs)
		WRITE_ONCE(route->active_since, now);
	if (!(route->outputs & ST_TO_TOTALS))
		WRITE_ONCE(route->totals_since, now);
	smp_store_release(&route->outputs, outputs);
	account(state, now);
}

static void route(void)
{
	u64 now = st_now();
	u32 id;

	for_each_probe(id)
		route_probe(id, now);
	stopwatch_run(&st_session.armed, armed_probes(), now);
	st_wait_for_handlers();
	st_spin_waits_settle();
}

void st_session_set_floors(const u32 *floors)
{
	u32 id;

	for_each_probe(id)
		st_session.probes[id].floor = floors[id];
	route();
}

/* Routes after a change to the rates of @probes, which start again as asked. */
static void route_anew(u32 probes)
{
	u32 id;

	for_each_probe(id) {
		if (probes & BIT(id))
			st_session.probes[id].floor = 0;
	}
	route();
}

static int open_tables(u32 probes, struct netlink_ext_ack *extack)
{
	int error = 0;
	u32 id;

	for_each_probe(id) {
		if (error || !(probes & BIT(id)))
			continue;
		if (st_probes[id]->watch_only)
			error = st_refuse(extack, -EINVAL,
					  "probe %u has no totals; use it in a watch", id);
		else
			error = st_table_open(st_probes[id]->table);
	}
	return error;
}

/* Attaches @probes and the request's functions, which go to @output. */
static int attach_request(const struct genl_info *info, u32 probes, unsigned int output)
{
	int error = attach(probes, info->extack);

	if (error || !(probes & BIT(SAMPTRACE_PROBE_FUNC)))
		return error;
	error = st_functions_add(info, output);
	if (!error && !st_functions_any(output))
		error = st_refuse(info->extack, -EINVAL, "the func probe needs a function's name");
	if (error)
		detach_unneeded();
	return error;
}

static void set_rates(u32 probes, u32 rate)
{
	u32 id;

	for_each_probe(id) {
		if (probes & BIT(id))
			st_session.probes[id].rate = rate;
	}
	route_anew(probes);
	detach_unneeded();
}

static u32 get_u32(const struct nlattr *attr, u32 otherwise)
{
	return attr ? nla_get_u32(attr) : otherwise;
}

int st_session_set_rate(const struct genl_info *info)
{
	u32 probes = get_u32(info->attrs[SAMPTRACE_ATTR_PROBES],
			     armed_probes() ?: SAMPTRACE_DEFAULT_PROBES);
	u32 rate = nla_get_u32(info->attrs[SAMPTRACE_ATTR_RATE]);
	int error = 0;

	if (rate)
		error = open_tables(probes, info->extack) ?:
				attach_request(info, probes, ST_TO_TOTALS);
	if (!rate && (probes & BIT(SAMPTRACE_PROBE_FUNC))) {
		st_functions_drop(info, ST_TO_TOTALS);
		if (st_functions_any(ST_TO_TOTALS))
			probes &= ~BIT(SAMPTRACE_PROBE_FUNC);
	}
	if (!error)
		set_rates(probes, rate);
	return error;
}

void st_session_module_going(const struct module *module, bool only_init)
{
	st_functions_drop_module(module, only_init);
	if (st_session.probes[SAMPTRACE_PROBE_FUNC].rate && !st_functions_any(ST_TO_TOTALS))
		set_rates(BIT(SAMPTRACE_PROBE_FUNC), 0);
}

void st_session_reset(void)
{
	u64 now;
	u32 id;

	st_spin_waits_settle();
	now = st_now();
	for_each_probe(id) {
		struct st_probe_state *state = &st_session.probes[id];

		WRITE_ONCE(st_routes[id].totals_since, now);
		state->min_rate = state->max_rate = state->max_floor = 0;
		state->armed = (struct st_stopwatch){};
		state->events_before = st_probe_events(id);
		state->missed_before = st_probe_missed(id);
		account(state, now);
	}
	st_session.armed = (struct st_stopwatch){ .started = armed_probes() ? now : 0 };
	st_totals_reset();
	st_spin_waits_settle();
}

static u64 missed_by(u32 probes)
{
	u64 missed = 0;
	u32 id;

	for_each_probe(id)
		missed += probes & BIT(id) ? st_probe_missed(id) : 0;
	return missed;
}

u64 st_session_watch_missed(void)
{
	const struct st_watch *watch = &st_session.watch;

	return watch->frozen ? watch->missed : missed_by(watch->probes) - watch->missed;
}

/* What a watch needs besides its probes' hooks. */
static int open_watch(const struct genl_info *info, u32 probes,
		      const struct st_stream_options *options)
{
	int error = st_filter_open(info->attrs, info->extack);

	if (error)
		return error;
	error = st_stream_open(options, info->extack);
	if (error)
		goto close_filter;
	error = st_tracepoint_get(&st_run_time_at_exit, info->extack);
	if (error)
		goto close_stream;
	if (probes & BIT(SAMPTRACE_PROBE_MALLOC))
		error = st_allocators_attach(genlmsg_data(info->genlhdr),
					     genlmsg_len(info->genlhdr), info->extack);
	if (!error)
		return 0;

	st_tracepoint_put(&st_run_time_at_exit);
close_stream:
	st_stream_close();
close_filter:
	st_filter_close();
	return error;
}

static void close_watch(void)
{
	st_functions_drop(NULL, ST_TO_STREAM);
	st_allocators_detach();
	st_releases_forget();
	st_tracepoint_put(&st_run_time_at_exit);
	st_stream_close();
	st_filter_close();
}

int st_session_watch(const struct genl_info *info)
{
	struct netlink_ext_ack *extack = info->extack;
	struct nlattr **attrs = info->attrs;
	const struct st_stream_options options = {
		.buffer_size = get_u32(attrs[SAMPTRACE_ATTR_BUFFER_SIZE], SAMPTRACE_DEFAULT_BUFFER),
		.user_stack_size = get_u32(attrs[SAMPTRACE_ATTR_USER_STACK_SIZE], 0),
		.sample_stacks = attrs[SAMPTRACE_ATTR_SAMPLE_STACKS],
	};
	u32 probes = nla_get_u32(attrs[SAMPTRACE_ATTR_PROBES]);
	struct st_watch *watch = &st_session.watch;
	int error;

	if (watch->port)
		return st_refuse(extack, -EBUSY,
				 "process %d holds the stream; wait for it, or stop it",
				 watch->pid);
	if (task_active_pid_ns(current) != &init_pid_ns)
		return st_refuse(
			extack, -EPERM,
			"a watch needs the host's pids; run it outside this pid namespace");

	error = open_watch(info, probes, &options);
	if (error)
		return error;
	error = attach_request(info, probes, ST_TO_STREAM);
	if (error) {
		close_watch();
		return error;
	}

	watch->pid = current->tgid;
	watch->probes = probes;
	watch->rate = get_u32(attrs[SAMPTRACE_ATTR_RATE], 0);
	watch->missed = missed_by(probes);
	watch->started = st_now();
	WRITE_ONCE(watch->port, info->snd_portid);
	route_anew(probes);
	if (probes & SAMPTRACE_LOCK_PROBES)
		st_run_times_send(true);
	return 0;
}

void st_session_set_watch_rate(u32 rate)
{
	st_session.watch.rate = rate;
	route_anew(watched_probes());
}

/* The hooks stay until the watch ends: detaching is slow, and the watcher has files to drain. */
void st_session_freeze(void)
{
	struct st_watch *watch = &st_session.watch;

	if (watch->frozen)
		return;
	if (watch->probes & SAMPTRACE_LOCK_PROBES)
		st_run_times_send(false);
	if (watch->probes & BIT(SAMPTRACE_PROBE_SWITCH))
		st_switches_send_absent();
	st_stream_freeze();
	watch->missed = st_session_watch_missed();
	watch->frozen = st_now();
	route_anew(watch->probes);
}

void st_session_unwatch(void)
{
	st_session_freeze();
	close_watch();
	st_session.watch = (struct st_watch){};
	detach_unneeded();
}

void st_session_close(void)
{
	if (st_session.watch.port)
		st_session_unwatch();
	st_functions_drop(NULL, ST_TO_TOTALS);
	set_rates(armed_probes(), 0);
}
