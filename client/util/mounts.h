/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UTIL_MOUNTS_H
#define UTIL_MOUNTS_H

/* Where a file system of this type is first mounted, or NULL. The caller frees it. */
char *mount_point(const char *type);

#endif
