// SPDX-License-Identifier: GPL-2.0
#include "cmd/watching.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cmd/obstacles.h"
#include "cmd/targeting.h"
#include "model/names.h"
#include "output/units.h"
#include "probes/switch/switch.h"
#include "targets/allocators.h"
#include "targets/cgroups.h"
#include "targets/preload.h"
#include "util/proc.h"
#include "util/text.h"

#define CLEAR_LINE "\r\033[K"

/* The cursor goes back to the start, so that a command's output writes over the line. */
static void show_progress(const struct run *run)
{
	g_autofree char *records = format_count((double)run->records);
	g_autofree char *lost = format_count((double)run_lost(run));

	fprintf(stderr, CLEAR_LINE "Watching: %.0f s, %s records, %s lost; Ctrl-C ends it\r",
		(double)run->duration / 1e9, records, lost);
}

/* The rest of the line of /proc/PID/FILE that starts with @prefix. */
static uint32_t proc_line(uint32_t pid, const char *file, const char *prefix)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, file), *text = NULL;
	const char *line;

	if (!g_file_get_contents(path, &text, NULL, NULL))
		return 0;
	line = strstr(text, prefix);
	return line ? string_id_len(line + strlen(prefix), strcspn(line + strlen(prefix), "\n")) :
		      0;
}

/* The command has not begun yet. */
static GArray *list_chosen(const void *context)
{
	struct filter filter = *(const struct filter *)context;
	GArray *ids = filter.numbers[FILTER_TID] ?: filter.numbers[FILTER_PID];
	g_autoptr(GArray) pids = NULL;
	GArray *chosen;

	if (ids)
		return g_array_ref(ids);
	chosen = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	pids = filter.given & TASK_FILTERS ? list_pids("/proc") : NULL;
	for (size_t i = 0; pids && i < pids->len; i++) {
		struct task task = { g_array_index(pids, uint32_t, i) };

		task.comm = proc_line(task.pid, "comm", "");
		task.cgroup = proc_line(task.pid, "cgroup", "0::");
		if (filter_matches_task(&filter, task_id(&task)))
			g_array_append_val(chosen, task.pid);
	}
	return chosen;
}

/* Of the processes that @options choose; an error if they choose none. */
static bool follow_allocators(const char *probe, const struct options *options,
			      struct watch_plan *plan, GError **error)
{
	const struct filter *filter = &options->query.filter;
	g_autofree char *library = NULL;

	if (!(filter->given & TASK_FILTERS) && (!options->command || options->whole_system))
		return fail_usage(
			error,
			"the %s probe slows every call, so it needs chosen processes; give --pid, --comm, --cgroup or -- CMD",
			probe);
	if (options->preload) {
		library = preload_find(error);
		if (!library)
			return false;
		plan->environment = preload_environment(library);
	}
	plan->follower = follower_new(list_chosen, filter, library, &plan->request, error);
	if (plan->follower && !library)
		complain(
			"note: the %s probe traps every allocator call of the chosen processes, sampled or not, at " ALLOCATOR_COST
			"%s",
			probe,
			options->command ? "; --preload does not" :
					   "; -- CMD with --preload does not");
	return plan->follower;
}

static bool check_preload(const struct options *options, bool has_allocators, GError **error)
{
	if (options->preload && !options->command)
		return fail_usage(
			error,
			"--preload cannot enter a process that is running; start it with -- CMD, or leave the option out");
	return !options->preload || has_allocators ||
	       fail_usage(
		       error,
		       "--preload is for the malloc probe; add --probe malloc, or name the malloc or the memory view");
}

static bool check_tasks(const struct filter *filter, GError **error)
{
	for (enum filter_kind kind = FILTER_PID; kind <= FILTER_CGROUP; kind++) {
		if (!(filter->given & BIT(kind)))
			continue;
		if (filter->texts[kind]->len > SAMPTRACE_MAX_FILTERS)
			return fail_usage(error, "%s has %u values; a watch takes up to %d",
					  filter_infos[kind].option, filter->texts[kind]->len,
					  SAMPTRACE_MAX_FILTERS);
		for (size_t i = 0; i < filter->numbers[kind]->len; i++) {
			pid_t id = g_array_index(filter->numbers[kind], pid_t, i);

			if (kill(id, 0) && errno == ESRCH)
				return fail(error, "there is no task %d; check %s against ps", id,
					    filter_infos[kind].option);
		}
	}
	return true;
}

