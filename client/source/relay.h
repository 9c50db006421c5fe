/* SPDX-License-Identifier: GPL-2.0 */
/* The per-CPU relay files, which are emptied in rounds. */
#ifndef SOURCE_RELAY_H
#define SOURCE_RELAY_H

#include <stdint.h>

#include "transport/module.h"

/* What one round read. */
struct batch {
	GPtrArray *
		chunks; /* GByteArrays of whole records; each from one CPU, until they are ordered */
	uint64_t complete_until; /* no later batch has a record from before this time */
	size_t size;
};

struct batch *batch_new(void);
void batch_free(struct batch *batch);
void batch_deliver(const struct batch *batch,
		   void (*take)(void *context, const struct samptrace_header *record),
		   void *context);

struct relay_cpu {
	int fd; /* -1 until the CPU has been online */
	GByteArray *partial; /* the start of a record */
};

struct relay {
	char *directory;
	struct relay_cpu *cpus;
	unsigned int cpu_count;
	uint8_t *scratch;
};

void relay_init(struct relay *relay, const char *directory, unsigned int cpu_count);
/* Likewise, for the files of @watch. Before it starts, so that a missing debugfs is found with nothing changed. */
bool relay_locate(struct relay *relay, const struct module *watch, GError **error);
void relay_close(struct relay *relay);

/* Also opens the files of CPUs that have come online. A failure leaves whole records in @batch. */
bool relay_read(struct relay *relay, struct batch *batch, GError **error);

#endif
