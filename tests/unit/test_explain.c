// SPDX-License-Identifier: GPL-2.0
/* Times are in milliseconds, and a thread is its own process. */
#include "explain/chain.h"
#include "reporting.h"

#define MS NS_PER_MS
#define MUTEX(at)                                                                           \
	.subtype = SAMPTRACE_CAUSE_FUTEX, .flags = (FUTEX_MUTEX + 1) << SWITCH_FUTEX_SHIFT, \
	.futex = at

static struct activity activity;

static uint32_t thread(uint32_t tid)
{
	return task_id(&(struct task){ 1, tid, string_id("thread") });
}

static uint32_t interrupt(void)
{
	return task_id(&(struct task){ .comm = string_id(INTERRUPT_NAME) });
}

static void add(uint32_t tid, uint64_t from, uint64_t to, struct event event)
{
	event.kind = event.kind ?: EVENT_SWITCH;
	event.task = thread(tid);
	event.time = to * MS;
	event.duration = (to - from) * MS;
	event.weight = event.weight ?: 1;
	activity_add(&activity, &event);
}

#define ADD(tid, from, to, ...) add(tid, from, to, (struct event){ __VA_ARGS__ })

static void run_in(uint32_t tid, uint64_t from, uint64_t to, const char *function)
{
	for (; from < to; from += 10)
		ADD(tid, from, from + 10, .kind = EVENT_ONCPU, .caller = frame_named(function));
}

/* Of what was added last: "TID CAUSE, ...: ROOT". It clears the activity. */
static char *story(void)
{
	struct doing *last = activity.all->pdata[activity.all->len - 1];
	g_autofree struct stall *stall =
		chain_follow(&activity, last, stalled_span(last, false), true);
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < stall->count; i++)
		g_string_append_printf(text, "%s%u %s", i ? ", " : "",
				       task_get(stall->steps[i].event.task)->tid,
				       step_cause(&stall->steps[i]) ?: "?");
	assert_true(!stall->root != !stall->ending);
	assert_between(stall_explained_pct(stall), 0, 100);
	g_string_append_printf(text, ": %s", stall->root ?: "none");
	activity_clear(&activity);
	return g_string_free(text, FALSE);
}

static void only_what_happened_meanwhile_counts(void **state)
{
	ADD(2, 0, 1010, .subtype = SAMPTRACE_CAUSE_DISK);
	run_in(2, 1010, 1100, "work");
	ADD(1, 1000, 1100, MUTEX(8), .other_task = thread(2));
	assert_makes(story(), "1 futex, 2 running: running");
}

static void less_than_half_is_no_answer(void **state)
{
	ADD(2, 0, 40, .subtype = SAMPTRACE_CAUSE_DISK);
	ADD(2, 40, 80, .subtype = SAMPTRACE_CAUSE_SLEEP);
	run_in(2, 80, 100, "work");
	ADD(1, 0, 100, MUTEX(8), .other_task = thread(2));
	assert_makes(story(), "1 futex, 2 ?: none");
}

static void a_few_short_waits_stand_for_many_and_one_does_not(void **state)
{
	for (uint64_t at = 10; at < 100; at += 30)
		ADD(2, at, at + 2, .subtype = SAMPTRACE_CAUSE_DISK, .weight = 10);
	ADD(1, 0, 150, MUTEX(8), .other_task = thread(2));
	assert_makes(story(), "1 futex, 2 disk I/O: disk");

	ADD(2, 10, 11, .subtype = SAMPTRACE_CAUSE_DISK, .weight = 128);
	ADD(1, 0, 100, MUTEX(8), .other_task = thread(2));
	assert_makes(story(), "1 futex, 2 ?: none");
}

static void a_convoy_leads_to_the_holder(void **state)
{
	ADD(3, 0, 97, .subtype = SAMPTRACE_CAUSE_SLEEP);
	ADD(2, 0, 98, MUTEX(8), .other_task = thread(3));
	ADD(1, 0, 100, MUTEX(8), .other_task = thread(2));
	assert_makes(story(), "1 futex, 3 sleep: sleep");
}

static void retries_are_one_wait_and_a_timer_is_no_holder(void **state)
{
	ADD(2, 0, 110, .subtype = SAMPTRACE_CAUSE_DISK);
	run_in(2, 110, 130, "work");
	ADD(1, 0, 100, MUTEX(8), .other_task = interrupt());
	ADD(1, 101, 130, MUTEX(8), .other_task = thread(2));
	assert_makes(story(), "1 futex, 2 disk I/O: disk");

	ADD(1, 0, 100, MUTEX(8), .other_task = interrupt());
	assert_makes(story(), "1 futex: none");
}

static void an_interrupt_is_known_by_its_stack(void **state)
{
	static const char *const cases[][2] = { { "net_rx_action", "1 pipe or socket: network" },
						{ "hrtimer_wakeup", "1 pipe or socket: timeout" },
						{ "serial_rx", "1 pipe or socket: none" } };

	for (EACH(each, cases)) {
		uint32_t frame =
			frame_id(&(struct frame){ string_id((*each)[0]), .flags = FRAME_KERNEL });

		ADD(1, 0, 100, .subtype = SAMPTRACE_CAUSE_PIPE, .other_task = interrupt(),
		    .other_stack = stack_id(&frame, 1));
		assert_makes(story(), (*each)[1]);
	}
}

static void idle_waiting_stalls_only_while_it_is_queued(void **state)
{
	ADD(1, 0, 1000, .subtype = SAMPTRACE_CAUSE_POLL, .queued = 50 * MS,
	    .other_task = thread(2));
	assert_int_equal(span_length(stalled_span(activity.all->pdata[0], false)), 50 * MS);
	assert_int_equal(span_length(stalled_span(activity.all->pdata[0], true)), 1000 * MS);
	assert_makes(story(), "1 run queue: run queue");
}

/* No kernel makes this, but a file can. */
static void wakers_in_a_circle_end(void **state)
{
	g_autofree char *text = NULL;

	ADD(2, 0, 100, .subtype = SAMPTRACE_CAUSE_PIPE, .other_task = thread(1));
	ADD(1, 0, 100, .subtype = SAMPTRACE_CAUSE_PIPE, .other_task = thread(2));
	text = story();
	assert_true(g_str_has_suffix(text, ": none"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_what_happened_meanwhile_counts),
		cmocka_unit_test(less_than_half_is_no_answer),
		cmocka_unit_test(a_few_short_waits_stand_for_many_and_one_does_not),
		cmocka_unit_test(a_convoy_leads_to_the_holder),
		cmocka_unit_test(retries_are_one_wait_and_a_timer_is_no_holder),
		cmocka_unit_test(an_interrupt_is_known_by_its_stack),
		cmocka_unit_test(idle_waiting_stalls_only_while_it_is_queued),
		cmocka_unit_test(wakers_in_a_circle_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
