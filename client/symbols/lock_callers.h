/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel's source says about the locks that well-known functions take. */
#ifndef SYMBOLS_LOCK_CALLERS_H
#define SYMBOLS_LOCK_CALLERS_H

#include <stdbool.h>

#include "symbols/lock_names.h"

struct locked_struct {
	const char *name;
	const char *functions; /* separated by spaces */
	const char *module; /* where the functions are, if not in the core kernel */
	bool array; /* several are allocated as one object */
};

/*
 * The struct from kmalloc() that the caller locks, or NULL. The caller may take other locks too,
 * so this is to be checked against BTF.
 */
const struct locked_struct *lock_caller_struct(const struct lock_place *place);

/* The only lock that the caller takes in memory that has no type, or NULL. */
const char *lock_caller_only_lock(const struct lock_place *place);

#endif
