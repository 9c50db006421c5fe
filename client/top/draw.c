// SPDX-License-Identifier: GPL-2.0
#include "top/draw.h"

#include <string.h>

#include "model/names.h"
#include "model/table.h"
#include "output/fit.h"
#include "output/units.h"
#include "top/canvas.h"
#include "top/excerpt.h"
#include "top/snapshot.h"

#define SHORTEST_TAB 3
#define LONGEST_TAB 16
#define NOTABLE_LAG (3 * NS_PER_SECOND)
/* Remarks give way to the table's position, its titles and three rows. */
#define LEAST_TABLE_HEIGHT 5

#define MORE " .."
#define HINTS "? help  Enter open  Esc back  <> sort  / filter  b by  s save  p pause  q quit"

/* The lines from top to before bottom are still free. */
struct room {
	struct canvas *canvas;
	int top, bottom;
};

/* Wraps @text into at most @most lines. A cut falls between words, so never in a number. */
static GPtrArray *paragraph(const char *text, int width, int most)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *last = NULL;

	if (most > 0)
		screen_wrap(lines, text, width);
	if ((int)lines->len <= MAX(most, 0))
		return lines;
	last = g_ptr_array_steal_index(lines, most - 1);
	while (screen_width(last) + (int)strlen(MORE) > width && strchr(last, ' '))
		*strrchr(last, ' ') = '\0';
	g_ptr_array_set_size(lines, most - 1);
	g_ptr_array_add(lines, g_strconcat(last, MORE, NULL));
	return lines;
}

static void add_above(struct room *room, enum style style, const char *text, int most)
{
	g_autoptr(GPtrArray) lines = paragraph(text, room->canvas->width, most);

	for (size_t i = 0; i < lines->len; i++)
		canvas_put(room->canvas, room->top++, 0, style, lines->pdata[i]);
}

static void add_below(struct room *room, enum style style, const char *text, int most)
{
	g_autoptr(GPtrArray) lines = paragraph(text, room->canvas->width, most);

	for (size_t i = lines->len; i--;)
		canvas_put(room->canvas, --room->bottom, 0, style, lines->pdata[i]);
}

static void add_remark(struct room *room, enum style style, const char *text, int most)
{
	add_below(room, style, text, MIN(most, room->bottom - room->top - LEAST_TABLE_HEIGHT));
}

static char *describe_state(struct top *top)
{
	uint32_t low = UINT32_MAX, high = 0;

	if (top->paused)
		return g_strdup("PAUSED");
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		uint32_t rate =
			top->view->probes & BIT(id) ? top->history.run.probes[id].min_rate : 0;

		low = MIN(low, rate ?: low);
		high = MAX(high, rate);
	}
	if (!high || top_needs_new_watch(top))
		return g_strdup("attaching");
	return low == high ? g_strdup_printf("now 1 in %u", low) :
			     g_strdup_printf("now 1 in %u to %u", low, high);
}

static int tab_width(const struct top *top, size_t index, int longest)
{
	int length = (int)strlen(views[index]->name);

	return (views[index] == top->view ? length : MIN(length, longest)) + (int)strlen(" 1  ");
}

/* Of the tabs from @first up to that of @last, or to the end. */
static int tabs_width(const struct top *top, size_t first, const struct view *last, int longest)
{
	int width = 0;

	for (size_t i = first; i < view_count && (i == first || views[i - 1] != last); i++)
		width += tab_width(top, i, longest);
	return width;
}

