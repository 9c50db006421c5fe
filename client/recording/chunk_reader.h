/* SPDX-License-Identifier: GPL-2.0 */
/* Checks a recording's header, and then its chunks one by one. It never seeks. */
#ifndef RECORDING_CHUNK_READER_H
#define RECORDING_CHUNK_READER_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <zstd.h>

struct chunk_reader {
	int fd;
	char *label;
	ZSTD_DCtx *zstd;
	uint8_t *stored;
	size_t stored_room;
	size_t data_room;
	uint32_t sequence;
	uint64_t previous_checksum;
	uint64_t position; /* bytes read */
	bool salvageable; /* for the caller to set, once the file so far would open */

	/* The current chunk */
	uint64_t offset;
	uint32_t type;
	uint32_t size;
	uint8_t *data; /* followed by TABLE_SLACK readable bytes */
};

enum chunk_result {
	CHUNK_WHOLE,
	CHUNK_CUT, /* the file ends before or within the chunk */
	CHUNK_FAILED,
};

/* Needs chunk_reader_close() even if it fails. */
bool chunk_reader_open(struct chunk_reader *chunks, const char *path, GError **error);
enum chunk_result chunk_reader_next(struct chunk_reader *chunks, GError **error);

/* Fails if the file goes on after the current chunk. */
bool chunk_reader_expect_end(struct chunk_reader *chunks, GError **error);

/* These two set @error and return false. */
bool chunk_reader_fail_corrupt(const struct chunk_reader *chunks, const char *problem,
			       GError **error);
bool chunk_reader_fail_no_data(const struct chunk_reader *chunks, GError **error);

void chunk_reader_close(struct chunk_reader *chunks);

#endif
