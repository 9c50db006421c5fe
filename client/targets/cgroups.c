// SPDX-License-Identifier: GPL-2.0
#include "targets/cgroups.h"

#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/proc.h"

#define USUAL_MOUNT "/sys/fs/cgroup"
#define UNIFIED_LINE "0::"
#define FILEID_KERNFS 0xfe

static const char *without(const char *text, const char *mount)
{
	return mount && g_str_has_prefix(text, mount) && strchr("/", text[strlen(mount)]) ?
		       text + strlen(mount) :
		       NULL;
}

char *cgroup_canonical_path(const char *text)
{
	g_autofree char *mount = mount_point("cgroup2");

	if (g_str_has_prefix(text, UNIFIED_LINE))
		return g_canonicalize_filename(text + strlen(UNIFIED_LINE), "/");
	return g_canonicalize_filename(without(text, mount)		  ?:
					       without(text, USUAL_MOUNT) ?:
									    text,
				       "/");
}

bool cgroups_check_version(GError **error)
{
	g_autofree char *first = mount_point("cgroup"), *second = mount_point("cgroup2");

	return second || !first ||
	       fail(error,
		    "this host uses cgroup v1 alone, and samptrace knows only v2; choose tasks with --pid or --comm, or boot with systemd.unified_cgroup_hierarchy=1");
}

static bool explain_no_mount(GError **error)
{
	return cgroups_check_version(error) &&
	       fail(error, "cgroup2 is not mounted; run 'mount -t cgroup2 none " USUAL_MOUNT "'");
}

bool cgroup_id(const char *path, uint64_t *id, GError **error)
{
	g_autofree char *mount = mount_point("cgroup2"), *full = NULL;
	struct stat status;

	if (!mount)
		return explain_no_mount(error);
	full = g_build_filename(mount, path, NULL);
	if (stat(full, &status) || !S_ISDIR(status.st_mode))
		return fail(
			error,
			"there is no cgroup %s; give a path as the line 0:: of /proc/PID/cgroup shows it",
			path);
	*id = status.st_ino;
	return true;
}

/* An id is the cgroup's inode number. */
void cgroups_list(void (*take)(void *context, uint64_t id, const char *path), void *context)
{
	g_autofree char *mount = mount_point("cgroup2");
	FTS *walk = mount ? fts_open((char *[]){ mount, NULL },
				     FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR | FTS_NOSTAT, NULL) :
			    NULL;
	const FTSENT *entry;

	if (!walk)
		return;
	while ((entry = fts_read(walk))) {
		if (entry->fts_info == FTS_D)
			take(context, entry->fts_ino,
			     entry->fts_level ? entry->fts_path + strlen(mount) : "/");
	}
	fts_close(walk);
}

/* It is also its file handle, on a kernel with CONFIG_FHANDLE. */
static char *directory_of(const char *mount, uint64_t id)
{
	g_autofree struct file_handle *handle = g_malloc0(sizeof(*handle) + sizeof(id));
	int root = open(mount, O_RDONLY | O_CLOEXEC), cgroup;
	char link[32], *directory;

	if (root < 0)
		return NULL;
	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));
	cgroup = open_by_handle_at(root, handle, O_PATH | O_CLOEXEC);
	close(root);
	if (cgroup < 0)
		return NULL;
	g_snprintf(link, sizeof(link), "/proc/self/fd/%d", cgroup);
	directory = g_file_read_link(link, NULL);
	close(cgroup);
	return directory;
}

char *cgroup_path(uint64_t id)
{
	g_autofree char *mount = mount_point("cgroup2");
	g_autofree char *directory = mount ? directory_of(mount, id) : NULL;

	if (directory && g_str_has_prefix(directory, mount))
		return g_canonicalize_filename(directory + strlen(mount), "/");
	return NULL;
}
