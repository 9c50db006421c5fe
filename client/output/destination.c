// SPDX-License-Identifier: GPL-2.0
#include "output/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "recording/format.h"
#include "util/io.h"

#define MOST_LINKS 40 /* as in the kernel */

bool is_stdout(const char *path)
{
	return !path || !strcmp(path, "-");
}

static bool cannot_write(const char *path, GError **error)
{
	return fail(error, "cannot write %s: %s; choose another place with -o", path,
		    g_strerror(errno));
}

/* Renaming would put a file in the place of a device, a pipe or a link. */
static bool is_replaceable(const char *path)
{
	struct stat status;

	return lstat(path, &status) ? errno == ENOENT : S_ISREG(status.st_mode);
}

static bool is_recording(const char *path)
{
	int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	char start[RECORDING_MAGIC_SIZE];
	ssize_t size;

	if (fd < 0)
		return false;
	size = read(fd, start, sizeof(start));
	close(fd);
	return size == sizeof(start) && !memcmp(start, RECORDING_MAGIC, sizeof(start));
}

bool output_check(const char *path, GError **error)
{
	g_autofree char *directory = NULL;

	if (is_stdout(path))
		return true;
	if (is_recording(path))
		return fail(
			error,
			"%s is a recording, and -o would overwrite it; read it with -i, or choose another name",
			path);
	directory = g_path_get_dirname(path);
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		errno = EISDIR;
	else if (!access(is_replaceable(path) ? directory : path, W_OK))
		return true;
	return cannot_write(path, error);
}

/* Only root can give a file away, but anyone can keep a group of their own. */
static bool keep_owners(int fd, const struct stat *old)
{
	return !fchown(fd, old->st_uid, old->st_gid) || !fchown(fd, -1, old->st_gid);
}

/*
 * A file that is to replace @path gets its owners and its mode, which the umask
 * would otherwise narrow. A new one that @is_public is so whatever the umask.
 */
static int create_beside(const char *path, bool is_public, struct draft *draft)
{
	struct stat old;
	bool exists = !stat(path, &old);
	int fd = draft_create(draft, path, exists ? 0600 : 0666);

	if (fd >= 0 && exists) {
		keep_owners(fd, &old);
		fchmod(fd, old.st_mode & 0777);
	} else if (fd >= 0 && is_public) {
		fchmod(fd, 0644);
	}
	return fd;
}

static bool write_and_close(int fd, const struct format *format, const struct document *document)
{
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
	bool failed;

	if (!out)
		return false;
	format->write(document, out);
	failed = ferror(out);
	return !fclose(out) && !failed;
}

static bool names_descriptor(const char *path)
{
	return g_str_has_prefix(path, "/dev/") || g_str_has_prefix(path, "/proc/self/");
}

/* These return false with errno. */
static bool replace(const char *path, const struct format *format, const struct document *document)
{
	struct draft draft = { 0 };
	bool ok = write_and_close(create_beside(path, format->form == FORM_COUNTERS, &draft),
				  format, document) &&
		  draft_commit(&draft);
	int cause = errno;

	draft_clear(&draft);
	errno = cause;
	return ok;
}

/*
 * The name that the links from @path end at. NULL if one is of /proc, as behind /dev/stdout: that
 * stands for a file that is open already, and whoever has it would not see a new one.
 */
static char *follow_links(const char *path)
{
	g_autofree char *name = g_strdup(path);

	for (int i = 0; i < MOST_LINKS; i++) {
		g_autofree char *target = g_file_read_link(name, NULL);
		g_autofree char *directory = g_path_get_dirname(name);
		struct statfs system;

		if (!target)
			break;
		if (!statfs(directory, &system) && system.f_type == PROC_SUPER_MAGIC)
			return NULL;
		g_free(name);
		name = g_build_filename(g_path_is_absolute(target) ? "/" : directory, target, NULL);
	}
	return g_steal_pointer(&name);
}

/* For a file whose directory takes no new one. It is touched only once there is room for it all. */
static bool overwrite(int fd, off_t old_size, const struct format *format,
		      const struct document *document)
{
	g_autofree char *text = NULL;
	struct rlimit limit;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	int cause;

	if (!out)
		return false;
	format->write(document, out);
	if (ferror(out) | fclose(out))
		return false;
	getrlimit(RLIMIT_FSIZE, &limit);
	cause = size > limit.rlim_cur ? EFBIG : posix_fallocate(fd, 0, MAX((off_t)size, 1));
	if (!cause)
		cause = io_write(fd, text, size);
	if (ftruncate(fd, cause ? old_size : (off_t)size))
		return false;
	errno = cause;
	return !cause;
}

/* Opening the link lets the kernel judge whether it may be followed, which reading it does not. */
static bool write_behind_link(const char *path, const char *target, const struct format *format,
			      const struct document *document)
{
	int fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC), cause;
	g_autofree char *directory = g_path_get_dirname(target);
	struct stat opened, named;
	bool ok;

	if (fd < 0 || fstat(fd, &opened) || !S_ISREG(opened.st_mode))
		return write_and_close(fd, format, document);
	if (!lstat(target, &named) && named.st_dev == opened.st_dev &&
	    named.st_ino == opened.st_ino && !access(directory, W_OK))
		ok = replace(target, format, document);
	else
		ok = overwrite(fd, opened.st_size, format, document);
	cause = errno;
	close(fd);
	errno = cause;
	return ok;
}

/* Counters are written by root, into a directory where the exporter's user may be able to make links. */
static bool write_through(const char *path, const struct format *format,
			  const struct document *document, GError **error)
{
	g_autofree char *target = follow_links(path);
	bool is_guarded = format->form == FORM_COUNTERS && !names_descriptor(path);
	int flags = O_WRONLY | O_TRUNC | O_CLOEXEC | (is_guarded ? O_NOFOLLOW : 0);

	if (target && !is_guarded ? write_behind_link(path, target, format, document) :
				    write_and_close(open(path, flags), format, document))
		return true;
	if (is_guarded && errno == ELOOP)
		return fail(
			error,
			"%s is a symbolic link, so it cannot be replaced atomically; give -o the file itself",
			path);
	return cannot_write(path, error);
}

bool output_write(const char *path, const struct format *format, const struct document *document,
		  GError **error)
{
	if (is_stdout(path)) {
		format->write(document, stdout);
		return true;
	}
	if (!is_replaceable(path))
		return write_through(path, format, document, error);
	return replace(path, format, document) || cannot_write(path, error);
}
