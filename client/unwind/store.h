/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a debug file can be had by its build ID alone: the directories of --debug-dir, the
 * system's own and, only if asked for, debuginfod. For the main thread only.
 */
#ifndef UNWIND_STORE_H
#define UNWIND_STORE_H

#include "model/run.h"
#include "unwind/elf.h"

struct user_store;

struct user_store *user_store_new(void);
void user_store_free(struct user_store *store);

/* A directory is searched with all that is below it, and @path may be a single file too. */
bool user_store_add_path(struct user_store *store, const char *path, GError **error);
bool user_store_use_debuginfod(struct user_store *store, GError **error);

/* Loads a file that has DWARF or, failing that, a symbol table. @build_id may be any text. */
bool user_store_load(struct user_store *store, const char *build_id, struct user_elf *elf);

/* Of what has gone wrong in looking so far. */
void user_store_warn(const struct user_store *store, struct run *run);

/* How to get a debug file that was not found, for the end of a warning. */
const char *user_store_cure(const struct user_store *store);

#endif
