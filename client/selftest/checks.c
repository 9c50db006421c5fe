// SPDX-License-Identifier: GPL-2.0
#include "selftest/checks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "model/run.h"
#include "util/clock.h"

#define TEST_PREFIX "st_test_"
#define QUICK_TURNS 1000
#define SLOW_TURNS 10
#define CALLS 100
/* Sizes that nothing else in this program asks for. */
#define MAPPED_PAGES 13
#define ALLOCATED_BYTES 12347

#define ACT(name)                                                                                \
	static bool name(const struct check *check G_GNUC_UNUSED, struct rig *rig G_GNUC_UNUSED, \
			 struct outcome *outcome, GError **error G_GNUC_UNUSED)
#define COUNT(name)                                                                \
	static void name(const struct check *check G_GNUC_UNUSED, struct rig *rig, \
			 struct outcome *outcome)

ACT(take_alone)
{
	outcome->expected = QUICK_TURNS;
	return module_take_lock(rig->module, check->lock_type, QUICK_TURNS, false, NULL, error);
}

ACT(take_contended)
{
	g_autoptr(GError) refusal = NULL;

	outcome->expected = SLOW_TURNS;
	if (module_take_lock(rig->module, check->lock_type, SLOW_TURNS, true, NULL, &refusal))
		return true;
	if (module_errno(rig->module) == ENODEV)
		outcome->skipped = "it needs a second CPU";
	else
		g_propagate_error(error, g_steal_pointer(&refusal));
	return outcome->skipped;
}

static bool is_named(struct rig *rig, uint64_t address, const char *prefix)
{
	struct kernel_symbol symbol;

	return module_symbol(rig->module, address, &symbol) &&
	       g_str_has_prefix(symbol.name, prefix);
}

/* Without CONFIG_KALLSYMS_ALL, variables have no names, and the caller has to tell. */
static bool is_test_lock(struct rig *rig, const struct samptrace_lock_key *key)
{
	return key->home == SAMPTRACE_HOME_STATIC &&
	       (is_named(rig, key->id, TEST_PREFIX) || is_named(rig, key->caller, TEST_PREFIX));
}

/* The events of the lock that has the most, of those that may be the test's. */
static uint64_t count_lock(const struct check *check, struct rig *rig,
			   enum samptrace_record_type type, struct outcome *outcome)
{
	g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
	const struct samptrace_lock_event *event, *busiest = NULL;
	size_t offset = 0, most = 0;

	while ((event = rig_next(rig, type, &offset))) {
		void *lock = GSIZE_TO_POINTER(event->address);
		size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, lock)) + 1;

		if (event->key.type != check->lock_type)
			continue;
		g_hash_table_insert(counts, lock, GSIZE_TO_POINTER(count));
		if (count > most && ((busiest && busiest->address == event->address) ||
				     is_test_lock(rig, &event->key))) {
			busiest = event;
			most = count;
		}
	}
	if (busiest && !is_named(rig, busiest->key.caller, TEST_PREFIX))
		outcome->fault = "the caller was wrong";
	return most;
}

COUNT(count_samples)
{
	outcome->counted = count_lock(check, rig, SAMPTRACE_RECORD_LOCK_SAMPLE, outcome);
	if (count_lock(check, rig, SAMPTRACE_RECORD_LOCK_WAIT, outcome))
		outcome->fault = "waits were counted where there were none";
}

/* A spinning lock may be free again by the time that a thread which was held up gets to it. */
COUNT(count_waits)
{
	uint64_t waits = count_lock(check, rig, SAMPTRACE_RECORD_LOCK_WAIT, outcome);
	uint64_t others = count_lock(check, rig, SAMPTRACE_RECORD_LOCK_SAMPLE, outcome);
	bool spins =
		check->probe == SAMPTRACE_PROBE_SPINLOCK || check->probe == SAMPTRACE_PROBE_RWLOCK;

	outcome->counted = waits + (spins ? others : 0);
	/* Such a turn leaves no record where there are no samples. */
	outcome->may_be_fewer = rig->status.probes[check->probe].waits_only;
	if (!waits)
		outcome->fault = "no wait was seen";
	else if (others && (!spins || outcome->may_be_fewer))
		outcome->fault = "waits were counted as uncontended";
}

COUNT(count_holds)
{
	outcome->counted = count_lock(check, rig, SAMPTRACE_RECORD_LOCK_HOLD, outcome);
}

static size_t mapped_size(void)
{
	return MAPPED_PAGES * sysconf(_SC_PAGESIZE);
}

