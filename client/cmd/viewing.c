// SPDX-License-Identifier: GPL-2.0
#include "cmd/viewing.h"

#include <string.h>
#include <unistd.h>

#include "cmd/targeting.h"
#include "output/destination.h"
#include "recording/recording.h"
#include "util/parse.h"

#define DEFAULT_TOP 20
#define DEFAULT_LEADERS 100

const struct view *parse_view(const char *name, GError **error)
{
	const char *names[MAX_VIEWS];
	int choice;

	for (size_t i = 0; i < view_count; i++)
		names[i] = views[i]->name;
	choice = parse_name("view", name, names, view_count, error);
	return choice < 0 ? NULL : views[choice];
}

static bool runs_itself(char **command)
{
	while (command && *command && !strstr(*command, OWN_PROGRAM))
		command++;
	return command && *command;
}

bool complete_query(struct options *options, GError **error)
{
	struct query *query = &options->query;

	query->for_page = options->format->form == FORM_PAGE;
	query->for_people = options->format->for_people || query->for_page;
	query->for_heap_profile = options->format == &pprof_format;
	query->with_own |= runs_itself(options->command);
	if (query->top == TOP_NOT_GIVEN && query->for_page)
		query->top = DEFAULT_PAGE_ROWS;
	if (query->top == TOP_NOT_GIVEN && options->format->form == FORM_COUNTERS)
		query->top = DEFAULT_LEADERS;
	if (query->top == TOP_NOT_GIVEN)
		query->top = options->format->for_people ? DEFAULT_TOP : 0;
	/* With one argument, that is what a histogram must be of. */
	if (query->histogram && !query->sum && !query->latency &&
	    __builtin_popcountll(query->captured) == 1)
		query->sum = __builtin_ctzll(query->captured);
	if (query->to && query->to <= query->from)
		return fail_usage(error, "--to is not after --from; give a later time");
	return true;
}

/* --caller is left out of it: that can hardly match an offset, which must not be silent. */
static enum shown shown_by_report(void *context, const struct event *event)
{
	struct report *report = context;

	if (!((report_probes(report) | report_borrowed_probes(report)) &
	      event_kinds[event->kind].probes) ||
	    !filter_matches_task(&report->query->filter, event->task))
		return SHOWN_NOTHING;
	for (; report; report = report->companion)
		if (report_has_key(report, KEY_STACK))
			return SHOWN_STACK;
	return SHOWN_CALLER;
}

struct naming *naming_for_report(struct report *report, struct user_store *debug_files)
{
	return naming_new(&(struct naming_plan){ NAMING_TO_REPORT,
						 debug_files,
						 &report->source,
						 { report_take, report },
						 shown_by_report });
}

bool read_recording(struct report *report, const char *path, struct user_store *debug_files,
		    GError **error)
{
	g_autoptr(naming_t) naming = naming_for_report(report, debug_files);

	if (!recording_read(path, &report->source, &(struct event_sink){ naming_take, naming },
			    error) ||
	    !check_captured(report->query, &report->source, report_probes(report), path, error))
		return false;
	naming_finish(naming, &report->source);
	report_end_source(report);
	return true;
}

#define PAGE_HISTOGRAMS 6

static bool check_counters(const struct options *options, GError **error)
{
	const struct query *query = &options->query;

	if (options->duration || options->command)
		return fail_usage(
			error,
			"each watch starts from zero, so it makes no Prometheus counters; arm the probes with set-rate, and leave out -d and -- CMD");
	if (query->by.count || query->interval || query->sort)
		return fail_usage(
			error,
			"--format prometheus has fixed labels, to keep the series few; drop --by, --interval and --sort, and aggregate in PromQL");
	if (filter_has_ids(&query->filter))
		return fail_usage(
			error,
			"the totals may merge pids and addresses, which would make a counter fall; choose by name, with --comm or --lock");
	return true;
}

static bool check_terminal(const struct options *options, GError **error)
{
	return options->format != &pprof_format || !is_stdout(options->output) ||
	       !isatty(STDOUT_FILENO) ||
	       fail_usage(error, "--format pprof is binary, and this is a terminal; add -o FILE");
}

