/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The thread that empties the relay and ends the watch on time. Naming and
 * unwinding can stall for seconds, so they happen elsewhere, behind a queue.
 */
#ifndef SOURCE_COLLECTOR_H
#define SOURCE_COLLECTOR_H

#include "source/relay.h"
#include "transport/module.h"

struct collector {
	/* Set before the start. The thread closes the first two. */
	struct module *watch;
	struct relay relay;
	uint64_t deadline; /* CLOCK_MONOTONIC, or 0 */
	int child_fd; /* ends the watch once readable; or -1 */

	/* Valid once collector_next() has returned NULL. */
	struct module_status last_status;
	GByteArray *waits; /* in progress at the end */
	GError *error;

	GThread *thread;
	GAsyncQueue *batches;
	int signal_fd;
	int queued_kib;
	int cancelled;
};

/* From here on, SIGINT, SIGTERM and SIGHUP end the watch and not the process. */
void collector_hold_signals(void);

void collector_start(struct collector *collector);

/* Waits for the next batch, which the caller frees; NULL after the last. */
struct batch *collector_next(struct collector *collector);

/* Ends the watch early. The batches must still be taken. */
void collector_cancel(struct collector *collector);

void collector_clear(struct collector *collector);

#endif
