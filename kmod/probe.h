/* SPDX-License-Identifier: GPL-2.0 */
/* A probe: the hooks that make up one kind of event, and where its events go. */
#ifndef ST_PROBE_H
#define ST_PROBE_H

#include "filter.h"
#include "hook.h"
#include "stream.h"
#include "totals.h"
#include "tracepoint.h"

#define ST_TO_TOTALS 0x1
#define ST_TO_STREAM 0x2

#define ST_PROBE_SETS 2
#define ST_PROBE_TRACEPOINTS 4

struct st_probe {
	struct st_hook_set sets[ST_PROBE_SETS];
	struct st_tracepoint *tracepoints[ST_PROBE_TRACEPOINTS];
	struct st_table *table;
	bool watch_only;
	const char *obstacle; /* why this kernel cannot have it, or NULL */
	/* Optional: before the first hook is attached, and after the last has gone. */
	int (*open)(void);
	void (*close)(void);
};

/* What handlers read. The session sets it once every hook is in place. */
struct st_route {
	unsigned int outputs; /* ST_TO_* */
	u64 active_since; /* outputs has not been 0 since */
	u64 totals_since; /* nothing before this belongs in the totals */
};

extern struct st_probe *const st_probes[SAMPTRACE_PROBES];
extern struct st_route st_routes[SAMPTRACE_PROBES];

#define for_each_probe(id) for ((id) = 0; (id) < SAMPTRACE_PROBES; (id)++)

/* Where an event of the current task goes; 0 if nowhere. For handlers. */
static __always_inline unsigned int st_outputs(enum samptrace_probe id)
{
	unsigned int outputs = smp_load_acquire(&st_routes[id].outputs);

	if (!static_branch_unlikely(&st_streaming))
		return outputs & ~ST_TO_STREAM;
	if ((outputs & ST_TO_STREAM) && !st_filter_passes())
		outputs &= ~ST_TO_STREAM;
	return outputs;
}

int st_probes_init(void);

/* These need the session's lock. Attaching is all or nothing. */
int st_probe_attach(enum samptrace_probe id, struct netlink_ext_ack *extack);
void st_probe_detach(enum samptrace_probe id);

/* Since the module was loaded. */
u64 st_probe_events(enum samptrace_probe id);
u64 st_probe_missed(enum samptrace_probe id);

#endif
