/* SPDX-License-Identifier: GPL-2.0 */
/* A table in the room that there is. Names are shortened, and numbers are whole or left out. */
#ifndef TOP_GRID_H
#define TOP_GRID_H

#include "output/table.h"
#include "top/canvas.h"

struct grid {
	const struct table *table;
	size_t key_columns, sort_column;
	size_t first, count; /* the rows to draw */
	size_t selected;
};

/* Draws the titles at @y and the rows below. Returns how many columns found no room. */
size_t grid_draw(const struct grid *grid, struct canvas *canvas, int y);

#endif
