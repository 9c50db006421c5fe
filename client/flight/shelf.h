/* SPDX-License-Identifier: GPL-2.0 */
/* A flight recorder's directory. A thread of its own writes there, so a slow disk holds nothing up. */
#ifndef FLIGHT_SHELF_H
#define FLIGHT_SHELF_H

#include <stdint.h>

#include "util/error.h"

struct shelf;

/* Makes the directory if need be, and locks it. The recorder's files there stay within @size bytes. */
struct shelf *shelf_open(const char *path, uint64_t size, GError **error);

/*
 * Takes @fd, a recording, and copies it to a file that is named for @time, in seconds since 1970.
 * It then tells of that, with @summary, or of its failure.
 */
void shelf_put(struct shelf *shelf, int fd, int64_t time, const char *summary);

/* Waits for the copies, and frees @shelf. Fails if any recording has not been saved. */
bool shelf_close(struct shelf *shelf, GError **error);

#endif
