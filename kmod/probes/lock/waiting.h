/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_WAITING_H
#define ST_WAITING_H

#include <linux/types.h>

/*
 * Copies records of the waits in progress that go to @output, and returns their
 * size; 0 at the end. @cursor starts at 0.
 */
ssize_t st_waiting_read(long *cursor, void *buffer, size_t size, unsigned int output);

struct st_snapshot;
void st_waiting_snapshot(const struct st_snapshot *snapshot);

#endif
