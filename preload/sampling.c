// SPDX-License-Identifier: GPL-2.0
#include "sampling.h"

#include <sys/mman.h>

#define WAYS 16

PER_THREAD uint64_t draw;
size_t sieve_floor;
uint16_t taken[1 << BUCKET_BITS];

/* A bucket fills from way 0 up, so the pages of the higher ways are seldom touched. */
static void *blocks[WAYS][1 << BUCKET_BITS] __attribute__((aligned(4096)));
static uint32_t rate;
static uint64_t seeds;

/* The module has a uprobe on each of these three. samptrace_record.h says what they are given. */
#define PROBED(name, ...)                             \
	EXPORTED void name(__VA_ARGS__);              \
	__attribute__((noipa)) void name(__VA_ARGS__) \
	{                                             \
		__asm__ volatile("nop" ::: "memory"); \
	}

#pragma GCC diagnostic ignored "-Wunused-parameter"
PROBED(samptrace_preloaded, struct samptrace_preload *answer)
PROBED(samptrace_sampled, void *block, size_t size, uint64_t details)
PROBED(samptrace_sample_freed, void *block, uint64_t flags)

/* Called through these, they are our own even if another copy of this library comes first. */
static void tell_start(struct samptrace_preload *answer)
	__attribute__((alias("samptrace_preloaded")));
static void tell_sample(void *block, size_t size, uint64_t details)
	__attribute__((alias("samptrace_sampled")));
static void tell_end(void *block, uint64_t flags) __attribute__((alias("samptrace_sample_freed")));

static uint64_t next_seed(void)
{
	uint64_t mixed = __atomic_add_fetch(&seeds, 0x9e3779b97f4a7c15ull, __ATOMIC_RELAXED);

	for (int round = 0; round < 2; round++)
		mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93ull;
	return mixed;
}

/* Or else all children would sample the same calls. */
static void before_fork(void)
{
	next_seed();
}

static void in_child(void)
{
	seeds = next_seed();
	draw = 0;
}

/* As the module's st_most_weight(). */
uint32_t weigh(size_t size)
{
	uint32_t weight = rate;

	if (!draw)
		draw = next_seed() | 1;
	if (size >= SAMPTRACE_LARGE_ALLOCATION)
		return !!weight;
	if (size && SAMPTRACE_LARGE_ALLOCATION / size < weight)
		weight = SAMPTRACE_LARGE_ALLOCATION / size;
	return (draw >> 32) * weight >> 32 ? 0 : weight;
}

static void **find(const void *block, unsigned int *way)
{
	unsigned int bucket = bucket_of(block);

	for (unsigned int left = __atomic_load_n(&taken[bucket], __ATOMIC_RELAXED); left;
	     left &= left - 1) {
		*way = __builtin_ctz(left);
		if (__atomic_load_n(&blocks[*way][bucket], __ATOMIC_RELAXED) == block)
			return &blocks[*way][bucket];
	}
	return NULL;
}

/* Returns false if there is no room. */
static bool remember(void *block)
{
	unsigned int bucket = bucket_of(block), way;

	if (find(block, &way))
		return true;
	for (way = 0; way < WAYS; way++) {
		/* Pairs with report_end(), whose store to this place comes before ours. */
		if (!(__atomic_fetch_or(&taken[bucket], 1 << way, __ATOMIC_ACQUIRE) & 1 << way)) {
			__atomic_store_n(&blocks[way][bucket], block, __ATOMIC_RELAXED);
			return true;
		}
	}
	return false;
}

void *report_sample(void *block, size_t size, enum samptrace_allocator function, uint32_t weight)
{
	uint32_t flags = SAMPTRACE_BLOCK_FOLLOWED;

	if (block ? !remember(block) : size > 0)
		flags = block ? 0 : SAMPTRACE_BLOCK_FAILED;
	tell_sample(block, size, SAMPTRACE_SAMPLE(function, weight, flags));
	return block;
}

bool report_end(void *block, uint32_t flags)
{
	unsigned int way;
	void **place = block ? find(block, &way) : NULL;

	if (!place)
		return false;
	__atomic_store_n(place, NULL, __ATOMIC_RELAXED);
	/* Pairs with remember(). */
	__atomic_fetch_and(&taken[bucket_of(block)], ~(1 << way), __ATOMIC_RELEASE);
	tell_end(block, flags);
	return true;
}

void report_kept(void *block)
{
	if (remember(block))
		tell_end(block, SAMPTRACE_BLOCK_KEPT);
}

/* pthread_atfork() is a call of the first in glibc, and a function of its own in musl. */
extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *)
	__attribute__((weak));
extern int musl_atfork(void (*)(void), void (*)(void), void (*)(void)) __asm__("pthread_atfork")
	__attribute__((weak));

void sampling_start(void)
{
	struct samptrace_preload answer = { 0 };

	tell_start(&answer);
	rate = answer.rate;
	seeds = answer.seed;
	if (!rate)
		return;
	sieve_floor = (1 << 16) / rate;
	/* The first sample would take a huge page. It does no harm if this fails. */
	madvise(blocks, sizeof(blocks), MADV_NOHUGEPAGE);
	if (__register_atfork)
		__register_atfork(before_fork, NULL, in_child, NULL);
	else if (musl_atfork)
		musl_atfork(before_fork, NULL, in_child);
}
