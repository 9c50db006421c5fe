// SPDX-License-Identifier: GPL-2.0
#include "cmd/watching.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cmd/malloc_targets.h"
#include "model/vocabulary.h"
#include "output/units.h"
#include "symbols/cgroups.h"
#include "symbols/functions.h"
#include "util/text.h"

#define PROBES_WITH_USER_STACKS                                                                  \
	(BIT(SAMPTRACE_PROBE_MMAP) | BIT(SAMPTRACE_PROBE_MALLOC) | BIT(SAMPTRACE_PROBE_SWITCH) | \
	 BIT(SAMPTRACE_PROBE_SYSCALL))

#define CLEAR_LINE "\r\033[K"

/* Stands between the watch and the command's own sink, to add the progress line. */
struct progress {
	const struct watch_plan *plan;
	bool shown;
};

static void pass_event(void *context, const struct event *event)
{
	const struct event_sink *sink = &((struct progress *)context)->plan->sink;

	sink->take(sink->context, event);
}

static bool show_progress(void *context, const struct run *run, GError **error)
{
	const struct progress *progress = context;
	const struct watch_plan *plan = progress->plan;
	g_autofree char *records = format_count((double)run->records);
	g_autofree char *lost = format_count((double)run_lost(run));

	/* The cursor goes back to the start, so that a command's output writes over the line. */
	if (progress->shown)
		fprintf(stderr,
			CLEAR_LINE "Watching: %.0f s, %s records, %s lost; Ctrl-C ends it\r",
			(double)run->duration / 1e9, records, lost);
	return !plan->tick || plan->tick(plan->sink.context, run, error);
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

bool watch_with_options(const struct options *options, struct watch_plan *plan, struct run *run,
			GError **error)
{
	g_autoptr(GArray) cgroups = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct progress progress = { plan, !plan->controls && isatty(STDERR_FILENO) };
	const struct filter *filter = &options->query.filter;
	struct allocators allocators = { 0 };
	struct watch_plan full = *plan;
	bool ok;

	if (options->command && options->duration)
		return fail_usage(
			error,
			"-d and -- CMD both say when to end; drop one, or run 'timeout SECS CMD'");
	if ((plan->request.probes & BIT(SAMPTRACE_PROBE_FUNC)) && !options->functions->len)
		return fail_usage(error, "no function is named; add --probe func:NAME");
	if (!check_functions(options->functions, KALLSYMS, error) || !check_tasks(filter, error) ||
	    !find_cgroups(filter->texts[FILTER_CGROUP], cgroups, error))
		return false;

	full.request.probes = with_needed_probes(plan->request.probes);
	full.request.rate = options->rate;
	full.request.buffer_size = options->buffer_size;
	full.request.sample_stacks = options->sample_stacks;
	if (full.request.probes & PROBES_WITH_USER_STACKS)
		full.request.user_stack_size = options->user_stack_size;
	full.request.pids = filter->numbers[FILTER_PID];
	full.request.tids = filter->numbers[FILTER_TID];
	full.request.comms = filter->texts[FILTER_COMM];
	full.request.cgroups = cgroups;
	full.request.functions = options->functions;
	full.duration = options->duration;
	full.command = options->command;
	full.whole_system = options->whole_system;
	full.sink = (struct event_sink){ pass_event, &progress };
	full.tick = show_progress;

	ok = !(full.request.probes & BIT(SAMPTRACE_PROBE_MALLOC)) ||
	     find_malloc_targets(options, &allocators, error);
	full.request.allocators = allocators.functions;
	ok = ok && watch(&full, run, error);
	allocators_clear(&allocators);
	if (progress.shown && run->cpus)
		fputs(CLEAR_LINE, stderr);
	return ok;
}

char *describe_scope(const struct options *options)
{
	GString *scope = g_string_new(NULL);

	filter_describe(&options->query.filter, scope);
	if (options->command && !options->whole_system)
		g_string_append_printf(scope, "%s-- %s", scope->len ? " " : "",
				       options->command[0]);
	if (scope->len)
		g_string_prepend(scope, "only ");
	return g_string_free(scope, !scope->len);
}

void print_warnings(const struct run *run)
{
	for (size_t i = 0; run->warnings && i < run->warnings->len; i++)
		complain("warning: %s", (const char *)run->warnings->pdata[i]);
}
