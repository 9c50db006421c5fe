// SPDX-License-Identifier: GPL-2.0
/*
 * Acquisitions are all the waits, plus the weights of sampled calls that got the
 * lock without one. A sampled call is wrapped, so that this is known and not
 * guessed from the lock word.
 */
#include "core/caller.h"
#include "probes/lock/contention.h"
#include "probes/lock/hold.h"
#include "probes/lock/rt.h"
#include "probes/lock/sample.h"
#include "probes/lock/self_test.h"
#include "probes/lock/sleep_wait.h"
#include "probes/lock/spin_wait.h"

struct sample {
	struct st_lock_use use;
	/* If the call waits, this word changes, or for a spinner st_last_spin does. */
	const u64 *last_wait;
	u64 last_wait_before;
	u32 weight;
	u32 hold; /* from st_hold_prepare(), or 0 */
};

static __always_inline bool take_sample(struct st_call *call, enum samptrace_probe probe,
					u32 weight, bool sleeps)
{
	struct sample *sample = st_call_data(call, struct sample);
	unsigned int outputs = st_outputs(probe);

	if (unlikely(!outputs))
		return st_self_test_saw(call);
	if (st_rt_is_inner(call))
		return false;
	sample->weight = weight;
	sample->hold = 0;
	sample->use.address = call->args[0];
	sample->use.key.type = call->hook->kind;
	sample->use.key.caller = st_caller_of(call);
	st_lock_place(&sample->use, outputs);
	if (sleeps) {
		sample->last_wait = &st_sleep_home(current)->last_wait;
		sample->last_wait_before = READ_ONCE(*sample->last_wait);
	} else {
		sample->last_wait_before = __this_cpu_read(st_last_spin);
	}
	if (static_branch_unlikely(&st_holding) && st_hold_can_end(call->hook))
		sample->hold = st_hold_prepare(call->hook, &sample->use, weight);
	return true;
}

static __always_inline bool enter(struct st_call *call, bool sleeps)
{
	enum samptrace_probe probe = call->hook->probe;
	u32 weight = st_sample_countdown(st_sampler(probe), call->expired);

	return likely(weight) && take_sample(call, probe, weight, sleeps);
}

bool st_spinner_enter(struct st_call *call)
{
	return enter(call, false);
}

bool st_sleeper_enter(struct st_call *call)
{
	return enter(call, true);
}

bool st_sleeper_enter_unless(struct st_call *call, bool delegated)
{
	if (!delegated)
		return st_sleeper_enter(call);
	st_sample_countdown(st_sampler(call->hook->probe), call->expired);
	return false;
}

/* All but the header. */
static __always_inline void describe(struct samptrace_lock_event *event,
				     const struct sample *sample, u32 weight)
{
	event->key = sample->use.key;
	event->address = sample->use.address;
	event->duration = 0;
	event->weight = weight;
	event->stack_weight = 0;
	event->flags = in_task() ? 0 : SAMPTRACE_LOCK_IN_INTERRUPT;
	event->reserved = 0;
	st_describe_task(&event->task, current);
}

static noinline void send_with_stack(unsigned int watch, const struct sample *sample, u32 weight)
{
	struct samptrace_lock_event event = {
		.header = { .type = SAMPTRACE_RECORD_LOCK_SAMPLE, .time = st_now() },
	};
	u64 frames[SAMPTRACE_MAX_FRAMES];

	describe(&event, sample, weight);
	event.stack_weight = event.weight;
	st_stream_write(
		watch, &event.header, sizeof(event),
		&(struct st_stacks){ frames, st_stack_from(NULL, event.key.caller, frames) });
}

static __always_inline void send(unsigned int watch, const struct sample *sample, u32 weight)
{
	const struct st_stream *stream = st_stream_of(watch);
	struct samptrace_lock_event *event;
	u64 ticks;

	if (stream->options.sample_stacks) {
		send_with_stack(watch, sample, weight);
		return;
	}
	event = st_stream_reserve(stream, SAMPTRACE_RECORD_LOCK_SAMPLE, sizeof(*event));
	if (event) {
		event->header.time = st_now_and_ticks(&ticks, st_tick_scale());
		describe(event, sample, weight);
		st_stream_publish(stream);
	}
}

