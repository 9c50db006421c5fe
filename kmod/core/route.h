/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where events go. An output is the totals, which set-rate arms, or a watch, which
 * gets a record for each event. st_outputs_of() alone decides where an event goes.
 * A probe hands its answer to st_deliver(), with what it does for each kind of output.
 */
#ifndef ST_ROUTE_H
#define ST_ROUTE_H

#include "attach/sampler.h"
#include "base/context.h"
#include "core/filter.h"
#include "core/stream.h"

/* A set of outputs is an unsigned int. Only the session names its members. */
#define ST_TO_TOTALS 0x1
#define ST_TO_WATCH 0x2

struct st_route {
	unsigned int outputs;
	u64 active_since; /* outputs has not been 0 since */
	u64 totals_since; /* nothing before this belongs in the totals */
};

extern struct st_route st_routes[SAMPTRACE_PROBES];

/* Every hook of the probe must be in place. A @rate of 0 leaves the sampler as it is. */
void st_route_set(enum samptrace_probe probe, unsigned int outputs, u32 rate, u64 now);

/* All of the probe's outputs, whatever their filters say. */
static __always_inline unsigned int st_all_outputs(enum samptrace_probe probe)
{
	/* Pairs with st_route_set(). */
	return smp_load_acquire(&st_routes[probe].outputs);
}

/* Those of @outputs that want the events of @task. For handlers. */
static __always_inline unsigned int st_outputs_for(unsigned int outputs, struct task_struct *task)
{
	if (!static_branch_unlikely(&st_streaming))
		return outputs & ~ST_TO_WATCH;
	if ((outputs & ST_TO_WATCH) && !st_filter_passes(task))
		outputs &= ~ST_TO_WATCH;
	return outputs;
}

/* Where an event of @task goes; 0 if nowhere. For handlers. */
static __always_inline unsigned int st_outputs_of(enum samptrace_probe probe,
						  struct task_struct *task)
{
	return st_outputs_for(st_all_outputs(probe), task);
}

#define st_outputs(probe) st_outputs_of(probe, current)

/* The two parts of a set, for work that must be done ahead of the event. */
static __always_inline unsigned int st_totals_in(unsigned int outputs)
{
	return outputs & ST_TO_TOTALS;
}

static __always_inline unsigned int st_watches_in(unsigned int outputs)
{
	return outputs & ST_TO_WATCH;
}

/* For short cuts: the event is counted, and nobody wants a record of it. */
static __always_inline bool st_only_totals(unsigned int outputs)
{
	return outputs == ST_TO_TOTALS;
}

/*
 * Delivers one event, in a handler. The expression @add adds it to the totals, and
 * @send makes its record for a watch. Each is evaluated only for such an output.
 */
#define st_deliver(probe, outputs, add, send)                      \
	do {                                                       \
		unsigned int _outputs = (outputs);                 \
                                                                   \
		st_assert_in_handler();                            \
		if (likely(_outputs))                              \
			__this_cpu_inc(st_samplers[probe].events); \
		if (st_totals_in(_outputs))                        \
			(add);                                     \
		st_notify(_outputs, send);                         \
	} while (0)

/* As @add, in a probe that has no table. */
#define ST_NO_TOTALS ((void)0)

/* Delivers a record without counting an event: it explains others, or was counted earlier. */
#define st_notify(outputs, send)            \
	do {                                \
		if (st_watches_in(outputs)) \
			(send);             \
	} while (0)

/* Whether the probe has been off since @time, so that the end of what began then may be lost. */
static __always_inline bool st_was_off_since(enum samptrace_probe probe, u64 time)
{
	return time < READ_ONCE(st_routes[probe].active_since);
}

static __always_inline u64 st_totals_since(enum samptrace_probe probe)
{
	return READ_ONCE(st_routes[probe].totals_since);
}

#endif
