/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_CENSUS_H
#define ST_CENSUS_H

#include "attach/hook.h"

/* Of each process that @watch has chosen, under the control lock. @flags are SAMPTRACE_CENSUS_*. */
void st_census_of_all(unsigned int watch, u32 flags);

/* On exit_mm_release(). It needs st_errands_get(). */
bool st_census_enter_exit(struct st_call *call);

#endif
