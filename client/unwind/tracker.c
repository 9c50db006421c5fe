// SPDX-License-Identifier: GPL-2.0
#include "unwind/tracker.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "unwind/rings.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/proc.h"

#define FIRST_SCAN_TIME (200 * NS_PER_MS)
#define IDLE_MS 100
#define SWEEP_INTERVAL (5 * NS_PER_SECOND)
#define READER_NICE (-20)

struct user_tracker {
	struct user_spaces *spaces;
	struct user_files *files;
	pthread_t thread;
	int stop_fd; /* -1 without a thread */
	/*
	 * Both are stored under the lock, after the changes that they speak of have been applied,
	 * and loaded without it by the main thread. The accesses are sequentially consistent, so
	 * user_tracker_catch_up() and user_tracker_had_gap() see those changes too.
	 */
	_Atomic uint64_t caught_up;
	atomic_bool had_gap;
	atomic_bool had_refusal; /* only spares the main thread the lock, and orders nothing */

	GMutex lock; /* over the rest; taken before the locks of the spaces and the files */
	struct user_rings *rings;
	GArray *changes; /* read, but another CPU may yet report an earlier one */
	uint64_t applied_until;
	GArray *urgent; /* pids whose bases are needed */
	GArray *unscanned; /* pids whose bases may be needed, the likeliest last */
	GHashTable *refused; /* pids whose bases the client may not read */
};

static void change_clear(gpointer data)
{
	const struct user_change *change = data;

	user_file_unref(change->mapping.file);
}

struct user_tracker *user_tracker_new(struct user_spaces *spaces, struct user_files *files)
{
	struct user_tracker *tracker = g_new0(struct user_tracker, 1);

	tracker->spaces = spaces;
	tracker->files = files;
	tracker->stop_fd = -1;
	g_mutex_init(&tracker->lock);
	tracker->changes = g_array_new(FALSE, FALSE, sizeof(struct user_change));
	g_array_set_clear_func(tracker->changes, change_clear);
	tracker->urgent = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	tracker->unscanned = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	tracker->refused = g_hash_table_new(NULL, NULL);
	return tracker;
}

void user_tracker_free(struct user_tracker *tracker)
{
	if (tracker->stop_fd >= 0) {
		eventfd_write(tracker->stop_fd, 1);
		pthread_join(tracker->thread, NULL);
		close(tracker->stop_fd);
	}
	g_clear_pointer(&tracker->rings, user_rings_close);
	g_array_unref(tracker->changes);
	g_array_unref(tracker->urgent);
	g_array_unref(tracker->unscanned);
	g_hash_table_unref(tracker->refused);
	g_mutex_clear(&tracker->lock);
	g_free(tracker);
}

/* The highest pids come first, since young processes are the likeliest to go. */
static void plan_scan(struct user_tracker *tracker)
{
	g_array_unref(tracker->unscanned);
	tracker->unscanned = list_pids("/proc");
}

static gint by_time(gconstpointer a, gconstpointer b)
{
	const struct user_change *x = a, *y = b;

	return (x->time > y->time) - (x->time < y->time);
}

/* A child has the base of its parent, even if an earlier process had its pid. */
static void follow_refusal(struct user_tracker *tracker, const struct user_change *change)
{
	if (change->type == USER_FORK &&
	    g_hash_table_contains(tracker->refused, GUINT_TO_POINTER(change->parent)))
		g_hash_table_add(tracker->refused, GUINT_TO_POINTER(change->pid));
	else if (change->type == USER_FORK)
		g_hash_table_remove(tracker->refused, GUINT_TO_POINTER(change->pid));
}

static void apply_changes(struct user_tracker *tracker)
{
	uint64_t now = monotonic_now();
	bool gap = false;
	guint done = 0;

	if (tracker->rings)
		user_rings_read(tracker->rings, tracker->changes);
	g_array_sort(tracker->changes, by_time);
	for (; done < tracker->changes->len; done++) {
		const struct user_change *change =
			&g_array_index(tracker->changes, struct user_change, done);
		uint32_t wanted;

		if (change->time > now)
			break;
		wanted = user_spaces_apply(tracker->spaces, change);
		follow_refusal(tracker, change);
		if (wanted)
			g_array_append_val(tracker->urgent, wanted);
		gap |= change->type == USER_GAP;
	}
	g_array_remove_range(tracker->changes, 0, done);
	tracker->applied_until = now;
	if (gap) {
		tracker->had_gap = true;
		plan_scan(tracker);
	}
}

/* Returns false if it is not allowed to. */
static bool read_maps(struct user_files *files, uint32_t tid, GArray *layout)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/maps", tid);
	g_auto(lines_t) maps = { fopen(path, "re") };
	struct code_mapping code;

	if (!maps.file)
		return errno != EACCES && errno != EPERM;
	while (next_code_mapping(&maps, &code)) {
		struct user_sighting seen = {
			tid,	   monotonic_now(),	  code.start,	       code.end,
			code.path, .device = code.device, .inode = code.inode, .old = true
		};
		struct user_mapping mapping = { code.start, code.end, code.offset };

		if (!strcmp(code.path, "[vsyscall]"))
			continue;
		mapping.file = user_files_get(files, &seen);
		user_layout_add(layout, &mapping, NULL);
		user_file_unref(mapping.file);
	}
	return true;
}

