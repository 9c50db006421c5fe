// SPDX-License-Identifier: GPL-2.0
#include "recording/recording.h"

#include <inttypes.h>

#include "model/names.h"
#include "recording/chunk_writer.h"
#include "recording/format.h"
#include "recording/run_json.h"
#include "recording/table.h"
#include "util/error.h"

struct name_list {
	GArray *numbers; /* uint32_t, by the id in names.h; 0 until it is defined */
	uint32_t count;
	GByteArray *pending; /* definitions not written yet */
};

/* Gives strings, frames, stacks and tasks their numbers in a file, and defines each once. */
struct name_writer {
	struct chunk_writer *chunks;
	struct name_list lists[NAME_TYPES];
	size_t count;
	size_t bytes;
	size_t pending_count;
	size_t pending_bytes;
};

#define FLUSH_BYTES (MAX_CHUNK_SIZE / 4)

static uint32_t number_of(struct name_writer *names, enum field_type type, uint32_t id);

static void name_writer_init(struct name_writer *names, struct chunk_writer *chunks)
{
	*names = (struct name_writer){ .chunks = chunks };
	for (int type = 0; type < NAME_TYPES; type++) {
		names->lists[type].numbers = g_array_new(false, true, sizeof(uint32_t));
		names->lists[type].pending = g_byte_array_new();
	}
}

static void name_writer_clear(struct name_writer *names)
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

/*
 * Turns the references in @rows into the file's numbers, and writes the names
 * that are new. Passing a limit on names fails the chunk writer.
 */
static void name_writer_define(struct name_writer *names, const struct layout *layout, void *rows,
			       size_t count)
{
	translate(names, layout, rows, count);
	flush(names);
}

struct recording_writer {
	struct chunk_writer chunks;
	struct name_writer names;
	GByteArray *table;
	uint64_t unknown; /* events that were left out, since no reader would take them */
	guint late_count; /* of the run's late frames, those that have been written */
	size_t count;
	struct event events[TABLE_WRITE_ROWS];
};

static struct recording_writer *writer_new(void)
{
	struct recording_writer *writer = g_new0(struct recording_writer, 1);

	writer->table = g_byte_array_new();
	name_writer_init(&writer->names, &writer->chunks);
	return writer;
}

struct recording_writer *recording_create_on(int fd, const char *label)
{
	struct recording_writer *writer = writer_new();

	chunk_writer_open_on(&writer->chunks, fd, label);
	return writer;
}

struct recording_writer *recording_create(const char *path, bool force, GError **error)
{
	struct recording_writer *writer = writer_new();

	if (chunk_writer_open(&writer->chunks, path, force, error))
		return writer;
	recording_abandon(writer);
	return NULL;
}

static void flush_events(struct recording_writer *writer)
{
	if (writer->count && !writer->chunks.error) {
		name_writer_define(&writer->names, &event_layout, writer->events, writer->count);
		table_encode(writer->table, &event_layout, writer->events, writer->count);
		chunk_writer_put(&writer->chunks, CHUNK_EVENTS, writer->table->data,
				 writer->table->len);
	}
	writer->count = 0;
}

void recording_write(struct recording_writer *writer, const struct event *event)
{
	if (!event_is_known(event)) {
		writer->unknown++;
		return;
	}
	writer->events[writer->count++] = *event;
	if (writer->count == TABLE_WRITE_ROWS)
		flush_events(writer);
}

/* As in any run, nothing lasts from before the start but a wait that is still going on. */
void recording_write_from(struct recording_writer *writer, const struct event *event, uint64_t from)
{
	const struct event_kind *kind = &event_kinds[event->kind];
	struct event moved = *event;

	moved.time -= from;
	moved.flags &= ~EVENT_SNAPSHOT;
	if (kind->clip)
		kind->clip(&moved, moved.time);
	else if (kind->span == SPAN_ENDED)
		moved.duration = MIN(moved.duration, moved.time);
	recording_write(writer, &moved);
}

static char *encode_run(struct recording_writer *writer, const struct run *run, const char *warning)
{
	char *json = run_to_json(run, warning);

	if (!json && !writer->chunks.error)
		fail(&writer->chunks.error,
		     "a recording has no room to describe so many tracepoints and arguments; name fewer");
	return json;
}

/*
 * A reader needs the run before any event. This copy has no duration, or a file
 * cut just after it would claim a time for which it has no events.
 */
static void begin(struct recording_writer *writer, const struct run *run)
{
	struct run opening = *run;
	g_autofree char *json = NULL;

	opening.duration = 0;
	json = encode_run(writer, &opening, NULL);
	if (json)
		chunk_writer_begin(&writer->chunks, CHUNK_RUN, json, strlen(json));
}

static void put_run(struct recording_writer *writer, const struct run *run)
{
	g_autofree char *warning = NULL;
	g_autofree char *json = NULL;

	if (writer->unknown)
		warning = g_strdup_printf(
			"the recorder left out events of kinds that it did not know (%" PRIu64
			"); use a client and a module of the same release",
			writer->unknown);
	json = encode_run(writer, run, warning);
	if (json)
		chunk_writer_put(&writer->chunks, CHUNK_RUN, json, strlen(json));
}

/* No event refers to these, so they are defined for their own sake. */
static void put_late_frames(struct recording_writer *writer, const GArray *frames)
{
	for (; frames && writer->late_count < frames->len; writer->late_count++)
		number_of(&writer->names, FIELD_FRAME,
			  g_array_index(frames, uint32_t, writer->late_count));
	flush(&writer->names);
}

static bool check(const struct recording_writer *writer, GError **error)
{
	if (writer->chunks.error)
		g_propagate_error(error, g_error_copy(writer->chunks.error));
	return !writer->chunks.error;
}

bool recording_checkpoint(struct recording_writer *writer, const struct run *run, GError **error)
{
	struct chunk_writer *chunks = &writer->chunks;

	if (!chunks->begun)
		begin(writer, run);
	flush_events(writer);
	put_late_frames(writer, run->late_frames);
	put_run(writer, run);
	if (!chunks->error)
		destination_commit(&chunks->to, &chunks->error);
	return check(writer, error);
}

bool recording_finish(struct recording_writer *writer, const struct run *run, GError **error)
{
	bool done;

	recording_checkpoint(writer, run, NULL);
	chunk_writer_put(&writer->chunks, CHUNK_END, "", 0);
	done = check(writer, error) && destination_sync(&writer->chunks.to, error);
	recording_abandon(writer);
	return done;
}

void recording_abandon(struct recording_writer *writer)
{
	if (!writer)
		return;
	chunk_writer_close(&writer->chunks);
	name_writer_clear(&writer->names);
	g_byte_array_unref(writer->table);
	g_free(writer);
}
