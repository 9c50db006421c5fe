// SPDX-License-Identifier: GPL-2.0
#include "top/grid.h"

#include <string.h>

#include "model/names.h"
#include "output/units.h"
#include "top/snapshot.h"

#define GAP 2
/* Other columns go before a name gets narrower than this. */
#define NAME_WIDTH 24
#define LEAST_NAME_WIDTH 8

struct strip {
	const struct column *column;
	size_t index;
	GPtrArray *texts; /* the title first */
	int natural, width;
};

static bool is_name(const struct strip *strip)
{
	return strip->column->unit == UNIT_TEXT || strip->column->unit == UNIT_STACK;
}

/* How many of the innermost frames all stacks have in common, leaving each at least one. */
static size_t shared_frames(const struct table *table, size_t column)
{
	const uint32_t *first = NULL;
	size_t shared = SIZE_MAX, stacks = 0;

	for (size_t row = 0; row < table->rows->len; row++) {
		const struct cell *cells = table->rows->pdata[row];
		size_t count, same = 0;
		const uint32_t *frames = stack_get(cells[column].id, &count);

		if (!count)
			continue;
		if (!stacks++)
			first = frames;
		while (same < MIN(shared, count - 1) && frames[same] == first[same])
			same++;
		shared = same;
	}
	return stacks > 1 ? shared : 0;
}

/* There is room for only a few frames, so it starts where the rows differ. */
static char *stack_text(uint32_t stack, size_t shared)
{
	g_auto(GStrv) labels = stack_labels(stack);
	g_autofree char *rest = g_strjoinv(" < ", labels + (stack ? shared : 0));

	return g_strconcat(stack && shared ? ".. < " : "", rest, NULL);
}

static char *cell_text(const struct cell *cell, enum unit unit, size_t shared)
{
	g_autofree char *text =
		unit == UNIT_STACK ? stack_text(cell->id, shared) : format_cell(cell, unit);

	return screen_text(text);
}

static struct strip measure(const struct grid *grid, size_t index)
{
	struct strip strip = { table_column(grid->table, index), index,
			       g_ptr_array_new_with_free_func(g_free) };
	size_t shared = strip.column->unit == UNIT_STACK ? shared_frames(grid->table, index) : 0;

	g_ptr_array_add(strip.texts, g_strdup(strip.column->title));
	for (size_t row = grid->first; row < grid->first + grid->count; row++) {
		const struct cell *cells = grid->table->rows->pdata[row];

		g_ptr_array_add(strip.texts, cell_text(&cells[index], strip.column->unit, shared));
	}
	for (size_t i = 0; i < strip.texts->len; i++)
		strip.natural = MAX(strip.natural, screen_width(strip.texts->pdata[i]));
	strip.width = is_name(&strip) ? MIN(strip.natural, NAME_WIDTH) : strip.natural;
	return strip;
}

static void clear_strip(void *strip)
{
	g_ptr_array_unref(((struct strip *)strip)->texts);
}

static struct strip *strip_at(const GArray *strips, size_t i)
{
	return &g_array_index(strips, struct strip, i);
}

static int total_width(const GArray *strips)
{
	int width = 0;

	for (size_t i = 0; i < strips->len; i++)
		width += strip_at(strips, i)->width + (i ? GAP : 0);
	return width;
}

/* The least goes first, and among equals the one on the right. */
enum worth {
	WORTH_DETAIL,
	WORTH_SAMPLES,
	WORTH_VALUE,
	WORTH_KEY,
	WORTH_SORTED
};

static enum worth worth_of(const struct grid *grid, const struct strip *strip)
{
	if (strip->index == grid->sort_column)
		return WORTH_SORTED;
	if (strip->index < grid->key_columns)
		return WORTH_KEY;
	if (is_name(strip))
		return WORTH_DETAIL;
	return g_str_has_suffix(strip->column->name, "samples") ? WORTH_SAMPLES : WORTH_VALUE;
}

static bool drop_one(const struct grid *grid, GArray *strips, enum worth most)
{
	for (enum worth worth = WORTH_DETAIL; worth <= most; worth++) {
		for (size_t i = strips->len; i--;) {
			if (worth_of(grid, strip_at(strips, i)) == worth) {
				g_array_remove_index(strips, i);
				return true;
			}
		}
	}
	return false;
}

static bool narrow_one(GArray *strips)
{
	struct strip *widest = NULL;

	for (size_t i = 0; i < strips->len; i++) {
		struct strip *strip = strip_at(strips, i);

		if (is_name(strip) && strip->width > (widest ? widest->width : LEAST_NAME_WIDTH))
			widest = strip;
	}
	if (widest)
		widest->width--;
	return widest;
}

static void fit(const struct grid *grid, GArray *strips, int width)
{
	while (total_width(strips) > width &&
	       (drop_one(grid, strips, WORTH_VALUE) || narrow_one(strips) ||
		drop_one(grid, strips, WORTH_SORTED)))
		;
	for (size_t i = 0; i < strips->len; i++) {
		struct strip *strip = strip_at(strips, i);

		strip->width = MIN(strip->natural, strip->width + width - total_width(strips));
	}
}

static enum style style_of(const struct grid *grid, const struct strip *strip, size_t line)
{
	bool sorted = strip->index == grid->sort_column;

	if (!line)
		return sorted ? STYLE_CHOSEN : STYLE_HEADING;
	if (grid->first + line - 1 == grid->selected)
		return STYLE_CHOSEN;
	return sorted ? STYLE_STRONG : STYLE_PLAIN;
}

static void draw_strip(const struct grid *grid, const struct strip *strip, struct canvas *canvas,
		       int y, int x)
{
	/* Names differ most at their ends, and stacks are told by their inner frames. */
	int tail = strip->column->unit == UNIT_STACK ? 0 : strip->width * 3 / 5;

	for (size_t line = 0; line < strip->texts->len; line++) {
		g_autofree char *text =
			screen_shorten(strip->texts->pdata[line], strip->width, tail);
		int indent = is_name(strip) ? 0 : strip->width - screen_width(text);

		canvas_put(canvas, y + (int)line, x + indent, style_of(grid, strip, line), text);
	}
}

size_t grid_draw(const struct grid *grid, struct canvas *canvas, int y)
{
	g_autoptr(GArray) strips = g_array_new(FALSE, FALSE, sizeof(struct strip));
	size_t wanted;
	int x = 0;

	g_array_set_clear_func(strips, clear_strip);
	for (size_t i = 0; i < grid->table->columns->len; i++) {
		if (!table_column(grid->table, i)->hidden) {
			struct strip strip = measure(grid, i);

			g_array_append_val(strips, strip);
		}
	}
	wanted = strips->len;
	fit(grid, strips, canvas->width);

	canvas_fill(canvas, y, STYLE_HEADING);
	if (grid->count)
		canvas_fill(canvas, y + 1 + (int)(grid->selected - grid->first), STYLE_CHOSEN);
	for (size_t i = 0; i < strips->len; i++) {
		draw_strip(grid, strip_at(strips, i), canvas, y, x);
		x += strip_at(strips, i)->width + GAP;
	}
	return wanted - strips->len;
}
