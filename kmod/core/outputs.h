/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An output is the totals, which set-rate arms, or a watch, which gets a record for each event.
 * A set of outputs is an unsigned int, and one output is a set with one member.
 */
#ifndef ST_OUTPUTS_H
#define ST_OUTPUTS_H

#include <linux/bitops.h>

#include "samptrace_netlink.h"

#define ST_OUTPUTS (1 + SAMPTRACE_MAX_WATCHES)
#define ST_TO_TOTALS 0x1u
#define ST_TO_WATCHES ((1u << ST_OUTPUTS) - 1 - ST_TO_TOTALS)

/* For arrays of ST_OUTPUTS. The totals are first. */
static __always_inline unsigned long st_index_of(unsigned int output)
{
	return __ffs(output);
}

#define st_for_each_output(output, outputs) \
	for (unsigned int _rest = (outputs); ((output) = _rest & -_rest); _rest &= _rest - 1)

static __always_inline unsigned int st_totals_in(unsigned int outputs)
{
	return outputs & ST_TO_TOTALS;
}

static __always_inline unsigned int st_watches_in(unsigned int outputs)
{
	return outputs & ~ST_TO_TOTALS;
}

/* For short cuts: the event is counted, and nobody wants a record of it. */
static __always_inline bool st_only_totals(unsigned int outputs)
{
	return outputs == ST_TO_TOTALS;
}

#endif
