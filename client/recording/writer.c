// SPDX-License-Identifier: GPL-2.0
#include "recording/recording.h"

#include <inttypes.h>

#include "recording/format.h"
#include "recording/name_writer.h"
#include "recording/run_json.h"
#include "recording/table.h"

struct recording_writer {
	struct chunk_writer chunks;
	struct name_writer names;
	GByteArray *table;
	uint64_t unknown; /* events that were left out, since no reader would take them */
	size_t count;
	struct event events[TABLE_WRITE_ROWS];
};

struct recording_writer *recording_create(const char *path, bool force, GError **error)
{
	struct recording_writer *writer = g_new0(struct recording_writer, 1);

	writer->table = g_byte_array_new();
	name_writer_init(&writer->names, &writer->chunks);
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

/*
 * A reader needs the run before any event. This copy has no duration, or a file
 * cut just after it would claim a time for which it has no events.
 */
static void begin(struct recording_writer *writer, const struct run *run)
{
	struct run opening = *run;
	g_autofree char *json = NULL;

	opening.duration = 0;
	json = run_to_json(&opening, NULL);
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
	json = run_to_json(run, warning);
	chunk_writer_put(&writer->chunks, CHUNK_RUN, json, strlen(json));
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

uint64_t recording_size(const struct recording_writer *writer)
{
	return writer->chunks.size;
}
