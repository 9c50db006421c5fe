// SPDX-License-Identifier: GPL-2.0
/* Context switches, and the time off the CPU after each. */
#include "analysis/lists.h"
#include "probes/switch/switch.h"

static uint64_t waker_stack_value(const struct event *event,
				  const struct key_context *context G_GNUC_UNUSED)
{
	return event->other_stack;
}

static uint64_t third_value(const struct event *event, const struct key_context *context,
			    bool unfinished)
{
	return other_thread_value(
		&(struct event){
			.other_task = is_unfinished(event) == unfinished ? event->third_task : 0 },
		context);
}

static uint64_t ahead_value(const struct event *event, const struct key_context *context)
{
	const char *nobody = event->flags & SAMPTRACE_SWITCH_THROTTLED ? "(throttled)" :
			     (event->flags & SWITCH_SPLIT) && !is_unfinished(event) &&
					     event->duration && !event->third_task ?
									 "(idle)" :
									 NULL;

	if (!nobody)
		return third_value(event, context, false);
	return other_thread_value(&(struct event){ .other_task = task_id(&(struct task){
							   .comm = string_id(nobody) }) },
				  context);
}

static uint64_t holder_value(const struct event *event, const struct key_context *context)
{
	return third_value(event, context, true);
}

#define THREAD_COLUMNS(name, title)                                   \
	{                                                             \
		{ name, title }, { name "_pid", "ITS PID", UNIT_ID }, \
		{                                                     \
			name "_tid", "ITS TID", UNIT_ID               \
		}                                                     \
	}

static const struct key_kind own_keys[] = {
	{ "cause", subtype_value, word_cells, { { "cause", "CAUSE" } }, .number = KEY_CAUSE },
	{ "waker", other_thread_value, other_thread_cells, THREAD_COLUMNS("waker", "WAKER"),
	  .host_local = true, .number = KEY_WAKER },
	{ "waker_stack",
	  waker_stack_value,
	  stack_cells,
	  { { "waker_stack", "WAKER'S STACK", UNIT_STACK } },
	  .number = KEY_WAKER_STACK },
	{ "ahead", ahead_value, other_thread_cells, THREAD_COLUMNS("ahead", "RAN AHEAD"),
	  .host_local = true, .number = KEY_AHEAD },
	/* Only lists have this one. */
	{ NULL, holder_value, other_thread_cells, THREAD_COLUMNS("holder", "HOLDER"),
	  .number = KEY_FUTEX_HOLDER },
	{},
};

enum {
	SWITCHES,
	VOLUNTARY,
	INVOLUNTARY,
	OFF_CPU,
	QUEUED
};
enum {
	ABSENCES,
	QUEUINGS
};

static unsigned int side_of(enum samptrace_cause cause)
{
	return is_involuntary(cause) ? INVOLUNTARY : VOLUNTARY;
}

/* Of those that are still going on, the short ones are only a sample. */
void list_switch(struct aggregate *aggregate, const struct event *event)
{
	struct event whole;

	if (event->weight && aggregate->view->worst.name)
		lists_take_ended(aggregate, event);
	if (!is_unfinished(event) || event->weight > 1)
		return;
	whole = *event;
	whole.duration = MAX(event->duration, event->age);
	if (event->kind == EVENT_SWITCH && event->subtype == SAMPTRACE_CAUSE_FUTEX)
		whole.name = futex_name_of(event);
	lists_take_waiting(aggregate, &whole);
}

static void take(struct aggregate *aggregate, const struct event *event)
{
	struct tally *tally = aggregate_sample(aggregate, event);

	list_switch(aggregate, event);
	if (!tally)
		return;
	sum_add(&tally->sums[SWITCHES], event->weight, 1);
	sum_add(&tally->sums[side_of(event->subtype)], event->weight, 1);
	if (event->flags & SWITCH_SPLIT)
		sum_add(&tally->sums[QUEUED], event->weight, (double)queued_time(event));
	if (event->subtype == SAMPTRACE_CAUSE_EXIT)
		return;
	sum_add(&tally->sums[OFF_CPU], event->weight, (double)event->duration);
	distribution_add(&tally->times[ABSENCES], event->duration, event->weight);
	if (event->flags & SWITCH_SPLIT)
		distribution_add(&tally->times[QUEUINGS], queued_time(event), event->weight);
}

/* The wait to run comes last. */
static struct stretch stretch_of(const struct event *event, unsigned int sum)
{
	return stretch_before(event->time, sum == QUEUED ? queued_time(event) : event->duration);
}

static void add_total(struct tally *tally, const struct samptrace_header *record)
{
	const struct samptrace_timed_total *total = (const void *)record;

	sum_merge_total(&tally->sums[SWITCHES], &total->count);
	sum_merge_total(&tally->sums[side_of(total->key.cause)], &total->count);
	sum_merge_total(&tally->sums[QUEUED], &total->queued);
	if (total->key.cause != SAMPTRACE_CAUSE_EXIT) {
		sum_merge_total(&tally->sums[OFF_CPU], &total->time);
		distribution_add_extremes(&tally->times[ABSENCES], total->time_max,
					  total->time_max);
	}
}

