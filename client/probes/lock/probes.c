// SPDX-License-Identifier: GPL-2.0
/* One probe for each kind of lock, one for the waits of them all, and one for their holds. */
#include "probes/lock/holders.h"

#define LOWEST_KERNEL_ADDRESS (1ULL << 63)

static const char *const type_names[SAMPTRACE_LOCK_TYPES] = {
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
	[SAMPTRACE_LOCK_SOCKET] = "socket",
	[SAMPTRACE_LOCK_PAGE] = "page",
	[SAMPTRACE_LOCK_BIT] = "bit",
	[SAMPTRACE_LOCK_VMA] = "vma",
	[SAMPTRACE_LOCK_RQSPINLOCK] = "rqspinlock",
};

static const struct name_group type_groups[] = {
	{ "rwlock", BIT(SAMPTRACE_LOCK_RWLOCK_READ) | BIT(SAMPTRACE_LOCK_RWLOCK_WRITE) },
	{ "rwsem", BIT(SAMPTRACE_LOCK_RWSEM_READ) | BIT(SAMPTRACE_LOCK_RWSEM_WRITE) },
	{ "pcpu-sem", BIT(SAMPTRACE_LOCK_PCPU_SEM_READ) | BIT(SAMPTRACE_LOCK_PCPU_SEM_WRITE) },
	{},
};

static const struct name_set types = { "lock type", type_names, SAMPTRACE_LOCK_TYPES, type_groups };

/* A wait's parts shrink with it: the one of the holders that follow, and each of their events. */
static void clip_wait(struct event *event, uint64_t most)
{
	static double kept;
	uint64_t before = event->duration;

	if (event->kind == EVENT_LOCK_WAIT)
		kept = before > most ? (double)most / (double)before : 1;
	if (kept == 1)
		return;
	event->duration = event->kind == EVENT_LOCK_WAIT ? most : (uint64_t)((double)before * kept);
	event->size = (uint64_t)((double)event->size * kept);
	event->spun -= MIN(event->spun, before - event->duration);
}

static const struct event_kind kinds[] = {
	{ EVENT_LOCK_SAMPLE, SUBTYPES(type_names), &types },
	{ EVENT_LOCK_WAIT, SUBTYPES(type_names), &types, .stall_from = 1, .clip = clip_wait },
	{ EVENT_LOCK_WAITING, SUBTYPES(type_names), &types, .span = SPAN_OPEN, .stall_from = 1 },
	{ EVENT_LOCK_HOLD, SUBTYPES(type_names), &types },
	{ EVENT_LOCK_BLAME, SUBTYPES(type_names), &types, .clip = clip_wait },
	{ EVENT_RUN_TIME, .span = SPAN_RUN },
	{},
};

/* What a watch has seen so far. Run times are as it began, by tid and time of birth. */
static struct holders holders;
static struct interner run_times;

static void forget(void)
{
	holders_clear(&holders);
	interner_clear(&run_times);
}

static uint64_t lock_address(const struct resolver *resolver, uint64_t address)
{
	return address && resolver->hides_addresses ? disguise(resolver, address) : address;
}

static void set_lock(struct resolver *resolver, const struct samptrace_lock_key *key,
		     uint64_t address, struct event *event)
{
	event->subtype = key->type;
	event->name = kernel_lock(resolver->kernel, key);
	if (key->home != SAMPTRACE_HOME_OVERFLOW)
		event->caller = kernel_frame(resolver->kernel, key->caller);
	else
		event->caller = marker_frame_id(OVERFLOW_NAME);
	event->address = lock_address(resolver, address);
}

/* A struct samptrace_hold_total starts the same way. */
static void decode_total(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_lock_total *total = record;
	uint64_t address = total->address;

	/* The lock of a module that has gone keeps its name, but has no address. */
	if (total->key.home == SAMPTRACE_HOME_STATIC && total->key.id >= LOWEST_KERNEL_ADDRESS)
		address = total->key.id;
	set_lock(resolver, &total->key, address, event);
	if (total->key.home == SAMPTRACE_HOME_OVERFLOW)
		event->flags = EVENT_OVERFLOW;
}

static void decode_lock(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_lock_event *lock = record;

	set_lock(resolver, &lock->key, lock->address, event);
	event->task = task_of(resolver, &lock->task);
	/* A wait in progress is shown with its whole age. */
	event->duration = event->kind == EVENT_LOCK_WAITING ? lock->duration :
							      MIN(lock->duration, event->time);
	event->weight = lock->weight;
	event->stack_weight = lock->stack_weight;
	event->flags = lock->flags;
	event->stack = kernel_stack_of(resolver, record);
}

