/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TARGETS_FUNCTIONS_H
#define TARGETS_FUNCTIONS_H

#include "util/error.h"
#include "util/proc.h"

/*
 * Fails unless each of @names, "name" or "module:name", is exactly one function
 * in @kallsyms. The module could not tell, and would take the first. @modules, which may be NULL,
 * gets a copy of the name of each one's module, or NULL for the core kernel.
 */
bool find_functions(const GPtrArray *names, const char *kallsyms, GPtrArray *modules,
		    GError **error);

#endif