static noinline void add_to_totals(struct sample *sample, u32 weight)
{
	struct samptrace_lock_total *row = st_lock_row_begin(&sample->use, st_cgroup_of(current));

	st_sum_count(&row->uncontended, weight);
	st_row_end(&st_lock_table, row);
}

/* A hold is timed from last, to leave our own time out of it. */
static __always_inline void begin_hold(const struct sample *sample)
{
	if (static_branch_unlikely(&st_holding) && sample->hold)
		st_hold_begin(sample->hold, &sample->use);
}

static noinline void deliver_and_hold(struct st_call *call)
{
	struct sample *sample = st_call_data(call, struct sample);
	enum samptrace_probe probe = call->hook->probe;

	st_for_each_share(share, probe, st_outputs(probe), sample->weight, ST_ANY_WEIGHT) {
		if (st_totals_in(share.output))
			add_to_totals(sample, share.weight);
		else
			send(share.output, sample, share.weight);
	}
	begin_hold(sample);
}

/* These run with the lock held. The usual case calls nothing, and so saves no registers. */
static __always_inline void acquired_at_once(struct st_call *call)
{
	struct sample *sample = st_call_data(call, struct sample);
	enum samptrace_probe probe = call->hook->probe;
	struct samptrace_lock_total *row;

	if (unlikely(!st_only_totals(st_all_outputs(probe)) ||
		     !st_row_is_local(&st_lock_table, &sample->use.ref))) {
		deliver_and_hold(call);
		return;
	}
	__this_cpu_inc(st_samplers[probe].events);
	row = st_row_open(sample->use.ref.row);
	st_sum_count(&row->uncontended, sample->weight);
	st_row_close(row);
	begin_hold(sample);
}

static noinline void acquired_after_a_wait(struct st_call *call, bool sleeps)
{
	struct sample *sample = st_call_data(call, struct sample);

	/* It may have been another task's, or an interrupt's. */
	if (sleeps ? st_sleep_wait_claim(sample->use.address, sample->last_wait_before) :
		     st_spin_wait_claim(sample->use.address, sample->last_wait_before))
		begin_hold(sample);
	else
		deliver_and_hold(call);
}

void st_spinner_acquired(struct st_call *call)
{
	const struct sample *sample = st_call_data(call, struct sample);

	if (unlikely(__this_cpu_read(st_last_spin) != sample->last_wait_before))
		acquired_after_a_wait(call, false);
	else
		acquired_at_once(call);
}

void st_sleeper_acquired(struct st_call *call)
{
	const struct sample *sample = st_call_data(call, struct sample);

	if (unlikely(READ_ONCE(*sample->last_wait) != sample->last_wait_before))
		acquired_after_a_wait(call, true);
	else
		acquired_at_once(call);
}

static void failed(struct st_call *call)
{
	const struct sample *sample = st_call_data(call, struct sample);

	if (sample->hold)
		st_hold_cancel(sample->hold, &sample->use);
}

void st_sleeper_acquired_if_zero(struct st_call *call)
{
	if ((int)call->result)
		failed(call);
	else
		st_sleeper_acquired(call);
}

void st_trier_acquired_if_true(struct st_call *call)
{
	if ((int)call->result)
		acquired_at_once(call);
	else
		failed(call);
}

#ifdef CONFIG_PREEMPT_RT
bool st_rt_writer_enter(struct st_call *call)
{
	struct sample *sample = st_call_data(call, struct sample);
	struct st_sampler *sampler = st_sampler(call->hook->probe);
	u32 weight;

	if (!st_outputs(call->hook->probe))
		return st_self_test_saw(call);
	/* One from a call that was not wrapped. */
	st_contention_finish(call->args[0], ST_NO_WAIT);
	weight = st_sample_one_in(sampler, sampler->rate);
	if (!weight || !take_sample(call, call->hook->probe, weight, true))
		sample->weight = sample->hold = 0;
	return true;
}

void st_rt_writer_leave(struct st_call *call)
{
	st_contention_finish(call->args[0], 0);
	if (st_call_data(call, struct sample)->weight)
		st_sleeper_acquired(call);
}

void st_rt_writer_leave_if_zero(struct st_call *call)
{
	if (!(int)call->result) {
		st_rt_writer_leave(call);
		return;
	}
	st_contention_finish(call->args[0], call->result);
	failed(call);
}
#endif
