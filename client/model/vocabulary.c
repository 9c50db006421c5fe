// SPDX-License-Identifier: GPL-2.0
#include "model/vocabulary.h"

#include <string.h>

#include "util/parse.h"

const char *const probe_names[SAMPTRACE_PROBES] = {
	[SAMPTRACE_PROBE_SPINLOCK] = "spinlock", [SAMPTRACE_PROBE_RWLOCK] = "rwlock",
	[SAMPTRACE_PROBE_MUTEX] = "mutex",	 [SAMPTRACE_PROBE_RWSEM] = "rwsem",
	[SAMPTRACE_PROBE_MMAP] = "mmap",	 [SAMPTRACE_PROBE_MALLOC] = "malloc",
	[SAMPTRACE_PROBE_HOLD] = "hold",	 [SAMPTRACE_PROBE_SWITCH] = "switch",
	[SAMPTRACE_PROBE_SYSCALL] = "syscall",	 [SAMPTRACE_PROBE_FUNC] = "func",
};

const char *const lock_type_names[SAMPTRACE_LOCK_TYPES] = {
	[SAMPTRACE_LOCK_SPINLOCK] = "spinlock",
	[SAMPTRACE_LOCK_RWLOCK_READ] = "rwlock:R",
	[SAMPTRACE_LOCK_RWLOCK_WRITE] = "rwlock:W",
	[SAMPTRACE_LOCK_MUTEX] = "mutex",
	[SAMPTRACE_LOCK_RWSEM_READ] = "rwsem:R",
	[SAMPTRACE_LOCK_RWSEM_WRITE] = "rwsem:W",
	[SAMPTRACE_LOCK_RTMUTEX] = "rtmutex",
	[SAMPTRACE_LOCK_SEMAPHORE] = "semaphore",
	[SAMPTRACE_LOCK_PCPU_SEM_READ] = "pcpu-sem:R",
	[SAMPTRACE_LOCK_PCPU_SEM_WRITE] = "pcpu-sem:W",
};

const char *const map_call_names[SAMPTRACE_MAP_CALLS] = {
	[SAMPTRACE_CALL_MMAP] = "mmap",
	[SAMPTRACE_CALL_MUNMAP] = "munmap",
	[SAMPTRACE_CALL_MREMAP] = "mremap",
	[SAMPTRACE_CALL_BRK] = "brk",
};

const char *const allocator_names[SAMPTRACE_ALLOCATORS] = {
	[SAMPTRACE_ALLOCATOR_MALLOC] = "malloc",
	[SAMPTRACE_ALLOCATOR_CALLOC] = "calloc",
	[SAMPTRACE_ALLOCATOR_REALLOC] = "realloc",
	[SAMPTRACE_ALLOCATOR_MEMALIGN] = "memalign",
	[SAMPTRACE_ALLOCATOR_POSIX_MEMALIGN] = "posix_memalign",
	[SAMPTRACE_ALLOCATOR_VALLOC] = "valloc",
};

const char *const cause_names[SAMPTRACE_CAUSES] = {
	[SAMPTRACE_CAUSE_OTHER] = "other",
	[SAMPTRACE_CAUSE_PREEMPTED] = "preempted",
	[SAMPTRACE_CAUSE_YIELD] = "yield",
	[SAMPTRACE_CAUSE_FUTEX] = "futex",
	[SAMPTRACE_CAUSE_DISK] = "disk I/O",
	[SAMPTRACE_CAUSE_PIPE] = "pipe or socket",
	[SAMPTRACE_CAUSE_POLL] = "poll",
	[SAMPTRACE_CAUSE_SLEEP] = "sleep",
	[SAMPTRACE_CAUSE_PAGE_FAULT] = "page fault",
	[SAMPTRACE_CAUSE_LOCK] = "kernel lock",
	[SAMPTRACE_CAUSE_EXIT] = "exit",
};

uint32_t with_needed_probes(uint32_t probes)
{
	bool needs_locks =
		(probes & BIT(SAMPTRACE_PROBE_HOLD)) && !(probes & SAMPTRACE_LOCK_PROBES);

	return probes | (needs_locks ? SAMPTRACE_LOCK_PROBES : 0);
}