/* The other views' names are cut to fit. If that is not enough, the tabs scroll. */
static void draw_tabs(struct top *top, struct room *room)
{
	g_autofree char *state = describe_state(top);
	int x = 0, right = room->canvas->width - (int)strlen(state), longest = LONGEST_TAB;
	size_t next = 0;

	while (longest > SHORTEST_TAB && tabs_width(top, 0, NULL, longest) > right)
		longest--;
	while (views[next] != top->view && tabs_width(top, next, top->view, longest) >= right)
		next++;
	for (; next < view_count; next++) {
		bool chosen = views[next] == top->view;
		g_autofree char *tab =
			g_strdup_printf(" %zu %.*s ", next < NUMBERED_VIEWS ? next + 1 : 0,
					chosen ? LONGEST_TAB : longest, views[next]->name);

		if (!chosen && x + tab_width(top, next, longest) + (next + 1 < view_count) > right)
			break;
		x = canvas_put(room->canvas, 0, x, chosen ? STYLE_CHOSEN : STYLE_PLAIN, tab);
	}
	if (next < view_count)
		x = canvas_put(room->canvas, 0, x, STYLE_PLAIN, ">");
	canvas_put(room->canvas, 0, MAX(x, right), top->paused ? STYLE_WARNING : STYLE_STRONG,
		   state);
	room->top++;
}

static void draw_summary(struct top *top, struct room *room)
{
	const struct history *history = &top->history;
	const struct run *run = &top->snapshot.run;
	uint64_t others = top->lost_before + run_lost(&history->run) - run_lost(run);
	g_autofree char *summary = format_run(run), *count = format_count((double)others);
	g_autofree char *scope = filter_scope(&top->query->filter, NULL);
	g_autoptr(GString) line = g_string_new(NULL);

	if (top->probes)
		g_string_printf(line, "last %s", summary);
	else
		g_string_assign(line, "not watching");
	if (others)
		g_string_append_printf(line, " (%s lost at other times)", count);
	if (history->now > history->end + NOTABLE_LAG)
		g_string_append_printf(line, ", %.0f s behind",
				       (double)(history->now - history->end) / NS_PER_SECOND);
	if (scope)
		g_string_append_printf(line, "; %s", scope);
	add_above(room, run_lacks_anything(run) ? STYLE_WARNING : STYLE_PLAIN, line->str, 2);
}

static void draw_bottom_line(struct top *top, struct room *room)
{
	struct canvas *canvas = room->canvas;

	if (top->prompt) {
		int x = canvas_put(canvas, --room->bottom, 0, STYLE_STRONG, top->prompt->question);
		g_autofree char *answer = screen_text(top->answer->str);
		g_autofree char *end = screen_shorten(answer, canvas->width - x - 1, INT32_MAX);

		canvas->cursor_x = canvas_put(canvas, room->bottom, x, STYLE_PLAIN, end);
	} else if (top->message) {
		add_below(room, STYLE_WARNING, top->message, MIN(4, room->bottom - room->top));
	} else {
		canvas_put(canvas, --room->bottom, 0, STYLE_FAINT,
			   top->page.title ? "Up and Down scroll; any other key goes back" : HINTS);
	}
}

static void draw_warnings(struct top *top, struct room *room)
{
	g_autofree char *line = NULL;
	struct run run = { 0 };

	top_warnings(top, &run);
	if (run.warnings) {
		line = g_strdup_printf("! %u warning%s: %s", run.warnings->len,
				       run.warnings->len == 1 ? "" : "s",
				       (const char *)run.warnings->pdata[0]);
		add_remark(room, STYLE_WARNING, line, 1);
	}
	run_clear(&run);
}

static char *first_row_text(const struct table *table, const char *name)
{
	int column = table_find_column(table, name);

	return format_cell((const struct cell *)table->rows->pdata[0] + column,
			   table_column(table, column)->unit);
}

/* A lock that is never released would otherwise show as no wait at all. */
static void draw_waiting(const struct table *waiting, struct room *room)
{
	g_autofree char *time = first_row_text(waiting, "wait_ns");
	g_autofree char *lock = first_row_text(waiting, "lock");
	g_autofree char *comm = first_row_text(waiting, "comm");
	g_autofree char *tid = first_row_text(waiting, "tid");
	g_autofree char *line = g_strdup_printf("%u still waiting; longest %s: %s (%s) for %s",
						waiting->rows->len, time, comm, tid, lock);

	add_remark(room, STYLE_WARNING, line, 2);
}

