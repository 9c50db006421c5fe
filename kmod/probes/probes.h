/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_PROBES_H
#define ST_PROBES_H

#include "probe.h"

extern struct st_probe st_spinlock_probe, st_rwlock_probe, st_mutex_probe, st_rwsem_probe;
extern struct st_probe st_hold_probe, st_mmap_probe, st_malloc_probe;
extern struct st_probe st_switch_probe, st_syscall_probe, st_func_probe;

/*
 * As a watch ends: reports the threads that are off the CPU, and freezes the stream.
 * Needs the session's lock.
 */
void st_switches_send_absent(void);

#endif
