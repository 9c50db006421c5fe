// SPDX-License-Identifier: GPL-2.0
#include "wrappers.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#define SLOW __attribute__((noinline, cold))

/* clang-format off */
#define EACH_FUNCTION(X) \
	X(malloc) X(free) X(calloc) X(realloc) X(reallocarray) X(memalign) X(aligned_alloc) \
	X(posix_memalign) X(valloc) X(pvalloc) X(strdup) X(strndup)
/* clang-format on */

#define DECLARE_NEXT(name) static __typeof__(&name) next_##name;
#define LOOK_UP(name) next_##name = dlsym(RTLD_NEXT, #name);

EACH_FUNCTION(DECLARE_NEXT)

PER_THREAD uintptr_t outer_frame;
bool has_started;
static bool malloc_was_called;

/* dlsym() may allocate before it has found them, and can do without. */
#define READY(name) (!unlikely(!next_##name) || (start(), next_##name))

/* A program's own malloc() comes before ours, which then sees nothing unless that calls it. */
static bool is_in_use(void)
{
	if (!malloc_was_called) {
		__typeof__(&malloc) first_malloc = dlsym(RTLD_DEFAULT, "malloc");
		__typeof__(&free) first_free = dlsym(RTLD_DEFAULT, "free");

		first_free(first_malloc(1));
	}
	return malloc_was_called;
}

/* The constructors of other libraries may allocate before this one has run. */
__attribute__((constructor)) void start(void)
{
	static bool has_begun;
	int errnum = errno;

	if (has_begun)
		return;
	has_begun = true;
	EACH_FUNCTION(LOOK_UP)
	look_up_operators();
	/* The first takes the message of a lookup that has failed, and the second frees it. */
	dlerror();
	dlerror();
	if (is_in_use())
		sampling_start();
	has_started = true;
	errno = errnum;
}

/* Until this has started, a thread's draw is 0, and so every call comes here. */
SLOW uint32_t weigh_own(size_t size)
{
	uintptr_t frame = (uintptr_t)__builtin_frame_address(0);

	return has_started && outer_frame - frame >= NESTING_DEPTH ? weigh(size) : 0;
}

static SLOW void *malloc_slowly(size_t size)
{
	uint32_t weight;
	void *block;

	if (!has_started)
		malloc_was_called = true;
	if (!READY(malloc))
		return NULL;
	weight = weigh_own(size);
	block = next_malloc(size);
	return weight ? report_sample(block, size, SAMPTRACE_ALLOCATOR_MALLOC, weight) : block;
}

EXPORTED void *malloc(size_t size)
{
	return unlikely(may_be_sample(size)) ? malloc_slowly(size) : next_malloc(size);
}

static SLOW void free_slowly(void *block)
{
	report_end(block, 0);
	if (READY(free))
		next_free(block);
}

EXPORTED void free(void *block)
{
	if (unlikely(may_be_sampled(block) || !next_free))
		free_slowly(block);
	else
		next_free(block);
}

static size_t product(size_t count, size_t size)
{
	return __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size;
}

#define WRAP(type, name, function, size, arguments, ...)                            \
	EXPORTED type *name(__VA_ARGS__)                                            \
	{                                                                           \
		size_t bytes = size;                                                \
                                                                                    \
		return READY(name) ? SAMPLED(SAMPTRACE_ALLOCATOR_##function, bytes, \
					     next_##name arguments) :               \
				     NULL;                                          \
	}

WRAP(void, calloc, CALLOC, product(count, size), (count, size), size_t count, size_t size)
WRAP(void, memalign, MEMALIGN, size, (alignment, size), size_t alignment, size_t size)
WRAP(void, aligned_alloc, MEMALIGN, size, (alignment, size), size_t alignment, size_t size)
WRAP(void, valloc, VALLOC, size, (size), size_t size)
WRAP(void, pvalloc, VALLOC, size, (size), size_t size)
/* mimalloc's own two do not call malloc(). */
WRAP(char, strdup, MALLOC, strlen(text) + 1, (text), const char *text)
WRAP(char, strndup, MALLOC, strnlen(text, most) + 1, (text, most), const char *text, size_t most)

EXPORTED int posix_memalign(void **place, size_t alignment, size_t size)
{
	int error = ENOMEM;

	if (READY(posix_memalign))
		(void)SAMPLED(SAMPTRACE_ALLOCATOR_POSIX_MEMALIGN, size,
			      (error = next_posix_memalign(place, alignment, size)) ? NULL :
										      *place);
	return error;
}

/* The old block ends first, since another thread may be given its address at once. */
#define REALLOCATED(old, size, call)                                            \
	({                                                                      \
		bool was_sampled = unlikely(may_be_sampled(old)) &&             \
				   report_end(old, SAMPTRACE_BLOCK_HANDED_IN);  \
		void *moved = SAMPLED(SAMPTRACE_ALLOCATOR_REALLOC, size, call); \
                                                                                \
		if (unlikely(was_sampled && !moved && size))                    \
			report_kept(old);                                       \
		moved;                                                          \
	})

EXPORTED void *realloc(void *old, size_t size)
{
	return READY(realloc) ? REALLOCATED(old, size, next_realloc(old, size)) : NULL;
}

EXPORTED void *reallocarray(void *old, size_t count, size_t size)
{
	size_t bytes = product(count, size);

	return READY(reallocarray) ? REALLOCATED(old, bytes, next_reallocarray(old, count, size)) :
				     NULL;
}

/* Without this, a program that was built with ASan would refuse to start. */
EXPORTED const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
