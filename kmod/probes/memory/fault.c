// SPDX-License-Identifier: GPL-2.0
/*
 * The fault probe. A sample says which pages its fault has made resident, and a census later says
 * which of those still are. A page that has gone and been touched again would seem to have stayed,
 * so the ways in which pages go without an unmapping are reported too.
 */
#include <linux/mman.h>
#include <linux/rmap.h>
#include <asm/syscall.h>

#include "base/compat.h"
#include "core/probe.h"
#include "probes/memory/census.h"
#include "probes/memory/page_tables.h"
#include "probes/shared/errands.h"
#include "probes/shared/spaces.h"

#define REGION_BITS 16

#ifndef MADV_DONTNEED_LOCKED
#define MADV_DONTNEED_LOCKED MADV_DONTNEED
#endif

/* By the time that a fault returns, its VMA may be gone. */
struct fault {
	u64 start; /* in ticks */
	unsigned long address;
	u64 before; /* the resident pages of its window */
	u32 weight;
	u8 type;
	bool is_remote; /* in another task's address space, whose tables are not for us to read */
	bool is_anonymous, was_empty, is_retry;
};

/* A hash of the places where samples have pages. It only spares records, so it may err towards yes. */
static DECLARE_BITMAP(sampled_regions, 1 << REGION_BITS);

static unsigned int region_of(const struct mm_struct *mm, unsigned long address)
{
	return hash_64((unsigned long)mm + (address >> PMD_SHIFT), REGION_BITS);
}

/* A fault on a file also maps the pages around it. */
static unsigned long window_of(const struct fault *fault)
{
	return fault->address - min(fault->address, ST_MASK_PAGES / 2 * PAGE_SIZE);
}

static u8 type_of(const struct vm_area_struct *vma, bool writes, bool is_present, bool is_swapped)
{
	bool copies = writes && !(vma->vm_flags & VM_SHARED);

	if (is_present)
		return copies ? SAMPTRACE_FAULT_COPY : SAMPTRACE_FAULT_ACCESS;
	if (is_swapped)
		return SAMPTRACE_FAULT_SWAP;
	if (!vma->vm_ops)
		return SAMPTRACE_FAULT_ANON;
	return copies ? SAMPTRACE_FAULT_COPY : SAMPTRACE_FAULT_FILE;
}

static bool begin(struct st_call *call, const struct vm_area_struct *vma, unsigned long address,
		  unsigned int flags, u32 weight)
{
	struct fault *fault = st_call_data(call, struct fault);
	struct st_page_walk walk = {};
	pte_t pte = __pte(0);

	if (!weight || !st_outputs(SAMPTRACE_PROBE_FAULT))
		return false;
	*fault = (struct fault){
		.address = address & PAGE_MASK,
		.weight = weight,
		.is_remote = vma->vm_mm != current->mm,
		.is_anonymous = !vma->vm_ops,
		.is_retry = flags & FAULT_FLAG_TRIED,
	};
	if (!fault->is_remote)
		walk = st_walk_to(current->mm, address);
	if (walk.table) {
		pte = st_pte_at(&walk, address);
		fault->before = st_resident_mask(&walk, window_of(fault));
	} else if (walk.is_resident) {
		fault->before = U64_MAX;
	}
	fault->was_empty = !walk.table && !walk.is_huge;
	fault->type = type_of(vma, flags & FAULT_FLAG_WRITE, walk.is_huge || pte_present(pte),
			      !pte_none(pte));
	fault->start = st_ticks();
	return true;
}

/* An anonymous fault maps the whole of a new folio, at an address that is a multiple of its size. */
static unsigned long folio_size_at(pte_t pte)
{
	struct page *page = pfn_valid(pte_pfn(pte)) ? compound_head(pte_page(pte)) : NULL;

	/* It may be split or freed meanwhile, and its order then be anything. */
	return page ? PAGE_SIZE << min_t(unsigned int, compound_order(page),
					 PMD_SHIFT - PAGE_SHIFT) :
		      PAGE_SIZE;
}

/* A page that comes back from swap is still that of whoever touched it first. */
static struct samptrace_pages new_pages(const struct fault *fault, const struct st_page_walk *walk)
{
	unsigned long window = window_of(fault), size;
	u64 own = BIT_ULL((fault->address - window) >> PAGE_SHIFT);
	u64 mask = walk->table ? st_resident_mask(walk, window) & ~fault->before : 0;

