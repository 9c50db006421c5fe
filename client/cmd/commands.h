/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CMD_COMMANDS_H
#define CMD_COMMANDS_H

#include "cmd/options.h"

struct command {
	const char *name;
	const char *summary;
	const char *usage; /* what follows the name */
	void (*print_lists)(void); /* optional: what follows the options in --help */
	const char *help; /* what follows that */
	unsigned int option_groups;
	bool lists_own_options; /* in help, since it takes only a part of its groups */
	unsigned int max_words;
	/* Optional: looks at the raw arguments, before they are taken for options. */
	bool (*precheck)(char **argv, GError **error);
	bool (*run)(struct options *options, GError **error);
};

extern const struct command set_rate_command, status_command, reset_command, report_command;
extern const struct command record_command, diff_command, top_command, stop_command;
extern const struct command selftest_command, list_command, explain_command;

#endif
