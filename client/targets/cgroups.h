/* SPDX-License-Identifier: GPL-2.0 */
/* Between the ids and the paths of the cgroup2 hierarchy. */
#ifndef TARGETS_CGROUPS_H
#define TARGETS_CGROUPS_H

#include <stdint.h>

#include "util/error.h"

/* As /proc/PID/cgroup gives it, from that form, with or without its 0::, or from a path under the mount. */
char *cgroup_canonical_path(const char *text);

bool cgroup_id(const char *path, uint64_t *id, GError **error);

/* Those that there are now. */
void cgroups_list(void (*take)(void *context, uint64_t id, const char *path), void *context);

/* NULL for one that has gone, and on a kernel without file handles. */
char *cgroup_path(uint64_t id);

/* Fails on a host that has cgroup v1 alone, where every task is in the root of v2. */
bool cgroups_check_version(GError **error);

#endif
