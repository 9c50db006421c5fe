// SPDX-License-Identifier: GPL-2.0
#include "probes/shared/targeted.h"

#include <float.h>
#include <math.h>

#include "model/arguments.h"
#include "source/targets.h"

void set_kernel_sample(struct resolver *resolver, const struct samptrace_header *record,
		       const struct samptrace_task *task, uint32_t weight, struct event *event)
{
	set_sample(resolver, record, task, weight, event);
	event->stack = join_stacks(resolver, kernel_stack_of(resolver, record), 0, event->stack);
}

static void drop(struct resolver *resolver, struct event *event)
{
	run_warn(resolver->run, "the totals were reset while they were being read; try again");
	resolver->run->unseen = true;
	event->kind = 0;
}

void decode_targeted(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_target_event *sample = record;
	const struct samptrace_target *target =
		set_target(resolver, sample->target, &sample->values, false, event);

	if (!target) {
		drop(resolver, event);
		return;
	}
	set_kernel_sample(resolver, record, &sample->task, sample->weight, event);
	event->caller = kernel_frame(resolver->kernel, sample->caller);
	event->duration = sample->duration;
	event->error = sample->error;
	event->flags = (target->timing ? CALL_TIMED : 0) | (sample->failed ? CALL_FAILED : 0);
}

void decode_targeted_total(struct resolver *resolver, const void *record, struct event *event)
{
	const struct samptrace_target_total *total = record;

	if (!total->key.target)
		event->name = string_id(OVERFLOW_NAME);
	else if (!set_target(resolver, total->key.target, total->hash ? &total->values : NULL, true,
			     event))
		drop(resolver, event);
	event->caller = total->key.overflow ? marker_frame_id(OVERFLOW_NAME) :
					      kernel_frame(resolver->kernel, total->key.caller);
	event->flags = total->key.overflow ? EVENT_OVERFLOW : 0;
}

static const char *summed_name(const struct query *query)
{
	return query->sum ? key_kinds[query->sum].argument : NULL;
}

static void warn_of_unreadable(struct aggregate *aggregate)
{
	run_warn(aggregate->source, "%s was unreadable in some events, which its sum leaves out",
		 key_kinds[aggregate->query->sum].name);
}

/* Gives the value of --sum's argument, if the event has one. */
static bool summed_value(struct aggregate *aggregate, const struct event *event, __int128 *value)
{
	struct argument argument;

	if (!aggregate->query->sum ||
	    !event_argument(event, summed_name(aggregate->query), &argument))
		return false;
	if (argument.kind == ARGUMENT_UNREADABLE)
		warn_of_unreadable(aggregate);
	*value = argument_number(&argument);
	return argument_is_number(&argument);
}

static void note_target(const struct aggregate *aggregate, struct tally *tally,
			const struct event *event)
{
	if (aggregate->keys & BIT(aggregate->view->target_key))
		tally->target = event->name;
}

static void add_time(const struct aggregate *aggregate, struct tally *tally,
		     const struct event *event)
{
	sum_add(&tally->sums[TIMED], event->weight, 1);
	sum_add(&tally->sums[TIME], event->weight, (double)event->duration);
	if (event->flags & CALL_FAILED)
		sum_add(&tally->sums[FAILED], event->weight, 1);
	distribution_add(&tally->times[LATENCIES], event->duration, event->weight);
	if (aggregate->query->histogram && !aggregate->query->sum)
		distribution_add(&tally->times[HISTOGRAM], event->duration, event->weight);
}

void take_targeted(struct aggregate *aggregate, const struct event *event)
{
	struct tally *tally = aggregate_sample(aggregate, event);
	__int128 value;

	if (!tally)
		return;
	note_target(aggregate, tally, event);
	sum_add(&tally->sums[EVENTS], event->weight, 1);
	if (event->flags & CALL_TIMED)
		add_time(aggregate, tally, event);
	if (!summed_value(aggregate, event, &value))
		return;
	sum_add(&tally->sums[value < 0 ? BELOW_ZERO : FROM_ZERO], event->weight,
		fabs((double)value));
	if (value < 0)
		sum_add(&tally->sums[NEGATIVES], event->weight, 1);
	else if (aggregate->query->histogram)
		distribution_add(&tally->times[HISTOGRAM], (uint64_t)value, event->weight);
}

