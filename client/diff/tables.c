// SPDX-License-Identifier: GPL-2.0
#include "diff/present.h"
#include "model/flame.h"
#include "util/text.h"

#define IDLE_ROWS 5

/* People get the idle rows in tables of their own. */
enum part {
	ALL_ROWS,
	BUSY_ROWS,
	IDLE_ROWS_ONLY
};

enum {
	VIEW,
	METRIC,
	OLD_AMOUNT,
	NEW_AMOUNT,
	DIFFERENCE,
	RATIO,
	SHARE,
	SIGNIFICANT,
	VERDICT,
	P_VALUE,
	OLD_SAMPLES,
	NEW_SAMPLES,
	PER,
	TOP_CALLER,
	COLUMNS
};

static const struct column columns[COLUMNS] = {
	[VIEW] = { "view", "VIEW", .hidden = true },
	[METRIC] = { "metric", "METRIC", .hidden = true },
	[OLD_AMOUNT] = { "old", "OLD", UNIT_REAL, true },
	[NEW_AMOUNT] = { "new", "NEW", UNIT_REAL, true },
	[DIFFERENCE] = { "difference", "CHANGE", UNIT_REAL, .is_vital = true },
	[RATIO] = { "ratio", "RATIO", UNIT_RATIO },
	[SHARE] = { "share_pct", "SHARE %", UNIT_PERCENT },
	[SIGNIFICANT] = { "significant", "SIGNIFICANT", UNIT_FLAG, .hidden = true },
	[VERDICT] = { "verdict", "VERDICT", .is_vital = true },
	[P_VALUE] = { "p_value", "P", UNIT_REAL, .hidden = true },
	[OLD_SAMPLES] = { "old_samples", "OLD SAMPLES", UNIT_COUNT, .hidden = true },
	[NEW_SAMPLES] = { "new_samples", "NEW SAMPLES", UNIT_COUNT, .hidden = true },
	[PER] = { "per", "PER", .hidden = true },
	[TOP_CALLER] = { "top_caller", "MOSTLY FROM" },
};

static const char *verdict(const struct change *change)
{
	if (!change->significant)
		return change->unsure ? "unsure" : "noise";
	if (change_difference(change) > 0)
		return change->amounts[OLD] ? "UP" : "NEW";
	return change->amounts[NEW] ? "DOWN" : "GONE";
}

static bool is_in(const struct change *change, enum part part)
{
	return part == ALL_ROWS || change->is_idle == (part == IDLE_ROWS_ONLY);
}

static size_t count_significant(const struct diff_metric *metric, enum part part)
{
	size_t count = 0;

	for (size_t i = 0; i < metric->changes->len; i++)
		count += is_in(change_at(metric, i), part) && change_at(metric, i)->significant;
	return count;
}

static double all_movement(const struct diff_metric *metric, enum part part)
{
	double sum = 0;

	for (size_t i = 0; i < metric->changes->len; i++)
		sum += is_in(change_at(metric, i), part) ? change_size(change_at(metric, i)) : 0;
	return sum;
}

static bool is_graph(const struct diff *diff)
{
	return diff->request.query->grouping == GROUP_STACKS;
}

static bool has_marks(const struct diff *diff)
{
	return !diff->request.query->for_people && !is_graph(diff);
}

static bool marks_idle(const struct diff *diff, const struct diff_view *view)
{
	return has_marks(diff) && view->view->is_idle && !(view->keys & BIT(KEY_IDLE));
}

enum unit diff_shown_unit(const struct diff *diff, const struct diff_metric *metric)
{
	bool whole = (diff->request.totals || !metric_is_flow(metric)) && !diff_has_repeats(diff);

	return metric_unit(metric) == UNIT_COUNT && !whole ? UNIT_REAL : metric_unit(metric);
}

