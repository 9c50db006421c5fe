// SPDX-License-Identifier: GPL-2.0
#include "cmd/commands.h"
#include "cmd/viewing.h"
#include "cmd/watching.h"
#include "output/units.h"
#include "top/draw.h"
#include "top/input.h"
#include "top/terminal.h"
#include "util/intern.h"
#include "util/text.h"

/*
 * Names pile up for as long as tasks come and go, and so do the caches that lead
 * to them. Past this, the watch gives way to a new one, which has neither.
 */
#ifndef MAX_NAME_BYTES
#define MAX_NAME_BYTES (64 << 20)
#endif

struct session {
	const struct options *options;
	struct top top;
	struct watch_controls controls;
	struct naming *naming; /* while there is a watch */
	uint64_t probes; /* of the latest watch */
	uint64_t deadline; /* CLOCK_MONOTONIC, or 0 */
	bool has_watched, suspend;
};

static void draw(struct session *session)
{
	struct canvas canvas;

	terminal_begin(&canvas);
	top_draw(&session->top, &canvas);
	terminal_show(&canvas);
	canvas_clear(&canvas);
}

static int time_left_ms(const struct session *session)
{
	uint64_t left = session->deadline - MIN(session->deadline, monotonic_now());

	return session->deadline ? (int)MIN((left + NS_PER_MS - 1) / NS_PER_MS, INT32_MAX) : -1;
}

/* Waits for one thing to happen. Returns whether @fd is readable. */
static bool serve(struct session *session, int fd)
{
	unsigned int news = terminal_wait(fd, time_left_ms(session));
	struct top *top = &session->top;
	gunichar input;

	top->quit |= (news & NEWS_END) || !time_left_ms(session);
	session->suspend |= news & NEWS_SUSPEND;
	while ((news & NEWS_INPUT) && !top->quit && (input = terminal_read()))
		top_input(top, input);
	/* At once, since detaching takes a while. */
	if (top->quit || session->suspend)
		terminal_leave();
	else if (news & (NEWS_INPUT | NEWS_REDRAW))
		draw(session);
	return news & NEWS_READY;
}

static bool serve_watch(void *context, int fd)
{
	struct session *session = context;
	struct top *top = &session->top;
	bool ready = serve(session, fd), full = interned_bytes() > MAX_NAME_BYTES;

	if (full)
		top_tell(top, "started afresh, to free the names of earlier tasks and stacks");
	session->controls.new_rate = top->new_rate;
	top->new_rate = 0;
	session->controls.stop =
		full || top->quit || top->paused || session->suspend || top_needs_new_watch(top);
	return ready;
}

static void keep(void *history, const struct event *event)
{
	history_add(history, event);
}

static void take(void *context, const struct event *event)
{
	naming_take(((struct session *)context)->naming, event);
}

static bool tick(void *context, const struct run *run, GError **error G_GNUC_UNUSED)
{
	struct session *session = context;

	/* Attaching to allocators leaves a note on standard error. */
	if (!session->top.probes)
		terminal_distrust();
	if (!session->has_watched && session->options->duration)
		session->deadline = monotonic_now() + session->options->duration;
	session->has_watched = true;
	top_tick(&session->top, session->probes, run, session->controls.now);
	draw(session);
	return true;
}

static bool watch_once(struct session *session, GError **error)
{
	struct top *top = &session->top;
	struct watch_plan plan = {
		.request.probes = top_wanted_probes(top),
		.controls = &session->controls,
		.sink = { take, session },
		.tick = tick,
	};
	g_autoptr(GPtrArray) none = g_ptr_array_new();
	struct options options = *session->options;
	struct run run = { 0 };
	bool ok;

	options.duration = 0;
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		if (takes_names(probe_table[id]) && !(plan.request.probes & BIT(id)))
			*names_for(&options.request, probe_table[id]) = none;
	}
	options.query.latency &= options.request.functions != none;
	options.query.by = (struct key_list){ 0 };
	options.query.captured = top->arguments = top_wanted_arguments(top);
	session->probes = plan.request.probes;
	session->controls = (struct watch_controls){ serve_watch, session };
	top->new_rate = 0;
	top_forget(top);
	filter_meet_running_tasks(&top->query->filter);
	draw(session);
	session->naming = naming_new(&(struct naming_plan){
		NAMING_TO_SHOW, options.debug_files, &run, { keep, &top->history } });
	ok = watch_with_options(&options, &plan, &run, error);
	naming_finish(session->naming, &top->history.run);
	g_clear_pointer(&session->naming, naming_free);
	run_clear(&run);
	return ok;
}

