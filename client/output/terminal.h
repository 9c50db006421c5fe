/* SPDX-License-Identifier: GPL-2.0 */
/* What a stream can show. A file or a pipe has no edge and no colour. */
#ifndef OUTPUT_TERMINAL_H
#define OUTPUT_TERMINAL_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

struct terminal {
	FILE *out;
	size_t width; /* SIZE_MAX without an edge */
	bool has_colour;
};

/* Parameters of ECMA-48's SGR; NULL is plain. The basic colours follow the user's theme. */
#define STYLE_STRONG "1"
#define STYLE_FAINT "2"
#define STYLE_NAME "36"
#define STYLE_BAD "1;31"
#define STYLE_GOOD "1;32"

struct terminal terminal_of(FILE *out);

void terminal_append(const struct terminal *terminal, GString *line, const char *style,
		     const char *text);

/* Writes lines of printable text, and breaks those that are too long between words. */
void terminal_say(const struct terminal *terminal, const char *style, const char *text);

/* A copy of printable @name in at most @width columns. An ellipsis stands for what is cut. */
char *shorten_name(const char *name, size_t width);

#endif
