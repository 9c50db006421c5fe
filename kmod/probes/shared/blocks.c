// SPDX-License-Identifier: GPL-2.0
#include <linux/atomic.h>
#include <linux/vmalloc.h>

#include "probes/shared/blocks.h"

struct st_blocks *st_blocks_new(void)
{
	return vzalloc(sizeof(struct st_blocks));
}

static u64 *find(struct st_blocks *blocks, u64 key)
{
	u64 *bucket = blocks->keys[st_block_bucket(key)];

	for (unsigned int i = 0; i < ST_BLOCK_WAYS; i++) {
		if (READ_ONCE(bucket[i]) == key)
			return &bucket[i];
	}
	return NULL;
}

bool st_blocks_add(struct st_blocks *blocks, u64 key, bool (*is_stale)(u64 key))
{
	u64 *bucket = blocks->keys[st_block_bucket(key)];

	if (find(blocks, key))
		return true;
	for (unsigned int i = 0; i < ST_BLOCK_WAYS; i++) {
		u64 old = READ_ONCE(bucket[i]);

		if ((!old || (is_stale && is_stale(old))) && cmpxchg(&bucket[i], old, key) == old)
			return true;
	}
	return false;
}

bool st_blocks_remove(struct st_blocks *blocks, u64 key)
{
	u64 *place = find(blocks, key);

	return place && cmpxchg(place, key, 0) == key;
}
