/* SPDX-License-Identifier: GPL-2.0 */
/* What each key does. */
#ifndef TOP_INPUT_H
#define TOP_INPUT_H

#include <glib.h>

struct top;

/* An input is a Unicode character, or one of these. */
enum {
	INPUT_ENTER = '\n',
	INPUT_ESCAPE = 0x1b,
	INPUT_BACKSPACE = 0x7f,
	INPUT_UP = 0x110000,
	INPUT_DOWN,
	INPUT_LEFT,
	INPUT_RIGHT,
	INPUT_PAGE_UP,
	INPUT_PAGE_DOWN,
	INPUT_HOME,
	INPUT_END,
	INPUT_BACK_TAB,
};

#define INPUT_CONTROL(letter) ((letter) - 'A' + 1)

void top_input(struct top *top, gunichar input);

#endif
