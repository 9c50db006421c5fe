// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>

#include "cmd/commands.h"
#include "cmd/viewing.h"
#include "cmd/watching.h"
#include "diff/present.h"
#include "output/destination.h"
#include "util/io.h"
#include "util/parse.h"

/* A view may come first. Without --old and --new, the last two words are the recordings. */
static bool take_words(struct options *options, const struct view **view, GError **error)
{
	char **words = (char **)options->words->pdata;
	size_t count = options->words->len;
	size_t files = options->old_files->len || options->new_files->len ? 0 : SIDES;

	if (files && (count < files || (count == files && parse_view(words[0], NULL) &&
					!g_file_test(words[0], G_FILE_TEST_EXISTS))))
		return fail_usage(error, "diff needs two recordings; write diff [VIEW] OLD NEW");
	if (count > files + 1 || (count > files && !parse_view(words[0], NULL) &&
				  g_file_test(words[0], G_FILE_TEST_IS_REGULAR)))
		return fail_usage(
			error,
			"diff cannot tell which side each recording is on; write --old FILE... --new FILE...");
	if (files) {
		g_ptr_array_add(options->old_files, words[count - 2]);
		g_ptr_array_add(options->new_files, words[count - 1]);
	}
	if (!options->old_files->len || !options->new_files->len)
		return fail_usage(error, "one side has no recording; add --%s FILE",
				  options->old_files->len ? "new" : "old");
	if (count > files)
		*view = parse_view(words[0], error);
	return count == files || *view;
}

static bool refuse_unused(const struct query *query, GError **error)
{
	if (query->interval)
		return fail_usage(
			error,
			"diff makes no timeline; drop --interval, or slice with --from and --to");
	if (query->sort)
		return fail_usage(
			error,
			"diff ranks rows by their change; drop --sort, or choose with --metric");
	if (query->wide)
		return fail_usage(error, "diff has no wide form; drop --wide, or add to --metric");
	if (query->worst || query->histogram)
		return fail_usage(
			error, "diff compares sums alone; give --worst and --histogram to report");
	return true;
}

static bool check_files(const GPtrArray *side, const char *output, GError **error)
{
	char **files = (char **)side->pdata;

	for (size_t i = 0; i < side->len; i++) {
		if (!is_stdout(output) && is_same_input(files[i], output))
			return fail_usage(
				error, "-o would overwrite the recording %s; choose another name",
				files[i]);
		for (size_t j = 0; j < i; j++) {
			if (is_same_input(files[j], files[i]))
				return fail_usage(
					error,
					"%s is on one side twice, which would hide run-to-run variation; give it once",
					files[i]);
		}
	}
	return true;
}

static bool check_sides(const struct options *options, GError **error)
{
	if (g_ptr_array_find_with_equal_func(options->old_files, "-", g_str_equal, NULL) &&
	    g_ptr_array_find_with_equal_func(options->new_files, "-", g_str_equal, NULL))
		return fail_usage(error,
				  "standard input can be only one side; name a file for the other");
	return check_files(options->old_files, options->output, error) &&
	       check_files(options->new_files, options->output, error);
}

static bool parse_threshold(const struct options *options, double *percent, GError **error)
{
	const char *text = options->threshold;
	char *end;

	if (!text)
		return true;
	if (!options->check)
		return fail_usage(error, "--threshold is for --check; add that, or drop this");
	*percent = g_ascii_strtod(text, &end);
	if (end == text || (*end && strcmp(end, "%")) || !isfinite(*percent) || *percent < 0)
		return fail_usage(
			error, "--threshold cannot be '%s'; give a percentage, as in 10 or 2.5%%",
			text);
	return true;
}

/* A profile adds its rows up. */
static bool check_metrics_add_up(const struct diff *diff, const struct format *format,
				 GError **error)
{
	for (size_t i = 0; format->form == FORM_PROFILE && i < diff->metric_count; i++) {
		if (diff->metrics[i].part)
			return fail_usage(
				error,
				"--format %s adds rows up, and a sum of %s means nothing; choose a total, or another format",
				format->name, metric_name(&diff->metrics[i]));
	}
	return true;
}

/* A name may have colons of its own, as a tracepoint's has. */
static bool parse_per(const struct options *options, struct work *work, GError **error)
{
	const char *colon = strchr(options->per, ':');
	g_autofree char *view_name = g_strndup(options->per, strcspn(options->per, ":"));
	g_autoptr(GError) unknown = NULL;
	const struct view *view = parse_view(view_name, &unknown);

	if (options->totals)
		return fail_usage(error, "--per and --totals both say what to divide by; drop one");
	if (!view)
		return fail_usage(error, "--per takes VIEW[:NAME], as in syscalls:accept4: %s",
				  unknown->message);
	if (colon && !colon[1])
		return fail_usage(error,
				  "--per %s has no name after its colon; add one, or drop that",
				  options->per);
	return work_init(work, view, colon ? colon + 1 : NULL, &options->query, error);
}

/* @graph, here and below, is a second comparison by stack, or NULL. --check never looks at it. */
static bool read_side(struct diff *diff, struct diff *graph, enum side side,
		      const struct options *options, GError **error)
{
	const GPtrArray *files = side == OLD ? options->old_files : options->new_files;
	struct work *work = diff->request.work;

	for (size_t i = 0; i < files->len; i++) {
		const char *path = files->pdata[i];

		if (!diff_begin(diff, error) || (graph && !diff_begin(graph, error)))
			return false;
		if (graph)
			report_add_companion(&diff->report, &graph->report);
		if ((work && !work_begin(work, &diff->report, error)) ||
		    !read_recording(&diff->report, path, options->debug_files, error) ||
		    (work && !work_end(work, path, error)) || !diff_end(diff, side, path, error) ||
		    (graph && !diff_end(graph, side, path, error)))
			return false;
	}
	return true;
}

