// SPDX-License-Identifier: GPL-2.0
#include "output/fit.h"

#include <string.h>

/*
 * Details go before a name is cut to less than the first, and other columns before it is cut to less
 * than the second. The third is the last resort.
 */
#define READABLE_NAME 24
#define SHORT_NAME 16
#define SHORTEST_NAME 8

/* Columns are given up in this order, and among equals from the right. */
enum worth {
	WORTH_SAMPLES,
	WORTH_DETAIL,
	WORTH_AMOUNT,
	WORTH_FINDING, /* how often, how bad at worst, how much is left, and where */
	WORTH_KEY,
	WORTH_VITAL
};

static bool is_maximum(const struct column *column)
{
	return strstr(column->name, "_max");
}

static bool is_share(const struct column *column)
{
	return column->unit == UNIT_PERCENT && column->is_estimate &&
	       !g_str_has_prefix(column->name, "top_");
}

/* A view has its main columns before the lesser ones of the same kind. */
static bool is_first(const struct table *table, const struct column *column,
		     bool (*is_of_kind)(const struct column *column))
{
	for (size_t i = 0; i < table->columns->len; i++) {
		if (is_of_kind(table_column(table, i)))
			return table_column(table, i) == column;
	}
	return false;
}

static enum worth worth_of(const struct table *table, const struct column *column)
{
	if (column->is_vital)
		return WORTH_VITAL;
	/* Only the tables of views and diffs say what in them matters. */
	if (column->is_key || column->has_bar || !table->view)
		return WORTH_KEY;
	if (g_str_has_suffix(column->name, "samples"))
		return WORTH_SAMPLES;
	if (column->is_detail)
		return WORTH_DETAIL;
	if (g_str_equal(column->name, "top_caller") || column->is_level ||
	    is_first(table, column, is_maximum) || is_first(table, column, is_share))
		return WORTH_FINDING;
	return column->is_estimate || holds_names(column) ? WORTH_AMOUNT : WORTH_DETAIL;
}

/* A stack takes the room of two names. */
static size_t capped(const struct table *table, const size_t *widths, size_t index, size_t cap)
{
	const struct column *column = table_column(table, index);

	if (!holds_names(column))
		return widths[index];
	return MIN(widths[index], column->unit == UNIT_STACK ? 2 * cap : cap);
}

static size_t capped_line(const struct table *table, const size_t *widths, size_t cap)
{
	size_t width = 0;

	for (size_t i = 0; i < table->columns->len; i++) {
		if (widths[i])
			width += (width ? COLUMN_GAP : 0) + capped(table, widths, i, cap);
	}
	return width;
}

size_t line_width(const struct table *table, const size_t *widths)
{
	return capped_line(table, widths, SIZE_MAX / 2);
}

static bool drop_a_column(const struct table *table, size_t *widths, enum worth most)
{
	for (enum worth worth = WORTH_SAMPLES; worth <= most; worth++) {
		for (size_t i = table->columns->len; i-- > 0;) {
			if (widths[i] && worth_of(table, table_column(table, i)) == worth) {
				widths[i] = 0;
				return true;
			}
		}
	}
	return false;
}

/* Leaves no name wider than @widest. */
static void fit(const struct table *table, size_t *widths, size_t room, size_t widest)
{
	size_t cap = SHORTEST_NAME;

	while (capped_line(table, widths, READABLE_NAME) > room &&
	       drop_a_column(table, widths, WORTH_DETAIL))
		;
	while (capped_line(table, widths, SHORT_NAME) > room &&
	       drop_a_column(table, widths, WORTH_FINDING))
		;
	while (cap < widest && capped_line(table, widths, cap + 1) <= room)
		cap++;
	for (size_t i = 0; i < table->columns->len; i++)
		widths[i] = capped(table, widths, i, cap);
}

void fit_columns(const struct table *table, size_t *widths, size_t room)
{
	if (line_width(table, widths) > room)
		fit(table, widths, room, room);
}

void fit_columns_to_screen(const struct table *table, size_t *widths, size_t room)
{
	g_autofree size_t *needs = g_memdup(widths, table->columns->len * sizeof(*widths));

	fit(table, widths, room, READABLE_NAME);
	while (line_width(table, widths) > room)
		drop_a_column(table, widths, WORTH_VITAL);
	for (size_t i = 0; i < table->columns->len; i++) {
		if (widths[i])
			widths[i] = MIN(needs[i], widths[i] + room - line_width(table, widths));
	}
}
