// SPDX-License-Identifier: GPL-2.0
/*
 * A thread slept until another woke it, so the question passes to that one: what did it do
 * meanwhile? An answer has to account for half of the time, or the trail ends there.
 */
#include "explain/chain.h"

#include <string.h>

#include "util/intern.h"

/* Fewer samples than these say too little to be scaled up. */
#define ENOUGH_SWITCHES 3
#define ENOUGH_TICKS 2

/* The most by which samples are taken to fall short of the truth. */
#define WORST_LUCK 3

/* A convoy's threads each take a step and leave none, so those are bounded apart. */
#define MAX_HOPS 256

/* Doings of one thread that are alike, within a span. */
struct habit {
	struct doing *longest;
	struct span span; /* of that one */
	enum manner manner;
	uint64_t seen; /* the time of those that were recorded */
	uint64_t unseen; /* and of the others, by the weights */
	uint32_t samples;
};

struct trail {
	struct activity *activity;
	bool has_samples;
	struct stall *stall;
};

static struct span queued_span(const struct doing *doing)
{
	int64_t end = span_of(doing).end;

	return (struct span){ end - (int64_t)queued_time(&doing->event), end };
}

static struct span asleep_span(const struct doing *doing)
{
	return (struct span){ doing->start, queued_span(doing).start };
}

static enum manner queued_manner(const struct doing *doing)
{
	return doing->event.flags & SAMPTRACE_SWITCH_THROTTLED ? MANNER_THROTTLED : MANNER_QUEUED;
}

/* Daemons sit for weeks in a read of a pipe or a terminal, but not in these. */
static bool is_stuck(const struct event *event)
{
	return is_lock(event) || event->subtype == SAMPTRACE_CAUSE_DISK ||
	       event->subtype == SAMPTRACE_CAUSE_PAGE_FAULT;
}

struct span stalled_span(const struct doing *doing, bool with_idle)
{
	const struct event *event = &doing->event;

	if (event->kind != EVENT_SWITCH)
		return (struct span){ 0 };
	if (with_idle || (event->weight ? !is_idle_switch(event) : is_stuck(event)))
		return span_of(doing);
	return queued_span(doing);
}

static void add_habit(struct interner *habits, struct doing *doing, enum manner manner,
		      struct span span, uint64_t time)
{
	const struct event *event = &doing->event;
	bool is_asleep = manner == MANNER_ASLEEP || manner == MANNER_SPINNING;
	/* A thread that waits to run is wherever it happened to be. */
	const uint32_t key[] = {
		manner, is_asleep ? event->subtype : 0, is_asleep ? event->name : 0,
		is_asleep || manner == MANNER_RUNNING ? frame_get(event->caller)->function : 0
	};
	struct habit *habit;

	if (!time)
		return;
	habit = (void *)intern(habits, key, sizeof(key), NULL)->value;
	if (!habit->longest || span_length(span) > span_length(habit->span)) {
		habit->longest = doing;
		habit->span = span;
	}
	habit->manner = manner;
	habit->seen += time;
	habit->unseen += time * (manner == MANNER_RUNNING ? 0 : MAX(event->weight, 1) - 1);
	habit->samples++;
}

static void add_part(struct interner *habits, struct doing *doing, enum manner manner,
		     struct span part, struct span span)
{
	struct span inside = span_within(part, span);

	add_habit(habits, doing, manner, inside, span_length(inside));
}

static void find_habits(const struct activity *activity, uint32_t tid, struct span span,
			struct interner *habits)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new();

	activity_find(activity->threads, tid, span, found);
	activity_find(activity->spins, tid, span, found);
	for (size_t i = 0; i < found->len; i++) {
		struct doing *doing = found->pdata[i];

		if (doing->event.kind == EVENT_ONCPU) {
			add_part(habits, doing, MANNER_RUNNING, span_of(doing), span);
			continue;
		}
		add_part(habits, doing, doing->is_spinning ? MANNER_SPINNING : MANNER_ASLEEP,
			 asleep_span(doing), span);
		add_part(habits, doing, queued_manner(doing), queued_span(doing), span);
	}
}