/* pprof holds whole numbers, and most amounts are less than 1 for a unit of work. */
static void scale_to_new_work(struct document *document, const struct diff *diff)
{
	double units = diff->exposures[NEW].amount / diff->runs[NEW];

	for (size_t i = 0; i < document->tables->len; i++) {
		const struct table *table = document->tables->pdata[i];
		int old = table_find_column(table, "old"), new = table_find_column(table, "new");

		for (size_t row = 0; row < table->rows->len && !table->measure->is_level; row++) {
			struct cell *cells = table->rows->pdata[row];

			cells[old].value *= units;
			cells[new].value *= units;
		}
	}
	run_warn(&document->run, "both sides are scaled to %.0f of %s, as in a new recording",
		 units, diff->request.work->label);
}

static bool write_diff(const struct diff *diff, const struct diff *graph,
		       const struct options *options, GError **error)
{
	enum form form = options->format->form;
	g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(table_free);
	g_autofree char *heading = diff_heading(diff), *scope = describe_scope(options);
	struct document document = { .tables = tables, .heading = heading, .is_diff = true };
	bool ok;

	diff_summarize(diff, &document.run);
	run_add_scope(&document.run, scope);
	if (!options->totals && !options->per)
		document.diff_seconds = diff_seconds(diff, NEW);
	if (!graph || form == FORM_PAGE)
		diff_tabulate(diff, tables);
	if (graph)
		diff_tabulate(graph, tables);
	if (form == FORM_PROFILE)
		keep_one_comparison(&document, diff, options->format);
	if (options->format == &pprof_format && options->per)
		scale_to_new_work(&document, diff);
	if (options->format == &json_format) {
		diff_tabulate_growth(diff, tables);
		g_ptr_array_add(tables, diff_recordings_table(diff));
	}
	warn_of_omissions(&document, options->format);
	print_warnings(&document.run);
	ok = output_write(options->output, options->format, &document, error);
	run_clear(&document.run);
	return ok;
}

static bool compare(struct diff *diff, struct diff *graph, const struct options *options,
		    GError **error)
{
	return output_check(options->output, error) &&
	       read_side(diff, graph, OLD, options, error) &&
	       read_side(diff, graph, NEW, options, error) && diff_compare(diff, error) &&
	       (!graph || diff_compare(graph, error)) && write_diff(diff, graph, options, error);
}

static bool compare_with_graph(struct diff *diff, const struct options *options, GError **error)
{
	struct diff_request request = diff->request;
	struct query query = companion_query(request.query, GROUP_STACKS);
	struct diff graph;
	bool ok;

	if (options->format->form == FORM_PROFILE)
		query.top = request.query->top;
	request.query = &query;
	ok = diff_init(&graph, &request, error) && compare(diff, &graph, options, error);
	diff_clear(&graph);
	return ok;
}

static bool compare_and_check(const struct diff_request *request, double threshold,
			      const struct options *options, GError **error)
{
	struct diff diff;
	bool ok = diff_init(&diff, request, error) &&
		  check_metrics_add_up(&diff, options->format, error) &&
		  (wants_stacks(options) ? compare_with_graph(&diff, options, error) :
					   compare(&diff, NULL, options, error)) &&
		  (!options->check || diff_check(&diff, threshold, error));

	diff_clear(&diff);
	return ok;
}

static bool run(struct options *options, GError **error)
{
	struct diff_request request = {
		.query = &options->query,
		.totals = options->totals,
		.same_build = options->same_build,
	};
	g_auto(GStrv) metrics = NULL;
	struct work work = { 0 };
	double threshold = 0;
	bool ok;

	if (!take_words(options, &request.view, error) || !complete_query(options, error) ||
	    !refuse_unused(&options->query, error) || !check_sides(options, error) ||
	    !parse_threshold(options, &threshold, error) ||
	    (options->metrics->len && !(metrics = metrics_parse(options->metrics, error))) ||
	    !check_diff_format(options, metrics, error))
		return false;
	request.metrics = metrics;
	request.work = options->per ? &work : NULL;
	ok = (!options->per || parse_per(options, &work, error)) &&
	     compare_and_check(&request, threshold, options, error);
	work_clear(&work);
	return ok;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "compare recordings, and show what changed most",
	.usage = " [VIEW] [OPTION...] {OLD NEW | --old FILE... --new FILE...}",
	.help = "Views and keys are those of report. Rows are matched by name, so there is no\n"
		"--by address; nor do --interval, --sort, --wide, --worst and\n"
		"--histogram apply.\n\n"
		"Amounts are per second. Use --totals for a command that does the same work each\n"
		"time, and --per where the load differs. Give several recordings a side to allow\n"
		"for run-to-run variation as well as sampling noise.\n\n"
		"Examples:\n"
		"  samptrace-ctl diff before.data after.data\n"
		"  samptrace-ctl diff mmap --by stack --metric calls --totals before.data after.data\n"
		"  samptrace-ctl diff --per syscalls:accept4 before.data after.data\n"
		"  samptrace-ctl diff --check --threshold 10% --old main-*.data --new branch-*.data\n",
	.option_groups = OPTIONS_CAPTURE | OPTIONS_DIFF | OPTIONS_VIEW | OPTIONS_TASKS |
			 OPTIONS_NAMES | OPTIONS_OUTPUT | OPTIONS_JSON,
	.max_words = UINT_MAX,
	.run = run,
};
