// SPDX-License-Identifier: GPL-2.0
#include "base/context.h"
#include "core/route.h"

struct st_route st_routes[SAMPTRACE_PROBES] __read_mostly;
u32 st_slow[ST_OUTPUTS] __read_mostly = { [0 ... ST_OUTPUTS - 1] = ST_NEVER_SLOW };

void st_route_set(enum samptrace_probe probe, unsigned int outputs, const u32 *rates, u32 finest,
		  u64 now)
{
	struct st_route *route = &st_routes[probe];
	unsigned int output;
	u32 slow = ST_NEVER_SLOW;

	lockdep_assert_held(&st_control_lock);
	/* No event of the old rate goes to a new output, nor the other way round. */
	WRITE_ONCE(route->outputs, route->outputs & outputs);
	if (finest)
		st_sampler_set_rate(probe, finest);
	/* A handler that sees one of these too early or too late still gives a fair weight. */
	for (unsigned int i = 0; i < ST_OUTPUTS; i++) {
		if (rates[i])
			WRITE_ONCE(route->rates[i], rates[i]);
	}

	st_for_each_output(output, outputs)
		slow = min(slow, st_slow[st_index_of(output)]);
	st_sieve_pass_from(probe, slow);
	WRITE_ONCE(route->slow, slow);

	if (!route->outputs)
		WRITE_ONCE(route->active_since, now);
	st_for_each_output(output, (ST_TO_TOTALS | ST_TO_WATCHES) & ~route->outputs)
		WRITE_ONCE(route->since[st_index_of(output)], now);
	/* Pairs with st_all_outputs(): a handler that sees an output sees these times and its table. */
	smp_store_release(&route->outputs, outputs);
}