static uint64_t time_of(const struct habit *habit)
{
	return habit->seen + (habit->samples >= ENOUGH_SWITCHES ? habit->unseen : 0);
}

/*
 * A few samples of short waits say little of their sum. But where running is seen too, all the
 * time that is left over went to such waits, and the samples need only share it out.
 */
static void share_out_the_rest(struct interner *habits, uint64_t whole)
{
	uint64_t seen = 0, unseen = 0;
	double factor;

	for (size_t i = 0; i < interner_size(habits); i++) {
		seen += ((struct habit *)interner_at(habits, i)->value)->seen;
		unseen += ((struct habit *)interner_at(habits, i)->value)->unseen;
	}
	factor = unseen ? MIN((double)(whole - MIN(seen, whole)) / (double)unseen, WORST_LUCK) : 0;
	for (size_t i = 0; i < interner_size(habits); i++) {
		struct habit *habit = (void *)interner_at(habits, i)->value;

		habit->unseen = (uint64_t)((double)habit->unseen * factor);
	}
}

static void keep_larger(struct habit *best, const struct habit *other)
{
	if (time_of(other) > time_of(best))
		*best = *other;
}

/* One without a doing, if none will do. */
static struct habit main_habit(const struct trail *trail, uint32_t tid, struct span span)
{
	struct interner habits = { .value_size = sizeof(struct habit) };
	struct habit best[MANNER_RUNNING + 1] = {}, *queued = &best[MANNER_QUEUED];
	uint64_t half = span_length(span) / 2, running = 0, ready = 0;
	uint32_t ticks = 0;

	find_habits(trail->activity, tid, span, &habits);
	if (trail->has_samples)
		share_out_the_rest(&habits, span_length(span));
	for (size_t i = 0; i < interner_size(&habits); i++) {
		const struct habit *habit = (const void *)interner_at(&habits, i)->value;

		keep_larger(&best[habit->manner], habit);
		running += habit->manner == MANNER_RUNNING ? habit->seen : 0;
		ticks += habit->manner == MANNER_RUNNING ? habit->samples : 0;
		ready += habit->manner >= MANNER_QUEUED ? time_of(habit) : 0;
	}
	interner_clear(&habits);
	keep_larger(queued, &best[MANNER_THROTTLED]);
	/* It ran for all that time, most of all in this function. */
	best[MANNER_RUNNING].seen = running;

	if (time_of(&best[MANNER_SPINNING]) > half)
		return best[MANNER_SPINNING];
	if (time_of(&best[MANNER_ASLEEP]) > MAX(half, ready))
		return best[MANNER_ASLEEP];
	/* Whoever shares a CPU both runs and waits to. */
	if (ready > half && time_of(queued) > running)
		return *queued;
	return ready > half && ticks >= ENOUGH_TICKS ? best[MANNER_RUNNING] : (struct habit){ 0 };
}

/* By the samples on its CPU, if one task has over half of them. */
static void name_ahead(const struct activity *activity, struct span span, struct step *step)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	struct interner counts = { 0 };
	uint64_t most = 0;

	activity_find(activity->cpus, step->event.cpu, span, found);
	for (size_t i = 0; i < found->len; i++) {
		const struct event *sample = &((struct doing *)found->pdata[i])->event;
		uint32_t tid = task_get(sample->task)->tid;
		uint64_t *time = interner_memo(&counts, &tid, sizeof(tid));

		*time += sample->duration;
		if (*time > span_length(span) / 2 && tid != task_get(step->event.task)->tid)
			step->ahead = sample->task;
	}
	for (size_t i = 0; step->ahead && i < found->len; i++) {
		const struct event *sample = &((struct doing *)found->pdata[i])->event;
		uint32_t key[] = { 0, frame_get(sample->caller)->function };
		uint64_t *count = interner_memo(&counts, key, sizeof(key));

		if (task_get(sample->task)->tid == task_get(step->ahead)->tid && ++*count > most) {
			most = *count;
			step->ahead_caller = sample->caller;
		}
	}
	interner_clear(&counts);
}

