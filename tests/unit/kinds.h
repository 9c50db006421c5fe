/* SPDX-License-Identifier: GPL-2.0 */
/* For programs that make up events: the probes, registered as main() would, and their numbers. */
#ifndef KINDS_H
#define KINDS_H

#include "probes/lock/lock.h"
#include "probes/memory/memory.h"
#include "probes/probes.h"
#include "probes/switch/switch.h"

/* As docs/recording-format.md fixes them. */
enum {
	EVENT_SYSCALL = 11,
	EVENT_FUNC,
	EVENT_TRACEPOINT
};

extern struct view mmap_view, malloc_view, syscalls_view, funcs_view;

__attribute__((constructor)) static void register_probes(void)
{
	probes_register();
}

/* They count up from 1, so this is also the first that is unknown. */
static inline uint32_t kind_count(void)
{
	uint32_t count = 1;

	while (event_kinds[count].subtypes)
		count++;
	return count;
}

#endif