	if (fault->type == SAMPTRACE_FAULT_SWAP || (fault->before & own))
		return (struct samptrace_pages){};
	if (walk->is_resident)
		return (struct samptrace_pages){ walk->start, walk->size };
	/* Its neighbours may have come although its own page is yet to be read. */
	if (mask && !fault->is_anonymous && fault->type != SAMPTRACE_FAULT_COPY)
		return (struct samptrace_pages){ window, ST_MASK_PAGES * PAGE_SIZE, mask };
	if (!(mask & own))
		return (struct samptrace_pages){};
	size = fault->type == SAMPTRACE_FAULT_ANON ?
		       folio_size_at(st_pte_at(walk, fault->address)) :
		       PAGE_SIZE;
	return (struct samptrace_pages){ ALIGN_DOWN(fault->address, size), size };
}

/* As the kernel's own counts go. */
static u16 flags_of(const struct fault *fault, unsigned int result)
{
	if (result & (__force unsigned int)(VM_FAULT_RETRY | VM_FAULT_ERROR))
		return SAMPTRACE_FAULT_UNCOUNTED;
	return fault->is_retry || (result & (__force unsigned int)VM_FAULT_MAJOR) ?
		       SAMPTRACE_FAULT_MAJOR :
		       0;
}

static void send_fault(const struct st_call *call, const struct st_page_walk *walk, u64 ticks)
{
	const struct fault *fault = st_call_data(call, const struct fault);
	struct samptrace_fault_event event = {
		.header = { .type = SAMPTRACE_RECORD_FAULT, .time = st_now() },
		.space = (unsigned long)current->mm,
		.pages = new_pages(fault, walk),
		.type = fault->type,
		.flags = flags_of(fault, call->result),
	};
	s64 length = st_length_of(ticks, event.header.time);

	event.duration = max(length, 0ll);
	if (event.pages.size)
		set_bit(region_of(current->mm, fault->address), sampled_regions);
	st_describe_task(&event.task, current);
	st_for_each_share(share, SAMPTRACE_PROBE_FAULT, st_outputs(SAMPTRACE_PROBE_FAULT),
			  fault->weight, fault->type == SAMPTRACE_FAULT_HUGE ? 1 : ST_ANY_WEIGHT) {
		event.weight = share.weight;
		st_filter_note_mapper(share.output);
		st_stream_write(share.output, &event.header, sizeof(event),
				&(struct st_stacks){ .user = true });
	}
}

static struct st_page_walk walk_after(const struct fault *fault)
{
	if (fault->is_remote)
		return (struct st_page_walk){};
	return st_walk_to(current->mm, fault->address);
}

/* One in N of a few huge pages would say next to nothing, so these two hooks take them all. */
enum {
	TRANSPARENT,
	HUGETLB
};

static bool enter_huge(struct st_call *call)
{
	const struct vm_fault *vmf = (void *)call->args[0];

	if (call->hook->kind == HUGETLB ?
		    !begin(call, (void *)call->args[1], call->args[2], call->args[3], 1) :
		    !begin(call, vmf->vma, vmf->address, vmf->flags, 1))
		return false;
	st_call_data(call, struct fault)->type = SAMPTRACE_FAULT_HUGE;
	return true;
}

static void leave_huge(struct st_call *call)
{
	const struct fault *fault = st_call_data(call, struct fault);
	u64 ticks = st_ticks() - fault->start;
	struct st_page_walk walk = walk_after(fault);

	/* Otherwise it goes on as an ordinary fault. */
	if (walk.is_huge || call->hook->kind == HUGETLB)
		send_fault(call, &walk, ticks);
}

static struct st_hook huge_hooks[] = {
	[TRANSPARENT] = { "do_huge_pmd_anonymous_page", enter_huge, leave_huge, TRANSPARENT,
			  .optional = true, .sleeps = true, .unsampled = true },
	[HUGETLB] = { "hugetlb_fault", enter_huge, leave_huge, HUGETLB, .optional = true,
		      .sleeps = true, .unsampled = true },
};

static bool enter(struct st_call *call)
{
	u32 weight = st_sample_countdown(st_sampler(SAMPTRACE_PROBE_FAULT), call->expired);
	const struct vm_area_struct *vma = (void *)call->args[0];

	return !((vma->vm_flags & VM_HUGETLB) && huge_hooks[HUGETLB].site) &&
	       begin(call, vma, call->args[1], call->args[2], weight);
}

