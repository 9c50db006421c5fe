// SPDX-License-Identifier: GPL-2.0
#include "recording/table.h"

#include "model/names.h"
#include "recording/format.h"

/*
 * A new field goes at the end of its table, with the next number. A number is
 * never used again for anything else. Older recordings give the field as 0.
 */
#define FIELD(row, number, member, type)                                                      \
	{                                                                                     \
		number, offsetof(struct row, member), sizeof(((struct row *)0)->member), type \
	}

#define DEFINE_LAYOUT(row)                                                             \
	G_STATIC_ASSERT(G_N_ELEMENTS(row##_fields) <= MAX_FIELDS);                     \
	const struct layout row##_layout = { row##_fields, G_N_ELEMENTS(row##_fields), \
					     sizeof(struct row) }

static const struct field event_fields[] = {
	FIELD(event, 1, kind, FIELD_NUMBER),	      FIELD(event, 2, subtype, FIELD_NUMBER),
	FIELD(event, 3, time, FIELD_RISING),	      FIELD(event, 4, duration, FIELD_NUMBER),
	FIELD(event, 5, address, FIELD_NUMBER),	      FIELD(event, 6, size, FIELD_NUMBER),
	FIELD(event, 7, old_address, FIELD_NUMBER),   FIELD(event, 8, old_size, FIELD_NUMBER),
	FIELD(event, 9, space, FIELD_NUMBER),	      FIELD(event, 10, flags, FIELD_NUMBER),
	FIELD(event, 11, cpu, FIELD_NUMBER),	      FIELD(event, 12, weight, FIELD_NUMBER),
	FIELD(event, 13, stack_weight, FIELD_NUMBER), FIELD(event, 14, error, FIELD_NUMBER),
	FIELD(event, 15, task, FIELD_TASK),	      FIELD(event, 16, name, FIELD_STRING),
	FIELD(event, 17, caller, FIELD_FRAME),	      FIELD(event, 18, stack, FIELD_STACK),
	FIELD(event, 19, other_task, FIELD_TASK),     FIELD(event, 20, other_caller, FIELD_FRAME),
	FIELD(event, 21, syscall, FIELD_STRING),      FIELD(event, 22, spun, FIELD_NUMBER),
	FIELD(event, 23, arguments, FIELD_STRING),    FIELD(event, 24, other_stack, FIELD_STACK),
	FIELD(event, 25, third_task, FIELD_TASK),
};

static const struct field frame_fields[] = {
	FIELD(frame, 1, function, FIELD_STRING), FIELD(frame, 2, object, FIELD_STRING),
	FIELD(frame, 3, file, FIELD_STRING),	 FIELD(frame, 4, line, FIELD_NUMBER),
	FIELD(frame, 5, flags, FIELD_NUMBER),	 FIELD(frame, 6, remark, FIELD_STRING),
	FIELD(frame, 7, build_id, FIELD_STRING), FIELD(frame, 8, jit, FIELD_NUMBER),
	FIELD(frame, 9, address, FIELD_NUMBER),
};

static const struct field task_fields[] = {
	FIELD(task, 1, pid, FIELD_NUMBER),    FIELD(task, 2, tid, FIELD_NUMBER),
	FIELD(task, 3, comm, FIELD_STRING),   FIELD(task, 4, process_comm, FIELD_STRING),
	FIELD(task, 5, cgroup, FIELD_STRING), FIELD(task, 6, cgroup_name, FIELD_STRING),
};

DEFINE_LAYOUT(event);
DEFINE_LAYOUT(frame);
DEFINE_LAYOUT(task);

G_STATIC_ASSERT(TABLE_WRITE_ROWS <= MAX_TABLE_ROWS);
G_STATIC_ASSERT(TABLE_WRITE_ROWS / sizeof(struct chunk_header) <= MAX_EXPANSION);
G_STATIC_ASSERT(4 + MAX_FIELDS * (sizeof(struct column_header) + TABLE_WRITE_ROWS * 8) <=
		MAX_CHUNK_SIZE);

/* Returns the bits that are set in any of the values. */
static uint64_t gather(uint64_t *values, const struct field *field, const void *rows,
		       size_t row_size, size_t count)
{
	const char *member = (const char *)rows + field->offset;
	uint64_t bits = 0;

	if (field->size == sizeof(uint64_t)) {
		for (size_t i = 0; i < count; i++, member += row_size)
			bits |= values[i] = *(const uint64_t *)member;
	} else {
		for (size_t i = 0; i < count; i++, member += row_size)
			bits |= values[i] = *(const uint32_t *)member;
	}
	return bits;
}

/* These two turn values into cells. They return the base, and the cells' bits in @bits. */
static uint64_t code_offsets(uint64_t *values, size_t count, uint64_t *bits)
{
	uint64_t base = values[0], seen = 0;

	for (size_t i = 1; i < count; i++)
		base = MIN(base, values[i]);
	for (size_t i = 0; i < count; i++)
		seen |= values[i] -= base;
	*bits = seen;
	return base;
}

static uint64_t code_steps(uint64_t *values, size_t count, uint64_t *bits)
{
	uint64_t base = values[0], previous = base, seen = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t step = values[i] - previous;

		previous = values[i];
		seen |= values[i] = step << 1 ^ -(step >> 63);
	}
	*bits = seen;
	return base;
}

static void append_cells(GByteArray *out, const uint64_t *cells, size_t count, size_t width)
{
	size_t start = out->len, end = start + count * width;
	uint8_t *to = g_byte_array_set_size(out, end + TABLE_SLACK)->data + start;

	for (size_t i = 0; width && i < count; i++, to += width) {
		uint64_t cell = htole64(cells[i]);

		memcpy(to, &cell, sizeof(cell));
	}
	g_byte_array_set_size(out, end);
}

