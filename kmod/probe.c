// SPDX-License-Identifier: GPL-2.0
#include "probe.h"
#include "probes/func.h"
#include "probes/probes.h"
#include "refuse.h"

struct st_probe *const st_probes[SAMPTRACE_PROBES] = {
	[SAMPTRACE_PROBE_SPINLOCK] = &st_spinlock_probe,
	[SAMPTRACE_PROBE_RWLOCK] = &st_rwlock_probe,
	[SAMPTRACE_PROBE_MUTEX] = &st_mutex_probe,
	[SAMPTRACE_PROBE_RWSEM] = &st_rwsem_probe,
	[SAMPTRACE_PROBE_MMAP] = &st_mmap_probe,
	[SAMPTRACE_PROBE_MALLOC] = &st_malloc_probe,
	[SAMPTRACE_PROBE_HOLD] = &st_hold_probe,
	[SAMPTRACE_PROBE_SWITCH] = &st_switch_probe,
	[SAMPTRACE_PROBE_SYSCALL] = &st_syscall_probe,
	[SAMPTRACE_PROBE_FUNC] = &st_func_probe,
};

struct st_route st_routes[SAMPTRACE_PROBES] __read_mostly;

int __init st_probes_init(void)
{
	unsigned int id, i;
	int error = 0;

	for_each_probe(id) {
		for (i = 0; i < ST_PROBE_SETS && !error; i++)
			error = st_hooks_resolve(&st_probes[id]->sets[i], id);
	}
	return error;
}

/* Undoes the first @sets sets and @points tracepoints, and open(). */
static void detach_part(struct st_probe *probe, unsigned int sets, unsigned int points)
{
	while (points--) {
		if (probe->tracepoints[points])
			st_tracepoint_put(probe->tracepoints[points]);
	}
	while (sets--)
		st_hooks_detach(&probe->sets[sets]);
	if (probe->close)
		probe->close();
}

int st_probe_attach(enum samptrace_probe id, struct netlink_ext_ack *extack)
{
	struct st_probe *probe = st_probes[id];
	unsigned int sets, points = 0;
	int error;

	if (probe->obstacle)
		return st_refuse(extack, -EOPNOTSUPP, "%s; name the other probes", probe->obstacle);
	error = probe->open ? probe->open() : 0;
	if (error)
		return error;
	for (sets = 0; sets < ST_PROBE_SETS; sets++) {
		error = st_hooks_attach(&probe->sets[sets], extack);
		if (error)
			goto undo;
	}
	for (; points < ST_PROBE_TRACEPOINTS && probe->tracepoints[points]; points++) {
		error = st_tracepoint_get(probe->tracepoints[points], extack);
		if (error)
			goto undo;
	}
	return 0;

undo:
	detach_part(probe, sets, points);
	return error;
}

void st_probe_detach(enum samptrace_probe id)
{
	detach_part(st_probes[id], ST_PROBE_SETS, ST_PROBE_TRACEPOINTS);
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
	unsigned int cpu, i;
	u64 missed = 0;

	for_each_possible_cpu(cpu)
		missed += READ_ONCE(per_cpu(st_samplers[id].missed, cpu));
	for (i = 0; i < ST_PROBE_SETS; i++)
		missed += st_hooks_missed(&st_probes[id]->sets[i]);
	for (i = 0; id == SAMPTRACE_PROBE_FUNC && i < SAMPTRACE_MAX_FUNCTIONS; i++)
		missed += st_function_at(i) ? st_hooks_missed(st_function_at(i)) : 0;
	return missed;
}
