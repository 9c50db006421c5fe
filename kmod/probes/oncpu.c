// SPDX-License-Identifier: GPL-2.0
/*
 * The oncpu probe: a timer on each CPU, and the task that it interrupts. A sample stands for the
 * time since the one before, which is more than the period if the timer was held up.
 */
#include <linux/cpu.h>
#include <linux/perf_event.h>

#include "core/caller.h"
#include "core/probe.h"

struct clock {
	struct perf_event *event; /* NULL while the CPU is offline, or if there was no memory */
	u64 last; /* when it fired or was made, or 0 */
};

static DEFINE_PER_CPU(struct clock, clocks);
static int hotplug_state; /* not 0 while the probe is open */
static u32 weight; /* of a sample; it changes under the hotplug lock */
static bool lacks_a_cpu;

/* A round one would keep step with the tick, and with programs' own timers. */
static u64 period_of(u32 steps)
{
	return (u64)steps * (SAMPTRACE_ONCPU_STEP_NS + SAMPTRACE_ONCPU_STEP_NS / 97);
}

static void sample(struct pt_regs *regs, u64 now, u64 elapsed, unsigned int outputs)
{
	struct samptrace_timed_event event = {
		.header = { .type = SAMPTRACE_RECORD_ONCPU, .time = now },
		.syscall = SAMPTRACE_NO_SYSCALL,
	};
	u64 frames[SAMPTRACE_MAX_FRAMES] = { instruction_pointer(regs) };
	struct st_stacks stacks = { frames, .user = true };
	u32 taken_at = READ_ONCE(weight);

	if (!user_mode(regs))
		stacks.count = st_stack_from(NULL, instruction_pointer(regs), frames) ?: 1;
	st_describe_task(&event.task, current);
	st_for_each_share(share, SAMPTRACE_PROBE_ONCPU, outputs, taken_at, ST_ANY_WEIGHT) {
		u64 since = READ_ONCE(
			st_routes[SAMPTRACE_PROBE_ONCPU].since[st_index_of(share.output)]);

		event.weight = share.weight;
		event.duration = mul_u64_u32_div(min(elapsed, now - min(since, now)), share.weight,
						 taken_at);
		st_stream_write(share.output, &event.header, sizeof(event), &stacks);
	}
}

static void on_tick(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	bool is_throttled = event->hw.interrupts == ~0ULL;
	unsigned int outputs;
	unsigned long flags;
	u64 now, last;
	u32 start;

	/*
	 * Perf stops an event that fires too often between two ticks, as any does on an idle CPU
	 * that has none, and only a tick starts it again. The watchdog avoids that in the same way.
	 */
	if (!is_throttled)
		event->hw.interrupts = 0;
	/* The next one then stands for this one's time too. */
	if (!st_handler_begin(&flags))
		return;
	start = get_cycles();
	now = st_now();
	last = __this_cpu_read(clocks.last) ?: now - period_of(READ_ONCE(weight));
	/* If it is stopped all the same, the idle time that follows is nobody's. */
	__this_cpu_write(clocks.last, is_throttled && !current->pid ? 0 : now);
	outputs = current->pid ? st_outputs(SAMPTRACE_PROBE_ONCPU) : 0;
	if (outputs && now > last)
		sample(regs, now, now - last, outputs);
	st_charge(SAMPTRACE_PROBE_ONCPU, start, 1);
	st_handler_end(flags);
}

/* A CPU comes online whether or not it gets a timer. */
static int start_clock(unsigned int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.size = sizeof(attr),
		.sample_period = period_of(weight),
		.pinned = true,
	};
	struct perf_event *event;

	per_cpu(clocks, cpu).last = st_now();
	event = perf_event_create_kernel_counter(&attr, cpu, NULL, on_tick, NULL);
	if (IS_ERR(event))
		WRITE_ONCE(lacks_a_cpu, true);
	else
		per_cpu(clocks, cpu).event = event;
	return 0;
}

static int stop_clock(unsigned int cpu)
{
	struct clock *clock = per_cpu_ptr(&clocks, cpu);

	if (clock->event)
		perf_event_release_kernel(clock->event);
	clock->event = NULL;
	return 0;
}

static int open(void)
{
	int state;

	weight = SAMPTRACE_DEFAULT_RATE;
	lacks_a_cpu = false;
	if (!IS_ENABLED(CONFIG_PERF_EVENTS))
		return -EOPNOTSUPP;
	state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, KBUILD_MODNAME ":oncpu", start_clock,
				  stop_clock);
	hotplug_state = max(state, 0);
	return min(state, 0);
}

static void close(void)
{
	cpuhp_remove_state(hotplug_state);
	hotplug_state = 0;
}

static void rerouted(void)
{
	u32 wanted = max_t(u32, raw_cpu_read(st_samplers[SAMPTRACE_PROBE_ONCPU].rate),
			   SAMPTRACE_ONCPU_FINEST);
	unsigned int cpu;

	if (!IS_ENABLED(CONFIG_PERF_EVENTS) || !hotplug_state || wanted == weight)
		return;
	cpus_read_lock();
	WRITE_ONCE(weight, wanted);
	for_each_online_cpu(cpu) {
		if (per_cpu(clocks, cpu).event)
			perf_event_period(per_cpu(clocks, cpu).event, period_of(wanted));
	}
	cpus_read_unlock();
}

static const char *unseen(unsigned int output)
{
	return READ_ONCE(lacks_a_cpu) ? "a CPU for which the kernel gave it no timer" : NULL;
}

static const struct st_probe_ops ops = { .rerouted = rerouted };

ST_DEFINE_PROBE(oncpu, NULL, .open = open, .close = close, .ops = &ops, .unseen = unseen,
		ST_NEEDS(CONFIG_PERF_EVENTS));
