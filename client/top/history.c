// SPDX-License-Identifier: GPL-2.0
#include "top/history.h"

/* The module's rates and its counts of records, as they were at one tick. */
struct reading {
	uint64_t time;
	uint64_t produced, dropped, missed;
	uint32_t rates[SAMPTRACE_PROBES];
};

void history_init(struct history *history, size_t capacity)
{
	*history = (struct history){
		.events = g_new(struct event, capacity),
		.capacity = capacity,
		.waiting = g_array_new(FALSE, FALSE, sizeof(struct event)),
		.next_waiting = g_array_new(FALSE, FALSE, sizeof(struct event)),
	};
}

void history_clear(struct history *history)
{
	g_free(history->events);
	g_queue_clear_full(&history->readings, g_free);
	g_array_unref(history->waiting);
	g_array_unref(history->next_waiting);
	run_clear(&history->run);
}

void history_add(struct history *history, const struct event *event)
{
	struct event *slot = &history->events[history->next];

	if (event_kinds[event->kind].span == SPAN_RUN)
		return;
	if (event_kinds[event->kind].span == SPAN_OPEN) {
		g_array_append_vals(history->next_waiting, event, 1);
		return;
	}
	if (history->count < history->capacity) {
		history->count++;
	} else if (slot->time >= history->start) {
		history->start = slot->time + 1;
		/* The ring has gone round since the tick, which would leave nothing to show. */
		if (history->start >= history->end)
			history->end = event->time;
	}
	*slot = *event;
	history->next = (history->next + 1) % history->capacity;
}

static void add_reading(struct history *history, const struct run *run)
{
	struct reading *reading = g_new(struct reading, 1);
	const struct reading *second;

	*reading = (struct reading){ history->now, run->produced, run->dropped, run->missed };
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++)
		reading->rates[id] = run->probes[id].min_rate;
	g_queue_push_tail(&history->readings, reading);

	while ((second = g_queue_peek_nth(&history->readings, 1)) && second->time <= history->start)
		g_free(g_queue_pop_head(&history->readings));
}

void history_tick(struct history *history, const struct run *run, uint64_t now)
{
	GArray *spare = g_array_set_size(history->waiting, 0);

	history->waiting = history->next_waiting;
	history->next_waiting = spare;
	history->now = now;
	history->end = MAX(history->end, run->duration);
	history->start = MAX(history->start, MAX(history->end, MAX_SPAN) - MAX_SPAN);
	run_clear(&history->run);
	run_add(&history->run, run);
	add_reading(history, run);
}

void history_zero(struct history *history)
{
	history->start = MAX(history->now, history->end);
}

uint64_t history_reach(const struct history *history, uint64_t span)
{
	return history->end > history->start ? MIN(span, history->end - history->start) : 0;
}

bool history_replay(const struct history *history, uint64_t span,
		    bool (*take)(void *context, const struct event *event), void *context)
{
	size_t at = history->count < history->capacity ? 0 : history->next;

	for (size_t left = history->count; left; left--) {
		const struct event *event = &history->events[at];

		if (event->time >= history->end - span && event->time < history->end &&
		    !take(context, event))
			return false;
		at = at + 1 < history->capacity ? at + 1 : 0;
	}
	return true;
}

void history_describe(const struct history *history, uint64_t span, struct run *run)
{
	const GList *link = history->readings.head;
	const struct reading *first, *last;

	run->host = g_strdup(history->run.host);
	run->cpus = history->run.cpus;
	run->sample_stacks = history->run.sample_stacks;
	run->slow_maps = history->run.slow_maps;
	run->unseen = history->run.unseen;
	run->stacks_shed = history->run.stacks_shed;
	run_add_waits_only(run, history->run.waits_only, history->run.waits_only_reason);
	run->duration = span;
	run->targets = history->run.targets ? g_array_ref(history->run.targets) : NULL;
	if (!link)
		return;
	while (link->next && ((struct reading *)link->next->data)->time <= history->end - span)
		link = link->next;
	first = link->data;
	do {
		last = link->data;
		for (size_t id = 0; id < SAMPTRACE_PROBES; id++)
			run_probe_add(&run->probes[id], last->rates[id], last->rates[id]);
		link = link->next;
	} while (link && last->time < history->end);

	run->produced = last->produced - first->produced;
	run->dropped = last->dropped - first->dropped;
	run->missed = last->missed - first->missed;
}
