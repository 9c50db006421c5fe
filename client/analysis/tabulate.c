// SPDX-License-Identifier: GPL-2.0
#include "analysis/tabulate.h"

#include <math.h>
#include <string.h>

#include "analysis/aggregate.h"
#include "model/names.h"

/* Past this, a timeline leaves out the intervals in which nothing happened. */
#define MAX_EMPTY_INTERVALS 10000

#define HISTOGRAMS_FOR_PEOPLE 3
#define IDLE_ROWS 5 /* for people, unless they have asked for all */

struct order {
	const struct table *table;
	int columns[2];
};

/* Names and times ascend, amounts descend, and what is unknown comes last. */
static int compare_cells(const struct cell *a, const struct cell *b, enum unit unit)
{
	if (!a->known || !b->known)
		return b->known - a->known;
	if (unit == UNIT_TEXT)
		return strcmp(string_get(a->id), string_get(b->id));
	if (unit == UNIT_ID || unit == UNIT_TIME)
		return (a->value > b->value) - (a->value < b->value);
	return (a->value < b->value) - (a->value > b->value);
}

static int compare_rows(gconstpointer a, gconstpointer b, gpointer data)
{
	const struct cell *x = *(struct cell *const *)a, *y = *(struct cell *const *)b;
	const struct order *order = data;
	int result = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(order->columns) && !result; i++) {
		int column = order->columns[i];

		if (column >= 0)
			result = compare_cells(&x[column], &y[column],
					       table_column(order->table, column)->unit);
	}
	return result;
}

void table_sort(struct table *table, const char *column, const char *tie_column)
{
	struct order order = { table,
			       { table_find_column(table, column),
				 tie_column ? table_find_column(table, tie_column) : -1 } };

	g_ptr_array_sort_with_data(table->rows, compare_rows, &order);
}

void table_keep_top(struct table *table, uint32_t top)
{
	if (top && table->rows->len > top) {
		table->left_out = table->rows->len - top;
		g_ptr_array_set_size(table->rows, (int)top);
	}
}

size_t add_key_columns(struct table *table, const enum key *keys, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < key_column_count(keys[i]); j++) {
			struct column column = key_kinds[keys[i]].columns[j];

			column.is_key = true;
			table_add_column(table, &column);
		}
	}
	return table->columns->len;
}

struct cell *set_key_cells(struct cell *cells, const enum key *keys, const uint64_t *values,
			   size_t count, const struct key_context *context)
{
	for (size_t i = 0; i < count; i++) {
		key_kinds[keys[i]].cells(values[i], context, cells);
		cells += key_column_count(keys[i]);
	}
	return cells;
}

static uint64_t slice_end(const struct query *query, const struct run *run)
{
	return query->to && !query->several_runs ? MIN(query->to, run->duration) :
	       query->to			 ? query->to :
						   run->duration;
}

/* Unknown, as 0, for a part of several runs. */
static uint64_t wall_time(const struct aggregate *aggregate, const struct run *run,
			  const uint64_t *key)
{
	const struct query *query = aggregate->query;
	uint64_t interval = aggregate->context.interval;
	uint64_t start = query->from, end = slice_end(query, run);

	if (query->several_runs &&
	    (interval || query->from || query->to || (aggregate->keys & BIT(KEY_HOST))))
		return 0;
	if (interval) {
		start = MAX(start, key[0]);
		end = MIN(end, key[0] + interval);
	}
	return end > start ? end - start : 0;
}

static bool should_show(const struct table *table, size_t column, enum showing showing, bool wide)
{
	if (showing == SHOW_ALWAYS || (showing == SHOW_WIDE && !wide))
		return showing == SHOW_ALWAYS;
	for (size_t row = 0; row < table->rows->len; row++) {
		const struct cell *cell = (struct cell *)table->rows->pdata[row] + column;

		if (cell->known && (showing != SHOW_IF_NONZERO || cell->value > 0))
			return true;
	}
	return false;
}

static const char *sort_column(const struct aggregate *aggregate)
{
	const char *asked = aggregate->query->sort;
	const struct view_column *column = asked ? view_find_column(aggregate->view, asked) : NULL;

	if (column)
		return column->column.name;
	if (aggregate->knows_better_sort && aggregate->query->for_people)
		return aggregate->view->sort_if_known;
	return view_default_sort(aggregate->view, aggregate->query);
}

static void choose_visible(struct table *table, const struct aggregate *aggregate)
{
	int name = table_find_column(table, "cgroup_name");

	if (name >= 0)
		table_column(table, name)->hidden = !table_has_values(table, name);
	for (const struct view_column *each = aggregate->view->columns; each->cell; each++) {
		int index = table_find_column(table, each->column.name);

		table_column(table, index)->hidden =
			strcmp(each->column.name, sort_column(aggregate)) &&
			!should_show(table, index, each->showing, aggregate->query->wide);
	}
}

