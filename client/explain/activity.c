// SPDX-License-Identifier: GPL-2.0
#include "explain/activity.h"

#include "probes/lock/lock.h"
#include "util/clock.h"

#define SHORTEST_SPIN NS_PER_MS
#define MOST_BETWEEN 8

bool is_lock(const struct event *event)
{
	if (event->kind == EVENT_SWITCH && event->subtype == SAMPTRACE_CAUSE_FUTEX)
		return BIT(futex_type_of(event)) & (BIT(FUTEX_MUTEX) | BIT(FUTEX_RWLOCK));
	return event->kind == EVENT_SWITCH && (event->subtype == SAMPTRACE_CAUSE_LOCK ||
					       event->subtype == SAMPTRACE_CAUSE_FILE_LOCK);
}

/* The locks of a class have one name. A futex's address means something only in its process. */
bool is_same_lock(const struct event *a, const struct event *b)
{
	return is_lock(a) && is_lock(b) && a->subtype == b->subtype && a->name == b->name &&
	       a->futex == b->futex &&
	       (a->subtype == SAMPTRACE_CAUSE_LOCK ?
			a->name :
			a->futex && task_get(a->task)->pid == task_get(b->task)->pid);
}

static GHashTable *table_new_of_lists(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

static const struct doing *at(const GPtrArray *list, size_t index)
{
	return list->pdata[index];
}

/* A time may step back a little. */
static void insert(GHashTable *table, uint32_t key, struct doing *doing)
{
	GPtrArray *list = g_hash_table_lookup(table, GUINT_TO_POINTER(key));
	size_t place;

	if (!list)
		g_hash_table_insert(table, GUINT_TO_POINTER(key), list = g_ptr_array_new());
	for (place = list->len; place && list->len - place < 16 &&
				at(list, place - 1)->event.time > doing->event.time;)
		place--;
	g_ptr_array_insert(list, (int)place, doing);
}

static bool is_long_spin(const struct event *event)
{
	return event->kind == EVENT_LOCK_WAIT && event->duration >= SHORTEST_SPIN &&
	       !(event->flags & SAMPTRACE_LOCK_IN_INTERRUPT) &&
	       (!(event->flags & SAMPTRACE_LOCK_SLEPT) || event->spun > event->duration / 2);
}

/* Some locks wake their waiters now and then, to look again. That is still one wait. */
static void join_retry(struct activity *activity, uint32_t tid, struct doing *doing)
{
	GPtrArray *list = g_hash_table_lookup(activity->threads, GUINT_TO_POINTER(tid));
	size_t kept = list ? list->len : 0;
	struct doing *before = NULL;

	/* It may have run, and waited to, in between. */
	while (kept && !before && list->len - kept < MOST_BETWEEN) {
		const struct event *event = &at(list, --kept)->event;

		if (event->kind == EVENT_SWITCH && !is_involuntary(event->subtype))
			before = list->pdata[kept];
	}
	if (!before || !is_same_lock(&before->event, &doing->event) || !before->event.other_task ||
	    task_get(before->event.other_task)->tid || before->start > doing->start ||
	    doing->start - (int64_t)before->event.time > (int64_t)before->event.duration / 4)
		return;
	doing->start = before->start;
	doing->event.duration = (int64_t)doing->event.time - doing->start;
	before->start = (int64_t)before->event.time;
	before->event.duration = 0;
	g_ptr_array_set_size(list, (int)kept);
}

void activity_add(struct activity *activity, const struct event *event)
{
	bool is_spinning = is_long_spin(event);
	uint32_t tid = task_get(event->task)->tid;
	struct doing *doing;

	if (!tid || (event->kind != EVENT_SWITCH && event->kind != EVENT_ONCPU && !is_spinning) ||
	    !event->duration || MAX(event->time, event->duration) > INT64_MAX / 4)
		return;
	if (!activity->all)
		*activity = (struct activity){ table_new_of_lists(), table_new_of_lists(),
					       table_new_of_lists(),
					       g_ptr_array_new_with_free_func(g_free) };
	activity->is_full = activity->all->len == MAX_DOINGS;
	if (activity->is_full)
		return;
	doing = g_memdup(&(struct doing){ *event, .is_spinning = is_spinning }, sizeof(*doing));
	if (is_spinning) {
		doing->event.kind = EVENT_SWITCH;
		doing->event.subtype = SAMPTRACE_CAUSE_LOCK;
		doing->event.flags = doing->event.queued = 0;
	} else if (event->kind == EVENT_SWITCH && is_unfinished(event)) {
		doing->event.duration = CLAMP(event->age, event->duration, INT64_MAX / 4);
	}
	doing->start = (int64_t)event->time - (int64_t)doing->event.duration;
	if (!is_spinning)
		join_retry(activity, tid, doing);
	g_ptr_array_add(activity->all, doing);
	insert(is_spinning ? activity->spins : activity->threads, tid, doing);
	if (event->kind == EVENT_ONCPU)
		insert(activity->cpus, event->cpu, doing);
}

void activity_clear(struct activity *activity)
{
	g_clear_pointer(&activity->threads, g_hash_table_unref);
	g_clear_pointer(&activity->spins, g_hash_table_unref);
	g_clear_pointer(&activity->cpus, g_hash_table_unref);
	g_clear_pointer(&activity->all, g_ptr_array_unref);
	activity->is_full = false;
}

/* A sample is a moment, though it stands for a time. A thread's other doings do not overlap. */
void activity_find(GHashTable *table, uint32_t key, struct span span, GPtrArray *found)
{
	const GPtrArray *list = g_hash_table_lookup(table, GUINT_TO_POINTER(key));
	size_t low = 0, high = list ? list->len : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if ((int64_t)at(list, middle)->event.time <= span.start)
			low = middle + 1;
		else
			high = middle;
	}
	for (; list && low < list->len; low++) {
		const struct doing *doing = at(list, low);
		bool is_last = (int64_t)doing->event.time > span.end;

		if (doing->event.kind == EVENT_ONCPU ? !is_last : doing->start < span.end)
			g_ptr_array_add(found, list->pdata[low]);
		if (is_last)
			break;
	}
}
