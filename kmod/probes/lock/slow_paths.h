/* SPDX-License-Identifier: GPL-2.0 */
/* Hooks on the functions in which locks are waited for. Several probes share each set. */
#ifndef ST_SLOW_PATHS_H
#define ST_SLOW_PATHS_H

#include "attach/hook.h"

extern struct st_hook_set st_spinlock_paths, st_rwlock_paths, st_sleep_paths;

int st_slow_paths_init(void);

#endif
