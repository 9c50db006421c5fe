// SPDX-License-Identifier: GPL-2.0
/*
 * The callbacks of the tracepoint probe. Each target has a countdown on each CPU, and a skipped
 * event does nothing but decrement it. Two kinds of event are taken at any rate, with a weight of 1:
 *
 * - A quota of them each second, so that a rare tracepoint is counted exactly.
 * - Those whose summed parameter is large, so that no large value hides among the skipped ones.
 *   What is large is doubled until such events are no more frequent than samples.
 *
 * An event's chance depends only on its value and on the past, so the estimates are unbiased.
 */
#include <linux/rcupdate.h>

#include "core/caller.h"
#include "core/route.h"
#include "probes/tracepoint/sample.h"

#define QUOTA 16
#define MAX_EXCESS 8

/* Those that every architecture passes in registers, after the callback's own data. */
#define IN_REGISTERS 5
#define PARAMETERS \
	unsigned long p0, unsigned long p1, unsigned long p2, unsigned long p3, unsigned long p4

typedef struct st_target_cpu __percpu *cpus_t;

ST_DEFINE_TARGET_TABLE(st_tracepoint_table, TRACEPOINT_TOTAL);

/*
 * An interrupt between the test and the decrement can move the next sample by one event. Storing a
 * count instead could put back one from before a change of rate, and so skip a million.
 */
static __always_inline bool skip(cpus_t cpus)
{
	if (unlikely(raw_cpu_read(cpus->countdown) <= 1))
		return false;
	this_cpu_dec(cpus->countdown);
	return true;
}

static __always_inline bool is_large(cpus_t cpus, unsigned long parameter)
{
	return parameter & raw_cpu_read(cpus->large);
}

static void note_large(struct st_target_cpu *local)
{
	if (++local->excess < MAX_EXCESS)
		return;
	local->excess = 0;
	WRITE_ONCE(local->large, local->large & (local->large - 1));
}

static bool has_quota(struct st_target_cpu *local)
{
	u64 now = st_now();

	if (!local->quota_since || (s64)(now - local->quota_since) >= NSEC_PER_SEC) {
		local->quota_since = now;
		local->quota = QUOTA;
	}
	return local->quota && --local->quota;
}

static void draw(struct st_target_cpu *local)
{
	u32 random = st_random(st_sampler(SAMPTRACE_PROBE_TRACEPOINT));

	WRITE_ONCE(local->countdown,
		   local->weight == 1 ? 1 : st_geometric(st_logs, local->scale, random));
	WRITE_ONCE(local->spent, false);
}

/* Returns the event's weight, or 0 to skip it after all. */
static u32 weigh(struct st_target_cpu *local, bool large)
{
	u32 weight = local->weight;

	/* Or else this event would stand for those that came inside a handler. */
	if (READ_ONCE(local->spent))
		draw(local);
	if (large && weight > 1) {
		note_large(local);
		return 1;
	}
	if (local->countdown > 1) {
		WRITE_ONCE(local->countdown, local->countdown - 1);
		return 0;
	}
	local->excess -= !!local->excess;
	local->weight = local->rate == 1 || has_quota(local) ? 1 : local->rate;
	WRITE_ONCE(local->max_rate, max(local->max_rate, local->weight));
	draw(local);
	return weight;
}

static noinline void report(const struct st_target *target, const unsigned long *parameters,
			    u32 weight)
{
	struct samptrace_target_event event = { .header.type = SAMPTRACE_RECORD_TRACEPOINT,
						.weight = weight };
	u64 frames[SAMPTRACE_MAX_FRAMES];
	unsigned int count =
		st_stack_at_tracepoint(target->loop, target->loop_end, frames,
				       st_watches_in(target->output) ? ARRAY_SIZE(frames) : 2);

	event.caller = count > 1 ? frames[1] : 0;
	st_read_arguments(target, parameters, &event.values);
	st_target_deliver(target, &st_tracepoint_table, &event, frames, count);
}

static void miss(cpus_t cpus, const struct st_target *target, bool large)
{
	/* A large event leaves the countdown alone. */
	if (!large && raw_cpu_read(cpus->countdown) <= 1)
		this_cpu_write(cpus->spent, true);
	if (!(st_all_outputs(SAMPTRACE_PROBE_TRACEPOINT) & READ_ONCE(target->armed)))
		return;
	this_cpu_inc(cpus->missed);
	st_count_missed(SAMPTRACE_PROBE_TRACEPOINT);
}

