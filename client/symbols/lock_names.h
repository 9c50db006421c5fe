/* SPDX-License-Identifier: GPL-2.0 */
/* Names for locks, from where they live. A wrong name is worse than none. */
#ifndef SYMBOLS_LOCK_NAMES_H
#define SYMBOLS_LOCK_NAMES_H

#include "model/run.h"
#include "samptrace_record.h"

struct lock_place {
	enum samptrace_lock_home home;
	enum samptrace_lock_type type;
	/* STATIC, PERCPU: the symbol, or NULL if there is none. SLAB: the cache. */
	const char *name;
	/* STATIC: the module that the symbol is in, or NULL. */
	const char *module;
	/* In the symbol, object or structure. PERCPU: samptrace_lock_key.id. */
	uint64_t offset;
	/* PERCPU: how far into @name. */
	uint64_t in_symbol;
	/* SLAB: as the cache was created with. */
	uint32_t object_size;
	/* The function that took the lock, or NULL, and its module, or NULL. */
	const char *caller;
	const char *caller_module;
};

struct lock_namer;

/*
 * Reads /sys and /proc below @root, and only once it needs to. Whatever keeps
 * it from naming locks becomes a warning of @run.
 */
struct lock_namer *lock_namer_new(const char *root, struct run *run);
void lock_namer_free(struct lock_namer *namer);

/* The caller frees the name, which is never NULL. */
char *lock_name(struct lock_namer *namer, const struct lock_place *place);

#endif
