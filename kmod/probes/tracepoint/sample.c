// SPDX-License-Identifier: GPL-2.0
/*
 * The callbacks of the tracepoint probe. Each target has a countdown on each CPU. Those at one
 * tracepoint share a tap, whose own countdown is the least of theirs, and a skipped event does
 * nothing but decrement that. Two kinds of event are taken at any rate, with a weight of 1:
 *
 * - A quota of them each second, so that a rare tracepoint is counted exactly.
 * - Those whose summed parameter is large, so that no large value hides among the skipped ones.
 *   What is large is doubled until such events are no more frequent than samples.
 *
 * An event's chance depends only on its value and on the past, so the estimates are unbiased.
 */
#include <linux/rcupdate.h>
#include <linux/slab.h>

#include "core/caller.h"
#include "core/route.h"
#include "probes/tracepoint/sample.h"

#define QUOTA 16
#define MAX_EXCESS 8

/* Those that every architecture passes in registers, after the callback's own data. */
#define IN_REGISTERS 5
#define PARAMETERS \
	unsigned long p0, unsigned long p1, unsigned long p2, unsigned long p3, unsigned long p4

typedef struct st_tap_cpu __percpu *cpus_t;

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

static __always_inline struct st_target *target_at(const struct st_tap *tap, unsigned int place)
{
	return smp_load_acquire(&tap->targets[place]); /* pairs with st_tap_add() */
}

/* Interrupts are off. */
static void miss(const struct st_tap_cpu *shared, unsigned long summed)
{
	const struct st_tap *tap = shared->tap;
	bool is_missed = false;

	for (unsigned int i = 0; i < READ_ONCE(tap->places); i++) {
		const struct st_target *target = target_at(tap, i);
		struct st_target_cpu *local = target ? this_cpu_ptr(target->cpus) : NULL;

		if (!local)
			continue;
		/* A large event leaves the countdown alone. */
		if (!(summed & local->large)) {
			if (local->countdown - (shared->span - shared->countdown) > 1)
				continue;
			WRITE_ONCE(local->spent, true);
		}
		if (st_all_outputs(SAMPTRACE_PROBE_TRACEPOINT) & READ_ONCE(target->armed)) {
			local->missed++;
			is_missed = true;
		}
	}
	if (is_missed)
		st_count_missed(SAMPTRACE_PROBE_TRACEPOINT);
}

/* Every countdown is set before any report is made, since that may make the tracepoint fire. */
static void offer(struct st_tap_cpu *shared, const unsigned long *parameters)
{
	const struct st_tap *tap = shared->tap;
	unsigned int places = READ_ONCE(tap->places), count = 0, outputs = 0;
	s32 skipped = shared->span - shared->countdown, next = S32_MAX;
	struct {
		const struct st_target *target;
		u32 weight;
	} takers[ARRAY_SIZE(tap->targets)];
	u64 large = 0;

	shared->span = shared->countdown;
	for (unsigned int i = 0; i < places; i++) {
		const struct st_target *target = target_at(tap, i);
		struct st_target_cpu *local = target ? this_cpu_ptr(target->cpus) : NULL;

		if (!local)
			continue;
		local->countdown = max(local->countdown - skipped, 1);
		takers[count].target = target;
		takers[count].weight = weigh(local, parameters[tap->summed] & local->large);
		count += !!takers[count].weight;
		next = min(next, local->countdown);
		large |= local->large;
	}
	WRITE_ONCE(shared->large, large);
	shared->span = next;
	WRITE_ONCE(shared->countdown, next);
	for (unsigned int i = 0; i < count; i++) {
		unsigned int output = st_outputs_for(st_all_outputs(SAMPTRACE_PROBE_TRACEPOINT) &
							     READ_ONCE(takers[i].target->armed),
						     current);

		if (output)
			report(takers[i].target, parameters, takers[i].weight);
		outputs |= output;
	}
	st_count_event(SAMPTRACE_PROBE_TRACEPOINT, outputs);
}

