// SPDX-License-Identifier: GPL-2.0
#include "util/intern.h"

#include <string.h>
#include <xxhash.h>

/* An entry's places in the hash table and the array, and the allocator's header. */
#define ENTRY_OVERHEAD 48

/* A watch asks several memos about each record. From MANY entries, the last ones are kept at hand. */
#define MANY 32
#define RECENT (1 << 12)

static size_t total_bytes;

static guint hash(gconstpointer data)
{
	const struct interned *entry = data;

	return XXH3_64bits(entry->key, entry->key_size);
}

static gboolean equal(gconstpointer a, gconstpointer b)
{
	const struct interned *x = a, *y = b;

	return x->key_size == y->key_size && !memcmp(x->key, y->key, x->key_size);
}

struct interned *interner_find(const struct interner *table, const void *key, size_t size)
{
	struct interned wanted = { .key = key, .key_size = size };

	return table->by_key ? g_hash_table_lookup(table->by_key, &wanted) : NULL;
}

/* Out of line, which makes finding a key, as is done for every event, 2% of a report cheaper. */
__attribute__((noinline)) static struct interned *add(struct interner *table, const void *key,
						      size_t size)
{
	struct interned *entry;
	size_t words = (table->value_size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
	size_t bytes = sizeof(*entry) + words * sizeof(uint64_t) + size + 1;

	if (!table->by_key) {
		table->by_key = g_hash_table_new(hash, equal);
		table->by_number = g_ptr_array_new_with_free_func(g_free);
	}
	table->bytes += bytes + ENTRY_OVERHEAD;
	total_bytes += bytes + ENTRY_OVERHEAD;
	entry = g_malloc0(bytes);
	entry->key = memcpy(entry->value + words, key, size);
	entry->key_size = size;
	entry->number = table->by_number->len;
	g_ptr_array_add(table->by_number, entry);
	g_hash_table_add(table->by_key, entry);
	return entry;
}

struct interned *intern(struct interner *table, const void *key, size_t size, bool *added)
{
	struct interned *entry = interner_find(table, key, size);

	if (added)
		*added = !entry;
	return entry ?: add(table, key, size);
}

uint64_t *interner_memo(struct interner *table, const void *key, size_t size)
{
	struct interned **recent;

	table->value_size = sizeof(uint64_t);
	if (interner_size(table) < MANY)
		return intern(table, key, size, NULL)->value;
	table->recent = table->recent ?: g_new0(struct interned *, RECENT);
	recent = &table->recent[XXH3_64bits(key, size) % RECENT];
	if (!*recent || !equal(*recent, &(struct interned){ .key = key, .key_size = size }))
		*recent = intern(table, key, size, NULL);
	return (*recent)->value;
}

void interner_clear(struct interner *table)
{
	g_clear_pointer(&table->by_key, g_hash_table_unref);
	g_clear_pointer(&table->by_number, g_ptr_array_unref);
	g_clear_pointer(&table->recent, g_free);
	total_bytes -= table->bytes;
	table->bytes = 0;
}

size_t interned_bytes(void)
{
	return total_bytes;
}
