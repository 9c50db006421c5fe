/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sampled blocks of memory that have not been freed: a set of keys, which are not 0. Any
 * CPU may change it without a lock, as long as no two deal with the same key at once.
 */
#ifndef ST_BLOCKS_H
#define ST_BLOCKS_H

#include <linux/hash.h>

#define ST_BLOCK_BUCKET_BITS 16
#define ST_BLOCK_BUCKETS (1 << ST_BLOCK_BUCKET_BITS)
#define ST_BLOCK_WAYS 16

/* Of half a million keys, about one in a thousand finds its bucket full. */
struct st_blocks {
	u64 keys[ST_BLOCK_BUCKETS][ST_BLOCK_WAYS];
};

static __always_inline unsigned int st_block_bucket(u64 key)
{
	return hash_64(key, ST_BLOCK_BUCKET_BITS);
}

/* For vfree(). */
struct st_blocks *st_blocks_new(void);

/* Returns false if there is no room. A key for which @is_stale() holds gives way; that may be NULL. */
bool st_blocks_add(struct st_blocks *blocks, u64 key, bool (*is_stale)(u64 key));

/* Returns whether it was there. */
bool st_blocks_remove(struct st_blocks *blocks, u64 key);

#endif
