// SPDX-License-Identifier: GPL-2.0
/*
 * A save goes in three steps. A trigger makes it due. At that time a snapshot is asked for, whose
 * end is the file's. Once the events have come that far, they are recorded in memory and handed
 * to the shelf.
 */
#include "flight/flight.h"

#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "flight/shelf.h"
#include "flight/storm.h"
#include "flight/window.h"
#include "output/units.h"
#include "source/collector.h"
#include "source/naming.h"
#include "util/intern.h"
#include "util/text.h"

/* Beyond the time to keep and the longest trigger: a stall is noticed late, and the clocks differ. */
#define SLACK (3 * NS_PER_SECOND)
#define JITTER ((int64_t)NS_PER_MS)

/* Names are renewed this often, and whenever they have doubled and grown by this much. */
#define RENEWAL_PERIOD (60 * NS_PER_SECOND)
#define RENEWAL_BYTES (4 << 20)

struct save {
	uint64_t due; /* 0 if none is */
	uint64_t end; /* 0 until the snapshot has been asked for */
	uint64_t time; /* of its first trigger */
	int64_t began; /* that stall */
	uint32_t tid; /* and whose it is */
	uint64_t longest, others; /* of its stalls */
	uint64_t probes; /* that saw the first, if it had not ended */
	char *reason;
};

struct flight {
	struct flight_plan plan;
	struct naming_plan naming_plan;
	struct run *run;
	struct naming *naming;
	struct shelf *shelf;
	struct window window;
	struct storm storm;
	struct save save;
	uint64_t skipped; /* stalls that are in no file, since the last one */
	uint64_t span; /* that the window holds */
	uint64_t polled, renewed; /* when */
	int64_t origin; /* the run's start by the wall clock as it is now, since that may be set */
	size_t name_bytes; /* after that renewal */
	guint warnings_told;
	bool has_begun, has_failed;
	uint32_t pid;
};

static atomic_bool was_signalled;

static void on_signal(int number G_GNUC_UNUSED)
{
	was_signalled = true;
}

static void on_stall(struct flight *flight, const struct trigger *trigger,
		     const struct event *event)
{
	uint64_t due = storm_add(&flight->storm, event->time, event->duration);
	int64_t began = (int64_t)(event->time - event->duration);
	uint32_t tid = task_get(event->task)->tid;
	struct save *save = &flight->save;

	if (save->due && save->tid == tid && imaxabs(began - save->began) < JITTER) {
		/* The same one again, which may have ended by now. */
		g_free(save->reason);
		save->reason = trigger_describe(trigger, event);
	} else if (save->due) {
		save->due = MIN(save->due, due ?: UINT64_MAX);
		save->others++;
	} else if (due) {
		*save = (struct save){
			.due = due,
			.time = event->time,
			.began = began,
			.tid = tid,
			.probes = event->flags & EVENT_SNAPSHOT ? trigger_probes(trigger) : 0,
			.reason = trigger_describe(trigger, event),
		};
	} else {
		flight->skipped++;
		return;
	}
	save->longest = MAX(save->longest, event->duration);
}

static char *describe(const struct flight *flight)
{
	GString *text = g_string_new(flight->save.reason);

	if (flight->save.others)
		g_string_append_printf(text, ", and %" PRIu64 " more", flight->save.others);
	if (flight->skipped)
		g_string_append_printf(text, ", after %" PRIu64 " that are in no file",
				       flight->skipped);
	return g_string_free(text, FALSE);
}

static GPtrArray *copy_warnings(const struct run *run)
{
	return run->warnings ?
		       g_ptr_array_copy(run->warnings, (GCopyFunc)(void (*)(void))g_strdup, NULL) :
		       NULL;
}

