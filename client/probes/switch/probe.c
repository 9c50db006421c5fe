// SPDX-License-Identifier: GPL-2.0
/* The switch probe's records, and those that the futex probe adds. */
#include <string.h>

#include "probes/shared/timed.h"
#include "probes/switch/switch.h"
#include "unwind/stacks.h"

static const char *const cause_names[SAMPTRACE_CAUSES] = {
	[SAMPTRACE_CAUSE_OTHER] = "other",
	[SAMPTRACE_CAUSE_PREEMPTED] = "preempted",
	[SAMPTRACE_CAUSE_YIELD] = "yield",
	[SAMPTRACE_CAUSE_FUTEX] = "futex",
	[SAMPTRACE_CAUSE_DISK] = "disk I/O",
	[SAMPTRACE_CAUSE_PIPE] = "pipe or socket",
	[SAMPTRACE_CAUSE_POLL] = "poll",
	[SAMPTRACE_CAUSE_SLEEP] = "sleep",
	[SAMPTRACE_CAUSE_PAGE_FAULT] = "page fault",
	[SAMPTRACE_CAUSE_LOCK] = "kernel lock",
	[SAMPTRACE_CAUSE_EXIT] = "exit",
	[SAMPTRACE_CAUSE_IO_URING] = "io_uring",
	[SAMPTRACE_CAUSE_IDLE] = "idle kernel thread",
	[SAMPTRACE_CAUSE_CHILD] = "child",
	[SAMPTRACE_CAUSE_SIGNAL] = "signal",
	[SAMPTRACE_CAUSE_SEMAPHORE] = "System V semaphore",
	[SAMPTRACE_CAUSE_FILE_LOCK] = "file lock",
	[SAMPTRACE_CAUSE_STOPPED] = "stopped",
	[SAMPTRACE_CAUSE_FROZEN] = "frozen",
};

static const char *const queued_names[] = { "run queue", "throttled" };

static void clip(struct event *event, uint64_t most)
{
	event->duration = MIN(event->duration, most);
	event->queued = MIN(event->queued, most);
}

static const struct event_kind kinds[] = {
	{ EVENT_SWITCH, SUBTYPES(cause_names), .stall_from = SAMPTRACE_LONG_ABSENCE_NS,
	  .unfinished = SAMPTRACE_SWITCH_UNFINISHED, .clip = clip },
	{ EVENT_QUEUED, SUBTYPES(queued_names), .is_made_up = true },
	{},
};

struct wake {
	uint64_t time;
	uint32_t task, stack;
};

/* By the tid of the thread that was woken, until its switch comes. */
static GHashTable *wakes;

static void forget(void)
{
	g_clear_pointer(&wakes, g_hash_table_unref);
}

static const char *function_of(uint32_t frame)
{
	return string_get(frame_get(frame)->function) ?: "";
}

static uint32_t first_outside_scheduler(uint32_t stack)
{
	size_t count;
	const uint32_t *frames = stack_get(stack, &count);

	for (size_t i = 0; i < count; i++) {
		if (!strstr(function_of(frames[i]), "schedule") &&
		    !strstr(function_of(frames[i]), "cond_resched"))
			return frames[i];
	}
	return 0;
}

static uint32_t other_task_of(const struct samptrace_waker *other)
{
	struct task task = { other->pid, other->tid };

	if (!other->tid)
		return 0;
	if (other->tid == SAMPTRACE_WAKER_INTERRUPT)
		task = (struct task){ .comm = string_id(INTERRUPT_NAME) };
	else
		task.comm = string_id_len(other->comm, sizeof(other->comm));
	return task_id(&task);
}

/* A packet that stays in the machine is delivered by a softirq, as its sender leaves the driver. */
static bool is_local_delivery(uint32_t stack)
{
	size_t count;
	const uint32_t *frames = stack_get(stack, &count);
	bool is_from_backlog = false;

	for (size_t i = 0; i + 1 < count; i++) {
		is_from_backlog |= g_str_equal(function_of(frames[i]), "process_backlog");
		if (strstr(function_of(frames[i]), "irq_exit"))
			return false;
		if (g_str_equal(function_of(frames[i]), "__local_bh_enable_ip"))
			return is_from_backlog &&
			       (g_str_has_suffix(function_of(frames[i + 1]), "dev_queue_xmit") ||
				strstr(function_of(frames[i + 1]), "_finish_output2"));
	}
	return false;
}

