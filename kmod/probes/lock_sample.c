// SPDX-License-Identifier: GPL-2.0
/*
 * Acquisitions are all the waits, plus the weights of sampled calls that got the
 * lock without one. A sampled call is wrapped, so that this is known and not
 * guessed from the lock word.
 */
#include "caller.h"
#include "hold.h"
#include "lock_sample.h"
#include "rt.h"
#include "wait.h"

struct sample {
	struct st_lock_use use;
	u32 weight;
};

static bool take_sample(struct st_call *call, u32 weight)
{
	struct sample *sample = st_call_data(call, struct sample);
	unsigned int outputs = st_outputs(call->hook->probe);

	if (!weight || !outputs || st_rt_is_inner(call))
		return false;
	sample->weight = weight;
	st_lock_prepare(&sample->use, call->args[0], call->hook->kind, call, outputs);
	/* An earlier call, which was not sampled, may have left one. */
	st_wait_take_mark(call->args[0]);
	return true;
}

static u32 draw(const struct st_call *call)
{
	return st_sample_countdown(st_sampler(call->hook->probe), call->expired);
}

bool st_lock_enter(struct st_call *call)
{
	return take_sample(call, draw(call));
}

bool st_lock_enter_unless(struct st_call *call, bool delegated)
{
	u32 weight = draw(call);

	return !delegated && take_sample(call, weight);
}

static noinline void send(const struct sample *sample)
{
	struct samptrace_lock_event event = {
		.header = { .type = SAMPTRACE_RECORD_LOCK_SAMPLE, .time = st_now() },
		.key = sample->use.key,
		.address = sample->use.address,
		.weight = sample->weight,
		.flags = in_task() ? 0 : SAMPTRACE_LOCK_IN_INTERRUPT,
	};
	u64 frames[SAMPTRACE_MAX_FRAMES];
	struct st_stacks stacks = { frames };

	st_describe_task(&event.task, current);
	if (st_stream_options.sample_stacks) {
		stacks.count = st_stack_from(NULL, event.key.caller, frames);
		event.stack_weight = event.weight;
	}
	st_stream_write(&event.header, sizeof(event), &stacks);
}

static void count_uncontended(struct sample *sample, enum samptrace_probe probe)
{
	unsigned int outputs = st_outputs(probe);

	if (outputs)
		__this_cpu_inc(st_samplers[probe].events);
	if (outputs & ST_TO_TOTALS) {
		struct samptrace_lock_total *row = st_lock_row_begin(&sample->use);

		st_sum_add(&row->uncontended, sample->weight, 1);
		st_row_end(row);
	}
	if (outputs & ST_TO_STREAM)
		send(sample);
}

/* Runs with the lock held. A hold is timed from last, to leave our own time out of it. */
void st_lock_acquired(struct st_call *call)
{
	struct sample *sample = st_call_data(call, struct sample);

	if (!st_wait_take_mark(sample->use.address))
		count_uncontended(sample, call->hook->probe);
	if (static_branch_unlikely(&st_holding) && st_hold_can_end(call->hook))
		st_hold_begin(&sample->use, sample->weight);
}

void st_lock_acquired_if_true(struct st_call *call)
{
	if ((int)call->result)
		st_lock_acquired(call);
}

void st_lock_acquired_if_zero(struct st_call *call)
{
	if (!(int)call->result)
		st_lock_acquired(call);
}

#ifdef CONFIG_PREEMPT_RT
bool st_rt_writer_enter(struct st_call *call)
{
	struct st_sampler *sampler = st_sampler(call->hook->probe);

	if (!st_outputs(call->hook->probe))
		return false;
	st_sleep_wait_abandon(call->args[0]);
	if (!take_sample(call, st_sample_one_in(sampler, sampler->rate)))
		st_call_data(call, struct sample)->weight = 0;
	return true;
}

void st_rt_writer_leave(struct st_call *call)
{
	st_sleep_wait_end(call->args[0], false);
	if (st_call_data(call, struct sample)->weight)
		st_lock_acquired(call);
}

void st_rt_writer_leave_if_zero(struct st_call *call)
{
	if ((int)call->result)
		st_sleep_wait_end(call->args[0], true);
	else
		st_rt_writer_leave(call);
}
#endif
