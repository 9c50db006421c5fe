/* SPDX-License-Identifier: GPL-2.0 */
/* A table from keys of any bytes to values of one size, in the order of their arrival. */
#ifndef UTIL_INTERN_H
#define UTIL_INTERN_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct interned {
	const void *key; /* followed by a NUL */
	uint32_t key_size;
	uint32_t number; /* from 0 */
	uint64_t value[]; /* zeroed at first; it never moves */
};

/* Ready for use once value_size is set and the rest is zero. */
struct interner {
	size_t value_size;
	GHashTable *by_key;
	struct interned **recent; /* or NULL */
	GPtrArray *by_number;
	size_t bytes;
};

/* Adds the key if it is new, and says so in @added, which may be NULL. */
struct interned *intern(struct interner *table, const void *key, size_t size, bool *added);
struct interned *interner_find(const struct interner *table, const void *key, size_t size);
/* For a table, zeroed at first, that remembers one number for each key. That is 0 for a new key. */
uint64_t *interner_memo(struct interner *table, const void *key, size_t size);
void interner_clear(struct interner *table);

/* About how much memory all tables take. They are for the main thread only. */
size_t interned_bytes(void);

static inline size_t interner_size(const struct interner *table)
{
	return table->by_number ? table->by_number->len : 0;
}

static inline struct interned *interner_at(const struct interner *table, size_t number)
{
	return table->by_number->pdata[number];
}

#endif
