/* SPDX-License-Identifier: GPL-2.0 */
/* The options of all commands, from one table that also makes their help. */
#ifndef CMD_OPTIONS_H
#define CMD_OPTIONS_H

#include "flight/flight.h"
#include "output/format.h"
#include "probes/probes.h"
#include "unwind/store.h"

/* A command takes whole groups. */
enum option_group {
	OPTIONS_VIEW = 1,
	OPTIONS_TASKS = 2,
	OPTIONS_WATCH = 4,
	OPTIONS_INPUT = 8,
	OPTIONS_OUTPUT = 16,
	OPTIONS_JSON = 32,
	OPTIONS_RECORD = 64,
	OPTIONS_DIFF = 128,
	OPTIONS_NAMES = 256,
	OPTIONS_CAPTURE = 512,
	OPTIONS_EXPLAIN = 1024,
};

#define DEFAULT_USER_STACK (16 << 10)

struct options {
	GPtrArray *words; /* the arguments that are not options */
	char **command; /* after "--", or NULL */
	bool help;

	struct query query;
	const struct format *format;
	bool has_format; /* it was named, and does not follow from the name of the output */
	const char *output;
	GPtrArray *inputs;
	unsigned int words_before_input;
	bool force;
	struct flight_plan flight;
	struct user_store *debug_files;

	GPtrArray *old_files, *new_files, *metrics;
	GPtrArray *open_list; /* takes the words up to the next option, or NULL */
	const char *threshold, *per;
	bool totals, same_build, check;

	const char *watch_option; /* one that was given and needs a watch, or NULL */
	uint64_t duration;
	uint32_t queue_size;
	struct watch_request
		request; /* without the filters and the targets that follow from them */
	uint64_t named_probes; /* of the request's, those that were named singly */
	bool whole_system, preload;
};

/* @argv starts with the command's name. Clear @options whatever the result. */
bool options_parse(struct options *options, unsigned int groups, char **argv, GError **error);
void options_clear(struct options *options);

void options_print_help(unsigned int groups);

/* The view whose name @word is probably a misspelling of, or NULL. */
const char *view_meant_by(const char *word);

/* The command and the filters in words, or NULL if there are none. */
char *describe_scope(const struct options *options);

#endif
