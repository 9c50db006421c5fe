// SPDX-License-Identifier: GPL-2.0
/* One sheet with the columns of all the tables, quoted as in RFC 4180. */
#include <inttypes.h>
#include <string.h>

#include "model/names.h"
#include "output/units.h"
#include "util/text.h"

#define FRAME_SEPARATOR " < "

/* Spreadsheets for East Asia take the full-width signs too. */
static bool starts_formula(const char *text)
{
	while (*text == '"' || g_unichar_isspace(g_utf8_get_char(text)))
		text = g_utf8_next_char(text);
	return *text && g_utf8_strchr("=+-@＝＋－＠", -1, g_utf8_get_char(text));
}

/* A thread called 1e5 or 3/4 would become a number or a date. */
static bool looks_numeric(const char *text)
{
	return strpbrk(text, "0123456789") && !text[strspn(text, "0123456789.,:/+-%eE ")];
}

static void put_text(const char *raw, FILE *out)
{
	g_autofree char *text = text_printable(raw);
	bool guarded = starts_formula(text) || looks_numeric(text) || *text == '\'';
	bool quoted = guarded || strpbrk(text, "\",; ");

	fprintf(out, "%s%s", quoted ? "\"" : "", guarded ? "'" : "");
	for (const char *at = text; *at; at++) {
		/* Where the list separator is a semicolon, a cell starts here despite the quotes. */
		if (*at == ';' && starts_formula(at + 1))
			fputs("\\x3b", out);
		else if (*at == '"')
			fputs("\"\"", out);
		else
			fputc(*at, out);
	}
	fputs(quoted ? "\"" : "", out);
}

static void put_stack(uint32_t stack, FILE *out)
{
	g_autoptr(GString) text = g_string_new(NULL);
	size_t count;
	const uint32_t *frames = stack_get(stack, &count);

	for (size_t i = 0; i < count; i++)
		g_string_append_printf(text, "%s%s", i ? FRAME_SEPARATOR : "",
				       string_get(frame_label(frames[i])) ?: "");
	put_text(text->str, out);
}

static void put_number(double value, enum unit unit, FILE *out)
{
	g_autofree char *text = format_plain(value, unit);

	fputs(unit != UNIT_FLAG ? text : value ? "true" : "false", out);
}

static void put_cell(const struct column *column, const struct cell *cell, FILE *out)
{
	fputc(',', out);
	if (!cell || !cell->known) {
		fputs(column->is_estimate ? ",," : "", out);
	} else if (cell->is_number) {
		fputs(string_get(cell->id), out);
	} else if (column->unit == UNIT_TEXT) {
		put_text(string_get(cell->id), out);
	} else if (column->unit == UNIT_STACK) {
		put_stack(cell->id, out);
	} else {
		const double values[] = { cell->value, cell->low, cell->high };

		for (size_t i = 0; i < (column->is_estimate ? G_N_ELEMENTS(values) : 1); i++) {
			fputs(i ? "," : "", out);
			put_number(values[i], column->unit, out);
		}
	}
}

/* A timeline's sums would count every event twice. Waits in progress get a warning. */
static bool is_in_sheet(const struct table *table)
{
	return table->role != ROLE_TIMELINE && table->role != ROLE_WAITING;
}

static void gather_columns(struct table *sheet, const GPtrArray *tables, bool keys)
{
	for (size_t i = 0; i < tables->len; i++) {
		const struct table *table = tables->pdata[i];

		for (size_t j = 0; is_in_sheet(table) && j < table->columns->len; j++) {
			const struct column *column = table_column(table, j);

			if (column->is_key == keys && table_find_column(sheet, column->name) < 0)
				table_add_column(sheet, column);
		}
	}
}

static void put_header(const struct table *sheet, FILE *out)
{
	fputs("table", out);
	for (size_t i = 0; i < sheet->columns->len; i++) {
		const struct column *column = table_column(sheet, i);

		fprintf(out, ",%s", column->name);
		if (column->is_estimate)
			fprintf(out, ",%s_low,%s_high", column->name, column->name);
	}
	fputs(",duration_ns,lost,warnings\n", out);
}

/* It is in one row only, so that the columns' sums are right. */
static void put_run(const struct run *run, FILE *out)
{
	g_autoptr(GString) warnings = g_string_new(NULL);

	for (size_t i = 0; run->warnings && i < run->warnings->len; i++)
		g_string_append_printf(warnings, "%s%s", i ? " | " : "",
				       (const char *)run->warnings->pdata[i]);
	fprintf(out, ",%" PRIu64 ",%" PRIu64 ",", run->duration, run_lost(run));
	put_text(warnings->str, out);
	fputc('\n', out);
}

/* The first row takes *@run, and leaves NULL. */
static void put_rows(const struct table *sheet, const struct table *table, const struct run **run,
		     FILE *out)
{
	g_autofree int *places = g_new(int, sheet->columns->len);

	for (size_t i = 0; i < sheet->columns->len; i++)
		places[i] = table_find_column(table, table_column(sheet, i)->name);
	for (size_t row = 0; row < table->rows->len; row++) {
		fputs(table->name, out);
		for (size_t i = 0; i < sheet->columns->len; i++)
			put_cell(table_column(sheet, i),
				 places[i] < 0 ? NULL : &table_row(table, row)[places[i]], out);
		if (*run)
			put_run(g_steal_pointer(run), out);
		else
			fputs(",,,\n", out);
	}
}

static void write_csv(const struct document *document, FILE *out)
{
	struct table *sheet = table_new("");
	const struct run *run = &document->run;

	gather_columns(sheet, document->tables, true);
	gather_columns(sheet, document->tables, false);
	put_header(sheet, out);
	for (size_t i = 0; i < document->tables->len; i++) {
		if (is_in_sheet(document->tables->pdata[i]))
			put_rows(sheet, document->tables->pdata[i], &run, out);
	}
	if (run && (run->warnings || run_lost(run))) {
		table_add_row(sheet);
		put_rows(sheet, sheet, &run, out);
	}
	table_free(sheet);
}

const struct format csv_format = { "csv", false, write_csv, FORM_SHEET };