ACT(map_and_unmap)
{
	size_t size = mapped_size();

	for (; outcome->expected < 2 * CALLS; outcome->expected += 2) {
		void *memory = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (memory == MAP_FAILED || munmap(memory, size))
			return fail(error, "cannot map memory: %s; check 'ulimit -v'",
				    g_strerror(errno));
	}
	return true;
}

COUNT(count_mappings)
{
	const struct samptrace_map_event *event;
	size_t offset = 0, size = mapped_size();

	while ((event = rig_next(rig, SAMPTRACE_RECORD_MAP, &offset))) {
		if ((event->call == SAMPTRACE_CALL_MMAP && event->size == size) ||
		    (event->call == SAMPTRACE_CALL_MUNMAP && event->old_size == size))
			outcome->counted += event->weight;
	}
}

ACT(call_getppid)
{
	for (; outcome->expected < CALLS; outcome->expected++)
		syscall(SYS_getppid);
	return true;
}

COUNT(count_syscalls)
{
	const struct samptrace_timed_event *event;
	size_t offset = 0;

	while ((event = rig_next(rig, SAMPTRACE_RECORD_SYSCALL, &offset)))
		outcome->counted += event->syscall == SYS_getppid ? event->weight : 0;
}

/* Other code may call the function too, so this is also a check of callers. */
COUNT(count_functions)
{
	const struct samptrace_func_event *event;
	struct kernel_symbol caller;
	size_t offset = 0;

	while ((event = rig_next(rig, SAMPTRACE_RECORD_FUNC, &offset))) {
		if (module_symbol(rig->module, event->key.caller, &caller) &&
		    strstr(caller.name, "getppid"))
			outcome->counted += event->weight;
	}
}

COUNT(count_tracepoints)
{
	const struct samptrace_target_event *event;
	size_t offset = 0;

	while ((event = rig_next(rig, SAMPTRACE_RECORD_TRACEPOINT, &offset)))
		outcome->counted += event->values.numbers[0] == SYS_getppid ? event->weight : 0;
}

static long voluntary_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

/* A sleep can be over before it has begun, so the kernel's own count is the truth. */
ACT(sleep_briefly)
{
	struct timespec time = { 0 };
	long before;

	/* Whatever has to be paged in is, before the count starts. */
	syscall(SYS_clock_nanosleep, -1, 0, &time, NULL);
	voluntary_switches();
	time.tv_nsec = 2 * NS_PER_MS;
	before = voluntary_switches();
	for (int i = 0; i < SLOW_TURNS; i++)
		syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &time, NULL);
	outcome->expected = voluntary_switches() - before;
	if (!outcome->expected)
		outcome->skipped = "no sleep left the CPU";
	return true;
}

COUNT(count_sleeps)
{
	const struct samptrace_timed_event *event;
	size_t offset = 0;

	while ((event = rig_next(rig, SAMPTRACE_RECORD_SWITCH, &offset))) {
		if (event->syscall == SYS_clock_nanosleep &&
		    event->cause != SAMPTRACE_CAUSE_PREEMPTED)
			outcome->counted += event->weight;
	}
}

ACT(allocate)
{
	for (; outcome->expected < CALLS; outcome->expected++) {
		/* Or the compiler would leave both calls out. */
		void *volatile memory = malloc(ALLOCATED_BYTES);

		free(memory);
	}
	return true;
}

COUNT(count_allocations)
{
	const struct samptrace_malloc_event *event;
	size_t offset = 0;

	while ((event = rig_next(rig, SAMPTRACE_RECORD_MALLOC, &offset)))
		outcome->counted += event->size == ALLOCATED_BYTES ? event->weight : 0;
}

ACT(touch_pages)
{
	size_t page = sysconf(_SC_PAGESIZE), size = CALLS * page;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return fail(error, "cannot map memory: %s; check 'ulimit -v'", g_strerror(errno));
	/* A kernel that refuses this has no huge pages. */
	madvise(memory, size, MADV_NOHUGEPAGE);
	outcome->address = (uintptr_t)memory;
	for (; outcome->expected < CALLS; outcome->expected++)
		((volatile char *)memory)[outcome->expected * page] = 1;
	munmap(memory, size);
	return true;
}

COUNT(count_faults)
{
	size_t offset = 0, page = sysconf(_SC_PAGESIZE);
	const struct samptrace_fault_event *event;

	while ((event = rig_next(rig, SAMPTRACE_RECORD_FAULT, &offset))) {
		if (event->pages.address - outcome->address < CALLS * page &&
		    event->pages.size == page && event->type == SAMPTRACE_FAULT_ANON)
			outcome->counted += event->weight;
	}
}

