// SPDX-License-Identifier: GPL-2.0
#include "source/resolve.h"

#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "model/names.h"
#include "samptrace_version.h"
#include "symbols/cgroups.h"
#include "symbols/kernel.h"
#include "symbols/user_stacks.h"
#include "util/intern.h"

#define LOWEST_KERNEL_ADDRESS (1ULL << 63)

struct resolver {
	struct run *run;
	struct kernel_names *kernel;
	struct user_stacks *user; /* or NULL */
	struct interner tasks, cgroups, user_callers;
	struct interner run_times; /* as the watch began, by tid and time of birth */
	uint64_t start;
	uint64_t secret; /* for addresses that are not to be shown */
	bool hides_addresses;
};

static bool kernel_hides_addresses(void)
{
	g_autofree char *setting = NULL;

	return g_file_get_contents("/proc/sys/kernel/kptr_restrict", &setting, NULL, NULL) &&
	       *setting == '2';
}

struct resolver *resolver_new(struct module *module, struct run *run, bool user_stacks)
{
	struct resolver *resolver = g_new0(struct resolver, 1);

	resolver->run = run;
	resolver->kernel = kernel_names_new(module, run);
	resolver->tasks.value_size = resolver->cgroups.value_size =
		resolver->user_callers.value_size = sizeof(uint64_t);
	resolver->run_times.value_size = sizeof(uint64_t);
	resolver->secret = (uint64_t)g_random_int() << 32 | g_random_int();
	resolver->hides_addresses = kernel_hides_addresses();
	if (resolver->hides_addresses)
		run_warn(
			run,
			"kernel.kptr_restrict is 2, so lock addresses are disguised; set it to 1 for real ones");
	if (user_stacks)
		resolver->user = user_stacks_open(run);
	return resolver;
}

void resolver_free(struct resolver *resolver)
{
	kernel_names_free(resolver->kernel);
	g_clear_pointer(&resolver->user, user_stacks_close);
	interner_clear(&resolver->user_callers);
	interner_clear(&resolver->run_times);
	interner_clear(&resolver->tasks);
	interner_clear(&resolver->cgroups);
	g_free(resolver);
}

void resolver_set_start(struct resolver *resolver, uint64_t start)
{
	resolver->start = start;
}

static uint64_t disguise(const struct resolver *resolver, uint64_t address)
{
	return XXH3_64bits_withSeed(&address, sizeof(address), resolver->secret) >> 16;
}

static uint32_t cgroup_of(struct resolver *resolver, uint64_t id)
{
	bool added;
	struct interned *entry = intern(&resolver->cgroups, &id, sizeof(id), &added);

	if (added) {
		g_autofree char *path = cgroup_path(id);

		*entry->value = string_id(path);
	}
	return *entry->value;
}

static uint32_t task_of(struct resolver *resolver, const struct samptrace_task *task)
{
	bool added;
	struct interned *entry = intern(&resolver->tasks, task, sizeof(*task), &added);

	if (added)
		*entry->value = task_id(&(struct task){
			.pid = task->pid,
			.tid = task->tid,
			.comm = string_id_len(task->comm, sizeof(task->comm)),
			.process_comm =
				string_id_len(task->process_comm, sizeof(task->process_comm)),
			.cgroup = cgroup_of(resolver, task->cgroup),
		});
	return *entry->value;
}

static uint32_t stack_of(struct resolver *resolver, const struct samptrace_header *record)
{
	return kernel_stack(resolver->kernel,
			    (const void *)((const char *)record + record->fixed_size),
			    record->frames);
}

