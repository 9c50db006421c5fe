/* SPDX-License-Identifier: GPL-2.0 */
/* Gives strings, frames, stacks and tasks their numbers in a file, and defines each once. */
#ifndef RECORDING_NAME_WRITER_H
#define RECORDING_NAME_WRITER_H

#include "recording/chunk_writer.h"
#include "recording/fields.h"

struct name_list {
	GArray *numbers; /* uint32_t, by the id in names.h; 0 until it is defined */
	uint32_t count;
	GByteArray *pending; /* definitions not written yet */
};

struct name_writer {
	struct chunk_writer *chunks;
	struct name_list lists[NAME_TYPES];
	size_t count;
	size_t bytes;
	size_t pending_count;
	size_t pending_bytes;
};

void name_writer_init(struct name_writer *names, struct chunk_writer *chunks);

/*
 * Turns the references in @rows into the file's numbers, and writes the names
 * that are new. Passing a limit on names fails the chunk writer.
 */
void name_writer_define(struct name_writer *names, const struct layout *layout, void *rows,
			size_t count);
void name_writer_clear(struct name_writer *names);

#endif