/* It makes an event for each holder, and delivers those itself. */
static void decode_wait(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_wait_event *wait = record;

	decode_lock(resolver, record, event);
	/* What was cut off at the start of the run came first, and so did the spinning. */
	if (wait->lock.header.fixed_size >= sizeof(*wait))
		event->spun = wait->spun - MIN(wait->spun, wait->lock.duration - event->duration);
	holders_charge(&holders, event, &resolver->sink);
	event->kind = 0;
}

/* An interrupt's lock is no doing of the task that it happened to interrupt. */
static void set_holder(struct resolver *resolver, const struct samptrace_lock_event *lock,
		       struct event *event)
{
	if (lock->flags & SAMPTRACE_LOCK_IN_INTERRUPT)
		event->other_task = task_id(&(struct task){ .comm = string_id(INTERRUPT_NAME) });
	else
		event->other_task = task_of(resolver, &lock->task);
	event->other_caller = kernel_frame(resolver->kernel, lock->key.caller);
}

static void decode_hold(struct resolver *resolver, const void *record, struct event *event)
{
	decode_lock(resolver, record, event);
	set_holder(resolver, record, event);
}

static void decode_release(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_lock_event *lock = record;

	event->subtype = lock->key.type;
	event->address = lock_address(resolver, lock->address);
	set_holder(resolver, lock, event);
	holders_note_release(&holders, event);
}

/* Makes no event for a thread whose starting point is unknown, or that did not run. */
static void decode_run_time(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_run_time *thread = record;
	uint64_t key[] = { thread->task.tid, thread->born };
	struct interned *before = interner_find(&run_times, key, sizeof(key));

	if (thread->flags & SAMPTRACE_RUN_TIME_START) {
		*interner_memo(&run_times, key, sizeof(key)) =
			thread->born < resolver->start ? thread->run_time : 0;
		return;
	}
	if ((!before && thread->born < resolver->start) ||
	    (before && *before->value >= thread->run_time))
		return;
	event->kind = EVENT_RUN_TIME;
	event->task = task_of(resolver, &thread->task);
	event->duration = thread->run_time - (before ? *before->value : 0);
	if (before)
		*before->value = thread->run_time;
}

static const struct decoder decoders[] = {
	{ SAMPTRACE_RECORD_LOCK_TOTAL, EVENT_LOCK_WAIT, decode_total },
	{ SAMPTRACE_RECORD_HOLD_TOTAL, EVENT_LOCK_WAIT, decode_total },
	{ SAMPTRACE_RECORD_LOCK_SAMPLE, EVENT_LOCK_SAMPLE, decode_lock },
	{ SAMPTRACE_RECORD_LOCK_WAIT, EVENT_LOCK_WAIT, decode_wait },
	{ SAMPTRACE_RECORD_LOCK_WAITING, EVENT_LOCK_WAITING, decode_lock },
	{ SAMPTRACE_RECORD_LOCK_HOLD, EVENT_LOCK_HOLD, decode_hold },
	{ SAMPTRACE_RECORD_LOCK_RELEASE, 0, decode_release, forget },
	{ SAMPTRACE_RECORD_RUN_TIME, 0, decode_run_time },
	{},
};

#define HELP "acquisitions and waits: all of spinlock, rwlock, mutex and rwsem"

static const char blind_spots[] =
	"Waits only, as their fast paths are not sampled: rtmutex, semaphore, pcpu-sem,\n"
	"socket, page, bit, vma and rqspinlock.\n"
	"Not seen, as they call no function: bit spinlocks, lockref's cmpxchg path, and\n"
	"uncontended arch_spin_lock().\n";

DEFINE_PROBE(spinlock, locks, HELP, .family = "lock", .blind_spots = blind_spots);
DEFINE_PROBE(rwlock, locks, HELP, .family = "lock");
DEFINE_PROBE(mutex, locks, HELP, .family = "lock");
DEFINE_PROBE(rwsem, locks, HELP, .family = "lock");
DEFINE_PROBE(wait, locks, "the waits of lock alone, at no cost to a lock that is free");
/* Holds are taken from the others' samples. */
DEFINE_PROBE(hold, locks, "hold times and holders; on its own, it arms lock too",
	     .needs = SAMPTRACE_LOCK_PROBES);
