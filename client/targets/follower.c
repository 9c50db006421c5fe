// SPDX-License-Identifier: GPL-2.0
#include "targets/follower.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "targets/allocators.h"

#define MAX_NAMED 5
#define FOLLOWER_NICE (-10)

struct follower {
	process_lister *list;
	const void *context;
	struct module *news, *commands;
	GThread *thread;
	int stop_fd;
	struct allocators allocators; /* the thread's, while it runs */

	GMutex lock; /* over the rest, which the main thread reads */
	GPtrArray *blind_spots; /* different ones, up to one more than are named */
	bool in_use;
};

static void add_running(struct follower *follower)
{
	g_autoptr(GArray) ids = follower->list(follower->context);

	for (size_t i = 0; i < ids->len; i++)
		allocators_add_process(&follower->allocators, g_array_index(ids, uint32_t, i), 0);
}

struct follower *follower_new(process_lister *list, const void *context, const char *preload,
			      struct watch_request *request, GError **error)
{
	struct follower *follower = g_new(struct follower, 1);

	*follower = (struct follower){ list, context, .stop_fd = eventfd(0, EFD_CLOEXEC),
				       .blind_spots = g_ptr_array_new_with_free_func(g_free) };
	g_mutex_init(&follower->lock);
	if (follower->stop_fd < 0)
		fail(error, "eventfd: %s; raise 'ulimit -n'", g_strerror(errno));
	else
		follower->commands = module_open(error);
	follower->news = follower->commands ? module_open_for_mappings(error) : NULL;
	if (!follower->news) {
		follower_free(follower);
		return NULL;
	}
	allocators_init(&follower->allocators, preload);
	add_running(follower);
	request->allocators = follower->allocators.functions;
	request->mapped_port = module_port(follower->news);
	return follower;
}

static void publish(struct follower *follower)
{
	GPtrArray *found = follower->allocators.blind_spots, *kept = follower->blind_spots;

	g_mutex_lock(&follower->lock);
	for (size_t i = 0; i < found->len && kept->len <= MAX_NAMED; i++) {
		if (!g_ptr_array_find_with_equal_func(kept, found->pdata[i], g_str_equal, NULL))
			g_ptr_array_add(kept, g_strdup(found->pdata[i]));
	}
	follower->in_use = follower->allocators.in_use;
	g_mutex_unlock(&follower->lock);
	g_ptr_array_set_size(found, 0);
}

/* Hands over the functions from @first on. The thread with @ticket, if that is not 0, then runs on. */
static void attach(struct follower *follower, size_t first, uint64_t ticket)
{
	struct allocators *allocators = &follower->allocators;
	g_autoptr(GError) error = NULL;

	/* That thread may be the last thing that the watch is waiting for. */
	publish(follower);
	/* The watch may have ended. */
	if (!module_add_allocators(follower->commands, allocators->functions, first, ticket,
				   &error) &&
	    module_errno(follower->commands) != ENOENT) {
		g_ptr_array_add(allocators->blind_spots,
				g_strdup_printf("every allocator: %s", error->message));
		publish(follower);
	}
	allocators_flush(allocators);
}

static void *follow(void *data)
{
	struct follower *follower = data;
	struct pollfd fds[] = { { follower->stop_fd, POLLIN },
				{ module_fd(follower->news), POLLIN } };
	struct held_thread held;

	/* Others wait for this thread. It may fail. */
	setpriority(PRIO_PROCESS, gettid(), FOLLOWER_NICE);
	while (!fds[0].revents) {
		if (poll(fds, G_N_ELEMENTS(fds), -1) <= 0 || !fds[1].revents ||
		    !module_next_held(follower->news, &held))
			continue;
		if (!allocators_add_process(&follower->allocators, held.tid, held.inode))
			allocators_add_process(&follower->allocators, held.tid, 0);
		attach(follower, 0, held.ticket);
	}
	return NULL;
}

void follower_start(struct follower *follower)
{
	size_t sent = MIN(follower->allocators.functions->len, SAMPTRACE_MAX_ALLOCATORS);
	sigset_t all, before;

	/* For what they have mapped between the first look and the start of the watch. */
	add_running(follower);
	attach(follower, sent, 0);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	follower->thread = g_thread_new("samptrace-maps", follow, follower);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void stop(struct follower *follower)
{
	if (!follower->thread)
		return;
	eventfd_write(follower->stop_fd, 1);
	g_thread_join(g_steal_pointer(&follower->thread));
}

void follower_warn(struct follower *follower, struct run *run, bool at_end)
{
	const GPtrArray *spots = follower->blind_spots;

	if (at_end)
		stop(follower);
	g_mutex_lock(&follower->lock);
	for (size_t i = 0; i < spots->len; i++)
		run_warn(run, "the malloc probe did not see %s",
			 i < MAX_NAMED ? (const char *)spots->pdata[i] :
					 "calls in more files than these");
	run->unseen |= spots->len;
	if (at_end && !follower->in_use && !spots->len && !follower->allocators.preload)
		run_warn(
			run,
			"the malloc probe was attached to nothing, as no chosen process had an allocator; check the filters");
	g_mutex_unlock(&follower->lock);
}

void follower_free(struct follower *follower)
{
	stop(follower);
	if (follower->stop_fd >= 0)
		close(follower->stop_fd);
	module_close(follower->news);
	module_close(follower->commands);
	allocators_clear(&follower->allocators);
	g_ptr_array_unref(follower->blind_spots);
	g_mutex_clear(&follower->lock);
	g_free(follower);
}
