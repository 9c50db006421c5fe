// SPDX-License-Identifier: GPL-2.0
/* Context switches, and the time off the CPU after each. */
#include <string.h>

#include "probes/shared/timed.h"

/*
 * A task left the CPU for its duration, with the cause as its subtype. It has both stacks, the
 * syscall that it was in, its waker as other_task, and the name of a kernel lock that it waited for.
 */
#define EVENT_SWITCH 10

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

static const struct event_kind kinds[] = { { EVENT_SWITCH, SUBTYPES(cause_names),
					     .stall_from = SAMPTRACE_LONG_ABSENCE_NS,
					     .unfinished = SAMPTRACE_SWITCH_UNFINISHED },
					   {} };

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

static void decode_switch(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_switch_event *left = record;
	uint32_t kernel = kernel_stack_of(resolver, record);

	decode_timed(resolver, record, event);
	/* The program's own function, where there is a program and the cause says what it did. */
	if (left->timed.header.fixed_size >= sizeof(*left) && left->slept_in)
		event->caller = kernel_frame(resolver->kernel, left->slept_in);
	else if (!event->caller)
		event->caller = first_outside_scheduler(kernel);
	/* Every kernel stack starts in __schedule(), which says nothing. */
	event->stack = join_stacks(resolver, kernel, 1, event->stack);
	event->other_task = waker_of(&left->waker);
	if (left->timed.cause == SAMPTRACE_CAUSE_LOCK)
		event->name = kernel_lock(resolver->kernel, &left->lock);
}

static void decode_total(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_timed_total *total = record;

	decode_timed_total(resolver, record, event);
	if (total->header.fixed_size >= sizeof(*total) && total->slept_in)
		event->caller = kernel_frame(resolver->kernel, total->slept_in);
}

static const struct decoder decoders[] = {
	{ SAMPTRACE_RECORD_SWITCH, EVENT_SWITCH, decode_switch },
	{ SAMPTRACE_RECORD_SWITCH_TOTAL, EVENT_SWITCH, decode_total },
	{},
};

#define KEY_CAUSE 9
#define KEY_WAKER 12

static const struct key_kind own_keys[] = {
	{ "cause", subtype_value, word_cells, { { "cause", "CAUSE" } }, .number = KEY_CAUSE },
	{ "waker",
	  other_thread_value,
	  other_thread_cells,
	  { { "waker", "WAKER" },
	    { "waker_pid", "ITS PID", UNIT_ID },
	    { "waker_tid", "ITS TID", UNIT_ID } },
	  .host_local = true,
	  .number = KEY_WAKER },
	{},
};

enum {
	SWITCHES,
	VOLUNTARY,
	INVOLUNTARY,
	OFF_CPU
};
enum {
	ABSENCES
};

static unsigned int side_of(enum samptrace_cause cause)
{
	return cause == SAMPTRACE_CAUSE_PREEMPTED || cause == SAMPTRACE_CAUSE_YIELD ? INVOLUNTARY :
										      VOLUNTARY;
}

static void take(struct aggregate *aggregate, const struct event *event)
{
	struct tally *tally = aggregate_sample(aggregate, event);

	if (!tally)
		return;
	sum_add(&tally->sums[SWITCHES], event->weight, 1);
	sum_add(&tally->sums[side_of(event->subtype)], event->weight, 1);
	if (event->subtype != SAMPTRACE_CAUSE_EXIT) {
		sum_add(&tally->sums[OFF_CPU], event->weight, (double)event->duration);
		distribution_add(&tally->times[ABSENCES], event->duration, event->weight);
	}
}

static void add_total(struct tally *tally, const struct samptrace_header *record)
{
	const struct samptrace_timed_total *total = (const void *)record;

	sum_merge_total(&tally->sums[SWITCHES], &total->count);
	sum_merge_total(&tally->sums[side_of(total->key.cause)], &total->count);
	if (total->key.cause != SAMPTRACE_CAUSE_EXIT) {
		sum_merge_total(&tally->sums[OFF_CPU], &total->time);
		distribution_add_extremes(&tally->times[ABSENCES], total->time_max,
					  total->time_max);
	}
}

static struct cell off_cpu(const struct row_facts *row, unsigned int sum)
{
	return cell_sized(row, sum, SAMPTRACE_LONG_ABSENCE_NS);
}

static const struct view_column columns[] = {
	{ { "switches", "SWITCHES", UNIT_COUNT, true }, cell_count, SWITCHES },
	{ { "samples", "SAMPLES", UNIT_COUNT }, cell_samples, SWITCHES },
	{ { "voluntary", "VOLUNTARY", UNIT_COUNT, true }, cell_count, VOLUNTARY, SHOW_WIDE },
	{ { "involuntary", "INVOLUNTARY", UNIT_COUNT, true }, cell_count, INVOLUNTARY, SHOW_WIDE },
	{ { "off_cpu_ns", "OFF CPU", UNIT_NS, true }, off_cpu, OFF_CPU },
	{ { "off_cpu_p50_ns", "P50", UNIT_NS }, cell_p50, ABSENCES, SHOW_IF_KNOWN },
	{ { "off_cpu_p99_ns", "P99", UNIT_NS }, cell_p99, ABSENCES, SHOW_WIDE },
	{ { "off_cpu_max_ns", "LONGEST", UNIT_NS }, cell_max, ABSENCES },
	{ { "top_caller", "TOP CALLER" }, cell_top_caller, 0, SHOW_IF_KNOWN },
	{},
};

static const struct view_metric metrics[] = {
	{ "switches", BIT(SWITCHES), .by_default = true },
	{ "off_cpu_ns", BIT(OFF_CPU), .by_default = true, .most = SAMPTRACE_LONG_ABSENCE_NS },
	{ "voluntary", BIT(VOLUNTARY) },
	{ "involuntary", BIT(INVOLUNTARY), .timing = true },
	{},
};

static const struct counter counters[] = {
	{ "switches", "switches", true, "Context switches." ESTIMATED },
	{ "samples", "switches_samples", true, "Context switches that were sampled." },
	{ "off_cpu_ns", "switches_off_cpu_seconds", true, "Time off the CPU." ESTIMATED },
	{},
};

DEFINE_VIEW(
	switches, "Context switches", "switches", KEY_LIST(KEY_PROCESS, KEY_CAUSE),
	TOTALS(KEY_PROCESS, KEY_CAUSE, KEY_SYSCALL, KEY_CGROUP, KEY_CPU, KEY_HOST),
	KEY_LIST(KEY_STACK, KEY_CALLER, KEY_WAKER, KEY_LOCK, KEY_THREAD), .own_keys = own_keys,
	.kind_keys = KEY_LIST(KEY_CAUSE), .name_keys = KEY_LIST(KEY_PROGRAM), .names_by_kind = true,
	.sort[1] = "off_cpu_ns", .rank = { SWITCHES, OFF_CPU },
	.histogram_of = { "time off the CPU", "OFF CPU", UNIT_NS },
	.footnote =
		"In a watch, --by cause,lock names a kernel lock, and --by stack or waker says more.");

DEFINE_PROBE(switch, switches, "context switches, their causes, and time off the CPU",
	     .user_stacks = true);