static void leave(struct st_call *call)
{
	const struct fault *fault = st_call_data(call, struct fault);
	u64 ticks = st_ticks() - fault->start;
	struct st_page_walk walk = walk_after(fault);

	if (!(fault->is_anonymous && fault->was_empty && walk.is_huge &&
	      huge_hooks[TRANSPARENT].site))
		send_fault(call, &walk, ticks);
}

static void send_gone(unsigned int watches, const struct mm_struct *mm, unsigned long address,
		      unsigned long size)
{
	struct samptrace_block_event event = {
		.header = { .type = SAMPTRACE_RECORD_PAGES_GONE, .time = st_now() },
		.space = (unsigned long)mm,
		.address = address,
		.size = size,
	};

	st_stream_write(watches, &event.header, sizeof(event), NULL);
}

static unsigned int watches_of_process(void)
{
	unsigned int all = st_all_outputs(SAMPTRACE_PROBE_FAULT);

	return all ? st_outputs_for(all, current) | st_filter_knows_mapper(all) : 0;
}

static bool enter_advice(struct st_call *call)
{
	unsigned long *args = (unsigned long *)call->data;
	int advice;

	syscall_get_arguments(current, (struct pt_regs *)call->args[0], args);
	advice = args[2];
	return (advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED ||
		advice == MADV_REMOVE) &&
	       watches_of_process();
}

/* ENOMEM means that the range has holes, and the rest has been done. */
static void leave_advice(struct st_call *call)
{
	if (!call->result || call->result == -ENOMEM)
		send_gone(watches_of_process(), current->mm, untagged_addr(call->data[0]),
			  PAGE_ALIGN(call->data[1]));
}

/* Reclaim tries every VMA of a file, also one that has a private copy in that place. */
static bool is_dropped(struct page *page, const struct vm_area_struct *vma)
{
	if (vma->vm_flags & VM_LOCKED)
		return false;
	return PageAnon(page) ? !st_is_swap_backed(page) : !READ_ONCE(vma->anon_vma);
}

/* A folio that reaches the start of the VMA may begin before it. */
static bool enter_reclaim(struct st_call *call)
{
	const struct vm_area_struct *vma = (void *)call->args[1];
	struct page *page = (void *)call->args[0];
	unsigned long address = call->args[2];

	if (test_bit(region_of(vma->vm_mm, address), sampled_regions) && is_dropped(page, vma) &&
	    !st_unmaps_to_migrate(call->args[3]))
		send_gone(st_all_outputs(SAMPTRACE_PROBE_FAULT), vma->vm_mm, address,
			  address == vma->vm_start ?
				  PAGE_SIZE :
				  min_t(unsigned long, page_size(page), vma->vm_end - address));
	return false;
}

static struct st_hook sampled_hooks[] = { { "handle_mm_fault", enter, leave, .sleeps = true } };

static struct st_hook hooks[] = {
	{ ST_SYSCALL("madvise"), enter_advice, leave_advice, .optional = true, .sleeps = true,
	  .unsampled = true },
	{ "try_to_unmap_one", enter_reclaim, .sleeps = true, .unsampled = true },
	{ ST_BEFORE_LETTING_GO, st_census_enter_exit, st_census_leave_exit, .sleeps = true,
	  .unsampled = true },
};

static int open(void)
{
	bitmap_zero(sampled_regions, 1 << REGION_BITS);
	return st_errands_get();
}

static void take_first_census(unsigned int watch)
{
	st_census_of_all(watch, SAMPTRACE_CENSUS_START);
}

static void take_census(unsigned int watch)
{
	st_census_of_all(watch, 0);
}

/* One with a limit is only looking for stalls. */
static void snapshot(const struct st_snapshot *snapshot)
{
	if (snapshot->began_by > st_now())
		take_census(snapshot->watch);
}

static const struct st_probe_ops ops = { .watch_started = take_first_census,
					 .watch_finishing = take_census,
					 .snapshot = snapshot };

ST_DEFINE_PROBE(fault, NULL,
		ST_SETS(ST_HOOK_SET(sampled_hooks, .gate = ST_GATE_COUNTDOWN),
			ST_HOOK_SET(huge_hooks), ST_HOOK_SET(hooks)),
		ST_SHARED(&st_space_ends), .open = open, .close = st_errands_put, .ops = &ops);