enum samptrace_probe lock_type_probe(enum samptrace_lock_type type)
{
	switch (type) {
	case SAMPTRACE_LOCK_SPINLOCK:
		return SAMPTRACE_PROBE_SPINLOCK;
	case SAMPTRACE_LOCK_RWLOCK_READ:
	case SAMPTRACE_LOCK_RWLOCK_WRITE:
		return SAMPTRACE_PROBE_RWLOCK;
	case SAMPTRACE_LOCK_MUTEX:
	case SAMPTRACE_LOCK_RTMUTEX:
	case SAMPTRACE_LOCK_SEMAPHORE:
		return SAMPTRACE_PROBE_MUTEX;
	default:
		return SAMPTRACE_PROBE_RWSEM;
	}
}

struct group {
	const char *name;
	uint32_t members;
};

static bool parse_set(const char *what, const char *text, const char *const *names, size_t count,
		      const struct group *groups, uint32_t *set, GError **error)
{
	g_auto(GStrv) items = parse_list(what, text, error);
	g_autoptr(GPtrArray) choices = g_ptr_array_new();
	size_t group_count = 0;

	for (; groups[group_count].name; group_count++)
		g_ptr_array_add(choices, (void *)groups[group_count].name);
	for (size_t i = 0; i < count; i++)
		g_ptr_array_add(choices, (void *)names[i]);

	for (char **item = items; item && *item; item++) {
		int i = parse_name(what, *item, (const char *const *)choices->pdata, choices->len,
				   error);

		if (i < 0)
			return false;
		*set |= (size_t)i < group_count ? groups[i].members : BIT(i - group_count);
	}
	return items;
}

bool parse_probes(const char *text, uint32_t *probes, GError **error)
{
	static const struct group groups[] = { { "lock", SAMPTRACE_LOCK_PROBES }, {} };

	return parse_set("probe", text, probe_names, SAMPTRACE_PROBES, groups, probes, error);
}

static bool add_function(const char *name, GPtrArray *functions, GError **error)
{
	if (!*name || strlen(name) > SAMPTRACE_MAX_FUNCTION_NAME)
		return fail_usage(
			error,
			"func: needs a name of 1 to %d characters; write it like func:vfs_read",
			SAMPTRACE_MAX_FUNCTION_NAME);
	if (!g_ptr_array_find_with_equal_func(functions, name, g_str_equal, NULL))
		g_ptr_array_add(functions, g_strdup(name));
	return functions->len <= SAMPTRACE_MAX_FUNCTIONS ||
	       fail_usage(error, "at most %d functions can be probed at once; name fewer",
			  SAMPTRACE_MAX_FUNCTIONS);
}

bool parse_probes_and_functions(const char *text, uint32_t *probes, GPtrArray *functions,
				GError **error)
{
	static const char prefix[] = "func:";
	g_auto(GStrv) items = parse_list("probe", text, error);

	for (char **item = items; item && *item; item++) {
		bool is_function = !g_ascii_strncasecmp(*item, prefix, strlen(prefix));

		if (!parse_probes(is_function ? "func" : *item, probes, error) ||
		    (is_function && !add_function(*item + strlen(prefix), functions, error)))
			return false;
	}
	return items;
}

bool parse_lock_types(const char *text, uint32_t *types, GError **error)
{
	static const struct group groups[] = {
		{ "rwlock", BIT(SAMPTRACE_LOCK_RWLOCK_READ) | BIT(SAMPTRACE_LOCK_RWLOCK_WRITE) },
		{ "rwsem", BIT(SAMPTRACE_LOCK_RWSEM_READ) | BIT(SAMPTRACE_LOCK_RWSEM_WRITE) },
		{ "pcpu-sem",
		  BIT(SAMPTRACE_LOCK_PCPU_SEM_READ) | BIT(SAMPTRACE_LOCK_PCPU_SEM_WRITE) },
		{},
	};

	return parse_set("lock type", text, lock_type_names, SAMPTRACE_LOCK_TYPES, groups, types,
			 error);
}
