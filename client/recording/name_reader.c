// SPDX-License-Identifier: GPL-2.0
#include "recording/name_reader.h"

#include "model/names.h"
#include "recording/format.h"
#include "recording/table.h"

void name_reader_init(struct name_reader *names)
{
	*names = (struct name_reader){ 0 };
	/* Number 0 is "none" on both sides. */
	for (int type = 0; type < NAME_TYPES; type++)
		names->ids[type] = g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), 1);
}

void name_reader_clear(struct name_reader *names)
{
	for (int type = 0; type < NAME_TYPES; type++)
		g_array_unref(names->ids[type]);
}

static const char *add(struct name_reader *names, enum field_type type, uint32_t id)
{
	g_array_append_val(names->ids[type], id);
	return ++names->count > MAX_NAMES ? "there are more names than the format allows" : NULL;
}

static const char *take_strings(struct name_reader *names, const char *text, size_t size)
{
	const char *problem = NULL;

	for (size_t at = 0, length; at < size && !problem; at += length + 1) {
		length = strnlen(text + at, size - at);
		if (length == size - at)
			return "a string runs past the end of its chunk";
		if (length > MAX_STRING_LENGTH)
			return "a string is longer than the format allows";
		problem = add(names, FIELD_STRING, string_id(text + at));
	}
	return problem;
}

static const char *take_stack(struct name_reader *names, const uint8_t *numbers, size_t depth)
{
	const GArray *ids = names->ids[FIELD_FRAME];
	uint32_t frames[MAX_STACK_DEPTH];

	if (!depth)
		return "a stack is empty";
	if (depth > MAX_STACK_DEPTH)
		return "a stack is deeper than the format allows";
	for (size_t i = 0; i < depth; i++) {
		uint32_t number = load_le32(numbers + i * sizeof(uint32_t));

		if (number >= ids->len)
			return "a stack refers to a frame that is not defined";
		frames[i] = g_array_index(ids, uint32_t, number);
	}
	return add(names, FIELD_STACK, stack_id(frames, depth));
}

static const char *take_stacks(struct name_reader *names, const uint8_t *data, size_t size)
{
	const char *problem = NULL;

	for (size_t at = 0, depth; at < size && !problem; at += (1 + depth) * sizeof(uint32_t)) {
		size_t words = (size - at) / sizeof(uint32_t);

		depth = words ? load_le32(data + at) : 0;
		if (depth >= words)
			return "a stack runs past the end of its chunk";
		problem = take_stack(names, data + at + sizeof(uint32_t), depth);
	}
	return problem;
}

static const char *take_table(struct name_reader *names, enum field_type type, const uint8_t *data,
			      size_t size)
{
	const struct layout *layout = type == FIELD_FRAME ? &frame_layout : &task_layout;
	g_autofree char *rows = g_malloc0_n(TABLE_READ_ROWS, layout->row_size);
	struct table table;
	const char *problem = table_open(&table, layout, data, size);

	while (!problem && table.rows) {
		size_t count;

		problem = table_read(&table, names->ids, rows, &count);
		for (size_t i = 0; i < count && !problem; i++) {
			const void *row = rows + i * layout->row_size;

			problem = add(names, type,
				      type == FIELD_FRAME ? frame_id(row) : task_id(row));
		}
	}
	return problem;
}

const char *name_reader_take(struct name_reader *names, enum field_type type, const uint8_t *data,
			     size_t size)
{
	if (type == FIELD_FRAME || type == FIELD_TASK)
		return take_table(names, type, data, size);

	names->bytes += size;
	if (names->bytes > MAX_NAME_BYTES)
		return "the names take more bytes than the format allows";
	if (type == FIELD_STRING)
		return take_strings(names, (const char *)data, size);
	return take_stacks(names, data, size);
}
