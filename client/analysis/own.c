// SPDX-License-Identifier: GPL-2.0
#include "analysis/own.h"

#include <string.h>

#define OWN_MODULE "samptrace"

const struct column own_column = { "own", "OWN", UNIT_FLAG };

struct own_names own_names(void)
{
	return (struct own_names){ string_id(OWN_PROGRAM), string_id(OWN_MODULE) };
}

/* A command that it runs has a name of its own from its exec on. */
static bool is_own_task(const struct task *task, const struct own_names *names)
{
	return task->process_comm == names->program;
}

/* A lock that the module has allocated has no symbol, and goes by its caller, after an "@". */
static bool is_own_lock(const struct event *event, const struct own_names *names)
{
	const char *name = string_get(event->name);

	return name && (!strncmp(name, OWN_MODULE ":", strlen(OWN_MODULE ":")) ||
			(frame_get(event->caller)->object == names->module && strchr(name, '@')));
}

/* The filter names it if it would not pass without what makes it samptrace's. */
static bool is_named(const struct event *event, const struct own_names *names,
		     struct filter *filter)
{
	const struct task *task = task_get(event->task);
	uint32_t object = frame_get(event->caller)->object;
	struct event nameless = *event;

	if (is_own_task(task, names))
		nameless.task = task_id(
			&(struct task){ .cgroup = task->cgroup, .cgroup_name = task->cgroup_name });
	if (is_own_lock(event, names))
		nameless.name = nameless.address = 0;
	if (object == names->module || object == names->program)
		nameless.caller = 0;
	return !filter_matches(filter, &nameless);
}

/* Whether the recorder was told to run samptrace, or to take these very tasks. */
static bool was_chosen(const struct run *source, bool by_task)
{
	const char *scope = source ? source->scope : NULL;

	return scope && (strstr(scope, OWN_PROGRAM) ||
			 (by_task && (strstr(scope, "--pid ") || strstr(scope, "--tid "))));
}

enum ownership ownership_of(const struct event *event, const struct own_names *names,
			    struct query *query, const struct run *source)
{
	bool by_task = is_own_task(task_get(event->task), names);

	if (!by_task && !is_own_lock(event, names))
		return NOT_OWN;
	if (query->with_own || was_chosen(source, by_task) ||
	    (query->filter.given && is_named(event, names, &query->filter)))
		return OWN_ASKED_FOR;
	return OWN_UNASKED;
}

void note_own_left_out(struct table *table)
{
	g_autofree char *both =
		g_strconcat(table->footnote ?: "", table->footnote ? " " : "", OWN_LEFT_OUT, NULL);

	table->lacks_own = true;
	table->footnote = g_intern_string(both);
}
