// SPDX-License-Identifier: GPL-2.0
#include "output/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recording/format.h"

bool is_stdout(const char *path)
{
	return !path || !strcmp(path, "-");
}

static bool cannot_write(const char *path, GError **error)
{
	return fail(error, "cannot write %s: %s; choose another place with -o", path,
		    g_strerror(errno));
}

/* A device, a pipe or a link is written through, since renaming would replace it. */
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

/* A file that is to replace @path gets its mode, which the umask would otherwise narrow. */
static int create_beside(const char *path, char **temporary)
{
	g_autofree char *directory = g_path_get_dirname(path);
	struct stat old;
	bool exists = !stat(path, &old);
	int fd;

	*temporary = g_build_filename(directory, ".samptrace-XXXXXX", NULL);
	fd = g_mkstemp_full(*temporary, O_WRONLY | O_CLOEXEC, exists ? 0600 : 0666);
	if (fd >= 0 && exists)
		fchmod(fd, old.st_mode & 0777);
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

bool output_write(const char *path, const struct format *format, const struct document *document,
		  GError **error)
{
	g_autofree char *temporary = NULL;

	if (is_stdout(path)) {
		format->write(document, stdout);
		return true;
	}
	if (!is_replaceable(path))
		return write_and_close(open(path, O_WRONLY | O_TRUNC | O_CLOEXEC), format,
				       document) ||
		       cannot_write(path, error);

	if (write_and_close(create_beside(path, &temporary), format, document) &&
	    !rename(temporary, path))
		return true;
	cannot_write(path, error);
	unlink(temporary);
	return false;
}
