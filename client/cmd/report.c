// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "cmd/commands.h"
#include "cmd/report.h"
#include "cmd/targeting.h"
#include "cmd/viewing.h"
#include "cmd/watching.h"
#include "explain/views.h"
#include "model/arguments.h"
#include "output/destination.h"
#include "output/series.h"
#include "probes/switch/switch.h"
#include "source/totals.h"
#include "targets/cgroups.h"
#include "util/io.h"

#define HELP_WIDTH 85

static bool is_watch(const struct options *options)
{
	return options->duration || options->command;
}

/* A view may come first. After -i, the other words are more recordings. */
static bool take_words(struct options *options, const struct view **view, GError **error)
{
	for (size_t i = 0; i < options->words->len; i++) {
		char *word = options->words->pdata[i];
		const struct view *named = parse_view(word, NULL);
		bool exists = g_file_test(word, G_FILE_TEST_EXISTS);

		if (named && !*view)
			*view = named;
		else if (named && !(exists && options->inputs->len))
			return fail_usage(
				error,
				"%s and %s are both views; name one, or none for all that there is",
				(*view)->name, named->name);
		else if (!*view && !exists && !strpbrk(word, "./") && view_meant_by(word))
			return parse_view(word, error);
		else if (options->inputs->len && (i >= options->words_before_input || *view))
			g_ptr_array_add(options->inputs, word);
		else if (*view || g_file_test(word, G_FILE_TEST_IS_REGULAR))
			return fail_usage(
				error,
				"report does not take '%s'; put -i before a recording, and -- before a command",
				word);
		else
			return parse_view(word, error);
	}
	return true;
}

static bool check_inputs(const struct options *options, GError **error)
{
	char **inputs = (char **)options->inputs->pdata;

	for (size_t i = 0; i < options->inputs->len; i++) {
		if (!is_stdout(options->output) && is_same_input(inputs[i], options->output))
			return fail_usage(
				error, "-o would overwrite the recording %s; choose another name",
				inputs[i]);
		for (size_t j = 0; j < i; j++) {
			if (is_same_input(inputs[j], inputs[i]))
				return fail_usage(
					error,
					"%s and %s are the same recording, which would double every number; give it once",
					inputs[j], inputs[i]);
		}
	}
	return true;
}

static bool check_sources(struct options *options, GError **error)
{
	options->query.from_totals = !is_watch(options) && !options->inputs->len;
	options->query.several_runs = options->inputs->len > 1;
	if (options->inputs->len && options->watch_option)
		return fail_usage(error, "--%s is for a watch, and -i reads a recording; drop one",
				  options->watch_option);
	if (options->inputs->len && options->command)
		return fail_usage(error,
				  "-- CMD starts a watch, and -i reads a recording; drop one");
	if (options->watch_option && !is_watch(options) && options->format->form == FORM_COUNTERS)
		return fail_usage(
			error,
			"--%s is for a watch, which makes no Prometheus counters; leave it out, and arm the probes with set-rate",
			options->watch_option);
	if (options->watch_option && !is_watch(options))
		return fail_usage(error, "--%s is for a watch; add %s-- CMD", options->watch_option,
				  options->preload ? "" : "-d SECS or ");
	if ((options->query.worst || options->query.histogram) && options->query.from_totals)
		return fail_usage(
			error,
			"the totals keep no single events; give %s with -d SECS, -- CMD or -i",
			options->query.worst ? "--worst" : "--histogram");
	return check_inputs(options, error);
}

static bool read_from_totals(struct report *report, uint64_t *reset_time, GError **error)
{
	const struct filter *filter = &report->query->filter;
	bool has_ids = filter_has_ids(filter);
	struct totals_request request = {
		.probes = report_probes(report),
		.by_address =
			report_has_key(report, KEY_ADDRESS) ||
			(has_ids && (filter_keys(filter) & (BIT(KEY_ADDRESS) | BIT(KEY_LOCK)))),
		.by_pid = report_has_key(report, KEY_PROCESS) ||
			  (has_ids && (filter_keys(filter) & BIT(KEY_PROCESS))),
		.by_cgroup = report_uses_cgroups(report),
		.reset_time = reset_time,
		.take_total = report_take_total,
		.events = { report_take, report },
	};

	if ((report_has_key(report, KEY_CGROUP) || (filter_keys(filter) & BIT(KEY_CGROUP))) &&
	    !cgroups_check_version(error))
		return false;
	return read_totals(&request, &report->source, error) &&
	       check_captured(report->query, &report->source, request.probes, "the totals", error);
}

