/* SPDX-License-Identifier: GPL-2.0 */
/* What the sources tell a run of this machine and of the module. */
#ifndef SOURCE_DESCRIBE_H
#define SOURCE_DESCRIBE_H

#include "model/run.h"
#include "transport/module.h"

#define PART_OF_THE_TIME \
	"some probes were armed for only part of this time; 'samptrace-ctl status' says how long"

void run_describe_host(struct run *run);

/* Tells @run what the overhead guard has done to @probes, in the totals or else in the watch. */
void run_note_guard(struct run *run, const struct module_status *status, uint64_t probes,
		    bool in_watch);

/* Likewise, what @probes did not see. */
void run_note_unseen(struct run *run, const struct module_status *status, uint64_t probes,
		     bool in_watch);

/* Tells @run that it goes without those of @probes that this kernel cannot have. */
void run_note_obstacles(struct run *run, const struct module_status *status, uint64_t probes);

/* Notes those of @probes that have only waits on this kernel. */
void run_note_waits_only(struct run *run, const struct module_status *status, uint64_t probes);

#endif