static void record(struct flight *flight, uint64_t end)
{
	struct save *save = &flight->save;
	uint64_t wanted = MAX(save->began - (int64_t)flight->plan.keep, 0);
	uint64_t from = MIN(MAX(wanted, flight->window.whole_from), end);
	g_autofree char *trigger = describe(flight), *summary = NULL;
	g_autoptr(GError) error = NULL;
	struct run part = *flight->run;
	int fd;

	part.warnings = copy_warnings(flight->run);
	part.trigger = trigger;
	part.trigger_time = MAX(MIN(save->time, end), from) - from;
	run_set_start(&part, (flight->origin ?: flight->run->started_ns) + (int64_t)from);
	if (from > wanted && part.trigger_time < flight->plan.keep)
		run_warn(
			&part,
			"the flight recorder had room for only %.1f s before its trigger; give a larger --keep-size or --rate",
			(double)part.trigger_time / NS_PER_SECOND);
	fd = window_record(&flight->window, &part, from, end, &error);
	summary = format_run_and_scope(&part);
	if (fd >= 0)
		shelf_put(flight->shelf, fd,
			  (part.started_ns + (int64_t)part.trigger_time) / (int64_t)NS_PER_SECOND,
			  summary);
	else
		complain("warning: a recording is lost (%s): %s", summary, error->message);
	flight->has_failed |= fd < 0;
	g_clear_pointer(&part.warnings, g_ptr_array_unref);

	if (save->longest)
		storm_saved(&flight->storm, end, save->longest);
	flight->skipped = 0;
	g_free(save->reason);
	*save = (struct save){ 0 };
}

/* As the watch ends, it is sent all that is still going on, which has had its turn to fire. */
static bool is_farewell(const struct event *event)
{
	const struct event_kind *kind = &event_kinds[event->kind];

	return !(event->flags & EVENT_SNAPSHOT) &&
	       (kind->span == SPAN_OPEN || (event->flags & kind->unfinished));
}

static void keep(void *context, const struct event *event)
{
	struct flight *flight = context;
	const struct save *save = &flight->save;
	const struct trigger *trigger = triggers_match(flight->plan.triggers, event);
	/* A save's own snapshot has all that is going on too. */
	bool is_news = !(event->flags & EVENT_SNAPSHOT) || !save->end ||
		       event->time < flight->window.snapshot_from;

	if (save->end && event->time > save->end) {
		record(flight, save->end);
		is_news = true;
	}
	if (trigger && is_news && !is_farewell(event) && task_get(event->task)->pid != flight->pid)
		on_stall(flight, trigger, event);
	window_add(&flight->window, event);
}

static void take(void *context, const struct event *event)
{
	naming_take(((struct flight *)context)->naming, event);
}

/* A call that has not returned is in no ordinary recording, so only the one that fired is asked for. */
static bool ask_for_snapshot(struct flight *flight, struct watcher *watcher, GError **error)
{
	const uint64_t calls = BIT(SAMPTRACE_PROBE_SYSCALL);
	struct save *save = &flight->save;
	uint64_t from = watcher_now(watcher);

	if (!watcher_snapshot(watcher, run_probes(flight->run) & ~calls, INT64_MIN, INT64_MAX,
			      error) ||
	    !watcher_snapshot(watcher, save->probes & calls, save->began - JITTER,
			      save->began + JITTER, error))
		return false;
	save->end = watcher_now(watcher);
	window_await_snapshot(&flight->window, from, save->end);
	watcher_settle_names(watcher);
	return true;
}

/* Each stall that goes on is asked for once, as it reaches its trigger's length. */
static bool poll_stalls(struct flight *flight, struct watcher *watcher, GError **error)
{
	const GArray *triggers = flight->plan.triggers;
	uint64_t now = watcher_now(watcher);

	for (size_t i = 0; i < triggers->len; i++) {
		const struct trigger *trigger = &g_array_index(triggers, struct trigger, i);
		int64_t least = (int64_t)trigger->least + JITTER;

		if (!watcher_snapshot(watcher, trigger_probes(trigger),
				      flight->polled ? (int64_t)flight->polled - least - JITTER :
						       INT64_MIN,
				      (int64_t)now - least, error))
			return false;
	}
	flight->polled = now;
	return true;
}

/* Names pile up for as long as tasks come and go. Only those that the window needs come back. */
static bool renew_names(struct flight *flight, struct watcher *watcher, GError **error)
{
	int fd;

	watcher_settle_names(watcher);
	fd = window_pack(&flight->window, flight->run, error);
	if (fd < 0)
		return false;
	naming_free(flight->naming);
	watcher_forget_names(watcher);
	flight->naming = naming_new(&flight->naming_plan);
	if (!window_unpack(&flight->window, flight->run, fd, error))
		return false;
	malloc_trim(0);
	flight->renewed = watcher_now(watcher);
	flight->name_bytes = interned_bytes();
	return true;
}

