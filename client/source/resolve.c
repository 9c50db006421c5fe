// SPDX-License-Identifier: GPL-2.0
#include "source/resolve.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "arch/arch.h"
#include "targets/cgroup_names.h"
#include "targets/cgroups.h"
#include "unwind/stacks.h"

#define ROOT_CGROUP 1
#define RECENT_TASKS 8192

struct recent_task {
	struct samptrace_task task;
	uint64_t id;
};

static const struct decoder *decoders[UINT8_MAX + 1];

void decoder_register(const struct decoder *decoder)
{
	if (decoders[decoder->type] && decoders[decoder->type] != decoder)
		g_error("two probes decode records of type %u", decoder->type);
	decoders[decoder->type] = decoder;
}

static bool kernel_hides_addresses(void)
{
	g_autofree char *setting = NULL;

	return g_file_get_contents("/proc/sys/kernel/kptr_restrict", &setting, NULL, NULL) &&
	       *setting == '2';
}

static GHashTable *cgroups_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

struct resolver *resolver_new(struct module *module, struct run *run, uint32_t user_stack_size)
{
	struct resolver *resolver = g_new0(struct resolver, 1);

	resolver->run = run;
	resolver->cgroups = cgroups_new();
	resolver->older_cgroups = cgroups_new();
	resolver->kernel = kernel_names_new(module, run);
	resolver->secret = (uint64_t)g_random_int() << 32 | g_random_int();
	resolver->hides_addresses = kernel_hides_addresses();
	if (resolver->hides_addresses)
		run_warn(
			run,
			"kernel.kptr_restrict is 2, so lock addresses are disguised; set it to 1 for real ones");
	resolver->user_stack_size = user_stack_size;
	if (user_stack_size)
		resolver->user = user_stacks_open(run);
	return resolver;
}

static void clear_numbers(struct resolver *resolver)
{
	for (size_t type = 0; type < G_N_ELEMENTS(decoders); type++) {
		if (decoders[type] && decoders[type]->forget)
			decoders[type]->forget();
	}
	interner_clear(&resolver->user_callers);
	interner_clear(&resolver->syscalls);
	interner_clear(&resolver->joined_stacks);
	interner_clear(&resolver->tasks);
	g_clear_pointer(&resolver->recent_tasks, g_free);
	interner_clear(&resolver->cgroup_names);
}

void resolver_finish(struct resolver *resolver)
{
	for (size_t type = 0; type < G_N_ELEMENTS(decoders); type++) {
		if (decoders[type] && decoders[type]->finish)
			decoders[type]->finish(resolver);
	}
}

void resolver_free(struct resolver *resolver)
{
	clear_numbers(resolver);
	kernel_names_free(resolver->kernel);
	g_clear_pointer(&resolver->user, user_stacks_close);
	g_clear_pointer(&resolver->targets, g_hash_table_unref);
	g_hash_table_unref(resolver->cgroups);
	g_hash_table_unref(resolver->older_cgroups);
	g_free(resolver);
}

/* A cgroup that has just gone may still have records on their way, so its path stays one more round. */
void resolver_forget_names(struct resolver *resolver)
{
	clear_numbers(resolver);
	kernel_names_forget_numbers(resolver->kernel);
	if (resolver->user)
		user_stacks_forget_names(resolver->user);
	g_hash_table_unref(resolver->older_cgroups);
	resolver->older_cgroups = resolver->cgroups;
	resolver->cgroups = cgroups_new();
	resolver_note_cgroups(resolver);
}

uint64_t disguise(const struct resolver *resolver, uint64_t address)
{
	return XXH3_64bits_withSeed(&address, sizeof(address), resolver->secret) >> 16;
}

static void note_cgroup(void *context, uint64_t id, const char *path)
{
	struct resolver *resolver = context;

	g_hash_table_insert(resolver->cgroups, GSIZE_TO_POINTER(id), g_strdup(path));
}

void resolver_note_cgroups(struct resolver *resolver)
{
	cgroups_list(note_cgroup, resolver);
}

/* In a cgroup namespace, the module's path is not ours, so a watch takes that only for one that has gone. */
static void note_new_cgroup(struct resolver *resolver, const struct samptrace_cgroup *record)
{
	g_autofree char *path = resolver->start ? cgroup_path(record->id) : NULL;

	note_cgroup(resolver, record->id, path ?: record->path);
}

static const char *path_of_cgroup(struct resolver *resolver, uint64_t id)
{
	const char *known = g_hash_table_lookup(resolver->cgroups, GSIZE_TO_POINTER(id));
	char *path;

	if (known)
		return known;
	path = g_strdup(g_hash_table_lookup(resolver->older_cgroups, GSIZE_TO_POINTER(id))) ?:
		       cgroup_path(id)							    ?:
		       id == ROOT_CGROUP ? g_strdup("/") :
					   g_strdup_printf("cgroup:%" PRIu64, id);
	g_hash_table_insert(resolver->cgroups, GSIZE_TO_POINTER(id), path);
	return path;
}

