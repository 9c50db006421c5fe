/* SPDX-License-Identifier: GPL-2.0 */
/* From the module's records to events, while the names can still be had. */
#ifndef SOURCE_RESOLVE_H
#define SOURCE_RESOLVE_H

#include "kernel_names/kernel.h"
#include "model/event.h"
#include "model/names.h"
#include "util/intern.h"

/* What turns the numbers in records into names. There is one at a time. */
struct resolver {
	struct run *run;
	struct event_sink sink; /* for a decoder that makes several events of one record */
	uint64_t start; /* event times count from here, and nothing lasts from before it */
	struct kernel_names *kernel;
	struct user_stacks *user; /* or NULL */
	struct interner tasks, cgroup_names, user_callers, syscalls, joined_stacks;
	struct recent_task *recent_tasks; /* by tid, ahead of tasks; or NULL */
	GHashTable *cgroups, *older_cgroups; /* an id -> its path */
	GHashTable *targets; /* see targets.h; or NULL */
	uint64_t secret; /* for addresses that are not to be shown */
	uint32_t user_stack_size;
	bool hides_addresses;
};

/* What a probe says of a type of record. */
struct decoder {
	uint8_t type; /* enum samptrace_record_type */
	uint8_t kind; /* of its event, or 0 if it makes none */
	/*
	 * Fills in @event, which has its kind, its time and its CPU, or takes its kind away to drop
	 * it. Of a row of the totals, the event holds only what the row is keyed by.
	 */
	void (*decode)(struct resolver *resolver, const void *record, struct event *event);
	void (*forget)(void); /* optional: frees what decode() keeps from record to record */
	void (*finish)(struct resolver *resolver); /* optional: after the last record of a watch */
};

/* Aborts if another decoder has the type. Several probes may register the same @decoder. */
void decoder_register(const struct decoder *decoder);

/* With a @user_stack_size it starts to follow what processes map, so make it before the watch. */
struct resolver *resolver_new(struct module *module, struct run *run, uint32_t user_stack_size);
void resolver_finish(struct resolver *resolver);
void resolver_free(struct resolver *resolver);

/* Learns the names of the cgroups that there are, which may be gone before their events are read. */
void resolver_note_cgroups(struct resolver *resolver);

/*
 * For names_forget(), after user_stacks_settle(). It also drops what it knows of tasks, cgroups
 * and binaries that are long gone.
 */
void resolver_forget_names(struct resolver *resolver);

/* The probes that make events of such a record. */
uint64_t record_probes(const struct samptrace_header *record);
/* Returns false for a record that makes no event. */
bool resolve(struct resolver *resolver, const struct samptrace_header *record, struct event *event);

/* The rest is for decoders. These four return the numbers of names.h. */
uint32_t task_of(struct resolver *resolver, const struct samptrace_task *task);
uint32_t syscall_of(struct resolver *resolver, uint32_t syscall);
uint32_t kernel_stack_of(struct resolver *resolver, const struct samptrace_header *record);
/* @kernel without its @skipped innermost frames, and then @user. */
uint32_t join_stacks(struct resolver *resolver, uint32_t kernel, uint32_t skipped, uint32_t user);

/* Sets the task and the weights of a sample, and its user stack and caller if it has them. */
void set_sample(struct resolver *resolver, const struct samptrace_header *record,
		const struct samptrace_task *task, uint32_t weight, struct event *event);
/* Gives @task the cgroup that has @id. */
void set_cgroup(struct resolver *resolver, uint64_t id, struct task *task);
/* Sets the task of a row of the totals. */
void set_process(const struct samptrace_process_key *key, uint64_t pid, struct event *event);
/* A number that stands for a kernel address without giving it away. */
uint64_t disguise(const struct resolver *resolver, uint64_t address);

#endif
