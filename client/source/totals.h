/* SPDX-License-Identifier: GPL-2.0 */
/* The module's totals as a source. Reading them changes nothing. */
#ifndef SOURCE_TOTALS_H
#define SOURCE_TOTALS_H

#include "model/event.h"
#include "model/run.h"
#include "samptrace_record.h"
#include "util/error.h"

struct totals_request {
	uint64_t probes; /* the ones that matter to the report */
	bool by_address, by_pid;
	bool by_cgroup; /* the rows' tasks then have their cgroups */
	uint64_t *reset_time; /* optional; gets a number that changes with each reset */
	/* @keys has what the row is keyed by, and @row its sums. */
	void (*take_total)(void *context, const struct event *keys,
			   const struct samptrace_header *row);
	struct event_sink events; /* for the waits in progress */
};

bool read_totals(const struct totals_request *request, struct run *run, GError **error);

#endif