static void add_value_columns(struct table *table, const struct aggregate *aggregate)
{
	const struct view *view = aggregate->view;

	table->view = view->name;
	table->view_title = view->title;
	table->counters = view->counters;
	table->measure = &view_find_column(view, sort_column(aggregate))->column;
	for (const struct view_column *each = view->columns; each->cell; each++) {
		struct column column = each->column;

		column.is_vital = &each->column == table->measure;
		column.is_detail = each->showing == SHOW_IF_NONZERO;
		column.adds_up = view_column_adds_up(view, each);
		table_add_column(table, &column);
	}
}

/* It is no key, since it follows from the path. Programs get it last, where it moves no other column. */
static const struct column cgroup_name_column = { "cgroup_name", "NAME", .is_vital = true };

/* The place of KEY_CGROUP among the first @key_count keys, or -1. */
static int find_cgroup_key(const struct aggregate *aggregate, size_t key_count)
{
	while (key_count && aggregate->by.keys[key_count - 1] != KEY_CGROUP)
		key_count--;
	return (int)key_count - 1;
}

/* Notes in @sources, unless that is NULL, which of @rows each row of the table came from. */
static struct table *make_table(const char *name, const struct aggregate *aggregate,
				const struct run *run, const struct interner *rows,
				size_t key_count, GHashTable *sources)
{
	struct row_facts facts = { .run = run, .query = aggregate->query, .keys = aggregate->keys };
	const struct view_column *columns = aggregate->view->columns;
	int cgroup = find_cgroup_key(aggregate, key_count);
	bool name_is_first = cgroup >= 0 && aggregate->query->for_people;
	bool marks_idle = aggregate->view->is_idle && !(aggregate->keys & BIT(KEY_IDLE)) &&
			  aggregate->query->grouping == GROUP_AS_ASKED &&
			  key_count == aggregate->by.count;
	struct table *table = table_new(name);

	add_key_columns(table, aggregate->by.keys, key_count);
	if (name_is_first)
		table_add_column(table, &cgroup_name_column);
	add_value_columns(table, aggregate);
	if (cgroup >= 0 && !name_is_first)
		table_add_column(table, &cgroup_name_column);
	if (marks_idle)
		table_add_column(table, &key_kinds[KEY_IDLE].columns[0]);

	for (size_t number = 0; number < interner_size(rows); number++) {
		const struct interned *entry = interner_at(rows, number);
		const struct row *row = (const void *)entry->value;
		struct cell *cells = set_key_cells(table_add_row(table), aggregate->by.keys,
						   entry->key, key_count, &aggregate->context);

		table->has_overflow |= row->tally.overflow;
		facts.tally = &row->tally;
		facts.top_caller = key_count == aggregate->by.count ? row->top_caller : 0;
		facts.wall_time = wall_time(aggregate, run, entry->key);
		facts.run_time = aggregate_run_time(aggregate, entry->key);
		if (name_is_first)
			*cells++ = cgroup_name_cell(((const uint64_t *)entry->key)[cgroup]);
		for (size_t i = 0; columns[i].cell; i++)
			*cells++ = columns[i].cell(&facts, columns[i].argument);
		if (cgroup >= 0 && !name_is_first)
			*cells++ = cgroup_name_cell(((const uint64_t *)entry->key)[cgroup]);
		if (marks_idle)
			*cells = number_cell(tally_is_idle(&row->tally));
		if (sources)
			g_hash_table_insert(sources, table->rows->pdata[number], (void *)entry);
	}
	return table;
}

static void add_empty_intervals(const struct aggregate *aggregate, const struct run *run,
				struct interner *rows)
{
	const struct query *query = aggregate->query;
	uint64_t interval = aggregate->context.interval;
	uint64_t start = query->from - query->from % interval, end = slice_end(query, run);

	if (query->several_runs || end < start || (end - start) / interval > MAX_EMPTY_INTERVALS)
		return;
	/* A run ends a moment after its -d, which should not make an interval of its own. */
	for (uint64_t i = 0; i <= (end - start) / interval; i++) {
		uint64_t time = start + i * interval;
		struct row *row;

		if (end - time <= interval / 20)
			break;
		row = (void *)intern(rows, &time, sizeof(time), NULL)->value;
		row->tally.probes |= aggregate->view->probes & run_probes(run);
	}
}

static struct table *make_timeline(const struct aggregate *aggregate, const struct run *run)
{
	g_autofree char *name = g_strconcat(aggregate->view->name, "_timeline", NULL);
	struct interner rows = { 0 };
	struct table *table;

