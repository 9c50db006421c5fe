// SPDX-License-Identifier: GPL-2.0
#include "source/totals.h"

#include <errno.h>

#include "model/names.h"
#include "source/describe.h"
#include "source/targets.h"
#include "util/proc.h"

#define ATTEMPTS 4

struct row {
	struct event keys;
	const struct samptrace_header *record;
};

static void describe(const struct module_status *status, uint64_t probes, struct run *run)
{
	uint64_t shortest = UINT64_MAX, unsampled = 0;

	run_describe_host(run);
	run->duration = status->duration;
	run->has_gaps = true;
	run->started -= (int64_t)(status->duration / 1000000000);
	for (unsigned int id = 0; id < SAMPTRACE_PROBES; id++) {
		const struct probe_status *probe = &status->probes[id];

		unsampled |= probe->unsampled ? probes & BIT(id) : 0;
		if (!(probes & BIT(id)) || !probe->max_rate)
			continue;
		run->probes[id] = (struct run_probe){ probe->min_rate, probe->max_rate };
		run->missed += probe->missed;
		shortest = MIN(shortest, probe->duration);
	}
	run_add_unsampled(
		run, unsampled,
		"only the wait probe was on for some of this time (set-rate N lock, and then reset, gives them)");
	run_note_guard(run, status, probes, false);
	run_note_unseen(run, status, probes, false);
	run_note_waits_only(run, status, run_probes(run));
	/* Beside others that have run, only those are missed that set-rate arms unasked. */
	run_note_obstacles(run, status,
			   shortest == UINT64_MAX ? probes : probes & SAMPTRACE_DEFAULT_PROBES);
	if (shortest == UINT64_MAX)
		run_warn(
			run,
			"the probes for this report have not been armed; run 'samptrace-ctl set-rate 128 [PROBE]' first, or give -d SECS");
	else if (shortest < status->duration / 100 * 95)
		run_warn(run, PART_OF_THE_TIME);
}

/*
 * A row is for an instance of a class, or for the rest of the class. With a task, those are a pid
 * and a program's name. Without, they are an address and the name of what is there.
 */
static bool is_by_address(const struct event *keys)
{
	return !keys->task;
}

static void *class_of(const struct event *keys)
{
	size_t name = is_by_address(keys) ? keys->name : task_get(keys->task)->process_comm;

	return GSIZE_TO_POINTER(name * MAX_EVENT_KINDS + keys->kind);
}

static bool is_instance(const struct event *keys)
{
	if (keys->arguments)
		return false;
	return is_by_address(keys) ? keys->address : task_get(keys->task)->pid;
}

/*
 * A class that outgrew its quota on some CPU has a row for "the rest", in which
 * any of its instances may be. Their own rows would then show too little.
 */
static void merge_incomplete_instances(GArray *rows, const struct totals_request *request,
				       struct run *run)
{
	g_autoptr(GHashTable) incomplete = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < rows->len; i++) {
		const struct event *keys = &g_array_index(rows, struct row, i).keys;

		if (!is_instance(keys))
			g_hash_table_add(incomplete, class_of(keys));
	}
	for (size_t i = 0; i < rows->len; i++) {
		struct event *keys = &g_array_index(rows, struct row, i).keys;

		if (!is_instance(keys) || !g_hash_table_contains(incomplete, class_of(keys)))
			continue;
		if (is_by_address(keys) ? request->by_address : request->by_pid)
			run_warn(
				run,
				"the totals hold too many %s to keep them all apart, so some go by name alone; -d SECS has no such limit",
				is_by_address(keys) ? "addresses" : "pids");
		keys->address = 0;
		if (!is_by_address(keys))
			keys->task = task_id(&(struct task){
				.process_comm = task_get(keys->task)->process_comm });
	}
}

static void note_cgroups(const GByteArray *records, struct resolver *resolver)
{
	const struct samptrace_header *record;
	struct event none;
	size_t offset = 0;

	while ((record = next_record(records, &offset))) {
		if (record->type == SAMPTRACE_RECORD_CGROUP)
			resolve(resolver, record, &none);
	}
}

static void add_cgroup(struct resolver *resolver, struct row *row)
{
	struct task task = *task_get(row->keys.task);

	if (row->record->cgroup)
		set_cgroup(resolver, row->record->cgroup, &task);
	else
		task.cgroup = string_id(OVERFLOW_NAME);
	row->keys.task = task_id(&task);
}

static void deliver(const GByteArray *records, struct resolver *resolver,
		    const struct totals_request *request, struct run *run)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct row));
	size_t offset = 0;
	struct row row;

	note_cgroups(records, resolver);
	while ((row.record = next_record(records, &offset))) {
		if (!(record_probes(row.record) & request->probes) ||
		    !resolve(resolver, row.record, &row.keys))
			continue;
		if (event_kinds[row.keys.kind].span == SPAN_OPEN)
			request->events.take(request->events.context, &row.keys);
		else
			g_array_append_val(rows, row);
		if ((row.keys.flags & EVENT_OVERFLOW) &&
		    !(row.record->flags & SAMPTRACE_RECORD_CGROUP_ONLY))
			run_warn(
				run,
				"the totals are full, and other rows may lack what went to " OVERFLOW_NAME
				"; 'samptrace-ctl reset' makes room");
	}
	merge_incomplete_instances(rows, request, run);
	for (size_t i = 0; i < rows->len; i++) {
		struct row *total = &g_array_index(rows, struct row, i);

		if (request->by_cgroup)
			add_cgroup(resolver, total);
		request->take_total(request->events.context, &total->keys, total->record);
	}
}

/* The status comes last, so that its rates cover every row. A reset meanwhile starts it over. */
static bool dump(struct module *module, bool by_cgroup, GByteArray *records,
		 struct module_status *status, GError **error)
{
	for (unsigned int attempt = 0; attempt < ATTEMPTS; attempt++) {
		g_autoptr(GError) failure = NULL;
		uint64_t reset_time;

		if (!module_status(module, status, error))
			return false;
		reset_time = status->reset_time;
		g_byte_array_set_size(records, 0);
		if (module_dump(module,
				by_cgroup ? SAMPTRACE_CMD_GET_CGROUP_TOTALS :
					    SAMPTRACE_CMD_GET_TOTALS,
				records, &failure) &&
		    module_dump(module, SAMPTRACE_CMD_GET_WAITS, records, &failure) &&
		    module_status(module, status, &failure) && status->reset_time == reset_time)
			return true;
		if (failure && module_errno(module) != EAGAIN) {
			g_propagate_error(error, g_steal_pointer(&failure));
			return false;
		}
	}
	return fail(error, "the totals were reset while they were being read; try again");
}

bool read_totals(const struct totals_request *request, struct run *run, GError **error)
{
	g_autoptr(GByteArray) records = g_byte_array_new();
	g_autoptr(module_t) module = module_open(error);
	struct resolver *resolver;
	struct module_status status;
	bool ok;

	if (!module || !dump(module, request->by_cgroup, records, &status, error))
		return false;
	if (request->reset_time)
		*request->reset_time = status.reset_time;
	describe(&status, request->probes, run);
	if (request->by_pid && has_own_pid_namespace())
		run_warn(run,
			 "pids, here and in --pid, are the host's and not this pid namespace's");
	resolver = resolver_new(module, run, 0);
	ok = learn_targets(resolver, module, run_probes(run), false, error);
	if (ok)
		deliver(records, resolver, request, run);
	resolver_free(resolver);
	return ok;
}
