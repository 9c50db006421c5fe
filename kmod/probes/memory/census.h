/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_CENSUS_H
#define ST_CENSUS_H

#include "attach/hook.h"

/* Of each process that @watch has chosen, under the control lock. @flags are SAMPTRACE_CENSUS_*. */
void st_census_of_all(unsigned int watch, u32 flags);

/*
 * The last function that an exiting task calls before it lets go of its address space. If that had another
 * user any sooner, the kernel would search every process for a new owner. The hook needs st_errands_get().
 */
#define ST_BEFORE_LETTING_GO (IS_ENABLED(CONFIG_MEMCG) ? "mm_update_next_owner" : "exit_mm_release")

bool st_census_enter_exit(struct st_call *call);
void st_census_leave_exit(struct st_call *call);

#endif