	aggregate_fold(aggregate, 1, &rows);
	add_empty_intervals(aggregate, run, &rows);
	table = make_table(name, aggregate, run, &rows, 1, NULL);
	rows_clear(&rows);
	table_sort(table, "time_ns", NULL);
	choose_visible(table, aggregate);
	table_column(table, table_find_column(table, sort_column(aggregate)))->has_bar = true;
	table->heading = g_strdup_printf("Timeline of %s; the bars show %s", table->view,
					 table->measure->title);
	table->role = ROLE_TIMELINE;
	table->interval = aggregate->context.interval;
	table->is_extra = true;
	return table;
}

/* An overflow row is never left out. */
static void keep_top_and_overflows(struct table *table, uint32_t top, GHashTable *sources)
{
	uint32_t kept = top;

	for (size_t i = top; top && i < table->rows->len; i++) {
		const struct interned *source = g_hash_table_lookup(sources, table->rows->pdata[i]);

		if (((const struct row *)source->value)->tally.overflow)
			g_ptr_array_insert(table->rows, (int)kept++,
					   g_ptr_array_steal_index(table->rows, i));
	}
	table_keep_top(table, kept);
}

static const struct column *histogram_of(const struct aggregate *aggregate)
{
	enum key sum = aggregate->query->sum;

	return sum ? &key_kinds[sum].measure : &aggregate->view->histogram_of;
}

/* A table for the rows' first distributions, with a row for each power of two. */
static struct table *histograms_new(const struct aggregate *aggregate)
{
	const struct column *of = histogram_of(aggregate);
	g_autofree char *name = g_strconcat(aggregate->view->name, "_histogram", NULL);
	struct table *table = table_new(name);
	int stack;

	table->heading = g_strdup_printf("Histogram of %s by %s", aggregate->view->name, of->name);
	table->is_extra = true;
	table->role = ROLE_HISTOGRAM;
	table->view = aggregate->view->name;
	table->measure = of;
	add_key_columns(table, aggregate->by.keys, aggregate->by.count);
	if (aggregate->keys & ~key_set(&aggregate->query->by) & BIT(KEY_IDLE))
		table_column(table, table_find_column(table, "idle"))->hidden = true;
	stack = table_find_column(table, "stack");
	if (stack >= 0)
		table_column(table, stack)->hidden = true;
	table_add_column(table, &(struct column){ "row", "ROW", UNIT_ID, .hidden = stack < 0,
						  .is_vital = true });
	table_add_column(table, &(struct column){ "from", "FROM", of->unit, .is_vital = true });
	table_add_column(table, &(struct column){ "below", "BELOW", of->unit });
	table_add_column(table,
			 &(struct column){ "count", "COUNT", UNIT_COUNT, true, .has_bar = true });
	return table;
}

/* 0 for 0, and n for 2^(n-1) up to 2^n. */
static int order_of(uint64_t value)
{
	return value ? 64 - __builtin_clzll(value) : 0;
}

static void add_bucket(struct table *table, const struct aggregate *aggregate,
		       const struct interned *row, size_t place, struct cell from, double below,
		       const struct sum *count)
{
	struct cell *cells = set_key_cells(table_add_row(table), aggregate->by.keys, row->key,
					   aggregate->by.count, &aggregate->context);

	cells[0] = number_cell((double)place);
	cells[1] = from;
	cells[2] = number_cell(below);
	cells[3] = sum_estimate(count, 0);
}

/* @row is one of aggregate_fold()'s, and @place its place in the view's table, from 1. */
static void histograms_add(struct table *table, const struct aggregate *aggregate,
			   const struct interned *row, size_t place)
{
	const struct tally *tally = &((const struct row *)row->value)->tally;
	const struct distribution *values = &tally->times[0];
	unsigned int negatives = aggregate->view->histogram_negatives;
	struct sum counts[65] = { 0 };

	if (negatives && tally->sums[negatives].samples)
		add_bucket(table, aggregate, row, place, NO_CELL, 0, &tally->sums[negatives]);
	if (!values->buckets)
		return;
	for (size_t i = 0; i < values->buckets->len; i++) {
		const struct bucket *bucket = &g_array_index(values->buckets, struct bucket, i);

		sum_merge(&counts[order_of(bucket->start)],
			  &(struct sum){ .exact = bucket->weight - bucket->scaled,
					 .scaled = bucket->scaled,
					 .variance = bucket->variance });
	}
	for (int order = order_of(values->min); order <= order_of(values->max); order++)
		add_bucket(table, aggregate, row, place,
			   number_cell(order ? ldexp(1, order - 1) : 0), ldexp(1, order),
			   &counts[order]);
}

