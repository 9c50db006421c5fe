/* SPDX-License-Identifier: GPL-2.0 */
/* Has every CPU go through the waits that it has yet to count. These may sleep. */
#ifndef ST_SWEEP_H
#define ST_SWEEP_H

void st_sweep_init(void);
void st_sweep_exit(void);

/* For struct st_probe_ops. */
void st_waits_catch_up(void);
void st_waits_rerouted(void);

/* A watch has started, and is to have the waits in progress that pass its filters. */
void st_waits_join_watch(unsigned int watch);

#endif