static void draw_stack(uint32_t stack, struct room *room)
{
	int height = (room->bottom - room->top) / 2;
	g_auto(GStrv) labels = NULL;
	size_t count;

	if (room->bottom - room->top - height < LEAST_TABLE_HEIGHT)
		return;
	stack_get(stack, &count);
	labels = stack_excerpt(stack, height - 1);
	room->bottom -= height;
	canvas_fill(room->canvas, room->bottom, STYLE_HEADING);
	canvas_put(room->canvas, room->bottom, 0, STYLE_HEADING,
		   (int)count < height ? "THE STACK" : "THE STACK (Enter shows all of it)");
	for (int i = 0; labels[i]; i++)
		canvas_put(room->canvas, room->bottom + 1 + i, 2, STYLE_PLAIN, labels[i]);
}

/* A table in the room that there is. Names are shortened, and numbers are whole or left out. */
struct grid {
	const struct table *table;
	size_t first, count; /* the rows to draw */
	size_t selected;
};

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

/* Adds the column's title and its cells to @texts, and returns the width that they need. */
static size_t measure(const struct grid *grid, size_t index, GPtrArray *texts)
{
	const struct column *column = table_column(grid->table, index);
	size_t shared = column->unit == UNIT_STACK ? shared_frames(grid->table, index) : 0;
	int width = screen_width(column->title);

	g_ptr_array_add(texts, g_strdup(column->title));
	for (size_t row = grid->first; row < grid->first + grid->count; row++) {
		char *text = cell_text(&table_row(grid->table, row)[index], column->unit, shared);

		width = MAX(width, screen_width(text));
		g_ptr_array_add(texts, text);
	}
	return width;
}

/* The vital column is the one that the rows are sorted by. */
static enum style style_of(const struct grid *grid, const struct column *column, size_t line)
{
	if (!line)
		return column->is_vital ? STYLE_CHOSEN : STYLE_HEADING;
	if (grid->first + line - 1 == grid->selected)
		return STYLE_CHOSEN;
	return column->is_vital ? STYLE_STRONG : STYLE_PLAIN;
}

static void draw_column(const struct grid *grid, const struct column *column, char **texts,
			int width, struct canvas *canvas, int y, int x)
{
	/* Names differ most at their ends, and stacks are told by their inner frames. */
	int tail = column->unit == UNIT_STACK ? 0 : width * 3 / 5;

	for (size_t line = 0; line <= grid->count; line++) {
		g_autofree char *text = screen_shorten(texts[line], width, tail);
		int indent = holds_names(column) ? 0 : width - screen_width(text);

		canvas_put(canvas, y + (int)line, x + indent, style_of(grid, column, line), text);
	}
}

/* Draws the titles at @y and the rows below. Returns how many columns found no room. */
static size_t grid_draw(const struct grid *grid, struct canvas *canvas, int y)
{
	const struct table *table = grid->table;
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	g_autofree size_t *widths = g_new0(size_t, table->columns->len);
	size_t dropped = 0;

	for (size_t i = 0; i < table->columns->len; i++) {
		if (!table_column(table, i)->hidden)
			widths[i] = measure(grid, i, texts);
	}
	fit_columns_to_screen(table, widths, canvas->width);

	canvas_fill(canvas, y, STYLE_HEADING);
	if (grid->count)
		canvas_fill(canvas, y + 1 + (int)(grid->selected - grid->first), STYLE_CHOSEN);
	for (size_t i = 0, first_text = 0, x = 0; i < table->columns->len; i++) {
		if (table_column(table, i)->hidden)
			continue;
		if (widths[i]) {
			draw_column(grid, table_column(table, i),
				    (char **)texts->pdata + first_text, (int)widths[i], canvas, y,
				    (int)x);
			x += widths[i] + COLUMN_GAP;
		}
		dropped += !widths[i];
		first_text += 1 + grid->count;
	}
	return dropped;
}

