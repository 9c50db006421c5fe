// SPDX-License-Identifier: GPL-2.0
#include "source/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/proc.h"

#define READ_SIZE (8 << 20)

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
	g_autofree char *debugfs = mount_point("debugfs");

	if (!debugfs && lacks_debugfs())
		return fail(
			error,
			"this kernel has no debugfs, which a watch needs; use set-rate and the totals, or boot one that has CONFIG_DEBUG_FS, with debugfs=on");
	if (!debugfs)
		return fail(
			error,
			"debugfs is not mounted; run 'mount -t debugfs none /sys/kernel/debug'");
	raise_file_limit();
	relay->directory = g_strdup_printf("%s/samptrace/%u", debugfs, module_port(watch));
	relay->scratch = g_malloc(READ_SIZE);
	relay->cpu_count = sysconf(_SC_NPROCESSORS_CONF);
	relay->cpus = g_new(struct relay_cpu, relay->cpu_count);
	for (unsigned int cpu = 0; cpu < relay->cpu_count; cpu++)
		relay->cpus[cpu] = (struct relay_cpu){ -1, g_byte_array_new() };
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

struct held_chunk {
	GByteArray *records;
	uint64_t earliest; /* the records from before this time have been taken */
};

struct timed_record {
	uint64_t time;
	const struct samptrace_header *record;
};

static int by_time(gconstpointer a, gconstpointer b)
{
	const struct timed_record *x = a, *y = b;

	return (x->time > y->time) - (x->time < y->time);
}

static void free_held(void *data)
{
	struct held_chunk *held = data;

	g_byte_array_unref(held->records);
	g_free(held);
}

/*
 * Returns whether any are left. A record can be overtaken between getting its time
 * and being written, so even one CPU's times do not always rise.
 */
static bool take_ready(struct held_chunk *held, uint64_t until, GArray *ready)
{
	const struct samptrace_header *record;
	uint64_t earliest = UINT64_MAX;
	size_t offset = 0;
	bool left = false;

	if (held->earliest > until)
		return true;
	while ((record = next_record(held->records, &offset))) {
		if (record->time > until) {
			earliest = MIN(earliest, record->time);
			left = true;
		} else if (record->time >= held->earliest) {
			g_array_append_vals(ready, &(struct timed_record){ record->time, record },
					    1);
		}
	}
	held->earliest = earliest;
	return left;
}

void merger_add(struct merger *merger, struct batch *batch)
{
	g_autoptr(GArray) ready = g_array_new(FALSE, FALSE, sizeof(struct timed_record));
	g_autoptr(GPtrArray) spent = g_ptr_array_new_with_free_func(free_held);

	for (size_t i = 0; i < batch->chunks->len; i++)
		g_queue_push_tail(&merger->chunks,
				  g_memdup(&(struct held_chunk){ batch->chunks->pdata[i] },
					   sizeof(struct held_chunk)));
	g_ptr_array_set_size(batch->chunks, 0);

	for (GList *link = merger->chunks.head, *next; link; link = next) {
		next = link->next;
		if (!take_ready(link->data, batch->complete_until, ready)) {
			g_ptr_array_add(spent, link->data);
			g_queue_delete_link(&merger->chunks, link);
		}
	}
	/* The sort is stable, so records of one time keep their order. */
	g_array_sort(ready, by_time);
	for (size_t i = 0; i < ready->len; i++)
		merger->take(merger->context, g_array_index(ready, struct timed_record, i).record);
}

void merger_clear(struct merger *merger)
{
	g_queue_clear_full(&merger->chunks, free_held);
}
