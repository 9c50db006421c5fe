// SPDX-License-Identifier: GPL-2.0
#include "flight/window.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model/names.h"
#include "recording/recording.h"
#include "source/usage.h"
#include "util/clock.h"
#include "util/error.h"

/* Further apart than this, two marks say too little of the time between them. */
#define LONGEST_GAP (2 * NS_PER_SECOND)

struct mark {
	uint64_t time, dropped, missed;
	guint late_frames; /* how many there were; no later event needs those */
	uint64_t tasks_started, cpu_time;
};

struct cut {
	struct recording_writer *writer;
	uint64_t from, to, count;
};

void window_clear(struct window *window)
{
	backlog_drain(&window->events, NULL);
	g_queue_clear_full(&window->marks, g_free);
	g_clear_pointer(&window->unfinished, g_hash_table_unref);
}

static void *thread_in_view(const struct event *event)
{
	return GSIZE_TO_POINTER((uint64_t)task_get(event->task)->tid << 8 |
				__builtin_ctzll(event_kinds[event->kind].probes));
}

/* What has ended since the snapshot saw it is in the recording as it is. */
static void note_unfinished(struct window *window, const struct event *event)
{
	if (!window->unfinished || event->time < window->snapshot_from ||
	    event->time > window->snapshot_to || !event_kinds[event->kind].stall_from)
		return;
	if (event->flags & EVENT_SNAPSHOT)
		g_hash_table_insert(window->unfinished, thread_in_view(event),
				    g_memdup(event, sizeof(*event)));
	else
		g_hash_table_remove(window->unfinished, thread_in_view(event));
}

static void trim(struct window *window, uint64_t before)
{
	uint64_t until = backlog_trim(&window->events, before, window->most_bytes);

	window->whole_from = MAX(window->whole_from, until);
}

void window_add(struct window *window, const struct event *event)
{
	note_unfinished(window, event);
	if ((event->flags & EVENT_SNAPSHOT) || event_kinds[event->kind].span == SPAN_RUN)
		return;
	backlog_add(&window->events, event);
	if (window->events.bytes > window->most_bytes)
		trim(window, 0);
}

void window_tick(struct window *window, const struct run *run, uint64_t now, uint64_t before)
{
	struct mark mark = { now,
			     run->dropped,
			     run->missed,
			     run->late_frames ? run->late_frames->len : 0,
			     run->tasks_started,
			     run->cpu_time };
	const struct mark *second;

	g_queue_push_tail(&window->marks, g_memdup(&mark, sizeof(mark)));
	trim(window, before);
	while ((second = g_queue_peek_nth(&window->marks, 1)) && second->time <= before)
		g_free(g_queue_pop_head(&window->marks));
}

void window_await_snapshot(struct window *window, uint64_t from, uint64_t to)
{
	g_clear_pointer(&window->unfinished, g_hash_table_unref);
	window->unfinished = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	window->snapshot_from = from;
	window->snapshot_to = to;
}

/* The last one up to @time, so that no loss after that is left out. */
static struct mark mark_at(const struct window *window, uint64_t time)
{
	struct mark found = { 0 };

	for (const GList *link = window->marks.head;
	     link && ((struct mark *)link->data)->time <= time; link = link->next)
		found = *(struct mark *)link->data;
	return found;
}

static uint64_t part_way(uint64_t from, uint64_t to, double share)
{
	return from + (uint64_t)((double)(to - from) * share + 0.5);
}

/* The usage at @time, on a line between the marks around it. */
static struct usage usage_at(const struct window *window, uint64_t time)
{
	const GList *link = window->marks.head;
	struct mark before = mark_at(window, time);
	const struct mark *after;
	double share;

	while (link && ((struct mark *)link->data)->time < time)
		link = link->next;
	after = link ? link->data : NULL;
	if (!after || after->time - before.time > LONGEST_GAP)
		return (struct usage){ 0 };
	share = (double)(time - before.time) / (double)MAX(after->time - before.time, 1);
	return (struct usage){ true, part_way(before.tasks_started, after->tasks_started, share),
			       part_way(before.cpu_time, after->cpu_time, share) };
}

