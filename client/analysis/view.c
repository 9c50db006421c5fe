// SPDX-License-Identifier: GPL-2.0
#include "analysis/view.h"

#include <string.h>

const struct view *views[MAX_VIEWS];
size_t view_count;

uint64_t query_arguments(const struct query *query)
{
	return ((key_set(&query->by) | query_numbers(query)) & ARGUMENT_KEYS) | query->captured |
	       filter_arguments(&query->filter);
}

uint64_t query_numbers(const struct query *query)
{
	return (query->sum ? BIT(query->sum) : 0) | filter_numbers(&query->filter);
}

static void add_comm(struct key_list *list)
{
	if ((key_set(list) & (BIT(KEY_PROCESS) | BIT(KEY_PROGRAM))) == BIT(KEY_PROCESS))
		list->keys[list->count++] = KEY_PROGRAM;
}

void view_register(struct view *view, uint64_t probes)
{
	view->probes |= probes;
	if (view->keys)
		return;
	add_comm(&view->total_keys);
	add_comm(&view->event_keys);
	view->keys = BIT(KEY_TIME) | key_set(&view->total_keys) | key_set(&view->event_keys);
	view->keys |= view->target_key ? ARGUMENT_KEYS : 0;
	for (const struct key_kind *key = view->own_keys; key && key->cells; key++)
		key_register(key);
	g_assert(view_count < MAX_VIEWS);
	views[view_count++] = view;
}

uint64_t view_wanted_probes(const struct view *view, uint64_t keys, const char *sort)
{
	const struct view_column *column =
		sort && view->costly.probe ? view_find_column(view, sort) : NULL;

	if ((keys & view->costly.keys) ||
	    (column && g_str_has_prefix(column->column.name, view->costly.column_prefix)))
		return (view->probes & ~view->only_by_name) | view->borrows | view->costly.probe;
	return (view->probes & ~view->only_by_name & ~view->costly.probe) | view->borrows;
}

uint64_t costly_probes(void)
{
	uint64_t probes = 0;

	for (size_t i = 0; i < view_count; i++)
		probes |= views[i]->costly.probe;
	return probes;
}

/* "wait_total_ns" also answers to "wait_total" and to its title, "TOTAL WAIT". */
static bool answers_to(const struct view_column *column, const char *wanted)
{
	g_autofree char *title = g_strdelimit(g_ascii_strdown(column->column.title, -1), " ", '_');
	const char *name = column->column.name, *rest = name + strlen(wanted);

	return !strcmp(title, wanted) || !g_strcmp0(column->alias, wanted) ||
	       (g_str_has_prefix(name, wanted) &&
		(!*rest || !strcmp(rest, "_ns") || !strcmp(rest, "_bytes")));
}

const struct view_column *view_find_column(const struct view *view, const char *name)
{
	g_autofree char *plain = with_plain_spaces(name);
	g_autofree char *wanted = g_strdelimit(g_ascii_strdown(plain, -1), " -", '_');

	for (const struct view_column *column = view->columns; column->cell; column++) {
		if (answers_to(column, wanted))
			return column;
	}
	return NULL;
}

bool view_column_adds_up(const struct view *view, const struct view_column *column)
{
	for (const struct view_metric *each = view->metrics; each && each->column; each++) {
		if (!strcmp(each->column, column->column.name))
			return true;
	}
	return g_str_has_suffix(column->column.name, "samples");
}

double row_unseen(const struct row_facts *row)
{
	return run_max_rate(row->run, row->tally->probes, string_get(row->tally->target)) - 1;
}

struct cell cell_samples(const struct row_facts *row, unsigned int sum)
{
	return number_cell((double)row->tally->sums[sum].samples);
}

struct cell cell_count(const struct row_facts *row, unsigned int sum)
{
	return sum_estimate(&row->tally->sums[sum], row_unseen(row));
}

struct cell cell_sized(const struct row_facts *row, unsigned int sum, double large)
{
	double unseen = row_unseen(row);

	/* Samples of small calls say nothing of a larger one that was passed over. */
	return sum_estimate(&row->tally->sums[sum], large * unseen / (unseen + 1));
}

struct cell cell_time(const struct row_facts *row, unsigned int sum)
{
	const struct sum *time = &row->tally->sums[sum];

	/* Durations are skewed, so a few samples tend to lack the long ones. */
	if (time->scaled > 0)
		return sum_estimate(time, 3 * time->variance / time->scaled);
	if (!time->samples)
		return sum_estimate(time, 0);
	return sum_estimate(time, row_unseen(row) * time->exact / (double)time->samples);
}

struct cell cell_min(const struct row_facts *row, unsigned int times)
{
	return distribution_min(&row->tally->times[times]);
}

struct cell cell_max(const struct row_facts *row, unsigned int times)
{
	return distribution_max(&row->tally->times[times]);
}

struct cell cell_p50(const struct row_facts *row, unsigned int times)
{
	return distribution_percentile(&row->tally->times[times], 50);
}

struct cell cell_p99(const struct row_facts *row, unsigned int times)
{
	return distribution_percentile(&row->tally->times[times], 99);
}

struct cell cell_top_caller(const struct row_facts *row, unsigned int unused G_GNUC_UNUSED)
{
	uint64_t only_filtered = filter_keys(&row->query->filter) & ~key_set(&row->query->by);

	if (row->keys & (BIT(KEY_CALLER) | (BIT(KEY_STACK) & ~only_filtered) | HOLDER_KEYS))
		return NO_CELL;
	return id_cell(frame_label(row->top_caller));
}