static noinline void handle(cpus_t cpus, const unsigned long *parameters)
{
	const struct st_target *target = raw_cpu_read(cpus->target);
	bool large = is_large(cpus, parameters[target->summed]);
	unsigned long flags;
	u32 start, weight;

	if (!st_handler_begin(&flags)) {
		miss(cpus, target, large);
		return;
	}
	start = get_cycles();
	if (rcu_is_watching()) {
		weight = weigh(this_cpu_ptr(cpus), large);
		if (weight && (st_outputs(SAMPTRACE_PROBE_TRACEPOINT) & READ_ONCE(target->armed)))
			report(target, parameters, weight);
	} else {
		miss(cpus, target, large);
	}
	st_charge(SAMPTRACE_PROBE_TRACEPOINT, start, 1);
	st_handler_end(flags);
}

/* The callbacks jump here with their registers as they are, and so need no frame. */
static noinline __noclone void take(cpus_t cpus, PARAMETERS)
{
	handle(cpus, (const unsigned long[]){ p0, p1, p2, p3, p4 });
}

static void on_event(cpus_t cpus, PARAMETERS)
{
	if (!skip(cpus))
		take(cpus, p0, p1, p2, p3, p4);
}

#define DEFINE_SUMMING_CALLBACK(summed)                                \
	static void on_event_summing_##summed(cpus_t cpus, PARAMETERS) \
	{                                                              \
		if (unlikely(is_large(cpus, summed)) || !skip(cpus))   \
			take(cpus, p0, p1, p2, p3, p4);                \
	}

DEFINE_SUMMING_CALLBACK(p0)
DEFINE_SUMMING_CALLBACK(p1)
DEFINE_SUMMING_CALLBACK(p2)
DEFINE_SUMMING_CALLBACK(p3)
DEFINE_SUMMING_CALLBACK(p4)

/*
 * A function may write to its parameters on the stack, so it must not name any that are not there.
 * A request for one of those gets a word of the caller's frame.
 */
static __no_sanitize_address void on_long_event(cpus_t cpus, PARAMETERS, ...)
{
	unsigned long parameters[SAMPTRACE_TRACEPOINT_PARAMETERS] = { p0, p1, p2, p3, p4 };
	const struct st_target *target = raw_cpu_read(cpus->target);
	va_list rest;

	va_start(rest, p4);
	for (unsigned int i = IN_REGISTERS; i < target->parameters; i++)
		parameters[i] = va_arg(rest, unsigned long);
	va_end(rest);
	if (is_large(cpus, parameters[target->summed]) || !skip(cpus))
		handle(cpus, parameters);
}

void st_tracepoint_choose_callback(struct st_target *target)
{
	static void *const summing[IN_REGISTERS] = {
		on_event_summing_p0, on_event_summing_p1, on_event_summing_p2,
		on_event_summing_p3, on_event_summing_p4,
	};
	unsigned int cpu;

	for (unsigned int i = 0; i < target->about.count; i++) {
		const struct samptrace_argument *argument = &target->about.arguments[i];

		target->parameters = max_t(u8, target->parameters, argument->index + 1);
		if ((argument->flags & SAMPTRACE_ARGUMENT_SUMMED) && !argument->steps &&
		    !argument->shift && !(argument->flags & SAMPTRACE_ARGUMENT_BIG_ENDIAN)) {
			target->summed = argument->index;
			target->mask = GENMASK_ULL(argument->bits - 1, 0);
		}
	}
	for_each_possible_cpu(cpu)
		per_cpu_ptr(target->cpus, cpu)->large = target->mask;
	if (target->parameters > IN_REGISTERS)
		target->callback = on_long_event;
	else if (target->mask)
		target->callback = summing[target->summed];
	else
		target->callback = on_event;
}

/* The distribution has no memory, so dropping a countdown biases nothing. */
static void apply_rates(unsigned int cpu, void *unused)
{
	struct st_target *target;

	for_each_target_of(target, SAMPTRACE_PROBE_TRACEPOINT) {
		struct st_target_cpu *local = per_cpu_ptr(target->cpus, cpu);

		if (!target->rate || target->rate == local->rate)
			continue;
		local->rate = target->rate;
		local->scale = st_geometric_scale(target->rate);
		st_target_restart(local);
	}
}

void st_tracepoints_apply_rates(void)
{
	lockdep_assert_held(&st_control_lock);
	st_for_each_cpu_between_handlers(apply_rates, NULL);
}
