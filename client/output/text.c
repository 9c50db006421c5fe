// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>

#include "model/names.h"
#include "output/fit.h"
#include "output/terminal.h"
#include "output/units.h"
#include "util/text.h"

#define BAR_WIDTH 30
#define SHORTEST_BAR 10
#define STACK_INDENT 8
#define STEP_INDENT 17

/* A table's visible text, heading first, and what it takes to line it up. */
struct layout {
	const struct table *table;
	const struct terminal *terminal;
	GPtrArray *texts; /* row after row; NULL for a column that is not shown */
	size_t *widths; /* 0 for that, and for one without room */
	int bar_column;
	double bar_scale;
	size_t bar_width;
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

static size_t room_after(const struct terminal *terminal, size_t used)
{
	return terminal->width - MIN(used, terminal->width);
}

static void fit(struct layout *layout)
{
	size_t for_bars = layout->bar_scale > 0 ? COLUMN_GAP + SHORTEST_BAR : 0, used;

	fit_columns(layout->table, layout->widths, room_after(layout->terminal, for_bars));
	used = line_width(layout->table, layout->widths) + COLUMN_GAP;
	layout->bar_width = MIN(room_after(layout->terminal, used), BAR_WIDTH);
}

static const char *style_of(const struct column *column, const char *text)
{
	if (!strcmp(column->name, "verdict")) {
		if (g_str_equal(text, "UP") || g_str_equal(text, "NEW"))
			return STYLE_BAD;
		return g_ascii_isupper(*text) ? STYLE_GOOD : STYLE_FAINT;
	}
	if (column->is_key && column->unit == UNIT_TEXT)
		return STYLE_NAME;
	return column->is_vital ? STYLE_STRONG : NULL;
}

static void append_bar(const struct layout *layout, const struct cell *cells, GString *line)
{
	double share = MAX(cells[layout->bar_column].value, 0) / layout->bar_scale;
	g_autofree char *bar = g_strnfill((size_t)ceil(share * (double)layout->bar_width), '#');

	terminal_append(layout->terminal, line, STYLE_NAME, bar);
}

/* Line 0 is the heading. */
static void write_line(const struct layout *layout, size_t number)
{
	const struct table *table = layout->table;
	char **texts = (char **)layout->texts->pdata + number * table->columns->len;
	g_autoptr(GString) line = g_string_new(NULL);

	for (size_t i = 0; i < table->columns->len; i++) {
		const struct column *column = table_column(table, i);
		g_autofree char *text = NULL;
		int padding, before;

		if (!layout->widths[i])
			continue;
		text = shorten_name(texts[i], layout->widths[i]);
		padding = (int)(layout->widths[i] - text_width(text));
		before = column->unit == UNIT_TEXT ? 0 : padding;
		g_string_append_printf(line, "%*s", before, "");
		terminal_append(layout->terminal, line,
				number ? style_of(column, text) : STYLE_STRONG, text);
		g_string_append_printf(line, "%*s", padding - before + COLUMN_GAP, "");
	}
	if (number && layout->bar_scale > 0)
		append_bar(layout, table_row(table, number - 1), line);
	fprintf(layout->terminal->out, "%s\n", g_strchomp(line->str));
}

static void write_stack(uint32_t stack, const struct terminal *terminal, size_t indent)
{
	size_t count;
	const uint32_t *frames = stack_get(stack, &count);

	for (size_t i = 0; i < count; i++) {
		g_autofree char *label = text_printable(string_get(frame_label(frames[i])) ?: "");
		g_autofree char *text = shorten_name(label, room_after(terminal, indent));

		fprintf(terminal->out, "%*s%s\n", (int)indent, "", text);
	}
}

/* Where a row has two, each has its title. */
static void write_stacks(const struct table *table, const struct cell *cells,
			 const struct terminal *terminal)
{
	bool is_first = true;

	for (size_t i = 0; i < table->columns->len; i++) {
		const struct column *column = table_column(table, i);

		if (column->unit != UNIT_STACK || column->hidden)
			continue;
		if (!is_first || strcmp(column->name, "stack"))
			fprintf(terminal->out, "%*s%s\n", STACK_INDENT / 2, "", column->title);
		write_stack(cells[i].id, terminal, STACK_INDENT);
		is_first = false;
	}
}

static void say_what_had_no_room(const struct layout *layout)
{
	g_autoptr(GString) note = g_string_new(NULL);

	for (size_t i = 0; i < layout->table->columns->len; i++) {
		const struct column *column = table_column(layout->table, i);

		if (is_shown(column) && !layout->widths[i])
			g_string_append_printf(note, "%s%s", note->len ? ", " : "No room for ",
					       column->title);
	}
	if (note->len)
		terminal_say(layout->terminal, STYLE_FAINT,
			     g_string_append(note, "; a pipe gets it all")->str);
}

static void write_rows(const struct table *table, const struct terminal *terminal)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	g_autofree size_t *widths = g_new0(size_t, table->columns->len);
	struct layout layout = { table, terminal, texts, widths, -1 };

