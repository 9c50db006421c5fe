// SPDX-License-Identifier: GPL-2.0
#include "flight/shelf.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/units.h"
#include "recording/format.h"
#include "util/clock.h"
#include "util/io.h"
#include "util/text.h"

#define OWN_NAME "^flight-\\d{8}T\\d{6}Z(_\\d+)?\\.data$"
#define DRAFT ".flight-draft"

/* Each is in memory until it has been copied. */
#define MOST_WAITING 2

struct shelf {
	char *path;
	int fd;
	uint64_t size;
	GThreadPool
		*pool; /* NULL until the first recording, so that a command is forked without it */
	int waiting, failures; /* atomic */
};

struct delivery {
	int fd;
	int64_t time;
	char *summary;
};

struct own_file {
	int64_t written;
	uint64_t size;
	char *name;
};

static bool check(struct shelf *shelf, GError **error)
{
	int draft;

	if (g_mkdir_with_parents(shelf->path, 0700) ||
	    (shelf->fd = open(shelf->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return fail(error,
			    "cannot use %s as a directory: %s; with --keep, give -o a directory",
			    shelf->path, g_strerror(errno));
	if (flock(shelf->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return fail(error,
			    "another flight recorder saves to %s; give -o a directory of its own",
			    shelf->path);
	unlinkat(shelf->fd, DRAFT, 0);
	draft = openat(shelf->fd, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (draft < 0)
		return fail(error, "cannot write in %s: %s; choose another place with -o",
			    shelf->path, g_strerror(errno));
	close(draft);
	unlinkat(shelf->fd, DRAFT, 0);
	return true;
}

struct shelf *shelf_open(const char *path, uint64_t size, GError **error)
{
	struct shelf *shelf = g_new0(struct shelf, 1);

	*shelf = (struct shelf){ g_strdup(path), -1, size };
	if (check(shelf, error))
		return shelf;
	shelf_close(shelf, NULL);
	return NULL;
}

/* By its name, its owner and its first bytes. To keep a file for good, rename it. */
static bool is_own(const struct shelf *shelf, const char *name, struct stat *status)
{
	char start[RECORDING_MAGIC_SIZE];
	bool found;
	int fd;

	if (!g_regex_match_simple(OWN_NAME, name, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0) ||
	    fstatat(shelf->fd, name, status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status->st_mode) ||
	    status->st_uid != geteuid())
		return false;
	fd = openat(shelf->fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return false;
	found = read(fd, start, sizeof(start)) == sizeof(start) &&
		!memcmp(start, RECORDING_MAGIC, sizeof(start));
	close(fd);
	return found;
}

static int newest_first(gconstpointer a, gconstpointer b)
{
	const struct own_file *x = a, *y = b;

	return (x->written < y->written) - (x->written > y->written) ?:
								       strverscmp(y->name, x->name);
}

static void make_room(const struct shelf *shelf, uint64_t needed)
{
	g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(struct own_file));
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", shelf->fd);
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	struct stat status;

	for (const char *name; directory && (name = g_dir_read_name(directory));) {
		if (is_own(shelf, name, &status))
			g_array_append_vals(files,
					    &(struct own_file){ timespec_ns(status.st_mtim),
								status.st_size, g_strdup(name) },
					    1);
	}
	g_array_sort(files, newest_first);
	for (size_t i = 0; i < files->len; i++) {
		const struct own_file *file = &g_array_index(files, struct own_file, i);

		needed += file->size;
		if (needed > shelf->size)
			unlinkat(shelf->fd, file->name, 0);
		g_free(file->name);
	}
}

/* Returns 0 or an errno. */
static int write_draft(const struct shelf *shelf, GMappedFile *recording)
{
	int fd = openat(shelf->fd, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), cause;

	if (fd < 0)
		return errno;
	cause = io_write(fd, g_mapped_file_get_contents(recording), g_mapped_file_get_length(recording)) ?:
			fsync(fd) ? errno :
				    0;
	close(fd);
	return cause;
}

/* The lock keeps other recorders from taking the name meanwhile. */
static char *free_name(const struct shelf *shelf, int64_t time)
{
	g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(time);
	g_autofree char *stem = g_date_time_format(date, "flight-%Y%m%dT%H%M%SZ");
	char *name = g_strconcat(stem, ".data", NULL);
	struct stat status;

	for (unsigned int number = 2; !fstatat(shelf->fd, name, &status, AT_SYMLINK_NOFOLLOW);
	     number++) {
		g_free(name);
		name = g_strdup_printf("%s_%u.data", stem, number);
	}
	return name;
}

static bool save(const struct shelf *shelf, const struct delivery *delivery, GError **error)
{
	g_autoptr(GMappedFile) recording = g_mapped_file_new_from_fd(delivery->fd, FALSE, error);
	g_autofree char *name = free_name(shelf, delivery->time), *size = NULL;
	g_autofree char *path = g_build_filename(shelf->path, name, NULL);
	int cause;

	if (!recording)
		return false;
	size = format_bytes((double)g_mapped_file_get_length(recording));
	if (g_mapped_file_get_length(recording) > shelf->size)
		return fail(error, "it takes %s, which is more than --dir-size; give a larger one",
			    size);
	make_room(shelf, g_mapped_file_get_length(recording));
	cause = write_draft(shelf, recording)			    ?:
			renameat(shelf->fd, DRAFT, shelf->fd, name) ? errno :
								      0;
	if (cause) {
		unlinkat(shelf->fd, DRAFT, 0);
		return fail(
			error,
			"cannot write %s in %s: %s; free some space there, or give a smaller --dir-size",
			size, shelf->path, g_strerror(cause));
	}
	complain("saved %s (%s)", path, delivery->summary);
	return true;
}

static void note_failure(struct shelf *shelf, const char *summary, const char *reason)
{
	complain("warning: a recording is lost (%s): %s", summary, reason);
	g_atomic_int_inc(&shelf->failures);
}

static void deliver(gpointer data, gpointer context)
{
	struct delivery *delivery = data;
	struct shelf *shelf = context;
	g_autoptr(GError) error = NULL;

	if (!save(shelf, delivery, &error))
		note_failure(shelf, delivery->summary, error->message);
	close(delivery->fd);
	g_free(delivery->summary);
	g_free(delivery);
	g_atomic_int_add(&shelf->waiting, -1);
}

void shelf_put(struct shelf *shelf, int fd, int64_t time, const char *summary)
{
	if (g_atomic_int_get(&shelf->waiting) == MOST_WAITING) {
		note_failure(
			shelf, summary,
			"the disk has not yet taken the earlier ones; choose a faster one with -o");
		close(fd);
		return;
	}
	shelf->pool = shelf->pool ?: g_thread_pool_new(deliver, shelf, 1, TRUE, NULL);
	if (!shelf->pool)
		g_error("failed to allocate a thread");
	g_atomic_int_inc(&shelf->waiting);
	g_thread_pool_push(shelf->pool,
			   g_memdup(&(struct delivery){ fd, time, g_strdup(summary) },
				    sizeof(struct delivery)),
			   NULL);
}

bool shelf_close(struct shelf *shelf, GError **error)
{
	int failures;

	if (shelf->pool)
		g_thread_pool_free(shelf->pool, FALSE, TRUE);
	failures = shelf->failures;
	if (shelf->fd >= 0)
		close(shelf->fd);
	g_free(shelf->path);
	g_free(shelf);
	return !failures || fail(error, "%d recording%s could not be saved; see the warnings above",
				 failures, failures == 1 ? "" : "s");
}
