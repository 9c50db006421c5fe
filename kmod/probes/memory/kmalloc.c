// SPDX-License-Identifier: GPL-2.0
/*
 * The kmalloc probe: the kernel's objects and pages, sampled by size and followed to their end.
 * Pages of processes and of the page cache are left to the fault probe.
 *
 * Not every free has a tracepoint. Those in bulk and by RCU have hooks here, and a block is also known to have
 * ended when its address is given out again.
 */
#include <linux/slab.h>
#include <linux/tracepoint.h>
#include <linux/vmalloc.h>

#include "base/compat.h"
#include "core/caller.h"
#include "core/probe.h"
#include "probes/shared/blocks.h"
#include "probes/shared/slab.h"

/* For each bucket, how many blocks the watches have in it: all that a skipped call looks at. */
static atomic_t *counts __read_mostly;
static struct st_blocks *sampled[ST_OUTPUTS];

static __always_inline bool may_be_sampled(const void *block)
{
	return atomic_read(&counts[st_block_bucket((unsigned long)block)]);
}

/* In a handler. A block may be freed by any task, so no filter applies. */
static void end_block(const void *block)
{
	struct samptrace_block_event event = { .header.type = SAMPTRACE_RECORD_KFREE,
					       .address = (unsigned long)block };
	unsigned int watch;

	if (ZERO_OR_NULL_PTR(block))
		return;
	st_for_each_output(watch, st_all_outputs(SAMPTRACE_PROBE_KMALLOC)) {
		if (!st_blocks_remove(sampled[st_index_of(watch)], event.address))
			continue;
		atomic_dec(&counts[st_block_bucket(event.address)]);
		event.header.time = st_now();
		st_stream_write(watch, &event.header, sizeof(event), NULL);
	}
}

static noinline void take_free(const void *block)
{
	unsigned long flags;

	if (!st_handler_begin(&flags)) {
		st_count_missed(SAMPTRACE_PROBE_KMALLOC);
		return;
	}
	end_block(block);
	st_handler_end(flags);
}

static u32 follow(unsigned int watch, u64 address)
{
	if (!st_blocks_add(sampled[st_index_of(watch)], address, NULL))
		return 0;
	atomic_inc(&counts[st_block_bucket(address)]);
	return SAMPTRACE_BLOCK_FOLLOWED;
}

/* Pages have no @site. */
static noinline void sample(unsigned long site, const void *block, size_t size, u32 weight,
			    unsigned int outputs)
{
	struct samptrace_kmalloc_event event = {
		.header = { .type = SAMPTRACE_RECORD_KMALLOC, .time = st_now() },
		.address = (unsigned long)block,
		.size = size,
		.cache = site ? st_slab_cache_of(block) : SAMPTRACE_NO_CACHE,
		.is_pages = !site,
	};
	u64 frames[SAMPTRACE_MAX_FRAMES] = { site };
	struct st_stacks stacks = { frames };
	u32 start = get_cycles();

	stacks.count = site ? st_stack_from(NULL, site, frames) ?: 1 :
			      st_stack_at_tracepoint(0, 0, frames, ARRAY_SIZE(frames));
	st_describe_task(&event.task, current);
	st_for_each_share(share, SAMPTRACE_PROBE_KMALLOC, outputs, weight,
			  st_most_weight(size, SAMPTRACE_LARGE_ALLOCATION)) {
		event.weight = share.weight;
		event.flags = follow(share.output, event.address);
		st_stream_write(share.output, &event.header, sizeof(event), &stacks);
	}
	st_charge(SAMPTRACE_PROBE_KMALLOC, start, 1);
}

static noinline void take_allocation(unsigned long site, const void *block, size_t size, u32 draw)
{
	struct st_sampler *sampler;
	unsigned int outputs;
	unsigned long flags;
	u32 weight;

	if (!st_handler_begin(&flags)) {
		st_count_missed(SAMPTRACE_PROBE_KMALLOC);
		return;
	}
	sampler = st_sampler(SAMPTRACE_PROBE_KMALLOC);
	st_restart_draws(sampler);
	if (may_be_sampled(block))
		end_block(block);
	weight = min(sampler->rate, st_most_weight(size, SAMPTRACE_LARGE_ALLOCATION));
	outputs = !ZERO_OR_NULL_PTR(block) && st_sample_drawn(sampler, draw, weight) ?
			  st_outputs(SAMPTRACE_PROBE_KMALLOC) :
			  0;
	if (outputs)
		sample(site, block, size, weight, outputs);
	st_handler_end(flags);
}

static __always_inline void allocated(unsigned long site, const void *block, size_t size)
{
	u32 draw = st_next_draw(SAMPTRACE_PROBE_KMALLOC);

	if (unlikely(st_sieve_passes(SAMPTRACE_PROBE_KMALLOC, draw, 0,
				     size * (BIT_ULL(33) / SAMPTRACE_LARGE_ALLOCATION)) ||
		     may_be_sampled(block)))
		take_allocation(site, block, size, draw);
}

static __always_inline void freed(const void *block)
{
	if (unlikely(may_be_sampled(block)))
		take_free(block);
}

static void on_kmalloc_node(void *data, unsigned long site, const void *block, size_t asked,
			    size_t size, gfp_t gfp, int node)
{
	allocated(site, block, size);
}

