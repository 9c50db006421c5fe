// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "model/names.h"
#include "output/table.h"
#include "output/units.h"
#include "util/text.h"

#define GAP 2
#define BAR_WIDTH 30

/* A table's visible text, heading first, and what it takes to line it up. */
struct layout {
	const struct table *table;
	GPtrArray *texts; /* row after row; NULL for a column that is not shown */
	size_t *widths;
	int bar_column, stack_column;
	double bar_scale;
};

static bool is_shown(const struct column *column)
{
	return !column->hidden && column->unit != UNIT_STACK;
}

static void add_text(struct layout *layout, size_t column, char *text)
{
	if (text)
		layout->widths[column] = MAX(layout->widths[column], text_width(text));
	g_ptr_array_add(layout->texts, text);
}

static void measure(struct layout *layout)
{
	const struct table *table = layout->table;

	for (size_t i = 0; i < table->columns->len; i++) {
		const struct column *column = table_column(table, i);

		add_text(layout, i, is_shown(column) ? g_strdup(column->title) : NULL);
		if (column->has_bar)
			layout->bar_column = (int)i;
		if (column->unit == UNIT_STACK && !column->hidden)
			layout->stack_column = (int)i;
	}
	for (size_t row = 0; row < table->rows->len; row++) {
		const struct cell *cells = table->rows->pdata[row];

		for (size_t i = 0; i < table->columns->len; i++) {
			const struct column *column = table_column(table, i);

			add_text(layout, i,
				 is_shown(column) ? format_cell(&cells[i], column->unit) : NULL);
		}
		if (layout->bar_column >= 0)
			layout->bar_scale = MAX(layout->bar_scale, cells[layout->bar_column].value);
	}
}

/* Line 0 is the heading. */
static void write_line(const struct layout *layout, size_t number, FILE *out)
{
	const struct table *table = layout->table;
	char **texts = (char **)layout->texts->pdata + number * table->columns->len;
	g_autoptr(GString) line = g_string_new(NULL);

	for (size_t i = 0; i < table->columns->len; i++) {
		int padding;

		if (!texts[i])
			continue;
		padding = (int)(layout->widths[i] - text_width(texts[i]));
		if (table_column(table, i)->unit == UNIT_TEXT)
			g_string_append_printf(line, "%s%*s", texts[i], padding + GAP, "");
		else
			g_string_append_printf(line, "%*s%s%*s", padding, "", texts[i], GAP, "");
	}
	if (number && layout->bar_scale > 0) {
		const struct cell *cells = table->rows->pdata[number - 1];
		double length =
			ceil(cells[layout->bar_column].value / layout->bar_scale * BAR_WIDTH);

		for (int i = 0; i < (int)length; i++)
			g_string_append_c(line, '#');
	}
	fprintf(out, "%s\n", g_strchomp(line->str));
}

static void write_stack(uint32_t stack, FILE *out)
{
	size_t count;
	const uint32_t *frames = stack_get(stack, &count);

	for (size_t i = 0; i < count; i++) {
		g_autofree char *label = text_printable(string_get(frame_label(frames[i])) ?: "");

		fprintf(out, "        %s\n", label);
	}
}

static void write_rows(const struct table *table, FILE *out)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	g_autofree size_t *widths = g_new0(size_t, table->columns->len);
	struct layout layout = { table, texts, widths, -1, -1 };

	measure(&layout);
	write_line(&layout, 0, out);
	for (size_t row = 0; row < table->rows->len; row++) {
		const struct cell *cells = table->rows->pdata[row];

		write_line(&layout, row + 1, out);
		if (layout.stack_column >= 0)
			write_stack(cells[layout.stack_column].id, out);
	}
}

static void write_table(const struct table *table, FILE *out)
{
	if (!table->rows->len) {
		if (!table->is_extra)
			fprintf(out, "\nNothing to show for %s.\n", table->name);
		return;
	}
	fputc('\n', out);
	if (table->heading)
		fprintf(out, "%s\n", table->heading);
	write_rows(table, out);
	if (table->left_out)
		fprintf(out, "... and %zu more row%s; --top N shows more, and --top 0 all\n",
			table->left_out, table->left_out == 1 ? "" : "s");
	if (table->footnote)
		fprintf(out, "%s\n", table->footnote);
}

static void write_text(const struct document *document, FILE *out)
{
	g_autofree char *summary = format_run(&document->run);
	g_autofree char *scope = text_printable(document->run.scope ?: "");

	if (document->heading)
		fputs(document->heading, out);
	else
		fprintf(out, "%s%s%s\n", summary, *scope ? "; " : "", scope);
	for (size_t i = 0; i < document->tables->len; i++)
		write_table(document->tables->pdata[i], out);
}

const struct format text_format = { "table", true, write_text };
