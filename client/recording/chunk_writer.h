/* SPDX-License-Identifier: GPL-2.0 */
/* Compresses, numbers and checksums chunks. After a failure it writes nothing more. */
#ifndef RECORDING_CHUNK_WRITER_H
#define RECORDING_CHUNK_WRITER_H

#include <glib.h>
#include <stdint.h>
#include <zstd.h>

#include "util/io.h"

/* Where a recording goes: a new file, a replacement for an old one, or a stream. */
struct destination {
	int fd;
	char *label;
	struct draft draft; /* until the first checkpoint */
};

/* Makes the file stay, under its proper name. */
bool destination_commit(struct destination *to, GError **error);
bool destination_sync(struct destination *to, GError **error);

struct chunk_writer {
	struct destination to;
	GError *error; /* the first failure */
	ZSTD_CCtx *zstd;
	GQueue held; /* compressed chunks that wait for chunk_writer_begin() */
	bool begun;
	uint32_t sequence;
	uint64_t previous_checksum;
};

/* Needs chunk_writer_close() even if it fails. */
bool chunk_writer_open(struct chunk_writer *chunks, const char *path, bool force, GError **error);
void chunk_writer_open_on(struct chunk_writer *chunks, int fd, const char *label);

/* Writes the file header, then this chunk, then those that were put before it. */
void chunk_writer_begin(struct chunk_writer *chunks, uint32_t type, const void *data, size_t size);
void chunk_writer_put(struct chunk_writer *chunks, uint32_t type, const void *data, size_t size);
void chunk_writer_close(struct chunk_writer *chunks);

#endif
