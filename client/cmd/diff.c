// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/viewing.h"
#include "cmd/watching.h"
#include "diff/diff.h"
#include "output/destination.h"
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

static bool is_same_recording(const char *input, const char *path)
{
	struct stat x, y;

	if (!strcmp(path, "-"))
		return !strcmp(input, "-");
	return !(strcmp(input, "-") ? stat(input, &x) : fstat(STDIN_FILENO, &x)) &&
	       !stat(path, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static bool check_files(const GPtrArray *side, const char *output, GError **error)
{
	char **files = (char **)side->pdata;

	for (size_t i = 0; i < side->len; i++) {
		if (!is_stdout(output) && is_same_recording(files[i], output))
			return fail_usage(
				error, "-o would overwrite the recording %s; choose another name",
				files[i]);
		for (size_t j = 0; j < i; j++) {
			if (is_same_recording(files[j], files[i]))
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

static bool parse_metrics(GPtrArray *lists, char ***names, GError **error)
{
	g_autoptr(GString) all = g_string_new(NULL);

	if (!lists->len)
		return true;
	for (size_t i = 0; i < lists->len; i++)
		g_string_append_printf(all, "%s%s", i ? "," : "", (const char *)lists->pdata[i]);
	*names = parse_list("--metric", all->str, error);
	return *names;
}

/* @graph, here and below, is a second comparison by stack, or NULL. --check never looks at it. */
static bool read_side(struct diff *diff, struct diff *graph, enum side side,
		      const struct options *options, GError **error)
{
	const GPtrArray *files = side == OLD ? options->old_files : options->new_files;

	for (size_t i = 0; i < files->len; i++) {
		const char *path = files->pdata[i];

		if (!diff_begin(diff, error) || (graph && !diff_begin(graph, error)))
			return false;
		if (graph)
			report_add_companion(&diff->report, &graph->report);
		if (!read_recording(&diff->report, path, options->debug_files, error) ||
		    !diff_end(diff, side, path, error) ||
		    (graph && !diff_end(graph, side, path, error)))
			return false;
	}
	return true;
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
	document.diff_seconds = diff_new_seconds(diff);
	if (!graph || form == FORM_PAGE)
		diff_tabulate(diff, tables);
	if (graph)
		diff_tabulate(graph, tables);
	if (form == FORM_PROFILE)
		keep_one_comparison(&document, diff, options->format);
	if (options->format == &json_format)
		g_ptr_array_add(tables, diff_recordings_table(diff));
	warn_of_omissions(&document, options->format);
	print_warnings(&document.run);
	ok = output_write(options->output, options->format, &document, error);
	run_clear(&document.run);
	return ok;
}

static size_t count_increases(const struct diff_metric *metric, double percent)
{
	size_t count = 0;

	for (size_t i = 0; i < metric->changes->len; i++) {
		const struct change *change = change_at(metric, i);
		double increase = change_difference(change);

		count += change->significant && increase > 0 &&
			 100 * increase >= percent * change->amounts[OLD].value;
	}
	return count;
}

/* Rows past --top count too. */
static bool check(const struct diff *diff, double percent, GError **error)
{
	g_autoptr(GString) found = g_string_new(NULL);

	for (const struct diff_view *view = diff->views; view < diff->views + diff->view_count;
	     view++) {
		for (size_t i = 0; i < view->metric_count; i++) {
			size_t count = count_increases(&view->metrics[i], percent);

			if (count)
				g_string_append_printf(found, "%s%s %s (%zu row%s)",
						       found->len ? ", " : "", view->view->name,
						       view->metrics[i].about->column, count,
						       count == 1 ? "" : "s");
		}
	}
	return !found->len ||
	       fail_with(error, EXIT_INCREASED,
			 "significant increase in %s; see the rows marked UP or NEW", found->str);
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

static bool run(struct options *options, GError **error)
{
	struct diff_request request = {
		.query = &options->query,
		.totals = options->totals,
		.same_build = options->same_build,
	};
	g_auto(GStrv) metrics = NULL;
	double threshold = 0;
	struct diff diff;
	bool ok;

	if (!take_words(options, &request.view, error) || !complete_query(options, error) ||
	    !refuse_unused(&options->query, error) || !check_sides(options, error) ||
	    !parse_threshold(options, &threshold, error) ||
	    !parse_metrics(options->metrics, &metrics, error) ||
	    !check_diff_format(options, metrics, error))
		return false;
	request.metrics = metrics;
	ok = diff_init(&diff, &request, error) &&
	     (wants_stacks(options) ? compare_with_graph(&diff, options, error) :
				      compare(&diff, NULL, options, error)) &&
	     (!options->check || check(&diff, threshold, error));
	diff_clear(&diff);
	return ok;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "compare recordings, and show what changed most",
	.usage = " [VIEW] [OPTION...] {OLD NEW | --old FILE... --new FILE...}",
	.help = "Views and keys are those of report. Rows are matched by name, so there is no\n"
		"--by address; nor do --interval, --sort, --wide, --worst and\n"
		"--histogram apply.\n\n"
		"Use --totals for a command that does the same work each time. Give several\n"
		"recordings a side to allow for run-to-run variation as well as sampling noise.\n\n"
		"Examples:\n"
		"  samptrace-ctl diff before.data after.data\n"
		"  samptrace-ctl diff mmap --by stack --metric calls --totals before.data after.data\n"
		"  samptrace-ctl diff --check --threshold 10% --old main-*.data --new branch-*.data\n",
	.option_groups = OPTIONS_CAPTURE | OPTIONS_DIFF | OPTIONS_VIEW | OPTIONS_TASKS |
			 OPTIONS_NAMES | OPTIONS_OUTPUT | OPTIONS_JSON,
	.max_words = UINT_MAX,
	.run = run,
};
