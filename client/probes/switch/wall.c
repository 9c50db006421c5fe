// SPDX-License-Identifier: GPL-2.0
/* All of a thread's time: running, waiting to run, and asleep. */
#include "probes/switch/switch.h"

static void add(struct aggregate *aggregate, const struct event *event, double time)
{
	struct tally *tally = time > 0 ? aggregate_sample(aggregate, event) : NULL;

	if (tally)
		sum_add(&tally->sums[0], event->weight, time);
}

static void take(struct aggregate *aggregate, const struct event *event)
{
	struct event part;

	if (event->kind == EVENT_ONCPU) {
		add(aggregate, event, (double)event->duration / MAX(event->weight, 1));
		return;
	}
	list_switch(aggregate, event);
	part = *event;
	part.queued = queued_time(event);
	add(aggregate, &part, (double)(part.duration - part.queued));
	part.kind = EVENT_QUEUED;
	part.subtype = !!(event->flags & SAMPTRACE_SWITCH_THROTTLED);
	part.name = 0;
	add(aggregate, &part, (double)part.queued);
}

/* A switch is a sleep, and then a wait to run. */
static struct stretch stretch_of(const struct event *event, unsigned int sum G_GNUC_UNUSED)
{
	struct stretch whole = stretch_before(event->time, event->duration), queued;

	if (event->kind == EVENT_ONCPU)
		return whole;
	queued = stretch_before(event->time, event->queued);
	return event->kind == EVENT_QUEUED ? queued : (struct stretch){ whole.start, queued.start };
}

static bool is_idle(const struct event *event)
{
	return event->kind == EVENT_SWITCH && is_idle_switch(event);
}

static struct cell wall_time(const struct row_facts *row, unsigned int sum)
{
	double period = MAX(row_unseen(row) + 1, SAMPTRACE_ONCPU_FINEST) * SAMPTRACE_ONCPU_STEP_NS;

	return row->tally->probes & BIT(SAMPTRACE_PROBE_SWITCH) ?
		       cell_sized(row, sum, SAMPTRACE_LONG_ABSENCE_NS) :
		       sum_estimate(&row->tally->sums[sum], period);
}

static const struct view_column columns[] = {
	{ { "wall_ns", "TIME", UNIT_NS, true }, wall_time },
	{ { "samples", "SAMPLES", UNIT_COUNT }, cell_samples },
	{ { "top_caller", "TOP CALLER" }, cell_top_caller, 0, SHOW_IF_KNOWN },
	{},
};

static const struct view_metric metrics[] = {
	{ "wall_ns", BIT(0), .by_default = true, .most = SAMPTRACE_LONG_ABSENCE_NS },
	{},
};

static const struct counter counters[] = {
	{ "wall_ns", "wall_seconds", true, "The time of threads, on and off the CPU." ESTIMATED },
	{},
};

DEFINE_VIEW(wall, "Wall time", "wall_ns", KEY_LIST(KEY_THREAD, KEY_CAUSE), NO_TOTALS,
	    KEY_LIST(KEY_THREAD, KEY_CAUSE, KEY_CALLER, KEY_STACK, KEY_LOCK, KEY_PROCESS, KEY_IDLE,
		     KEY_CGROUP, KEY_CPU, KEY_HOST),
	    .borrows = BIT(SAMPTRACE_PROBE_SWITCH), .only_when_named = true, .is_idle = is_idle,
	    .stretch_of = stretch_of, .kind_keys = KEY_LIST(KEY_CAUSE),
	    .name_keys = KEY_LIST(KEY_PROGRAM),
	    .waiting = { "wall_waiting", "Still waiting", WAITING_KEYS });
