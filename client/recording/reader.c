// SPDX-License-Identifier: GPL-2.0
#include "recording/recording.h"

#include <inttypes.h>

#include "model/names.h"
#include "recording/chunk_reader.h"
#include "recording/format.h"
#include "recording/run_json.h"
#include "recording/table.h"

/* Enters a file's strings, frames, stacks and tasks into names.h. */
struct name_reader {
	GArray *ids[NAME_TYPES]; /* uint32_t, by the number in the file */
	size_t count;
	size_t bytes;
};

static void name_reader_init(struct name_reader *names)
{
	*names = (struct name_reader){ 0 };
	/* Number 0 is "none" on both sides. */
	for (int type = 0; type < NAME_TYPES; type++)
		names->ids[type] = g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), 1);
}

static void name_reader_clear(struct name_reader *names)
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
	struct stored_table table;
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

/* Takes a chunk that defines names of @type. Returns NULL, or what is wrong with it. */
static const char *name_reader_take(struct name_reader *names, enum field_type type,
				    const uint8_t *data, size_t size)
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

struct reader {
	struct chunk_reader chunks;
	struct name_reader names;
	struct run_remarks remarks; /* of the latest checkpoint */
	struct run *run;
	const struct event_sink *sink;
	bool has_run;
	bool unknown_events;
	uint64_t delivered;
	uint64_t latest; /* the greatest time of those */
	uint64_t expansion;
};

static const char *take_run(struct reader *reader)
{
	const char *problem = run_from_json(reader->run, &reader->remarks,
					    (const char *)reader->chunks.data, reader->chunks.size);

	reader->run->duration = MAX(reader->run->duration, reader->latest);
	reader->has_run = true;
	return problem;
}

static const char *deliver(struct reader *reader, const struct event *events, size_t count)
{
	for (const struct event *event = events; event < events + count; event++) {
		if (!event_is_known(event)) {
			if (!event->kind)
				return "an event has no kind";
			reader->unknown_events = true;
			continue;
		}
		reader->latest = MAX(reader->latest, event->time);
		reader->run->duration = MAX(reader->run->duration, event->time);
		reader->delivered++;
		reader->sink->take(reader->sink->context, event);
	}
	return NULL;
}

static const char *take_events(struct reader *reader)
{
	struct event events[TABLE_READ_ROWS] = { 0 };
	struct stored_table table;
	const char *problem =
		table_open(&table, &event_layout, reader->chunks.data, reader->chunks.size);

	while (!problem && table.rows) {
		size_t count;

		problem = table_read(&table, reader->names.ids, events, &count) ?:
				  deliver(reader, events, count);
	}
	return problem;
}

static const char *take_names(struct reader *reader, enum field_type type)
{
	return name_reader_take(&reader->names, type, reader->chunks.data, reader->chunks.size);
}

static const char *take_frames(struct reader *reader)
{
	const GArray *ids = reader->names.ids[FIELD_FRAME];
	guint first = ids->len;
	const char *problem = take_names(reader, FIELD_FRAME);

	for (guint i = first; i < ids->len; i++) {
		uint32_t id = g_array_index(ids, uint32_t, i);

		if (frame_get(id)->flags & FRAME_LATE)
			run_add_late_frame(reader->run, id);
	}
	return problem;
}

static uint64_t expansion_of(const struct chunk_reader *chunk)
{
	uint32_t rows = chunk->size < sizeof(rows) ? 0 : load_le32(chunk->data);

	switch (chunk->type) {
	case CHUNK_STRINGS:
	case CHUNK_STACKS:
		return 0; /* MAX_NAME_BYTES bounds these */
	case CHUNK_FRAMES:
	case CHUNK_TASKS:
	case CHUNK_EVENTS:
		return MAX(MIN(rows, MAX_TABLE_ROWS), chunk->size / TABLE_BYTES_PER_ROW);
	default:
		return chunk->size;
	}
}

static const char *take_chunk(struct reader *reader)
{
	if (!reader->has_run && reader->chunks.type != CHUNK_RUN)
		return "the first chunk is not a checkpoint";
	reader->expansion += expansion_of(&reader->chunks);
	if (reader->expansion > FREE_EXPANSION + MAX_EXPANSION * reader->chunks.position)
		return "the chunks unpack to more than the format allows for a file of this size";

	switch (reader->chunks.type) {
	case CHUNK_RUN:
		return take_run(reader);
	case CHUNK_STRINGS:
		return take_names(reader, FIELD_STRING);
	case CHUNK_FRAMES:
		return take_frames(reader);
	case CHUNK_STACKS:
		return take_names(reader, FIELD_STACK);
	case CHUNK_TASKS:
		return take_names(reader, FIELD_TASK);
	case CHUNK_EVENTS:
		return take_events(reader);
	default:
		return NULL;
	}
}

static bool accept_cut(struct reader *reader, GError **error)
{
	uint64_t ms = reader->run->duration / 1000000;

	if (!reader->has_run)
		return chunk_reader_fail_no_data(&reader->chunks, error);
	reader->run->cut_short = true;
	/* A checkpoint's is that of the moment when it was written, which its events lag behind. */
	reader->run->has_usage = false;
	run_warn(
		reader->run,
		"%s was cut short, by a killed recorder, a full disk or a partial copy; it holds the first %" PRIu64
		".%03" PRIu64 " s, with %" PRIu64 " event%s",
		reader->chunks.label, ms / 1000, ms % 1000, reader->delivered,
		reader->delivered == 1 ? "" : "s");
	return true;
}

static bool read_chunks(struct reader *reader, GError **error)
{
	struct chunk_reader *chunks = &reader->chunks;
	enum chunk_result result;

	while ((result = chunk_reader_next(chunks, error)) == CHUNK_WHOLE) {
		const char *problem = take_chunk(reader);

		if (problem)
			return chunk_reader_fail_corrupt(chunks, problem, error);
		if (chunks->type == CHUNK_END)
			return chunk_reader_expect_end(chunks, error);
		chunks->salvageable = true;
	}
	return result == CHUNK_CUT && accept_cut(reader, error);
}

static void add_warnings(const struct reader *reader)
{
	const GPtrArray *warnings = reader->remarks.warnings;

	if (reader->unknown_events || reader->remarks.unknown_probes)
		run_warn(
			reader->run,
			"%s has probes or kinds of events that this release does not know, which are left out; use a newer samptrace to see them",
			reader->chunks.label);
	for (unsigned int i = 0; i < warnings->len; i++)
		run_warn(reader->run, "%s", (const char *)warnings->pdata[i]);
}

bool recording_read(const char *path, struct run *run, const struct event_sink *sink,
		    GError **error)
{
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	struct reader reader = { .remarks.warnings = warnings, .run = run, .sink = sink };
	bool done;

	name_reader_init(&reader.names);
	done = chunk_reader_open(&reader.chunks, path, error) && read_chunks(&reader, error);
	if (done)
		add_warnings(&reader);
	chunk_reader_close(&reader.chunks);
	name_reader_clear(&reader.names);
	return done;
}
