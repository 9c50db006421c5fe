// SPDX-License-Identifier: GPL-2.0
#include "base/context.h"
#include "probes/memory/page_tables.h"

static struct st_page_walk ends_in(unsigned long address, unsigned long size)
{
	return (struct st_page_walk){ .start = ALIGN_DOWN(address, size), .size = size };
}

/* The huge page of zeroes is nobody's, and so has no mapping. */
static struct st_page_walk huge_page(unsigned long address, unsigned long size, unsigned long pfn)
{
	struct st_page_walk walk = ends_in(address, size);

	walk.is_huge = true;
	walk.is_resident = pfn_valid(pfn) && READ_ONCE(pfn_to_page(pfn)->mapping);
	return walk;
}

/* Each entry is read once, since it may change meanwhile. */
struct st_page_walk st_walk_to(struct mm_struct *mm, unsigned long address)
{
	pgd_t *pgdp = pgd_offset(mm, address), pgd = READ_ONCE(*pgdp);
	p4d_t *p4dp, p4d;
	pud_t *pudp, pud;
	pmd_t pmd;
	struct st_page_walk walk;

	st_assert_in_handler();
	if (pgd_none(pgd) || pgd_bad(pgd))
		return ends_in(address, PGDIR_SIZE);
	p4dp = p4d_offset_lockless(pgdp, pgd, address);
	p4d = READ_ONCE(*p4dp);
	if (p4d_none(p4d) || p4d_bad(p4d))
		return ends_in(address, P4D_SIZE);
	pudp = pud_offset_lockless(p4dp, p4d, address);
	pud = READ_ONCE(*pudp);
	if (pud_present(pud) && pud_leaf(pud))
		return huge_page(address, PUD_SIZE, pud_pfn(pud));
	if (!pud_present(pud) || pud_bad(pud))
		return ends_in(address, PUD_SIZE);
	pmd = READ_ONCE(*pmd_offset_lockless(pudp, pud, address));
	if (pmd_present(pmd) && pmd_leaf(pmd))
		return huge_page(address, PMD_SIZE, pmd_pfn(pmd));
	walk = ends_in(address, PMD_SIZE);
	if (pmd_present(pmd) && !pmd_bad(pmd))
		walk.table = pte_offset_kernel(&pmd, walk.start);
	return walk;
}

/* The page of zeroes and a device's pages are special, and are in no process's RSS. */
u64 st_resident_mask(const struct st_page_walk *walk, unsigned long start)
{
	u64 mask = 0;

	for (unsigned int i = 0; i < ST_MASK_PAGES; i++) {
		unsigned long address = start + i * PAGE_SIZE;
		pte_t pte;

		if (address - walk->start >= walk->size)
			continue;
		pte = st_pte_at(walk, address);
		if (pte_present(pte) && !pte_special(pte))
			mask |= BIT_ULL(i);
	}
	return mask;
}
