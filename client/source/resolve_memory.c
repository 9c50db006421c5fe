// SPDX-License-Identifier: GPL-2.0
#include "source/resolver.h"

static void resolve_malloc(struct resolver *resolver, const struct samptrace_malloc_event *call,
			   struct event *event)
{
	event->kind = EVENT_MALLOC;
	event->subtype = call->function;
	event->task = task_of(resolver, &call->task);
	event->size = call->size;
	event->weight = event->stack_weight = call->weight;
	event->stack = user_stack_of(resolver, &call->header, call->task.pid);
	set_user_caller(resolver, event);
}

static void resolve_map(struct resolver *resolver, const struct samptrace_map_event *map,
			struct event *event)
{
	event->kind = EVENT_MAP;
	event->subtype = map->call;
	event->task = task_of(resolver, &map->task);
	event->space = disguise(resolver, map->space);
	event->address = map->address;
	event->size = map->size;
	event->old_address = map->old_address;
	event->old_size = map->old_size;
	event->duration = MIN(map->duration, event->time);
	event->weight = event->stack_weight = map->weight;
	event->error = map->error;
	event->flags = map->flags;
	event->stack = user_stack_of(resolver, &map->header, map->task.pid);
	set_user_caller(resolver, event);
}

static void resolve_map_total(const struct samptrace_map_total *total, struct event *event)
{
	event->kind = EVENT_MAP;
	event->subtype = total->key.call;
	set_process(&total->key, total->pid, event);
}

void resolve_memory_record(struct resolver *resolver, const struct samptrace_header *record,
			   struct event *event)
{
	const void *body = record;

	switch (record->type) {
	case SAMPTRACE_RECORD_MAP_TOTAL:
		resolve_map_total(body, event);
		break;
	case SAMPTRACE_RECORD_MAP:
		resolve_map(resolver, body, event);
		break;
	case SAMPTRACE_RECORD_MALLOC:
		resolve_malloc(resolver, body, event);
		break;
	case SAMPTRACE_RECORD_SPACE_END:
		event->kind = EVENT_SPACE_END;
		event->space =
			disguise(resolver, ((const struct samptrace_space_end *)body)->space);
		break;
	}
}
