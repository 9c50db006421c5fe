/* SPDX-License-Identifier: GPL-2.0 */
/* All that names the addresses of one binary, from whichever files. For the main thread only. */
#ifndef UNWIND_DEBUG_H
#define UNWIND_DEBUG_H

#include "unwind/store.h"
#include "unwind/symbols.h"

struct user_debug {
	struct user_elf file; /* the separate debug file or MiniDebugInfo, if there is one */
	struct user_elf shared; /* what dwz has moved out */
	GArray *symbols;
	struct user_lines *lines; /* may be NULL */
	char *problem; /* what could not be read, as "cause; cure"; or NULL */
};

/* For @binary, which is at @path for process @pid and must outlive @debug. */
void user_debug_open(struct user_debug *debug, const struct user_elf *binary, const char *path,
		     uint32_t pid);

/* Without the binary. False if @store has nothing for it. */
bool user_debug_open_by_id(struct user_debug *debug, struct user_store *store,
			   const char *build_id);

/* Accepts one that is zeroed. */
void user_debug_clear(struct user_debug *debug);

/* As user_lines_find(). The last frame's remark says why it lacks a line that it could have. */
size_t user_debug_find(const struct user_debug *debug, uint64_t address,
		       struct frame frames[USER_MAX_INLINED]);

#endif
