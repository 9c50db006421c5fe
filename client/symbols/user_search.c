// SPDX-License-Identifier: GPL-2.0
#include "symbols/user_search.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/user_clock.h"
#include "symbols/user_elf.h"
#include "symbols/user_paths.h"

/* An inode can be rewritten, and its number reused, so it must also be older than the mapping. */
static bool is_same_inode(int fd, const struct user_sighting *sighting, bool still_mapped)
{
	int64_t mapped = user_wall_time(sighting->time);
	struct stat status;

	if (fstat(fd, &status))
		return false;
	/* On overlayfs and btrfs, stat() gives another device, and may add high inode bits. */
	if (still_mapped)
		return (uint32_t)status.st_ino == (uint32_t)sighting->inode &&
		       (sighting->old ||
			user_ns(status.st_nlink ? status.st_ctim : status.st_mtim) <= mapped);
	return status.st_dev == sighting->device && status.st_ino == sighting->inode &&
	       user_ns(status.st_ctim) + USER_FILE_TICK <= mapped;
}

/* Returns @fd, or closes it. */
static int check(int fd, const struct user_sighting *sighting, bool still_mapped)
{
	if (fd < 0)
		return -1;
	if (sighting->build_id ? user_elf_has_build_id(fd, sighting->build_id) :
				 is_same_inode(fd, sighting, still_mapped))
		return fd;
	close(fd);
	return -1;
}

static int try_mapping(const struct user_sighting *sighting)
{
	char path[80];

	snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, sighting->pid,
		 sighting->start, sighting->end);
	return check(user_open_at(AT_FDCWD, path, 0), sighting, true);
}

static int try_root(uint32_t pid, const struct user_sighting *sighting)
{
	return check(user_open_in_root(pid, sighting->path), sighting, false);
}

static int try_namespaces(struct user_search *search, const struct user_sighting *sighting)
{
	uint64_t start = user_now();
	int fd = -1;

	/* Listing them visits every process, so it gets a tenth of the time at most. */
	if (start >= search->fresh_until) {
		user_search_clear(search);
		search->namespaces = user_list_namespaces();
		search->fresh_until = start + 10 * (user_now() - start);
	}
	for (guint i = 0; fd < 0 && i < search->namespaces->len; i++)
		fd = try_root(g_array_index(search->namespaces, uint32_t, i), sighting);
	return fd;
}

/* All 64-bit processes have the same vdso, so the client's own will do. */
static int copy_vdso(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	ssize_t size;
	int fd;

	if (!header)
		return -1;
	size = header->e_shoff + header->e_shnum * header->e_shentsize;
	fd = memfd_create("vdso", MFD_CLOEXEC);
	if (fd >= 0 && write(fd, header, size) != size) {
		close(fd);
		return -1;
	}
	return fd;
}

int user_search(struct user_search *search, const struct user_sighting *sighting)
{
	int fd;

	if (!strcmp(sighting->path, "[vdso]"))
		return copy_vdso();
	if (sighting->path[0] != '/')
		return -1;
	fd = try_mapping(sighting);
	if (fd >= 0 || g_str_has_prefix(sighting->path, "/memfd:"))
		return fd;
	fd = try_root(sighting->pid, sighting);
	if (fd < 0)
		fd = try_root(0, sighting);
	return fd < 0 ? try_namespaces(search, sighting) : fd;
}

void user_search_clear(struct user_search *search)
{
	g_clear_pointer(&search->namespaces, g_array_unref);
}
