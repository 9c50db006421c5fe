// SPDX-License-Identifier: GPL-2.0
/*
 * Writes a recording of 10 s at 1 in 8, whose sums the host tests know.
 *   old      every view, with the same events in each of 100 steps
 *   new      the same in 5 s, with 10 times the waits for mmap_lock and none for console_sem
 *   awkward  hostile names everywhere, lost records and a wait that has not ended
 *   crowd    300 locks, each waited for longer than all before it
 *   stall    two chains of threads that wait for each other
 *   phases   40 s in which locks take turns, with a long sleep, a rare stack and samptrace itself
 *   heap     a block of 1 KiB in each step, in a process and in the kernel, and none is freed
 */
#include <stdio.h>

#include "../unit/kinds.h"
#include "model/arguments.h"
#include "model/names.h"
#include "recording/recording.h"
#include "samptrace_version.h"
#include "util/parse.h"

#define RATE 8
#define STEPS 100
#define STEP_NS (100 * NS_PER_MS)

#define STACK(...)                            \
	stack_id((uint32_t[]){ __VA_ARGS__ }, \
		 sizeof((uint32_t[]){ __VA_ARGS__ }) / sizeof(uint32_t))

/* The two "half" differ in their bytes, but look alike once they are escaped. */
static const char *const awkward_names[] = {
	"say \"hi\", 'you'",
	"a;b; =1+1",
	"two\nlines\r",
	"</script><img src=x onerror=alert(1)><!--",
	"=SUM(1)",
	"\033[2J\033]0;x\a\xc2\x9b",
	"half\xe6\x9c",
	"half\\xe6\\x9c",
	"ends in 12",
	"1e5",
	"日本語",
};

static struct recording_writer *writer;
static uint64_t now;
static uint32_t task;

static uint32_t kernel(const char *function)
{
	return frame_id(&(struct frame){ .function = string_id(function), .flags = FRAME_KERNEL });
}

static uint32_t user(const char *function, const char *file, uint32_t line)
{
	return frame_id(&(struct frame){
		.function = string_id(function), .file = string_id(file), .line = line });
}

static void become(uint32_t pid, const char *comm, const char *cgroup)
{
	task = task_id(
		&(struct task){ pid, pid, string_id(comm), string_id(comm), string_id(cgroup) });
}

static void emit(size_t count, uint32_t stack, struct event event)
{
	size_t depth;

	event.time = now;
	event.task = task;
	event.caller = stack_get(stack, &depth)[0];
	event.stack = event.stack_weight ? stack : 0;
	while (count--)
		recording_write(writer, &event);
}

static void lock_events(const char *name, uint32_t type, uint32_t stack, size_t samples,
			size_t waits, uint64_t duration)
{
	struct event event = { .subtype = type, .name = string_id(name) };

	event.kind = EVENT_LOCK_SAMPLE;
	event.weight = RATE;
	emit(samples, stack, event);
	event.kind = EVENT_LOCK_WAIT;
	event.weight = 1;
	event.duration = duration;
	/* Only long waits all have a stack. */
	event.stack_weight = duration < NS_PER_MS ? RATE : 1;
	emit(waits / event.stack_weight, stack, event);
	waits -= waits / event.stack_weight;
	event.stack_weight = 0;
	emit(waits, stack, event);
}

static const struct run_target target = { "vfs:file_used", SAMPTRACE_PROBE_TRACEPOINT, RATE,
					  .count = 1, .arguments = { { "name", .is_key = true } } };

static void call_events(const char *function, uint32_t stack)
{
	static const uint32_t kinds[] = { EVENT_MAP,	 EVENT_MALLOC, EVENT_SWITCH,
					  EVENT_SYSCALL, EVENT_FUNC,   EVENT_TRACEPOINT };
	g_autoptr(GString) arguments = g_string_new(NULL);
	static uint64_t address;

	arguments_append(arguments, "name", ARGUMENT_TEXT, function);
	address += 4096;
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		emit(1, stack,
		     (struct event){
			     .kind = kinds[i],
			     .weight = RATE,
			     .stack_weight = RATE,
			     .duration = 5000,
			     .size = 4096,
			     .address = kinds[i] == EVENT_MALLOC ? 0 : address,
			     .syscall = string_id("read"),
			     .name = kinds[i] == EVENT_FUNC	  ? string_id(function) :
				     kinds[i] == EVENT_TRACEPOINT ? string_id(target.name) :
								    0,
			     .arguments =
				     kinds[i] == EVENT_TRACEPOINT ? string_id(arguments->str) : 0,
		     });
}

