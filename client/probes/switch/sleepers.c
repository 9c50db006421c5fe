// SPDX-License-Identifier: GPL-2.0
/*
 * A thread that is still asleep cannot copy its own stack, so that is read from its process, and
 * so is the holder of its lock. Neither counts unless the thread has not moved since its record.
 */
#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <unistd.h>

#include "arch/arch.h"
#include "probes/switch/switch.h"
#include "util/proc.h"

/* From the futex of a 64-bit glibc mutex, and from the start of its rwlock. */
#define MUTEX_OWNER 8
#define RWLOCK_WRITER 24

static char *status_of(uint32_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/status", tid);
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* The last number of a line. @field starts with the line break before it. */
static uint64_t number_in(const char *status, const char *field)
{
	const char *line = strstr(status, field), *last = line ? strchrnul(line + 1, '\n') : NULL;

	while (last && g_ascii_isdigit(last[-1]))
		last--;
	return last ? g_ascii_strtoull(last, NULL, 10) : 0;
}

static bool is_still_asleep(const struct samptrace_switch_event *record)
{
	g_autofree char *status = status_of(record->timed.task.tid);

	return *status && !strstr(status, "\nState:\tR") &&
	       number_in(status, "\nvoluntary_ctxt_switches:") +
			       number_in(status, "\nnonvoluntary_ctxt_switches:") ==
		       record->switches;
}

/* Up to where the mapping ends. */
static size_t read_memory(uint32_t tid, uint64_t from, void *to, size_t size)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/mem", tid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t done = fd < 0 ? -1 : pread(fd, to, size, (off_t)from);

	if (fd >= 0)
		close(fd);
	return MAX(done, 0);
}

struct samptrace_switch_event *sleeper_with_stack(const struct samptrace_switch_event *record,
						  uint32_t most_bytes)
{
	const struct samptrace_header *header = &record->timed.header;
	size_t offset = header->fixed_size + header->frames * sizeof(uint64_t);
	g_autofree struct samptrace_switch_event *whole = NULL;
	struct samptrace_user_stack *stack;

	if (header->size != offset + sizeof(*stack))
		return NULL;
	whole = memcpy(g_malloc(header->size + most_bytes), record, header->size);
	stack = (void *)((char *)whole + offset);
	stack->size = read_memory(record->timed.task.tid, stack->regs[arch_native()->sp],
				  stack->data, most_bytes);
	whole->timed.header.size += stack->size;
	return is_still_asleep(record) ? g_steal_pointer(&whole) : NULL;
}

/* As the process's own pid namespace has it; or 0. */
static uint32_t owner_of(const struct samptrace_switch_event *record, const struct event *event)
{
	enum futex_type type = futex_type_of(event);
	uint64_t address = record->futex.address;
	uint32_t word = 0;

	if (record->futex.operation != FUTEX_LOCK_PI) {
		if (!futex_is_glibcs(event->stack) ||
		    (record->timed.syscall & SAMPTRACE_SYSCALL_32BIT))
			return 0;
		if (type == FUTEX_JOIN)
			return record->futex.value;
		/* Its inner locks, and those made of other kinds, have no owner there. */
		if (type == FUTEX_RWLOCK)
			address += RWLOCK_WRITER - 8 - address % 8;
		else if (futex_is_pthread_mutex(event->stack, &record->futex))
			address += MUTEX_OWNER;
		else
			return 0;
	}
	read_memory(record->timed.task.tid, address, &word, sizeof(word));
	return word & FUTEX_TID_MASK;
}

/* In a container, only the process's own threads are looked among. */
static uint32_t tid_here(const struct samptrace_task *waiter, uint32_t owner)
{
	g_autofree char *own = status_of(waiter->tid), *path = NULL;
	g_autoptr(GArray) tids = NULL;

	if (number_in(own, "\nNSpid:") == waiter->tid)
		return owner;
	path = g_strdup_printf("/proc/%u/task", waiter->pid);
	tids = list_pids(path);
	for (size_t i = 0; i < tids->len; i++) {
		g_autofree char *status = status_of(g_array_index(tids, uint32_t, i));

		if (number_in(status, "\nNSpid:") == owner)
			return g_array_index(tids, uint32_t, i);
	}
	return 0;
}

uint32_t sleeper_holder(const struct samptrace_switch_event *record, const struct event *event)
{
	uint32_t owner = owner_of(record, event);
	struct task holder = { .tid = owner ? tid_here(&record->timed.task, owner) : 0 };
	g_autofree char *status = holder.tid ? status_of(holder.tid) : NULL;

	if (!status || !g_str_has_prefix(status, "Name:\t") || !is_still_asleep(record))
		return 0;
	holder.pid = number_in(status, "\nTgid:");
	holder.comm = string_id_len(status + strlen("Name:\t"),
				    strcspn(status + strlen("Name:\t"), "\n"));
	return task_id(&holder);
}
