// SPDX-License-Identifier: GPL-2.0
#include "analysis/report.h"
#include "cmd/commands.h"
#include "cmd/watching.h"
#include "model/vocabulary.h"
#include "output/destination.h"
#include "source/totals.h"
#include "util/parse.h"

#define DEFAULT_TOP 20

static bool is_watch(const struct options *options)
{
	return options->duration || options->command;
}

static bool choose_view(struct options *options, const struct view **view, GError **error)
{
	const char *names[VIEWS];
	int choice;

	for (size_t i = 0; i < VIEWS; i++)
		names[i] = views[i]->name;
	if (!options->words->len)
		return true;
	choice = parse_name("view", options->words->pdata[0], names, VIEWS, error);
	if (choice < 0)
		return false;
	*view = views[choice];
	return options->words->len == 1 ||
	       fail_usage(error,
			  "report takes one view, so not '%s' too; put '--' before a command",
			  (char *)options->words->pdata[1]);
}

static bool complete_query(struct options *options, GError **error)
{
	struct query *query = &options->query;

	query->from_totals = !is_watch(options);
	query->for_people = options->format->for_people;
	if (query->top == TOP_NOT_GIVEN)
		query->top = query->for_people ? DEFAULT_TOP : 0;

	if (options->watch_option && !is_watch(options))
		return fail_usage(error, "--%s is for a watch; add -d SECS or -- CMD",
				  options->watch_option);
	if (query->worst && query->from_totals)
		return fail_usage(
			error,
			"the totals keep no single waits; give --worst with -d SECS, -- CMD or -i");
	if (query->to && query->to <= query->from)
		return fail_usage(error, "--to is not after --from; give a later time");
	return true;
}

static bool read_from_totals(struct report *report, GError **error)
{
	uint32_t filters = report->query->filter.given;
	struct totals_request request = {
		.probes = report_probes(report),
		.by_address = report_has_key(report, KEY_ADDRESS),
		.by_pid = report_has_key(report, KEY_PROCESS) || (filters & BIT(FILTER_PID)),
		.take_total = report_take_total,
		.events = { report_take, report },
	};

	return read_totals(&request, &report->source, error);
}

static bool read_from_watch(struct report *report, const struct options *options, GError **error)
{
	struct watch_plan plan = {
		.request.probes = options->probes ?: report_probes(report),
		.spare_stdout = !options->format->for_people && is_stdout(options->output),
		.sink = { report_take, report },
	};

	if (!(plan.request.probes & report_probes(report)))
		return fail_usage(error,
				  "none of the probes in --probe feeds this view; leave it out");
	return watch_with_options(options, &plan, &report->source, error);
}

static bool read_source(struct report *report, const struct options *options, GError **error)
{
	if (!(is_watch(options) ? read_from_watch(report, options, error) :
				  read_from_totals(report, error)))
		return false;
	report->source.scope = describe_scope(options);
	report_end_source(report);
	return true;
}

static bool run(struct options *options, GError **error)
{
	const struct view *view = NULL;
	struct report report;
	bool ok;

	if (!choose_view(options, &view, error) || !complete_query(options, error))
		return false;
	ok = report_init(&report, view, options->probes ?: SAMPTRACE_DEFAULT_PROBES,
			 &options->query, error) &&
	     destination_check(options->output, error) && read_source(&report, options, error);
	if (ok) {
		report_finish(&report, false);
		print_warnings(&report.document.run);
		ok = destination_write(options->output, options->format, &report.document, error);
	}
	report_clear(&report);
	return ok;
}

const struct command report_command = {
	.name = "report",
	.summary = "show the totals, or watch for a while and show that",
	.usage = " [VIEW] [OPTION...] [-d SECS | -- CMD...]",
	.help = "Views and their keys; those after the bar need a watch or a recording:\n"
		"  locks     lock, type, address, caller, cpu, host | stack, thread, process, cgroup\n"
		"  mmap      process, syscall, cpu, host | stack, caller, thread, cgroup, type, errno\n\n"
		"'~' marks an estimate, and '±' or '..' its 95% interval.\n\n"
		"Examples:\n"
		"  samptrace-ctl report\n"
		"  samptrace-ctl report locks --by lock,caller --sort contended_pct\n"
		"  samptrace-ctl report locks --lock mmap_lock --by stack -d 10\n"
		"  samptrace-ctl report mmap --rate 1 --json -- ./server\n",
	.option_groups =
		OPTIONS_VIEW | OPTIONS_TASKS | OPTIONS_WATCH | OPTIONS_OUTPUT | OPTIONS_JSON,
	.max_words = UINT_MAX,
	.run = run,
};