static void on_kfree(void *data, unsigned long site, const void *block)
{
	freed(block);
}

static void on_pages(void *data, struct page *page, unsigned int order, gfp_t gfp, int migrate_type)
{
	if (!(gfp & __GFP_MOVABLE))
		allocated(0, page, PAGE_SIZE << order);
	else if (unlikely(may_be_sampled(page)))
		take_free(page);
}

static void on_free_pages(void *data, struct page *page, unsigned int order)
{
	freed(page);
}

#define POINT(name, callback) (&(struct st_tracepoint){ name, callback })

#if ST_HAVE_KMEM_BY_CACHE
static void on_cache_alloc(void *data, unsigned long site, const void *block,
			   struct kmem_cache *cache, gfp_t gfp, int node)
{
	allocated(site, block, kmem_cache_size(cache));
}

static void on_cache_free(void *data, unsigned long site, const void *block,
			  const struct kmem_cache *cache)
{
	freed(block);
}

#define SLAB_POINTS POINT("kmalloc", on_kmalloc_node), POINT("kmem_cache_alloc", on_cache_alloc)
#else
static void on_kmalloc(void *data, unsigned long site, const void *block, size_t asked, size_t size,
		       gfp_t gfp)
{
	allocated(site, block, size);
}

#if ST_HAVE_KMEM_FREE_NAME
static void on_cache_free(void *data, unsigned long site, const void *block, const char *name)
{
	freed(block);
}
#else
#define on_cache_free on_kfree
#endif

#define SLAB_POINTS                                                           \
	POINT("kmalloc", on_kmalloc), POINT("kmalloc_node", on_kmalloc_node), \
		POINT("kmem_cache_alloc", on_kmalloc),                        \
		POINT("kmem_cache_alloc_node", on_kmalloc_node)
#endif

static bool enter_bulk_free(struct st_call *call)
{
	void *const *blocks = (void *)call->args[2];

	for (size_t i = 0; i < call->args[1]; i++) {
		if (may_be_sampled(blocks[i]))
			end_block(blocks[i]);
	}
	return false;
}

/* The hook's kind is the argument that has the object. */
static bool enter_quiet_free(struct st_call *call)
{
	unsigned long block = call->args[call->hook->kind];

	/* Older kernels have there the offset of its rcu_head, if it has one. */
	if (ST_HAVE_KVFREE_RCU_OFFSET && call->args[0])
		block = call->args[0] - block;
	if (may_be_sampled((void *)block))
		end_block((void *)block);
	return false;
}

static struct st_hook hooks[] = {
	{ "kmem_cache_free_bulk", enter_bulk_free, .optional = true, .unsampled = true },
	{ "kvfree_call_rcu", enter_quiet_free, .kind = 1, .optional = true, .unsampled = true },
	{ "kfree_call_rcu_nolock", enter_quiet_free, .kind = 1, .optional = true, .recent = true,
	  .unsampled = true },
	{ "kfree_nolock", enter_quiet_free, .kind = 0, .optional = true, .recent = true,
	  .unsampled = true },
};

static const char *unseen(unsigned int output)
{
	return hooks->site ?
		       NULL :
		       "objects that were freed in bulk, which may seem live, as this kernel does not let kmem_cache_free_bulk be traced";
}

static int open(void)
{
	counts = vzalloc(ST_BLOCK_BUCKETS * sizeof(*counts));
	return counts ? 0 : -ENOMEM;
}

static void close(void)
{
	tracepoint_synchronize_unregister();
	st_wait_for_handlers();
	vfree(counts);
	counts = NULL;
	/* A watch that is frozen still has its blocks, which the next counts will not. */
	for (unsigned int i = 0; i < ST_OUTPUTS; i++) {
		vfree(sampled[i]);
		sampled[i] = NULL;
	}
}

static int prepare(const struct genl_info *info, unsigned int output)
{
	sampled[st_index_of(output)] = st_blocks_new();
	return sampled[st_index_of(output)] ? 0 : -ENOMEM;
}

/* By now no handler has this watch among its outputs. */
static void drop(const struct genl_info *info, unsigned int output)
{
	struct st_blocks *blocks = st_watches_in(output) ? sampled[st_index_of(output)] : NULL;

	if (!blocks)
		return;
	for (unsigned int bucket = 0; bucket < ST_BLOCK_BUCKETS; bucket++) {
		for (unsigned int i = 0; i < ST_BLOCK_WAYS; i++) {
			if (blocks->keys[bucket][i])
				atomic_dec(&counts[bucket]);
		}
	}
	sampled[st_index_of(output)] = NULL;
	vfree(blocks);
}

static const struct st_probe_ops ops = { .prepare = prepare, .drop = drop };

ST_DEFINE_PROBE(
	kmalloc, NULL, ST_SETS(ST_HOOK_SET(hooks)),
	ST_TRACEPOINTS(POINT("kfree", on_kfree), POINT("kmem_cache_free", on_cache_free),
		       POINT("mm_page_free", on_free_pages), POINT("mm_page_alloc", on_pages),
		       SLAB_POINTS),
	.open = open, .close = close, .ops = &ops, .unseen = unseen,
	.obstacle = ST_HAVE_KMEM_BY_CACHE || ST_HAVE_KMEM_BY_NODE ?
			    NULL :
			    "this kernel's kmem tracepoints have arguments that are not known");
