/* SPDX-License-Identifier: GPL-2.0 */
/* The module's commands, in plain structures. A connection is for one thread at a time. */
#ifndef TRANSPORT_MODULE_H
#define TRANSPORT_MODULE_H

#include <stdint.h>

#include "samptrace_netlink.h"
#include "samptrace_record.h"
#include "util/error.h"

#define MAX_HOOKS 32
#define MAX_UNSEEN (2 * MAX_HOOKS)
#define MAX_SYMBOL 512

struct hook_status {
	char name[SAMPTRACE_MAX_FUNCTION_NAME + 1];
	enum samptrace_method method;
};

/* What a probe did not see, in the module's words. Here and below, the strings are interned. */
struct unseen {
	unsigned int count;
	const char *texts[MAX_UNSEEN];
};

struct probe_status {
	uint32_t rate, current_rate, min_rate, max_rate;
	uint32_t guard_rate, watch_guard_rate;
	uint64_t duration, events, missed;
	unsigned int hook_count;
	struct hook_status hooks[MAX_HOOKS];
	const char *obstacle; /* why this kernel cannot have the probe, or NULL */
	uint32_t unsampled; /* the totals have waits that only the wait probe saw */
	const char *waits_only; /* why it takes no samples on this kernel, or NULL */
	struct unseen unseen, watch_unseen;
};

struct watch_status {
	uint32_t pid, rate;
	uint64_t probes;
	uint64_t start, end, produced, dropped, missed;
};

struct module_status {
	char release[32];
	uint64_t time, reset_time, duration;
	struct probe_status probes[SAMPTRACE_PROBES];
	struct watch_status watch; /* this process's, or else the oldest; zeroed if there is none */
	unsigned int watch_count;
	struct watch_status watches[SAMPTRACE_MAX_WATCHES];
};

/* The sets of those that add to the totals, and of those that have an obstacle. */
uint64_t armed_probes(const struct module_status *status);
uint64_t blocked_probes(const struct module_status *status);

struct allocator {
	int fd;
	uint64_t offset;
	enum samptrace_allocator function;
	uint32_t length;
	bool tells_result;
};

/* Zeroes and NULLs leave the module's defaults. */
struct watch_request {
	uint64_t probes;
	uint32_t rate;
	uint32_t buffer_size, user_stack_size;
	uint32_t slow; /* ns, or 0 */
	bool sample_stacks;
	uint32_t follow;
	GArray *pids, *tids; /* uint32_t */
	GPtrArray *comms;
	GArray *cgroups; /* uint64_t */
	GArray *allocators; /* struct allocator; a watch starts with as many as a request holds */
	uint32_t mapped_port;
	GPtrArray *functions; /* their names */
	GPtrArray *tracepoints; /* as they were typed; the module gets the targets made of them */
	GArray *targets; /* struct samptrace_target; a function here overrides its name above */
};

struct kernel_symbol {
	char name[MAX_SYMBOL];
	char module[64]; /* empty in the core kernel */
	uint64_t offset;
	uint32_t object_size; /* of a slab cache */
};

struct module;

/* Fails unless the module is there, of this release, and ours to use. */
struct module *module_open(GError **error);
struct module *module_open_any_release(GError **error);
void module_close(struct module *module);

/* With which the module refused the latest command, or 0. */
int module_errno(const struct module *module);

typedef struct module module_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(module_t, module_close)

bool module_status(struct module *module, struct module_status *status, GError **error);
bool module_set_rate(struct module *module, uint32_t rate, uint64_t probes,
		     const GPtrArray *functions, const GArray *targets, GError **error);
bool module_reset(struct module *module, GError **error);
bool module_stop(struct module *module, GError **error);
/* @cycles, which may be NULL, is for all the turns. */
bool module_take_lock(struct module *module, enum samptrace_lock_type type, uint32_t turns,
		      bool contended, uint64_t *cycles, GError **error);

/* Appends the records of one of the commands that are dumps. */
bool module_dump(struct module *module, enum samptrace_command command, GByteArray *records,
		 GError **error);

/* The whole record at @offset, which moves past it, or NULL. */
static inline const struct samptrace_header *next_record(const GByteArray *records, size_t *offset)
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

/* The watch lasts until the connection is closed, and its files are named by the port. */
bool module_watch(struct module *module, const struct watch_request *request, GError **error);
bool module_watch_set_rate(struct module *module, uint32_t rate, GError **error);
/* Of this process's watch. The times are CLOCK_MONOTONIC. */
bool module_snapshot(struct module *module, uint64_t probes, uint64_t began_after,
		     uint64_t began_by, GError **error);
bool module_freeze(struct module *module, struct module_status *status, GError **error);

/* Those of @functions from @first on, in as many requests as it takes. @ticket may be 0. */
bool module_add_allocators(struct module *module, const GArray *functions, size_t first,
			   uint64_t ticket, GError **error);

/* A thread that has mapped code from the file with that @inode number, and waits for its @ticket to come back. */
struct held_thread {
	uint32_t tid;
	uint64_t inode, ticket;
};

/* A connection for a watch's mapped_port, which then takes no commands. */
struct module *module_open_for_mappings(GError **error);
uint32_t module_port(const struct module *module);
int module_fd(const struct module *module);
/* Waits, unless module_fd() is readable. Returns false for any other message. */
bool module_next_held(struct module *module, struct held_thread *held);

/* These return false for what has no name. */
bool module_symbol(struct module *module, uint64_t address, struct kernel_symbol *symbol);
bool module_cache(struct module *module, uint32_t id, struct kernel_symbol *cache);

#endif
