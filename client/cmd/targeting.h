/* SPDX-License-Identifier: GPL-2.0 */
/* From the tracepoints, functions and arguments that were typed to what the module is told. */
#ifndef CMD_TARGETING_H
#define CMD_TARGETING_H

#include "cmd/options.h"

/*
 * Appends a struct samptrace_target to @targets for each tracepoint in the request of @options,
 * and for each function if arguments or times are wanted. It checks all of their names.
 */
bool make_targets(const struct options *options, bool for_totals, GArray *targets, GError **error);

/* Fails unless @run has the arguments and the times that @query uses. @source names it. */
bool check_captured(const struct query *query, const struct run *run, uint64_t probes,
		    const char *source, GError **error);

#endif
