/* SPDX-License-Identifier: GPL-2.0 */
/* A census is the module's list of the pages that an address space had resident at some moment. */
#ifndef PROBES_MEMORY_CENSUS_H
#define PROBES_MEMORY_CENSUS_H

#include "probes/memory/memory.h"

struct census {
	struct event summary; /* its EVENT_CENSUS */
	GArray *pages; /* struct samptrace_pages, by rising address */
	bool is_whole;
};

/* Of each address space, the one from the start of the watch and the latest other one. */
struct censuses {
	GHashTable *first, *last;
	GHashTable *unfinished; /* pages, by serial */
};

void censuses_init(struct censuses *censuses);
void censuses_clear(struct censuses *censuses);

/* Passes over events of other kinds. It warns in @run of a census that is not whole. */
void censuses_take(struct censuses *censuses, const struct event *event, struct run *run);
void censuses_forget(struct censuses *censuses, uint64_t space);

/* Or NULL. */
static inline const struct census *census_in(GHashTable *table, uint64_t space)
{
	return g_hash_table_lookup(table, GSIZE_TO_POINTER(space));
}

/* For an address space that has ended: the census at its exit, or NULL if it was an exec. */
const struct census *census_at_exit(const struct censuses *censuses, uint64_t space);

/* The resident bytes in [start, end). */
uint64_t census_bytes(const struct census *census, uint64_t start, uint64_t end);

/* Those that both have. */
uint64_t census_common_bytes(const struct census *one, const struct census *other);

/* Takes the first stretch without a gap out of @pages. Returns false if there is none. */
bool pages_next_stretch(struct samptrace_pages *pages, uint64_t *start, uint64_t *end);

/* Resident bytes from two sums: of what was counted, and of what may be resident and was not. */
struct cell resident_cell(const struct row_facts *row, struct cell counted, unsigned int uncounted);

#endif