static uint32_t user_stack_of(struct resolver *resolver, const struct samptrace_header *record,
			      uint32_t pid)
{
	size_t offset = record->fixed_size + record->frames * sizeof(uint64_t);
	const struct samptrace_user_stack *stack = (const void *)((const char *)record + offset);

	if (!resolver->user)
		return 0;
	if (record->size >= offset + sizeof(*stack) &&
	    record->size >= offset + sizeof(*stack) + stack->size)
		return user_stack(resolver->user, pid, record->time, stack);
	if (!(record->flags & SAMPTRACE_RECORD_STACK_SHED))
		return 0;
	run_warn(
		resolver->run,
		"some user stacks were left out to keep the counts whole; give a larger --buffer or --rate");
	return stack_id(&(uint32_t){ marker_frame_id("[not captured]") }, 1);
}

static void set_user_caller(struct resolver *resolver, struct event *event)
{
	bool added;
	struct interned *entry =
		intern(&resolver->user_callers, &event->stack, sizeof(event->stack), &added);

	if (added)
		*entry->value = user_caller(event->stack);
	event->caller = *entry->value;
}

static uint64_t lock_address(const struct resolver *resolver, uint64_t address)
{
	return address && resolver->hides_addresses ? disguise(resolver, address) : address;
}

static void name_lock(struct resolver *resolver, const struct samptrace_lock_key *key,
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
static void resolve_lock_total(struct resolver *resolver, const struct samptrace_lock_total *total,
			       struct event *event)
{
	uint64_t address = total->address;

	/* The lock of a module that has gone keeps its name, but has no address. */
	if (total->key.home == SAMPTRACE_HOME_STATIC && total->key.id >= LOWEST_KERNEL_ADDRESS)
		address = total->key.id;
	event->kind = EVENT_LOCK_WAIT;
	name_lock(resolver, &total->key, address, event);
	if (total->key.home == SAMPTRACE_HOME_OVERFLOW)
		event->flags = EVENT_OVERFLOW;
}

static void resolve_map_total(const struct samptrace_map_total *total, struct event *event)
{
	struct task task = { .pid = total->pid };

	task.process_comm = total->key.overflow ?
				    string_id(OVERFLOW_NAME) :
				    string_id_len(total->key.comm, SAMPTRACE_COMM_LEN);
	event->kind = EVENT_MAP;
	event->subtype = total->key.call;
	event->flags = total->key.overflow ? EVENT_OVERFLOW : 0;
	event->task = task_id(&task);
}

static void resolve_lock(struct resolver *resolver, const struct samptrace_lock_event *lock,
			 enum event_kind kind, struct event *event)
{
	event->kind = kind;
	name_lock(resolver, &lock->key, lock->address, event);
	event->task = task_of(resolver, &lock->task);
	/* A wait in progress is shown with its whole age. */
	event->duration =
		kind == EVENT_LOCK_WAITING ? lock->duration : MIN(lock->duration, event->time);
	event->weight = lock->weight;
	event->stack_weight = lock->stack_weight;
	event->flags = lock->flags;
	event->stack = stack_of(resolver, &lock->header);
}

/* An interrupt's lock is no doing of the task that it happened to interrupt. */
static void set_holder(struct resolver *resolver, const struct samptrace_lock_event *lock,
		       struct event *event)
{
	if (lock->flags & SAMPTRACE_LOCK_IN_INTERRUPT)
		event->other_task = task_id(&(struct task){ .comm = string_id("(interrupt)") });
	else
		event->other_task = task_of(resolver, &lock->task);
	event->other_caller = kernel_frame(resolver->kernel, lock->key.caller);
}

static void resolve_release(struct resolver *resolver, const struct samptrace_lock_event *lock,
			    struct event *event)
{
	event->kind = EVENT_LOCK_RELEASE;
	event->address = lock_address(resolver, lock->address);
	set_holder(resolver, lock, event);
}

/* Makes no event for a thread whose starting point is unknown, or that did not run. */
static void resolve_run_time(struct resolver *resolver, const struct samptrace_run_time *thread,
			     struct event *event)
{
	uint64_t key[] = { thread->task.tid, thread->born };
	struct interned *before = interner_find(&resolver->run_times, key, sizeof(key));

	if (thread->flags & SAMPTRACE_RUN_TIME_START) {
		*intern(&resolver->run_times, key, sizeof(key), NULL)->value =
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

static void resolve_malloc(struct resolver *resolver, const struct samptrace_malloc_event *call,
			   struct event *event)
{
	event->kind = EVENT_MALLOC;
	event->subtype = call->function;
	event->task = task_of(resolver, &call->task);
	event->size = call->size;
	event->weight = event->stack_weight = call->weight;
	event->stack = user_stack_of(resolver, &call->header, call->task.pid);
	set_user_caller(resolver, event);
}

static void resolve_map(struct resolver *resolver, const struct samptrace_map_event *map,
			struct event *event)
{
	event->kind = EVENT_MAP;
	event->subtype = map->call;
	event->task = task_of(resolver, &map->task);
	event->space = disguise(resolver, map->space);
	event->address = map->address;
	event->size = map->size;
	event->old_address = map->old_address;
	event->old_size = map->old_size;
	event->duration = MIN(map->duration, event->time);
	event->weight = event->stack_weight = map->weight;
	event->error = map->error;
	event->flags = map->flags;
	event->stack = user_stack_of(resolver, &map->header, map->task.pid);
	set_user_caller(resolver, event);
}

bool resolve(struct resolver *resolver, const struct samptrace_header *record, struct event *event)
{
	const void *body = record;

	*event = (struct event){
		.time = MAX(record->time, resolver->start) - resolver->start,
		.cpu = record->cpu,
	};
	switch (record->type) {
	case SAMPTRACE_RECORD_LOCK_TOTAL:
	case SAMPTRACE_RECORD_HOLD_TOTAL:
		resolve_lock_total(resolver, body, event);
		break;
	case SAMPTRACE_RECORD_MAP_TOTAL:
		resolve_map_total(body, event);
		break;
	case SAMPTRACE_RECORD_LOCK_SAMPLE:
		resolve_lock(resolver, body, EVENT_LOCK_SAMPLE, event);
		break;
	case SAMPTRACE_RECORD_LOCK_WAIT:
		resolve_lock(resolver, body, EVENT_LOCK_WAIT, event);
		break;
	case SAMPTRACE_RECORD_LOCK_WAITING:
		resolve_lock(resolver, body, EVENT_LOCK_WAITING, event);
		break;
	case SAMPTRACE_RECORD_LOCK_HOLD:
		resolve_lock(resolver, body, EVENT_LOCK_HOLD, event);
		set_holder(resolver, body, event);
		break;
	case SAMPTRACE_RECORD_LOCK_RELEASE:
		resolve_release(resolver, body, event);
		break;
	case SAMPTRACE_RECORD_RUN_TIME:
		resolve_run_time(resolver, body, event);
		break;
	case SAMPTRACE_RECORD_MALLOC:
		resolve_malloc(resolver, body, event);
		break;
	case SAMPTRACE_RECORD_MAP:
		resolve_map(resolver, body, event);
		break;
	case SAMPTRACE_RECORD_SPACE_END:
		event->kind = EVENT_SPACE_END;
		event->space =
			disguise(resolver, ((const struct samptrace_space_end *)body)->space);
		break;
	case SAMPTRACE_RECORD_MODULE_GONE:
		kernel_names_forget(resolver->kernel);
		break;
	}
	return event->kind;
}

const struct samptrace_header *next_record(const GByteArray *records, size_t *offset)
{
	const struct samptrace_header *record;
	size_t left = records->len - *offset;

	if (left < sizeof(*record))
		return NULL;
	record = (const void *)(records->data + *offset);
	if (record->size < sizeof(*record) || record->size > left)
		return NULL;
	*offset += record->size;
	return record;
}

void run_describe_host(struct run *run)
{
	struct utsname system;

	uname(&system);
	run->host = g_strdup(system.nodename);
	run->kernel = g_strdup(system.release);
	run->release = g_strdup(SAMPTRACE_VERSION);
	run->started = time(NULL);
	run->cpus = sysconf(_SC_NPROCESSORS_ONLN);
}
