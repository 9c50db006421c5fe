/* SPDX-License-Identifier: GPL-2.0 */
/* --preload: gets the library into a command, and says which of its programs it did not reach. */
#ifndef TARGETS_PRELOAD_H
#define TARGETS_PRELOAD_H

#include "model/run.h"

/* The library's path, or NULL. The caller frees it. */
char *preload_find(GError **error);

/* Ours, with the @library in front of whatever is preloaded already. For g_strfreev(). */
char **preload_environment(const char *library);

void preload_note_program(const struct samptrace_program *program);

/* At the end of a watch. It forgets those programs. */
void preload_warn(struct run *run);

/* A sample's stack, with one frame for @function in place of the library's. */
uint32_t preload_tidy_stack(uint32_t stack, const char *function);

#endif