static void append_column(GByteArray *out, const struct field *field, uint64_t *values,
			  size_t count)
{
	struct column_header header = { .number = htole16(field->number) };
	uint64_t base, bits;

	if (field->type == FIELD_RISING) {
		header.coding = CODING_STEP;
		base = code_steps(values, count, &bits);
	} else {
		header.coding = CODING_OFFSET;
		base = code_offsets(values, count, &bits);
	}
	header.base = htole64(base);
	header.width = bits ? 8 - __builtin_clzll(bits) / 8 : 0;
	g_byte_array_append(out, (const uint8_t *)&header, sizeof(header));
	append_cells(out, values, count, header.width);
}

void table_encode(GByteArray *out, const struct layout *layout, const void *rows, size_t count)
{
	g_autofree uint64_t *values = g_new(uint64_t, count);
	uint32_t stored_count = htole32(count);

	g_byte_array_set_size(out, 0);
	g_byte_array_append(out, (const uint8_t *)&stored_count, sizeof(stored_count));
	for (size_t i = 0; i < layout->count; i++) {
		if (gather(values, &layout->fields[i], rows, layout->row_size, count))
			append_column(out, &layout->fields[i], values, count);
	}
}

static const char *add_column(struct stored_table *table, const struct column_header *header,
			      const uint8_t *cells)
{
	for (size_t i = 0; i < table->layout->count; i++) {
		const struct field *field = &table->layout->fields[i];

		if (field->number != le16toh(header->number))
			continue;
		if (header->width > sizeof(uint64_t) || header->coding > CODING_STEP)
			return "a column has an impossible width or coding";
		table->columns[table->count++] = (struct stored_column){
			field, cells, le64toh(header->base), header->width, header->coding,
		};
	}
	return NULL;
}

const char *table_open(struct stored_table *table, const struct layout *layout, const uint8_t *data,
		       size_t size)
{
	unsigned int previous = 0;
	const char *problem = NULL;
	size_t at = sizeof(uint32_t);

	table->layout = layout;
	table->count = 0;
	table->rows = size < at ? 0 : load_le32(data);
	if (!table->rows)
		return "a table has no rows";
	if (table->rows > MAX_TABLE_ROWS)
		return "a table has more rows than the format allows";

	while (at < size && !problem) {
		struct column_header header;

		if (size - at < sizeof(header))
			return "a column runs past the end of its chunk";
		memcpy(&header, data + at, sizeof(header));
		at += sizeof(header);
		if (size - at < table->rows * header.width)
			return "a column runs past the end of its chunk";
		/* This also keeps the known columns within MAX_FIELDS. */
		if (le16toh(header.number) <= previous)
			return "the columns of a table are out of order";
		previous = le16toh(header.number);
		problem = add_column(table, &header, data + at);
		at += table->rows * header.width;
	}
	return problem;
}

static uint64_t load_cell(const uint8_t *from, uint64_t mask)
{
	uint64_t cell;

	memcpy(&cell, from, sizeof(cell));
	return le64toh(cell) & mask;
}

static void unpack(struct stored_column *column, uint64_t *values, size_t count)
{
	size_t width = column->width;
	uint64_t mask = width ? UINT64_MAX >> (64 - 8 * width) : 0, base = column->base;
	const uint8_t *from = column->cells;

	if (column->coding == CODING_OFFSET) {
		for (size_t i = 0; i < count; i++, from += width)
			values[i] = base + load_cell(from, mask);
	} else {
		for (size_t i = 0; i < count; i++, from += width) {
			uint64_t cell = load_cell(from, mask);

			values[i] = base += cell >> 1 ^ -(cell & 1);
		}
	}
	column->cells = from;
	column->base = base;
}

static const char *scatter_numbers(const uint64_t *values, size_t count, char *member,
				   size_t member_size, size_t row_size)
{
	uint64_t bits = 0;

	if (member_size == sizeof(uint64_t)) {
		for (size_t i = 0; i < count; i++, member += row_size)
			*(uint64_t *)member = values[i];
		return NULL;
	}
	for (size_t i = 0; i < count; i++, member += row_size) {
		*(uint32_t *)member = values[i];
		bits |= values[i];
	}
	return bits > UINT32_MAX ? "a value is too large for its field" : NULL;
}

static const char *scatter_references(const uint64_t *values, size_t count, char *member,
				      const GArray *ids, size_t row_size)
{
	const uint32_t *id = (const uint32_t *)ids->data;
	size_t defined = ids->len;

	for (size_t i = 0; i < count; i++, member += row_size) {
		if (values[i] >= defined)
			return "a row refers to a name that is not defined";
		*(uint32_t *)member = id[values[i]];
	}
	return NULL;
}

const char *table_read(struct stored_table *table, GArray *const ids[NAME_TYPES], void *rows,
		       size_t *count)
{
	size_t row_size = table->layout->row_size;
	uint64_t values[TABLE_READ_ROWS];
	const char *problem = NULL;

	*count = MIN(table->rows, TABLE_READ_ROWS);
	table->rows -= *count;
	for (size_t i = 0; i < table->count && !problem; i++) {
		const struct field *field = table->columns[i].field;
		char *member = (char *)rows + field->offset;

		unpack(&table->columns[i], values, *count);
		if (field->type < NAME_TYPES)
			problem = scatter_references(values, *count, member, ids[field->type],
						     row_size);
		else
			problem = scatter_numbers(values, *count, member, field->size, row_size);
	}
	return problem;
}
