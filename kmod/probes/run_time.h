/* SPDX-License-Identifier: GPL-2.0 */
/* How long the watched threads have run, to set their waits against. */
#ifndef ST_RUN_TIME_H
#define ST_RUN_TIME_H

#include "tracepoint.h"

/* Reports each thread as it exits. */
extern struct st_tracepoint st_run_time_at_exit;

/* Reports every thread, at the start of a watch or at its end. */
void st_run_times_send(bool starting);

#endif
