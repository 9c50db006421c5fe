// SPDX-License-Identifier: GPL-2.0
#include "flight/trigger.h"

#include <string.h>

#include "output/units.h"

static uint64_t triggering_probes(const struct view *view)
{
	return view->probes | (view->is_stall ? view->borrows : 0);
}

uint64_t trigger_probes(const struct trigger *trigger)
{
	return triggering_probes(trigger->view);
}

static uint64_t stalls_from(const struct view *view)
{
	uint64_t from = 0;

	for (size_t kind = 0; kind < MAX_EVENT_KINDS; kind++) {
		if (event_kinds[kind].probes & triggering_probes(view))
			from = MAX(from, event_kinds[kind].stall_from);
	}
	return from;
}

uint64_t trigger_sure_from(const struct trigger *trigger)
{
	return stalls_from(trigger->view);
}

static bool parse(const char *text, struct trigger *trigger, GError **error)
{
	g_auto(GStrv) parts = g_strsplit_set(text, ":=>", 2);
	const char *names[MAX_VIEWS];
	int choice;

	if (!parts[1] || !*g_strstrip(parts[1]))
		return fail_usage(
			error, "--trigger '%s' needs a view and a time; write it like locks:100ms",
			text);
	for (size_t i = 0; i < view_count; i++)
		names[i] =
			!views[i]->only_when_named && stalls_from(views[i]) ? views[i]->name : NULL;
	choice = parse_name("view for --trigger", g_strstrip(parts[0]), names, view_count, error);
	if (choice < 0 || !parse_duration("--trigger", parts[1], &trigger->least, error))
		return false;
	trigger->view = views[choice];
	return trigger->least ||
	       fail_usage(
		       error,
		       "--trigger '%s' would fire on every event; give a time, as in locks:100ms",
		       text);
}

static void add(GArray *triggers, const struct trigger *new)
{
	for (size_t i = 0; i < triggers->len; i++) {
		struct trigger *old = &g_array_index(triggers, struct trigger, i);

		if (old->view == new->view) {
			old->least = MIN(old->least, new->least);
			return;
		}
	}
	g_array_append_vals(triggers, new, 1);
}

bool triggers_add(GArray *triggers, const char *text, GError **error)
{
	g_auto(GStrv) items = g_strsplit(text, ",", -1);
	struct trigger trigger;

	if (!*items)
		return fail_usage(error, "--trigger is empty; write it like locks:100ms");
	for (char **item = items; *item; item++) {
		if (item != items && !*g_strstrip(*item))
			continue;
		if (!parse(*item, &trigger, error))
			return false;
		add(triggers, &trigger);
	}
	return true;
}

const struct trigger *triggers_match(const GArray *triggers, const struct event *event)
{
	const struct event_kind *kind = &event_kinds[event->kind];

	/* What began before the watch has no weight. */
	if (kind->unfinished && !event->weight)
		return NULL;
	for (size_t i = 0; kind->stall_from && i < triggers->len; i++) {
		const struct trigger *trigger = &g_array_index(triggers, struct trigger, i);

		if (event->duration >= trigger->least && (kind->probes & trigger_probes(trigger)) &&
		    (!trigger->view->is_stall || trigger->view->is_stall(event)))
			return trigger;
	}
	return NULL;
}

char *trigger_describe(const struct trigger *trigger, const struct event *event)
{
	g_autofree char *least = format_ns((double)trigger->least),
			*length = format_ns((double)event->duration);
	const struct event_kind *kind = &event_kinds[event->kind];
	const struct task *task = task_get(event->task);
	const char *what = string_get(event->name)     ?:
				   kind->subtype_names ? kind->subtype_names[event->subtype] :
							 string_get(event->syscall);

	return g_strdup_printf(
		"the trigger of %s at %s: %s (pid %u, tid %u) %s %s, %s", trigger->view->name,
		least, string_get(task->comm) ?: "", task->pid, task->tid,
		event->flags & EVENT_SNAPSHOT ? "was still held up after" : "was held up for",
		length, what ?: "unknown");
}
