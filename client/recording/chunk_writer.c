// SPDX-License-Identifier: GPL-2.0
#include "recording/chunk_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recording/format.h"
#include "util/error.h"

static const char *explain(int cause)
{
	switch (cause) {
	case ENOSPC:
		return "the disk is full; free some space, or record to another disk with -o";
	case EDQUOT:
		return "the disk quota is used up; free some space, or record to another disk with -o";
	case EFBIG:
		return "the file has reached its size limit; raise 'ulimit -f', or record for less time";
	case EPIPE:
		return "the reader closed the pipe; check the command that reads it, or record to a file with -o";
	case ECANCELED:
		return "its reader has stalled, so the recording is cut short; check that command, or record to a file with -o";
	case ENOENT:
	case ENOTDIR:
		return "its directory does not exist; create that, or choose another place with -o";
	default:
		return NULL;
	}
}

static bool fail_to(const struct destination *to, const char *action, int cause, GError **error)
{
	if (explain(cause))
		return fail(error, "cannot %s %s: %s", action, to->label, explain(cause));
	return fail(error, "cannot %s %s: %s; choose another place with -o", action, to->label,
		    g_strerror(cause));
}

static bool fail_exists(const struct destination *to, GError **error)
{
	return fail(error,
		    "%s already exists; choose another name with -o, or replace it with --force",
		    to->label);
}

static bool check_created(struct destination *to, GError **error)
{
	if (to->fd < 0)
		return fail_to(to, "create", errno, error);
	/* The umask may have taken the owner's bits. File systems without modes refuse this. */
	fchmod(to->fd, 0600);
	return true;
}

static bool create_file(struct destination *to, const char *path, GError **error)
{
	to->fd = draft_create_new(&to->draft, path, 0600);
	if (to->fd < 0 && errno == EEXIST)
		return fail_exists(to, error);
	return check_created(to, error);
}

/* A fresh inode shares no mode, owner, hard link or open descriptor with the old one. */
static bool create_replacement(struct destination *to, const char *path, GError **error)
{
	to->fd = draft_create(&to->draft, path, 0600);
	return check_created(to, error);
}

static bool check_stream(const struct destination *to, GError **error)
{
	if (to->fd < 0)
		return fail_to(to, "open", errno, error);
	if (isatty(to->fd))
		return fail(
			error,
			"%s is a terminal, and a recording is binary; redirect it, or name a file with -o",
			to->label);
	return true;
}

static bool is_stream(const struct stat *status)
{
	return S_ISFIFO(status->st_mode) || S_ISCHR(status->st_mode);
}

static bool open_stream(struct destination *to, const char *path, const struct stat *expected,
			GError **error)
{
	struct stat status;

	to->fd = TEMP_FAILURE_RETRY(open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC));
	if (!check_stream(to, error))
		return false;
	if (fstat(to->fd, &status) || !is_stream(&status) || status.st_dev != expected->st_dev ||
	    status.st_ino != expected->st_ino)
		return fail(error,
			    "%s changed while it was being opened; choose another place with -o",
			    to->label);
	return true;
}

/* Links such as /dev/stdout must never be replaced, whatever they lead to just now. */
static bool names_descriptor(const char *path)
{
	g_autofree char *target = g_file_read_link(path, NULL);

	return g_str_has_prefix(path, "/dev/fd/") ||
	       (target && g_str_has_prefix(target, "/proc/self/fd/"));
}

static bool open_existing(struct destination *to, const char *path, const struct stat *status,
			  bool force, GError **error)
{
	struct stat target;

	if (is_stream(status))
		return open_stream(to, path, status, error);
	/* Shells pass pipes as links. One that another user made could lead to any device. */
	if (S_ISLNK(status->st_mode) && (!status->st_uid || status->st_uid == geteuid()) &&
	    !stat(path, &target) && is_stream(&target))
		return open_stream(to, path, &target, error);
	if (names_descriptor(path))
		return fail(
			error,
			"%s stands for a file that is already open; use '-o -', or the file's own name",
			to->label);
	if (S_ISDIR(status->st_mode))
		return fail(error, "%s is a directory; name a file with -o", to->label);
	if (!S_ISREG(status->st_mode) && !S_ISLNK(status->st_mode))
		return fail(error, "%s is a block device or a socket; name a file with -o",
			    to->label);
	return force ? create_replacement(to, path, error) : fail_exists(to, error);
}

static bool destination_open(struct destination *to, const char *path, bool force, GError **error)
{
	struct stat status;

	*to = (struct destination){ .fd = -1, .label = io_label(path, "standard output") };
	if (!*path)
		return fail(error, "the name of the recording is empty; name a file with -o");
	if (g_str_equal(path, "-")) {
		/* With a copy, the caller is free to point standard output elsewhere. */
		to->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		return check_stream(to, error);
	}
	if (lstat(path, &status))
		return create_file(to, path, error);
	return open_existing(to, path, &status, force, error);
}