static struct cell off_cpu(const struct row_facts *row, unsigned int sum)
{
	return cell_sized(row, sum, SAMPTRACE_LONG_ABSENCE_NS);
}

static bool is_split(const struct row_facts *row)
{
	return row->tally->sums[QUEUED].samples == row->tally->sums[SWITCHES].samples;
}

static struct cell queued(const struct row_facts *row, unsigned int sum)
{
	return is_split(row) ? off_cpu(row, sum) : NO_CELL;
}

static struct cell queued_p99(const struct row_facts *row, unsigned int times)
{
	return is_split(row) ? cell_p99(row, times) : NO_CELL;
}

static const struct view_column columns[] = {
	{ { "switches", "SWITCHES", UNIT_COUNT, true }, cell_count, SWITCHES },
	{ { "samples", "SAMPLES", UNIT_COUNT }, cell_samples, SWITCHES },
	{ { "voluntary", "VOLUNTARY", UNIT_COUNT, true }, cell_count, VOLUNTARY, SHOW_WIDE },
	{ { "involuntary", "INVOLUNTARY", UNIT_COUNT, true }, cell_count, INVOLUNTARY, SHOW_WIDE },
	{ { "off_cpu_ns", "OFF CPU", UNIT_NS, true }, off_cpu, OFF_CPU },
	{ { "off_cpu_p50_ns", "P50", UNIT_NS }, cell_p50, ABSENCES, SHOW_IF_KNOWN },
	{ { "off_cpu_p99_ns", "P99", UNIT_NS }, cell_p99, ABSENCES, SHOW_WIDE },
	{ { "off_cpu_max_ns", "LONGEST", UNIT_NS }, cell_max, ABSENCES },
	{ { "top_caller", "TOP CALLER" }, cell_top_caller, 0, SHOW_IF_KNOWN },
	{ { "queued_ns", "QUEUED", UNIT_NS, true }, queued, QUEUED, SHOW_IF_NONZERO },
	{ { "queued_p99_ns", "P99 QUEUED", UNIT_NS }, queued_p99, QUEUINGS, SHOW_WIDE },
	{},
};

static const struct view_metric metrics[] = {
	{ "switches", BIT(SWITCHES), .by_default = true },
	{ "off_cpu_ns", BIT(OFF_CPU), .by_default = true, .most = SAMPTRACE_LONG_ABSENCE_NS },
	{ "queued_ns", BIT(QUEUED), .most = SAMPTRACE_LONG_ABSENCE_NS },
	{ "voluntary", BIT(VOLUNTARY) },
	{ "involuntary", BIT(INVOLUNTARY), .timing = true },
	{},
};

static const struct counter counters[] = {
	{ "switches", "switches", true, "Context switches." ESTIMATED },
	{ "samples", "switches_samples", true, "Context switches that were sampled." },
	{ "off_cpu_ns", "switches_off_cpu_seconds", true, "Time off the CPU." ESTIMATED },
	{ "queued_ns", "switches_queued_seconds", true, "Time spent waiting to run." ESTIMATED },
	{},
};

DEFINE_VIEW(
	switches, "Context switches", "switches", KEY_LIST(KEY_PROCESS, KEY_CAUSE),
	TOTALS(KEY_PROCESS, KEY_CAUSE, KEY_SYSCALL, KEY_IDLE, KEY_CGROUP, KEY_CPU, KEY_HOST),
	KEY_LIST(KEY_STACK, KEY_CALLER, KEY_WAKER, KEY_WAKER_STACK, KEY_AHEAD, KEY_LOCK,
		 KEY_THREAD),
	.is_idle = is_idle_switch, .stretch_of = stretch_of, .own_keys = own_keys,
	.kind_keys = KEY_LIST(KEY_CAUSE), .name_keys = KEY_LIST(KEY_PROGRAM), .names_by_kind = true,
	.sort[1] = "off_cpu_ns", .rank = { SWITCHES, OFF_CPU },
	.histogram_of = { "time off the CPU", "OFF CPU", UNIT_NS },
	.costly = { BIT(SAMPTRACE_PROBE_FUTEX), BIT(KEY_WAKER_STACK), "waker_stack",
		    "the stacks of wakers are unknown without the futex probe; record with --probe futex" },
	.waiting = { "switches_waiting", "Still waiting", WAITING_KEYS },
	.worst = { "switches_worst", "The longest times off the CPU",
		   KEY_LIST(KEY_HOST, KEY_THREAD, KEY_CAUSE, KEY_LOCK, KEY_WAKER, KEY_IDLE,
			    KEY_CALLER, KEY_STACK) },
	.footnote =
		"In a watch, --by cause,lock names a kernel lock, and --by stack or waker says more.");
