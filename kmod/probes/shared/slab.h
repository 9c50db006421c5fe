/* SPDX-License-Identifier: GPL-2.0 */
/* From an address to a slab cache and an offset in its object, without taking a lock. */
#ifndef ST_SLAB_H
#define ST_SLAB_H

#include "samptrace_record.h"

int st_slab_init(void);
void st_slab_exit(void);

static inline void st_lock_key_unknown(struct samptrace_lock_key *key)
{
	key->home = SAMPTRACE_HOME_UNKNOWN;
	key->id = 0;
	key->offset = 0;
}

/* For handlers. Returns false if the lock at @address, which is in use, is in no slab. */
bool st_slab_classify(struct samptrace_lock_key *key, unsigned long address);

/* Likewise, the id of the cache that @object is from, or SAMPTRACE_NO_CACHE. */
static inline u32 st_slab_cache_of(const void *object)
{
	struct samptrace_lock_key key;

	return st_slab_classify(&key, (unsigned long)object) && key.home == SAMPTRACE_HOME_SLAB ?
		       key.id :
		       SAMPTRACE_NO_CACHE;
}

/* The name of the cache with this id, which outlasts the cache, or NULL. */
const char *st_slab_describe(u32 id, u32 *object_size);

#endif
