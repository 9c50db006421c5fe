// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "cmd/commands.h"
#include "probes/probes.h"
#include "samptrace_version.h"
#include "source/watch.h"
#include "util/parse.h"
#include "util/text.h"

static const struct command *const commands[] = {
	&set_rate_command, &report_command, &record_command,   &explain_command,
	&top_command,	   &diff_command,   &list_command,     &status_command,
	&reset_command,	   &stop_command,   &selftest_command,
};

static void print_overview(FILE *out)
{
	fputs("Usage: samptrace-ctl COMMAND [OPTION...]\n"
	      "Shows which locks are contended, who holds memory and why threads stall.\n\n",
	      out);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nExamples:\n"
	      "  insmod samptrace.ko\n"
	      "  samptrace-ctl set-rate 128          sample 1 call in 128 from now on\n"
	      "  samptrace-ctl report                show the totals so far\n"
	      "  samptrace-ctl top                   watch live, on the full screen\n"
	      "  samptrace-ctl report -- make -j8    watch one command\n"
	      "  samptrace-ctl report memory -p 812 -d 60\n"
	      "                                      see what a process comes to hold\n\n"
	      "'samptrace-ctl COMMAND --help' has more, and --version gives the version.\n"
	      "Exit status: 0 done, 1 failed, 2 wrong usage, 3 an increase in diff --check.\n",
	      out);
}

static void print_help(const struct command *command)
{
	printf("Usage: samptrace-ctl %s%s\n%c%s.\n\n", command->name, command->usage,
	       g_ascii_toupper(*command->summary), command->summary + 1);
	if (!command->lists_own_options) {
		options_print_help(command->option_groups);
		putchar('\n');
	}
	if (command->print_lists)
		command->print_lists();
	fputs(command->help, stdout);
}

static const struct command *find_command(const char *name, GError **error)
{
	const char *names[G_N_ELEMENTS(commands)];
	int choice;

	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		names[i] = commands[i]->name;
	choice = parse_name("command", name, names, G_N_ELEMENTS(commands), error);
	return choice < 0 ? NULL : commands[choice];
}

/* An error that is about a format makes no sense to someone who has named none. */
static void mention_chosen_format(const struct options *options, GError *error)
{
	g_autofree char *message = NULL;

	if (options->has_format || options->format == &text_format || error->code != EXIT_USAGE ||
	    !strcasestr(error->message, options->format->name))
		return;
	message = error->message;
	error->message =
		g_strdup_printf("%s (-o %s stands for --format %s, unless another is given)",
				message, options->output, options->format->name);
}

static bool run_command(const struct command *command, char **argv, GError **error)
{
	struct options options;
	bool ok;

	if (command->precheck && !command->precheck(argv, error))
		return false;
	ok = options_parse(&options, command->option_groups, argv, error);
	if (ok && options.help)
		print_help(command);
	else if (ok && options.words->len > command->max_words)
		ok = fail_usage(error, "%s does not take '%s'; see 'samptrace-ctl %s --help'",
				command->name, (char *)options.words->pdata[command->max_words],
				command->name);
	else if (ok)
		ok = command->run(&options, error);
	if (!ok)
		mention_chosen_format(&options, *error);
	options_clear(&options);
	return ok;
}

static bool dispatch(char **argv, GError **error)
{
	bool help = g_strv_contains((const char *[]){ "help", "--help", "-h", NULL }, *argv);
	const struct command *command;

	if (g_strv_contains((const char *[]){ "version", "--version", "-V", NULL }, *argv)) {
		puts("samptrace-ctl " SAMPTRACE_VERSION);
		return true;
	}
	if (help && !argv[1]) {
		print_overview(stdout);
		return true;
	}
	command = find_command(argv[help], error);
	if (command && help)
		print_help(command);
	return command && (help || run_command(command, argv, error));
}

/* A reader that has seen enough, as head does, is no failure. */
static bool finish_output(GError **error)
{
	if ((!fflush(stdout) && !ferror(stdout)) || errno == EPIPE)
		return true;
	return fail(error, "cannot write the output: %s; send it elsewhere", g_strerror(errno));
}

static enum exit_status run_and_finish(char **argv)
{
	g_autoptr(GError) error = NULL, unwritten = NULL;

	if (dispatch(argv, &error) && finish_output(&error))
		return EXIT_DONE;
	if (error->code == EXIT_INCREASED && !finish_output(&unwritten)) {
		complain("%s", unwritten->message);
		return EXIT_FAILED;
	}
	complain("%s", error->message);
	return error->code;
}

int main(int argc, char **argv)
{
	enum exit_status status;

	if (argc < 2) {
		print_overview(stderr);
		return EXIT_USAGE;
	}
	/* Both become errors of write(), which can be explained. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	explain_lack_of_memory();
	probes_register();
	status = run_and_finish(argv + 1);
	watch_outlast_command();
	return status;
}
