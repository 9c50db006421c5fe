// SPDX-License-Identifier: GPL-2.0
/* Switches, system calls and kernel functions. */
#include <seccomp.h>
#include <stdlib.h>
#include <string.h>

#include "source/resolver.h"

#define X32_BIT 0x40000000u

static uint32_t name_syscall(uint32_t syscall)
{
	uint32_t number = syscall & ~SAMPTRACE_SYSCALL_32BIT, abi = SCMP_ARCH_X86_64, name;
	g_autofree char *numbered = g_strdup_printf("syscall_%u", number);
	char *known;

	if (number == SAMPTRACE_INVALID_SYSCALL)
		return string_id("(invalid)");
	if (syscall & SAMPTRACE_SYSCALL_32BIT)
		abi = SCMP_ARCH_X86;
	else if (syscall & X32_BIT)
		abi = SCMP_ARCH_X32;
	known = seccomp_syscall_resolve_num_arch(abi, (int)number);
	name = string_id(known ?: numbered);
	free(known);
	return name;
}

static uint32_t syscall_of(struct resolver *resolver, uint32_t syscall)
{
	bool added;
	struct interned *entry = intern(&resolver->syscalls, &syscall, sizeof(syscall), &added);

	if (added && syscall != SAMPTRACE_NO_SYSCALL)
		*entry->value = name_syscall(syscall);
	return *entry->value;
}

static void resolve_timed(struct resolver *resolver, const struct samptrace_timed_event *timed,
			  enum event_kind kind, struct event *event)
{
	event->kind = kind;
	event->subtype = timed->cause;
	event->task = task_of(resolver, &timed->task);
	event->duration = MIN(timed->duration, event->time);
	event->weight = event->stack_weight = timed->weight;
	event->syscall = syscall_of(resolver, timed->syscall);
	event->error = timed->error;
	event->flags = timed->flags;
	event->stack = user_stack_of(resolver, &timed->header, timed->task.pid);
	set_user_caller(resolver, event);
}

static bool is_scheduler(uint32_t frame)
{
	const char *name = string_get(frame_get(frame)->function);

	return strstr(name, "schedule") || strstr(name, "cond_resched");
}

static uint32_t first_outside_scheduler(uint32_t stack)
{
	size_t count;
	const uint32_t *frames = stack_get(stack, &count);

	for (size_t i = 0; i < count; i++) {
		if (!is_scheduler(frames[i]))
			return frames[i];
	}
	return 0;
}

/* Every kernel stack starts in __schedule(), which says nothing. */
static uint32_t join_stacks(struct resolver *resolver, uint32_t kernel, uint32_t user)
{
	bool added;
	struct interned *entry = intern(&resolver->joined_stacks, (uint32_t[]){ kernel, user },
					2 * sizeof(uint32_t), &added);
	g_autoptr(GArray) all = NULL;
	const uint32_t *frames;
	size_t count;

	if (!added)
		return *entry->value;
	all = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	frames = stack_get(kernel, &count);
	if (count)
		g_array_append_vals(all, frames + 1, count - 1);
	frames = stack_get(user, &count);
	g_array_append_vals(all, frames, count);
	*entry->value = stack_id((const uint32_t *)all->data, all->len);
	return *entry->value;
}

static uint32_t waker_of(const struct samptrace_waker *waker)
{
	struct task task = { waker->pid, waker->tid };

	if (!waker->tid)
		return 0;
	if (waker->tid == SAMPTRACE_WAKER_INTERRUPT)
		task = (struct task){ .comm = string_id(INTERRUPT_NAME) };
	else
		task.comm = string_id_len(waker->comm, sizeof(waker->comm));
	return task_id(&task);
}

static void resolve_switch(struct resolver *resolver, const struct samptrace_switch_event *record,
			   struct event *event)
{
	uint32_t kernel = stack_of(resolver, &record->timed.header);

	resolve_timed(resolver, &record->timed, EVENT_SWITCH, event);
	/* The program's own function, where there is a program. */
	if (!event->caller)
		event->caller = first_outside_scheduler(kernel);
	event->stack = join_stacks(resolver, kernel, event->stack);
	event->other_task = waker_of(&record->waker);
	if (record->timed.cause == SAMPTRACE_CAUSE_LOCK)
		event->name = kernel_lock(resolver->kernel, &record->lock);
}

static void resolve_timed_total(struct resolver *resolver,
				const struct samptrace_timed_total *total, enum event_kind kind,
				struct event *event)
{
	event->kind = kind;
	event->subtype = total->key.cause;
	event->syscall = syscall_of(resolver, total->key.call);
	set_process(&total->key, total->pid, event);
}

static void resolve_function(struct resolver *resolver, const struct samptrace_func_key *key,
			     struct event *event)
{
	event->kind = EVENT_FUNC;
	if (key->overflow) {
		event->flags = EVENT_OVERFLOW;
		event->name = string_id(OVERFLOW_NAME);
		event->caller = marker_frame_id(OVERFLOW_NAME);
	} else {
		event->name = frame_get(kernel_frame(resolver->kernel, key->function))->function;
		event->caller = kernel_frame(resolver->kernel, key->caller);
	}
}

static void resolve_func(struct resolver *resolver, const struct samptrace_func_event *call,
			 struct event *event)
{
	resolve_function(resolver, &call->key, event);
	event->task = task_of(resolver, &call->task);
	event->weight = event->stack_weight = call->weight;
	event->stack = stack_of(resolver, &call->header);
}

void resolve_call_record(struct resolver *resolver, const struct samptrace_header *record,
			 struct event *event)
{
	const void *body = record;

	switch (record->type) {
	case SAMPTRACE_RECORD_SWITCH:
		resolve_switch(resolver, body, event);
		break;
	case SAMPTRACE_RECORD_SWITCH_TOTAL:
		resolve_timed_total(resolver, body, EVENT_SWITCH, event);
		break;
	case SAMPTRACE_RECORD_SYSCALL:
		resolve_timed(resolver, body, EVENT_SYSCALL, event);
		break;
	case SAMPTRACE_RECORD_SYSCALL_TOTAL:
		resolve_timed_total(resolver, body, EVENT_SYSCALL, event);
		break;
	case SAMPTRACE_RECORD_FUNC:
		resolve_func(resolver, body, event);
		break;
	case SAMPTRACE_RECORD_FUNC_TOTAL:
		resolve_function(resolver, &((const struct samptrace_func_total *)body)->key,
				 event);
		break;
	}
}
