/* SPDX-License-Identifier: GPL-2.0 */
/* The table of all probes, and what the commands ask of it. */
#ifndef PROBES_PROBES_H
#define PROBES_PROBES_H

#include "probes/shared/probe.h"

extern const struct probe *const probe_table[SAMPTRACE_PROBES];

/* Hands each probe's kinds of event, decoders, keys and view down to the layers that use them. */
void probes_register(void);

/* @probes, and those that they cannot do without. */
uint64_t with_needed_probes(uint64_t probes);
/* The number of the first of @probes that has this target, or -1. */
int probe_with_target(uint64_t probes, enum probe_target target);

/*
 * Adds the probes in a list to @probes. The NAME of each PROBE:NAME goes to the functions or the
 * tracepoints of @named, which free it. @named may be NULL.
 */
bool parse_probes(const char *text, uint64_t *probes, struct watch_request *named, GError **error);
/* Where @request has the names for a probe that takes_names(). */
GPtrArray **names_for(struct watch_request *request, const struct probe *probe);
/* Those that a list names one by one, and not through their family. */
uint64_t probes_named_singly(const char *text);

#endif
