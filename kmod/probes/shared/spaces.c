// SPDX-License-Identifier: GPL-2.0
#include "attach/hook_set.h"
#include "core/probe.h"
#include "probes/shared/spaces.h"

/* The last user of an address space can be any task, so no filter applies. */
static bool enter_exit_mmap(struct st_call *call)
{
	unsigned int watches = st_watches_in(st_all_outputs(SAMPTRACE_PROBE_MMAP) |
					     st_all_outputs(SAMPTRACE_PROBE_MALLOC) |
					     st_all_outputs(SAMPTRACE_PROBE_FAULT));
	struct samptrace_space_end event = { .header.type = SAMPTRACE_RECORD_SPACE_END,
					     .space = call->args[0] };

	if (watches) {
		event.header.time = st_now();
		st_stream_write(watches, &event.header, sizeof(event), NULL);
	}
	return false;
}

static struct st_hook hooks[] = { { "exit_mmap", enter_exit_mmap, .sleeps = true } };

struct st_hook_set st_space_ends = ST_HOOK_SET(hooks);

int __init st_space_ends_init(void)
{
	return st_hooks_resolve(&st_space_ends, SAMPTRACE_PROBE_MMAP);
}

void st_send_block(unsigned int watches, enum samptrace_record_type type, unsigned long address,
		   u32 flags)
{
	struct samptrace_block_event event = {
		.header = { .type = type, .time = st_now() },
		.space = (unsigned long)current->mm,
		.address = address,
		.tid = current->pid,
		.flags = flags,
	};

	st_stream_write(watches, &event.header, sizeof(event), NULL);
}
