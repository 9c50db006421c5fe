// SPDX-License-Identifier: GPL-2.0
#include "cmd/commands.h"
#include "cmd/watching.h"
#include "output/destination.h"
#include "output/units.h"
#include "recording/recording.h"
#include "source/naming.h"
#include "util/text.h"

#define DEFAULT_FILE "samptrace.data"

struct recorder {
	struct recording_writer *writer;
	struct naming *naming;
};

static void save(void *writer, const struct event *event)
{
	recording_write(writer, event);
}

static void take(void *context, const struct event *event)
{
	naming_take(((struct recorder *)context)->naming, event);
}

static bool checkpoint(void *context, const struct run *run, GError **error)
{
	return recording_checkpoint(((struct recorder *)context)->writer, run, error);
}

static void print_summary(struct run *run, const char *path)
{
	g_autofree char *summary = format_run(run), *records = format_count((double)run->records);

	run_warn_of_losses(run);
	print_warnings(run);
	complain("saved %s records to %s (%s)", records, is_stdout(path) ? "standard output" : path,
		 summary);
}

static bool run(struct options *options, GError **error)
{
	const char *path = options->output ?: DEFAULT_FILE;
	struct recorder recorder = { recording_create(path, options->force, error) };
	struct watch_plan plan = {
		.request.probes = options->request.probes ?: SAMPTRACE_DEFAULT_PROBES,
		.spare_stdout = is_stdout(path),
		.sink = { take, &recorder },
		.tick = checkpoint,
	};
	struct run recorded = { 0 };
	bool ok;

	if (!recorder.writer)
		return false;
	recorder.naming = naming_new(&(struct naming_plan){
		NAMING_TO_SAVE, options->debug_files, &recorded, { save, recorder.writer } });
	recorded.scope = describe_scope(options);
	ok = watch_with_options(options, &plan, &recorded, error);
	if (ok)
		ok = recording_finish(recorder.writer, &recorded, error);
	else
		recording_abandon(recorder.writer);
	/* Its warnings stay out of the file, since whoever reads that may have the names. */
	naming_finish(recorder.naming, &recorded);
	if (ok)
		print_summary(&recorded, path);
	naming_free(recorder.naming);
	run_clear(&recorded);
	return ok;
}

const struct command record_command = {
	.name = "record",
	.summary = "save a recording, to report on later or elsewhere",
	.usage = " [-o FILE] [OPTION...] [-d SECS | -- CMD...]",
	.help = "It records until Ctrl-C unless told otherwise, with the lock and mmap probes\n"
		"unless --probe names others. The file is " DEFAULT_FILE
		"; - is standard output.\n\n"
		"Examples:\n"
		"  samptrace-ctl record -o before.data -d 30\n"
		"  samptrace-ctl record --probe mmap --comm nginx\n"
		"  samptrace-ctl report mmap --by stack -i " DEFAULT_FILE "\n",
	.option_groups = OPTIONS_TASKS | OPTIONS_WATCH | OPTIONS_CAPTURE | OPTIONS_NAMES |
			 OPTIONS_OUTPUT | OPTIONS_RECORD,
	.run = run,
};
