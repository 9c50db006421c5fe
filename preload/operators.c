// SPDX-License-Identifier: GPL-2.0
/*
 * C++'s new and delete, since an allocator's own never call malloc() and free(). Each takes up to
 * three words, of which those that it lacks are passed on unread.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include "wrappers.h"

typedef void *new_operator(size_t size, size_t second, size_t third);
typedef void delete_operator(void *block, size_t second, size_t third);

/* clang-format off */
#define EACH_NEW(X, prefix) \
	X(prefix##m, false) X(prefix##mRKSt9nothrow_t, false) \
	X(prefix##mSt11align_val_t, true) X(prefix##mSt11align_val_tRKSt9nothrow_t, true)
#define EACH_DELETE(X, prefix) \
	X(prefix##Pv, ) X(prefix##Pvm, ) X(prefix##PvRKSt9nothrow_t, ) X(prefix##PvSt11align_val_t, ) \
	X(prefix##PvmSt11align_val_t, ) X(prefix##PvSt11align_val_tRKSt9nothrow_t, )
/* clang-format on */

/* The runtime's new[] comes back through our new, whose caller is then this library. */
static PER_THREAD const void *failing_caller;

/*
 * For a program in C that has loaded C++ for a plugin alone, so that nothing comes after this
 * library. Only a failure needs that plugin's runtime, to call its handler and to throw.
 */
static void *new_without_runtime(const char *name, const void *caller, bool is_aligned, size_t size,
				 size_t second, size_t third)
{
	void *block = NULL, *plugin;
	new_operator *own;
	Dl_info place, ours;

	if (!is_aligned)
		block = malloc(size ?: 1);
	else if (posix_memalign(&block, second > sizeof(void *) ? second : sizeof(void *),
				size ?: 1))
		block = NULL;
	if (block)
		return block;
	if (!dladdr(caller, &place) || !dladdr(&has_started, &ours) ||
	    place.dli_fbase != ours.dli_fbase)
		failing_caller = caller;
	plugin = dladdr(failing_caller, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) :
						  NULL;
	own = plugin ? dlsym(plugin, name) : NULL;
	if (plugin)
		dlclose(plugin);
	if (!own || own == dlsym(RTLD_DEFAULT, name))
		abort();
	return own(size, second, third);
}

#define DEFINE_NEW(name, is_aligned)                                                            \
	static new_operator *next_##name;                                                       \
	EXPORTED new_operator name;                                                             \
	void *name(size_t size, size_t second, size_t third)                                    \
	{                                                                                       \
		if (unlikely(!has_started))                                                     \
			start();                                                                \
		return SAMPLED(                                                                 \
			is_aligned ? SAMPTRACE_ALLOCATOR_MEMALIGN : SAMPTRACE_ALLOCATOR_MALLOC, \
			size,                                                                   \
			next_##name ? next_##name(size, second, third) :                        \
				      new_without_runtime(#name, __builtin_return_address(0),   \
							  is_aligned, size, second, third));    \
	}

#define DEFINE_DELETE(name, unused)                         \
	static delete_operator *next_##name;                \
	EXPORTED delete_operator name;                      \
	void name(void *block, size_t second, size_t third) \
	{                                                   \
		if (unlikely(may_be_sampled(block)))        \
			report_end(block, 0);               \
		if (next_##name)                            \
			next_##name(block, second, third);  \
		else                                        \
			free(block);                        \
	}

EACH_NEW(DEFINE_NEW, _Znw)
EACH_NEW(DEFINE_NEW, _Zna)
EACH_DELETE(DEFINE_DELETE, _Zdl)
EACH_DELETE(DEFINE_DELETE, _Zda)

#define LOOK_UP(name, unused) next_##name = dlsym(RTLD_NEXT, #name);

void look_up_operators(void)
{
	if (!dlsym(RTLD_NEXT, "_Znwm"))
		return;
	EACH_NEW(LOOK_UP, _Znw)
	EACH_NEW(LOOK_UP, _Zna)
	EACH_DELETE(LOOK_UP, _Zdl)
	EACH_DELETE(LOOK_UP, _Zda)
}
