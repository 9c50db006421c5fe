/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UTIL_TEXT_H
#define UTIL_TEXT_H

#include <glib.h>

/*
 * Names from the traced system can hold any bytes. These return a copy that is
 * valid UTF-8, with \xNN for the bytes that were not. The second does the same
 * to control and formatting characters, so that it is safe on a terminal.
 */
char *text_valid(const char *text);
char *text_printable(const char *text);

/* In terminal columns, of valid UTF-8. */
size_t text_width(const char *text);

/* One line on standard error, after the program's name. */
void complain(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