static struct table *make_histograms(const struct aggregate *aggregate, const struct table *table,
				     GHashTable *sources)
{
	struct table *histograms = histograms_new(aggregate);
	size_t count = table->rows->len;

	if (aggregate->query->for_people)
		count = MIN(count, aggregate->query->histogram_rows ?: HISTOGRAMS_FOR_PEOPLE);
	for (size_t i = 0; i < count; i++)
		histograms_add(histograms, aggregate,
			       g_hash_table_lookup(sources, table->rows->pdata[i]), i + 1);
	return histograms;
}

static enum role role_of(enum grouping grouping)
{
	switch (grouping) {
	case GROUP_STACKS:
		return ROLE_STACKS;
	case GROUP_NAMES:
		return ROLE_LEADERS;
	case GROUP_NAMES_AND_KINDS:
		return ROLE_LEADERS_BY_KIND;
	case GROUP_CGROUPS:
		return ROLE_CGROUPS;
	default:
		return ROLE_ROWS;
	}
}

static const char *footnote_of(const struct view *view, const struct run *run)
{
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		if ((view->costly.probe & BIT(id)) && run->probes[id].max_rate > 1)
			return view->costly.footnote ?: view->footnote;
	}
	return view->footnote;
}

static int idle_last(gconstpointer a, gconstpointer b, gpointer column)
{
	return (int)((*(struct cell *const *)a)[*(int *)column].value -
		     (*(struct cell *const *)b)[*(int *)column].value);
}

/* Moves the idle rows, which come last, to a new table. */
static struct table *table_split_idle(struct table *table)
{
	int column = table_find_column(table, "idle");
	g_autofree char *name = g_strconcat(table->name, "_idle", NULL);
	struct table *idle = table_new(name);
	size_t busy = 0;

	while (busy < table->rows->len && !table_row(table, busy)[column].value)
		busy++;
	table_column(table, column)->hidden = true;
	g_array_append_vals(idle->columns, table->columns->data, table->columns->len);
	for (size_t row = busy; row < table->rows->len; row++)
		g_ptr_array_add(idle->rows, g_steal_pointer(&table->rows->pdata[row]));
	g_ptr_array_set_size(table->rows, (int)busy);
	idle->role = ROLE_IDLE;
	idle->view = table->view;
	idle->view_title = table->view_title;
	idle->measure = table->measure;
	idle->is_extra = true;
	table->is_extra = idle->rows->len;
	return idle;
}

/* Returns a table with the idle rows, if they are to have one. */
static struct table *set_idle_apart(struct table *table, const struct aggregate *aggregate)
{
	const struct query *query = aggregate->query;
	int column = table_find_column(table, "idle");
	struct table *idle;

	if (column < 0 || (key_set(&query->by) & BIT(KEY_IDLE)))
		return NULL;
	if (query->for_people || aggregate->view->idle_comes_last)
		g_ptr_array_sort_with_data(table->rows, idle_last, &column);
	if (!query->for_people || query->in_one_table)
		return NULL;
	idle = table_split_idle(table);
	idle->heading = g_strdup("Idle: waiting for work, a timer or a child");
	/* With nothing else to show, they are what was asked for. */
	table_keep_top(idle, table->rows->len ? MIN(query->top, IDLE_ROWS) : query->top);
	if (query->interval)
		table_sort(idle, "time_ns", NULL);
	choose_visible(idle, aggregate);
	return idle;
}

void tabulate(const struct aggregate *aggregate, const struct run *run, GPtrArray *tables)
{
	g_autoptr(GHashTable) sources = g_hash_table_new(NULL, NULL);
	const struct view *view = aggregate->view;
	struct interner rows = { 0 };
	struct table *table, *idle;

	if (aggregate->context.interval)
		g_ptr_array_add(tables, make_timeline(aggregate, run));
	if (aggregate->query->grouping == GROUP_TIME || !aggregate->by.count)
		return;

	aggregate_fold(aggregate, aggregate->by.count, &rows);
	table = make_table(view->name, aggregate, run, &rows, aggregate->by.count, sources);
	table_sort(table, sort_column(aggregate), view->sort[1]);
	idle = set_idle_apart(table, aggregate);
	keep_top_and_overflows(table, aggregate->query->top, sources);
	if (aggregate->query->interval)
		table_sort(table, "time_ns", NULL);
	choose_visible(table, aggregate);
	table->footnote = footnote_of(view, run);
	table->role = role_of(aggregate->query->grouping);
	g_ptr_array_add(tables, table);
	if (idle)
		g_ptr_array_add(tables, idle);

	if (aggregate->query->histogram && histogram_of(aggregate)->name)
		g_ptr_array_add(tables,
				make_histograms(aggregate, idle && !table->rows->len ? idle : table,
						sources));
	rows_clear(&rows);
}
