// SPDX-License-Identifier: GPL-2.0
/* Where running threads are. */
#include "probes/shared/timed.h"
#include "probes/switch/switch.h"

static const char *const names[] = { "running" };

static const struct event_kind kinds[] = { { EVENT_ONCPU, SUBTYPES(names) }, {} };

static void decode_sample(struct resolver *resolver, const void *record, struct event *event)
{
	uint32_t kernel = kernel_stack_of(resolver, record);
	size_t count;
	const uint32_t *frames = stack_get(kernel, &count);

	decode_timed(resolver, record, event);
	if (!event->caller && count)
		event->caller = frames[0];
	event->stack = join_stacks(resolver, kernel, 0, event->stack);
}

static const struct decoder decoders[] = { { SAMPTRACE_RECORD_ONCPU, EVENT_ONCPU, decode_sample },
					   {} };

static void take(struct aggregate *aggregate, const struct event *event)
{
	struct tally *tally = aggregate_sample(aggregate, event);

	if (tally)
		sum_add(&tally->sums[0], event->weight, (double)event->duration / event->weight);
}

static struct cell time_on_cpu(const struct row_facts *row, unsigned int sum)
{
	return sum_estimate(&row->tally->sums[sum],
			    MAX(row_unseen(row) + 1, SAMPTRACE_ONCPU_FINEST) *
				    SAMPTRACE_ONCPU_STEP_NS);
}

static const struct view_column columns[] = {
	{ { "on_cpu_ns", "ON CPU", UNIT_NS, true }, time_on_cpu },
	{ { "samples", "SAMPLES", UNIT_COUNT }, cell_samples },
	{ { "top_caller", "TOP CALLER" }, cell_top_caller, 0, SHOW_IF_KNOWN },
	{},
};

static const struct view_metric metrics[] = { { "on_cpu_ns", BIT(0), .by_default = true }, {} };

static const struct counter counters[] = {
	{ "on_cpu_ns", "oncpu_seconds", true, "Time on a CPU." ESTIMATED },
	{ "samples", "oncpu_samples", true, "Samples of running threads." },
	{},
};

DEFINE_VIEW(oncpu, "On the CPU", "on_cpu_ns", KEY_LIST(KEY_PROCESS, KEY_CALLER), NO_TOTALS,
	    KEY_LIST(KEY_PROCESS, KEY_CALLER, KEY_STACK, KEY_THREAD, KEY_CAUSE, KEY_CGROUP, KEY_CPU,
		     KEY_HOST),
	    .kind_keys = KEY_LIST(KEY_CAUSE), .name_keys = KEY_LIST(KEY_PROGRAM));

DEFINE_PROBE(oncpu, oncpu, "running threads, once in N times 80 us; in a watch only",
	     .user_stacks = true, .only_in_watch = true, .joint_view = &wall_view);
