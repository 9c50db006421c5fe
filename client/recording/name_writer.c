// SPDX-License-Identifier: GPL-2.0
#include "recording/name_writer.h"

#include "model/names.h"
#include "recording/format.h"
#include "recording/table.h"
#include "util/error.h"

#define FLUSH_BYTES (MAX_CHUNK_SIZE / 4)

static uint32_t number_of(struct name_writer *names, enum field_type type, uint32_t id);

void name_writer_init(struct name_writer *names, struct chunk_writer *chunks)
{
	*names = (struct name_writer){ .chunks = chunks };
	for (int type = 0; type < NAME_TYPES; type++) {
		names->lists[type].numbers = g_array_new(false, true, sizeof(uint32_t));
		names->lists[type].pending = g_byte_array_new();
	}
}

void name_writer_clear(struct name_writer *names)
{
	for (int type = 0; type < NAME_TYPES; type++) {
		g_array_unref(names->lists[type].numbers);
		g_byte_array_unref(names->lists[type].pending);
	}
}

static void flush_list(struct name_writer *names, enum field_type type, enum chunk_type chunk,
		       const struct layout *layout)
{
	GByteArray *pending = names->lists[type].pending;

	if (!pending->len)
		return;
	if (layout) {
		g_autoptr(GByteArray) table = g_byte_array_new();

		table_encode(table, layout, pending->data, pending->len / layout->row_size);
		chunk_writer_put(names->chunks, chunk, table->data, table->len);
	} else {
		chunk_writer_put(names->chunks, chunk, pending->data, pending->len);
	}
	g_byte_array_set_size(pending, 0);
}

/* In this order, a name comes before those that refer to it. */
static void flush(struct name_writer *names)
{
	flush_list(names, FIELD_STRING, CHUNK_STRINGS, NULL);
	flush_list(names, FIELD_FRAME, CHUNK_FRAMES, &frame_layout);
	flush_list(names, FIELD_STACK, CHUNK_STACKS, NULL);
	flush_list(names, FIELD_TASK, CHUNK_TASKS, &task_layout);
	names->pending_count = 0;
	names->pending_bytes = 0;
}

static void check_limits(struct name_writer *names)
{
	struct chunk_writer *chunks = names->chunks;

	if (!chunks->error && (names->count > MAX_NAMES || names->bytes > MAX_NAME_BYTES))
		fail(&chunks->error,
		     "%s has as many distinct names, stacks and tasks as a recording can hold; record for less time, or with filters",
		     chunks->to.label);
}

static uint32_t add(struct name_writer *names, enum field_type type, const void *data, size_t size)
{
	g_byte_array_append(names->lists[type].pending, data, size);
	names->count++;
	if (type == FIELD_STRING || type == FIELD_STACK)
		names->bytes += size;
	check_limits(names);

	names->pending_bytes += size;
	if (++names->pending_count == TABLE_WRITE_ROWS || names->pending_bytes >= FLUSH_BYTES)
		flush(names);
	return ++names->lists[type].count;
}

static void translate(struct name_writer *names, const struct layout *layout, void *rows,
		      size_t count)
{
	for (size_t i = 0; i < layout->count; i++) {
		const struct field *field = &layout->fields[i];
		char *member = (char *)rows + field->offset;

		if (field->type >= NAME_TYPES)
			continue;
		for (size_t row = 0; row < count; row++, member += layout->row_size)
			*(uint32_t *)member = number_of(names, field->type, *(uint32_t *)member);
	}
}

static uint32_t define_string(struct name_writer *names, uint32_t id)
{
	const char *text = string_get(id);
	g_autofree char *clipped = NULL;

	if (strlen(text) > MAX_STRING_LENGTH)
		text = clipped = g_strdup_printf("%.*s...", MAX_STRING_LENGTH - 3, text);
	return add(names, FIELD_STRING, text, strlen(text) + 1);
}

static uint32_t define_frame(struct name_writer *names, uint32_t id)
{
	struct frame frame = *frame_get(id);

	translate(names, &frame_layout, &frame, 1);
	return add(names, FIELD_FRAME, &frame, sizeof(frame));
}

static uint32_t define_stack(struct name_writer *names, uint32_t id)
{
	size_t count;
	const uint32_t *frames = stack_get(id, &count);
	size_t depth = MIN(count, MAX_STACK_DEPTH);
	g_autofree uint32_t *words = g_new(uint32_t, 1 + depth);

	words[0] = htole32(depth);
	for (size_t i = 0; i < depth; i++) {
		uint32_t frame =
			i == depth - 1 && depth < count ? marker_frame_id("[cut]") : frames[i];

		words[1 + i] = htole32(number_of(names, FIELD_FRAME, frame));
	}
	return add(names, FIELD_STACK, words, (1 + depth) * sizeof(*words));
}

static uint32_t define_task(struct name_writer *names, uint32_t id)
{
	struct task task = *task_get(id);

	translate(names, &task_layout, &task, 1);
	return add(names, FIELD_TASK, &task, sizeof(task));
}

static uint32_t define(struct name_writer *names, enum field_type type, uint32_t id)
{
	static uint32_t (*const definers[NAME_TYPES])(struct name_writer *, uint32_t) = {
		[FIELD_STRING] = define_string,
		[FIELD_FRAME] = define_frame,
		[FIELD_STACK] = define_stack,
		[FIELD_TASK] = define_task,
	};
	GArray *numbers = names->lists[type].numbers;
	uint32_t number = definers[type](names, id);

	if (id >= numbers->len)
		g_array_set_size(numbers, id + 1);
	g_array_index(numbers, uint32_t, id) = number;
	return number;
}

static inline uint32_t number_of(struct name_writer *names, enum field_type type, uint32_t id)
{
	const GArray *numbers = names->lists[type].numbers;
	uint32_t number = id < numbers->len ? g_array_index(numbers, uint32_t, id) : 0;

	return number || !id ? number : define(names, type, id);
}

void name_writer_define(struct name_writer *names, const struct layout *layout, void *rows,
			size_t count)
{
	translate(names, layout, rows, count);
	flush(names);
}