static void decode_wake(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_wake_event *woken = record;
	uint32_t kernel = kernel_stack_of(resolver, record);
	size_t count;
	const uint32_t *frames = stack_get(kernel, &count);
	/* Beside other users of the tracepoint, it starts in the kernel's loop over them. */
	bool skipped = count && g_str_has_prefix(function_of(frames[0]), "__traceiter_");
	struct wake wake = { woken->header.time };

	if (!woken->in_interrupt || is_local_delivery(kernel)) {
		set_sample(resolver, record, &woken->task, 1, event);
		wake.task = event->task;
	}
	wake.stack = join_stacks(resolver, kernel, skipped, event->stack);
	wakes = wakes ?: g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_hash_table_insert(wakes, GUINT_TO_POINTER(woken->tid), g_memdup(&wake, sizeof(wake)));
}

static void add_wake(const struct samptrace_switch_event *left, struct event *event)
{
	void *tid = GUINT_TO_POINTER(left->timed.task.tid);
	const struct wake *wake = wakes ? g_hash_table_lookup(wakes, tid) : NULL;

	if (!wake)
		return;
	/* It may be left over from a switch that this watch did without. */
	if (left->waker.tid && wake->time + left->timed.duration >= left->timed.header.time) {
		event->other_task = wake->task ?: event->other_task;
		event->other_stack = wake->stack;
	}
	g_hash_table_remove(wakes, tid);
}

static void decode_whole(struct resolver *resolver, const struct samptrace_switch_event *left,
			 struct event *event)
{
	uint32_t kernel = kernel_stack_of(resolver, &left->timed.header);

	decode_timed(resolver, left, event);
	/* The program's own function, where there is a program and the cause says what it did. */
	if (left->slept_in)
		event->caller = kernel_frame(resolver->kernel, left->slept_in);
	else if (!event->caller)
		event->caller = first_outside_scheduler(kernel);
	/* Every kernel stack starts in __schedule(), which says nothing. */
	event->stack = join_stacks(resolver, kernel, 1, event->stack);
	event->other_task = other_task_of(&left->waker);
	event->third_task = other_task_of(&left->ahead);
	event->queued = MIN(left->queued, event->duration);
	event->flags ^= left->timed.flags & SAMPTRACE_SWITCH_UNSPLIT ?: SWITCH_SPLIT;
	if (resolver->user && user_stacks_is_followed(resolver->user, left->timed.task.pid))
		event->flags |= SWITCH_OF_COMMAND;
	if (left->timed.cause == SAMPTRACE_CAUSE_LOCK)
		event->name = kernel_lock(resolver->kernel, &left->lock);
	if (left->timed.cause == SAMPTRACE_CAUSE_FUTEX)
		futex_describe(resolver, left, event);
}

static void decode_switch(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_switch_event *left = record;
	g_autofree struct samptrace_switch_event *whole = NULL;

	if (!(left->timed.flags & SAMPTRACE_SWITCH_UNFINISHED)) {
		decode_whole(resolver, left, event);
		add_wake(left, event);
		return;
	}
	whole = sleeper_with_stack(left, resolver->user_stack_size);
	decode_whole(resolver, whole ?: left, event);
	event->age = left->timed.duration;
	if (whole && left->timed.cause == SAMPTRACE_CAUSE_FUTEX)
		event->third_task = sleeper_holder(left, event);
}

static void decode_total(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_timed_total *total = record;

	decode_timed_total(resolver, record, event);
	if (total->slept_in)
		event->caller = kernel_frame(resolver->kernel, total->slept_in);
}

static const struct decoder decoders[] = {
	{ SAMPTRACE_RECORD_SWITCH, EVENT_SWITCH, decode_switch },
	{ SAMPTRACE_RECORD_SLEEPER, EVENT_SWITCH, decode_switch },
	{ SAMPTRACE_RECORD_WAKE, 0, decode_wake, forget },
	{ SAMPTRACE_RECORD_SWITCH_TOTAL, EVENT_SWITCH, decode_total },
	{},
};

DEFINE_PROBE(switch, switches, "context switches, their causes, and time off the CPU",
	     .user_stacks = true);
