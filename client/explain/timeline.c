// SPDX-License-Identifier: GPL-2.0
/* Single events, as output/trace.c takes them. */
#include "explain/views.h"
#include "output/trace.h"
#include "probes/lock/lock.h"
#include "probes/switch/switch.h"

#define MAX_EVENTS 250000

static const char *name_of(const struct event *event)
{
	const struct event_kind *kind = &event_kinds[event->kind];

	if (event->kind == EVENT_ONCPU)
		return string_get(frame_get(event->caller)->function) ?: "running";
	if (event->kind == EVENT_SWITCH)
		return event->subtype == SAMPTRACE_CAUSE_FUTEX ?
			       futex_type_names[futex_type_of(event)] :
			       kind->subtype_names[event->subtype];
	return string_get(event->name)	?:
		       kind->syscall_of ? kind->syscall_of(event) :
					  string_get(event->syscall);
}

static const char *category_of(const struct event *event)
{
	return probe_names[__builtin_ctzll(event->kind == EVENT_LOCK_WAIT ?
						   BIT(SAMPTRACE_PROBE_WAIT) :
						   event_kinds[event->kind].probes)];
}

static void add_switch(const struct event *event, struct cell *cells)
{
	const struct task *waker = task_get(event->other_task);

	cells[TRACE_LOCK] = id_cell(event->subtype == SAMPTRACE_CAUSE_FUTEX ? futex_name_of(event) :
									      event->name);
	cells[TRACE_QUEUED] = number_cell((double)queued_time(event));
	cells[TRACE_THROTTLED] = number_cell(!!(event->flags & SAMPTRACE_SWITCH_THROTTLED));
	if (!waker->tid)
		return;
	cells[TRACE_WAKER_PID] = number_cell(waker->pid);
	cells[TRACE_WAKER_TID] = number_cell(waker->tid);
	cells[TRACE_WAKER] = id_cell(waker->comm);
	cells[TRACE_WAKER_STACK] = id_cell(event->other_stack);
}

static struct table *table_of(struct aggregate *aggregate)
{
	if (!aggregate->state) {
		aggregate->state = table_new("trace");
		for (size_t i = 0; i < TRACE_COLUMNS; i++)
			table_add_column(aggregate->state, &(struct column){ "" });
	}
	return aggregate->state;
}

static void take(struct aggregate *aggregate, const struct event *event)
{
	const struct event_kind *kind = &event_kinds[event->kind];
	const struct task *task = task_get(event->task);
	struct table *table = table_of(aggregate);
	struct cell *cells;

	if ((!kind->stall_from && event->kind != EVENT_ONCPU) || !event->duration || !task->tid ||
	    (!event->weight && !kind->unfinished) || !aggregate_admits(aggregate, event))
		return;
	if (table->rows->len == MAX_EVENTS) {
		if (!table->left_out++)
			run_warn(
				aggregate->source,
				"the trace ends after its first %d events, at %.3f s; choose a part with --from and --to, or a filter",
				MAX_EVENTS, (double)event->time / 1e9);
		return;
	}
	cells = table_add_row(table);
	cells[TRACE_PID] = number_cell(task->pid);
	cells[TRACE_TID] = number_cell(task->tid);
	cells[TRACE_PROCESS] = id_cell(task->process_comm);
	cells[TRACE_THREAD] = id_cell(task->comm);
	cells[TRACE_CATEGORY] = text_cell(category_of(event));
	cells[TRACE_NAME] = text_cell(name_of(event) ?: "unknown");
	cells[TRACE_END] = number_cell((double)event->time);
	if (event->kind != EVENT_ONCPU)
		cells[TRACE_DURATION] = number_cell((double)MIN(event->duration, event->time));
	cells[TRACE_WEIGHT] = number_cell(event->weight);
	cells[TRACE_STACK] = id_cell(event->stack);
	if (event->kind == EVENT_SWITCH)
		add_switch(event, cells);
}

static void add_tables(struct aggregate *aggregate, GPtrArray *tables)
{
	table_of(aggregate);
	g_ptr_array_add(tables, g_steal_pointer(&aggregate->state));
}

const struct view *timeline_view(uint64_t probes)
{
	static struct view view = {
		.name = "trace",
		.keys = BIT(KEY_TIME) | BIT(KEY_PROCESS) | BIT(KEY_THREAD) | BIT(KEY_CGROUP) |
			BIT(KEY_CPU) | BIT(KEY_LOCK) | BIT(KEY_CALLER),
		.take = take,
		.add_tables = add_tables,
		.free_state = table_free,
	};

	view.probes = probes;
	return &view;
}