	measure(&layout);
	fit(&layout);
	write_line(&layout, 0);
	for (size_t row = 0; row < table->rows->len; row++) {
		write_line(&layout, row + 1);
		write_stacks(table, table_row(table, row), terminal);
	}
	say_what_had_no_room(&layout);
}

/* Each step is further in than the one that it explains. */
static void write_chain(const struct table *table, const struct terminal *terminal)
{
	g_autofree char *more = g_strdup_printf(
		"... and %zu more kind%s of stall; --top N shows more, and --top 0 all",
		table->left_out, table->left_out == 1 ? "" : "s");
	g_autofree char *footnote =
		table->footnote ? g_strconcat("   ", table->footnote, NULL) : NULL;

	fputc('\n', terminal->out);
	terminal_say(terminal, STYLE_STRONG, table->heading);
	for (size_t row = 0; row < table->rows->len; row++) {
		const struct cell *cells = table_row(table, row);
		g_autofree char *time = format_cell(&cells[0], UNIT_NS);
		g_autofree char *place = text_printable(string_get(cells[2].id) ?: "");
		g_autoptr(GString) line = g_string_new(NULL);

		g_string_printf(line, "   %8s  %*s%s%s", time, 2 * (int)row, "",
				string_get(cells[1].id), *place ? "  in " : "");
		terminal_append(terminal, line, STYLE_NAME, place);
		fprintf(terminal->out, "%s\n", line->str);
		if (!table_column(table, 3)->hidden)
			write_stack(cells[3].id, terminal, STEP_INDENT + 2 * row);
	}
	if (footnote)
		fprintf(terminal->out, "%s\n", footnote);
	if (table->left_out)
		terminal_say(terminal, STYLE_FAINT, more);
}

static void write_table(const struct table *table, const struct terminal *terminal)
{
	g_autofree char *more =
		g_strdup_printf("... and %zu more row%s; --top N shows more, and --top 0 all",
				table->left_out, table->left_out == 1 ? "" : "s");

	if (!table->rows->len) {
		if (!table->is_extra)
			fprintf(terminal->out, "\nNothing to show for %s.\n", table->name);
		if (!table->is_extra && table->lacks_own)
			terminal_say(terminal, STYLE_FAINT, OWN_LEFT_OUT);
		return;
	}
	fputc('\n', terminal->out);
	if (table->heading)
		terminal_say(terminal, NULL, table->heading);
	write_rows(table, terminal);
	if (table->left_out)
		terminal_say(terminal, STYLE_FAINT, more);
	if (table->footnote)
		terminal_say(terminal, STYLE_FAINT, table->footnote);
}

/* Whether it speaks of times from the start, which a reader may want to find in a log. */
static bool has_times(const struct document *document)
{
	for (size_t i = 0; i < document->tables->len; i++) {
		const struct table *table = document->tables->pdata[i];

		for (size_t j = 0; table->rows->len && j < table->columns->len; j++) {
			if (table->role == ROLE_CHAIN ||
			    (table_column(table, j)->unit == UNIT_TIME &&
			     is_shown(table_column(table, j))))
				return true;
		}
	}
	return document->run.slice.is_set;
}

static void write_summary(const struct document *document, const struct terminal *terminal)
{
	g_autofree char *summary = format_run_and_scope(&document->run);
	g_autofree char *period = has_times(document) ? format_period(&document->run) : NULL;

	terminal_say(terminal, run_lacks_anything(&document->run) ? STYLE_BAD : NULL, summary);
	if (period)
		terminal_say(terminal, STYLE_FAINT, period);
}

static void write_text(const struct document *document, FILE *out)
{
	struct terminal terminal = terminal_of(out);

	if (document->is_wide)
		terminal.width = SIZE_MAX;
	if (document->heading)
		terminal_say(&terminal, NULL, document->heading);
	else
		write_summary(document, &terminal);
	for (size_t i = 0; i < document->tables->len; i++) {
		const struct table *table = document->tables->pdata[i];

		(table->role == ROLE_CHAIN ? write_chain : write_table)(table, &terminal);
	}
}

const struct format text_format = { "table", true, write_text };
