/* SPDX-License-Identifier: GPL-2.0 */
/* How long the watched threads have run, to set their waits against. */
#ifndef ST_RUN_TIME_H
#define ST_RUN_TIME_H

struct genl_info;

/* For struct st_probe_ops. A thread is reported as a watch starts, and when either of them ends. */
int st_run_times_prepare(const struct genl_info *info, unsigned int output);
void st_run_times_drop(const struct genl_info *info, unsigned int output);
void st_run_times_start(unsigned int watch);
void st_run_times_end(unsigned int watch);

#endif
