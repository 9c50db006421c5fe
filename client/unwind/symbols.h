/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Function names from ELF symbol tables, and source lines and inlined functions from DWARF. For
 * the main thread only.
 */
#ifndef UNWIND_SYMBOLS_H
#define UNWIND_SYMBOLS_H

#include <elfutils/libdw.h>
#include <glib.h>
#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "model/names.h"

struct user_symbol {
	uint64_t start, end;
	uint64_t reach; /* the highest end among this symbol and those before it */
	const char *name;
	uint8_t binding;
};

/* Returns an array that points into the files. @debug may be NULL. */
GArray *user_symbols_read(Elf *binary, Elf *debug);

/* Likewise, of data. */
GArray *user_variables_read(Elf *binary, Elf *debug);

/* Makes an array ready for user_symbols_find(). */
void user_symbols_sort(GArray *symbols);

/* The best-known name of the innermost function that covers @address, or NULL. */
const struct user_symbol *user_symbols_find(const GArray *symbols, uint64_t address);

/* The string id of @name as its source spells it. */
uint32_t user_function_id(const char *name);

#define USER_MAX_INLINED 32

struct user_lines;

/* @dwarf is from the file at @path. Both must outlive the result. */
struct user_lines *user_lines_new(Dwarf *dwarf, const char *path, bool has_supplement);
void user_lines_free(struct user_lines *lines);

/*
 * Sets function, file and line in @frames, innermost first, as far as they are
 * known, or a remark on why not. Returns how many frames there are, at least 1; all but the last
 * are inlined.
 */
size_t user_lines_find(struct user_lines *lines, uint64_t address,
		       struct frame frames[USER_MAX_INLINED]);

#endif
