/* SPDX-License-Identifier: GPL-2.0 */
/* The per-CPU relay files: emptied in rounds by one thread, and put in order by another. */
#ifndef SOURCE_RELAY_H
#define SOURCE_RELAY_H

#include <stdint.h>

#include "transport/module.h"

/* What one round read. */
struct batch {
	GPtrArray *chunks; /* GByteArrays of whole records, each from one CPU */
	uint64_t complete_until; /* no later batch has a record from before this time */
	size_t size;
};

struct batch *batch_new(void);
void batch_free(struct batch *batch);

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

/* Before the watch, so that a missing debugfs is found with nothing changed. */
bool relay_locate(struct relay *relay, const struct module *watch, GError **error);
void relay_close(struct relay *relay);

/* Also opens the files of CPUs that have come online. A failure leaves whole records in @batch. */
bool relay_read(struct relay *relay, struct batch *batch, GError **error);

/* Holds records back until no older one can come. */
struct merger {
	GQueue chunks;
	void (*take)(void *context, const struct samptrace_header *record);
	void *context;
};

/* Takes the chunks out of @batch. */
void merger_add(struct merger *merger, struct batch *batch);
void merger_clear(struct merger *merger);

#endif