void add_targeted_total(struct tally *tally, const struct samptrace_header *record)
{
	const struct samptrace_target_total *total = (const void *)record;

	sum_merge_total(&tally->sums[EVENTS], &total->count);
	if (!total->time.samples)
		return;
	sum_merge_total(&tally->sums[TIMED], &total->count);
	sum_merge_total(&tally->sums[TIME], &total->time);
	sum_merge_total(&tally->sums[FAILED], &total->failed);
	distribution_add_extremes(&tally->times[LATENCIES], total->time_max, total->time_max);
}

static void add_module_sums(struct aggregate *aggregate, struct tally *tally,
			    const struct samptrace_target_total *total)
{
	sum_merge_total(&tally->sums[FROM_ZERO], &total->sums[0]);
	sum_merge_total(&tally->sums[BELOW_ZERO], &total->sums[1]);
	if (total->sum_flags & SAMPTRACE_SUM_UNREADABLE)
		warn_of_unreadable(aggregate);
	if (!(total->sum_flags & SAMPTRACE_SUM_TOO_LARGE))
		return;
	tally->sums[TOO_LARGE].samples++;
	run_warn(
		aggregate->source,
		"some sums of %s have outgrown 64 bits, and are left out; -d SECS has no such limit",
		key_kinds[aggregate->query->sum].name);
}

/* All of the row's events have the value. */
static void add_by_count(struct tally *tally, const struct samptrace_sum *count, double value)
{
	struct sum sum = { 0 };

	sum_merge_total(&sum, count);
	sum.exact *= fabs(value);
	sum.scaled *= fabs(value);
	sum.variance *= value * value;
	sum_merge(&tally->sums[value < 0 ? BELOW_ZERO : FROM_ZERO], &sum);
}

static bool has_overflowed(const struct event *event, uint64_t keys)
{
	struct argument argument;

	for (enum key key = KEY_ARGUMENT; key < KEYS; key++) {
		if ((keys & BIT(key)) &&
		    event_argument(event, key_kinds[key].argument, &argument) &&
		    argument.kind == ARGUMENT_OVERFLOW)
			return true;
	}
	return false;
}

void add_total_arguments(struct aggregate *aggregate, struct tally *tally, const struct event *keys,
			 const struct samptrace_header *record)
{
	const struct query *query = aggregate->query;
	const struct samptrace_target_total *total = (const void *)record;
	g_autofree char *mark = g_strconcat(SUMMED_MARK, summed_name(query), NULL);
	bool is_summed = query->sum && event_argument(keys, mark, &(struct argument){ 0 });
	uint64_t used = aggregate->keys | filter_arguments(&query->filter);
	__int128 value;

	if (has_overflowed(keys, used | (query->sum && !is_summed ? BIT(query->sum) : 0)))
		run_warn(
			aggregate->source,
			"the totals had no room for some values of the arguments, which are " OVERFLOW_NAME
			" and pass no --where; 'samptrace-ctl reset' makes room, and -d SECS has no such limit");
	if (!tally)
		return;
	note_target(aggregate, tally, keys);
	tally->overflow |= has_overflowed(keys, aggregate->keys);
	if (is_summed)
		add_module_sums(aggregate, tally, total);
	else if (summed_value(aggregate, keys, &value))
		add_by_count(tally, &total->count, (double)value);
}

/* A counter must not fall, and the tests of diff are for amounts. */
static bool needs_amounts(const struct query *query)
{
	return query->split_by_probes || query->grouping == GROUP_KINDS ||
	       query->grouping == GROUP_NAMES;
}

