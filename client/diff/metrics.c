// SPDX-License-Identifier: GPL-2.0
#include "diff/metrics.h"

#include <string.h>

#include "util/parse.h"

/* Percentages of a count. The column's argument is the slot, among the count's, of its part. */
static const struct {
	const char *column, *whole;
} shares[] = { { "contended_pct", "acquisitions" } };

static bool describe(const struct view *view, const struct view_column *column,
		     struct diff_metric *metric)
{
	const char *total = column->column.name;

	*metric = (struct diff_metric){ .column = column };
	for (size_t i = 0; i < G_N_ELEMENTS(shares); i++) {
		if (g_str_equal(column->column.name, shares[i].column)) {
			total = shares[i].whole;
			metric->part = BIT(column->argument);
		}
	}
	for (const struct view_metric *each = view->metrics; each && each->column; each++) {
		if (g_str_equal(each->column, total))
			metric->about = each;
	}
	return metric->about;
}

bool metric_find(const struct view *view, const char *name, struct diff_metric *metric)
{
	const struct view_column *column = view->columns ? view_find_column(view, name) : NULL;

	return column && describe(view, column, metric);
}

static void add_comparable_names(const struct view *view, GPtrArray *names)
{
	struct diff_metric metric;

	for (const struct view_column *each = view->columns; each->cell; each++) {
		if (describe(view, each, &metric) &&
		    !g_ptr_array_find_with_equal_func(names, each->column.name, g_str_equal, NULL))
			g_ptr_array_add(names, (void *)each->column.name);
	}
}

static const char *why_not(const struct column *column)
{
	if (column->unit == UNIT_TEXT)
		return "is a name, not an amount";
	if (g_str_has_suffix(column->name, "samples"))
		return "depends on the rate of sampling";
	if (column->unit == UNIT_PERCENT)
		return "is no share of a count, so its noise is not known";
	return "is no sum of events, so its noise is not known";
}

static bool refuse(const struct view *view, const struct column *column, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree char *list = NULL;

	add_comparable_names(view, names);
	g_ptr_array_add(names, NULL);
	list = g_strjoinv(", ", (char **)names->pdata);
	return fail_usage(error, "diff cannot compare %s, which %s; the metrics of %s are %s",
			  column->name, why_not(column), view->name, list);
}

bool metric_check(const struct report *report, const char *name, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	struct diff_metric metric;

	for (size_t i = 0; i < report->count; i++) {
		if (metric_find(report->aggregates[i].view, name, &metric))
			return true;
	}
	for (size_t i = 0; i < report->count; i++) {
		const struct view *view = report->aggregates[i].view;
		const struct view_column *column = view_find_column(view, name);

		if (column)
			return refuse(view, &column->column, error);
		add_comparable_names(view, names);
	}
	return parse_name("metric", name, (const char *const *)names->pdata, names->len, error) >=
	       0;
}

static bool is_a_column(const char *name)
{
	for (size_t i = 0; i < view_count; i++) {
		if (view_find_column(views[i], name))
			return true;
	}
	return false;
}

/* Spaces part names as commas do, except in a title such as TOTAL WAIT. The longest title wins. */
static void add_names(GPtrArray *names, char **words)
{
	while (*words) {
		g_autoptr(GString) phrase = g_string_new(*words);
		size_t count = 1, length = phrase->len;

		for (size_t i = 1; words[i]; i++) {
			g_string_append_printf(phrase, " %s", words[i]);
			if (is_a_column(phrase->str)) {
				count = i + 1;
				length = phrase->len;
			}
		}
		g_ptr_array_add(names, g_strndup(phrase->str, length));
		words += count;
	}
}

char **metrics_parse(const GPtrArray *lists, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (size_t i = 0; i < lists->len; i++) {
		g_auto(GStrv) items = g_strsplit(lists->pdata[i], ",", -1);

		for (char **item = items; *item; item++) {
			g_auto(GStrv) words = parse_list("--metric", *item, NULL);

			if (words)
				add_names(names, words);
		}
	}
	if (!names->len)
		return parse_list("--metric", "", error);
	g_ptr_array_add(names, NULL);
	return (char **)g_ptr_array_steal(names, NULL);
}

struct sum sum_of_slots(const struct sum sums[MAX_SUMS], uint32_t slots)
{
	struct sum sum = { 0 };

	for (size_t slot = 0; slot < MAX_SUMS; slot++) {
		if (slots & BIT(slot))
			sum_merge(&sum, &sums[slot]);
	}
	return sum;
}
