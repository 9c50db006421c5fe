// SPDX-License-Identifier: GPL-2.0
#include "model/table.h"

#include <string.h>

struct table *table_new(const char *name)
{
	struct table *table = g_new0(struct table, 1);

	table->name = g_strdup(name);
	table->columns = g_array_new(FALSE, FALSE, sizeof(struct column));
	table->rows = g_ptr_array_new_with_free_func(g_free);
	return table;
}

void table_free(void *data)
{
	struct table *table = data;

	g_clear_pointer(&table->nested, table_free);
	g_free(table->name);
	g_free(table->heading);
	g_array_unref(table->columns);
	g_ptr_array_unref(table->rows);
	g_free(table);
}

void table_add_column(struct table *table, const struct column *column)
{
	g_array_append_vals(table->columns, column, 1);
}

struct cell *table_add_row(struct table *table)
{
	struct cell *cells = g_new0(struct cell, table->columns->len);

	g_ptr_array_add(table->rows, cells);
	return cells;
}

int table_find_column(const struct table *table, const char *name)
{
	for (size_t i = 0; i < table->columns->len; i++) {
		if (!strcmp(table_column(table, i)->name, name))
			return (int)i;
	}
	return -1;
}

bool table_has_values(const struct table *table, size_t column)
{
	for (size_t row = 0; row < table->rows->len; row++) {
		if (table_row(table, row)[column].known)
			return true;
	}
	return false;
}

bool table_has_estimates(const struct table *table, size_t column)
{
	for (size_t row = 0; row < table->rows->len; row++) {
		const struct cell *cell = &table_row(table, row)[column];

		if (cell->known && cell->low != cell->high)
			return true;
	}
	return false;
}

uint32_t frame_label(uint32_t id)
{
	const struct frame *frame = frame_get(id);
	g_autofree char *label = NULL;

	if (!frame->file || !frame->function)
		return frame->function;
	label = g_strdup_printf("%s (%s:%u)", string_get(frame->function), string_get(frame->file),
				frame->line);
	return string_id(label);
}