static GArray *late_frames_since(const struct run *run, guint first)
{
	GArray *frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	if (run->late_frames)
		g_array_append_vals(frames, &g_array_index(run->late_frames, uint32_t, first),
				    run->late_frames->len - first);
	return frames;
}

static void put_event(void *context, const struct event *event)
{
	struct cut *cut = context;

	if (event->time < cut->from || event->time > cut->to)
		return;
	recording_write_from(cut->writer, event, cut->from);
	cut->count++;
}

static void put_unfinished(gpointer key G_GNUC_UNUSED, gpointer data, gpointer context)
{
	const struct cut *cut = context;
	struct event *event = data;

	event->duration += cut->to - event->time;
	if (event_kinds[event->kind].unfinished)
		event->age += cut->to - event->time;
	event->time = cut->to;
	put_event(context, event);
}

static int start_recording(struct recording_writer **writer, GError **error)
{
	int fd = memfd_create("samptrace", MFD_CLOEXEC);

	if (fd < 0)
		fail(error, "cannot make a file in memory: %s; raise 'ulimit -n'",
		     g_strerror(errno));
	else
		*writer = recording_create_on(fd, "a recording in memory");
	return fd;
}

static int finish_recording(int fd, struct recording_writer *writer, const struct run *run,
			    GError **error)
{
	if (recording_finish(writer, run, error))
		return fd;
	close(fd);
	return -1;
}

int window_record(struct window *window, struct run *part, uint64_t from, uint64_t to,
		  GError **error)
{
	g_autoptr(GHashTable) unfinished = g_steal_pointer(&window->unfinished);
	struct cut cut = { .from = MIN(MAX(from, window->whole_from), to), .to = to };
	struct mark before = mark_at(window, cut.from);
	g_autoptr(GArray) late_frames = late_frames_since(part, before.late_frames);
	int fd = start_recording(&cut.writer, error);

	if (fd < 0)
		return fd;
	part->duration = cut.to - cut.from;
	part->dropped -= before.dropped;
	part->missed -= before.missed;
	if (part->has_usage)
		run_note_usage(part, usage_at(window, cut.from), usage_at(window, cut.to));
	/* A part of a command's run is not the same work as another. */
	part->command_hash = 0;
	part->late_frames = NULL;
	/* So that the events go to the file as they come. A failure shows at the end. */
	recording_checkpoint(cut.writer, part, NULL);
	backlog_show(&window->events, &(struct event_sink){ put_event, &cut });
	if (unfinished)
		g_hash_table_foreach(unfinished, put_unfinished, &cut);
	part->records = cut.count;
	part->produced = part->records + part->dropped;
	part->late_frames = late_frames;
	fd = finish_recording(fd, cut.writer, part, error);
	part->late_frames = NULL;
	return fd;
}

static void put_as_it_is(void *writer, const struct event *event)
{
	recording_write(writer, event);
}

int window_pack(struct window *window, struct run *run, GError **error)
{
	const struct mark *oldest = g_queue_peek_head(&window->marks);
	guint first = oldest ? oldest->late_frames : 0;
	g_autoptr(GArray) late_frames = late_frames_since(run, first);
	struct recording_writer *writer;
	int fd = start_recording(&writer, error);

	if (fd < 0)
		return fd;
	g_clear_pointer(&run->late_frames, g_array_unref);
	recording_checkpoint(writer, &(struct run){ .late_frames = late_frames }, NULL);
	backlog_drain(&window->events, &(struct event_sink){ put_as_it_is, writer });
	return finish_recording(fd, writer, &(struct run){ 0 }, error);
}

static void take_back(void *window, const struct event *event)
{
	window_add(window, event);
}

bool window_unpack(struct window *window, struct run *run, int fd, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	struct run packed = { 0 };
	bool ok = recording_read(path, &packed, &(struct event_sink){ take_back, window }, error);

	/* A frame that was there twice comes back once, so no mark may count on its place. */
	for (GList *link = window->marks.head; link; link = link->next)
		((struct mark *)link->data)->late_frames = 0;
	run->late_frames = g_steal_pointer(&packed.late_frames);
	run_clear(&packed);
	close(fd);
	return ok;
}
