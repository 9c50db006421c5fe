/* SPDX-License-Identifier: GPL-2.0 */
/* Which members of events, frames and tasks are recorded, and how: column by column. */
#ifndef RECORDING_TABLE_H
#define RECORDING_TABLE_H

#include <glib.h>

#include "model/event.h"

#define MAX_FIELDS 60

enum field_type {
	/* References. Each of these types refers to earlier ones only. */
	FIELD_STRING,
	FIELD_FRAME,
	FIELD_STACK,
	FIELD_TASK,
	NAME_TYPES,
	FIELD_NUMBER = NAME_TYPES,
	FIELD_RISING, /* a number that is close to the one in the row before */
};

struct field {
	uint16_t number;
	uint16_t offset;
	uint16_t size; /* 4 or 8; a reference has 4 */
	enum field_type type;
};

struct layout {
	const struct field *fields; /* by rising number */
	size_t count;
	size_t row_size;
};

extern const struct layout event_layout, frame_layout, task_layout;

/* As many rows as always fit in a chunk. */
#define TABLE_WRITE_ROWS 4096 /* which stay in the cache while each column is gathered */

/* How many are decoded at a time: few enough to stay in the first-level cache. */
#define TABLE_READ_ROWS 128

/* Every cell is fetched as 8 bytes, so this many after a table must be readable. */
#define TABLE_SLACK 8

struct stored_column {
	const struct field *field;
	const uint8_t *cells; /* those not read yet */
	uint64_t base;
	uint8_t width;
	uint8_t coding;
};

struct stored_table {
	const struct layout *layout;
	size_t rows; /* not read yet */
	size_t count;
	struct stored_column columns[MAX_FIELDS];
};

/* Replaces what @out holds. @count is from 1 to TABLE_WRITE_ROWS. */
void table_encode(GByteArray *out, const struct layout *layout, const void *rows, size_t count);

/* The next two return NULL, or what is wrong with the table. */
const char *table_open(struct stored_table *table, const struct layout *layout, const uint8_t *data,
		       size_t size);

/*
 * Decodes up to TABLE_READ_ROWS rows, and says how many in @count. Fields that
 * have no column are left as they are. @ids has an array of uint32_t for each
 * type of reference, from the file's numbers to those of names.h.
 */
const char *table_read(struct stored_table *table, GArray *const ids[NAME_TYPES], void *rows,
		       size_t *count);

#endif
