/* SPDX-License-Identifier: GPL-2.0 */
/* Executable mappings, in arrays that are sorted by address and have no overlaps. */
#ifndef UNWIND_LAYOUT_H
#define UNWIND_LAYOUT_H

#include <glib.h>

#include "unwind/files.h"

struct user_mapping {
	uint64_t start, end;
	uint64_t offset;
	struct user_file *file; /* NULL for anonymous memory */
	uint64_t since, until; /* @until is set once another mapping has taken its place */
};

/* An array of mappings that holds a reference to each one's file. */
GArray *user_layout_new(void);
void user_layout_copy(GArray *to, const GArray *from);

const struct user_mapping *user_layout_find(const GArray *layout, uint64_t address);

/* The last one that starts at or before @address, if that is of a file; or NULL. */
const struct user_mapping *user_layout_find_below(const GArray *layout, uint64_t address);

/* Removes a range. The pieces go to the end of @removed, if that is not NULL, with @time. */
void user_layout_cut(GArray *layout, uint64_t start, uint64_t end, GArray *removed, uint64_t time);

/* Cuts a hole for @mapping and fills it, unless that would change nothing. */
void user_layout_add(GArray *layout, const struct user_mapping *mapping, GArray *removed);

#endif
