/* SPDX-License-Identifier: GPL-2.0 */
/* Whole reads and writes, on descriptors of any kind, and files that appear whole. */
#ifndef UTIL_IO_H
#define UTIL_IO_H

#include <stdbool.h>
#include <sys/types.h>

/* Returns less than @size only at the end of the file, or -1 with errno. */
ssize_t io_read(int fd, void *data, size_t size);

/* Returns 0 or an errno. A closed pipe and the file size limit raise no signal. */
int io_write(int fd, const void *data, size_t size);

/*
 * Whether a signal has asked the program to end: one that is blocked and pending, or one that has
 * been taken and noted. io_write() then gives up on a stalled pipe, with ECANCELED.
 */
bool io_is_ending(void);
void io_note_ending(void);

/* How a one-line message names @path; @standard if that is "-". For g_free(). */
char *io_label(const char *path, const char *standard);

/*
 * A file that is removed again unless it is committed, also when a signal such as SIGTERM ends the
 * program; that goes for one draft at a time. Zeroed, there is none.
 */
struct draft {
	char *path;
	char *replaces; /* the name that it takes when committed; NULL to keep its own */
};

/* Creates a hidden file beside @path, to take its place. Returns a descriptor, or -1 with errno. */
int draft_create(struct draft *draft, const char *path, int mode);
/* Likewise, but it is @path itself, which must not exist. */
int draft_create_new(struct draft *draft, const char *path, int mode);
/* Returns false with errno. */
bool draft_commit(struct draft *draft);
void draft_clear(struct draft *draft);

/* Whether two paths lead to one file that exists. "-" is standard input. */
bool is_same_input(const char *a, const char *b);

#endif
