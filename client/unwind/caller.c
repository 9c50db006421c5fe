// SPDX-License-Identifier: GPL-2.0
/* Picks the frame that is responsible for an allocation. */
#include <string.h>

#include "model/names.h"
#include "model/preload.h"
#include "unwind/stacks.h"

enum role {
	ROLE_UNDECIDED,
	ROLE_NONE, /* not user code */
	ROLE_PROGRAM,
	ROLE_RUNTIME, /* works for its caller */
	ROLE_LOADER, /* likewise, but it also runs before the program does */
	ROLE_START, /* is at the bottom of many stacks, and says nothing of them */
	ROLE_ALLOCATOR, /* everything that it calls works for its caller */
	ROLE_MAPPER, /* likewise, but it only makes the system call */
};

static const char *const loader_objects[] = { "ld-linux", "ld-2.", NULL };

static const char *const allocator_objects[] = { "libjemalloc", "libtcmalloc", "libmimalloc",
						 NULL };

/* musl's loader is its libc too. */
static const char *const runtime_objects[] = {
	"libc.so",     "libc-2.",  "libc.musl", "libpthread.so", "libpthread-2.",
	"libdl.so",    "libdl-2.", "ld-musl",	"libjemalloc",	 "libtcmalloc",
	"libmimalloc", "[vdso",	   NULL,
};

/* Most are the packages that do for a Go program what libc does for one in C. */
static const char *const runtime_functions[] = {
	"_mi_",	  "runtime.", "runtime/", "internal/", "syscall.",
	"os.",	  "net.",     "sync.",	  "time.",     "golang.org/x/sys/unix.",
	"x_cgo_", "_cgo_",    NULL,
};

/* What C++, Rust and the JVM put between a program and its waits. */
static const char *const lock_functions[] = {
	"__gthread_",
	"std::mutex::",
	"std::recursive_mutex::",
	"std::timed_mutex::",
	"std::shared_mutex::",
	"std::__shared_mutex_pthread::",
	"std::__glibcxx_rwlock",
	"std::lock_guard<",
	"std::unique_lock<",
	"std::shared_lock<",
	"std::scoped_lock<",
	"std::condition_variable::",
	"void std::condition_variable::",
	"std::__condvar::",
	"std::thread::join",
	"std::sys::unix::futex::",
	"std::sys::unix::locks::",
	"std::sys::pal::unix::futex::",
	"std::sys::sync::",
	"std::sys_common::mutex::",
	"std::sys_common::rwlock::",
	"std::sys_common::condvar::",
	"std::sync::",
	"parking_lot",
	"os::PlatformEvent::park",
	"PlatformEvent::park",
	"ObjectMonitor::",
	"ObjectSynchronizer::",
	"InterpreterRuntime::monitorenter",
	"SharedRuntime::monitor_enter",
	"SharedRuntime::complete_monitor_locking",
	"Runtime1::monitorenter",
	"monitorenter_",
	"_complete_monitor_locking_Java",
	"std::sys::unix::thread::Thread::sleep",
	"std::thread::sleep",
	"void std::this_thread::sleep",
	NULL,
};

static const char *const start_functions[] = {
	"runtime.goexit",      "runtime.main",
	"runtime.rt0_go",      "runtime.mstart",
	"runtime.mstart0",     "runtime.mstart1",
	"runtime.mcall",       "runtime.morestack",
	"runtime.systemstack", NULL,
};

/* An entry point often jumps to its slow path, which is then all that a stack shows of it. */
static const char *const allocator_families[] = {
	"operator new",
	"operator delete",
	"je_",
	"_rjem_",
	"void* fallback_impl<",
	"tcmalloc::",
	"(anonymous namespace)::do_free_pages(",
	"runtime.callCgo",
	NULL,
};

/* Other code uses "mi_" and "tc_" too, so these count only before a name from the next list. */
static const char *const allocator_prefixes[] = {
	"", "__", "__libc_", "tc_", "mi_", "mi_heap_", "_mi_", NULL,
};

static const char *const allocator_functions[] = {
	"malloc",
	"calloc",
	"realloc",
	"reallocarray",
	"free",
	"memalign",
	"posix_memalign",
	"aligned_alloc",
	"valloc",
	"pvalloc",
	"mallocx",
	"rallocx",
	"xallocx",
	"dallocx",
	"sdallocx",
	"malloc_default",
	"free_default",
	"sdallocx_default",
	"malloc_generic",
	"malloc_small",
	"malloc_aligned",
	"zalloc",
	"zalloc_aligned",
	"calloc_aligned",
	"realloc_aligned",
	"malloc_aligned_at",
	"malloc_impl",
	"malloc_skip_new_handler",
	"mallocn",
	"reallocn",
	"reallocf",
	"cfree",
	"free_sized",
	NULL,
};

