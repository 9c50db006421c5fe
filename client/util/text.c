// SPDX-License-Identifier: GPL-2.0
#include "util/text.h"

#include <stdbool.h>
#include <stdio.h>

static bool steers_terminal(gunichar c)
{
	GUnicodeType type = g_unichar_type(c);

	return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
	       type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

static char *escape(const char *text, bool controls)
{
	GString *out = g_string_new(NULL);

	while (*text) {
		gunichar c = g_utf8_get_char_validated(text, -1);

		if (!g_unichar_validate(c) || (controls && steers_terminal(c))) {
			g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
		} else {
			g_string_append_unichar(out, c);
			text = g_utf8_next_char(text);
		}
	}
	return g_string_free(out, FALSE);
}

char *text_valid(const char *text)
{
	return escape(text, false);
}

char *text_printable(const char *text)
{
	return escape(text, true);
}

size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text = g_utf8_next_char(text)) {
		gunichar c = g_utf8_get_char(text);

		width += g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
	}
	return width;
}

void complain(const char *format, ...)
{
	g_autofree char *text = NULL, *line = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	line = text_printable(text);
	fprintf(stderr, "samptrace-ctl: %s\n", line);
}
