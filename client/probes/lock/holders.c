// SPDX-License-Identifier: GPL-2.0
#include "probes/lock/holders.h"

/* The part of a wait that lies before the releases still kept has an unknown holder. */
#define MAX_RELEASES (1 << 18)

struct release {
	uint64_t time;
	uint64_t previous; /* when the lock's release before it was, if that is known */
	uint32_t task, caller;
};

struct share {
	uint32_t task, caller;
	uint64_t time;
};

/* A semaphore and an rtmutex start with a spinlock, which is another lock at their address. */
static void *lock_of(const struct event *event)
{
	return GSIZE_TO_POINTER(event->address ^ (event->subtype == SAMPTRACE_LOCK_SPINLOCK));
}

static void free_releases(void *releases)
{
	g_queue_free_full(releases, g_free);
}

static void forget_oldest(struct holders *holders)
{
	void *lock = g_queue_pop_head(&holders->locks);
	GQueue *releases = g_hash_table_lookup(holders->by_lock, lock);

	g_free(g_queue_pop_head(releases));
	if (!releases->length)
		g_hash_table_remove(holders->by_lock, lock);
}

void holders_note_release(struct holders *holders, const struct event *event)
{
	struct release release = { event->time, 0, event->other_task, event->other_caller };
	void *lock = lock_of(event);
	GQueue *releases;

	if (!holders->by_lock)
		holders->by_lock = g_hash_table_new_full(NULL, NULL, NULL, free_releases);
	releases = g_hash_table_lookup(holders->by_lock, lock);
	if (releases) {
		release.previous = ((struct release *)releases->tail->data)->time;
	} else {
		releases = g_queue_new();
		g_hash_table_insert(holders->by_lock, lock, releases);
	}
	g_queue_push_tail(releases, g_memdup(&release, sizeof(release)));
	g_queue_push_tail(&holders->locks, lock);
	if (holders->locks.length > MAX_RELEASES)
		forget_oldest(holders);
}

/* Keeps the largest share first. */
static void add_share(GArray *shares, struct share share)
{
	struct share *each;
	size_t i = 0;

	for (each = (struct share *)shares->data; i < shares->len; i++) {
		if (each[i].task == share.task && each[i].caller == share.caller)
			break;
	}
	if (i == shares->len)
		g_array_append_val(shares, share);
	else
		each[i].time += share.time;

	each = (struct share *)shares->data;
	if (each[i].time > each[0].time) {
		share = each[i];
		each[i] = each[0];
		each[0] = share;
	}
}

static void share_out(const GQueue *releases, const struct event *wait, GArray *shares)
{
	uint64_t start = wait->time - wait->duration, end = wait->time;

	for (const GList *link = releases->tail; link && end > start; link = link->prev) {
		const struct release *release = link->data;
		uint64_t from = CLAMP(release->previous, start, end);

		if (release->time > wait->time)
			continue;
		if (release->time < start)
			break;
		add_share(shares, (struct share){ release->task, release->caller, end - from });
		end = from;
	}
	if (end > start)
		add_share(shares, (struct share){ .time = end - start });
}

void holders_charge(struct holders *holders, const struct event *wait,
		    const struct event_sink *sink)
{
	const GQueue *releases =
		holders->by_lock ? g_hash_table_lookup(holders->by_lock, lock_of(wait)) : NULL;
	g_autoptr(GArray) shares = NULL;
	struct event event = *wait;

	if (!releases || !wait->duration) {
		sink->take(sink->context, wait);
		return;
	}
	shares = g_array_new(FALSE, FALSE, sizeof(struct share));
	share_out(releases, wait, shares);
	for (size_t i = 0; i < shares->len; i++) {
		const struct share *share = &g_array_index(shares, struct share, i);

		event.kind = i ? EVENT_LOCK_BLAME : EVENT_LOCK_WAIT;
		event.duration = i ? share->time : wait->duration;
		event.size = i ? 0 : wait->duration - share->time;
		event.spun = i ? (uint64_t)((double)wait->spun * (double)share->time /
					    (double)wait->duration) :
				 wait->spun;
		event.other_task = share->task;
		event.other_caller = share->caller;
		sink->take(sink->context, &event);
	}
}

void holders_clear(struct holders *holders)
{
	g_clear_pointer(&holders->by_lock, g_hash_table_unref);
	g_queue_clear(&holders->locks);
}
