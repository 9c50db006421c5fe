// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "diff/diff.h"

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
		return change->amounts[OLD].value ? "UP" : "NEW";
	return change->amounts[NEW].value ? "DOWN" : "GONE";
}

static const char *per(const struct diff *diff)
{
	return diff->request.totals ? "recording" : "second";
}

static bool is_in(const struct change *change, enum part part)
{
	return part == ALL_ROWS || change->is_idle == (part == IDLE_ROWS_ONLY);
}

/* Among the rows of @part, but for the first @skipped. */
static size_t count_significant(const struct diff_metric *metric, enum part part, size_t skipped)
{
	size_t count = 0;

	for (size_t i = 0, seen = 0; i < metric->changes->len; i++) {
		if (is_in(change_at(metric, i), part) && seen++ >= skipped)
			count += change_at(metric, i)->significant;
	}
	return count;
}

static bool marks_idle(const struct diff *diff, const struct diff_view *view)
{
	return view->view->is_idle && !diff->request.query->for_people &&
	       !(view->keys & BIT(KEY_IDLE)) && diff->request.query->grouping != GROUP_STACKS;
}

/* People get the metric's own unit, and programs every figure of a rate. */
static void add_columns(struct table *table, const struct diff *diff, const struct diff_view *view,
			const struct diff_metric *metric)
{
	enum unit unit = metric->column->column.unit;
	bool whole = diff->request.totals && !diff_has_repeats(diff), has_caller = false;

	if (!diff->request.query->for_people || (unit == UNIT_COUNT && !whole))
		unit = UNIT_REAL;
	for (size_t i = 0; i < metric->changes->len; i++)
		has_caller |= change_at(metric, i)->top_caller;
	for (size_t i = 0; i < view->column_count; i++) {
		table_add_column(table, view->columns[i]);
		table_column(table, i)->is_key = true;
	}
	for (size_t i = 0; i < COLUMNS; i++) {
		struct column column = columns[i];

		if (i == OLD_AMOUNT || i == NEW_AMOUNT || i == DIFFERENCE)
			column.unit = unit;
		column.hidden |= i == TOP_CALLER && !has_caller;
		table_add_column(table, &column);
	}
	if (marks_idle(diff, view))
		table_add_column(table, &key_kinds[KEY_IDLE].columns[0]);
}

static void set_change_cells(struct cell *cells, const struct change *change, double all_movement)
{
	struct cell old = change->amounts[OLD], new = change->amounts[NEW];
	double difference = change_difference(change);

	cells[OLD_AMOUNT] = old;
	cells[NEW_AMOUNT] = new;
	/* The bounds are not written out; they make it an estimate where a side is one. */
	cells[DIFFERENCE] = number_cell(difference);
	cells[DIFFERENCE].low = new.low - old.high;
	cells[DIFFERENCE].high = new.high - old.low;
	cells[RATIO] = old.value ? number_cell(new.value / old.value) : NO_CELL;
	cells[SHARE] = all_movement ? number_cell(100 * fabs(difference) / all_movement) : NO_CELL;
	cells[SIGNIFICANT] = number_cell(change->significant);
	cells[VERDICT] = text_cell(verdict(change));
	cells[P_VALUE] = number_cell(change->p_value);
	cells[OLD_SAMPLES] = number_cell((double)change->samples[OLD]);
	cells[NEW_SAMPLES] = number_cell((double)change->samples[NEW]);
	cells[TOP_CALLER] = id_cell(frame_label(change->top_caller));
}

static void add_rows(struct table *table, const struct diff *diff, const struct diff_view *view,
		     const struct diff_metric *metric, enum part part)
{
	size_t top = diff->request.query->top;
	double all_movement = 0;

	top = part == IDLE_ROWS_ONLY ? MIN(top, IDLE_ROWS) : top;
	for (size_t i = 0; i < metric->changes->len; i++) {
		if (is_in(change_at(metric, i), part))
			all_movement += fabs(change_difference(change_at(metric, i)));
	}
	for (size_t i = 0; i < metric->changes->len; i++) {
		const struct change *change = change_at(metric, i);
		struct cell *cells;

		if (!is_in(change, part))
			continue;
		if (top && table->rows->len == top) {
			table->left_out++;
			continue;
		}
		cells = table_add_row(table);
		for (size_t j = 0; j < view->column_count; j++)
			*cells++ = match_cell(view->columns[j], change->key[j]);
		cells[VIEW] = text_cell(view->view->name);
		cells[METRIC] = text_cell(metric->about->column);
		cells[PER] = text_cell(per(diff));
		set_change_cells(cells, change, all_movement);
		if (marks_idle(diff, view))
			cells[COLUMNS] = number_cell(change->is_idle);
	}
}

static char *describe(const struct table *table, const struct diff *diff,
		      const struct diff_view *view, const struct diff_metric *metric,
		      enum part part)
{
	size_t significant = count_significant(metric, part, 0);
	size_t hidden = count_significant(metric, part, table->rows->len);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s%s: %s per %s, ", view->view->name,
			part == IDLE_ROWS_ONLY ? ", idle waiting" : "", metric->about->column,
			per(diff));
	if (significant)
		g_string_append_printf(text, "%zu significant change%s", significant,
				       significant == 1 ? "" : "s");
	else
		g_string_append(text, "no significant change");
	if (hidden)
		g_string_append_printf(text, " (%zu in the rows left out)", hidden);
	return g_string_free(text, FALSE);
}

static void add_table(const struct diff *diff, const struct diff_view *view,
		      const struct diff_metric *metric, enum part part, GPtrArray *tables)
{
	struct table *table = table_new("diff");

	table->role = diff->request.query->grouping == GROUP_STACKS ? ROLE_STACKS :
		      part == IDLE_ROWS_ONLY			    ? ROLE_IDLE :
								      ROLE_ROWS;
	table->view = view->view->name;
	table->view_title = view->view->title;
	table->measure = &metric->column->column;
	table->is_main = g_str_equal(table->measure->name, view->view->sort[0]);
	add_columns(table, diff, view, metric);
	add_rows(table, diff, view, metric, part);
	table->heading = describe(table, diff, view, metric, part);
	if (table->rows->len)
		g_ptr_array_add(tables, table);
	else
		table_free(table);
}

static void add_tables(const struct diff *diff, enum part part, bool significant, GPtrArray *tables)
{
	for (const struct diff_view *view = diff->views; view < diff->views + diff->view_count;
	     view++) {
		for (size_t i = 0; i < view->metric_count; i++) {
			if ((count_significant(&view->metrics[i], part, 0) > 0) == significant)
				add_table(diff, view, &view->metrics[i], part, tables);
		}
	}
}

void diff_tabulate(const struct diff *diff, GPtrArray *tables)
{
	const struct query *query = diff->request.query;
	bool splits = query->for_people && query->grouping != GROUP_STACKS;

	for (enum part part = splits ? BUSY_ROWS : ALL_ROWS;
	     part <= (splits ? IDLE_ROWS_ONLY : ALL_ROWS); part++) {
		add_tables(diff, part, true, tables);
		add_tables(diff, part, false, tables);
	}
	if (!diff->tests)
		g_ptr_array_add(tables, table_new("diff"));
}
