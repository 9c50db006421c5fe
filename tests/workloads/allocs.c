// SPDX-License-Identifier: GPL-2.0
/*
 * Calls every allocating function of C and, if compiled as that, of C++, each from a function of
 * its own: 10 times, for 1,000 bytes. usage: allocs [LIBRARY], which then has its malloc() called too.
 */
#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
#include <new>
#define LINKAGE extern "C"
#else
#define LINKAGE
#endif

#define SIZE 1000
#define CALLS 10

static void *volatile kept, *block;
static char text[SIZE], longer[2 * SIZE];
static void *(*loaded)(size_t);

/* The counter is in memory, so that every turn of a loop has the same registers. */
#define DEFINE_SITE(name, call)                                            \
	LINKAGE void site_##name(void);                                    \
	__attribute__((noipa)) void site_##name(void)                      \
	{                                                                  \
		for (volatile int turn = 0; turn < CALLS; turn = turn + 1) \
			kept = call;                                       \
	}
#define CALL_SITE(name, call) site_##name();

/* clang-format off */
#define IN_C(X) \
	X(malloc, malloc(SIZE)) \
	X(calloc, calloc(10, SIZE / 10)) \
	X(realloc_null, realloc(NULL, SIZE)) \
	X(realloc, realloc(kept, SIZE)) \
	X(reallocarray, reallocarray(NULL, 10, SIZE / 10)) \
	X(aligned_alloc, aligned_alloc(8, SIZE)) \
	X(memalign, memalign(64, SIZE)) \
	X(memalign_small, memalign(8, SIZE)) \
	X(posix_memalign, posix_memalign((void **)&block, 64, SIZE) ? NULL : block) \
	X(posix_memalign_small, posix_memalign((void **)&block, 8, SIZE) ? NULL : block) \
	X(valloc, valloc(SIZE)) \
	X(strdup, strdup(text)) \
	X(strndup, strndup(longer, SIZE - 1)) \
	X(either, either(turn)) \
	X(freed, (free(malloc(SIZE)), kept))

/* musl has no pvalloc(), and is only tried with C. */
#define ALIGNED std::align_val_t(64)
#define IN_CXX(X) \
	X(pvalloc, pvalloc(SIZE)) \
	X(new, operator new(SIZE)) \
	X(new_array, operator new[](SIZE)) \
	X(new_nothrow, operator new(SIZE, std::nothrow)) \
	X(new_array_nothrow, operator new[](SIZE, std::nothrow)) \
	X(new_aligned, operator new(SIZE, ALIGNED)) \
	X(new_array_aligned, operator new[](SIZE, ALIGNED)) \
	X(new_aligned_nothrow, operator new(SIZE, ALIGNED, std::nothrow)) \
	X(new_array_aligned_nothrow, operator new[](SIZE, ALIGNED, std::nothrow)) \
	X(deleted, (operator delete(operator new(SIZE, std::nothrow)), kept)) \
	X(deleted_sized, (operator delete(operator new(SIZE, std::nothrow), SIZE), kept)) \
	X(deleted_array, (operator delete[](operator new[](SIZE, ALIGNED, std::nothrow), ALIGNED), kept))

/* Its later releases have these take the place of libc's. */
#define IN_MIMALLOC(X) \
	X(mi_strdup, mi_strdup(text)) \
	X(mi_strndup, mi_strndup(longer, SIZE - 1))
/* clang-format on */

#ifndef __cplusplus
#undef IN_CXX
#define IN_CXX(X)
#endif
#ifdef MIMALLOC
LINKAGE char *mi_strdup(const char *), *mi_strndup(const char *, size_t);
#else
#undef IN_MIMALLOC
#define IN_MIMALLOC(X)
#endif

/* Two allocators by turns, by tail calls, which must not be taken for one that calls the other. */
static __attribute__((noipa, optimize("O2"))) void *either(int turn)
{
	return turn % 2 ? malloc(SIZE) : calloc(1, SIZE);
}

/* cppcheck-suppress memleakOnRealloc */
IN_C(DEFINE_SITE)
IN_CXX(DEFINE_SITE)
IN_MIMALLOC(DEFINE_SITE)
DEFINE_SITE(loaded, loaded(SIZE))

/* No probe may stand in the way of the exception. */
static int can_catch(void)
{
#ifdef __cplusplus
	static volatile size_t too_much = 1ul << 60;

	try {
		kept = operator new(too_much);
	} catch (const std::bad_alloc &) {
		return 1;
	}
#endif
	return 0;
}

int main(int argc, char **argv)
{
	if (getenv("THROW"))
		return !can_catch();
	memset(text, 'x', sizeof(text) - 1);
	memset(longer, 'x', sizeof(longer) - 1);
	IN_C(CALL_SITE)
	IN_CXX(CALL_SITE)
	IN_MIMALLOC(CALL_SITE)
#ifndef STATIC
	if (argc > 1) {
		loaded = (void *(*)(size_t))dlsym(dlopen(argv[1], RTLD_NOW), "malloc");
		site_loaded();
	}
#endif
	return !argc || !argv;
}