static void note_signal(struct flight *flight, uint64_t now)
{
	struct save *save = &flight->save;

	/* One that is under way ends too early for it. */
	if (save->end || !atomic_exchange(&was_signalled, false))
		return;
	if (!save->due)
		*save = (struct save){ UINT64_MAX, .time = now,
				       .began = (int64_t)(now - MIN(now, NS_PER_SECOND)),
				       .reason = g_strdup("SIGUSR1") };
	save->due = MIN(save->due, now + AFTERMATH);
}

static bool tend(void *context, struct watcher *watcher, GError **error)
{
	struct flight *flight = context;
	struct save *save = &flight->save;
	uint64_t now = watcher_now(watcher), reached = flight->run->duration;

	flight->origin = clock_ns(CLOCK_REALTIME) - (int64_t)now;
	if (save->end && reached >= save->end)
		record(flight, save->end);
	note_signal(flight, now);
	window_tick(&flight->window, flight->run, now,
		    save->due ? 0 : reached - MIN(reached, flight->span));
	if (!poll_stalls(flight, watcher, error))
		return false;
	if (save->due && !save->end && now >= save->due)
		return ask_for_snapshot(flight, watcher, error);
	if (!save->end && (now > flight->renewed + RENEWAL_PERIOD ||
			   interned_bytes() > 2 * flight->name_bytes + RENEWAL_BYTES))
		return renew_names(flight, watcher, error);
	return true;
}

/* It may never end, so warnings are told as they come. */
static bool tick(void *context, const struct run *run, GError **error G_GNUC_UNUSED)
{
	struct flight *flight = context;
	g_autofree char *time = format_ns((double)flight->plan.keep);

	if (!flight->has_begun)
		complain("keeping the last %s; 'kill -USR1 %u' saves them%s", time, flight->pid,
			 flight->plan.triggers->len ? ", and so does a trigger" : "");
	flight->has_begun = true;
	for (; run->warnings && flight->warnings_told < run->warnings->len; flight->warnings_told++)
		complain("warning: %s", (const char *)run->warnings->pdata[flight->warnings_told]);
	return true;
}

struct flight *flight_start(const struct flight_plan *plan, const char *directory,
			    struct user_store *debug_files, struct watch_plan *watch,
			    struct run *run, GError **error)
{
	struct shelf *shelf = shelf_open(directory, plan->directory_size, error);
	struct flight *flight;

	if (!shelf)
		return NULL;
	flight = g_new(struct flight, 1);
	*flight = (struct flight){
		.plan = *plan,
		.naming_plan = { NAMING_TO_SAVE, debug_files, run, { keep, flight } },
		.run = run,
		.shelf = shelf,
		.window.most_bytes = plan->keep_size,
		.storm.keep = plan->keep,
		.span = plan->keep + SLACK,
		.pid = getpid(),
	};
	for (size_t i = 0; i < plan->triggers->len; i++)
		flight->span = MAX(flight->span,
				   plan->keep + SLACK +
					   g_array_index(plan->triggers, struct trigger, i).least);
	flight->naming = naming_new(&flight->naming_plan);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_RESTART },
		  NULL);
	watch->sink = (struct event_sink){ take, flight };
	watch->tick = tick;
	watch->tend = tend;
	return flight;
}

bool flight_finish(struct flight *flight, GError **error)
{
	uint64_t end = flight->run->duration;
	sigset_t ending, old;
	bool ok;

	/* The watch no longer takes them, and they would leave a half-written file on the shelf. */
	collector_ending_signals(&ending);
	pthread_sigmask(SIG_BLOCK, &ending, &old);
	window_tick(&flight->window, flight->run, end, 0);
	if (flight->save.end)
		record(flight, MIN(flight->save.end, end));
	note_signal(flight, end);
	if (flight->save.due && flight->has_begun)
		record(flight, end);
	if (flight->has_begun)
		tick(flight, flight->run, NULL);
	if (flight->skipped)
		complain("warning: the last %" PRIu64 " stalls of a storm are in no file",
			 flight->skipped);
	ok = shelf_close(flight->shelf, error) &&
	     (!flight->has_failed ||
	      fail(error, "a recording could not be made; see the warnings above"));
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	naming_free(flight->naming);
	window_clear(&flight->window);
	g_free(flight->save.reason);
	g_free(flight);
	return ok;
}
