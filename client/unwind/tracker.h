/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the address spaces up to date, from the rings and from /proc. */
#ifndef UNWIND_TRACKER_H
#define UNWIND_TRACKER_H

#include "unwind/spaces.h"

struct user_tracker;

/* A tracker that has not been started only reads /proc, and only when it is asked to. */
struct user_tracker *user_tracker_new(struct user_spaces *spaces, struct user_files *files);
void user_tracker_free(struct user_tracker *tracker);

/* After a failure, no process has any known mappings. */
bool user_tracker_start(struct user_tracker *tracker, GError **error);

/* Returns once every change up to @time has been applied. */
void user_tracker_catch_up(struct user_tracker *tracker, uint64_t time);

void user_tracker_read_base(struct user_tracker *tracker, uint32_t pid);

/* Whether the kernel has refused to show the mappings of @pid. */
bool user_tracker_was_refused(struct user_tracker *tracker, uint32_t pid);

/* Whether changes have been missed since the start. */
bool user_tracker_had_gap(const struct user_tracker *tracker);

#endif
