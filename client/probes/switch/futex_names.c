// SPDX-License-Identifier: GPL-2.0
/* A futex is only a word. What kind of lock it is part of shows in the code that waits for it. */
#include <linux/futex.h>
#include <string.h>

#include "probes/switch/switch.h"
#include "unwind/stacks.h"

#define FRAMES_SEARCHED 10
#define FUTEX_LOCK_PI2_NUMBER 13 /* older headers lack it */

/* glibc's locks hold this while they have waiters. */
#define CONTENDED 2

/* A lock's futexes lie within this many bytes of its start. */
#define LARGEST_LOCK 64

const char *const futex_type_names[FUTEX_TYPES] = { "other",   "mutex",	    "rwlock",
						    "condvar", "semaphore", "join" };

struct sign {
	const char *part; /* of a function's name */
	enum futex_type type;
};

/* These build a lock out of another kind, and so come first. */
static const struct sign outer_signs[] = {
	{ "ObjectMonitor::EnterI", FUTEX_MUTEX },
	{ "ObjectMonitor::ReenterI", FUTEX_MUTEX },
	{ "ObjectMonitor::enter", FUTEX_MUTEX },
	{ "ReentrantLock", FUTEX_MUTEX },
	{ "ReentrantReadWriteLock", FUTEX_RWLOCK },
	{ "absl::Mutex::Lock", FUTEX_MUTEX },
	/* The JVM's own threads wait for work on these. */
	{ "PosixSemaphore::wait", FUTEX_CONDVAR },
	{},
};

static const struct sign signs[] = {
	{ "pthread_mutex_", FUTEX_MUTEX },
	{ "lll_lock_wait", FUTEX_MUTEX },
	{ "pthread_rwlock_", FUTEX_RWLOCK },
	{ "pthread_cond_", FUTEX_CONDVAR },
	{ "pthread_barrier_", FUTEX_OTHER },
	{ "sem_wait", FUTEX_SEMAPHORE },
	{ "sem_timedwait", FUTEX_SEMAPHORE },
	{ "sem_clockwait", FUTEX_SEMAPHORE },
	{ "pthread_join", FUTEX_JOIN },
	{ "pthread_timedjoin", FUTEX_JOIN },
	{ "pthread_clockjoin", FUTEX_JOIN },
	{ "std::thread::join", FUTEX_JOIN },
	/* Rust, with parking_lot */
	{ "Mutex::lock", FUTEX_MUTEX },
	{ "RwLock::", FUTEX_RWLOCK },
	{ "Condvar::wait", FUTEX_CONDVAR },
	{ "thread::park", FUTEX_CONDVAR },
	{ "Parker::park", FUTEX_CONDVAR },
	/* Go */
	{ "runtime.lock2", FUTEX_MUTEX },
	{ "runtime.notesleep", FUTEX_CONDVAR },
	{ "runtime.notetsleep", FUTEX_CONDVAR },
	/* GLib */
	{ "g_mutex_lock", FUTEX_MUTEX },
	{ "g_cond_wait", FUTEX_CONDVAR },
	{},
};

static size_t user_frames(uint32_t stack, const uint32_t **frames)
{
	size_t count;

	*frames = stack_get(stack, &count);
	for (; count && (frame_get(**frames)->flags & FRAME_KERNEL); count--)
		++*frames;
	return MIN(count, FRAMES_SEARCHED);
}

static const struct sign *find_sign(uint32_t stack, const struct sign *list)
{
	const uint32_t *frames;
	size_t count = user_frames(stack, &frames);

	for (size_t i = 0; i < count; i++) {
		const char *function = string_get(frame_get(frames[i])->function) ?: "";

		for (const struct sign *sign = list; sign->part; sign++) {
			if (strstr(function, sign->part))
				return sign;
		}
	}
	return NULL;
}

/* Other code gets to the kernel through libc's syscall(). */
bool futex_is_glibcs(uint32_t stack)
{
	const uint32_t *frames;
	const struct frame *frame = user_frames(stack, &frames) ? frame_get(*frames) : NULL;
	const char *object = frame ? string_get(frame->object) ?: "" : "";

	return (g_str_has_prefix(object, "libc.so.6") || g_str_has_prefix(object, "libc-2.") ||
		g_str_has_prefix(object, "libpthread")) &&
	       g_strcmp0(string_get(frame->function), "syscall");
}

struct reading {
	const struct sign *outer, *inner;
	bool is_done, is_glibcs;
};

static const struct reading *read_stack(uint32_t stack)
{
	static uint32_t generation;
	static GArray *readings;
	struct reading *reading;

	readings = readings ?: g_array_new(FALSE, TRUE, sizeof(struct reading));
	if (generation != names_generation())
		g_array_set_size(readings, 0);
	generation = names_generation();
	g_array_set_size(readings, MAX(readings->len, stack + 1));
	reading = &g_array_index(readings, struct reading, stack);
	if (!reading->is_done)
		*reading = (struct reading){ find_sign(stack, outer_signs), find_sign(stack, signs),
					     true, futex_is_glibcs(stack) };
	return reading;
}

