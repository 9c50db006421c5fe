/* SPDX-License-Identifier: GPL-2.0 */
/* A screenful of text. Whatever is put on it is made safe for the terminal, and fits. */
#ifndef TOP_CANVAS_H
#define TOP_CANVAS_H

#include <glib.h>
#include <stdbool.h>

enum style {
	STYLE_PLAIN,
	STYLE_FAINT,
	STYLE_STRONG,
	STYLE_HEADING,
	STYLE_CHOSEN,
	STYLE_WARNING,
	STYLES
};

struct stroke {
	int y, x;
	enum style style;
	char *text; /* UTF-8 */
};

struct canvas {
	int height, width;
	GArray *strokes; /* later ones cover earlier ones */
	int cursor_x; /* on the bottom line; 0 to hide it */
};

void canvas_init(struct canvas *canvas, int height, int width);
void canvas_clear(struct canvas *canvas);

/* Takes any bytes. What is too long ends in "..". Returns the column after it. */
int canvas_put(struct canvas *canvas, int y, int x, enum style style, const char *text);
void canvas_fill(struct canvas *canvas, int y, enum style style);

/* @text with \xNN for whatever is not a character that takes up room in this locale. */
char *screen_text(const char *text);

/* These take what screen_text() returns. */
int screen_width(const char *text);

/* Cuts it to @width, with ".." before the last @tail columns, or as many as fit. */
char *screen_shorten(const char *text, int width, int tail);

/* Adds it to @lines, broken at spaces where it can be. It takes any bytes. */
void screen_wrap(GPtrArray *lines, const char *text, int width);

#endif