void set_cgroup(struct resolver *resolver, uint64_t id, struct task *task)
{
	struct interned *name;
	bool is_new;

	/* A kernel without cgroups gives 0. */
	if (!id)
		return;
	task->cgroup = string_id(path_of_cgroup(resolver, id));
	resolver->cgroup_names.value_size = sizeof(uint64_t);
	name = intern(&resolver->cgroup_names, &task->cgroup, sizeof(task->cgroup), &is_new);
	if (is_new) {
		g_autofree char *text = cgroup_name("", string_get(task->cgroup));

		*name->value = string_id(text);
	}
	task->cgroup_name = *name->value;
}

static uint32_t name_task(struct resolver *resolver, const struct samptrace_task *task)
{
	struct task named = {
		.pid = task->pid,
		.tid = task->tid,
		.comm = string_id_len(task->comm, sizeof(task->comm)),
		.process_comm = string_id_len(task->process_comm, sizeof(task->process_comm)),
	};

	set_cgroup(resolver, task->cgroup, &named);
	return task_id(&named);
}

uint32_t task_of(struct resolver *resolver, const struct samptrace_task *task)
{
	struct recent_task *recent;
	uint64_t *known;

	resolver->recent_tasks = resolver->recent_tasks ?: g_new0(struct recent_task, RECENT_TASKS);
	recent = &resolver->recent_tasks[task->tid % RECENT_TASKS];
	if (recent->id && !memcmp(&recent->task, task, sizeof(*task)))
		return recent->id;
	known = interner_memo(&resolver->tasks, task, sizeof(*task));
	if (!*known)
		*known = name_task(resolver, task);
	*recent = (struct recent_task){ *task, *known };
	return *known;
}

uint32_t syscall_of(struct resolver *resolver, uint32_t syscall)
{
	uint64_t *known = interner_memo(&resolver->syscalls, &syscall, sizeof(syscall));

	if (!*known && syscall != SAMPTRACE_NO_SYSCALL) {
		g_autofree char *name = arch_syscall_name(arch_native(), syscall);

		*known = string_id(name);
	}
	return *known;
}

uint32_t kernel_stack_of(struct resolver *resolver, const struct samptrace_header *record)
{
	return kernel_stack(resolver->kernel,
			    (const void *)((const char *)record + record->fixed_size),
			    record->frames);
}

uint32_t join_stacks(struct resolver *resolver, uint32_t kernel, uint32_t skipped, uint32_t user)
{
	uint64_t *known =
		interner_memo(&resolver->joined_stacks, (uint32_t[]){ kernel, skipped, user },
			      3 * sizeof(uint32_t));
	g_autoptr(GArray) all = NULL;
	const uint32_t *frames;
	size_t count;

	if (*known > 0)
		return *known;
	all = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	frames = stack_get(kernel, &count);
	if (count > skipped)
		g_array_append_vals(all, frames + skipped, count - skipped);
	frames = stack_get(user, &count);
	g_array_append_vals(all, frames, count);
	*known = stack_id((const uint32_t *)all->data, all->len);
	return *known;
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
	resolver->run->stacks_shed = true;
	run_warn(
		resolver->run,
		"some user stacks were left out to keep the counts whole; give a larger --buffer or --rate");
	return stack_id(&(uint32_t){ marker_frame_id("[not captured]") }, 1);
}

void set_sample(struct resolver *resolver, const struct samptrace_header *record,
		const struct samptrace_task *task, uint32_t weight, struct event *event)
{
	uint64_t *caller;

	event->task = task_of(resolver, task);
	event->weight = event->stack_weight = weight;
	event->stack = user_stack_of(resolver, record, task->pid);
	caller = interner_memo(&resolver->user_callers, &event->stack, sizeof(event->stack));
	if (!*caller)
		*caller = user_caller(event->stack);
	event->caller = *caller;
}

void set_process(const struct samptrace_process_key *key, uint64_t pid, struct event *event)
{
	struct task task = { .pid = pid };

	task.process_comm = key->overflow ? string_id(OVERFLOW_NAME) :
					    string_id_len(key->comm, sizeof(key->comm));
	event->flags = key->overflow ? EVENT_OVERFLOW : 0;
	event->task = task_id(&task);
}

uint64_t record_probes(const struct samptrace_header *record)
{
	return decoders[record->type] ? event_kinds[decoders[record->type]->kind].probes : 0;
}

bool resolve(struct resolver *resolver, const struct samptrace_header *record, struct event *event)
{
	const struct decoder *decoder = decoders[record->type];

	*event = (struct event){
		.kind = decoder ? decoder->kind : 0,
		.time = MAX(record->time, resolver->start) - resolver->start,
		.cpu = record->cpu,
	};
	if (record->type == SAMPTRACE_RECORD_MODULE_GONE)
		kernel_names_forget(resolver->kernel);
	else if (record->type == SAMPTRACE_RECORD_CGROUP)
		note_new_cgroup(resolver, (const void *)record);
	else if (decoder)
		decoder->decode(resolver, record, event);
	if (record->flags & SAMPTRACE_RECORD_SNAPSHOT)
		event->flags |= EVENT_SNAPSHOT;
	return event->kind;
}
