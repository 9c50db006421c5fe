// SPDX-License-Identifier: GPL-2.0
/* The input of flamegraph.pl: "root;outer;inner amount", and for a diff "... old new". */
#include <math.h>
#include <string.h>

#include "output/format.h"
#include "output/paths.h"
#include "util/intern.h"
#include "util/text.h"

#define MAX_AMOUNTS 2

static bool is_number(const char *text)
{
	return !text[strspn(text, "0123456789. ")];
}

/* A number at the end of a name would be read as an amount, and the line as a diff's. */
static void append_frame(GString *line, const char *name)
{
	if (line->len)
		g_string_append_c(line, ';');
	for (const char *at = name; *at; at++) {
		if (*at == ';' || (*at == ' ' && is_number(at + 1)))
			g_string_append_printf(line, "\\x%02x", *at);
		else
			g_string_append_c(line, *at);
	}
}

/* The format has no header, and this much shows in the picture. */
static char *root_of(const struct document *document, const struct table *table, const int *columns,
		     size_t count)
{
	bool estimated = false;

	for (size_t i = 0; i < count; i++)
		estimated |= table_has_estimates(table, columns[i]);
	return g_strdup_printf("%s %s%s%s%s", table->view, estimated ? "~" : "",
			       table->measure->name,
			       document->diff_seconds && !table->measure->is_level ? "/s" : "",
			       run_is_incomplete(&document->run) ? " [incomplete]" : "");
}

/* A diff's rates can be below 1. The tools read decimals, but no exponents. */
static void put_amount(double amount, FILE *out)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	if (amount == round(amount) || amount >= 1e6)
		fprintf(out, " %.0f", amount);
	else
		fprintf(out, " %s", g_ascii_formatd(text, sizeof(text), "%.6f", amount));
}

/* Rows that differ only in their source lines become one line. */
static void fold(const struct table *table, const char *root, const int *columns, size_t count,
		 struct interner *lines)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GString) line = g_string_new(NULL);

	for (size_t row = 0; row < table->rows->len; row++) {
		const struct cell *cells = table_row(table, row);
		double *amounts;

		g_string_assign(line, root);
		row_path(table, cells, frames);
		for (size_t i = 0; i < frames->len; i++) {
			g_autofree char *name = frame_name(g_array_index(frames, uint32_t, i));

			append_frame(line, name);
		}
		amounts = (void *)intern(lines, line->str, line->len, NULL)->value;
		for (size_t i = 0; i < count; i++)
			amounts[i] += cells[columns[i]].known ? cells[columns[i]].value : 0;
	}
}

static void put_table(const struct document *document, const struct table *table, size_t count,
		      FILE *out)
{
	const int columns[MAX_AMOUNTS] = {
		table_find_column(table, document->is_diff ? "old" : table->measure->name),
		table_find_column(table, "new"),
	};
	g_autofree char *root = root_of(document, table, columns, count);
	struct interner lines = { .value_size = sizeof(double[MAX_AMOUNTS]) };

	fold(table, root, columns, count, &lines);
	for (size_t i = 0; i < interner_size(&lines); i++) {
		const double *amounts = (const void *)interner_at(&lines, i)->value;

		if (!amounts[0] && !amounts[1])
			continue;
		fputs(interner_at(&lines, i)->key, out);
		for (size_t j = 0; j < count; j++)
			put_amount(amounts[j], out);
		fputc('\n', out);
	}
	interner_clear(&lines);
}

/* Not every tool knows comments, but none draws a stack that weighs nothing. */
static void put_warning(const char *warning, size_t count, FILE *out)
{
	g_autofree char *text = g_strdelimit(text_printable(warning), ";", ',');
	g_autoptr(GString) line = g_string_new("[warning]");

	append_frame(line, text);
	fprintf(out, "%s%s\n", line->str, count > 1 ? " 0 0" : " 0");
}

static void write_folded(const struct document *document, FILE *out)
{
	const GPtrArray *warnings = document->run.warnings;
	size_t count = document->is_diff ? MAX_AMOUNTS : 1;

	for (size_t i = 0; i < document->tables->len; i++) {
		if (has_paths(document->tables->pdata[i]))
			put_table(document, document->tables->pdata[i], count, out);
	}
	for (size_t i = 0; warnings && i < warnings->len; i++)
		put_warning(warnings->pdata[i], count, out);
}

const struct format folded_format = { "folded", false, write_folded, FORM_PROFILE };
