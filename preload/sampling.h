/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Chooses the calls that are samples, remembers their blocks, and tells the module of both. The
 * inlines are all that a skipped call costs. Nothing here takes a lock or allocates.
 */
#ifndef PRELOAD_SAMPLING_H
#define PRELOAD_SAMPLING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "samptrace_record.h"

#pragma GCC visibility push(hidden)

#define EXPORTED __attribute__((visibility("default")))
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

#define BUCKET_BITS 16

/* The state of a multiplicative generator. It is 0, and stays so, until the thread's first call. */
extern PER_THREAD uint64_t draw;
/* Of the top 16 bits of a draw: how many values the rate alone lets by. */
extern size_t sieve_floor;
/* For each bucket of sampled blocks, a bit for each place that is taken. */
extern uint16_t taken[1 << BUCKET_BITS];

/* Lets by every call that could be a sample, and at most as many more. */
static inline bool may_be_sample(size_t size)
{
	draw *= 0xf1357aea2e62a9c5ull;
	return (draw >> 48) <= size || (draw >> 48) - size <= sieve_floor;
}

static inline unsigned int bucket_of(const void *block)
{
	return (uintptr_t)block * 0x9e3779b97f4a7c15ull >> (64 - BUCKET_BITS);
}

static inline bool may_be_sampled(const void *block)
{
	return __atomic_load_n(&taken[bucket_of(block)], __ATOMIC_RELAXED);
}

/* After may_be_sample(): the call's weight, or 0 if it is none after all. */
uint32_t weigh(size_t size);

/* @block is NULL if the call has failed. Returns it. */
void *report_sample(void *block, size_t size, enum samptrace_allocator function, uint32_t weight);

/* Before it is freed or, with SAMPTRACE_BLOCK_HANDED_IN, reallocated. Returns whether it was sampled. */
bool report_end(void *block, uint32_t flags);

/* That realloc() has failed. */
void report_kept(void *block);

/* Asks the module for the rate. Until then, and if no watch answers, nothing is sampled. */
void sampling_start(void);

#pragma GCC visibility pop

#endif
