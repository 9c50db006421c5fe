// SPDX-License-Identifier: GPL-2.0
/*
 * Writes a synthetic recording, for measuring the reader: of lock samples or, with --stacks, of a
 * lock wait, a switch and a mapping in each of that many stacks. The same words always give the
 * same file, and another SEED gives the same stacks with other locks, tasks and times.
 */
#include <stdio.h>

#include "../unit/kinds.h"
#include "model/names.h"
#include "recording/recording.h"
#include "samptrace_record.h"
#include "samptrace_version.h"

#define CPUS 8
#define LOCKS 300
#define CALLERS_PER_LOCK 3
#define TASKS 400
#define THREADS_PER_PROCESS 4
#define MEAN_GAP_NS 5000
#define SAMPLES_PER_TIME_SLICE 50
#define CHECKPOINT_NS 1000000000
#define STACKS_NS 10000000000ull
#define STACK_DEPTH 24
#define FUNCTIONS 20000
#define LONGEST_NS 1000000

struct lock_class {
	uint32_t name;
	uint32_t type;
	uint32_t callers[CALLERS_PER_LOCK];
	uint64_t address; /* 0 for a lock that is a member of many objects */
};

static struct lock_class locks[LOCKS];
static uint32_t tasks[TASKS], running[CPUS];
static uint64_t random_state;