static bool stack_has(uint32_t stack, const char *const *functions)
{
	size_t count;
	const uint32_t *frames = stack_get(stack, &count);

	for (size_t i = 0; i < count; i++) {
		const struct frame *frame = frame_get(frames[i]);

		if ((frame->flags & FRAME_KERNEL) &&
		    g_strv_contains(functions, string_get(frame->function) ?: ""))
			return true;
	}
	return false;
}

/* What the code that woke a thread says that it had waited for; or NULL. */
static const char *root_by_waker(const struct event *event)
{
	static const char *const timers[] = { "hrtimer_wakeup", "process_timeout",
					      "timerfd_tmrproc", NULL };
	static const char *const network[] = { "net_rx_action", "napi_threaded_poll", NULL };
	static const char *const disk[] = { "blk_update_request", "blk_mq_end_request_batch",
					    "bio_endio", NULL };

	if (stack_has(event->other_stack, timers))
		return "timeout";
	if (stack_has(event->other_stack, disk))
		return "disk";
	/* A packet from a thread of this machine has that thread as its waker. */
	return !task_get(event->other_task)->tid && stack_has(event->other_stack, network) ?
		       "network" :
		       NULL;
}

static const char *root_of(const struct step *step)
{
	if (step->manner > MANNER_SPINNING)
		return step_cause(step);
	switch (step->event.subtype) {
	case SAMPTRACE_CAUSE_DISK:
		return "disk";
	case SAMPTRACE_CAUSE_SLEEP:
	case SAMPTRACE_CAUSE_PAGE_FAULT:
	case SAMPTRACE_CAUSE_STOPPED:
	case SAMPTRACE_CAUSE_FROZEN:
		return step_cause(step);
	default:
		/* A timer that ends a wait for a lock is not why there was one. */
		return is_lock(&step->event) ? NULL : root_by_waker(&step->event);
	}
}

static bool is_in_chain(const struct trail *trail, uint32_t tid)
{
	for (size_t i = 0; i < trail->stall->count; i++) {
		const struct event *event = &trail->stall->steps[i].event;

		if (task_get(event->task)->tid == tid && is_unfinished(event))
			return true;
	}
	return false;
}

/* Returns the task that @step waited for, or else 0 with the trail ended. */
static uint32_t next_task(struct trail *trail, const struct step *step)
{
	const struct event *event = &step->event;
	uint32_t next = is_unfinished(event) ? event->third_task : event->other_task;
	struct stall *stall = trail->stall;

	stall->root = root_of(step);
	if (stall->root)
		return 0;
	if (is_unfinished(event) && is_in_chain(trail, task_get(next)->tid))
		stall->root = "deadlock";
	else if (task_get(next)->tid)
		return next;
	else if (event->subtype == SAMPTRACE_CAUSE_LOCK)
		stall->root = "kernel lock";
	else if (is_unfinished(event))
		stall->ending = "it is still waiting, and nothing says for whom";
	else if (next && is_lock(event))
		stall->ending = "it was woken without the lock, so the holder is not known";
	else if (next)
		stall->ending = "an interrupt woke it, for a reason that is not known";
	else
		stall->ending = "its waker was not seen";
	return 0;
}

static void set_step(struct trail *trail, struct step *step, const struct habit *habit,
		     uint64_t most)
{
	*step = (struct step){
		.event = habit->longest->event,
		.manner = habit->manner,
		.duration = MIN(time_of(habit), most),
		.is_estimate = habit->manner == MANNER_RUNNING || time_of(habit) != habit->seen,
		.is_holder = step->is_holder,
	};
	if (step->manner == MANNER_QUEUED)
		name_ahead(trail->activity, habit->span, step);
}

