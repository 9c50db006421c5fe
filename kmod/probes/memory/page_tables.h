/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads a process's page tables, for handlers. Tables are not freed under a reader that has
 * interrupts off and either runs in that address space, as fast GUP does, or holds its mmap lock
 * and keeps within a VMA.
 */
#ifndef ST_PAGE_TABLES_H
#define ST_PAGE_TABLES_H

#include <linux/mm.h>

#define ST_MASK_PAGES 64

/* Where the walk to an address has ended. */
struct st_page_walk {
	pte_t *table; /* the first entry of its last level, or NULL if there is none */
	unsigned long start,
		size; /* what that table covers, or else the entry that ended the walk */
	bool is_huge; /* that entry maps a page */
	bool is_resident; /* and not the page of zeroes */
};

struct st_page_walk st_walk_to(struct mm_struct *mm, unsigned long address);

/* These two need a table. */

static inline pte_t st_pte_at(const struct st_page_walk *walk, unsigned long address)
{
	return READ_ONCE(walk->table[(address - walk->start) >> PAGE_SHIFT]);
}

/* A bit for each resident page among ST_MASK_PAGES from @start, as far as they are in the table. */
u64 st_resident_mask(const struct st_page_walk *walk, unsigned long start);

#endif
