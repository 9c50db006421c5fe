/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The library of --preload. It stands in front of whichever allocator a program has, and hands every
 * call on to that. It defines only names that the C and C++ libraries do, so that no program comes
 * to think that it has another allocator.
 */
#ifndef PRELOAD_WRAPPERS_H
#define PRELOAD_WRAPPERS_H

#include "sampling.h"

#pragma GCC visibility push(hidden)

/* An allocator that calls another of these for a request does so within this much stack. */
#define NESTING_DEPTH 2048

/* The frame of the wrapper whose call is under way, or 0. An exception may leave it set for a while. */
extern PER_THREAD uintptr_t outer_frame;
extern bool has_started;

/* Looks up all that comes after this library. It runs before any thread is made, which allocates. */
void start(void);
void look_up_operators(void);

/* As weigh(), but a call that an allocator makes for its caller is no sample. */
uint32_t weigh_own(size_t size);

/* Makes @call, which gives the block, as a request for @size bytes. */
#define SAMPLED(function, size, call)                                                          \
	({                                                                                     \
		uint32_t weight = unlikely(may_be_sample(size)) ? weigh_own(size) : 0;         \
		uintptr_t before = outer_frame, frame = (uintptr_t)__builtin_frame_address(0); \
		void *given;                                                                   \
                                                                                               \
		outer_frame = frame;                                                           \
		given = call;                                                                  \
		outer_frame = before - frame - 1 < NESTING_DEPTH ? before : 0;                 \
		unlikely(weight) ? report_sample(given, size, function, weight) : given;       \
	})

#pragma GCC visibility pop

#endif
