// SPDX-License-Identifier: GPL-2.0
#include "cmd/malloc_targets.h"

#include <string.h>

#include "model/names.h"
#include "model/vocabulary.h"
#include "util/parse.h"
#include "util/text.h"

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

static void add_matching_processes(const struct filter *given, struct allocators *allocators)
{
	g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
	struct filter filter = *given;
	const char *name;

	while (proc && (name = g_dir_read_name(proc))) {
		struct task task = { 0 };

		if (!parse_number("", name, 1, INT32_MAX, &task.pid, NULL))
			continue;
		task.comm = proc_line(task.pid, "comm", "");
		task.cgroup = proc_line(task.pid, "cgroup", "0::");
		if (filter_matches_task(&filter, task_id(&task)))
			allocators_add_process(allocators, task.pid);
	}
}

bool find_malloc_targets(const struct options *options, struct allocators *allocators,
			 GError **error)
{
	const struct filter *filter = &options->query.filter;
	const GArray *ids = filter->numbers[FILTER_TID] ?: filter->numbers[FILTER_PID];

	if (!(filter->given & TASK_FILTERS) && (!options->command || options->whole_system))
		return fail_usage(
			error,
			"the malloc probe slows every call, so it needs chosen processes; give --pid, --comm, --cgroup or -- CMD");
	allocators_init(allocators);
	if (options->command)
		allocators_add_program(allocators, options->command[0]);
	for (size_t i = 0; ids && i < ids->len; i++)
		allocators_add_process(allocators, g_array_index(ids, uint32_t, i));
	if (!ids && (filter->given & TASK_FILTERS))
		add_matching_processes(filter, allocators);

	if (allocators->functions->len > SAMPTRACE_MAX_ALLOCATORS)
		return fail(
			error,
			"those processes have %u allocator functions, over the limit of %d; choose fewer",
			allocators->functions->len, SAMPTRACE_MAX_ALLOCATORS);
	complain(
		"note: the malloc probe traps every allocator call of the chosen processes, sampled or not, at " MALLOC_COST);
	return true;
}