static void usual_step(bool is_new)
{
	uint32_t entry = kernel("do_syscall_64"), start = user("main", "main.c", 7);

	become(100, "server",
	       "/system.slice/system-containers.slice/container-0123456789abcdef.scope/web");
	lock_events("mm_struct.mmap_lock", SAMPTRACE_LOCK_RWSEM_WRITE,
		    STACK(kernel("vm_mmap_pgoff"), entry), 5, is_new ? 10 : 1, 2 * NS_PER_MS);
	lock_events("rq_lock", SAMPTRACE_LOCK_SPINLOCK,
		    STACK(kernel("try_to_wake_up"), kernel("futex_wake"), entry), 20, 8, 10000);
	lock_events("console_sem", SAMPTRACE_LOCK_SEMAPHORE, STACK(kernel("console_lock"), entry),
		    0, !is_new, NS_PER_MS);
	call_events("vfs_read", STACK(user("grow_buffer", "buffer.c", 12), start));
	call_events("vfs_read", STACK(user("grow_buffer", "buffer.c", 30), start));
	become(200, "indexer", "/user.slice");
	call_events("vfs_write",
		    STACK(user("search::Index<std::string>::rebuild(int, bool)", "index.cc", 5),
			  start));
}

static void awkward_events(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(awkward_names); i++) {
		const char *name = awkward_names[i];
		uint32_t stack = STACK(user(name, name, 1), kernel("outer"));

		become(100 + i, name, name);
		lock_events(name, SAMPTRACE_LOCK_MUTEX, stack, 1, 1, NS_PER_MS);
		call_events(name, stack);
	}
	emit(1, STACK(kernel("stuck")),
	     (struct event){ .kind = EVENT_LOCK_WAITING,
			     .name = string_id("stuck_lock"),
			     .duration = 3 * NS_PER_SECOND });
}

static void crowd_step(size_t step)
{
	become(100, "server", "/");
	for (size_t i = 3 * step; i < 3 * step + 3; i++) {
		g_autofree char *name = g_strdup_printf("lock_%zu", i);

		lock_events(name, SAMPTRACE_LOCK_MUTEX, STACK(kernel("caller")), 1, 2,
			    NS_PER_MS + 1000 * i);
	}
}

static void wait_until(uint64_t end, uint64_t length, uint32_t caller, struct event event)
{
	event.kind = EVENT_SWITCH;
	event.time = now + end * NS_PER_MS;
	event.duration = length * NS_PER_MS;
	event.queued = NS_PER_MS;
	event.flags |= SWITCH_SPLIT;
	event.weight = event.stack_weight = 1;
	event.task = task;
	event.caller = caller;
	event.stack = STACK(kernel("schedule"), caller);
	recording_write(writer, &event);
}

/* Twice, a worker waits for a mutex, whose holder waits for a pipe, whose writer waits for the disk. */
static void stall_step(size_t step)
{
	uint32_t before;

	if (step % (STEPS / 2) != STEPS / 4)
		return;
	become(300, "logd", "/");
	wait_until(
		1, 305, user("rotate", "logd.c", 130),
		(struct event){ .subtype = SAMPTRACE_CAUSE_DISK, .syscall = string_id("fsync") });
	before = task;
	become(200, awkward_names[3], "/");
	wait_until(3, 309, user("send_batch", "log.c", 41),
		   (struct event){ .subtype = SAMPTRACE_CAUSE_PIPE, .other_task = before });
	before = task;
	become(100, "shop", "/");
	wait_until(5, 312, user("add_item", "cart.c", 88),
		   (struct event){ .subtype = SAMPTRACE_CAUSE_FUTEX,
				   .flags = (FUTEX_MUTEX + 1) << SWITCH_FUTEX_SHIFT,
				   .name = string_id("cart_lock"),
				   .other_task = before });
	emit(1, STACK(user("main", "main.c", 7)),
	     (struct event){ .kind = EVENT_SYSCALL,
			     .weight = 1,
			     .duration = NS_PER_MS,
			     .syscall = string_id("read") });
	emit(1, STACK(user("main", "main.c", 7)),
	     (struct event){ .kind = EVENT_ONCPU, .weight = 12, .duration = NS_PER_MS });
}

