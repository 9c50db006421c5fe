/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOURCE_GUARD_H
#define SOURCE_GUARD_H

#include "model/run.h"
#include "transport/module.h"

/* Tells @run what the overhead guard has done to @probes, in the totals or else in the watch. */
void run_note_guard(struct run *run, const struct module_status *status, uint32_t probes,
		    bool in_watch);

#endif
