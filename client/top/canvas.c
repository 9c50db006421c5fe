// SPDX-License-Identifier: GPL-2.0
#include "top/canvas.h"

#include <string.h>
#include <wchar.h>

#include "util/text.h"

#define CUT ".."
#define CUT_WIDTH 2

static int char_width(const char *text)
{
	return wcwidth((wchar_t)g_utf8_get_char(text));
}

char *screen_text(const char *text)
{
	g_autofree char *printable = text_printable(text);
	GString *out = g_string_new(NULL);

	for (const char *at = printable, *next; *at; at = next) {
		next = g_utf8_next_char(at);
		/* A combining character would change its neighbour, which may be a number. */
		if (char_width(at) > 0)
			g_string_append_len(out, at, next - at);
		else if (g_str_has_prefix(at, "±"))
			g_string_append(out, "+-");
		else
			for (; at < next; at++)
				g_string_append_printf(out, "\\x%02x", (unsigned char)*at);
	}
	return g_string_free(out, FALSE);
}

int screen_width(const char *text)
{
	int width = 0;

	for (; *text; text = g_utf8_next_char(text))
		width += char_width(text);
	return width;
}

/* Where the first @width columns end. */
static const char *skip_columns(const char *text, int width)
{
	while (*text && (width -= char_width(text)) >= 0)
		text = g_utf8_next_char(text);
	return text;
}

char *screen_shorten(const char *text, int width, int tail)
{
	const char *end = text;
	int left = screen_width(text);

	if (left <= width)
		return g_strdup(text);
	if (width <= CUT_WIDTH)
		return g_strndup(CUT, MAX(width, 0));
	for (tail = MIN(tail, width - CUT_WIDTH); left > tail; end = g_utf8_next_char(end))
		left -= char_width(end);
	return g_strdup_printf("%.*s" CUT "%s",
			       (int)(skip_columns(text, width - CUT_WIDTH - left) - text), text,
			       end);
}

void screen_wrap(GPtrArray *lines, const char *text, int width)
{
	g_autofree char *safe = screen_text(text);
	const char *line = safe;

	do {
		/* The widest character must fit, or there would be no end. */
		const char *end = skip_columns(line, MAX(width, 2));
		const char *space = *end ? memrchr(line, ' ', end - line + 1) : NULL;

		g_ptr_array_add(lines, g_strndup(line, (space ?: end) - line));
		line = space ? space + 1 : end;
	} while (*line);
}

static void clear_stroke(void *stroke)
{
	g_free(((struct stroke *)stroke)->text);
}

void canvas_init(struct canvas *canvas, int height, int width)
{
	*canvas =
		(struct canvas){ height, width, g_array_new(FALSE, FALSE, sizeof(struct stroke)) };
	g_array_set_clear_func(canvas->strokes, clear_stroke);
}

void canvas_clear(struct canvas *canvas)
{
	g_array_unref(canvas->strokes);
}

int canvas_put(struct canvas *canvas, int y, int x, enum style style, const char *text)
{
	g_autofree char *safe = screen_text(text);
	char *shown;

	if (y < 0 || y >= canvas->height || x < 0 || x >= canvas->width)
		return x;
	shown = screen_shorten(safe, canvas->width - x, 0);
	g_array_append_vals(canvas->strokes, &(struct stroke){ y, x, style, shown }, 1);
	return x + screen_width(shown);
}

void canvas_fill(struct canvas *canvas, int y, enum style style)
{
	g_autofree char *spaces = g_strnfill(canvas->width, ' ');

	canvas_put(canvas, y, 0, style, spaces);
}
