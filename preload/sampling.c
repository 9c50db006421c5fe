// SPDX-License-Identifier: GPL-2.0
#include "sampling.h"

#include <sys/mman.h>
#include <time.h>

#define WAYS 16

PER_THREAD uint64_t draw;
size_t sieve_floor;
uint16_t taken[1 << BUCKET_BITS];

/* A bucket fills from way 0 up, so the pages of the higher ways are seldom touched. */
static void *blocks[WAYS][1 << BUCKET_BITS] __attribute__((aligned(4096)));
static uint32_t rate;

/* The module has a uprobe on each of these three. samptrace_record.h says what they are given. */
#define PROBED(name, ...)                             \
	EXPORTED void name(__VA_ARGS__);              \
	__attribute__((noipa)) void name(__VA_ARGS__) \
	{                                             \
		__asm__ volatile("nop" ::: "memory"); \
	}

#pragma GCC diagnostic ignored "-Wunused-parameter"
PROBED(samptrace_preloaded, uint32_t *place)
PROBED(samptrace_sampled, void *block, size_t size, uint64_t details)
PROBED(samptrace_sample_freed, void *block, uint64_t flags)

/* Called through these, they are our own even if another copy of this library comes first. */
static void tell_start(uint32_t *place) __attribute__((alias("samptrace_preloaded")));
static void tell_sample(void *block, size_t size, uint64_t details)
	__attribute__((alias("samptrace_sampled")));
static void tell_end(void *block, uint64_t flags) __attribute__((alias("samptrace_sample_freed")));

/* It makes no system call that a seccomp filter could refuse, where there is a vDSO. */
static void seed(void)
{
	static uint64_t threads;
	struct timespec now = { 0 };
	uint64_t mixed;

	clock_gettime(CLOCK_MONOTONIC, &now);
	mixed = (uintptr_t)&draw ^ ((uint64_t)now.tv_sec << 30) ^ now.tv_nsec ^
		__atomic_add_fetch(&threads, 1ull << 48, __ATOMIC_RELAXED);
	for (int round = 0; round < 2; round++)
		mixed = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15ull;
	draw = mixed | 1;
}

/* As the module's st_most_weight(). */
uint32_t weigh(size_t size)
{
	uint32_t weight = rate;

	if (!draw)
		seed();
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
	tell_start(&rate);
	if (!rate)
		return;
	sieve_floor = (1 << 16) / rate;
	/* The first sample would take a huge page. It does no harm if this fails. */
	madvise(blocks, sizeof(blocks), MADV_NOHUGEPAGE);
	/* Or else all children would sample the same calls. */
	if (__register_atfork)
		__register_atfork(NULL, NULL, seed, NULL);
	else if (musl_atfork)
		musl_atfork(NULL, NULL, seed);
}
