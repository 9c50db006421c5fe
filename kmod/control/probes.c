// SPDX-License-Identifier: GPL-2.0
#include "attach/hook_set.h"
#include "attach/kprobe.h"
#include "base/refuse.h"
#include "control/probes.h"

#define ADDRESS_OF(number, name) [number] = &st_##name##_probe,

const struct st_probe *const st_probes[SAMPTRACE_PROBES] = { SAMPTRACE_EACH_PROBE(ADDRESS_OF) };

static struct {
	bool open, tested;
	const char *finding;
	unsigned int tracepoints; /* how many are attached */
} states[SAMPTRACE_PROBES];

const struct st_probe_ops *st_probe_ops(enum samptrace_probe id, unsigned long probes)
{
	static const struct st_probe_ops none;
	unsigned int first;

	for_each_probe_in(first, probes) {
		if (st_probes[first]->ops && st_probes[first]->ops == st_probes[id]->ops)
			return first == id ? st_probes[id]->ops : &none;
	}
	return &none;
}

static int __init init_probe(enum samptrace_probe id)
{
	const struct st_probe_ops *ops = st_probe_ops(id, ST_ALL_PROBES);
	int error = 0;

	for (unsigned int i = 0; i < st_probes[id]->set_count && !error; i++)
		error = st_hooks_resolve(&st_probes[id]->sets[i], id);
	return !error && ops->init ? ops->init() : error;
}

int __init st_probes_init(void)
{
	unsigned int id;

	for_each_probe(id) {
		int error = init_probe(id);

		if (error) {
			st_probes_call(BIT(id) - 1, exit);
			return error;
		}
	}
	return 0;
}

void st_probes_exit(void)
{
	st_probes_call(ST_ALL_PROBES, exit);
}

const struct st_hook *st_probe_hook(enum samptrace_probe id, unsigned int index)
{
	const struct st_probe *probe = st_probes[id];
	const struct st_hook *hook;

	for (unsigned int i = 0; i < probe->set_count; i++) {
		if (index < probe->sets[i].count)
			return &probe->sets[i].hooks[index];
		index -= probe->sets[i].count;
	}
	for (unsigned int i = 0; i < probe->shared_count; i++) {
		for_each_hook(hook, probe->shared[i]) {
			if (((BIT(id) | probe->covers) & BIT(hook->probe)) && !index--)
				return hook;
		}
	}
	return NULL;
}

const char *st_probe_obstacle(enum samptrace_probe id)
{
	const struct st_probe *probe = st_probes[id];
	const struct st_hook *hook;
	static char text[128];

	lockdep_assert_held(&st_control_lock);
	if (probe->obstacle)
		return probe->obstacle;
	if ((probe->set_count || probe->shared_count) && !IS_ENABLED(CONFIG_KRETPROBES))
		return "this kernel lacks CONFIG_KPROBES";
	for_each_hook_of(hook, id)
	{
		if (!hook->site && !hook->optional && !probe->self_test && !probe->covers &&
		    !hook->kprobe_only) {
			snprintf(text, sizeof(text), "this kernel does not let %s be traced",
				 hook->symbol);
			return text;
		}
	}
	for (unsigned int i = 0; i < probe->tracepoint_count; i++) {
		if (!st_tracepoint_exists(probe->tracepoints[i])) {
			snprintf(text, sizeof(text), "this kernel has no tracepoint %s",
				 probe->tracepoints[i]->name);
			return text;
		}
	}
	return NULL;
}

const char *st_probe_finding(enum samptrace_probe id)
{
	return states[id].finding;
}

int st_probe_attach(enum samptrace_probe id, struct netlink_ext_ack *extack)
{
	const struct st_probe *probe = st_probes[id];
	int error = 0;

	lockdep_assert_held(&st_control_lock);
	if (!states[id].open && probe->open)
		error = probe->open();
	states[id].open = !error;
	for (unsigned int i = 0; i < probe->set_count && !error; i++)
		error = st_hooks_attach(&probe->sets[i], extack);
	for (unsigned int i = 0; i < probe->shared_count && !error; i++)
		error = st_hooks_attach(probe->shared[i], extack);
	while (!error && states[id].tracepoints < probe->tracepoint_count) {
		error = st_tracepoint_get(probe->tracepoints[states[id].tracepoints], extack);
		states[id].tracepoints += !error;
	}
	if (!error && !states[id].tested && probe->self_test) {
		states[id].finding = probe->self_test(id);
		states[id].tested = true;
	}
	return error;
}

static bool has_other_user(const struct st_hook_set *shared, enum samptrace_probe id)
{
	unsigned int other;

	for_each_probe(other) {
		for (unsigned int i = 0; i < st_probes[other]->shared_count; i++) {
			if (other != id && states[other].open &&
			    st_probes[other]->shared[i] == shared)
				return true;
		}
	}
	return false;
}

void st_probe_detach(enum samptrace_probe id)
{
	const struct st_probe *probe = st_probes[id];

	if (!st_probe_is_attached(id))
		return;
	while (states[id].tracepoints)
		st_tracepoint_put(probe->tracepoints[--states[id].tracepoints]);
	for (unsigned int i = probe->shared_count; i--;) {
		if (!has_other_user(probe->shared[i], id))
			st_hooks_detach(probe->shared[i]);
	}
	for (unsigned int i = probe->set_count; i--;)
		st_hooks_detach(&probe->sets[i]);
	if (probe->close)
		probe->close();
	states[id].open = states[id].tested = false;
}

bool st_probe_is_attached(enum samptrace_probe id)
{
	lockdep_assert_held(&st_control_lock);
	return states[id].open;
}

u64 st_probe_events(enum samptrace_probe id)
{
	unsigned int cpu;
	u64 events = 0;

	for_each_possible_cpu(cpu)
		events += READ_ONCE(per_cpu(st_samplers[id].events, cpu));
	return events;
}

u64 st_probe_missed(enum samptrace_probe id)
{
	const struct st_hook *hook;
	unsigned int cpu;
	u64 missed = 0;

	for_each_possible_cpu(cpu)
		missed += READ_ONCE(per_cpu(st_samplers[id].missed, cpu));
	for_each_hook_of(hook, id) missed += hook->probe == id ? st_kprobe_missed(hook) : 0;
	return missed;
}