/* Each step is 0.4 s, and has its events 0.25 s in. */
static void phase_step(size_t step)
{
	uint32_t entry = kernel("do_syscall_64");

	now = (4 * step + 2) * STEP_NS + STEP_NS / 2;
	become(100, "server", "/");
	lock_events(step < STEPS / 2 ? "early_lock" : "late_lock", SAMPTRACE_LOCK_MUTEX,
		    STACK(kernel(step < STEPS / 2 ? "start_up" : "serve"), entry), 1, 2,
		    (step < STEPS / 2 ? 10 : 20) * NS_PER_MS);
	lock_events("steady_lock", SAMPTRACE_LOCK_SPINLOCK,
		    STACK(kernel(step % 2 ? "tick" : "tock"), entry), 3, 1, NS_PER_MS);
	if (step == STEPS / 2)
		lock_events("late_lock", SAMPTRACE_LOCK_MUTEX,
			    STACK(kernel("rare_path"), kernel("serve"), entry), 0, 1, NS_PER_MS);
	if (step == STEPS - 1)
		wait_until(0, 30000, user("flush", "log.c", 9),
			   (struct event){ .subtype = SAMPTRACE_CAUSE_DISK });
	become(50, "samptrace-ctl", "/");
	lock_events("samptrace:st_control_lock", SAMPTRACE_LOCK_MUTEX, STACK(kernel("run_command")),
		    1, 1, 90 * NS_PER_MS);
}

static void heap_step(size_t step)
{
	static const uint32_t kinds[] = { EVENT_MALLOC, EVENT_KMALLOC };

	become(100, "server", "/");
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		emit(1, STACK(user("leak", "cache.c", 3)),
		     (struct event){ .kind = kinds[i],
				     .weight = 1,
				     .stack_weight = 1,
				     .flags = SAMPTRACE_BLOCK_FOLLOWED,
				     .size = 1024,
				     .address = 1024 * (step + 1) });
}

static void write_events(const char *kind, struct run *run)
{
	bool is_new = g_str_equal(kind, "new");
	size_t steps = is_new ? STEPS / 2 : STEPS;

	for (size_t step = 0; step < steps; step++) {
		now = step * STEP_NS + STEP_NS / 2;
		if (g_str_equal(kind, "crowd"))
			crowd_step(step);
		else if (g_str_equal(kind, "heap"))
			heap_step(step);
		else if (g_str_equal(kind, "phases"))
			phase_step(step);
		else if (g_str_equal(kind, "stall"))
			stall_step(step);
		else if (!g_str_equal(kind, "awkward"))
			usual_step(is_new);
		else if (step == STEPS / 2)
			awkward_events();
	}
	run->duration = steps * STEP_NS * (g_str_equal(kind, "phases") ? 4 : 1);
}

static uint64_t probes_of(const char *kind)
{
	uint64_t of_memory = BIT(SAMPTRACE_PROBE_FAULT) | BIT(SAMPTRACE_PROBE_KMALLOC);
	uint64_t all = ~(BIT(SAMPTRACE_PROBE_HOLD) | of_memory);

	if (g_str_equal(kind, "heap"))
		return of_memory | BIT(SAMPTRACE_PROBE_MALLOC);
	return g_str_equal(kind, "stall") ? all :
					    all & (~CHAIN_PROBES | BIT(SAMPTRACE_PROBE_SWITCH));
}

int main(int argc, char **argv)
{
	struct run run = { "example", "6.12.0", SAMPTRACE_VERSION, .started = 1700000000,
			   .cpus = 2 };
	g_autoptr(GError) error = NULL;

	if (argc != 3) {
		fprintf(stderr,
			"usage: make-example old|new|awkward|crowd|stall|phases|heap FILE\n");
		return 2;
	}
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		if (probes_of(argv[1]) & BIT(id))
			run.probes[id] = (struct run_probe){ RATE, RATE };
	}
	run_add_target(&run, &target);
	if (g_str_equal(argv[1], "awkward")) {
		run.host = run.kernel = run.scope =
			g_strjoinv(" ", (char *[]){ (char *)awkward_names[3],
						    (char *)awkward_names[5], NULL });
		run_warn(&run, "%s %s %s", awkward_names[4], awkward_names[2], run.host);
		run.produced = 1000;
		run.dropped = 7;
		run.missed = 2;
	}
	writer = recording_create(argv[2], true, &error);
	if (writer && recording_checkpoint(writer, &run, &error)) {
		write_events(argv[1], &run);
		if (recording_finish(writer, &run, &error))
			return 0;
	}
	fprintf(stderr, "make-example: %s\n", error->message);
	return 1;
}
