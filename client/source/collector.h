/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The thread that empties the relay, puts the records in order and ends the watch on time. Naming and
 * unwinding can stall for seconds, so they happen elsewhere, behind a queue.
 */
#ifndef SOURCE_COLLECTOR_H
#define SOURCE_COLLECTOR_H

#include <signal.h>

#include "source/order.h"
#include "source/usage.h"

struct collector {
	/* Set before the start. The thread closes the first two. */
	struct module *watch;
	struct relay relay;
	uint64_t deadline; /* CLOCK_MONOTONIC, or 0 */
	uint32_t queue_size; /* bytes; one round may go past it */
	int child_fd; /* ends the watch once readable; or -1 */

	/* Valid once collector_next() has returned NULL. */
	struct module_status last_status;
	struct usage last_usage;
	GByteArray *waits; /* in progress at the end */
	GByteArray *targets; /* as they were then, since a later watch takes their place */
	bool was_stopped; /* by SAMPTRACE_CMD_STOP, before it would have ended */
	GError *error;

	/* Readable when collector_next() would not wait. */
	int ready_fd;

	GThread *thread;
	struct merger merger;
	GMutex watch_lock; /* held to use or close watch while the thread runs */
	GAsyncQueue *batches;
	int signal_fd;
	/* These two are atomic, and order nothing else: the batches go through their queue. */
	int queued_kib; /* raised by push_in_order(), lowered by collector_next(), read by has_room() */
	int cancelled; /* set by collector_cancel(), read by wait_for_round() */
};

/* SIGINT, SIGTERM and, unless it is ignored, SIGHUP. One that is pending ends the watch. */
void collector_ending_signals(sigset_t *signals);

/* Between these two, those signals end the watch and not the process. */
void collector_hold_signals(void);
void collector_release_signals(void);

bool collector_start(struct collector *collector, GError **error);

/* These two do nothing once the watch has ended. */
bool collector_set_rate(struct collector *collector, uint32_t rate, GError **error);
bool collector_get_waits(struct collector *collector, GByteArray *records, GError **error);

/* Waits for the next batch, which the caller frees; NULL after the last. */
struct batch *collector_next(struct collector *collector);

/* Ends the watch early. The batches must still be taken. */
void collector_cancel(struct collector *collector);

void collector_clear(struct collector *collector);

#endif
