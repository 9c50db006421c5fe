/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_MALLOC_ALLOCATORS_H
#define ST_MALLOC_ALLOCATORS_H

struct genl_info;

/* From the attributes of SAMPTRACE_CMD_ADD_ALLOCATORS, under the control lock. */
int st_allocators_add(const struct genl_info *info);

#endif
