/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What tells a row from the others: its keys' cells. Pins hold text and not the
 * numbers of names.h, so they find the row again in the next watch too.
 */
#ifndef TOP_PINS_H
#define TOP_PINS_H

#include "analysis/keys.h"

struct pin {
	const char *name, *title; /* of the column */
	char *text; /* of a UNIT_TEXT, or NULL */
	uint64_t number; /* or a stack's hash */
};

/* An array of struct pin. The table's first columns are those of @by. */
GArray *pins_of_row(const struct table *table, const struct key_list *by, size_t row);

/* The index of the pin's column, or -1. */
int pin_column(const struct pin *pin, const struct table *table);

/* A pin whose column the table lacks is passed over. */
bool pins_match(const GArray *pins, const struct table *table, size_t row);

/* The pins that apply to @table, as "LOCK rq_lock, TYPE spinlock". */
char *pins_describe(const GArray *pins, const struct table *table);

#endif
