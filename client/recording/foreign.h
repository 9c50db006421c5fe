/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORDING_FOREIGN_H
#define RECORDING_FOREIGN_H

#include <stddef.h>

/* How much of a file is worth looking at. */
#define FOREIGN_SAMPLE_SIZE 4096

/*
 * Says what a file is that starts with these bytes instead of the magic, as
 * "is ...; cure". @size is not 0. For g_free().
 */
char *foreign_describe(const char *start, size_t size);

#endif
