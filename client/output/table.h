/* SPDX-License-Identifier: GPL-2.0 */
/* What a report is before it has a format. */
#ifndef OUTPUT_TABLE_H
#define OUTPUT_TABLE_H

#include <stdio.h>

#include "model/run.h"

enum unit {
	UNIT_TEXT,
	UNIT_STACK,
	UNIT_ID, /* a number that is a name */
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_NS,
	UNIT_TIME, /* ns from the start */
	UNIT_PERCENT,
	UNIT_REAL, /* an amount that need not be whole */
	UNIT_RATIO,
	UNIT_FLAG, /* true unless 0 */
};

struct column {
	const char *name; /* for programs, and for --sort */
	const char *title; /* for people */
	enum unit unit;
	bool is_estimate;
	bool hidden; /* from people; programs get every column */
	bool has_bar;
};

/* Zeroed, it is "not measured". */
struct cell {
	bool known;
	uint32_t id; /* UNIT_TEXT: a string; UNIT_STACK: a stack */
	double value, low, high;
};

struct table {
	char *name;
	char *heading; /* a line above it for people, or NULL */
	const char *footnote; /* likewise, below */
	GArray *columns;
	GPtrArray *rows; /* each an array of cells, one for each column */
	size_t left_out; /* rows past --top */
	bool is_extra; /* people need not be told that it is empty */
};

struct document {
	struct run run;
	GPtrArray *tables; /* for programs, neighbours of one name are one table */
	const char *heading; /* lines for people in place of the run's summary, or NULL */
};

struct table *table_new(const char *name);
void table_free(void *table);
void table_add_column(struct table *table, const struct column *column);
struct cell *table_add_row(struct table *table);

/* The index of the column, or -1. */
int table_find_column(const struct table *table, const char *name);

static inline struct column *table_column(const struct table *table, size_t index)
{
	return &g_array_index(table->columns, struct column, index);
}

static inline struct cell number_cell(double value)
{
	return (struct cell){ .known = true, .value = value, .low = value, .high = value };
}

static inline struct cell id_cell(uint32_t id)
{
	return (struct cell){ .known = id, .id = id };
}

#define NO_CELL ((struct cell){ 0 })

/* "function (file:line)", as a string's number. */
uint32_t frame_label(uint32_t frame);

struct format {
	const char *name;
	bool for_people;
	void (*write)(const struct document *document, FILE *out);
};

extern const struct format text_format, json_format;

#endif