static bool find_cgroups(const GPtrArray *paths, GArray *ids, GError **error)
{
	for (size_t i = 0; paths && i < paths->len; i++) {
		uint64_t id;

		if (!cgroup_id(paths->pdata[i], &id, error))
			return false;
		g_array_append_val(ids, id);
	}
	return true;
}

static bool has_user_stacks(uint64_t probes)
{
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		if ((probes & BIT(id)) && probe_table[id]->user_stacks)
			return true;
	}
	return false;
}

static bool fit_to_kernel(const struct options *options, uint64_t *probes, struct run *run,
			  GError **error)
{
	struct asked_for asked = { options->named_probes, options->request.probes };
	g_autoptr(module_t) module = module_open(error);
	struct module_status status;

	return module && module_status(module, &status, error) &&
	       avoid_obstacles(&status, probes, asked, run, error);
}

static bool check_named(struct watch_request request, uint64_t probes, GError **error)
{
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		const struct probe *probe = probe_table[id];

		if ((probes & BIT(id)) && takes_names(probe) && !(*names_for(&request, probe))->len)
			return fail_usage(error, "no %s is named; add --probe %s:NAME",
					  key_kinds[probe->view->target_key].name, probe_names[id]);
	}
	return true;
}

bool watch_with_options(const struct options *options, struct watch_plan *plan, struct run *run,
			GError **error)
{
	g_autoptr(GArray) cgroups = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(struct samptrace_target));
	const struct filter *filter = &options->query.filter;
	int of_allocators = probe_with_target(plan->request.probes, TARGET_ALLOCATORS);
	struct watch_plan full = *plan;
	bool ok;

	if (options->command && options->duration)
		return fail_usage(
			error,
			"-d and -- CMD both say when to end; drop one, or run 'timeout SECS CMD'");
	if (!check_preload(options, of_allocators >= 0, error) ||
	    !check_named(options->request, plan->request.probes, error) ||
	    ((key_set(&options->query.by) & BIT(KEY_CGROUP)) && !cgroups_check_version(error)) ||
	    !make_targets(options, false, targets, error) || !check_tasks(filter, error) ||
	    !find_cgroups(filter->texts[FILTER_CGROUP], cgroups, error))
		return false;

	full.request = options->request;
	full.request.probes = with_needed_probes(plan->request.probes);
	if (!plan->sees_all) {
		full.request.pids = filter->numbers[FILTER_PID];
		full.request.tids = filter->numbers[FILTER_TID];
		full.request.comms = filter->texts[FILTER_COMM];
		full.request.cgroups = cgroups;
	}
	/* A chain has to have every step of a stall, and those are shorter than it is. */
	if (!full.request.slow && (full.request.probes & CHAIN_PROBES) == CHAIN_PROBES)
		full.request.slow = STALL_SLOW_NS;
	full.request.targets = targets;
	full.queue_size = options->queue_size;
	full.duration = options->duration;
	full.command = options->command;
	full.whole_system = options->whole_system;
	full.progress = !plan->controls && isatty(STDERR_FILENO) ? show_progress : NULL;

	ok = of_allocators < 0 ||
	     follow_allocators(probe_names[of_allocators], options, &full, error);
	ok = ok && fit_to_kernel(options, &full.request.probes, run, error);
	if (!has_user_stacks(full.request.probes))
		full.request.user_stack_size = 0;
	ok = ok && watch(&full, run, error);
	g_clear_pointer(&full.follower, follower_free);
	g_strfreev(full.environment);
	if (full.progress && run->cpus)
		fputs(CLEAR_LINE, stderr);
	return ok;
}

void print_warnings(const struct run *run)
{
	g_autofree char *note = run_note(run);

	if (note)
		complain("note: %s", note);
	for (size_t i = 0; run->warnings && i < run->warnings->len; i++)
		complain("warning: %s", (const char *)run->warnings->pdata[i]);
}
