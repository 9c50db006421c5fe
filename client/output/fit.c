// SPDX-License-Identifier: GPL-2.0
#include "output/fit.h"

/* Columns go before a name is cut to less than the first; the second is the last resort. */
#define READABLE_NAME 24
#define SHORTEST_NAME 8

/* In the order in which columns are given up. */
enum worth {
	WORTH_DETAIL,
	WORTH_NAME,
	WORTH_AMOUNT,
	WORTH_KEEPING
};

static enum worth worth_of(const struct table *table, size_t index)
{
	const struct column *column = table_column(table, index);

	/* Only the tables of views and diffs say what in them matters. */
	if (column->is_key || column->is_vital || column->has_bar || !table->view)
		return WORTH_KEEPING;
	if (column->is_estimate && !column->is_detail)
		return WORTH_AMOUNT;
	return column->unit == UNIT_TEXT ? WORTH_NAME : WORTH_DETAIL;
}

static size_t capped(const struct table *table, const size_t *widths, size_t column, size_t cap)
{
	return table_column(table, column)->unit == UNIT_TEXT ? MIN(widths[column], cap) :
								widths[column];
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
	return capped_line(table, widths, SIZE_MAX);
}

static bool drop_a_column(const struct table *table, size_t *widths)
{
	for (enum worth worth = WORTH_DETAIL; worth < WORTH_KEEPING; worth++) {
		for (size_t i = table->columns->len; i-- > 0;) {
			if (widths[i] && worth_of(table, i) == worth) {
				widths[i] = 0;
				return true;
			}
		}
	}
	return false;
}

void fit_columns(const struct table *table, size_t *widths, size_t room)
{
	size_t cap = SHORTEST_NAME;

	if (line_width(table, widths) <= room)
		return;
	while (capped_line(table, widths, READABLE_NAME) > room && drop_a_column(table, widths))
		;
	while (cap < room && capped_line(table, widths, cap + 1) <= room)
		cap++;
	for (size_t i = 0; i < table->columns->len; i++)
		widths[i] = capped(table, widths, i, cap);
}
