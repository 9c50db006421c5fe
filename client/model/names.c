// SPDX-License-Identifier: GPL-2.0
#include "model/names.h"

#include <glib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

struct entry {
	const void *data;
	uint32_t size;
	uint32_t id;
};

struct pool {
	GHashTable *by_content;
	GPtrArray *by_id;
};

static struct pool strings, frames, stacks, tasks;

static guint entry_hash(gconstpointer key)
{
	const struct entry *entry = key;

	return XXH3_64bits(entry->data, entry->size);
}

static gboolean entry_equal(gconstpointer a, gconstpointer b)
{
	const struct entry *x = a, *y = b;

	return x->size == y->size && !memcmp(x->data, y->data, x->size);
}

static uint32_t intern(struct pool *pool, const void *data, size_t size)
{
	struct entry wanted = { data, size, 0 }, *entry;

	if (!pool->by_id) {
		pool->by_content = g_hash_table_new(entry_hash, entry_equal);
		pool->by_id = g_ptr_array_new();
	}
	entry = g_hash_table_lookup(pool->by_content, &wanted);
	if (entry)
		return entry->id;

	/* The spare byte ends a string. */
	entry = g_malloc0(sizeof(*entry) + size + 1);
	entry->data = memcpy(entry + 1, data, size);
	entry->size = size;
	entry->id = pool->by_id->len + 1;
	g_ptr_array_add(pool->by_id, entry);
	g_hash_table_add(pool->by_content, entry);
	return entry->id;
}

static const struct entry *lookup(const struct pool *pool, uint32_t id)
{
	return pool->by_id->pdata[id - 1];
}

uint32_t string_id(const char *text)
{
	return text ? intern(&strings, text, strlen(text)) : 0;
}

uint32_t string_id_len(const char *text, size_t max_length)
{
	return intern(&strings, text, strnlen(text, max_length));
}

const char *string_get(uint32_t id)
{
	return id ? lookup(&strings, id)->data : NULL;
}

uint32_t frame_id(const struct frame *frame)
{
	return intern(&frames, frame, sizeof(*frame));
}

uint32_t marker_frame_id(const char *remark)
{
	return frame_id(&(struct frame){ .function = string_id(remark), .flags = FRAME_MARKER });
}

const struct frame *frame_get(uint32_t id)
{
	static const struct frame none;

	return id ? lookup(&frames, id)->data : &none;
}

uint32_t stack_id(const uint32_t *ids, size_t count)
{
	return count ? intern(&stacks, ids, count * sizeof(*ids)) : 0;
}

const uint32_t *stack_get(uint32_t id, size_t *count)
{
	*count = id ? lookup(&stacks, id)->size / sizeof(uint32_t) : 0;
	return id ? lookup(&stacks, id)->data : NULL;
}

uint32_t task_id(const struct task *task)
{
	return intern(&tasks, task, sizeof(*task));
}

const struct task *task_get(uint32_t id)
{
	static const struct task none;

	return id ? lookup(&tasks, id)->data : &none;
}