/* SplitMix64: GRand would take longer than the writer. */
static uint64_t random_bits(void)
{
	uint64_t bits = random_state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

static uint32_t random_below(uint32_t limit)
{
	return (random_bits() >> 32) * limit >> 32;
}

/* Low numbers are the more common, as a few locks and tasks are on a real machine. */
static uint32_t random_skewed(uint32_t limit)
{
	return random_below(random_below(limit) + 1);
}

static uint32_t numbered(const char *prefix, int number)
{
	g_autofree char *text = g_strdup_printf("%s%d", prefix, number);

	return string_id(text);
}

static void make_locks(void)
{
	for (int i = 0; i < LOCKS; i++) {
		bool is_static = i % 3 == 0;

		locks[i].name = numbered(is_static ? "static_lock_" : "object.lock_", i);
		locks[i].type = random_skewed(SAMPTRACE_LOCK_RTMUTEX);
		locks[i].address = is_static ? 0xffffffff82000000 + 64 * random_below(1 << 18) : 0;
		for (int j = 0; j < CALLERS_PER_LOCK; j++)
			locks[i].callers[j] = frame_id(&(struct frame){
				.function = numbered("kernel_function_", i * CALLERS_PER_LOCK + j),
				.flags = FRAME_KERNEL,
			});
	}
}

static void make_tasks(void)
{
	for (int i = 0; i < TASKS; i++) {
		int process = i / THREADS_PER_PROCESS;

		tasks[i] = task_id(&(struct task){
			.pid = 1000 + process * THREADS_PER_PROCESS,
			.tid = 1000 + i,
			.comm = numbered("worker-", i % THREADS_PER_PROCESS),
			.process_comm = numbered("service-", process),
			.cgroup = numbered("/system.slice/unit-", process % 20),
		});
	}
}

static struct event next_sample(uint64_t previous_time)
{
	const struct lock_class *lock = &locks[random_skewed(LOCKS)];
	uint32_t cpu = random_below(CPUS);

	if (!running[cpu] || !random_below(SAMPLES_PER_TIME_SLICE))
		running[cpu] = tasks[random_skewed(TASKS)];
	return (struct event){
		.kind = EVENT_LOCK_SAMPLE,
		.subtype = lock->type,
		.time = previous_time + random_below(2 * MEAN_GAP_NS),
		.address = lock->address ?: 0xffff888000000000 + 8ull * random_below(1u << 31),
		.cpu = cpu,
		.weight = SAMPTRACE_DEFAULT_RATE,
		.task = running[cpu],
		.name = lock->name,
		.caller = lock->callers[random_skewed(CALLERS_PER_LOCK)],
	};
}

static bool write_samples(struct recording_writer *writer, struct run *run, uint64_t count,
			  GError **error)
{
	for (uint64_t due = 0; run->records < count; run->records++) {
		struct event event = next_sample(run->duration);

		if (run->duration >= due) {
			if (!recording_checkpoint(writer, run, error))
				return false;
			due += CHECKPOINT_NS;
		}
		recording_write(writer, &event);
		run->duration = event.time;
	}
	return true;
}

/* The low bits of @number choose the outer calls, so that stacks part as early as they can. */
static uint32_t nth_stack(uint64_t number, const uint32_t *functions)
{
	uint32_t frames[STACK_DEPTH];

	for (int level = 0; level < STACK_DEPTH; level++) {
		uint64_t ways = 2ull << level;

		frames[STACK_DEPTH - 1 - level] = functions[(ways + number % ways) % FUNCTIONS];
	}
	return stack_id(frames, STACK_DEPTH);
}

static void write_in_stack(struct recording_writer *writer, uint64_t number, struct event event)
{
	struct event wait = event, map = event;

	event.kind = EVENT_SWITCH;
	wait.kind = EVENT_LOCK_WAIT;
	wait.name = locks[random_below(LOCKS)].name;
	map.kind = EVENT_MAP;
	map.space = task_get(map.task)->pid;
	map.size = 4096;
	map.address = (1 + number) << 16;
	recording_write(writer, &event);
	recording_write(writer, &wait);
	recording_write(writer, &map);
}

static bool write_stacks(struct recording_writer *writer, struct run *run, uint64_t count,
			 GError **error)
{
	static uint32_t functions[FUNCTIONS];
	size_t depth;

	run->probes[SAMPTRACE_PROBE_MMAP] = run->probes[SAMPTRACE_PROBE_SWITCH] =
		run->probes[SAMPTRACE_PROBE_MUTEX];
	if (!recording_checkpoint(writer, run, error))
		return false;
	for (int i = 0; i < FUNCTIONS; i++)
		functions[i] =
			frame_id(&(struct frame){ .function = numbered("server::handler_", i) });
	for (uint64_t number = 0; number < count; number++) {
		uint32_t stack = nth_stack(number, functions);

		write_in_stack(writer, number,
			       (struct event){ .time = LONGEST_NS + number * (STACKS_NS / count),
					       .duration = 1 + random_below(LONGEST_NS),
					       .weight = 1,
					       .stack_weight = 1,
					       .task = tasks[random_below(TASKS)],
					       .caller = stack_get(stack, &depth)[0],
					       .stack = stack });
	}
	run->duration = LONGEST_NS + STACKS_NS;
	run->records = 3 * count;
	return true;
}

static bool make_recording(const char *path, uint64_t count, bool of_stacks, GError **error)
{
	struct recording_writer *writer = recording_create(path, true, error);
	struct run run = {
		.host = "synthetic",
		.kernel = "6.12.0",
		.release = SAMPTRACE_VERSION,
		.started = 1700000000,
		.cpus = CPUS,
	};

	if (!writer)
		return false;
	for (int probe = 0; probe < SAMPTRACE_PROBES; probe++) {
		if (SAMPTRACE_LOCK_PROBES & 1u << probe)
			run.probes[probe].min_rate = run.probes[probe].max_rate =
				SAMPTRACE_DEFAULT_RATE;
	}
	make_locks();
	make_tasks();
	if ((of_stacks ? write_stacks : write_samples)(writer, &run, count, error))
		return recording_finish(writer, &run, error);
	recording_abandon(writer);
	return false;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	bool of_stacks = argc == 5 && g_str_equal(argv[1], "--stacks");
	guint64 count, seed = 0;

	if ((argc != 3 && !of_stacks) ||
	    !g_ascii_string_to_unsigned(argv[1 + of_stacks], 10, 0, G_MAXUINT64, &count, NULL) ||
	    (of_stacks && !g_ascii_string_to_unsigned(argv[3], 10, 0, G_MAXUINT64, &seed, NULL))) {
		fprintf(stderr, "usage: make-recording {SAMPLES | --stacks STACKS SEED} FILE\n");
		return 2;
	}
	random_state = seed;
	if (make_recording(argv[argc - 1], count, of_stacks, &error))
		return 0;
	fprintf(stderr, "make-recording: %s\n", error->message);
	return 1;
}
