/* SPDX-License-Identifier: GPL-2.0 */
/* Enters a file's strings, frames, stacks and tasks into names.h. */
#ifndef RECORDING_NAME_READER_H
#define RECORDING_NAME_READER_H

#include <glib.h>

#include "recording/fields.h"

struct name_reader {
	GArray *ids[NAME_TYPES]; /* uint32_t, by the number in the file */
	size_t count;
	size_t bytes;
};

void name_reader_init(struct name_reader *names);

/* Takes a chunk that defines names of @type. Returns NULL, or what is wrong with it. */
const char *name_reader_take(struct name_reader *names, enum field_type type, const uint8_t *data,
			     size_t size);
void name_reader_clear(struct name_reader *names);

#endif