/* People get the metric's own unit, and programs every figure of a rate. */
static struct table *empty_table(const char *name, const struct diff *diff,
				 const struct diff_metric *metric)
{
	enum unit unit =
		diff->request.query->for_people ? diff_shown_unit(diff, metric) : UNIT_REAL;
	const struct diff_view *view = metric->view;
	struct table *table = table_new(name);

	table->view = view->view->name;
	table->view_title = view->view->title;
	table->measure = &metric->column->column;
	table->is_main = g_str_equal(table->measure->name, view->view->sort[0]);
	for (size_t i = 0; i < view->column_count; i++) {
		table_add_column(table, view->columns[i]);
		table_column(table, i)->is_key = true;
	}
	for (size_t i = 0; i < COLUMNS; i++) {
		struct column column = columns[i];

		/* A percentage cannot be negative, and a difference of two can. */
		if (i == OLD_AMOUNT || i == NEW_AMOUNT || (i == DIFFERENCE && !metric->part))
			column.unit = unit;
		table_add_column(table, &column);
	}
	if (marks_idle(diff, view))
		table_add_column(table, &key_kinds[KEY_IDLE].columns[0]);
	if (has_marks(diff))
		table_add_column(table, &own_column);
	return table;
}

static void set_cells(struct cell *cells, const struct diff *diff, const struct diff_metric *metric,
		      const struct change *change, double movement)
{
	struct change_details details = change_details(diff, metric, change);
	struct cell old = details.amounts[OLD], new = details.amounts[NEW], *marks;
	const struct diff_view *view = metric->view;

	for (size_t i = 0; i < view->column_count; i++)
		*cells++ = match_cell(view->columns[i], change_key(view, change)[i]);
	cells[VIEW] = text_cell(view->view->name);
	cells[METRIC] = text_cell(metric_name(metric));
	cells[PER] = text_cell(diff_per(diff, metric));
	cells[OLD_AMOUNT] = old;
	cells[NEW_AMOUNT] = new;
	/* The bounds are not written out; they make it an estimate where a side is one. */
	cells[DIFFERENCE] = number_cell(change_difference(change));
	cells[DIFFERENCE].low = new.low - old.high;
	cells[DIFFERENCE].high = new.high - old.low;
	cells[RATIO] = old.value ? number_cell(new.value / old.value) : NO_CELL;
	cells[SHARE] = movement ? number_cell(100 * change_size(change) / movement) : NO_CELL;
	cells[SIGNIFICANT] = number_cell(change->significant);
	cells[VERDICT] = text_cell(verdict(change));
	cells[P_VALUE] = number_cell(change->p_value);
	cells[OLD_SAMPLES] = number_cell((double)details.samples[OLD]);
	cells[NEW_SAMPLES] = number_cell((double)details.samples[NEW]);
	if (!diff_view_goes_by_code(view))
		cells[TOP_CALLER] = id_cell(frame_label(details.top_caller));
	marks = cells + COLUMNS;
	if (marks_idle(diff, view))
		*marks++ = number_cell(change->is_idle);
	if (has_marks(diff))
		*marks = number_cell(change->is_own);
}

struct table *diff_row_table(const char *name, const struct diff *diff,
			     const struct diff_metric *metric, const struct change *change)
{
	struct table *table = empty_table(name, diff, metric);

	set_cells(table_add_row(table), diff, metric, change, all_movement(metric, ALL_ROWS));
	return table;
}

/* NEW, UP, and then the rest. */
static int increases_first(gconstpointer a, gconstpointer b)
{
	const struct change *x = *(struct change *const *)a, *y = *(struct change *const *)b;

	if (change_is_increase(x) && change_is_increase(y))
		return !y->amounts[OLD] - !x->amounts[OLD];
	return change_is_increase(y) - change_is_increase(x);
}

/*
 * The largest changes, and in @left_out how many others there are. For people, half
 * of the room goes to increases first, so that larger falls cannot crowd them out.
 */
static GPtrArray *choose_rows(const struct query *query, const struct diff_metric *metric,
			      enum part part, size_t *left_out)
{
	bool is_brief = part == IDLE_ROWS_ONLY && !query->for_page;
	size_t top = (is_brief ? MIN(query->top, IDLE_ROWS) : query->top) ?: UINT32_MAX;
	size_t reserved = 0, rest;
	GPtrArray *chosen = g_ptr_array_new();

