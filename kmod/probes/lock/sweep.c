// SPDX-License-Identifier: GPL-2.0
/*
 * A report is most wanted when a CPU is stuck with its interrupts off. So a CPU is asked without
 * waiting for it, and a reader gives up on one that does not answer; its waits are counted later.
 */
#include <linux/completion.h>
#include <linux/cpu.h>
#include <linux/smp.h>
#include <linux/workqueue.h>

#include "base/compat.h"
#include "probes/lock/sleep_slots.h"
#include "probes/lock/spin_wait.h"
#include "probes/lock/sweep.h"

/* Polls are counted, and not their time: a hypervisor may have stopped all the CPUs. */
#define POLL (HZ / 100)
#define PATIENCE 100

/* A watcher puts records in order if they are less than 200 ms late. */
#define WATCH_PERIOD (HZ / 20)

/* Without a watch, sweeps only keep a CPU that has gone quiet from hoarding the sleepers' slots. */
#define TOTALS_PERIOD (HZ / 4)
#define HOARD 16

typedef void visitor(struct st_wait *wait);

struct sweeper {
	call_single_data_t call;
	/* The CPU has these to itself while it is asked, and whoever has the lock otherwise. */
	enum {
		DONE,
		TO_START,
		UNDER_WAY
	} progress;
	bool asked;
	bool wanted; /* by the sweep that has the lock */
	bool started; /* likewise */
};

static DEFINE_PER_CPU_ALIGNED(struct sweeper, sweepers);

/* Taken after the control lock, and before the CPU hotplug lock. */
static DEFINE_MUTEX(sweep_lock);
static DECLARE_COMPLETION(answered);
static visitor *current_visitor;

/* In a handler on @cpu, or while that is offline. */
static void step(unsigned int cpu)
{
	struct sweeper *sweeper = per_cpu_ptr(&sweepers, cpu);
	visitor *visit = READ_ONCE(current_visitor);

	if (sweeper->progress == TO_START) {
		for (unsigned int i = 0; visit && i < ST_SPIN_SLOTS; i++) {
			if (st_spin_slots(cpu)[i].start)
				visit(&st_spin_slots(cpu)[i]);
		}
		st_spin_waits_count(cpu);
		st_sleep_sweep_start(cpu);
	}
	sweeper->progress = st_sleep_sweep_step(cpu, visit) ? UNDER_WAY : DONE;
}

static void step_in_handler(unsigned int cpu)
{
	unsigned long flags;

	/* Neither a task nor an interrupt can come into a handler. */
	if (WARN_ON_ONCE(!st_handler_begin(&flags)))
		return;
	step(cpu);
	st_handler_end(flags);
}

static void answer(void *unused)
{
	step_in_handler(smp_processor_id());
	/* Pairs with advance(), which then sees the progress and the totals. */
	smp_store_release(this_cpu_ptr(&sweepers.asked), false);
	complete(&answered);
}

static void ask(unsigned int cpu, struct sweeper *sweeper)
{
	sweeper->asked = true;
	if (!smp_call_function_single_async(cpu, &sweeper->call))
		return;
	sweeper->asked = false;
	cpus_read_lock();
	if (!cpu_online(cpu))
		step_in_handler(cpu);
	cpus_read_unlock();
	complete(&answered);
}

/* Returns whether @cpu has more to do. */
static bool advance(unsigned int cpu)
{
	struct sweeper *sweeper = per_cpu_ptr(&sweepers, cpu);

	/* Pairs with answer(). */
	if (!sweeper->wanted || smp_load_acquire(&sweeper->asked))
		return sweeper->wanted;
	if (!sweeper->started)
		sweeper->progress = TO_START;
	sweeper->started = true;
	sweeper->wanted = sweeper->progress != DONE;
	if (sweeper->wanted)
		ask(cpu, sweeper);
	return sweeper->wanted;
}

/* Of the CPUs that have @least waits. With a visitor it waits for them all, however long. */
static void sweep(visitor *visit, unsigned int least)
{
	unsigned int cpu, patience = PATIENCE;
	bool more;

	mutex_lock(&sweep_lock);
	WRITE_ONCE(current_visitor, visit);
	for_each_possible_cpu(cpu) {
		struct sweeper *sweeper = per_cpu_ptr(&sweepers, cpu);

		sweeper->started = false;
		sweeper->wanted = (visit || !READ_ONCE(sweeper->asked)) &&
				  st_sleep_slots_of_cpu(cpu) + st_spin_slots_are_busy(cpu) >= least;
	}
	do {
		more = false;
		while (try_wait_for_completion(&answered))
			;
		for_each_possible_cpu(cpu)
			more |= advance(cpu);
	} while (more && (wait_for_completion_timeout(&answered, POLL) || visit || --patience));
	WRITE_ONCE(current_visitor, NULL);
	mutex_unlock(&sweep_lock);
}

void st_waits_catch_up(void)
{
	sweep(NULL, 1);
}

static unsigned int all_outputs(void)
{
	unsigned int outputs = st_all_outputs(SAMPTRACE_PROBE_WAIT) |
			       st_totals_in(st_all_outputs(SAMPTRACE_PROBE_SWITCH));

	for (unsigned int id = 0; BIT(id) & SAMPTRACE_LOCK_PROBES; id++)
		outputs |= st_all_outputs(id);
	return outputs;
}

static void sweep_in_time(struct work_struct *work)
{
	unsigned int outputs = all_outputs();

	sweep(NULL, st_sleep_slots_were_crowded() || st_watches_in(outputs) ? 1 : HOARD);
	if (outputs || st_all_outputs(SAMPTRACE_PROBE_SWITCH))
		queue_delayed_work(st_unbound_wq, to_delayed_work(work),
				   st_watches_in(outputs) ? WATCH_PERIOD : TOTALS_PERIOD);
}

static DECLARE_DELAYED_WORK(timer, sweep_in_time);

static void reroute(struct st_wait *wait)
{
	wait->state.plain = false;
	/* A later watch in the same place may have other filters. */
	wait->state.watches &= all_outputs();
	/* No handler that took such a wait for its own is still running. */
	if (!st_wait_has_ended(wait) && st_wait_is_lost(wait)) {
		if (st_wait_live_outputs(wait))
			st_count_missed(wait->probe);
		wait->returns = ST_RETURNS_INT;
		st_stamp_set(&wait->end, st_ticks(), ST_NO_WAIT);
	}
}

void st_waits_rerouted(void)
{
	lockdep_assert_held(&st_control_lock);
	sweep(reroute, 1);
	mod_delayed_work(st_unbound_wq, &timer, WATCH_PERIOD);
}

static unsigned int joining_watch;

/* This handler is in an interrupt or a task of ours, with no scheduler lock held. */
static void join_watch(struct st_wait *wait)
{
	if ((wait->state.watches & joining_watch) || !st_wait_find_task(wait, joining_watch))
		return;
	wait->state.watches |= joining_watch;
	if (wait->state.sleeps && !wait->state.frame_count && !st_wait_has_ended(wait))
		wait->state.frame_count =
			st_sleeper_stack_from(wait->task.tid, wait->use.key.caller, wait->frames);
}

void st_waits_join_watch(unsigned int watch)
{
	lockdep_assert_held(&st_control_lock);
	joining_watch = watch;
	sweep(join_watch, 1);
}

void __init st_sweep_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(sweepers.call.func, cpu) = answer;
}

void st_sweep_exit(void)
{
	cancel_delayed_work_sync(&timer);
	st_wait_for_handlers();
}
