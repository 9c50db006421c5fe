/* SPDX-License-Identifier: GPL-2.0 */
/*
 * ELF files and their separate debug files. They are read, never mapped, since
 * a mapped file that someone truncates raises SIGBUS.
 */
#ifndef UNWIND_ELF_H
#define UNWIND_ELF_H

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct user_elf {
	Elf *elf;
	Dwarf *dwarf; /* NULL without debug info that can be read */
	const char *problem; /* why what it has cannot be, as "cause; cure"; or NULL */
	Dwarf_CFI *debug_frame, *eh_frame; /* may be NULL */
	struct user_go *go; /* may be NULL */
	char *path; /* with links resolved; NULL for one that is inside another */
	bool has_symtab;
	bool has_supplement; /* its DWARF refers to another file, in DWARF 5's way */

	Dwarf *sections; /* @dwarf, even if it has no units */
	void *memory; /* that @elf lies in, or NULL */
};

/* Build IDs are in hex, to be freed with g_free(); NULL if there is none. */
char *user_build_id_text(const void *bytes, size_t size);
char *user_elf_build_id(Elf *elf);
char *user_elf_read_build_id(int fd);
bool user_elf_has_build_id(int fd, const char *build_id);

/* Where a package would put the debug file. NULL if @build_id is not one. */
char *user_elf_installed_path(const char *build_id);

/* Reads all that will be needed, so that later changes to the file do not show. */
bool user_elf_load(struct user_elf *elf, int fd);
bool user_elf_load_by_id(struct user_elf *elf, int fd, const char *build_id);
void user_elf_clear(struct user_elf *elf);

/* MiniDebugInfo: a symbol table in .gnu_debugdata. Sets the problem if that is unusable. */
void user_elf_load_embedded(struct user_elf *embedded, const struct user_elf *binary);

/*
 * Whether dwz has moved a part of its DWARF to a file that it shares with others. The caller frees
 * @build_id, which is NULL if the link is damaged.
 */
bool user_elf_needs_shared(const struct user_elf *elf, const char **link, char **build_id);

/* Both look in the client's root, then in that of @pid. @path is the binary's. */
bool user_elf_load_debug(struct user_elf *debug, const struct user_elf *binary, const char *path,
			 uint32_t pid);
bool user_elf_load_shared(struct user_elf *shared, const struct user_elf *elf, const char *link,
			  const char *build_id, uint32_t pid);

/* The extents of the functions that .eh_frame describes, as nameless struct user_symbol. */
GArray *user_elf_extents(const struct user_elf *elf);

#endif
