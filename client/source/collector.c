// SPDX-License-Identifier: GPL-2.0
#include "source/collector.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/io.h"

#define ROUND_MS 100
/* A round reads every CPU's file, so a large machine rests this long for each after one. */
#define REST_US_PER_CPU 50
#define DRAIN_PAUSE_US 2000
#define MOST_PAUSES 1500
#define READER_NICE (-10)

void collector_ending_signals(sigset_t *signals)
{
	struct sigaction hangup;

	sigemptyset(signals);
	sigaddset(signals, SIGINT);
	sigaddset(signals, SIGTERM);
	/* A blocked signal arrives even if it is ignored, which would defeat nohup. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(signals, SIGHUP);
}

void collector_hold_signals(void)
{
	sigset_t signals;

	collector_ending_signals(&signals);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

/* Without it, the relay fills up instead. The module then sheds stacks, and counts what it drops. */
static bool has_room(struct collector *collector)
{
	return g_atomic_int_get(&collector->queued_kib) < (int)(collector->queue_size >> 10);
}

/* Returns false when it is time to end. */
static bool wait_for_round(struct collector *collector)
{
	g_autofree struct pollfd *fds = g_new(struct pollfd, collector->relay.cpu_count + 2);
	uint64_t now = monotonic_now(), timeout = ROUND_MS;
	nfds_t count = 0;

	if (collector->deadline && now >= collector->deadline)
		return false;
	if (collector->deadline)
		timeout = MIN(timeout, (collector->deadline - now + NS_PER_MS - 1) / NS_PER_MS);
	fds[count++] = (struct pollfd){ collector->signal_fd, POLLIN };
	fds[count++] = (struct pollfd){ collector->child_fd, POLLIN };
	for (unsigned int i = 0; has_room(collector) && i < collector->relay.cpu_count; i++)
		fds[count++] = (struct pollfd){ collector->relay.cpus[i].fd, POLLIN };
	poll(fds, count, (int)timeout);
	return !fds[0].revents && !fds[1].revents && !g_atomic_int_get(&collector->cancelled);
}

static void push(struct collector *collector, void *item)
{
	eventfd_write(collector->ready_fd, 1);
	g_async_queue_push(collector->batches, item);
}

static void push_in_order(struct collector *collector, struct batch *batch)
{
	merger_order(&collector->merger, batch);
	g_atomic_int_add(&collector->queued_kib, batch->size >> 10);
	push(collector, batch);
}

/* Returns the bytes read, or -1. */
static ssize_t read_round(struct collector *collector)
{
	struct batch *batch = batch_new();
	ssize_t size =
		relay_read(&collector->relay, batch, &collector->error) ? (ssize_t)batch->size : -1;

	push_in_order(collector, batch);
	return size;
}

/* Only a stop, which anyone may send, can have frozen the watch before this does. */
static bool freeze(struct collector *collector)
{
	if (!module_status(collector->watch, &collector->last_status, &collector->error))
		return false;
	collector->was_stopped = collector->last_status.watch.end;
	return (collector->was_stopped ||
		(module_dump(collector->watch, SAMPTRACE_CMD_GET_WAITS, collector->waits,
			     &collector->error) &&
		 module_freeze(collector->watch, &collector->last_status, &collector->error))) &&
	       module_dump(collector->watch, SAMPTRACE_CMD_GET_TARGETS, collector->targets,
			   &collector->error);
}

/*
 * The thread that makes room may need the lock first. If that one is stuck, the rest is read all
 * the same, so that the watch ends; the buffers bound it.
 */
static void drain(struct collector *collector)
{
	unsigned int pauses = 0;

	do {
		g_mutex_unlock(&collector->watch_lock);
		for (; pauses < MOST_PAUSES && !has_room(collector); pauses++)
			g_usleep(DRAIN_PAUSE_US);
		pauses = pauses < MOST_PAUSES ? 0 : pauses;
		g_mutex_lock(&collector->watch_lock);
	} while (read_round(collector) > 0);
}

static void *collect(void *data)
{
	struct collector *collector = data;
	struct batch *last = batch_new();
	ssize_t size = 0;

	/* On Linux this is the thread's alone. It may fail, at the price of more drops. */
	setpriority(PRIO_PROCESS, 0, READER_NICE);
	while (size >= 0 && wait_for_round(collector)) {
		if (has_room(collector))
			size = read_round(collector);
		g_usleep(REST_US_PER_CPU * collector->relay.cpu_count);
	}
	collector->last_usage = usage_read(PROC_STAT);
	g_mutex_lock(&collector->watch_lock);
	if (size >= 0 && freeze(collector))
		drain(collector);
	last->complete_until = UINT64_MAX;
	push_in_order(collector, last);
	merger_clear(&collector->merger);

	relay_close(&collector->relay);
	g_clear_pointer(&collector->watch, module_close);
	g_mutex_unlock(&collector->watch_lock);
	push(collector, collector);
	return NULL;
}

bool collector_start(struct collector *collector, GError **error)
{
	sigset_t signals;

	collector_ending_signals(&signals);
	collector->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	collector->ready_fd =
		collector->signal_fd < 0 ? -1 : eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
	if (collector->ready_fd < 0) {
		fail(error, "cannot start to read: %s; raise 'ulimit -n'", g_strerror(errno));
		if (collector->signal_fd >= 0)
			close(collector->signal_fd);
		return false;
	}
	g_mutex_init(&collector->watch_lock);
	collector->batches = g_async_queue_new();
	collector->waits = g_byte_array_new();
	collector->targets = g_byte_array_new();
	collector->thread = g_thread_new("samptrace-read", collect, collector);
	return true;
}

bool collector_set_rate(struct collector *collector, uint32_t rate, GError **error)
{
	bool ok;

	g_mutex_lock(&collector->watch_lock);
	ok = !collector->watch || module_watch_set_rate(collector->watch, rate, error);
	g_mutex_unlock(&collector->watch_lock);
	return ok;
}

bool collector_get_waits(struct collector *collector, GByteArray *records, GError **error)
{
	bool ok;

	g_mutex_lock(&collector->watch_lock);
	ok = !collector->watch ||
	     module_dump(collector->watch, SAMPTRACE_CMD_GET_WAITS, records, error);
	g_mutex_unlock(&collector->watch_lock);
	return ok;
}

struct batch *collector_next(struct collector *collector)
{
	void *item = g_async_queue_pop(collector->batches);
	struct batch *batch = item;
	eventfd_t one;

	eventfd_read(collector->ready_fd, &one);
	if (item == collector) {
		g_thread_join(collector->thread);
		return NULL;
	}
	g_atomic_int_add(&collector->queued_kib, -(int)(batch->size >> 10));
	return batch;
}

void collector_cancel(struct collector *collector)
{
	g_atomic_int_set(&collector->cancelled, true);
}

/* Signals that came during the watch have had their effect. */
void collector_release_signals(void)
{
	sigset_t signals;

	collector_ending_signals(&signals);
	while (sigtimedwait(&signals, NULL, &(struct timespec){ 0 }) > 0)
		io_note_ending();
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

void collector_clear(struct collector *collector)
{
	relay_close(&collector->relay);
	module_close(collector->watch);
	if (collector->thread) {
		close(collector->signal_fd);
		close(collector->ready_fd);
		g_mutex_clear(&collector->watch_lock);
		g_async_queue_unref(collector->batches);
		g_byte_array_unref(collector->waits);
		g_byte_array_unref(collector->targets);
	}
	g_clear_error(&collector->error);
}
