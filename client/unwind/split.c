// SPDX-License-Identifier: GPL-2.0
#include "unwind/split.h"

#include <dwarf.h>
#include <glib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static const char *text(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* libdw opens these by itself, and must not be led to a FIFO or a device. */
static bool is_safe_to_follow(const char *path, const char *built_in, const char *name)
{
	g_autofree char *absolute = g_canonicalize_filename(path, NULL);
	g_autofree char *directory = g_path_get_dirname(absolute);
	g_autofree char *package = g_strconcat(path, ".dwp", NULL);
	g_autofree char *beside = g_build_filename(*name == '/' ? "/" : directory, name, NULL);
	g_autofree char *as_built =
		g_build_filename(*built_in == '/' ? "/" : directory, built_in, name, NULL);
	const char *candidates[] = { package, beside, as_built };
	struct stat status;

	for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++)
		if (!stat(candidates[i], &status) && !S_ISREG(status.st_mode))
			return false;
	return true;
}

/* libdw has mapped the file. A copy takes its place, so that a rebuild cannot raise SIGBUS. */
static void detach_from_file(Dwarf *dwarf)
{
	size_t size;
	char *mapped = elf_rawfile(dwarf_getelf(dwarf), &size);
	void *copy = mapped ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				   -1, 0) :
			      MAP_FAILED;

	if (copy != MAP_FAILED && mremap(memcpy(copy, mapped, size), size, size,
					 MREMAP_MAYMOVE | MREMAP_FIXED, mapped) == MAP_FAILED)
		munmap(copy, size);
}

char *user_split_follow(Dwarf_Die *unit, const char *path, Dwarf_Die *whole)
{
	const char *name = text(unit, DW_AT_dwo_name) ?: text(unit, DW_AT_GNU_dwo_name);

	*whole = *unit;
	if (!name)
		return NULL;
	if (!path || !is_safe_to_follow(path, text(unit, DW_AT_comp_dir) ?: "", name) ||
	    dwarf_cu_info(unit->cu, NULL, NULL, NULL, whole, NULL, NULL, NULL) || !whole->cu)
		return g_strdup_printf(
			"its debug info is split, and %s is missing, of another build or unreadable; put the .dwo files back, or build without -gsplit-dwarf",
			name);
	if (dwarf_cu_getdwarf(whole->cu) != dwarf_cu_getdwarf(unit->cu))
		detach_from_file(dwarf_cu_getdwarf(whole->cu));
	return NULL;
}