static bool watch_or_pause(struct session *session, GError **error)
{
	g_autoptr(GError) failure = NULL;
	struct top *top = &session->top;
	bool ok = watch_once(session, &failure);

	if (session->controls.was_stopped) {
		/* A new watch would undo the stop, so only a person starts one. */
		run_warn(&top->history.run, "'samptrace-ctl stop' ended the watch");
		top_tell(top, "stopped by 'samptrace-ctl stop'; p starts afresh");
	} else if (ok) {
		return true;
	} else if (!session->has_watched || top->quit) {
		g_propagate_error(error, g_steal_pointer(&failure));
		return false;
	} else {
		/* Others may have all the watches for now, or another view may work. */
		top_tell(top, "%s", failure->message);
	}
	top->paused = true;
	if (top->quit || session->suspend)
		return true;
	terminal_distrust();
	draw(session);
	return true;
}

/* There is a watch only while it is needed, so a paused or stopped top costs nothing. */
static bool run_session(struct session *session, GError **error)
{
	while (!session->top.quit) {
		if (session->suspend) {
			session->suspend = false;
			terminal_suspend();
			draw(session);
		} else if (session->top.paused) {
			serve(session, -1);
		} else if (!watch_or_pause(session, error)) {
			return false;
		}
	}
	return true;
}

/* The screen has gone, and what it said with it. */
static void print_summary(const struct top *top)
{
	uint64_t lost = top->lost_before + run_lost(&top->history.run);
	g_autofree char *count = format_count((double)lost);

	print_warnings(&top->history.run);
	if (lost)
		complain("warning: %s events were lost in all; give a larger --rate or --buffer",
			 count);
	for (size_t i = 0; i < top->saved->len; i++)
		complain("saved %s", (const char *)top->saved->pdata[i]);
}

static bool check_options(const struct options *options, GError **error)
{
	const struct query *query = &options->query;
	const char *refused = query->from		      ? "--from" :
			      query->to			      ? "--to" :
			      query->histogram		      ? "--histogram" :
			      query->worst		      ? "--worst" :
			      options->format != &text_format ? "--format" :
								NULL;

	if (options->command || options->whole_system)
		return fail_usage(
			error,
			"top keeps the terminal, so it runs no command; start that elsewhere, and give --pid, --comm or --cgroup");
	return !refused ||
	       fail_usage(error, "top has no %s; use 'report -d SECS' for that", refused);
}

static bool run(struct options *options, GError **error)
{
	const struct view *view = NULL;
	struct session session = { options };
	bool ok;

	if (!check_options(options, error) ||
	    (options->words->len && !(view = parse_view(options->words->pdata[0], error))))
		return false;
	ok = top_init(&session.top, &options->query, &options->request, view, error) &&
	     terminal_open(error);
	if (ok) {
		ok = run_session(&session, error);
		terminal_close();
		print_summary(&session.top);
	}
	top_clear(&session.top);
	return ok;
}

const struct command top_command = {
	.name = "top",
	.summary = "watch live, on the full screen",
	.usage = " [VIEW] [OPTION...]",
	.help = "      --interval TIME    how far back the rows go (default 10s, up to 1h)\n"
		"  -d, --duration SECS    quit after this long\n"
		"  -E, --top N            rows to show (default: all)\n"
		"  -h, --help             show this\n\n"
		"The views, their keys and these options are as in 'samptrace-ctl report --help':\n"
		"  --rate, --probe, --stacks, --user-stack, --buffer, --queue, --debug-dir, --debuginfod\n"
		"  --by, --threads, --lock-addr, --sort, --wide, --own\n"
		"  --pid, --tid, --comm, --cgroup, --cpu, --type, --lock, --caller, --only, --not\n"
		"  --arg, --sum, --latency, --where\n\n"
		"On the screen, Enter opens a row, s saves a recording, ? lists the keys, and q quits.\n\n"
		"Examples:\n"
		"  samptrace-ctl top\n"
		"  samptrace-ctl top locks --by lock,holder --interval 1m\n"
		"  samptrace-ctl top switches --comm nginx --rate 16\n",
	.option_groups =
		OPTIONS_VIEW | OPTIONS_TASKS | OPTIONS_WATCH | OPTIONS_CAPTURE | OPTIONS_NAMES,
	.lists_own_options = true,
	.max_words = 1,
	.run = run,
};
