// SPDX-License-Identifier: GPL-2.0
#include "util/mounts.h"

#include <glib.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>

char *mount_point(const char *type)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent entry;
	char *found = NULL;
	char line[4096];

	if (!mounts)
		return NULL;
	while (!found && getmntent_r(mounts, &entry, line, sizeof(line))) {
		if (!strcmp(entry.mnt_type, type))
			found = g_strdup(entry.mnt_dir);
	}
	endmntent(mounts);
	return found;
}
