// SPDX-License-Identifier: GPL-2.0
#include "analysis/tabulate.h"

#include <string.h>

#include "analysis/histograms.h"
#include "model/flame.h"

#define FEW_ROWS 1024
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

static struct order order_by(const struct table *table, const char *column, const char *tie_column)
{
	return (struct order){ table,
			       { table_find_column(table, column),
				 tie_column ? table_find_column(table, tie_column) : -1 } };
}

void table_sort(struct table *table, const char *column, const char *tie_column)
{
	struct order order = order_by(table, column, tie_column);

	g_ptr_array_sort_with_data(table->rows, compare_rows, &order);
}

void table_keep_top(struct table *table, uint32_t top)
{
	if (top && table->rows->len > top) {
		table->left_out = table->rows->len - top;
		g_ptr_array_set_size(table->rows, (int)top);
	}
}

static const struct view_column *sort_column(const struct aggregate *aggregate)
{
	const char *asked = aggregate->query->sort;
	const struct view_column *column = asked ? view_find_column(aggregate->view, asked) : NULL;

	if (column)
		return column;
	if (aggregate->knows_better_sort &&
	    (aggregate->query->for_people || aggregate->query->for_heap_profile))
		return view_find_column(aggregate->view, aggregate->view->sort_if_known);
	return view_find_column(aggregate->view,
				view_default_sort(aggregate->view, aggregate->query));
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

static const char *spread_footnote(const struct aggregate *aggregate)
{
	return aggregate->is_unspread ?
		       "The steps are too many to spread all long times over them, so some count where they ended; give a longer --interval." :
		       NULL;
}

static void add_row(const struct layout *layout, struct row *row, struct table *table)
{
	layout_fill(layout, row, table_add_row(table));
	table->has_overflow |= row->amounts.booked.overflow;
	row_clear(row);
}

static void add_steps(const struct layout *layout, struct table *table)
{
	const struct rows *rows = layout->rows;
	uint64_t from = rows->aggregate->query->from, time = from - from % table->interval;
	struct row row, empty;

	for (size_t place = 0; place < rows->parts->len;) {
		place = rows_read(rows, place, &row);
		for (; time < row.key[0] && rows_have_step(rows, time); time += table->interval) {
			rows_read_empty(rows, time, &empty);
			add_row(layout, &empty, table);
		}
		time = row.key[0] + table->interval;
		add_row(layout, &row, table);
	}
	for (; rows_have_step(rows, time); time += table->interval) {
		rows_read_empty(rows, time, &empty);
		add_row(layout, &empty, table);
	}
}

static struct table *make_timeline(const struct aggregate *aggregate, const struct run *run)
{
	g_autofree char *name = g_strconcat(aggregate->view->name, "_timeline", NULL);
	struct layout layout;
	struct table *table;
	struct rows rows;

	rows_init(&rows, aggregate, run, NULL);
	layout_init(&layout, &rows, sort_column(aggregate));
	table = layout_table(&layout, name);
	add_steps(&layout, table);
	layout_choose_visible(&layout, table);
	table_column(table, table_find_column(table, table->measure->name))->has_bar = true;
	table->heading = g_strdup_printf("Timeline of %s; the bars show %s", table->view,
					 table->measure->title);
	table->footnote = spread_footnote(aggregate);
	table->role = ROLE_TIMELINE;
	table->is_extra = true;
	layout_clear(&layout);
	rows_clear(&rows);
	return table;
}

/* A row that may be among the top ones. */
struct pick {
	struct cell *cells;
	size_t place; /* of its parts */
	size_t arrival;
	bool overflow;
};

/* The top rows of a table. Others are dropped on the way, so that a million take no room. */
struct choice {
	struct table *table;
	struct order order;
	int last; /* the column of a flag whose rows come after all others, or -1 */
	uint32_t top;
	GArray *picks;
	size_t due; /* at this many picks, some are dropped */
};

static struct choice choice_of(const struct layout *layout, const char *name)
{
	const struct aggregate *aggregate = layout->rows->aggregate;
	struct table *table = layout_table(layout, name);

	return (struct choice){
		.table = table,
		.order = order_by(table, table->measure->name, aggregate->view->sort[1]),
		.last = -1,
		.top = aggregate->query->top,
		.picks = g_array_new(FALSE, FALSE, sizeof(struct pick)),
	};
}

static struct pick *pick_at(const struct choice *choice, size_t index)
{
	return &g_array_index(choice->picks, struct pick, index);
}

static int compare_picks(gconstpointer a, gconstpointer b, gpointer data)
{
	const struct pick *x = a, *y = b;
	struct choice *choice = data;
	int last = choice->last;

	if (last >= 0 && x->cells[last].value != y->cells[last].value)
		return x->cells[last].value ? 1 : -1;
	return compare_rows(&x->cells, &y->cells, &choice->order) ?:
		       (x->arrival > y->arrival) - (x->arrival < y->arrival);
}

/* An overflow row is never left out. */
static void keep_top(struct choice *choice)
{
	size_t kept = 0;

	g_array_sort_with_data(choice->picks, compare_picks, choice);
	for (size_t i = 0; i < choice->picks->len; i++) {
		if (!choice->top || i < choice->top || pick_at(choice, i)->overflow)
			*pick_at(choice, kept++) = *pick_at(choice, i);
		else
			g_free(pick_at(choice, i)->cells);
	}
	choice->table->left_out += choice->picks->len - kept;
	g_array_set_size(choice->picks, kept);
	choice->due = 2 * kept + FEW_ROWS;
}

static void offer(struct choice *choice, struct pick pick)
{
	g_array_append_val(choice->picks, pick);
	if (choice->top && choice->picks->len >= choice->due)
		keep_top(choice);
}

/* The table takes the cells of the picks, which stay in the order of their rank. */
static void finish(struct choice *choice, const struct layout *layout, GPtrArray *tables)
{
	keep_top(choice);
	for (size_t i = 0; i < choice->picks->len; i++)
		g_ptr_array_add(choice->table->rows, pick_at(choice, i)->cells);
	if (layout->rows->aggregate->query->interval)
		table_sort(choice->table, "time_ns", NULL);
	layout_choose_visible(layout, choice->table);
	g_ptr_array_add(tables, choice->table);
}

/* @idle is NULL unless the idle rows get a table of their own. */
static void choose_rows(const struct layout *layout, struct choice *busy, struct choice *idle)
{
	for (size_t place = 0; place < layout->rows->parts->len;) {
		struct pick pick = { g_new0(struct cell, busy->table->columns->len), place };
		struct row row;

		place = rows_read(layout->rows, place, &row);
		layout_fill(layout, &row, pick.cells);
		pick.arrival = row.arrival;
		pick.overflow = row.amounts.booked.overflow;
		busy->table->has_overflow |= pick.overflow;
		offer(idle && pick.cells[busy->last].value ? idle : busy, pick);
		row_clear(&row);
	}
}

static void add_histograms(const struct rows *rows, const struct choice *choice, GPtrArray *tables)
{
	const struct query *query = rows->aggregate->query;
	struct table *table = query->histogram ? histograms_new(rows->aggregate) : NULL;
	size_t most = query->for_people ? query->histogram_rows ?: HISTOGRAMS_FOR_PEOPLE : SIZE_MAX;

	if (!table)
		return;
	for (size_t i = 0; i < MIN(choice->picks->len, most); i++) {
		const struct pick *pick = pick_at(choice, i);
		guint number = i;
		struct row row;

		/* People get the top rows, wherever their times have put them. Programs get all. */
		if (query->interval && query->for_people)
			g_ptr_array_find(choice->table->rows, pick->cells, &number);
		rows_read(rows, pick->place, &row);
		histograms_add(table, rows->aggregate, &row, number + 1);
		row_clear(&row);
	}
	g_ptr_array_add(tables, table);
}

static int by_time(gconstpointer a, gconstpointer b)
{
	double x = ((const struct pick *)a)->cells->value,
	       y = ((const struct pick *)b)->cells->value;

	return (x > y) - (x < y);
}

static void finish_idle(struct choice *idle, struct choice *busy, const struct layout *layout,
			GPtrArray *tables)
{
	/* With nothing else to show, they are what was asked for. */
	if (busy->picks->len && !layout->rows->aggregate->query->for_page)
		idle->top = MIN(idle->top, IDLE_ROWS);
	idle->table->heading = g_strdup("Idle: waiting for work, a timer or a child");
	idle->table->role = ROLE_IDLE;
	idle->table->is_extra = true;
	finish(idle, layout, tables);
	busy->table->is_extra = idle->picks->len;
	table_column(busy->table, busy->last)->hidden = true;
	table_column(idle->table, busy->last)->hidden = true;
}

static void add_tables(const struct layout *layout, GPtrArray *tables)
{
	const struct rows *rows = layout->rows;
	const struct view *view = rows->aggregate->view;
	const struct query *query = rows->aggregate->query;
	g_autofree char *idle_name = g_strconcat(view->name, "_idle", NULL);
	struct choice busy = choice_of(layout, view->name), idle = { 0 };

	if (!(key_set(&query->by) & BIT(KEY_IDLE)) && (query->for_people || view->idle_comes_last))
		busy.last = table_find_column(busy.table, "idle");
	if (busy.last >= 0 && query->for_people && !query->in_one_table)
		idle = choice_of(layout, idle_name);
	choose_rows(layout, &busy, idle.table ? &idle : NULL);
	finish(&busy, layout, tables);
	busy.table->footnote = footnote_of(view, rows->run);
	busy.table->role = role_of(query->grouping);
	if (idle.table)
		finish_idle(&idle, &busy, layout, tables);
	if (rows->lacks_own)
		note_own_left_out(!busy.picks->len && busy.table->is_extra ? idle.table :
									     busy.table);
	if (query->interval && !query->for_people)
		g_array_sort(busy.picks, by_time);
	add_histograms(rows, idle.table && !busy.picks->len ? &idle : &busy, tables);
	g_array_unref(busy.picks);
	g_clear_pointer(&idle.picks, g_array_unref);
}

/* For a page. */
static struct table *make_flame(const struct layout *layout)
{
	const struct aggregate *aggregate = layout->rows->aggregate;
	struct table *shape = layout_table(layout, aggregate->view->name), *table;
	struct cell *cells = table_add_row(shape);
	struct flame *flame;
	struct row row;

	shape->role = aggregate->query->grouping != GROUP_STACKS ? ROLE_ROWS_BY_TIME :
		      aggregate->query->by_time			 ? ROLE_STACKS_BY_TIME :
								   ROLE_STACKS;
	flame = flame_new(shape);
	for (size_t place = 0; place < layout->rows->parts->len;) {
		place = rows_read(layout->rows, place, &row);
		layout_fill(layout, &row, cells);
		flame_add(flame, cells);
		row_clear(&row);
	}
	table = flame_finish(flame);
	table->footnote = spread_footnote(aggregate);
	table_free(shape);
	return table;
}

void tabulate(struct aggregate *aggregate, const struct run *run, GPtrArray *tables)
{
	const struct query *query = aggregate->query;
	struct layout layout;
	struct rows rows;

	aggregate_settle(aggregate);
	/* A run may go on long after its last event. */
	if (!query->several_runs)
		aggregate_reach(aggregate, MIN(query->to ?: UINT64_MAX, run->duration));
	if (aggregate->context.interval && !query->by_time)
		g_ptr_array_add(tables, make_timeline(aggregate, run));
	if (query->grouping == GROUP_TIME || !aggregate->by.count)
		return;

	rows_init(&rows, aggregate, run, sort_column(aggregate));
	layout_init(&layout, &rows, rows.sort);
	if (query->by_time || (query->for_page && query->grouping == GROUP_STACKS))
		g_ptr_array_add(tables, make_flame(&layout));
	else
		add_tables(&layout, tables);
	layout_clear(&layout);
	rows_clear(&rows);
}