static uint64_t wanted_probes(const struct report *report)
{
	const struct query *query = report->query;
	uint64_t probes = 0, keys = key_set(&query->by) | filter_keys(&query->filter);

	for (size_t i = 0; i < report->count && report->aggregates[i].view->columns; i++)
		probes |= view_wanted_probes(report->aggregates[i].view, keys, query->sort);
	return probes;
}

static uint64_t probes_to_arm(const struct report *report, const struct options *options)
{
	const struct view *first = report->aggregates[0].view;
	uint64_t given = options->request.probes;

	if (first == &stalls_view)
		return given | STALL_PROBES;
	if (options->format->form == FORM_EVENTS)
		return given ?: first->probes == ALL_PROBES ? STALL_PROBES : first->probes;
	return given ? given | (wanted_probes(report) & costly_probes()) |
			       report_borrowed_probes(report) :
		       wanted_probes(report);
}

static bool check_allocators(const struct options *options, uint64_t probes, GError **error)
{
	const struct filter *filter = &options->query.filter;
	const char *pattern = filter_task_pattern(filter);

	if (!pattern || probe_with_target(probes, TARGET_ALLOCATORS) < 0 ||
	    (filter->given & TASK_FILTERS) || (options->command && !options->whole_system))
		return true;
	return fail_usage(
		error,
		"the malloc probe has the module choose its processes, and that knows no pattern such as '%s'; give whole names or --pid",
		pattern);
}

static bool read_from_watch(struct report *report, const struct options *options, GError **error)
{
	g_autoptr(naming_t) naming = naming_for_report(report, options->debug_files);
	struct watch_plan plan = {
		.request.probes = probes_to_arm(report, options),
		.sees_all = report->aggregates[0].view == &stalls_view,
		.spare_stdout = !options->format->for_people && is_stdout(options->output),
		.sink = { naming_take, naming },
	};

	if (!(plan.request.probes & report_probes(report)))
		return fail_usage(error,
				  "none of the probes in --probe feeds this view; leave it out");
	if (!check_allocators(options, plan.request.probes, error) ||
	    !watch_with_options(options, &plan, &report->source, error))
		return false;
	filter_meet_running_tasks(&report->query->filter);
	naming_finish(naming, &report->source);
	return true;
}

static bool read_sources(struct report *report, const struct options *options, uint64_t *reset_time,
			 GError **error)
{
	g_autofree char *scope = describe_scope(options);

	for (size_t i = 0; i < options->inputs->len; i++) {
		if (!read_recording(report, options->inputs->pdata[i], options->debug_files, error))
			return false;
	}
	if (!options->inputs->len) {
		if (!(is_watch(options) ? read_from_watch(report, options, error) :
					  read_from_totals(report, reset_time, error)))
			return false;
		report_end_source(report);
	}
	run_add_scope(&report->document.run, scope);
	return true;
}

/* What a recording holds is known only once it has been read, and what is armed likewise. */
static uint64_t possible_probes(const struct options *options)
{
	if (options->inputs->len || options->format->form == FORM_COUNTERS)
		return ALL_PROBES;
	return options->request.probes ?: SAMPTRACE_DEFAULT_PROBES;
}

/* Counters choose their own rows, from all that there are. */
static struct series *start_series(struct options *options)
{
	g_autofree char *scope = describe_scope(options);
	uint32_t top = options->query.top;

	if (options->format->form != FORM_COUNTERS)
		return NULL;
	options->query.top = 0;
	return series_new(options->query.from_totals ? SERIES_DIRECTORY : NULL, scope, top);
}

