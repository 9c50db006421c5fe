/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOP_DRAW_H
#define TOP_DRAW_H

#include "top/canvas.h"
#include "top/model.h"

/* Lays out the whole screen. It scrolls @top, to keep the selected row in sight. */
void top_draw(struct top *top, struct canvas *canvas);

#endif
