// SPDX-License-Identifier: GPL-2.0
/*
 * Holds memory in known ways, each from a function of its own.
 *
 *   mixed ROUNDS    a slow leak, churn, 5 GiB untouched and 100 MiB touched; prints RssAnon's growth
 *   blocks          blocks that end in every way, and calls that fail
 *   pages FILE      pages that go in every way; prints the kernel's count of its faults
 *   huge            huge pages; prints how many bytes of those it got
 *   later           touches 32 MiB and, once it has read a line, 16 more; then reads a COUNT for pairs
 *   pairs COUNT     prints the nanoseconds for that many of malloc() and free()
 *   faults COUNT    likewise for page faults
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB (1ul << 20)
#define BLOCKS 100
#define SITE static __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#define INLINE static inline __attribute__((always_inline))

static void *volatile kept;
static void *blocks[BLOCKS];
static volatile size_t too_much = SIZE_MAX / 4;

static long bytes_in(const char *path, const char *field)
{
	char text[4096] = "", *found;
	int file = open(path, O_RDONLY);

	if (file < 0 || read(file, text, sizeof(text) - 1) < 0 || !(found = strstr(text, field)))
		errx(1, "no %s in %s", field, path);
	close(file);
	return 1024 * atol(found + strlen(field));
}

INLINE char *map(size_t size, int flags, int advice)
{
	char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
			   -1, 0);

	if (start == MAP_FAILED)
		err(1, "mmap");
	/* This fails where there are no huge pages. */
	madvise(start, size, advice);
	return start;
}

INLINE char *touch(volatile char *start, size_t size)
{
	for (size_t at = 0, page = getpagesize(); at < size; at += page)
		start[at] = 1;
	return (char *)start;
}

INLINE void look_at(const volatile char *start, size_t size)
{
	for (size_t at = 0, page = getpagesize(); at < size; at += page)
		(void)start[at];
}

INLINE char *touch_new(size_t size)
{
	return touch(map(size, 0, MADV_NOHUGEPAGE), size);
}

SITE void site_leak(void)
{
	kept = malloc(1000);
	memset(kept, 1, 1000);
}

SITE void site_churn(void)
{
	kept = malloc(20000);
	free(kept);
}

SITE void site_reserve(void)
{
	map(5120 * MIB, MAP_NORESERVE, MADV_NORMAL);
}

SITE void site_touch(size_t size)
{
	touch_new(size);
}

static void mixed(const char *rounds)
{
	long before = bytes_in("/proc/self/status", "RssAnon:");

	site_reserve();
	site_touch(100 * MIB);
	for (long i = atol(rounds); i > 0; i--) {
		site_leak();
		site_churn();
	}
	printf("%ld\n", bytes_in("/proc/self/status", "RssAnon:") - before);
}

#define ALLOCATES(name, call)                    \
	SITE void site_##name(void)              \
	{                                        \
		for (int i = 0; i < BLOCKS; i++) \
			blocks[i] = call;        \
	}

ALLOCATES(for_thread, malloc(100))
ALLOCATES(at_peak, malloc(100000))
ALLOCATES(outgrown, malloc(200))
ALLOCATES(grown, realloc(blocks[i], 3000))
ALLOCATES(not_grown, realloc(blocks[i], too_much) ?: blocks[i])
ALLOCATES(refused, malloc(too_much))
ALLOCATES(inherited, malloc(400))
ALLOCATES(in_child, malloc(500))

static void *free_all(void *unused)
{
	for (int i = 0; i < BLOCKS; i++)
		free(blocks[i]);
	return unused;
}

static void end_blocks(const char *unused __attribute__((unused)))
{
	pthread_t thread;

	site_for_thread();
	if (pthread_create(&thread, NULL, free_all, NULL) || pthread_join(thread, NULL))
		errx(1, "no thread");
	site_inherited();
	if (!fork()) {
		free_all(NULL);
		site_in_child();
		_exit(0);
	}
	wait(NULL);
	site_at_peak();
	usleep(300000);
	free_all(NULL);
	site_outgrown();
	site_grown();
	site_not_grown();
	site_refused();
	usleep(300000);
}

SITE void site_half_given_back(void)
{
	madvise(touch_new(MIB), MIB / 2, MADV_DONTNEED);
}

