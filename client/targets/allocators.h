/* SPDX-License-Identifier: GPL-2.0 */
/* Finds malloc and its kin in the binaries that the chosen processes use. For one thread at a time. */
#ifndef TARGETS_ALLOCATORS_H
#define TARGETS_ALLOCATORS_H

#include "transport/module.h"

/* Of a call to a probed allocator; docs/performance.md has the method. */
#define ALLOCATOR_COST "about 2,000 instructions each"

struct allocators {
	GArray *functions; /* struct allocator: those found since allocators_flush() */
	GHashTable *files; /* already looked at, and whether each has any */
	GPtrArray *blind_spots; /* strings, to follow "the malloc probe did not see " */
	bool in_use; /* some process has had a file with functions */
	bool preload; /* only the functions of the library that samples are probed */
};

/*
 * Starts with this program's own libc, which takes no right to look into another process; or with
 * the library at @preload, unless that is NULL.
 */
void allocators_init(struct allocators *allocators, const char *preload);
void allocators_clear(struct allocators *allocators);

/*
 * Of the code that thread @tid has mapped: all of it or, unless that is 0, of files with that
 * @inode number. Returns whether there was such code.
 */
bool allocators_add_process(struct allocators *allocators, uint32_t tid, uint64_t inode);

/* Empties functions, and closes their files. */
void allocators_flush(struct allocators *allocators);

#endif
