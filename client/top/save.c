// SPDX-License-Identifier: GPL-2.0
#include "top/save.h"

#include <sys/stat.h>
#include <unistd.h>

#include "output/units.h"
#include "recording/recording.h"

struct saving {
	struct recording_writer *writer;
	uint64_t from;
	struct filter filter;
	uint64_t count;
};

/* As in any recording, the other filters are left to its reader. */
static struct filter filter_of_tasks(const struct top *top)
{
	struct filter filter = top->query->filter;

	filter.only_tasks = true;
	return filter;
}

static void describe(const struct top *top, uint64_t span, struct run *run)
{
	const struct run *whole = &top->history.run;
	struct filter filter = filter_of_tasks(top);

	history_describe(&top->history, span, run);
	run->kernel = g_strdup(whole->kernel);
	run->architecture = g_strdup(whole->architecture);
	run->release = g_strdup(whole->release);
	run->page_size = whole->page_size;
	run->scope = filter_scope(&filter, NULL);
	run_set_start(run, whole->started_ns + (int64_t)(top->history.end - span));
	for (size_t i = 0; whole->warnings && i < whole->warnings->len; i++)
		run_warn(run, "%s", (const char *)whole->warnings->pdata[i]);
}

static char *unused_name(const struct run *run)
{
	g_autoptr(GDateTime) date =
		g_date_time_new_from_unix_utc(run_end_time(run) / (int64_t)NS_PER_SECOND);
	g_autofree char *stem = g_date_time_format(date, "top-%Y%m%dT%H%M%SZ");
	char *name = g_strconcat(stem, ".data", NULL);
	struct stat status;

	for (unsigned int number = 2; !lstat(name, &status); number++) {
		g_free(name);
		name = g_strdup_printf("%s_%u.data", stem, number);
	}
	return name;
}

static bool put_event(void *context, const struct event *event)
{
	struct saving *saving = context;

	/* The module has chosen the tasks already, unless that takes a pattern or a negation. */
	if ((saving->filter.given & (BIT(FILTER_ONLY) | BIT(FILTER_NOT))) &&
	    !filter_matches(&saving->filter, event))
		return true;
	recording_write_from(saving->writer, event, saving->from);
	saving->count++;
	return true;
}

/* These were seen at the tick, which the events lag behind. */
static void put_waiting(const struct history *history, struct saving *saving)
{
	for (size_t i = 0; i < history->waiting->len; i++) {
		struct event event = g_array_index(history->waiting, struct event, i);
		uint64_t lag = event.time - MIN(event.time, history->end);

		if (event.duration < lag)
			continue;
		event.duration -= lag;
		event.time = history->end;
		put_event(saving, &event);
	}
}

static bool write_history(const struct top *top, struct run *run, const char *name, GError **error)
{
	const struct history *history = &top->history;
	struct saving saving = { recording_create(name, false, error), history->end - run->duration,
				 filter_of_tasks(top) };

	if (!saving.writer)
		return false;
	history_replay(history, run->duration, put_event, &saving);
	put_waiting(history, &saving);
	run->records = saving.count;
	run->produced = run->records + run->dropped;
	if (recording_finish(saving.writer, run, error))
		return true;
	unlink(name);
	return false;
}

void top_save(struct top *top)
{
	uint64_t span = history_reach(&top->history, MAX_SPAN);
	g_autofree char *time = format_ns((double)span), *name = NULL;
	g_autoptr(GError) error = NULL;
	struct run run = { 0 };

	if (!span) {
		top_tell(top,
			 "there is nothing to save yet; press s once the rows cover some time");
		return;
	}
	describe(top, span, &run);
	name = unused_name(&run);
	if (write_history(top, &run, name, &error)) {
		top_tell(top, "saved the last %s as %s; 'report -i' reads it", time, name);
		g_ptr_array_add(top->saved, g_steal_pointer(&name));
	} else {
		/* The writer's cures are for record, which has -o. */
		top_tell(top, "%.*s; top saves in the directory that it was started in",
			 (int)strcspn(error->message, ";"), error->message);
	}
	run_clear(&run);
}
