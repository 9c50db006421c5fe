// SPDX-License-Identifier: GPL-2.0
#include "cmd/commands.h"
#include "cmd/watching.h"
#include "output/destination.h"
#include "output/units.h"
#include "probes/switch/switch.h"
#include "recording/recording.h"
#include "source/naming.h"
#include "util/text.h"

#define DEFAULT_FILE "samptrace.data"

struct recorder {
	struct recording_writer *writer;
	struct naming *naming;
	struct filter *filter;
};

static void save(void *writer, const struct event *event)
{
	recording_write(writer, event);
}

static void take(void *context, const struct event *event)
{
	struct recorder *recorder = context;

	/* The module has chosen already. This is for the warning of names that match nothing. */
	filter_matches(recorder->filter, event);
	naming_take(recorder->naming, event);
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

static bool record_all(struct options *options, GError **error)
{
	const char *path = options->output ?: DEFAULT_FILE;
	struct recorder recorder = { recording_create(path, options->force, error),
				     .filter = &options->query.filter };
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
	filter_meet_running_tasks(recorder.filter);
	filter_warn_of_unmatched(recorder.filter, &recorded);
	if (ok)
		print_summary(&recorded, path);
	naming_free(recorder.naming);
	run_clear(&recorded);
	return ok;
}

static bool check_flight(const struct options *options, GError **error)
{
	const struct flight_plan *plan = &options->flight;

	if (!plan->keep)
		return fail_usage(error, "%s is for a flight recorder; add --keep TIME and -o DIR",
				  plan->triggers->len ? "--trigger" :
				  plan->keep_size     ? "--keep-size" :
							"--dir-size");
	if (plan->keep > MAX_KEEP)
		return fail_usage(error, "--keep is up to 1h; for more, record without it");
	if (is_stdout(options->output))
		return fail_usage(
			error, "--keep saves a file each time; name their directory with -o DIR");
	return !options->force || fail_usage(error, "--keep replaces no file; leave out --force");
}

/* Adds what the triggers need to @probes. */
static void arm_triggers(struct options *options, uint64_t *probes, struct run *run)
{
	const GArray *triggers = options->flight.triggers;

	for (size_t i = 0; i < triggers->len; i++) {
		const struct trigger *trigger = &g_array_index(triggers, struct trigger, i);
		uint64_t sure = trigger_sure_from(trigger);
		g_autofree char *time = format_ns(SAMPTRACE_MIN_SLOW_NS);
		const struct view *view = trigger->view;

		if (!(*probes & view->probes & ~view->costly.probe))
			*probes |= view_wanted_probes(view, 0, NULL);
		options->query.latency |= !!view->target_key;
		/* So that nothing that should fire it is passed over. */
		if (trigger->least < sure && sure != ONLY_SAMPLED)
			options->request.slow =
				MAX(MIN(trigger->least,
					MIN(options->request.slow ?: STALL_SLOW_NS, STALL_SLOW_NS)),
				    SAMPTRACE_MIN_SLOW_NS);
		if (trigger->least <
			    (sure == ONLY_SAMPLED ? sure : MIN(sure, SAMPTRACE_MIN_SLOW_NS)) &&
		    options->request.rate != 1)
			run_warn(
				run,
				"the trigger of %s sees only samples%s%s; --rate 1 takes every event",
				view->name, sure == ONLY_SAMPLED ? "" : " of what is shorter than ",
				sure == ONLY_SAMPLED ? "" : time);
	}
}

static bool keep_latest(struct options *options, GError **error)
{
	struct watch_plan plan = {
		.request.probes = options->request.probes ?: SAMPTRACE_DEFAULT_PROBES | CHAIN_PROBES
	};
	struct flight_plan *sizes = &options->flight;
	struct run run = { 0 };
	struct flight *flight;
	bool ok;

	if (!check_flight(options, error))
		return false;
	sizes->keep_size = sizes->keep_size ?: DEFAULT_KEEP_SIZE;
	sizes->directory_size = sizes->directory_size ?: DEFAULT_DIRECTORY_SIZE;
	flight = flight_start(sizes, options->output, options->debug_files, &plan, &run, error);
	if (!flight)
		return false;
	arm_triggers(options, &plan.request.probes, &run);
	run.scope = describe_scope(options);
	ok = watch_with_options(options, &plan, &run, error);
	ok &= flight_finish(flight, ok ? error : NULL);
	run_clear(&run);
	return ok;
}

static bool run(struct options *options, GError **error)
{
	const char *pattern = filter_task_pattern(&options->query.filter);
	const struct flight_plan *plan = &options->flight;

	if (pattern)
		return fail_usage(
			error,
			"record has the module choose tasks, and that knows no pattern such as '%s'; give whole names, or record all and give the pattern to report -i",
			pattern);
	if (plan->keep || plan->triggers->len || plan->keep_size || plan->directory_size)
		return keep_latest(options, error);
	return record_all(options, error);
}

const struct command record_command = {
	.name = "record",
	.summary = "save a recording, to report on later or elsewhere",
	.usage = " [-o FILE] [OPTION...] [-d SECS | -- CMD...]",
	.help = "It records until Ctrl-C unless told otherwise, with the lock and mmap probes\n"
		"unless --probe names others. The file is " DEFAULT_FILE "; - is standard output.\n"
		"With --keep it is a flight recorder, which also has the probes that explain needs,\n"
		"and writes nothing until there is cause.\n\n"
		"Examples:\n"
		"  samptrace-ctl record -o before.data -d 30\n"
		"  samptrace-ctl record --probe mmap --comm nginx\n"
		"  samptrace-ctl record --keep 30s --trigger locks:100ms -o stalls\n"
		"  samptrace-ctl report mmap --by stack -i " DEFAULT_FILE "\n",
	.option_groups = OPTIONS_TASKS | OPTIONS_WATCH | OPTIONS_CAPTURE | OPTIONS_NAMES |
			 OPTIONS_OUTPUT | OPTIONS_RECORD,
	.run = run,
};