/* Once a leader has exited, only its threads show the mappings. */
static void read_thread_maps(struct user_files *files, uint32_t pid, GArray *layout)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);
	g_autoptr(GArray) tids = list_pids(path);

	for (guint i = 1; i < tids->len && !layout->len; i++)
		read_maps(files, g_array_index(tids, uint32_t, i), layout);
}

static void read_base(struct user_tracker *tracker, uint32_t pid)
{
	uint64_t ticket = user_spaces_ticket(tracker->spaces, pid);
	g_autoptr(GArray) layout = NULL;

	if (!ticket)
		return;
	layout = user_layout_new();
	if (!read_maps(tracker->files, pid, layout)) {
		g_hash_table_add(tracker->refused, GUINT_TO_POINTER(pid));
		tracker->had_refusal = true;
	} else if (!layout->len) {
		read_thread_maps(tracker->files, pid, layout);
	}
	apply_changes(tracker);
	user_spaces_set_base(tracker->spaces, pid, ticket, layout);
}

static uint32_t take_last(GArray *pids)
{
	uint32_t pid = g_array_index(pids, uint32_t, pids->len - 1);

	g_array_set_size(pids, pids->len - 1);
	return pid;
}

/* With @scan, reads one more process too. Returns whether some are left to scan. */
static bool update(struct user_tracker *tracker, bool scan)
{
	bool more;

	g_mutex_lock(&tracker->lock);
	apply_changes(tracker);
	if (scan && tracker->unscanned->len)
		read_base(tracker, take_last(tracker->unscanned));
	while (tracker->urgent->len)
		read_base(tracker, take_last(tracker->urgent));
	tracker->caught_up = tracker->applied_until;
	more = tracker->unscanned->len;
	g_mutex_unlock(&tracker->lock);
	return more;
}

void user_tracker_catch_up(struct user_tracker *tracker, uint64_t time)
{
	if (time > tracker->caught_up)
		update(tracker, false);
}

void user_tracker_read_base(struct user_tracker *tracker, uint32_t pid)
{
	g_mutex_lock(&tracker->lock);
	read_base(tracker, pid);
	g_mutex_unlock(&tracker->lock);
}

bool user_tracker_was_refused(struct user_tracker *tracker, uint32_t pid)
{
	bool refused;

	if (!tracker->had_refusal)
		return false;
	g_mutex_lock(&tracker->lock);
	refused = g_hash_table_contains(tracker->refused, GUINT_TO_POINTER(pid));
	g_mutex_unlock(&tracker->lock);
	return refused;
}

bool user_tracker_had_gap(const struct user_tracker *tracker)
{
	return tracker->had_gap;
}

static void *follow(void *data)
{
	struct user_tracker *tracker = data;
	struct pollfd fds[] = { { .fd = tracker->stop_fd, .events = POLLIN },
				{ .fd = user_rings_fd(tracker->rings), .events = POLLIN } };
	uint64_t swept = monotonic_now();

	/* It races with short processes for their files. Niceness belongs to the thread. */
	setpriority(PRIO_PROCESS, gettid(), READER_NICE);
	while (!fds[0].revents) {
		poll(fds, G_N_ELEMENTS(fds), update(tracker, true) ? 0 : IDLE_MS);
		if (monotonic_now() - swept > SWEEP_INTERVAL) {
			user_files_sweep(tracker->files);
			swept = monotonic_now();
		}
	}
	return NULL;
}

static bool start_thread(struct user_tracker *tracker, GError **error)
{
	sigset_t all, before;
	int failure;

	tracker->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (tracker->stop_fd < 0)
		return fail(error, "eventfd: %s; raise 'ulimit -n'", g_strerror(errno));
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	failure = pthread_create(&tracker->thread, NULL, follow, tracker);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!failure)
		return true;
	close(tracker->stop_fd);
	tracker->stop_fd = -1;
	return fail(error, "no thread can be started (%s); raise 'ulimit -u'", g_strerror(failure));
}

static void declare_gap(struct user_tracker *tracker, uint64_t until)
{
	user_spaces_apply(tracker->spaces,
			  &(struct user_change){ .type = USER_GAP, .until = until });
}

static bool start(struct user_tracker *tracker, GError **error)
{
	uint64_t now;

	/* The module's pids and times would not be the ones that perf and /proc give. */
	if (has_own_pid_namespace() || has_own_time_namespace())
		return fail(error, "the client has a pid or time namespace of its own; "
				   "run it in the host's");
	tracker->rings = user_rings_open(tracker->files);
	if (!tracker->rings)
		return fail(error,
			    "perf events cannot be opened (%s); "
			    "run as root, and check 'ulimit -n' and 'ulimit -l'",
			    g_strerror(errno));
	now = monotonic_now();
	declare_gap(tracker, now);
	plan_scan(tracker);
	while (update(tracker, true) && monotonic_now() - now < FIRST_SCAN_TIME)
		;
	return start_thread(tracker, error);
}

bool user_tracker_start(struct user_tracker *tracker, GError **error)
{
	if (start(tracker, error))
		return true;
	g_clear_pointer(&tracker->rings, user_rings_close);
	declare_gap(tracker, UINT64_MAX);
	tracker->caught_up = UINT64_MAX;
	return false;
}
