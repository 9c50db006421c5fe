/* SPDX-License-Identifier: GPL-2.0 */
/* Whole reads and writes, on descriptors of any kind, blocking or not. */
#ifndef RECORDING_IO_H
#define RECORDING_IO_H

#include <stdbool.h>
#include <sys/types.h>

/* Returns less than @size only at the end of the file, or -1 with errno. */
ssize_t io_read(int fd, void *data, size_t size);

/* Returns 0 or an errno. A closed pipe and the file size limit raise no signal. */
int io_write(int fd, const void *data, size_t size);

/* How a one-line message names @path; @standard if that is "-". For g_free(). */
char *io_label(const char *path, const char *standard);

#endif