	for (size_t i = 0; query->for_people && i < metric->changes->len; i++)
		reserved += is_in(change_at(metric, i), part) &&
			    change_is_increase(change_at(metric, i));
	reserved = MIN(reserved, (top + 1) / 2);
	rest = top - reserved;
	for (size_t i = 0; i < metric->changes->len; i++) {
		struct change *change = change_at(metric, i);
		size_t *room = reserved && change_is_increase(change) ? &reserved : &rest;

		if (!is_in(change, part))
			continue;
		if (*room) {
			--*room;
			g_ptr_array_add(chosen, change);
		} else {
			++*left_out;
		}
	}
	if (query->for_people)
		g_ptr_array_sort(chosen, increases_first);
	return chosen;
}

static char *describe(const struct diff *diff, const struct diff_metric *metric, enum part part,
		      const GPtrArray *shown)
{
	size_t significant = count_significant(metric, part), hidden = significant;
	g_autofree char *per = text_printable(diff_per(diff, metric));
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < shown->len; i++)
		hidden -= ((const struct change *)shown->pdata[i])->significant;
	g_string_printf(text, "%s%s: %s", metric->view->view->name,
			part == IDLE_ROWS_ONLY ? ", idle waiting" : "", metric_name(metric));
	if (metric_is_flow(metric))
		g_string_append_printf(text, " per %s, ", per);
	else
		g_string_append(text, metric->part ? " (CHANGE is in points), " : " (a level), ");
	if (significant)
		g_string_append_printf(text, "%zu significant change%s", significant,
				       significant == 1 ? "" : "s");
	else
		g_string_append(text, "no significant change");
	if (hidden)
		g_string_append_printf(text, " (%zu in the rows left out)", hidden);
	return g_string_free(text, FALSE);
}

static struct table *make_table(const struct diff *diff, const struct diff_metric *metric,
				enum part part)
{
	struct table *table = empty_table("diff", diff, metric);
	g_autoptr(GPtrArray) chosen =
		choose_rows(diff->request.query, metric, part, &table->left_out);
	size_t caller = metric->view->column_count + TOP_CALLER;
	double movement = all_movement(metric, part);

	table->role = is_graph(diff) ? ROLE_STACKS : part == IDLE_ROWS_ONLY ? ROLE_IDLE : ROLE_ROWS;
	for (size_t i = 0; i < chosen->len; i++)
		set_cells(table_add_row(table), diff, metric, chosen->pdata[i], movement);
	table_column(table, caller)->hidden = !table_has_values(table, caller);
	table->heading = describe(diff, metric, part, chosen);
	return table;
}

/* For a page. The rows are never all in memory as cells. */
static struct table *make_flame(const struct diff *diff, const struct diff_metric *metric)
{
	struct table *shape = empty_table("diff", diff, metric), *table;
	struct cell *cells = table_add_row(shape);
	struct flame *flame;

	shape->role = ROLE_STACKS;
	flame = flame_new(shape);
	for (size_t i = 0; i < metric->changes->len; i++) {
		set_cells(cells, diff, metric, change_at(metric, i), 0);
		flame_add(flame, cells);
	}
	table = flame_finish(flame);
	table_free(shape);
	return table;
}

static void add_tables(const struct diff *diff, enum part part, bool significant, GPtrArray *tables)
{
	for (size_t i = 0; i < diff->metric_count; i++) {
		const struct diff_metric *metric = &diff->metrics[i];
		struct table *table;

		/* Shares do not add up. */
		if ((count_significant(metric, part) > 0) != significant ||
		    (metric->part && is_graph(diff)))
			continue;
		table = is_graph(diff) && diff->request.query->for_page ?
				make_flame(diff, metric) :
				make_table(diff, metric, part);
		if (table->rows->len)
			g_ptr_array_add(tables, table);
		else
			table_free(table);
	}
}

void diff_tabulate(const struct diff *diff, GPtrArray *tables)
{
	bool splits = diff->request.query->for_people && !is_graph(diff);

	for (enum part part = splits ? BUSY_ROWS : ALL_ROWS;
	     part <= (splits ? IDLE_ROWS_ONLY : ALL_ROWS); part++) {
		add_tables(diff, part, true, tables);
		add_tables(diff, part, false, tables);
	}
	if (!diff->tests)
		g_ptr_array_add(tables, table_new("diff"));
}