static void warn_of_negatives(struct aggregate *aggregate)
{
	for (size_t i = 0; needs_amounts(aggregate->query) && i < interner_size(&aggregate->parts);
	     i++) {
		struct tally tally;

		aggregate_read_part(aggregate, i, &tally);
		if (tally.sums[BELOW_ZERO].samples) {
			run_warn(
				aggregate->source,
				"a diff or a counter has no sum of negative values; add --where '%s>=0'",
				key_kinds[aggregate->query->sum].name);
			return;
		}
	}
}

static void warn_of_target(struct aggregate *aggregate, const struct run_target *target)
{
	const struct query *query = aggregate->query;
	const struct run_argument *summed = run_target_argument(target, summed_name(query));

	if (summed && !summed->is_watched && run_target_rate(aggregate->source, target) > 1)
		run_warn(
			aggregate->source,
			"a large %s could hide among the skipped events, so the sum's upper limit allows for any value of its type; at 1 in 1 it is exact",
			key_kinds[query->sum].name);
}

/* A tracepoint that has not fired has a row all the same. */
static void add_empty_row(struct aggregate *aggregate, const struct run_target *target)
{
	const struct event event = { .name = string_id(target->name) };
	struct tally *tally;

	if (target->probe != SAMPTRACE_PROBE_TRACEPOINT ||
	    (aggregate->keys & ~BIT(KEY_HOST)) != BIT(aggregate->view->target_key))
		return;
	aggregate->context.host = string_id(aggregate->source->host ?: "");
	tally = aggregate_part(aggregate, &event);
	tally->probes |= BIT(target->probe);
	tally->target = event.name;
}

void end_targets(struct aggregate *aggregate)
{
	const struct query *query = aggregate->query;
	const struct run_target *target;
	bool timed = false;

	for_each_run_target(target, aggregate->source, aggregate->view->probes, NULL) {
		warn_of_target(aggregate, target);
		add_empty_row(aggregate, target);
		timed |= target->timed;
	}
	warn_of_negatives(aggregate);
	/* A page asks for whatever histograms there are. */
	if (query->histogram && !query->histogram_rows && !query->sum && !timed &&
	    (aggregate->view->probes & run_probes(aggregate->source)))
		run_warn(aggregate->source,
			 "the %s view has no histogram of its own; give --sum arg:NAME%s",
			 aggregate->view->name,
			 aggregate->view->histogram_of.name ? " or --latency" : "");
}

/* What one more sample could have stood for; negative if no target of the row has the argument. */
static double unseen_sum(const struct row_facts *row)
{
	const struct run_target *target;
	double unseen = -1;

	for_each_run_target(target, row->run, row->tally->probes, string_get(row->tally->target)) {
		const struct run_argument *summed =
			run_target_argument(target, summed_name(row->query));

		if (summed && summed->is_number)
			unseen = MAX(unseen, (double)summed->bound *
						     (run_target_rate(row->run, target) - 1));
	}
	return unseen;
}

/* A double has only so many digits right, as in a sum of values that are -1UL. */
static struct cell estimate(const struct sum *sum, double unseen)
{
	struct cell cell = sum_estimate(sum, unseen);
	double rounding = cell.value < 0x1p53 ? 0 : cell.value * DBL_EPSILON * (double)sum->samples;

	cell.low -= rounding;
	cell.high += rounding;
	return cell;
}

struct cell cell_sum(const struct row_facts *row, unsigned int unused G_GNUC_UNUSED)
{
	const struct sum *sums = row->tally->sums;
	double unseen = unseen_sum(row);
	struct cell above, below, cell;

	if (unseen < 0 || sums[TOO_LARGE].samples ||
	    (sums[BELOW_ZERO].samples && needs_amounts(row->query)))
		return NO_CELL;
	above = estimate(&sums[FROM_ZERO], unseen);
	if (!sums[BELOW_ZERO].samples)
		return above;
	below = estimate(&sums[BELOW_ZERO], unseen);
	cell = number_cell(above.value - below.value);
	cell.low -= hypot(above.value - above.low, below.high - below.value);
	cell.high += hypot(above.high - above.value, below.value - below.low);
	return cell;
}
