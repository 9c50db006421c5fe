// SPDX-License-Identifier: GPL-2.0
#include "source/watch.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/run.h"
#include "source/collector.h"
#include "source/describe.h"
#include "source/targets.h"
#include "unwind/stacks.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/text.h"

#define TICK (NS_PER_SECOND / 2)
#define STEERED_TICK NS_PER_SECOND
/* However slow a steered watch's tick is, the events get this many times as long. */
#define REST_FACTOR 4

/* The command after "--": forked early, so that it has a pid to follow, and run later. */
struct child {
	pid_t pid; /* 0 if there is none */
	int pidfd; /* readable once it has ended */
	int channel;
	const char *name;
};

#define GRACE_MS 2000

/* The channel carries the word to start one way, and the errno of a failed exec the other. */
static G_GNUC_NORETURN void run_child(int channel, const struct watch_plan *plan)
{
	int errnum;
	char go;

	if (read(channel, &go, 1) != 1)
		_exit(127);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	if (plan->spare_stdout)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	execvpe(plan->command[0], plan->command, plan->environment ?: environ);
	errnum = errno;
	send(channel, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	_exit(127);
}

/* Call it before any thread is made. */
static bool child_prepare(struct child *child, const struct watch_plan *plan, GError **error)
{
	char **argv = plan->command;
	g_autofree char *program = g_find_program_in_path(argv[0]);
	int ends[2];

	if (!program)
		return fail(error, "cannot run '%s': no such program; check its name and PATH",
			    argv[0]);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail(error, "cannot run '%s': %s; raise 'ulimit -n'", argv[0],
			    g_strerror(errno));

	/* If it were ignored, as a parent may have left it, there would be no status to wait for. */
	signal(SIGCHLD, SIG_DFL);
	*child = (struct child){ .pid = fork(), .channel = ends[0], .name = argv[0] };
	if (!child->pid) {
		close(ends[0]);
		run_child(ends[1], plan);
	}
	child->pidfd = child->pid > 0 ? (int)syscall(__NR_pidfd_open, child->pid, 0) : -1;
	if (child->pidfd < 0) {
		fail(error, "cannot run '%s': %s; check the limits on processes and files", argv[0],
		     g_strerror(errno));
		close(ends[0]);
		child->pid = 0;
	}
	close(ends[1]);
	return child->pid;
}

static bool child_start(struct child *child, GError **error)
{
	int errnum = 0;

	if (send(child->channel, "", 1, MSG_NOSIGNAL) == 1 &&
	    read(child->channel, &errnum, sizeof(errnum)) > 0)
		return fail(error, "cannot run '%s': %s; check that it runs by itself", child->name,
			    g_strerror(errnum));
	return true;
}

static bool ends_within(const struct child *child, int milliseconds)
{
	struct pollfd ended = { .fd = child->pidfd, .events = POLLIN };

	return poll(&ended, 1, milliseconds) == 1;
}

/* How it failed, or NULL. The caller frees it. */
static char *describe_failure(const struct child *child, int status)
{
	if (WIFEXITED(status) && WEXITSTATUS(status))
		return g_strdup_printf("'%s' exited with status %d", child->name,
				       WEXITSTATUS(status));
	if (WIFSIGNALED(status) && WTERMSIG(status) != SIGINT)
		return g_strdup_printf("'%s' was ended by signal %d (%s)", child->name,
				       WTERMSIG(status), strsignal(WTERMSIG(status)));
	return NULL;
}

static struct child spared;

static void child_spare(struct child *child)
{
	if (!child->pid || ends_within(child, 0))
		return;
	close(child->channel);
	close(child->pidfd);
	spared = *child;
	child->pid = 0;
}

void watch_outlast_command(void)
{
	g_autofree char *failure = NULL;
	int status;

	if (!spared.pid)
		return;
	complain("'%s' (pid %d) runs on unwatched; waiting for it to end", spared.name, spared.pid);
	if (waitpid(spared.pid, &status, 0) > 0)
		failure = describe_failure(&spared, status);
	if (failure)
		complain("warning: %s", failure);
}

/* Ends it if it still runs, and warns if it failed by itself. With @is_alone, its CPU time is the run's. */
static void child_finish(struct child *child, bool is_alone, struct run *run)
{
	g_autofree char *failure = NULL;
	struct rusage usage;
	bool ended;
	int status;

	if (!child->pid)
		return;
	ended = ends_within(child, 0);
	close(child->channel);
	if (!ended)
		kill(child->pid, SIGTERM);

	if (!ends_within(child, GRACE_MS) || wait4(child->pid, &status, 0, &usage) < 0) {
		run_warn(run, "'%s' (pid %d) is still running after SIGTERM", child->name,
			 child->pid);
	} else if (ended) {
		failure = describe_failure(child, status);
		if (is_alone)
			run_note_command_usage(run, &usage);
	}
	if (failure)
		run_warn(run, "%s", failure);
	run->command_failed = failure;
	close(child->pidfd);
	child->pid = 0;
}

struct watcher {
	const struct watch_plan *plan;
	struct run *run;
	struct module *queries; /* the watch's own connection belongs to the collector */
	struct resolver *resolver;
	struct collector collector;
	struct child child;
	struct usage first_usage;
	uint64_t start, next_tick;
};

static void note_status(struct watcher *watcher, const struct module_status *status)
{
	struct watch_controls *controls = watcher->plan->controls;
	struct run *run = watcher->run;

	if (controls) {
		controls->now = status->time - watcher->start;
		memset(run->probes, 0, sizeof(run->probes));
	}
	for (unsigned int id = 0; id < SAMPTRACE_PROBES; id++) {
		uint32_t rate = status->probes[id].current_rate;

		if (watcher->plan->request.probes & BIT(id))
			run_probe_add(&run->probes[id], rate, rate);
	}
	run_add_unsampled(run, SAMPTRACE_LOCK_PROBES & ~watcher->plan->request.probes,
			  "only the wait probe was on");
}

static void note_counts(struct watcher *watcher, const struct module_status *status)
{
	struct run *run = watcher->run;

	/* A steered watch shows the rates of the moment instead. */
	if (!watcher->plan->controls)
		run_note_guard(run, status, watcher->plan->request.probes, true);
	run_note_unseen(run, status, watcher->plan->request.probes, true);
	if (watcher->plan->follower)
		follower_warn(watcher->plan->follower, run, status->watch.end);
	run->produced = status->watch.produced;
	run->dropped = status->watch.dropped;
	run->missed = status->watch.missed;
}

static bool note_targets(struct watcher *watcher, GError **error)
{
	return learn_targets(watcher->resolver, watcher->queries, watcher->plan->request.probes,
			     true, error);
}

static void deliver(struct watcher *watcher, const struct samptrace_header *record)
{
	const struct event_sink *sink = &watcher->plan->sink;
	struct event event;

	if (resolve(watcher->resolver, record, &event))
		sink->take(sink->context, &event);
}

static void take_record(void *context, const struct samptrace_header *record)
{
	struct watcher *watcher = context;

	watcher->run->records++;
	deliver(watcher, record);
}

static void deliver_all(struct watcher *watcher, const GByteArray *records)
{
	const struct samptrace_header *record;
	size_t offset = 0;

	while ((record = next_record(records, &offset)))
		deliver(watcher, record);
}

static bool announce(const struct watcher *watcher, GError **error)
{
	const struct watch_plan *plan = watcher->plan;

	if (plan->progress)
		plan->progress(watcher->run);
	return !plan->tick || plan->tick(plan->sink.context, watcher->run, error);
}

static bool has_open_events(uint64_t probes)
{
	for (size_t kind = 0; kind < MAX_EVENT_KINDS; kind++) {
		if (event_kinds[kind].span == SPAN_OPEN && (event_kinds[kind].probes & probes))
			return true;
	}
	return false;
}

static bool steered_tick(struct watcher *watcher, GError **error)
{
	g_autoptr(GByteArray) waits = g_byte_array_new();
	const struct watch_plan *plan = watcher->plan;
	uint64_t began = monotonic_now(), ended;

	if (has_open_events(plan->request.probes) &&
	    !collector_get_waits(&watcher->collector, waits, error))
		return false;
	deliver_all(watcher, waits);
	if (!announce(watcher, error))
		return false;
	ended = monotonic_now();
	watcher->next_tick = MAX(began + STEERED_TICK, ended + REST_FACTOR * (ended - began));
	return true;
}

/* @until is the time up to which every event has been delivered. */
static bool tick(struct watcher *watcher, uint64_t until, GError **error)
{
	struct module_status status;

	if (until == UINT64_MAX || monotonic_now() < watcher->next_tick)
		return true;
	watcher->next_tick = monotonic_now() + TICK;
	if (!module_status(watcher->queries, &status, error))
		return false;
	/* The collector may have ended the watch already, and the rates are then others'. */
	if (status.watch.start == watcher->start && !status.watch.end) {
		note_status(watcher, &status);
		note_counts(watcher, &status);
		/* Only what saves parts of the run needs it before the end. */
		if (watcher->plan->tend)
			run_note_usage(watcher->run, watcher->first_usage, usage_read(PROC_STAT));
		if (!note_targets(watcher, error))
			return false;
		watcher->run->duration = MAX(until, watcher->start) - watcher->start;
	} else {
		/* Or a stop has, of which the collector knows nothing yet. */
		collector_cancel(&watcher->collector);
	}
	if (watcher->plan->controls)
		return steered_tick(watcher, error);
	return announce(watcher, error) &&
	       (!watcher->plan->tend ||
		watcher->plan->tend(watcher->plan->sink.context, watcher, error));
}

uint64_t watcher_now(const struct watcher *watcher)
{
	return monotonic_now() - watcher->start;
}

/* The collector may have ended the watch already. */
bool watcher_snapshot(struct watcher *watcher, uint64_t probes, int64_t began_after,
		      int64_t began_by, GError **error)
{
	g_autoptr(GError) refusal = NULL;
	int64_t start = (int64_t)watcher->start;

	if (!probes ||
	    module_snapshot(watcher->queries, probes, MAX(began_after, -start) + start,
			    (uint64_t)MAX(began_by, -start) + start, &refusal) ||
	    module_errno(watcher->queries) == ENOENT)
		return true;
	g_propagate_error(error, g_steal_pointer(&refusal));
	return false;
}

void watcher_settle_names(struct watcher *watcher)
{
	if (watcher->resolver->user)
		user_stacks_settle(watcher->resolver->user);
}

void watcher_forget_names(struct watcher *watcher)
{
	resolver_forget_names(watcher->resolver);
	names_forget();
}

static bool begin(struct watcher *watcher, GError **error)
{
	const struct watch_plan *plan = watcher->plan;
	struct collector *collector = &watcher->collector;
	struct watch_request request = plan->request;
	struct module_status status;

	/* The child comes first, so that it has none of our files, limits or signal masks. */
	if (plan->command && !child_prepare(&watcher->child, plan, error))
		return false;
	request.follow = plan->whole_system || plan->sees_all ? 0 : watcher->child.pid;
	watcher->queries = module_open(error);
	collector->watch = watcher->queries ? module_open(error) : NULL;
	if (!collector->watch || !relay_locate(&collector->relay, collector->watch, error))
		return false;

	if (!plan->controls)
		collector_hold_signals();
	run_describe_host(watcher->run);
	watcher->run->sample_stacks = request.sample_stacks;
	watcher->resolver = resolver_new(watcher->queries, watcher->run, request.user_stack_size);
	resolver_note_cgroups(watcher->resolver);
	if (plan->sees_all && plan->command && watcher->resolver->user)
		user_stacks_follow(watcher->resolver->user, watcher->child.pid);
	if (!module_watch(collector->watch, &request, error) ||
	    !module_status(collector->watch, &status, error))
		return false;

	watcher->start = status.watch.start;
	run_set_start(watcher->run,
		      clock_ns(CLOCK_REALTIME) - (int64_t)(status.time - watcher->start));
	watcher->first_usage = usage_read(PROC_STAT);
	watcher->run->command_hash = plan->command ? hash_command(plan->command) : 0;
	watcher->resolver->start = watcher->start;
	watcher->resolver->sink = plan->sink;
	note_status(watcher, &status);
	run_note_unseen(watcher->run, &status, request.probes, true);
	run_note_waits_only(watcher->run, &status, request.probes);
	collector->deadline =
		plan->duration ? monotonic_now() - (status.time - watcher->start) + plan->duration :
				 0;
	collector->queue_size = plan->queue_size;
	collector->child_fd = plan->command ? watcher->child.pidfd : -1;
	return note_targets(watcher, error);
}

static void conclude(struct watcher *watcher)
{
	const struct module_status *status = &watcher->collector.last_status;
	struct run *run = watcher->run;

	deliver_all(watcher, watcher->collector.waits);
	resolver_finish(watcher->resolver);
	note_counts(watcher, status);
	run_note_usage(run, watcher->first_usage, watcher->collector.last_usage);
	take_targets(watcher->resolver, watcher->collector.targets, watcher->plan->request.probes,
		     true);
	run->duration = status->watch.end - watcher->start;
	if (run->records + run->dropped != run->produced)
		run_warn(run,
			 "the module produced %" PRIu64 " records, but %" PRIu64
			 " were read and %" PRIu64 " dropped; please report this",
			 run->produced, run->records, run->dropped);
}

static void note_stop(struct watcher *watcher)
{
	uint64_t duration = watcher->collector.last_status.watch.end - watcher->start;

	child_spare(&watcher->child);
	if (watcher->plan->controls)
		watcher->plan->controls->was_stopped = true;
	else
		run_warn(
			watcher->run,
			"'samptrace-ctl stop' ended the watch early, after %.2f s; what came before is all here",
			(double)duration / NS_PER_SECOND);
}

static bool is_stopped(const struct watcher *watcher)
{
	return watcher->plan->controls && watcher->plan->controls->stop;
}

/* Serves the controls until there is a batch. */
static bool steer(struct watcher *watcher, GError **error)
{
	struct watch_controls *controls = watcher->plan->controls;
	bool ready = false;

	while (controls && !controls->stop && !ready) {
		ready = controls->wait(controls->context, watcher->collector.ready_fd);
		if (!controls->new_rate)
			continue;
		if (!collector_set_rate(&watcher->collector, controls->new_rate, error))
			return false;
		controls->new_rate = 0;
		watcher->next_tick = 0;
	}
	return true;
}

static bool follow(struct watcher *watcher, GError **error)
{
	struct collector *collector = &watcher->collector;
	struct batch *batch;
	bool started, ok;

	if (!collector_start(collector, error))
		return false;
	if (watcher->plan->follower)
		follower_start(watcher->plan->follower);
	started = !watcher->plan->command || child_start(&watcher->child, error);
	ok = started && announce(watcher, error);
	for (;;) {
		ok = ok && steer(watcher, error);
		if (!ok || is_stopped(watcher))
			collector_cancel(collector);
		batch = collector_next(collector);
		if (!batch)
			break;
		if (ok && !is_stopped(watcher)) {
			batch_deliver(batch, take_record, watcher);
			ok = tick(watcher, batch->complete_until, error);
		}
		batch_free(batch);
	}
	if (collector->was_stopped)
		note_stop(watcher);
	if (started && (!ok || collector->error) && !io_is_ending())
		child_spare(&watcher->child);
	if (ok && collector->error) {
		g_propagate_error(error, g_steal_pointer(&collector->error));
		return false;
	}
	if (ok && !watcher->plan->controls)
		conclude(watcher);
	return ok;
}

bool watch(const struct watch_plan *plan, struct run *run, GError **error)
{
	struct watcher watcher = { plan, run };
	bool ok = begin(&watcher, error) && follow(&watcher, error);

	child_finish(&watcher.child, !plan->whole_system && !plan->tend, run);
	collector_clear(&watcher.collector);
	if (!plan->controls)
		collector_release_signals();
	g_clear_pointer(&watcher.resolver, resolver_free);
	module_close(watcher.queries);
	return ok;
}
