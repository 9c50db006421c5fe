// SPDX-License-Identifier: GPL-2.0
#include "analysis/layout.h"

#include <string.h>

#include "analysis/spread.h"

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

enum field_kind {
	FIELD_VALUE,
	FIELD_SPREAD, /* a value again, for programs */
	FIELD_CGROUP_NAME,
	FIELD_TOP_SHARE,
	FIELD_IDLE,
	FIELD_OWN,
};

struct field {
	enum field_kind kind;
	struct column column;
	enum showing showing;
	const struct view_column *value;
};

/* It is no key, since it follows from the path. */
static const struct field cgroup_name_field = { FIELD_CGROUP_NAME,
						{ "cgroup_name", "NAME", .is_vital = true },
						SHOW_IF_KNOWN };
static const struct field top_share_field = { FIELD_TOP_SHARE,
					      { "top_caller_pct", "ITS %", UNIT_PERCENT, true,
						.is_detail = true },
					      SHOW_IF_KNOWN };

/* The place of KEY_CGROUP among the keys, or -1. */
static int find_cgroup_key(const struct rows *rows)
{
	size_t count = rows->key_count;

	while (count && rows->aggregate->by.keys[count - 1] != KEY_CGROUP)
		count--;
	return (int)count - 1;
}

static void add(struct layout *layout, bool is_wanted, struct field field)
{
	if (is_wanted)
		g_array_append_val(layout->fields, field);
}

static struct field value_field(const struct layout *layout, const struct view_column *value)
{
	struct field field = { FIELD_VALUE, value->column, value->showing, value };

	field.column.is_vital |= value == layout->measure;
	field.column.is_detail = value->showing == SHOW_IF_NONZERO;
	field.column.adds_up = view_column_adds_up(layout->rows->aggregate->view, value);
	field.showing = value == layout->measure ? SHOW_ALWAYS : value->showing;
	field.column.hidden = field.showing == SHOW_WIDE && !layout->rows->aggregate->query->wide;
	return field;
}

/* off_cpu_ns gives off_cpu_spread_ns. */
static struct field spread_field(const struct view_column *value)
{
	const char *name = value->column.name;
	int stem = (int)strlen(name) - (g_str_has_suffix(name, "_ns") ? (int)strlen("_ns") : 0);
	g_autofree char *spread = g_strdup_printf("%.*s_spread_ns", stem, name);

	return (struct field){ FIELD_SPREAD,
			       { g_intern_string(spread), value->column.title, UNIT_NS, true },
			       .value = value };
}

/* What programs get beyond the view's own columns comes last, where it moves none of those. */
void layout_init(struct layout *layout, const struct rows *rows, const struct view_column *measure)
{
	const struct aggregate *aggregate = rows->aggregate;
	const struct view *view = aggregate->view;
	bool for_people = aggregate->query->for_people, has_cgroup = find_cgroup_key(rows) >= 0;
	bool is_as_asked = rows->sort && aggregate->query->grouping == GROUP_AS_ASKED;

	*layout = (struct layout){ rows, measure, g_array_new(FALSE, FALSE, sizeof(struct field)) };
	add(layout, has_cgroup && for_people, cgroup_name_field);
	for (const struct view_column *each = view->columns; each->cell; each++) {
		add(layout, true, value_field(layout, each));
		add(layout, is_as_asked && for_people && each->cell == cell_top_caller,
		    top_share_field);
	}
	add(layout, has_cgroup && !for_people, cgroup_name_field);
	add(layout, is_as_asked && view->is_idle && !(aggregate->keys & BIT(KEY_IDLE)),
	    (struct field){ FIELD_IDLE, key_kinds[KEY_IDLE].columns[0] });
	add(layout, is_as_asked && !for_people, top_share_field);
	add(layout, is_as_asked && !for_people, (struct field){ FIELD_OWN, own_column });
	for (const struct view_column *each = view->columns; each->cell; each++) {
		if (!rows->sort && !for_people && spread_metric(view, &each->column))
			add(layout, true, spread_field(each));
	}
}

void layout_clear(struct layout *layout)
{
	g_clear_pointer(&layout->fields, g_array_unref);
}

static const struct field *field_at(const struct layout *layout, size_t index)
{
	return &g_array_index(layout->fields, struct field, index);
}

struct table *layout_table(const struct layout *layout, const char *name)
{
	const struct aggregate *aggregate = layout->rows->aggregate;
	struct table *table = table_new(name);

	table->view = aggregate->view->name;
	table->view_title = aggregate->view->title;
	table->counters = aggregate->view->counters;
	table->interval = aggregate->context.interval;
	table->measure = &layout->measure->column;
	add_key_columns(table, aggregate->by.keys, layout->rows->key_count);
	for (size_t i = 0; i < layout->fields->len; i++)
		table_add_column(table, &field_at(layout, i)->column);
	return table;
}

void layout_fill(const struct layout *layout, const struct row *row, struct cell *cells)
{
	const struct rows *rows = layout->rows;
	const struct aggregate *aggregate = rows->aggregate;
	const struct row_facts facts = row_facts(rows, row);
	bool names_caller = false;

	cells = set_key_cells(cells, aggregate->by.keys, row->key, rows->key_count,
			      &aggregate->context);
	for (size_t i = 0; i < layout->fields->len; i++) {
		const struct field *field = field_at(layout, i);

		switch (field->kind) {
		case FIELD_VALUE:
			cells[i] = row_cell(rows, &row->amounts, &facts, field->value,
					    aggregate->query->for_people);
			names_caller |= field->column.unit == UNIT_TEXT && cells[i].known;
			break;
		case FIELD_SPREAD:
			cells[i] = aggregate->is_unspread ? NO_CELL :
							    row_cell(rows, &row->amounts, &facts,
								     field->value, true);
			break;
		case FIELD_CGROUP_NAME:
			cells[i] = cgroup_name_cell(row->key[find_cgroup_key(rows)]);
			break;
		case FIELD_TOP_SHARE:
			cells[i] = names_caller ? row->top_share : NO_CELL;
			break;
		case FIELD_IDLE:
			cells[i] = number_cell(tally_is_idle(&row->amounts.booked));
			break;
		case FIELD_OWN:
			cells[i] = number_cell(row->is_own);
		}
	}
}

static bool should_show(const struct table *table, size_t column, enum showing showing, bool wide)
{
	if (showing == SHOW_ALWAYS || (showing == SHOW_WIDE && !wide))
		return showing == SHOW_ALWAYS;
	for (size_t row = 0; row < table->rows->len; row++) {
		const struct cell *cell = &table_row(table, row)[column];

		if (cell->known && (showing != SHOW_IF_NONZERO || cell->value > 0))
			return true;
	}
	return false;
}

void layout_choose_visible(const struct layout *layout, struct table *table)
{
	size_t first = table->columns->len - layout->fields->len;

	for (size_t i = 0; i < layout->fields->len; i++)
		table_column(table, first + i)->hidden =
			!should_show(table, first + i, field_at(layout, i)->showing,
				     layout->rows->aggregate->query->wide);
}