static noinline void handle(cpus_t cpus, const unsigned long *parameters)
{
	const struct st_tap *tap = raw_cpu_read(cpus->tap);
	unsigned long flags;
	u32 start;

	if (!st_handler_begin(&flags)) {
		miss(this_cpu_ptr(cpus), parameters[tap->summed]);
		return;
	}
	start = get_cycles();
	if (rcu_is_watching())
		offer(this_cpu_ptr(cpus), parameters);
	else
		miss(this_cpu_ptr(cpus), parameters[tap->summed]);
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
	const struct st_tap *tap = raw_cpu_read(cpus->tap);
	va_list rest;

	va_start(rest, p4);
	for (unsigned int i = IN_REGISTERS; i < tap->parameters; i++)
		parameters[i] = va_arg(rest, unsigned long);
	va_end(rest);
	if (is_large(cpus, parameters[tap->summed]) || !skip(cpus))
		handle(cpus, parameters);
}

void st_target_study(struct st_target *target)
{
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
	/* One that has run before keeps what it has learnt to be large. */
	for_each_possible_cpu(cpu) {
		if (!target->was_armed)
			per_cpu_ptr(target->cpus, cpu)->large = target->mask;
	}
}

struct st_tap *st_tap_new(struct tracepoint *point, const struct st_target *target)
{
	static void *const summing[IN_REGISTERS] = {
		on_event_summing_p0, on_event_summing_p1, on_event_summing_p2,
		on_event_summing_p3, on_event_summing_p4,
	};
	struct st_tap *tap = kzalloc(sizeof(*tap), GFP_KERNEL);
	unsigned int cpu;

	if (!tap)
		return NULL;
	tap->cpus = alloc_percpu(struct st_tap_cpu);
	if (!tap->cpus) {
		kfree(tap);
		return NULL;
	}
	for_each_possible_cpu(cpu)
		*per_cpu_ptr(tap->cpus, cpu) = (struct st_tap_cpu){ 1, 1, .tap = tap };
	tap->point = point;
	tap->parameters = max_t(u8, target->parameters, IN_REGISTERS);
	tap->summed = target->summed;
	tap->sums = target->mask;
	if (target->parameters > IN_REGISTERS)
		tap->callback = on_long_event;
	else if (target->mask)
		tap->callback = summing[target->summed];
	else
		tap->callback = on_event;
	return tap;
}

void st_tap_free(struct st_tap *tap)
{
	free_percpu(tap->cpus);
	kfree(tap);
}

static unsigned int free_place(const struct st_tap *tap)
{
	unsigned int place = 0;

	while (place < ARRAY_SIZE(tap->targets) && tap->targets[place])
		place++;
	return place;
}

bool st_tap_suits(const struct st_tap *tap, const struct st_target *target)
{
	/* One tracepoint can go by several names, so an output may have more than one target here. */
	return free_place(tap) < ARRAY_SIZE(tap->targets) &&
	       target->parameters <= tap->parameters &&
	       (!target->mask || (tap->sums && tap->summed == target->summed));
}

static void restart(unsigned int cpu, void *target)
{
	st_target_restart(per_cpu_ptr(((struct st_target *)target)->cpus, cpu));
}

void st_tap_add(struct st_tap *tap, struct st_target *target)
{
	bool is_in_use = tap->places;
	unsigned int place = free_place(tap), cpu;

	lockdep_assert_held(&st_control_lock);
	target->tap = tap;
	for_each_possible_cpu(cpu)
		per_cpu_ptr(target->cpus, cpu)->tap = per_cpu_ptr(tap->cpus, cpu);
	smp_store_release(&tap->targets[place], target); /* pairs with target_at() */
	WRITE_ONCE(tap->places, max(tap->places, place + 1));
	/* Or its first event would wait for the others' countdowns. */
	if (is_in_use)
		st_for_each_cpu_between_handlers(restart, target);
}

bool st_tap_remove(struct st_target *target)
{
	struct st_tap *tap = target->tap;
	bool is_empty = true;
	unsigned int cpu;

	lockdep_assert_held(&st_control_lock);
	for (unsigned int i = 0; i < tap->places; i++) {
		if (tap->targets[i] == target)
			WRITE_ONCE(tap->targets[i], NULL);
		is_empty &= !tap->targets[i];
	}
	for_each_possible_cpu(cpu)
		per_cpu_ptr(target->cpus, cpu)->tap = NULL;
	target->tap = NULL;
	return is_empty;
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