static void draw_position(struct top *top, struct room *room, size_t dropped_columns)
{
	const struct table *table = top->snapshot.table;
	const struct level *level = top_level(top);
	g_autofree char *pins = level->pins ? pins_describe(level->pins, table) : NULL;
	g_autoptr(GString) left = g_string_new(pins), right = g_string_new(NULL);
	g_autofree char *safe = NULL, *trail = NULL;
	int width = room->canvas->width, x;

	if (level->search)
		g_string_append_printf(left, "%s/%s", left->len ? "  " : "", level->search);
	if (table->rows->len)
		g_string_printf(right, "row %zu of %zu", level->cursor + 1,
				table->rows->len + table->left_out);
	if (table->rows->len && dropped_columns)
		g_string_append_printf(right, ", +%zu col%s", dropped_columns,
				       dropped_columns == 1 ? "" : "s");
	x = MAX(width - (int)right->len, 0);
	safe = screen_text(left->str);
	trail = screen_shorten(safe, x - 2, x / 2);
	canvas_put(room->canvas, room->top, 0, STYLE_STRONG, trail);
	canvas_put(room->canvas, room->top, x, STYLE_FAINT, right->str);
}

static const char *explain_emptiness(struct top *top)
{
	if (top_needs_new_watch(top))
		return "";
	if (top_level(top)->search)
		return "No row passes the filter; Esc drops it.";
	if (top->view->no_stacks && (key_set(&top->snapshot.by) & BIT(KEY_STACK)) &&
	    !top->request->sample_stacks)
		return top->view->no_stacks;
	return "Nothing in this time.";
}

static void draw_table(struct top *top, struct room *room)
{
	const struct table *table = top->snapshot.table;
	struct level *level = top_level(top);
	size_t rows = table->rows->len, height = MAX(room->bottom - room->top - 2, 0);
	struct grid grid = {
		.table = table,
		.count = MIN(rows, height),
		.selected = level->cursor,
	};

	top->visible_rows = height;
	if (!height)
		return;
	level->scroll =
		CLAMP(level->scroll, MAX(level->cursor + 1, height) - height, level->cursor);
	grid.first = level->scroll = MIN(level->scroll, rows - grid.count);
	draw_position(top, room, grid_draw(&grid, room->canvas, room->top + 1));
	if (!rows)
		canvas_put(room->canvas, room->top + 2, 0, STYLE_FAINT, explain_emptiness(top));
}

static void draw_page(struct top *top, struct room *room)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	size_t height = MAX(room->bottom - room->top - 1, 0), count;
	struct page *page = &top->page;

	top->visible_rows = height;
	if (!height)
		return;
	for (char **line = page->lines; *line; line++)
		screen_wrap(lines, *line, room->canvas->width);
	count = MIN(lines->len, height);
	page->scroll = MIN(page->scroll, lines->len - count);
	canvas_fill(room->canvas, room->top, STYLE_HEADING);
	canvas_put(room->canvas, room->top, 0, STYLE_HEADING, page->title);
	for (size_t i = 0; i < count; i++)
		canvas_put(room->canvas, room->top + 1 + (int)i, 0, STYLE_PLAIN,
			   lines->pdata[page->scroll + i]);
}

void top_draw(struct top *top, struct canvas *canvas)
{
	const struct snapshot *snapshot = &top->snapshot;
	const struct cell *stack = snapshot_stack(snapshot, top_level(top)->cursor);
	struct room room = { canvas, 0, canvas->height };

	draw_tabs(top, &room);
	draw_summary(top, &room);
	if (room.bottom > room.top)
		draw_bottom_line(top, &room);
	if (top->page.title) {
		draw_page(top, &room);
		return;
	}
	draw_warnings(top, &room);
	if (snapshot->waiting && snapshot->waiting->rows->len)
		draw_waiting(snapshot->waiting, &room);
	if (snapshot->table->footnote && !top_place(top)->depth)
		add_remark(&room, STYLE_FAINT, snapshot->table->footnote, 2);
	else if (snapshot->table->lacks_own)
		add_remark(&room, STYLE_FAINT, OWN_LEFT_OUT, 2);
	if (stack)
		draw_stack(stack->id, &room);
	draw_table(top, &room);
}
