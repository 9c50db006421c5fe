// SPDX-License-Identifier: GPL-2.0
/*
 * usage: replay DIRECTORY
 *
 * Times the live path of record on this machine, with what capture.py left in DIRECTORY. Those
 * records are dealt out to a machine of 256 CPUs, each with its own tasks. The linker sends the
 * client's reads, its clock and its questions for the module here; the rest is the client's own.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "probes/probes.h"
#include "recording/recording.h"
#include "source/collector.h"
#include "source/describe.h"
#include "source/naming.h"
#include "source/watch.h"

#define CPUS 256
#define TARGET 4000000 /* records a second, which the machine also makes */
#define WARM_UP TARGET /* records that are not timed, as memory is first touched meanwhile */
#define RECORDS (WARM_UP + 3 * TARGET)
#define ROUND (16 * NS_PER_MS)
#define START (10 * NS_PER_SECOND)
#define TASKS_PER_CPU 16

struct symbol {
	uint64_t address;
	char *name;
};

static struct {
	GByteArray *records;
	size_t offset;
} streams[CPUS];

static int first_fd = INT_MAX;
static _Atomic uint64_t now = START;
static GArray *symbols;

/* The linker's --wrap chooses these names. */
ssize_t __real_read(int fd, void *to, size_t size);
int __real_clock_gettime(clockid_t clock, struct timespec *time);
ssize_t __wrap_read(int fd, void *to, size_t size);
int __wrap_clock_gettime(clockid_t clock, struct timespec *time);
bool __wrap_module_symbol(struct module *module, uint64_t address, struct kernel_symbol *symbol);
bool __wrap_module_cache(struct module *module, uint32_t id, struct kernel_symbol *cache);
bool __wrap_module_status(struct module *module, struct module_status *status, GError **error);
bool __wrap_module_dump(struct module *module, int command, GByteArray *records, GError **error);

/* As the module does, it copies what has been written by now. */
ssize_t __wrap_read(int fd, void *to, size_t size)
{
	const struct samptrace_header *record;
	size_t cpu = fd - first_fd, start, end;

	if (fd < first_fd || cpu >= CPUS)
		return __real_read(fd, to, size);
	if (!cpu)
		now += ROUND;
	start = end = streams[cpu].offset;
	while ((record = next_record(streams[cpu].records, &end)) && record->time <= now &&
	       end - start <= size)
		streams[cpu].offset = end;
	memcpy(to, streams[cpu].records->data + start, streams[cpu].offset - start);
	return streams[cpu].offset - start;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
	if (clock != CLOCK_MONOTONIC)
		return __real_clock_gettime(clock, time);
	*time = (struct timespec){ now / NS_PER_SECOND, now % NS_PER_SECOND };
	return 0;
}

bool __wrap_module_symbol(struct module *module G_GNUC_UNUSED, uint64_t address,
			  struct kernel_symbol *symbol)
{
	const struct symbol *all = (const void *)symbols->data;
	size_t low = 0, high = symbols->len;

	while (high - low > 1)
		*(all[(low + high) / 2].address <= address ? &low : &high) = (low + high) / 2;
	*symbol = (struct kernel_symbol){ .offset = address - all[low].address };
	g_strlcpy(symbol->name, all[low].name, sizeof(symbol->name));
	return true;
}

bool __wrap_module_cache(struct module *module G_GNUC_UNUSED, uint32_t id,
			 struct kernel_symbol *cache)
{
	*cache = (struct kernel_symbol){ .object_size = 4096 };
	snprintf(cache->name, sizeof(cache->name), "cache-%u", id);
	return true;
}

/* The watch has been stopped, so the collector reads all that there is as fast as it may. */
bool __wrap_module_status(struct module *module G_GNUC_UNUSED, struct module_status *status,
			  GError **error G_GNUC_UNUSED)
{
	status->watch.end = START;
	return true;
}

bool __wrap_module_dump(struct module *module G_GNUC_UNUSED, int command G_GNUC_UNUSED,
			GByteArray *records G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
	return true;
}

static GByteArray *contents(const char *directory, const char *name)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);
	g_autoptr(GError) error = NULL;
	char *data;
	size_t size;

	if (!g_file_get_contents(path, &data, &size, &error))
		g_error("%s", error->message);
	return g_byte_array_new_take((guint8 *)data, size);
}

static int by_address(gconstpointer a, gconstpointer b)
{
	const struct symbol *x = a, *y = b;

	return (x->address > y->address) - (x->address < y->address);
}

static void read_symbols(const char *directory)
{
	char *text = (char *)contents(directory, "kallsyms")->data, *line;

	symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));
	while ((line = strsep(&text, "\n")) && *line) {
		struct symbol symbol = { strtoull(line, &line, 16), line + strlen(" T ") };

		g_array_append_val(symbols, symbol);
	}
	g_array_sort(symbols, by_address);
}

