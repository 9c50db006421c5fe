// SPDX-License-Identifier: GPL-2.0
#include "selftest/selftest.h"
#include "cmd/commands.h"
#include "cmd/watching.h"
#include "source/describe.h"

static void warn_of_armed(const struct module_status *status, struct run *run)
{
	g_autofree char *armed = list_probes(armed_probes(status));

	if (*armed)
		run_warn(
			run,
			"the totals of %s get the test's own events; 'samptrace-ctl set-rate off' beforehand spares them",
			armed);
}

static bool conclude(const struct selftest *test, const struct options *options,
		     struct document *document, GError **error)
{
	g_autofree char *heading = g_strdup_printf(
		"Linux %s: %u passed, %u failed, %u skipped%s", document->run.kernel, test->passed,
		test->failed, test->skipped, test->saw_all ? "" : "; some events not seen");

	document->heading = heading;
	document->is_wide = true;
	print_warnings(&document->run);
	options->format->write(document, stdout);
	fflush(stdout);
	if (test->failed || !test->saw_all)
		return fail(
			error,
			"samptrace does not count everything on this kernel; do not trust the probes named above, and report this with 'samptrace-ctl status --json'");
	return test->passed ||
	       fail(error, "nothing could be checked on this kernel; see the reasons above");
}

static bool run(struct options *options, GError **error)
{
	g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(table_free);
	g_autoptr(module_t) module = module_open(error);
	struct document document = { .tables = tables };
	struct module_status status;
	struct selftest test = { 0 };
	bool ok;

	run_describe_host(&document.run);
	ok = module && module_status(module, &status, error);
	if (ok)
		warn_of_armed(&status, &document.run);
	ok = ok && selftest_run(&test, module, &status, &document, error) &&
	     conclude(&test, options, &document, error);
	run_clear(&document.run);
	return ok;
}

const struct command selftest_command = {
	.name = "selftest",
	.summary = "check this kernel against known counts, and time a lock pair",
	.usage = " [--json]",
	.help = "It takes each type of lock, maps memory, makes system calls and sleeps, in watches\n"
		"of itself, and fails if a count is wrong. What the kernel cannot have is skipped.\n"
		"The settings stay as they are. A lock whose probe is armed cannot be timed.\n\n"
		"Example:\n"
		"  samptrace-ctl selftest\n",
	.option_groups = OPTIONS_JSON,
	.run = run,
};
