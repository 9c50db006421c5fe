/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The table of functions that Go's runtime keeps for its own tracebacks, and that stripping
 * leaves in place. It gives names, lines, inlined calls and frame sizes, from Go 1.18 on.
 */
#ifndef UNWIND_GO_H
#define UNWIND_GO_H

#include <libelf.h>

#include "unwind/rules.h"
#include "unwind/symbols.h"

struct user_go;

/* NULL if @elf has no such table. The result points into @elf, and reads its file no more. */
struct user_go *user_go_new(Elf *elf);

/* As user_lines_find(), but 0 if @address is in no Go function. */
size_t user_go_frames(const struct user_go *go, uint64_t address,
		      struct frame frames[USER_MAX_INLINED]);

/* False if @address is in no Go function. */
bool user_go_rule(const struct user_go *go, const struct arch *arch, uint64_t address,
		  struct user_rule *rule);

#endif