bool check_format(const struct options *options, GError **error)
{
	const struct query *query = &options->query;
	enum form form = options->format->form;

	if ((form == FORM_PROFILE || form == FORM_COUNTERS) && (query->worst || query->histogram))
		return fail_usage(
			error,
			"--format %s holds sums alone; drop %s, or use --format html or json",
			options->format->name, query->worst ? "--worst" : "--histogram");
	if (form == FORM_EVENTS && query->from_totals)
		return fail_usage(
			error,
			"the totals keep no single events; give --format trace with -d SECS, -- CMD or -i");
	if (form == FORM_EVENTS && query->several_runs)
		return fail_usage(error, "a trace has the times of one recording; give -i one");
	if (form == FORM_EVENTS &&
	    (query->by.count || query->sort || query->interval || query->worst || query->histogram))
		return fail_usage(
			error,
			"--format trace has events and no rows; drop --by, --sort, --interval, --worst and --histogram");
	return check_terminal(options, error) &&
	       (form != FORM_COUNTERS || check_counters(options, error));
}

bool check_measure(const struct report *report, const struct format *format, GError **error)
{
	const char *sort = report->query->sort;

	for (size_t i = 0; format->form == FORM_PROFILE && sort && i < report->count; i++) {
		const struct view *view = report->aggregates[i].view;
		const struct view_column *column = view_find_column(view, sort);

		if (column && !view_column_adds_up(view, column))
			return fail_usage(
				error,
				"--format %s adds up the column of --sort, and a sum of %s means nothing; choose a total, such as %s",
				format->name, column->column.name, view->sort[0]);
	}
	return true;
}

bool check_diff_format(const struct options *options, char **metrics, GError **error)
{
	if (options->format->form == FORM_COUNTERS)
		return fail_usage(
			error,
			"a diff is no counter, so it has no --format prometheus; use --format json or csv");
	if (options->format->form == FORM_EVENTS)
		return fail_usage(
			error,
			"a diff has no events, and so no --format trace; use report -i for each side");
	if (options->format == &folded_format && metrics && metrics[1])
		return fail_usage(
			error,
			"--format folded has room for one metric; give --metric one, or use --format pprof or html");
	return check_terminal(options, error);
}

bool wants_stacks(const struct options *options)
{
	return options->format->form == FORM_PAGE ||
	       (options->format->form == FORM_PROFILE && !options->query.by.count);
}

void shape_query(struct options *options)
{
	struct query *query = &options->query;

	if (options->format->form == FORM_COUNTERS) {
		query->grouping = GROUP_NAMES;
	} else if (options->format->form == FORM_PAGE) {
		query->histogram = !query->from_totals;
		query->histogram_rows = PAGE_HISTOGRAMS;
	} else if (wants_stacks(options)) {
		query->grouping = GROUP_STACKS;
	}
}

struct query companion_query(const struct query *query, enum grouping grouping)
{
	struct query other = *query;

	other.grouping = grouping;
	other.top = other.worst = 0;
	other.interval = 0;
	other.histogram = false;
	return other;
}

static struct query query_by_time(const struct query *query, enum grouping grouping)
{
	struct query other = companion_query(query, grouping);

	other.by_time = true;
	other.interval = query->interval;
	return other;
}

bool companions_init(struct companions *companions, struct report *report, const struct view *view,
		     uint64_t probes, const struct format *format, GError **error)
{
	const struct query *query = report->query;
	struct query *queries = companions->queries;
	size_t count = 0;

	if (format->form == FORM_COUNTERS) {
		queries[count++] = companion_query(query, GROUP_CGROUPS);
		queries[count++] = companion_query(query, GROUP_NAMES_AND_KINDS);
		queries[count++] = companion_query(query, GROUP_KINDS);
	}
	if (format->form == FORM_PAGE)
		queries[count++] = companion_query(query, GROUP_STACKS);
	if (format->form == FORM_PAGE && !query->from_totals)
		queries[count++] = query_by_time(query, GROUP_STACKS);
	/* With --interval, the report has these two itself. */
	if (format->form == FORM_PAGE && !query->from_totals && !query->interval) {
		queries[count++] = query_by_time(query, GROUP_AS_ASKED);
		queries[count++] = companion_query(query, GROUP_TIME);
	}
	for (size_t i = 0; i < count; i++) {
		companions->count++;
		if (!report_init(&companions->reports[i], view, probes, &companions->queries[i],
				 error))
			return false;
		report_add_companion(report, &companions->reports[i]);
	}
	return true;
}

void companions_clear(struct companions *companions)
{
	for (size_t i = 0; i < companions->count; i++)
		report_clear(&companions->reports[i]);
}

