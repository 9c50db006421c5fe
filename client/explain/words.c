// SPDX-License-Identifier: GPL-2.0
/* A stall as sentences. */
#include "explain/words.h"

#include <math.h>

#include "output/units.h"
#include "util/text.h"

static const char *const sleeps[SAMPTRACE_CAUSES] = {
	[SAMPTRACE_CAUSE_OTHER] = "slept in the kernel",
	[SAMPTRACE_CAUSE_DISK] = "waited for disk I/O",
	[SAMPTRACE_CAUSE_PIPE] = "waited on a pipe or socket",
	[SAMPTRACE_CAUSE_POLL] = "waited in poll",
	[SAMPTRACE_CAUSE_SLEEP] = "slept on a timer",
	[SAMPTRACE_CAUSE_PAGE_FAULT] = "waited for a page fault",
	[SAMPTRACE_CAUSE_IO_URING] = "waited on io_uring",
	[SAMPTRACE_CAUSE_IDLE] = "had no work",
	[SAMPTRACE_CAUSE_CHILD] = "waited for a child",
	[SAMPTRACE_CAUSE_SIGNAL] = "waited for a signal",
	[SAMPTRACE_CAUSE_SEMAPHORE] = "waited for a System V semaphore",
	[SAMPTRACE_CAUSE_FILE_LOCK] = "waited for a file lock",
	[SAMPTRACE_CAUSE_STOPPED] = "was stopped",
	[SAMPTRACE_CAUSE_FROZEN] = "was frozen",
};

static void append_name(GString *text, const char *before, const char *name)
{
	g_autofree char *printable = text_printable(name ?: "unknown");

	g_string_append_printf(text, "%s%s", before, printable);
}

static void append_task(GString *text, const char *before, uint32_t id)
{
	const struct task *task = task_get(id);
	bool has_own_name = task->process_comm && task->comm != task->process_comm;

	append_name(text, before, string_get(has_own_name ? task->process_comm : task->comm));
	if (has_own_name)
		append_name(text, "/", string_get(task->comm));
	g_string_append_printf(text, "[%u]", task->tid);
}

static void append_sleep(GString *text, const struct step *step)
{
	enum futex_type type;

	if (step->event.subtype == SAMPTRACE_CAUSE_LOCK) {
		append_name(text,
			    step->manner == MANNER_SPINNING ? "spun for kernel lock " :
							      "waited for kernel lock ",
			    string_get(step_lock(step)));
		return;
	}
	if (step->event.subtype != SAMPTRACE_CAUSE_FUTEX) {
		g_string_append(text, sleeps[step->event.subtype] ?: "left the CPU");
		return;
	}
	type = futex_type_of(&step->event);
	if (type == FUTEX_JOIN) {
		g_string_append(text, "waited for a thread to end");
		return;
	}
	g_string_append_printf(text, "waited for %s", type ? futex_type_names[type] : "futex");
	append_name(text, " ", string_get(step_lock(step)));
}

static void append_doing(GString *text, const struct step *step)
{
	if (step->manner == MANNER_RUNNING) {
		g_string_append(text, "was running");
	} else if (step->manner == MANNER_THROTTLED) {
		append_name(text, "was throttled by the CPU quota of ",
			    string_get(task_get(step->event.task)->cgroup_name ?:
					       task_get(step->event.task)->cgroup));
	} else if (step->manner == MANNER_QUEUED) {
		g_string_append_printf(text, "waited for CPU %u", step->event.cpu);
		if (step->ahead)
			append_task(text, " behind ", step->ahead);
		if (step->ahead_caller)
			append_name(text, ", busy in ",
				    string_get(frame_get(step->ahead_caller)->function));
	} else {
		append_sleep(text, step);
	}
}

static struct cell sentence(const struct stall *stall, size_t index)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const struct step *step = &stall->steps[index];

	if (index) {
		append_task(text,
			    step->is_holder		   ? "held by " :
			    is_unfinished(&step[-1].event) ? "namely " :
							     "woken by ",
			    step->event.task);
		g_string_append(text, step->manner ? ", which " : "");
	}
	if (step->manner)
		append_doing(text, step);
	return text_cell(text->str);
}

/* "fsync < rotate (logd.c:130)". A lock's name says more than its system call. */
static struct cell place(const struct step *step)
{
	const char *caller = string_get(frame_label(step->event.caller));
	g_autofree char *text = NULL;

	if (!caller || !step->event.syscall || step->manner != MANNER_ASLEEP ||
	    step->event.subtype == SAMPTRACE_CAUSE_FUTEX)
		return text_cell(caller);
	text = g_strconcat(string_get(step->event.syscall), " < ", caller, NULL);
	return text_cell(text);
}

static char *headline(const struct stall *stall, const struct group *group, bool with_host)
{
	g_autofree char *length = format_ns((double)stall->duration);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%zu. ", group->number);
	if (stall->start < 0)
		g_string_append(text, "since before the start");
	else
		g_string_append_printf(text, "at %.3f s", (double)stall->start / 1e9);
	if (with_host)
		append_name(text, " on ", string_get(stall->host));
	append_task(text, ", ", stall->steps[0].event.task);
	g_string_append_printf(text, " %s for %s",
			       stall->is_unfinished ? "has been stalled" : "stalled", length);
	if (!g_strcmp0(stall->root, "deadlock"))
		g_string_append(text, " (a deadlock)");
	else if (stall->root)
		g_string_append_printf(text, " (%.0f%% explained)",
				       floor(stall_explained_pct(stall)));
	else
		g_string_append(text, " (its cause was not found)");
	return g_string_free(text, FALSE);
}

static const char *last_words(const struct stall *stall, const struct group *group)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *total = format_ns((double)group->total);

	if (!g_strcmp0(stall->root, "deadlock")) {
		append_task(text, "The last one waits for ",
			    stall->steps[stall->count - 1].event.third_task);
		g_string_append(text, ", so none of them can go on. ");
	}
	if (!g_strcmp0(stall->root, "network"))
		g_string_append(text, "A packet from the network ended that wait. ");
	if (!g_strcmp0(stall->root, "timeout"))
		g_string_append(text, "A timer ended that wait. ");
	if (stall->ending)
		g_string_append_printf(text, "The trail ends there: %s. ", stall->ending);
	if (group->count > 1)
		g_string_append_printf(text, "Seen %zu times, %s in all.", group->count, total);
	return text->len ? string_get(string_id(g_strchomp(text->str))) : NULL;
}

struct table *stall_in_words(const struct stall *stall, const struct group *group,
			     const struct query *query)
{
	const struct column columns[] = {
		{ "duration_ns", "TIME", UNIT_NS, true },
		{ "step", "STEP" },
		{ "caller", "IN" },
		{ "stack", "STACK", UNIT_STACK, .hidden = !query->wide },
	};
	struct table *table = table_new("stall");

	table->role = ROLE_CHAIN;
	table->heading = headline(stall, group, query->several_runs);
	table->footnote = last_words(stall, group);
	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
		table_add_column(table, &columns[i]);
	for (size_t i = 0; i < stall->count; i++) {
		const struct step *step = &stall->steps[i];
		struct cell *cells = table_add_row(table);

		cells[0] = step->manner ? number_cell((double)step->duration) : NO_CELL;
		/* Bounds that differ make it an estimate. They are not shown. */
		cells[0].high += step->is_estimate;
		cells[1] = sentence(stall, i);
		cells[2] = place(step);
		cells[3] = id_cell(step->event.stack);
	}
	return table;
}