/* Several of its functions jump to a helper, which has no name in a stripped libc. */
static enum futex_type by_glibcs_habits(const struct samptrace_futex *futex)
{
	if (futex->value == CONTENDED || (futex->value & FUTEX_WAITERS))
		return FUTEX_MUTEX;
	if (futex->operation != FUTEX_WAIT_BITSET)
		return FUTEX_OTHER;
	return futex->value ? FUTEX_JOIN : FUTEX_SEMAPHORE;
}

enum futex_type futex_classify(uint32_t stack, const struct samptrace_futex *futex)
{
	const struct reading *reading = read_stack(stack);
	bool is_known = futex && futex->operation != SAMPTRACE_FUTEX_OTHER;

	if (reading->outer)
		return reading->outer->type;
	if (is_known &&
	    (futex->operation == FUTEX_LOCK_PI || futex->operation == FUTEX_LOCK_PI2_NUMBER))
		return FUTEX_MUTEX;
	/* A condition variable's wait ends by taking its mutex again. */
	if (is_known && reading->is_glibcs && futex->operation == FUTEX_WAIT &&
	    futex->value == CONTENDED && (!reading->inner || reading->inner->type == FUTEX_CONDVAR))
		return FUTEX_MUTEX;
	if (reading->inner)
		return reading->inner->type;
	return is_known && reading->is_glibcs ? by_glibcs_habits(futex) : FUTEX_OTHER;
}

bool futex_is_pthread_mutex(uint32_t stack, const struct samptrace_futex *futex)
{
	const uint32_t *frames;
	size_t count = user_frames(stack, &frames);

	if (read_stack(stack)->outer || futex_classify(stack, futex) != FUTEX_MUTEX)
		return false;
	for (size_t i = 0; i < count; i++) {
		if (strstr(string_get(frame_get(frames[i])->function) ?: "",
			   "lll_lock_wait_private"))
			return false;
	}
	return true;
}

enum futex_type futex_type_of(const struct event *event)
{
	uint32_t stored = event->flags >> SWITCH_FUTEX_SHIFT;

	return stored && stored <= FUTEX_TYPES ? stored - 1 : futex_classify(event->stack, NULL);
}

static uint32_t variable_name(const struct user_variable *variable)
{
	g_autofree char *name = NULL;

	if (variable->size && variable->size <= LARGEST_LOCK)
		return variable->name;
	name = g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", string_get(variable->name),
			       variable->offset);
	return string_id(name);
}

void futex_describe(struct resolver *resolver, const struct samptrace_switch_event *record,
		    struct event *event)
{
	enum futex_type type = futex_classify(event->stack, &record->futex);
	uint64_t address = record->futex.address;
	struct user_variable variable;

	event->flags |= (type + 1) << SWITCH_FUTEX_SHIFT;
	if (!address ||
	    !(resolver->run->probes[SAMPTRACE_PROBE_FUTEX].max_rate || is_unfinished(event)))
		return;
	/* These have two futexes side by side. A glibc rwlock starts 8 bytes before them. */
	if (type == FUTEX_RWLOCK || type == FUTEX_CONDVAR)
		address -=
			address % 8 + (type == FUTEX_RWLOCK && futex_is_glibcs(event->stack)) * 8;
	event->address = address;
	if (resolver->user && user_variable_at(resolver->user, record->timed.task.pid,
					       record->timed.header.time, address, &variable))
		event->name = variable_name(&variable);
}

/* Its address changes from run to run, and the code that waits for it does not. */
uint32_t futex_name_of(const struct event *event)
{
	const struct frame *caller = frame_get(event->caller);
	g_autofree char *label = NULL;

	if (event->name)
		return event->name;
	label = g_strconcat("lock@",
			    caller->function && !(caller->flags & FRAME_KERNEL) ?
				    string_get(caller->function) :
				    "[unknown]",
			    NULL);
	return string_id(label);
}

bool is_idle_switch(const struct event *event)
{
	switch (event->subtype) {
	case SAMPTRACE_CAUSE_POLL:
	case SAMPTRACE_CAUSE_SLEEP:
	case SAMPTRACE_CAUSE_IDLE:
	case SAMPTRACE_CAUSE_SIGNAL:
	case SAMPTRACE_CAUSE_CHILD:
	case SAMPTRACE_CAUSE_IO_URING:
		return true;
	case SAMPTRACE_CAUSE_PIPE:
		return g_str_has_prefix(string_get(event->syscall) ?: "", "accept");
	case SAMPTRACE_CAUSE_FUTEX:
		return BIT(futex_type_of(event)) & (BIT(FUTEX_CONDVAR) | BIT(FUTEX_JOIN));
	default:
		return false;
	}
}