static void warn_of_views(struct run *run, const struct format *format,
			  const struct view *const *fed, size_t count)
{
	g_autoptr(GString) others = g_string_new(NULL);

	for (size_t i = 1; i < count; i++)
		g_string_append_printf(others, "%s%s", i > 1 ? ", " : "", fed[i]->name);
	if (count > 1)
		run_warn(
			run,
			"--format %s holds one view, so this is %s without %s; name a VIEW to choose",
			format->name, fed[0]->name, others->str);
}

void keep_one_view(struct report *report, const struct options *options, uint64_t probes)
{
	const struct view *fed[MAX_VIEWS] = {}, *first = NULL;
	const char *sort = options->query.sort;
	size_t count = 0;

	for (size_t i = 0; i < report->count; i++) {
		const struct view *view = report->aggregates[i].view;

		if (sort && !view_find_column(view, sort))
			continue;
		first = first ?: view;
		if (view_is_fed(view, probes))
			fed[count++] = view;
	}
	warn_of_views(&report->document.run, options->format, fed, count);
	report_keep_view(report, count ? fed[0] : first);
}

/* A profile's default measure is that of its first table. */
static void keep_tables(GPtrArray *tables, const char *view, const char *measure, bool alone)
{
	for (size_t i = 0; i < tables->len;) {
		const struct table *table = tables->pdata[i];
		bool in_view = !g_strcmp0(table->view, view);

		if (in_view && !strcmp(table->measure->name, measure))
			g_ptr_array_insert(tables, 0, g_ptr_array_steal_index(tables, i++));
		else if (in_view && !alone)
			i++;
		else
			g_ptr_array_remove_index(tables, i);
	}
}

void keep_one_comparison(struct document *document, const struct diff *diff,
			 const struct format *format)
{
	const struct view *fed[MAX_VIEWS] = {};
	const char *measure = NULL;
	size_t count = 0;

	for (const struct diff_view *view = diff->views; view < diff->views + diff->view_count;
	     view++) {
		if (!view->metric_count || !(view->view->probes & diff->probes))
			continue;
		if (!count)
			measure = diff->request.metrics ? view->metrics[0].about->column :
							  view->view->sort[0];
		fed[count++] = view->view;
	}
	if (!count)
		return;
	warn_of_views(&document->run, format, fed, count);
	keep_tables(document->tables, fed[0]->name, measure, format == &folded_format);
	if (!document->tables->len)
		run_warn(&document->run, "neither side has any %s; choose another with --metric",
			 measure);
}

static void warn_of_waiting(struct run *run, const struct table *table)
{
	int column = table_find_column(table, "wait_ns");
	size_t count = 0;

	for (size_t row = 0; row < table->rows->len; row++)
		count += table_row(table, row)[column].value >= NOTABLE_WAIT_MS * NS_PER_MS;
	if (count)
		run_warn(
			run,
			"%zu%s %s%s of %d ms or more had not ended, and %s not counted here; --format table lists %s",
			count, count == table->rows->len && table->left_out ? " or more" : "",
			table->subject, count == 1 ? "" : "s", NOTABLE_WAIT_MS,
			count == 1 ? "is" : "are", count == 1 ? "it" : "them");
}

static void warn_of_blank(struct run *run, const struct table *table)
{
	int column = table_find_column(table, table->measure->name);

	for (size_t row = 0; row < table->rows->len; row++) {
		if (table_row(table, row)[column].known && table_row(table, row)[column].value)
			return;
	}
	if (table->rows->len)
		run_warn(run, "no row has any %s; choose another column with --sort",
			 table->measure->name);
}

void warn_of_omissions(struct document *document, const struct format *format)
{
	if (format->form != FORM_SHEET && format->form != FORM_PROFILE)
		return;
	for (size_t i = 0; i < document->tables->len; i++) {
		const struct table *table = document->tables->pdata[i];

		if (table->role == ROLE_WAITING && table->subject)
			warn_of_waiting(&document->run, table);
		if (table->role != ROLE_ROWS && table->role != ROLE_STACKS)
			continue;
		if (table->left_out)
			run_warn(
				&document->run,
				"rows of %s past --top are left out, so sums are too low; drop --top for all",
				table->view);
		if (format->form == FORM_PROFILE && !document->is_diff)
			warn_of_blank(&document->run, table);
	}
}
