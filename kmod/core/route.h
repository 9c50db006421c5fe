/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where events go. st_outputs_of() alone decides that, and a probe hands its answer to
 * st_for_each_share().
 *
 * A probe has one sampler, which runs at the finest rate of any of its outputs. An output that
 * wants weight W keeps a sample of weight w with probability w / W. The event has then been taken
 * 1 time in W, just as if that output were alone.
 */
#ifndef ST_ROUTE_H
#define ST_ROUTE_H

#include "attach/sampler.h"
#include "base/context.h"
#include "core/filter.h"
#include "core/stream.h"

#define ST_NEVER_SLOW U32_MAX

struct st_route {
	unsigned int outputs;
	u32 rates[ST_OUTPUTS];
	u32 slow; /* the least of its outputs' st_slow */
	u64 active_since; /* outputs has not been 0 since */
	u64 since[ST_OUTPUTS]; /* when each output came */
} __aligned(64);

extern struct st_route st_routes[SAMPTRACE_PROBES];

/* The length from which an output wants every event that takes time. */
extern u32 st_slow[ST_OUTPUTS];

/* Every hook of the probe must be in place. A @finest of 0 leaves the sampler as it is. */
void st_route_set(enum samptrace_probe probe, unsigned int outputs, const u32 *rates, u32 finest,
		  u64 now);

/* All of the probe's outputs, whatever their filters say. */
static __always_inline unsigned int st_all_outputs(enum samptrace_probe probe)
{
	/* Pairs with st_route_set(). */
	return smp_load_acquire(&st_routes[probe].outputs);
}

/* Where an event of @task goes; 0 if nowhere. For handlers. */
static __always_inline unsigned int st_outputs_of(enum samptrace_probe probe,
						  struct task_struct *task)
{
	return st_outputs_for(st_all_outputs(probe), task);
}

#define st_outputs(probe) st_outputs_of(probe, current)

static __always_inline u32 st_rate_for(enum samptrace_probe probe, unsigned int output)
{
	return READ_ONCE(st_routes[probe].rates[st_index_of(output)]);
}

/* The weight for @output of a sample that was taken at @weight, or 0 if it does without. */
static __always_inline u32 st_weight_for(enum samptrace_probe probe, unsigned int output,
					 u32 weight, u32 most)
{
	u32 wanted = min(st_rate_for(probe, output), most);

	if (likely(wanted <= weight))
		return weight;
	return ((u64)st_random(st_sampler(probe)) * wanted >> 32) < weight ? wanted : 0;
}

/* For status. An event counts once, however many outputs it has. */
static __always_inline void st_count_event(enum samptrace_probe probe, unsigned int outputs)
{
	st_assert_in_handler();
	if (likely(outputs))
		__this_cpu_inc(st_samplers[probe].events);
}

/* What one output gets of a sample. */
struct st_share {
	unsigned int output;
	u32 weight;
	unsigned int rest;
};

/* An event is also taken the more often the nearer it comes to being @slow. */
static __always_inline u32 st_most_if_slow(u32 most, u64 length, u32 slow)
{
	return likely(slow == ST_NEVER_SLOW) ? most : min(most, st_most_weight(length, slow));
}

static __always_inline bool st_next_share(struct st_share *share, enum samptrace_probe probe,
					  u32 weight, u32 most, u64 length)
{
	do {
		if (!share->rest)
			return false;
		share->output = share->rest & -share->rest;
		share->rest &= share->rest - 1;
		share->weight = st_weight_for(
			probe, share->output, weight,
			length ? st_most_if_slow(most, length,
						 READ_ONCE(st_slow[st_index_of(share->output)])) :
				 most);
	} while (unlikely(!share->weight));
	return true;
}

static __always_inline struct st_share st_share_out(enum samptrace_probe probe,
						    unsigned int outputs)
{
	st_count_event(probe, outputs);
	return (struct st_share){ .rest = outputs };
}

/*
 * Delivers one sample, in a handler: the body runs for each of @outputs that keeps it, with
 * @share declared. @most is from st_most_weight(), or ST_ANY_WEIGHT. The body must leave the
 * variables behind @weight and @most alone.
 */
#define st_for_each_share(share, probe, outputs, weight, most) \
	st_for_each_timed_share(share, probe, outputs, weight, most, 0)

/* Likewise for an event that has a @length, and was taken by st_timed_weight(). */
#define st_for_each_timed_share(share, probe, outputs, weight, most, length) \
	for (struct st_share share = st_share_out(probe, outputs);           \
	     st_next_share(&share, probe, weight, most, length);)

/* The weight at which to try for an event of @length. */
static __always_inline u32 st_timed_weight(enum samptrace_probe probe, u32 most, u64 length)
{
	return min(st_sampler(probe)->rate,
		   st_most_if_slow(most, length, READ_ONCE(st_routes[probe].slow)));
}

/* At the latest: NTP may slow the clock against the ticks, by less than a thousandth. */
static __always_inline u64 st_start_of(u64 end, u64 length)
{
	return end - length + length / 1024;
}

/* Whether the probe has been off since @time, so that the end of what began then may be lost. */
static __always_inline bool st_was_off_since(enum samptrace_probe probe, u64 time)
{
	return time < READ_ONCE(st_routes[probe].active_since);
}

static __always_inline u64 st_totals_since(enum samptrace_probe probe)
{
	return READ_ONCE(st_routes[probe].since[st_index_of(ST_TO_TOTALS)]);
}

/*
 * Leaves out the watches that came during an event, which they would not have had if they had been
 * alone. The totals keep it, and count the part since they were armed.
 */
static __always_inline unsigned int st_outputs_since(enum samptrace_probe probe,
						     unsigned int outputs, u64 end, u64 length)
{
	unsigned int watch;

	st_for_each_output(watch, st_watches_in(outputs)) {
		if (st_start_of(end, length) <
		    READ_ONCE(st_routes[probe].since[st_index_of(watch)]))
			outputs &= ~watch;
	}
	return outputs;
}

#endif