/* The kernel copies a few vectors to its stack, and allocates for more than that. */
ACT(write_vectors)
{
	static const struct iovec vectors[32];
	int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);

	if (fd < 0) {
		outcome->skipped = "it needs /dev/null";
		return true;
	}
	while (outcome->expected < CALLS && writev(fd, vectors, G_N_ELEMENTS(vectors)) == 0)
		outcome->expected++;
	close(fd);
	return outcome->expected == CALLS ||
	       fail(error, "cannot write to /dev/null; check that it is the device");
}

static bool is_for_vectors(struct rig *rig, const struct samptrace_kmalloc_event *event)
{
	const uint64_t *frames = (const void *)((const char *)event + event->header.fixed_size);
	struct kernel_symbol caller;

	return !event->is_pages && event->header.frames &&
	       module_symbol(rig->module, frames[0], &caller) &&
	       (strstr(caller.name, "iovec") || strstr(caller.name, "writev"));
}

/* The thread may change CPUs, so a free can come before its allocation among the records. */
COUNT(count_objects)
{
	g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
	const struct samptrace_kmalloc_event *event;
	const struct samptrace_block_event *end;
	size_t offset = 0, frees = 0;

	while ((event = rig_next(rig, SAMPTRACE_RECORD_KMALLOC, &offset))) {
		if (!is_for_vectors(rig, event))
			continue;
		outcome->counted += event->weight;
		g_hash_table_add(addresses, GSIZE_TO_POINTER(event->address));
	}
	for (offset = 0; (end = rig_next(rig, SAMPTRACE_RECORD_KFREE, &offset));)
		frees += g_hash_table_contains(addresses, GSIZE_TO_POINTER(end->address));
	if (frees < outcome->counted)
		outcome->fault = "objects that were freed would seem live";
}

/* clang-format off */
#define EACH_LOCK(X)                      \
	X(SPINLOCK, SPINLOCK, "spinlock")   \
	X(RWLOCK, RWLOCK_READ, "rwlock:R")  \
	X(RWLOCK, RWLOCK_WRITE, "rwlock:W") \
	X(MUTEX, MUTEX, "mutex")            \
	X(RWSEM, RWSEM_READ, "rwsem:R")     \
	X(RWSEM, RWSEM_WRITE, "rwsem:W")
#define LOCK_KIND(probe, type, name) [SAMPTRACE_LOCK_##type] = { name, SAMPTRACE_PROBE_##probe },
#define LOCK_CHECKS(probe, type, name)                                                              \
	{ 0, SAMPTRACE_PROBE_##probe, name " alone", take_alone, count_samples, SAMPTRACE_LOCK_##type, \
	  .needs_samples = true }, \
	{ 0, SAMPTRACE_PROBE_##probe, name " contended", take_contended, count_waits, SAMPTRACE_LOCK_##type },

const struct lock_kind lock_kinds[] = { EACH_LOCK(LOCK_KIND) };

/* The first watch also times the locks, so it has nothing else. */
const struct check checks[] = {
	EACH_LOCK(LOCK_CHECKS)
	{ 1, SAMPTRACE_PROBE_HOLD, "mutex holds", take_alone, count_holds, SAMPTRACE_LOCK_MUTEX,
	  BIT(SAMPTRACE_PROBE_MUTEX) },
	{ 1, SAMPTRACE_PROBE_MMAP, "mmap and munmap", map_and_unmap, count_mappings },
	{ 1, SAMPTRACE_PROBE_SYSCALL, "getppid", call_getppid, count_syscalls },
	{ 1, SAMPTRACE_PROBE_SWITCH, "sleeps", sleep_briefly, count_sleeps },
	{ 1, SAMPTRACE_PROBE_TRACEPOINT, RIG_TRACEPOINT, call_getppid, count_tracepoints,
	  .needs = BIT(SAMPTRACE_PROBE_SYSCALL) },
	{ 2, SAMPTRACE_PROBE_FUNC, RIG_FUNCTION, call_getppid, count_functions },
	{ 3, SAMPTRACE_PROBE_MALLOC, "malloc", allocate, count_allocations },
	{ 4, SAMPTRACE_PROBE_FAULT, "first touches", touch_pages, count_faults },
	{ 5, SAMPTRACE_PROBE_KMALLOC, "writev's vectors", write_vectors, count_objects },
	{},
};
/* clang-format on */