static bool make_report(struct report *report, struct options *options, GError **error)
{
	bool one_view = options->format->form == FORM_PROFILE;
	g_autoptr(series_t) series = start_series(options);
	uint64_t reset_time = 0;

	if (one_view && !options->inputs->len)
		keep_one_view(report, options, ALL_PROBES);
	if (!read_sources(report, options, &reset_time, error))
		return false;
	if (one_view && options->inputs->len)
		keep_one_view(report, options, run_probes(&report->document.run));
	report_finish(report, possible_probes(options) == ALL_PROBES);
	filter_warn_of_unmatched(&options->query.filter, &report->document.run);
	if (series)
		series_steady(series, reset_time, &report->document);
	report->document.is_wide = options->query.wide;
	warn_of_omissions(&report->document, options->format);
	print_warnings(&report->document.run);
	return output_write(options->output, options->format, &report->document, error);
}

/* A page has the chains too, if its source can have what they take. */
static void add_stalls(struct report *report, const struct options *options,
		       const struct view *view)
{
	if (options->format->form == FORM_PAGE && !options->query.from_totals &&
	    (!view || (view->columns && view->is_idle)) &&
	    (options->inputs->len || (probes_to_arm(report, options) & page_stalls_view.probes)))
		report_add_view(report, &page_stalls_view);
}

bool report_on(struct options *options, const struct view *view, GError **error)
{
	struct companions companions = { 0 };
	struct report report;
	uint64_t probes;
	bool ok;

	if (!complete_query(options, error) || !check_sources(options, error) ||
	    !check_format(options, error))
		return false;
	probes = possible_probes(options);
	shape_query(options);
	if (options->format->form == FORM_EVENTS)
		view = timeline_view(view && view != &stalls_view ?
					     view_wanted_probes(view, 0, NULL) :
					     ALL_PROBES);
	ok = report_init(&report, view, probes, &options->query, error) &&
	     check_measure(&report, options->format, error) &&
	     (view == &stalls_view ||
	      companions_init(&companions, &report, view, probes, options->format, error));
	if (ok)
		add_stalls(&report, options, view);
	ok = ok && output_check(options->output, error) && make_report(&report, options, error);
	companions_clear(&companions);
	report_clear(&report);
	return ok;
}

static bool run(struct options *options, GError **error)
{
	const struct view *view = NULL;

	return take_words(options, &view, error) && report_on(options, view, error);
}

/* Returns the column that it ends in. */
static int print_keys(const struct key_list *list, int column)
{
	for (size_t i = 0; i < list->count; i++) {
		const char *name = key_kinds[list->keys[i]].name;

		if (column + strlen(name) + strlen(" ,") > HELP_WIDTH)
			column = printf("\n%13s", "") - 1;
		column += printf(" %s%s", name, i + 1 < list->count ? "," : "");
	}
	return column;
}

static void print_views(void)
{
	puts("Views and their keys; those after the bar need a watch or a recording:");
	for (size_t i = 0; i < view_count; i++) {
		int column = print_keys(&views[i]->total_keys, printf("  %-11s", views[i]->name));

		if (views[i]->target_key)
			column += printf(", " ARGUMENT_PREFIX "NAME");
		print_keys(&views[i]->event_keys, column + printf(" |"));
		putchar('\n');
	}
	putchar('\n');
}

const struct command report_command = {
	.name = "report",
	.summary = "show the totals, a watch or recordings",
	.usage = " [VIEW] [OPTION...] [-d SECS | -i FILE... | -- CMD...]",
	.print_lists = print_views,
	.help = "'~' marks an estimate, and '±' or '..' its 95% interval.\n\n"
		"Examples:\n"
		"  samptrace-ctl report\n"
		"  samptrace-ctl report locks --by lock,caller --sort contended_pct\n"
		"  samptrace-ctl report locks --lock mmap_lock --by stack -d 10\n"
		"  samptrace-ctl report switches --only cause=futex --not comm='java*' -d 10\n"
		"  samptrace-ctl report mmap --rate 1 --json -- ./server\n"
		"  samptrace-ctl report --probe tracepoint:skb:kfree_skb --by arg:reason -d 10\n"
		"  samptrace-ctl report -d 10 -o report.html\n",
	.option_groups = OPTIONS_VIEW | OPTIONS_INPUT | OPTIONS_TASKS | OPTIONS_WATCH |
			 OPTIONS_CAPTURE | OPTIONS_NAMES | OPTIONS_OUTPUT | OPTIONS_JSON,
	.max_words = UINT_MAX,
	.run = run,
};
