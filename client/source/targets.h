/* SPDX-License-Identifier: GPL-2.0 */
/* The module's targets, by which its records of tracepoints and of arguments are understood. */
#ifndef SOURCE_TARGETS_H
#define SOURCE_TARGETS_H

#include "source/resolve.h"

#define TARGET_PROBES (BIT(SAMPTRACE_PROBE_FUNC) | BIT(SAMPTRACE_PROBE_TRACEPOINT))

/* Among the arguments of a row of the totals, this and a name say which one the row adds up. */
#define SUMMED_MARK "+"

/*
 * Asks for the targets of @probes, those of the totals or else of the watch, and tells the run of
 * them. Asked again, it has news of the same ones.
 */
bool learn_targets(struct resolver *resolver, struct module *module, uint64_t probes, bool in_watch,
		   GError **error);
/* Likewise, from an answer that has been had. */
void take_targets(struct resolver *resolver, const GByteArray *records, uint64_t probes,
		  bool in_watch);

/* Sets the name and the arguments. Returns NULL for an @id that is not known. */
const struct samptrace_target *set_target(struct resolver *resolver, uint32_t id,
					  const struct samptrace_values *values, bool in_totals,
					  struct event *event);

#endif
