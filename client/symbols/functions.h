/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SYMBOLS_FUNCTIONS_H
#define SYMBOLS_FUNCTIONS_H

#include "util/error.h"

#define KALLSYMS "/proc/kallsyms"

/*
 * Fails unless each of @names, "name" or "module:name", is exactly one function
 * in @kallsyms. The module could not tell, and would take the first.
 */
bool check_functions(const GPtrArray *names, const char *kallsyms, GError **error);

#endif
