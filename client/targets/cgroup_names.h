/* SPDX-License-Identifier: GPL-2.0 */
/* What a person calls a cgroup. */
#ifndef TARGETS_CGROUP_NAMES_H
#define TARGETS_CGROUP_NAMES_H

/*
 * The name of the container that @path is in, or else of its systemd unit, or else NULL. The
 * runtimes' files are looked for under @root, which is "" but in tests. The caller frees it.
 */
char *cgroup_name(const char *root, const char *path);

#endif
