// SPDX-License-Identifier: GPL-2.0
#include "cmd/commands.h"
#include "cmd/report.h"
#include "explain/views.h"

#define DEFAULT_GROUPS 10

static bool take_words(struct options *options, GError **error)
{
	for (size_t i = 0; i < options->words->len; i++) {
		if (!options->inputs->len || i < options->words_before_input)
			return fail_usage(
				error,
				"explain does not take '%s'; put -i before a recording, and -- before a command",
				(const char *)options->words->pdata[i]);
		g_ptr_array_add(options->inputs, options->words->pdata[i]);
	}
	return true;
}

static bool run(struct options *options, GError **error)
{
	const struct format *format = options->format;
	struct query *query = &options->query;

	if (!take_words(options, error))
		return false;
	if (!options->inputs->len && !options->duration && !options->command)
		return fail_usage(
			error,
			"explain needs single events; watch with -d SECS or -- CMD, or read a recording with -i");
	if (format->form != FORM_TABLES && format->form != FORM_PAGE && format->form != FORM_EVENTS)
		return fail_usage(error,
				  "--format %s cannot hold a chain; use table, json, html or trace",
				  format->name);
	/* Of a recording, it only says what is long enough to be a stall. */
	if (options->inputs->len && !g_strcmp0(options->watch_option, "slow"))
		options->watch_option = NULL;
	if (query->top == TOP_NOT_GIVEN && format->for_people)
		query->top = DEFAULT_GROUPS;
	query->of_command = options->command && !options->whole_system;
	if (query->of_command && !options->request.user_stack_size)
		return fail_usage(
			error,
			"with --user-stack 0, the processes of CMD cannot be told from others; add -a, and choose with --comm");
	return report_on(options, &stalls_view, error);
}

const struct command explain_command = {
	.name = "explain",
	.summary = "follow the longest stalls from thread to thread, to their causes",
	.usage = " [OPTION...] [-d SECS | -i FILE... | -- CMD...]",
	.help = "The filters and CMD choose whose stalls to explain. Their chains lead through any\n"
		"thread, so it watches them all. 'record --probe stall' saves what it needs.\n\n"
		"Examples:\n"
		"  samptrace-ctl explain --comm nginx -d 30\n"
		"  samptrace-ctl explain --slow 5ms -- ./server\n"
		"  samptrace-ctl explain -i /var/lib/samptrace/flight-20270104T031502Z.data\n",
	.option_groups = OPTIONS_EXPLAIN | OPTIONS_INPUT | OPTIONS_TASKS | OPTIONS_WATCH |
			 OPTIONS_NAMES | OPTIONS_OUTPUT | OPTIONS_JSON,
	.max_words = UINT_MAX,
	.run = run,
};
