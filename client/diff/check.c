// SPDX-License-Identifier: GPL-2.0
/* The gate: it passes only a sound comparison without an increase. */
#include "diff/diff.h"

static bool check_recording(const struct diff_recording *recording, GError **error)
{
	if (recording->run.cut_short)
		return fail(error, "--check cannot judge %s, which is cut short; record it again",
			    recording->name);
	if (recording->run.command_failed)
		return fail(
			error,
			"--check cannot judge %s, whose command failed; mend that, and record it again",
			recording->name);
	return true;
}

static bool was_compared(const struct diff *diff, const char *name)
{
	for (size_t i = 0; i < diff->metric_count; i++) {
		const struct diff_metric *metric = &diff->metrics[i];

		if (metric->is_measured &&
		    metric->column == view_find_column(metric->view->view, name))
			return true;
	}
	return false;
}

static bool check_grounds(const struct diff *diff, GError **error)
{
	for (size_t i = 0; i < diff->recordings->len; i++) {
		if (!check_recording(diff_recording(diff, i), error))
			return false;
	}
	if (filter_has_unmatched(&diff->request.query->filter))
		return fail(
			error,
			"--check cannot pass with a filter that matches nothing; correct the one in the warning");
	if (!diff->has_rows[NEW])
		return fail(
			error,
			"--check has nothing to compare, since the new side has no events%s; check the view, the filters and the recordings",
			diff->has_rows[OLD] ? "" : ", nor has the old");
	for (char **name = diff->request.metrics; name && *name; name++) {
		if (!was_compared(diff, *name))
			return fail(
				error,
				"--check has nothing to compare for %s, which no row has on both sides; record with its probe, or leave it out of --metric",
				*name);
	}
	return diff->tests || diff->request.metrics ||
	       fail(error,
		    "--check has nothing to compare, since no row has a value that both sides measured; choose another with --metric");
}

static size_t count_increases(const struct diff_metric *metric, double percent)
{
	size_t count = 0;

	for (size_t i = 0; i < metric->changes->len; i++) {
		const struct change *change = change_at(metric, i);

		count += change_is_increase(change) &&
			 100 * change_difference(change) >= percent * change->amounts[OLD];
	}
	return count;
}

/* Rows past --top count too. */
bool diff_check(struct diff *diff, double percent, GError **error)
{
	g_autoptr(GString) found = g_string_new(NULL);

	if (!diff_leave_out_own(diff, error) || !check_grounds(diff, error))
		return false;
	for (size_t i = 0; i < diff->metric_count; i++) {
		const struct diff_metric *metric = &diff->metrics[i];
		size_t count = count_increases(metric, percent);

		if (count)
			g_string_append_printf(found, "%s%s %s (%zu row%s)", found->len ? ", " : "",
					       metric->view->view->name, metric_name(metric), count,
					       count == 1 ? "" : "s");
	}
	return !found->len ||
	       fail_with(error, EXIT_INCREASED,
			 "significant increase in %s; see the rows marked UP or NEW", found->str);
}