/* Returns the bytes of all the streams. */
static size_t deal(const GByteArray *captured)
{
	size_t offset = 0, bytes = 0;

	for (uint16_t cpu = 0; cpu < CPUS; cpu++) {
		GByteArray *stream = streams[cpu].records = g_byte_array_new();
		uint64_t time = START;

		while (stream->len / sizeof(struct samptrace_lock_event) < RECORDS / CPUS) {
			const struct samptrace_header *record = next_record(captured, &offset);
			struct samptrace_lock_event *copy;

			offset = record ? offset : 0;
			if (!record || record->type == SAMPTRACE_RECORD_RUN_TIME ||
			    record->size < sizeof(*copy))
				continue;
			g_byte_array_append(stream, (const guint8 *)record, record->size);
			copy = (void *)(stream->data + stream->len - record->size);
			time += g_random_int_range(1, 2 * CPUS * NS_PER_SECOND / TARGET);
			copy->header.time = time;
			copy->header.cpu = cpu;
			copy->task.pid = copy->task.tid =
				1 + cpu * TASKS_PER_CPU + copy->task.tid % TASKS_PER_CPU;
		}
		bytes += stream->len;
	}
	return bytes;
}

struct path {
	struct run run;
	struct resolver *resolver;
	struct recording_writer *writer;
	struct naming *naming;
	double wall, busy; /* when the timing began */
};

static double seconds(clockid_t clock)
{
	return (double)clock_ns(clock) / NS_PER_SECOND;
}

static void save(void *writer, const struct event *event)
{
	recording_write(writer, event);
}

static void take_record(void *context, const struct samptrace_header *record)
{
	struct path *path = context;
	struct event event;

	if (++path->run.records == WARM_UP) {
		path->wall = seconds(CLOCK_MONOTONIC_RAW);
		path->busy = seconds(CLOCK_PROCESS_CPUTIME_ID);
	}
	if (resolve(path->resolver, record, &event))
		naming_take(path->naming, &event);
}

static void open_streams(struct relay *relay)
{
	relay_init(relay, "", CPUS);
	for (int cpu = 0; cpu < CPUS; cpu++)
		relay->cpus[cpu].fd = fcntl(STDIN_FILENO, F_DUPFD, 512);
	first_fd = relay->cpus[0].fd;
}

static void replay(struct path *path)
{
	struct collector collector = { .deadline = 1, .queue_size = DEFAULT_QUEUE, .child_fd = -1 };
	struct batch *batch;

	open_streams(&collector.relay);
	if (!recording_checkpoint(path->writer, &path->run, NULL) ||
	    !collector_start(&collector, NULL))
		g_error("cannot start");
	while ((batch = collector_next(&collector))) {
		batch_deliver(batch, take_record, path);
		batch_free(batch);
	}
	if (collector.error || !recording_finish(path->writer, &path->run, NULL))
		g_error("cannot finish");
}

int main(int argc, char **argv)
{
	g_autofree char *file = argc == 2 ? g_build_filename(argv[1], "replayed", NULL) : NULL;
	struct path path = { .writer = file ? recording_create(file, true, NULL) : NULL };
	double wall, busy, speed;
	size_t bytes;

	if (!path.writer)
		g_error("usage: replay DIRECTORY");
	probes_register();
	read_symbols(argv[1]);
	bytes = deal(contents(argv[1], "records"));
	run_describe_host(&path.run);
	path.naming = naming_new(&(struct naming_plan){
		NAMING_TO_SAVE, user_store_new(), &path.run, { save, path.writer } });
	path.resolver = resolver_new(NULL, &path.run, false);
	path.resolver->start = START;
	path.resolver->sink = (struct event_sink){ naming_take, path.naming };

	replay(&path);
	wall = seconds(CLOCK_MONOTONIC_RAW) - path.wall;
	busy = seconds(CLOCK_PROCESS_CPUTIME_ID) - path.busy;
	unlink(file);

	path.run.records -= WARM_UP;
	bytes -= bytes / (RECORDS / WARM_UP);
	speed = (double)path.run.records / wall;
	printf("\nThe live path, for %d CPUs\n%12s %8s %8s %12s %14s\n%12ju %8zu %8.2f %12.2f %14.0f\n",
	       CPUS, "RECORDS", "MiB", "SECONDS", "CPU SECONDS", "RECORDS/S",
	       (uintmax_t)path.run.records, bytes >> 20, wall, busy, speed);
	if (speed < TARGET)
		puts("MISSED: 4 million records a second");
	return speed < TARGET;
}
