/* SPDX-License-Identifier: GPL-2.0 */
/* The events of the probes for memory. Their flags are those of their records. */
#ifndef PROBES_MEMORY_MEMORY_H
#define PROBES_MEMORY_MEMORY_H

#include "probes/shared/probe.h"

enum {
	EVENT_MAP = 4, /* the fields of struct samptrace_map_event, with the call as its subtype */
	EVENT_SPACE_END = 5, /* only a space: that address space is gone */
	EVENT_MALLOC =
		6, /* the size asked for, a space, perhaps an address; the function as subtype */
	EVENT_MALLOC_RESULT =
		17, /* a space and an address, for the thread whose tid is old_address */
	EVENT_FREE = 18, /* likewise */
	EVENT_FAULT = 19, /* a space, and the pages that it made resident; its type as subtype */
	EVENT_PAGES_GONE = 20, /* a space, an address and a size */
	EVENT_RESIDENT = 21, /* pages that the census whose serial is old_address has found */
	/* A task and a space. The serial is old_address, and the rest is named below. */
	EVENT_CENSUS = 22,
	EVENT_KMALLOC = 23, /* an address, a size, and the cache as its name; subtype 1 for pages */
	EVENT_KFREE = 24, /* an address */
};

#define census_count(event) ((event)->address)
#define census_vm_size(event) ((event)->size)
#define census_rss(event) ((event)->old_size)
#define census_rss_anon(event) ((event)->spun)

static inline struct samptrace_pages pages_of(const struct event *event)
{
	return (struct samptrace_pages){ event->address, event->size, event->old_size };
}

static inline void set_pages(struct event *event, const struct samptrace_pages *pages)
{
	event->address = pages->address;
	event->size = pages->size;
	event->old_size = pages->mask;
}

/* A slice of a run reports what was there at its end. */
static inline bool is_past_slice(const struct aggregate *aggregate, const struct event *event)
{
	return aggregate->query->to && event->time >= aggregate->query->to;
}

/* For a struct samptrace_block_event in an address space. */
void decode_block(struct resolver *resolver, const void *record, struct event *event);

extern struct view memory_view;

#endif
