/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the malloc probe on the allocators of the chosen processes, as those map new code. */
#ifndef TARGETS_FOLLOWER_H
#define TARGETS_FOLLOWER_H

#include "model/run.h"
#include "transport/module.h"

struct follower;

/* Gives the running threads or processes that are chosen, as uint32_t. The caller frees them. */
typedef GArray *process_lister(const void *context);

/*
 * Looks at the processes that run now, and puts into @request what the watch starts with. @preload is
 * the path of the library that samples, or NULL to probe the allocators themselves.
 */
struct follower *follower_new(process_lister *list, const void *context, const char *preload,
			      struct watch_request *request, GError **error);
void follower_free(struct follower *follower);

/* Once the watch has begun. */
void follower_start(struct follower *follower);

/* Warns of what has been out of reach so far. With @at_end, also if nothing was probed. */
void follower_warn(struct follower *follower, struct run *run, bool at_end);

#endif