static bool destination_write(struct destination *to, const void *data, size_t size, GError **error)
{
	int cause = io_write(to->fd, data, size);

	return !cause || fail_to(to, "write to", cause, error);
}

bool destination_commit(struct destination *to, GError **error)
{
	return draft_commit(&to->draft) || fail_to(to, "replace", errno, error);
}

bool destination_sync(struct destination *to, GError **error)
{
	/* Pipes and devices have nothing to sync, and say so with these two. */
	if (TEMP_FAILURE_RETRY(fsync(to->fd)) && errno != EINVAL && errno != EROFS)
		return fail_to(to, "write to", errno, error);
	return true;
}

static void destination_close(struct destination *to)
{
	draft_clear(&to->draft);
	if (to->fd >= 0)
		close(to->fd);
	g_free(to->label);
}

/* The recorder competes with what it measures, so speed matters more than size. */
#define COMPRESSION_LEVEL 1

/*
 * A zstd block is no larger than the window and takes 4 bytes or more, so no
 * checkpoint passes MAX_EXPANSION, however much it repeats itself.
 */
#define CHECKPOINT_WINDOW_LOG 10

G_STATIC_ASSERT((1 << CHECKPOINT_WINDOW_LOG) / 4 <= MAX_EXPANSION);
G_STATIC_ASSERT(ZSTD_COMPRESSBOUND(MAX_CHUNK_SIZE) <= MAX_STORED_SIZE);

struct packed_chunk {
	struct chunk_header header;
	uint8_t stored[];
};

static void init(struct chunk_writer *chunks)
{
	*chunks = (struct chunk_writer){ .zstd = ZSTD_createCCtx() };
	if (!chunks->zstd)
		g_error("out of memory");
}

bool chunk_writer_open(struct chunk_writer *chunks, const char *path, bool force, GError **error)
{
	init(chunks);
	return destination_open(&chunks->to, path, force, error);
}

void chunk_writer_open_on(struct chunk_writer *chunks, int fd, const char *label)
{
	init(chunks);
	chunks->to = (struct destination){ fcntl(fd, F_DUPFD_CLOEXEC, 0), g_strdup(label) };
}

static struct packed_chunk *pack(struct chunk_writer *chunks, uint32_t type, const void *data,
				 size_t size)
{
	size_t room = ZSTD_compressBound(size), stored;
	struct packed_chunk *chunk = g_malloc(sizeof(*chunk) + room);

	ZSTD_CCtx_setParameter(chunks->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(chunks->zstd, ZSTD_c_windowLog,
			       type == CHUNK_RUN ? CHECKPOINT_WINDOW_LOG : 0);
	stored = ZSTD_compress2(chunks->zstd, chunk->stored, room, data, size);
	if (ZSTD_isError(stored)) {
		fail(&chunks->error, "cannot compress the recording: %s; free some memory",
		     ZSTD_getErrorName(stored));
		g_free(chunk);
		return NULL;
	}
	chunk->header = (struct chunk_header){
		.type = htole32(type),
		.stored_size = htole32(stored),
		.size = htole32(size),
	};
	return chunk;
}

static size_t packed_size(const struct packed_chunk *chunk)
{
	return sizeof(*chunk) + le32toh(chunk->header.stored_size);
}

static void emit(struct chunk_writer *chunks, struct packed_chunk *chunk)
{
	struct chunk_header *header = &chunk->header;

	chunks->previous_checksum =
		XXH64(chunk->stored, le32toh(header->stored_size), chunks->previous_checksum);
	header->sequence = htole32(chunks->sequence++);
	header->stored_checksum = htole64(chunks->previous_checksum);
	header->checksum = header_checksum(header);
	if (!chunks->error)
		destination_write(&chunks->to, chunk, packed_size(chunk), &chunks->error);
	g_free(chunk);
}

void chunk_writer_put(struct chunk_writer *chunks, uint32_t type, const void *data, size_t size)
{
	struct packed_chunk *chunk = chunks->error ? NULL : pack(chunks, type, data, size);

	if (!chunk)
		return;
	if (chunks->begun)
		emit(chunks, chunk);
	else
		g_queue_push_tail(&chunks->held, g_realloc(chunk, packed_size(chunk)));
}

void chunk_writer_begin(struct chunk_writer *chunks, uint32_t type, const void *data, size_t size)
{
	struct file_header header = { .version = htole32(RECORDING_VERSION) };

	memcpy(header.magic, RECORDING_MAGIC, sizeof(header.magic));
	header.checksum = header_checksum(&header);
	if (!chunks->error)
		destination_write(&chunks->to, &header, sizeof(header), &chunks->error);
	chunks->begun = true;

	chunk_writer_put(chunks, type, data, size);
	while (!g_queue_is_empty(&chunks->held))
		emit(chunks, g_queue_pop_head(&chunks->held));
}

void chunk_writer_close(struct chunk_writer *chunks)
{
	destination_close(&chunks->to);
	g_queue_clear_full(&chunks->held, g_free);
	g_clear_error(&chunks->error);
	ZSTD_freeCCtx(chunks->zstd);
}
