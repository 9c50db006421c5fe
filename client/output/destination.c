// SPDX-License-Identifier: GPL-2.0
#include "output/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

	return lstat(path, &status) || S_ISREG(status.st_mode);
}

bool output_check(const char *path, GError **error)
{
	g_autofree char *directory = NULL;

	if (is_stdout(path))
		return true;
	directory = g_path_get_dirname(path);
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		errno = EISDIR;
	else if (!access(is_replaceable(path) ? directory : path, W_OK))
		return true;
	return cannot_write(path, error);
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
	struct stat old;

	if (is_stdout(path)) {
		format->write(document, stdout);
		return true;
	}
	if (!is_replaceable(path))
		return write_and_close(open(path, O_WRONLY | O_TRUNC | O_CLOEXEC), format,
				       document) ||
		       cannot_write(path, error);

	temporary = g_strconcat(path, ".XXXXXX", NULL);
	if (write_and_close(g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC,
					   stat(path, &old) ? 0666 : old.st_mode & 0777),
			    format, document) &&
	    !rename(temporary, path))
		return true;
	cannot_write(path, error);
	unlink(temporary);
	return false;
}