SITE char *site_touched_first(void)
{
	char *start = touch_new(MIB);

	madvise(start, MIB, MADV_DONTNEED);
	return start;
}

SITE void site_touched_again(char *start)
{
	touch(start, MIB / 4);
}

SITE void site_unmapped(void)
{
	munmap(touch_new(MIB), MIB);
}

SITE void site_moved(void)
{
	char *to = map(MIB, 0, MADV_NOHUGEPAGE);

	if (mremap(touch_new(MIB), MIB, MIB, MREMAP_MAYMOVE | MREMAP_FIXED, to) != to)
		err(1, "mremap");
}

SITE void site_only_read(void)
{
	look_at(map(8 * MIB, 0, MADV_NOHUGEPAGE), MIB);
}

/* Too small for a huge page. */
SITE void site_populated(void)
{
	map(MIB, MAP_POPULATE, MADV_NORMAL);
}

INLINE char *read_mapped(int file, off_t offset)
{
	char *start = mmap(NULL, MIB, PROT_READ, MAP_SHARED, file, offset);

	if (start == MAP_FAILED)
		err(1, "mmap");
	look_at(start, MIB);
	return start;
}

SITE void site_file(int file)
{
	read_mapped(file, 0);
}

SITE char *site_reclaimed(int file)
{
	return read_mapped(file, 64 * MIB);
}

/* Returns how many bytes stay. A page that another CPU has just read in cannot be taken yet. */
static long page_out(char *start)
{
	unsigned char in_core[MIB / 4096];
	long bytes = 0;

	if (madvise(start, MIB, MADV_PAGEOUT) || mincore(start, MIB, in_core))
		err(1, "paging out");
	for (size_t i = 0; i < MIB / getpagesize(); i++)
		bytes += in_core[i] & 1 ? getpagesize() : 0;
	return bytes;
}

static void end_pages(const char *path)
{
	int file = open(path, O_RDONLY);
	struct rusage before, after;
	long left;

	getrusage(RUSAGE_SELF, &before);
	site_half_given_back();
	site_touched_again(site_touched_first());
	site_unmapped();
	site_moved();
	site_only_read();
	site_populated();
	site_file(file);
	left = page_out(site_reclaimed(file));
	getrusage(RUSAGE_SELF, &after);
	printf("%ld %ld %ld\n", after.ru_minflt - before.ru_minflt,
	       after.ru_majflt - before.ru_majflt, left);
}

SITE void site_huge(void)
{
	touch(map(66 * MIB, 0, MADV_HUGEPAGE), 66 * MIB);
}

SITE void site_huge_zeroes(void)
{
	look_at(map(16 * MIB, 0, MADV_HUGEPAGE), 16 * MIB);
}

static void huge(const char *unused __attribute__((unused)))
{
	site_huge();
	site_huge_zeroes();
	printf("%ld\n", bytes_in("/proc/self/smaps_rollup", "AnonHugePages:"));
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void time_pairs(const char *count)
{
	long left = atol(count), began;

	site_churn();
	for (began = now(); left > 0; left--) {
		kept = malloc(8);
		free(kept);
	}
	printf("%ld\n", now() - began);
}

static void time_faults(const char *count)
{
	size_t size = atol(count) * getpagesize();
	char *start = map(size, 0, MADV_NOHUGEPAGE);
	long began = now();

	touch(start, size);
	printf("%ld\n", now() - began);
}

static void later(const char *unused __attribute__((unused)))
{
	char count[16];

	site_touch(32 * MIB);
	puts("ready");
	fflush(stdout);
	getchar();
	site_touch(16 * MIB);
	puts("done");
	fflush(stdout);
	if (fgets(count, sizeof(count), stdin))
		time_pairs(count);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(const char *argument);
	} modes[] = { { "mixed", mixed },	{ "blocks", end_blocks }, { "pages", end_pages },
		      { "huge", huge },		{ "later", later },	  { "pairs", time_pairs },
		      { "faults", time_faults } };

	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (!strcmp(argv[1], modes[i].name)) {
			modes[i].run(argv[2] ?: "0");
			return 0;
		}
	}
	errx(2, "usage: hoarder mixed|blocks|pages|huge|later|pairs|faults [ARGUMENT]");
}
