/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The terminal, and the signals that concern it. While it is open, they are
 * blocked and read from a descriptor. One that kills puts the terminal back first.
 */
#ifndef TOP_TERMINAL_H
#define TOP_TERMINAL_H

#include "top/canvas.h"
#include "util/error.h"

/* What has happened, as bits. */
enum terminal_news {
	NEWS_READY = 1, /* the caller's descriptor */
	NEWS_INPUT = 2,
	NEWS_REDRAW = 4,
	NEWS_SUSPEND = 8,
	NEWS_END = 16, /* by a signal, or since the terminal has gone */
};

/* Call it before any thread is made. */
bool terminal_open(GError **error);
void terminal_close(void);

/* Gives the terminal back as it was found, and draws no more. */
void terminal_leave(void);

/* After terminal_leave(): stops the process, and takes the terminal again when it continues. */
void terminal_suspend(void);

/* @fd and @timeout_ms may be -1. */
unsigned int terminal_wait(int fd, int timeout_ms);

/* The next input, as in input.h, or 0. */
gunichar terminal_read(void);

/* Makes an empty canvas of the terminal's size, and shows it once it has been drawn on. */
void terminal_begin(struct canvas *canvas);
void terminal_show(const struct canvas *canvas);

/* For when something else may have written to the screen. */
void terminal_distrust(void);

#endif