/* Adds the step of the thread that the last one waited for. Returns whether the trail goes on. */
static bool hop(struct trail *trail, struct habit *habit)
{
	struct stall *stall = trail->stall;
	struct step *last = &stall->steps[stall->count - 1], *step = last + 1;
	uint32_t task = next_task(trail, last);
	struct span span = habit->span;

	if (task && 2 * span_length(span) < last->duration)
		stall->ending = "that time was many short waits, whose wakers may differ";
	else if (task && stall->count == MAX_STEPS)
		stall->ending = "the chain is too long to follow";
	if (!task || stall->ending)
		return false;
	*step = (struct step){ .is_holder = is_lock(&last->event) };
	/* Whoever waited for the same lock was not its holder until later. */
	for (size_t hops = 0; hops < MAX_HOPS; hops++) {
		const struct event *event;
		uint32_t next;

		*habit = main_habit(trail, task_get(task)->tid, span);
		event = habit->longest ? &habit->longest->event : NULL;
		if (!event || habit->manner > MANNER_SPINNING ||
		    !is_same_lock(event, &last->event) || is_unfinished(event) ||
		    !task_get(next = event->other_task)->tid)
			break;
		task = next;
		span = habit->span;
	}
	stall->count++;
	if (!habit->longest) {
		step->event.task = task;
		stall->ending = !g_hash_table_contains(trail->activity->threads,
						       GUINT_TO_POINTER(task_get(task)->tid)) ?
					"nothing that it did was recorded" :
				trail->has_samples ?
					"no one thing that was recorded took half of its time" :
					"it may have been running, which only the oncpu probe sees";
		return false;
	}
	set_step(trail, step, habit, last->duration);
	if (2 * span_length(habit->span) >= habit->longest->event.duration)
		habit->longest->is_explained = true;
	return true;
}

struct stall *chain_follow(struct activity *activity, struct doing *doing, struct span span,
			   bool has_samples)
{
	struct stall *stall = g_malloc0(sizeof(*stall) + MAX_STEPS * sizeof(struct step));
	struct trail trail = { activity, has_samples, stall };
	struct habit habit = { doing, span_within(asleep_span(doing), span),
			       doing->is_spinning ? MANNER_SPINNING : MANNER_ASLEEP };

	*stall = (struct stall){ doing, .start = span.start, .duration = span_length(span),
				 .is_unfinished = is_unfinished(&doing->event), .count = 1 };
	if (span_length(queued_span(doing)) > span_length(habit.span))
		habit = (struct habit){ doing, queued_span(doing), queued_manner(doing) };
	habit.seen = span_length(habit.span);
	set_step(&trail, stall->steps, &habit, UINT64_MAX);
	while (hop(&trail, &habit))
		;
	return g_realloc(stall, sizeof(*stall) + stall->count * sizeof(struct step));
}

double stall_explained_pct(const struct stall *stall)
{
	return stall->root ? 100 * (double)stall->steps[stall->count - 1].duration /
				     (double)stall->duration :
			     0;
}

const char *step_cause(const struct step *step)
{
	switch (step->manner) {
	case MANNER_UNKNOWN:
		return NULL;
	case MANNER_QUEUED:
	case MANNER_THROTTLED:
		return event_kinds[EVENT_QUEUED].subtype_names[step->manner == MANNER_THROTTLED];
	default:
		return event_kinds[step->event.kind].subtype_names[step->event.subtype];
	}
}

uint32_t step_lock(const struct step *step)
{
	if (step->manner != MANNER_ASLEEP && step->manner != MANNER_SPINNING)
		return 0;
	return step->event.subtype == SAMPTRACE_CAUSE_FUTEX ? futex_name_of(&step->event) :
							      step->event.name;
}
