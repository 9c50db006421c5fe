// SPDX-License-Identifier: GPL-2.0
#include "source/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/proc.h"

#define READ_SIZE (8 << 20)
#define PAD_PER_CPU (256 << 10)
#define MOST_PAD (64 << 20)

/* A record gets its time just before it is written, but a virtual CPU can stall in between. */
#define PUBLISH_DELAY (200 * NS_PER_MS)

struct batch *batch_new(void)
{
	struct batch *batch = g_new0(struct batch, 1);

	batch->chunks = g_ptr_array_new();
	return batch;
}

void batch_free(struct batch *batch)
{
	for (size_t i = 0; i < batch->chunks->len; i++)
		g_byte_array_unref(batch->chunks->pdata[i]);
	g_ptr_array_unref(batch->chunks);
	g_free(batch);
}

void batch_deliver(const struct batch *batch,
		   void (*take)(void *context, const struct samptrace_header *record),
		   void *context)
{
	const struct samptrace_header *record;

	for (size_t i = 0; i < batch->chunks->len; i++) {
		for (size_t offset = 0; (record = next_record(batch->chunks->pdata[i], &offset));)
			take(context, record);
	}
}

void relay_init(struct relay *relay, const char *directory, unsigned int cpu_count)
{
	/* Or each round's memory would go back to the kernel, and be faulted in again for the next. */
	mallopt(M_TOP_PAD, (int)MIN(cpu_count * PAD_PER_CPU, MOST_PAD));
	mallopt(M_MMAP_THRESHOLD, MOST_PAD / 2);
	*relay = (struct relay){ g_strdup(directory), g_new(struct relay_cpu, cpu_count), cpu_count,
				 g_malloc(READ_SIZE) };
	for (unsigned int cpu = 0; cpu < cpu_count; cpu++)
		relay->cpus[cpu] = (struct relay_cpu){ -1, g_byte_array_new() };
}

/* A large machine has more CPUs than the usual limit has files. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static bool lacks_debugfs(void)
{
	g_autofree char *types = NULL;

	return g_file_get_contents("/proc/filesystems", &types, NULL, NULL) &&
	       !strstr(types, "\tdebugfs\n");
}

bool relay_locate(struct relay *relay, const struct module *watch, GError **error)
{
	g_autofree char *debugfs = mount_point("debugfs"), *directory = NULL;

	if (!debugfs && lacks_debugfs())
		return fail(
			error,
			"this kernel has no debugfs, which a watch needs; use set-rate and the totals, or boot one that has CONFIG_DEBUG_FS, with debugfs=on");
	if (!debugfs)
		return fail(
			error,
			"debugfs is not mounted; run 'mount -t debugfs none /sys/kernel/debug'");
	raise_file_limit();
	directory = g_strdup_printf("%s/samptrace/%u", debugfs, module_port(watch));
	relay_init(relay, directory, sysconf(_SC_NPROCESSORS_CONF));
	return true;
}

void relay_close(struct relay *relay)
{
	for (unsigned int cpu = 0; cpu < relay->cpu_count; cpu++) {
		if (relay->cpus[cpu].fd >= 0)
			close(relay->cpus[cpu].fd);
		g_byte_array_unref(relay->cpus[cpu].partial);
	}
	g_free(relay->cpus);
	g_free(relay->scratch);
	g_free(relay->directory);
	*relay = (struct relay){ 0 };
}

/* Whether the record that starts at @offset, whole or not, may be one that the module wrote. */
static bool has_possible_size(const GByteArray *chunk, size_t offset)
{
	const struct samptrace_header *record = (const void *)(chunk->data + offset);

	return chunk->len - offset < sizeof(*record) ||
	       (record->size >= sizeof(*record) && record->size <= SAMPTRACE_MIN_BUFFER &&
		record->size % sizeof(uint64_t) == 0);
}

/* Returns false at a record of an impossible size, after which no other can be found. */
static bool add_chunk(struct relay_cpu *cpu, const uint8_t *data, size_t size, struct batch *batch)
{
	GByteArray *chunk = g_byte_array_append(cpu->partial, data, size);
	const struct samptrace_header *record;
	uint64_t last = 0;
	size_t whole = 0;

	while (has_possible_size(chunk, whole) && (record = next_record(chunk, &whole)))
		last = record->time;
	/* There is more where this came from. */
	if (size == READ_SIZE)
		batch->complete_until = MIN(batch->complete_until, last);
	cpu->partial =
		g_byte_array_append(g_byte_array_new(), chunk->data + whole, chunk->len - whole);
	g_ptr_array_add(batch->chunks, g_byte_array_set_size(chunk, whole));
	batch->size += whole;
	return has_possible_size(cpu->partial, 0);
}

bool relay_read(struct relay *relay, struct batch *batch, GError **error)
{
	batch->complete_until = MAX(monotonic_now(), PUBLISH_DELAY) - PUBLISH_DELAY;
	for (unsigned int number = 0; number < relay->cpu_count; number++) {
		struct relay_cpu *cpu = &relay->cpus[number];
		ssize_t size;

		if (cpu->fd < 0) {
			g_autofree char *path =
				g_strdup_printf("%s/cpu%u", relay->directory, number);

			cpu->fd = open(path, O_RDONLY | O_CLOEXEC);
			if (cpu->fd < 0 && errno == ENOENT)
				continue;
		}
		size = cpu->fd < 0 ? -1 : read(cpu->fd, relay->scratch, READ_SIZE);
		if (size < 0)
			return fail(error,
				    "cannot read %s/cpu%u: %s; run as root, with debugfs mounted",
				    relay->directory, number, g_strerror(errno));
		if (size && !add_chunk(cpu, relay->scratch, size, batch))
			return fail(
				error,
				"%s/cpu%u gave a record of an impossible size; reload the module, and report this as a bug",
				relay->directory, number);
	}
	return true;
}