static const char *const mapping_functions[] = { "mmap", "mmap64", "munmap", "mremap",
						 "brk",	 "sbrk",   NULL };

static bool has_any_prefix(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (g_str_has_prefix(text, *prefixes))
			return true;
	return false;
}

/* tcmalloc's and mimalloc's own names for the forms of new and delete, such as tc_newarray_nothrow. */
static bool is_operator_alias(const char *function)
{
	return (g_str_has_prefix(function, "tc_") || g_str_has_prefix(function, "mi_")) &&
	       g_regex_match_simple("^(tc|mi|mi_heap_alloc|mi_heap_try|mi_try)_(new|delete)(array)?"
				    "(_(aligned|nothrow|sized|n|reallocn?))*$",
				    function, G_REGEX_RAW, 0);
}

static bool is_among(const char *function, const char *const *stems)
{
	for (const char *const *prefix = allocator_prefixes; *prefix; prefix++)
		if (g_str_has_prefix(function, *prefix) &&
		    g_strv_contains(stems, function + strlen(*prefix)))
			return true;
	return false;
}

static bool is_allocator(const char *function)
{
	return is_among(function, allocator_functions) ||
	       has_any_prefix(function, allocator_families) || is_operator_alias(function);
}

bool user_is_runtime(const struct frame *frame)
{
	const char *object = string_get(frame->object) ?: "";

	return has_any_prefix(object, runtime_objects) || has_any_prefix(object, loader_objects);
}

static enum role decide_role(const struct frame *frame)
{
	const char *function = string_get(frame->function) ?: "";

	if (frame->flags & (FRAME_KERNEL | FRAME_MARKER))
		return ROLE_NONE;
	if (is_among(function, mapping_functions))
		return ROLE_MAPPER;
	if (is_allocator(function) || !g_strcmp0(string_get(frame->object), PRELOAD_LIBRARY))
		return ROLE_ALLOCATOR;
	if (has_any_prefix(string_get(frame->object) ?: "", loader_objects))
		return ROLE_LOADER;
	if (g_strv_contains(start_functions, function))
		return ROLE_START;
	if (user_is_runtime(frame) || has_any_prefix(function, runtime_functions) ||
	    has_any_prefix(function, lock_functions))
		return ROLE_RUNTIME;
	return ROLE_PROGRAM;
}

static enum role role_of(uint32_t frame)
{
	static uint32_t generation;
	static GArray *roles;

	if (!roles)
		roles = g_array_new(FALSE, TRUE, sizeof(uint8_t));
	if (generation != names_generation())
		g_array_set_size(roles, 0);
	generation = names_generation();
	if (frame >= roles->len)
		g_array_set_size(roles, frame + 1);
	if (roles->data[frame] == ROLE_UNDECIDED)
		roles->data[frame] = decide_role(frame_get(frame));
	return roles->data[frame];
}

bool user_is_in_allocator(uint32_t stack)
{
	size_t count;
	const uint32_t *frames = stack_get(stack, &count);

	for (size_t i = 0; i < count; i++) {
		if (role_of(frames[i]) == ROLE_ALLOCATOR ||
		    has_any_prefix(string_get(frame_get(frames[i])->object) ?: "",
				   allocator_objects))
			return true;
	}
	return false;
}

uint32_t user_caller(uint32_t stack)
{
	uint32_t caller = 0, outermost = 0;
	size_t count;
	const uint32_t *frames = stack_get(stack, &count);

	for (size_t i = 0; i < count; i++) {
		enum role role = role_of(frames[i]);

		if (role != ROLE_NONE && (role != ROLE_START || !outermost))
			outermost = frames[i];
		/* The inner functions of a statically linked allocator look like the program's. */
		if (role == ROLE_ALLOCATOR || role == ROLE_MAPPER)
			caller = 0;
		else if (role == ROLE_PROGRAM && !caller)
			caller = frames[i];
	}
	/* The loader is starting the program, and which of its own functions does that is no news. */
	if (!caller && outermost && role_of(outermost) == ROLE_LOADER)
		return marker_frame_id("[dynamic loader]");
	return caller ?: outermost;
}
