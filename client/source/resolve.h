/* SPDX-License-Identifier: GPL-2.0 */
/* From the module's records to events, while the names can still be had. */
#ifndef SOURCE_RESOLVE_H
#define SOURCE_RESOLVE_H

#include "model/event.h"
#include "model/run.h"
#include "transport/module.h"

struct resolver;

/* With @user_stacks it starts to follow what processes map, so make it before the watch. */
struct resolver *resolver_new(struct module *module, struct run *run, bool user_stacks);
void resolver_free(struct resolver *resolver);

typedef struct resolver resolver_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(resolver_t, resolver_free)

/* Event times count from @start, and nothing lasts from before it. */
void resolver_set_start(struct resolver *resolver, uint64_t start);

/*
 * Returns false for a record that makes no event. For a row of the totals, the
 * event holds only what the row is keyed by.
 */
bool resolve(struct resolver *resolver, const struct samptrace_header *record, struct event *event);

/* The whole record at @offset, which moves past it, or NULL. */
const struct samptrace_header *next_record(const GByteArray *records, size_t *offset);

/* Fills in this machine's description. */
void run_describe_host(struct run *run);

#endif
