/* SPDX-License-Identifier: GPL-2.0 */
/* Tells watches of memory that has gone: a whole address space, or a block. */
#ifndef ST_SPACES_H
#define ST_SPACES_H

#include "attach/hook.h"

extern struct st_hook_set st_space_ends;

int st_space_ends_init(void);

/* For handlers. The block is in the current task's address space. */
void st_send_block(unsigned int watches, enum samptrace_record_type type, unsigned long address,
		   u32 flags);

#endif
