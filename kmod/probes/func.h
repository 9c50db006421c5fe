/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of the func probe. All of this needs the session's lock. */
#ifndef ST_FUNC_H
#define ST_FUNC_H

#include <net/genetlink.h>

#include "hook.h"

/* Sends the calls of the request's functions to @output too. All of them, or none. */
int st_functions_add(const struct genl_info *info, unsigned int output);

/* Undoes that, for every function if @info is NULL or names none. */
void st_functions_drop(const struct genl_info *info, unsigned int output);
void st_functions_drop_module(const struct module *module, bool only_init);

bool st_functions_any(unsigned int output);

/* The hook in one of SAMPTRACE_MAX_FUNCTIONS slots, or NULL. */
const struct st_hook_set *st_function_at(unsigned int slot);

#endif
