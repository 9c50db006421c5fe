// SPDX-License-Identifier: GPL-2.0
#include "cmd/options.h"

#include <getopt.h>
#include <string.h>

#include "source/watch.h"
#include "util/parse.h"
#include "util/text.h"

#define MAX_WORST 1000
#define MIN_QUEUE (1 << 20)
#define MAX_QUEUE (2u << 30)
#define MIN_KEPT_SIZE (1 << 20)
#define MAX_KEPT_SIZE (1ull << 40)
#define FIRST_LONG_OPTION 256

struct option_info {
	const char *name;
	char letter;
	const char *argument; /* its name in the help, or NULL if there is none */
	unsigned int group; /* or several */
	bool (*apply)(struct options *options, const struct option_info *info, const char *text,
		      GError **error);
	size_t detail; /* apply()'s own: a member's offset, a key or a filter */
	const char *help;
};

#define APPLY(name)                                                                             \
	static bool name(struct options *options, const struct option_info *info G_GNUC_UNUSED, \
			 const char *text G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
#define MEMBER(type) (*(type *)((char *)options + info->detail))
#define AT(member) offsetof(struct options, member)

APPLY(set_flag)
{
	MEMBER(bool) = true;
	return true;
}

APPLY(set_text)
{
	MEMBER(const char *) = text;
	return *text || fail_usage(error, "--%s is empty; give a %s", info->name, info->argument);
}

APPLY(set_time)
{
	g_autofree char *what = g_strconcat("--", info->name, NULL);
	bool may_be_zero = info->detail == AT(query.from);

	if (!parse_duration(what, text, &MEMBER(uint64_t), error))
		return false;
	return may_be_zero || MEMBER(uint64_t) >= NS_PER_MS ||
	       fail_usage(error, "%s '%s' is too short; give 1ms or more", what, text);
}

APPLY(set_slow)
{
	if (!parse_duration("--slow", text, &options->query.slow, error))
		return false;
	options->request.slow = MIN(options->query.slow, UINT32_MAX);
	return options->query.slow >= SAMPTRACE_MIN_SLOW_NS ||
	       fail_usage(error, "--slow '%s' is too short; give 100us or more, or use --rate 1",
			  text);
}

APPLY(add_key)
{
	key_append(&options->query.by, info->detail);
	return true;
}

APPLY(add_keys)
{
	return parse_keys("--by", text, UINT64_MAX, &options->query.by, error);
}

APPLY(add_arguments)
{
	g_auto(GStrv) items = parse_list("--arg", text, error);
	enum key key;

	for (char **item = items; item && *item; item++) {
		if (!parse_argument_key(*item, &key, error))
			return false;
		options->query.captured |= BIT(key);
	}
	return items;
}

APPLY(set_sum)
{
	g_auto(GStrv) items = parse_list("--sum", text, error);
	enum key before = options->query.sum;

	if (!items || !parse_argument_key(items[0], &options->query.sum, error))
		return false;
	return (!items[1] && (!before || before == options->query.sum)) ||
	       fail_usage(
		       error,
		       "--sum takes one argument; record others with --arg, and add up each in its own report");
}

APPLY(add_filter)
{
	return filter_add(&options->query.filter, info->detail, text, error);
}

APPLY(add_input)
{
	if (!options->inputs->len)
		options->words_before_input = options->words->len;
	g_ptr_array_add(options->inputs, (void *)text);
	return true;
}

APPLY(add_text)
{
	g_ptr_array_add(MEMBER(GPtrArray *), (void *)text);
	return true;
}

APPLY(open_list)
{
	options->open_list = MEMBER(GPtrArray *);
	return add_text(options, info, text, error);
}

APPLY(set_format)
{
	static const struct format *const formats[] = {
		&text_format,  &json_format, &csv_format,	 &folded_format,
		&pprof_format, &html_format, &prometheus_format, &trace_format,
	};
	const char *names[G_N_ELEMENTS(formats)];
	int choice;

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		names[i] = formats[i]->name;
	choice = parse_name("format", text ?: info->name, names, G_N_ELEMENTS(formats), error);
	if (choice >= 0)
		options->format = formats[choice];
	options->has_format = true;
	return choice >= 0;
}

APPLY(set_top)
{
	return parse_number("--top", g_ascii_strcasecmp(text, "all") ? text : "0", 0, INT32_MAX,
			    &options->query.top, error);
}

APPLY(set_worst)
{
	return parse_number("--worst", text, 1, MAX_WORST, &options->query.worst, error);
}

APPLY(set_rate)
{
	return parse_rate(text, &options->request.rate, error);
}

APPLY(add_probes)
{
	options->named_probes |= probes_named_singly(text);
	return parse_probes(text, &options->request.probes, &options->request, error);
}

APPLY(set_buffer)
{
	return parse_size("--buffer", text, SAMPTRACE_MIN_BUFFER, SAMPTRACE_MAX_BUFFER,
			  &options->request.buffer_size, error);
}

APPLY(set_queue)
{
	return parse_size("--queue", text, MIN_QUEUE, MAX_QUEUE, &options->queue_size, error);
}

APPLY(set_kept_size)
{
	g_autofree char *what = g_strconcat("--", info->name, NULL);

	return parse_large_size(what, text, MIN_KEPT_SIZE, MAX_KEPT_SIZE, &MEMBER(uint64_t), error);
}

APPLY(add_triggers)
{
	return triggers_add(options->flight.triggers, text, error);
}

APPLY(set_user_stack)
{
	return parse_size("--user-stack", text, 0, SAMPTRACE_MAX_USER_STACK,
			  &options->request.user_stack_size, error);
}

APPLY(add_debug_path)
{
	return user_store_add_path(options->debug_files, text, error);
}

APPLY(use_debuginfod)
{
	return user_store_use_debuginfod(options->debug_files, error);
}

#define SHOWING (OPTIONS_VIEW | OPTIONS_EXPLAIN)

/* clang-format off */
static const struct option_info infos[] = {
	{ "duration", 'd', "SECS", OPTIONS_WATCH, set_time, AT(duration),
	  "watch for this long: 10, 500ms, 2m" },
	{ "all", 'a', NULL, OPTIONS_WATCH, set_flag, AT(whole_system),
	  "with -- CMD, watch the whole system" },
	{ "rate", 0, "N", OPTIONS_WATCH, set_rate, 0,
	  "sample 1 in N (default: as armed, or 128)" },
	{ "probe", 0, "LIST", OPTIONS_WATCH, add_probes, 0, "the probes to use; see set-rate --help" },
	{ "slow", 0, "TIME", OPTIONS_WATCH, set_slow, 0,
	  "take every wait, sleep and call that is this long" },
	{ "stacks", 0, NULL, OPTIONS_WATCH, set_flag, AT(request.sample_stacks),
	  "take stacks for uncontended lock samples too" },
	{ "preload", 0, NULL, OPTIONS_WATCH, set_flag, AT(preload),
	  "sample malloc inside CMD, with no trap for each call" },
	{ "user-stack", 0, "SIZE", OPTIONS_WATCH, set_user_stack, 0,
	  "user stack to copy with a sample (default 16k; 0: none)" },
	{ "buffer", 0, "SIZE", OPTIONS_WATCH, set_buffer, 0, "relay buffer for each CPU (default 8M)" },
	{ "queue", 0, "SIZE", OPTIONS_WATCH, set_queue, 0,
	  "memory for records that wait their turn (default 64M)" },
	{ "arg", 0, "LIST", OPTIONS_CAPTURE, add_arguments, 0,
	  "arguments of tracepoints and functions to capture" },
	{ "sum", 0, "ARG", OPTIONS_CAPTURE, set_sum, 0, "add up an argument: arg:bytes_req" },
	{ "latency", 0, NULL, OPTIONS_CAPTURE, set_flag, AT(query.latency),
	  "time the sampled calls of func: probes" },
	{ "input", 'i', "FILE...", OPTIONS_INPUT, add_input, 0,
	  "read recordings; - is standard input" },
	{ "debug-dir", 0, "DIR", OPTIONS_NAMES, add_debug_path, 0,
	  "take names from the debug files under DIR too" },
	{ "debuginfod", 0, NULL, OPTIONS_NAMES, use_debuginfod, 0,
	  "fetch missing names from $DEBUGINFOD_URLS" },
	{ "old", 0, "FILE...", OPTIONS_DIFF, open_list, AT(old_files), "recordings from before" },
	{ "new", 0, "FILE...", OPTIONS_DIFF, open_list, AT(new_files), "recordings from after" },
	{ "metric", 0, "LIST", OPTIONS_DIFF, add_text, AT(metrics), "the columns to compare" },
	{ "totals", 0, NULL, OPTIONS_DIFF, set_flag, AT(totals),
	  "compare totals, not rates per second" },
	{ "per", 0, "VIEW[:NAME]", OPTIONS_DIFF, set_text, AT(per),
	  "compare per unit of work: syscalls:accept4" },
	{ "same-build", 0, NULL, OPTIONS_DIFF, set_flag, AT(same_build),
	  "the code is the same: tell lines and offsets apart" },
	{ "check", 0, NULL, OPTIONS_DIFF, set_flag, AT(check),
	  "exit with 3 if there is a significant increase" },
	{ "threshold", 0, "PCT", OPTIONS_DIFF, set_text, AT(threshold),
	  "with --check, pass increases smaller than this" },
	{ "by", 0, "KEY,...", OPTIONS_VIEW, add_keys, 0, "what makes a row; see below" },
	{ "threads", 't', NULL, OPTIONS_VIEW, add_key, KEY_THREAD, "--by thread" },
	{ "lock-addr", 'l', NULL, OPTIONS_VIEW, add_key, KEY_ADDRESS, "--by address" },
	{ "pid", 'p', "LIST", OPTIONS_TASKS, add_filter, FILTER_PID, "only these processes" },
	{ "tid", 0, "LIST", OPTIONS_TASKS, add_filter, FILTER_TID, "only these threads" },
	{ "comm", 0, "LIST", OPTIONS_TASKS, add_filter, FILTER_COMM,
	  "only threads or processes of these names or patterns" },
	{ "cgroup", 0, "LIST", OPTIONS_TASKS, add_filter, FILTER_CGROUP,
	  "only these cgroups and those below them" },
	{ "cpu", 'C', "LIST", OPTIONS_VIEW, add_filter, FILTER_CPU, "only these CPUs: 0-3,8" },
	{ "type", 'Y', "LIST", OPTIONS_VIEW, add_filter, FILTER_TYPE,
	  "only these types: spinlock, rwsem:W, anon, ..." },
	{ "lock", 'L', "LIST", OPTIONS_VIEW, add_filter, FILTER_LOCK,
	  "only these locks, by name, pattern or address" },
	{ "caller", 'S', "LIST", OPTIONS_VIEW, add_filter, FILTER_CALLER,
	  "only these callers, by name or pattern" },
	{ "only", 0, "KEY=LIST", SHOWING, add_filter, FILTER_ONLY,
	  "only these values of any key: cause=futex,poll" },
	{ "not", 0, "KEY=LIST", SHOWING, add_filter, FILTER_NOT,
	  "leave these values out: comm='kworker*'" },
	{ "where", 0, "TEST", OPTIONS_VIEW, add_filter, FILTER_WHERE,
	  "only events with such an argument: 'arg:len>100'" },
	{ "interval", 0, "TIME", OPTIONS_VIEW, set_time, AT(query.interval),
	  "make a timeline with steps of this length" },
	{ "from", 0, "TIME", SHOWING, set_time, AT(query.from), "start this long into the run" },
	{ "to", 0, "TIME", SHOWING, set_time, AT(query.to), "end this long into the run" },
	{ "sort", 'k', "COLUMN", OPTIONS_VIEW, set_text, AT(query.sort),
	  "by its title or its JSON name, largest first" },
	{ "idle", 0, NULL, OPTIONS_EXPLAIN, set_flag, AT(query.with_idle),
	  "count idle waiting as a stall too" },
	{ "top", 'E', "N", OPTIONS_EXPLAIN, set_top, 0, "stalls to show (default 10 kinds; 0: all)" },
	{ "wide", 'w', NULL, OPTIONS_EXPLAIN, set_flag, AT(query.wide), "show each step's stack" },
	{ "format", 0, "FORMAT", OPTIONS_EXPLAIN, set_format, 0, "table, json, html or trace" },
	{ "top", 'E', "N", OPTIONS_VIEW, set_top, 0, "rows to show (default 20 in tables; 0: all)" },
	{ "wide", 'w', NULL, OPTIONS_VIEW, set_flag, AT(query.wide), "show every column, and cut no name" },
	{ "own", 0, NULL, SHOWING, set_flag, AT(query.with_own),
	  "show samptrace's own threads and locks too" },
	{ "histogram", 0, NULL, OPTIONS_VIEW, set_flag, AT(query.histogram),
	  "add histograms of the top rows' times, or of --sum" },
	{ "worst", 0, "N", OPTIONS_VIEW, set_worst, 0, "list the N longest waits, sleeps or calls, with stacks" },
	{ "format", 0, "FORMAT", OPTIONS_VIEW, set_format, 0,
	  "table, json, csv, folded, pprof, html, trace or prometheus" },
	{ "json", 0, NULL, OPTIONS_JSON, set_format, 0, "write JSON" },
	{ "output", 'o', "FILE", OPTIONS_OUTPUT, set_text, AT(output), "write to this file" },
	{ "force", 'f', NULL, OPTIONS_RECORD, set_flag, AT(force), "replace the file if it exists" },
	{ "keep", 0, "TIME", OPTIONS_RECORD, set_time, AT(flight.keep),
	  "hold this much in memory; save it in -o DIR on SIGUSR1" },
	{ "trigger", 0, "LIST", OPTIONS_RECORD, add_triggers, 0,
	  "or on an event that takes so long: locks:100ms" },
	{ "keep-size", 0, "SIZE", OPTIONS_RECORD, set_kept_size, AT(flight.keep_size),
	  "the most memory for what is held (default 32M)" },
	{ "dir-size", 0, "SIZE", OPTIONS_RECORD, set_kept_size, AT(flight.directory_size),
	  "remove the oldest saved files past this (default 1G)" },
	{ "help", 'h', NULL, 0, set_flag, AT(help), "show this" },
};
/* clang-format on */

#define INFOS G_N_ELEMENTS(infos)

static bool is_in(const struct option_info *info, unsigned int groups)
{
	return !info->group || (info->group & groups);
}

static const struct option_info *info_for(int code, unsigned int groups)
{
	for (size_t i = 0; i < INFOS; i++) {
		if (code && is_in(&infos[i], groups) &&
		    (code == infos[i].letter || code == FIRST_LONG_OPTION + (int)i))
			return &infos[i];
	}
	return NULL;
}

/* --cause and --not-comm are natural guesses. */
static bool refuse_key_option(const char *name, unsigned int groups, const char *command,
			      GError **error)
{
	bool is_negated = g_str_has_prefix(name, "not-") || g_str_has_prefix(name, "no-") ||
			  g_str_has_prefix(name, "exclude-");
	const char *key = filter_find_key(is_negated ? strchr(name, '-') + 1 : name);

	return !key || !(groups & SHOWING) ||
	       fail_usage(error, "%s has no option --%s; write --%s %s=LIST", command, name,
			  is_negated ? "not" : "only", key);
}

static bool refuse_option(int code, const char *word, unsigned int groups, const char *command,
			  GError **error)
{
	const struct option_info *info = info_for(optopt, groups);
	g_autofree char *name = g_strndup(word, strcspn(word, "="));
	const char *names[INFOS], *nearest;

	if (code == ':')
		return fail_usage(error, "--%s needs a value; write --%s %s", info->name,
				  info->name, info->argument);
	if (info && optopt >= FIRST_LONG_OPTION)
		return fail_usage(error, "--%s takes no value; leave it out", info->name);
	if (optopt)
		return fail_usage(error, "%s has no option -%c; see 'samptrace-ctl %s --help'",
				  command, optopt, command);
	for (size_t i = 0; i < INFOS; i++)
		names[i] = is_in(&infos[i], groups) ? infos[i].name : NULL;
	nearest = nearest_name(name + strspn(name, "-"), names, INFOS);
	if (!refuse_key_option(name + strspn(name, "-"), groups, command, error))
		return false;
	if (nearest)
		return fail_usage(error, "%s has no option %s; did you mean --%s?", command, name,
				  nearest);
	return fail_usage(error, "%s has no option %s; see 'samptrace-ctl %s --help'", command,
			  name, command);
}

/* getopt would take "-force" for -f -o rce. Two letters may well be two options. */
static bool check_dashes(const char *word, unsigned int groups, GError **error)
{
	for (size_t i = 0; word && *word == '-' && i < INFOS; i++) {
		size_t length = strlen(infos[i].name);

		if (is_in(&infos[i], groups) && length > 2 &&
		    !strncmp(word + 1, infos[i].name, length) && strchr("=", word[1 + length]))
			return fail_usage(error, "%s has only one dash; write -%s", word, word);
	}
	return true;
}

static bool takes_list(const struct option_info *info)
{
	return info->argument && (strstr(info->argument, "LIST") || strchr(info->argument, ','));
}

const char *view_meant_by(const char *word)
{
	const char *names[MAX_VIEWS];

	for (size_t i = 0; i < view_count; i++)
		names[i] = views[i]->name;
	return nearest_name(word, names, view_count);
}

static bool is_view(const char *word)
{
	g_autofree char *plain = with_plain_spaces(word);

	return !name_distance(plain, view_meant_by(plain) ?: views[0]->name);
}

static bool has_view(const struct options *options)
{
	for (size_t i = 0; i < options->words->len; i++) {
		if (is_view(options->words->pdata[i]))
			return true;
	}
	return false;
}

/* Probes, functions and system calls may be called what a view is. */
static bool is_the_view(const struct options *options, const struct option_info *info,
			unsigned int groups, const char *word)
{
	bool has_other_names = info->apply == add_keys ||
			       (info->apply == add_filter && info->detail <= FILTER_LOCK);

	return has_other_names && (groups & OPTIONS_VIEW) && is_view(word) && !has_view(options);
}

static bool is_blank(const char *word)
{
	return !word[strspn(word, " \t\r")];
}

static bool is_like_file(const char *word)
{
	return !strcmp(word, "-") || g_file_test(word, G_FILE_TEST_EXISTS) ||
	       g_str_has_suffix(word, ".data") || g_str_has_suffix(word, ".samptrace");
}

/* "--by lock caller", "-d 10 s": a @word that is of no use by itself, but is to the option. */
static bool check_next_word(struct options *options, const struct option_info *info,
			    const char *text, const char *word, GError **error)
{
	bool is_text = info->apply == set_text || info->apply == add_input ||
		       info->apply == open_list || info->apply == add_debug_path;
	bool may_be_view = info->apply == add_filter && info->detail < FILTER_WHERE &&
			   !has_view(options) && word && view_meant_by(word);
	g_autofree char *joined = NULL;

	if (!word || *word == '-' || is_blank(word) || is_like_file(word) || is_view(word) ||
	    (is_text && info->detail != AT(query.sort)) || may_be_view)
		return true;
	joined = g_strconcat(text, takes_list(info) ? "," : " ", word, NULL);
	if (!info->apply(options, info, joined, NULL))
		return true;
	return fail_usage(
		error,
		takes_list(info) ?
			"--%s takes one word, so '%s' is left over; put commas between values: --%s %s" :
			"--%s takes one word, so '%s' is left over; put it in quotes: --%s '%s'",
		info->name, word, info->name, joined);
}

/* getopt leaves the sign in the value of -d=10. */
static const char *value_of(char **argv)
{
	const char *word = argv[optind - 1];

	optarg += optarg == word + 2 && *optarg == '=';
	return optarg;
}

/* The shell splits "--by lock, type", so a list that ends in a comma takes the next word too. */
static bool apply_option(struct options *options, const struct option_info *info,
			 unsigned int groups, char **argv, GError **error)
{
	const char *text = info->argument ? value_of(argv) : NULL;
	g_autofree char *keyed = NULL;

	if (!info->apply(options, info, text, error))
		return false;
	while (takes_list(info) && g_str_has_suffix(text, ",") && argv[optind] &&
	       *argv[optind] != '-' && !is_the_view(options, info, groups, argv[optind])) {
		text = argv[optind++];
		if (strchr(info->argument, '=')) {
			g_free(keyed);
			text = keyed =
				g_strdup_printf("%.*s=%s", (int)strcspn(optarg, "="), optarg, text);
		}
		if (!info->apply(options, info, text, error))
			return false;
	}
	/* The other commands have words of their own. */
	return !text || !(groups & OPTIONS_TASKS) ||
	       check_next_word(options, info, text, argv[optind], error);
}

static const struct format *format_of_name(const char *path)
{
	static const struct {
		const char *suffix;
		const struct format *format;
	} suffixes[] = {
		{ ".html", &html_format },     { ".htm", &html_format },
		{ ".json", &json_format },     { ".csv", &csv_format },
		{ ".folded", &folded_format }, { ".pprof", &pprof_format },
		{ ".pb.gz", &pprof_format },   { ".prom", &prometheus_format },
	};
	g_autofree char *name = g_ascii_strdown(path, -1);

	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		if (g_str_has_suffix(name, suffixes[i].suffix))
			return suffixes[i].format;
	}
	return NULL;
}

static void choose_format(struct options *options, unsigned int groups)
{
	const struct format *format = options->output ? format_of_name(options->output) : NULL;

	if (!format || options->has_format)
		return;
	if (groups & SHOWING)
		options->format = format;
	else
		complain(
			"note: %s will be a recording, whatever its name; 'report -i' makes %s of one",
			options->output, format->name);
}

/* A script from Windows has a carriage return after the last word of a line, or as that word. */
static char *without_line_end(char *word)
{
	return word && *word == '-' && !strchr(word, '=') && (word[1] == '-' || strlen(word) <= 3) ?
		       g_strchomp(word) :
		       word;
}

static void describe_for_getopt(unsigned int groups, struct option *longs, GString *letters)
{
	for (size_t i = 0; i < INFOS; i++) {
		if (!is_in(&infos[i], groups))
			continue;
		*longs++ = (struct option){ infos[i].name, !!infos[i].argument, NULL,
					    FIRST_LONG_OPTION + (int)i };
		if (infos[i].letter)
			g_string_append_printf(letters, "%c%s", infos[i].letter,
					       infos[i].argument ? ":" : "");
	}
}

bool options_parse(struct options *options, unsigned int groups, char **argv, GError **error)
{
	/* Words come back in their places, as code 1, and missing values as ':'. */
	g_autoptr(GString) letters = g_string_new("-:");
	struct option longs[INFOS + 1] = {};
	int argc = 1;

	*options = (struct options){
		.words = g_ptr_array_new(),
		.inputs = g_ptr_array_new(),
		.request.functions = g_ptr_array_new_with_free_func(g_free),
		.request.tracepoints = g_ptr_array_new_with_free_func(g_free),
		.old_files = g_ptr_array_new(),
		.new_files = g_ptr_array_new(),
		.metrics = g_ptr_array_new(),
		.flight.triggers = g_array_new(FALSE, FALSE, sizeof(struct trigger)),
		.debug_files = user_store_new(),
		.format = &text_format,
		.queue_size = DEFAULT_QUEUE,
		.query.top = TOP_NOT_GIVEN,
		.request.user_stack_size = DEFAULT_USER_STACK,
	};
	while (argv[argc] && strcmp(argv[argc], "--"))
		argc++;
	options->command = argv[argc] ? argv + argc + 1 : NULL;
	if (options->command && !(groups & OPTIONS_WATCH))
		return fail_usage(error, "%s runs no command; leave out the '--'", argv[0]);
	if (options->command && !*options->command)
		return fail_usage(error, "no command follows '--'; give one, or use -d SECS");

	describe_for_getopt(groups, longs, letters);
	optind = 0;
	while (check_dashes(without_line_end(argv[MAX(optind, 1)]), groups, error)) {
		int code = getopt_long(argc, argv, letters->str, longs, NULL);
		const struct option_info *info = info_for(code, groups);

		if (code == -1) {
			choose_format(options, groups);
			return true;
		}
		if (code == 1 && !*optarg && (groups & OPTIONS_TASKS))
			return fail_usage(error,
					  "one of the words is empty; check the shell's variables");
		if (code == 1 && *optarg && is_blank(optarg))
			continue;
		if (code != 1)
			options->open_list = NULL;
		if (code == 1)
			g_ptr_array_add(options->open_list ?: options->words, optarg);
		else if (!info)
			return refuse_option(code, argv[optind - 1], groups, argv[0], error);
		else if (!apply_option(options, info, groups, argv, error))
			return false;
		else if (info->group == OPTIONS_WATCH &&
			 (info->apply != set_slow || !options->watch_option))
			options->watch_option = info->name;
	}
	return false;
}

void options_clear(struct options *options)
{
	g_ptr_array_unref(options->words);
	g_ptr_array_unref(options->inputs);
	g_ptr_array_unref(options->request.functions);
	g_ptr_array_unref(options->request.tracepoints);
	g_ptr_array_unref(options->old_files);
	g_ptr_array_unref(options->new_files);
	g_ptr_array_unref(options->metrics);
	g_array_unref(options->flight.triggers);
	user_store_free(options->debug_files);
	filter_clear(&options->query.filter);
}

void options_print_help(unsigned int groups)
{
	for (const struct option_info *info = infos; info < infos + INFOS; info++) {
		g_autofree char *name =
			g_strdup_printf("--%s %s", info->name, info->argument ?: "");

		if (!is_in(info, groups))
			continue;
		if (info->letter)
			printf("  -%c, %-18s %s\n", info->letter, name, info->help);
		else
			printf("      %-18s %s\n", name, info->help);
	}
}

char *describe_scope(const struct options *options)
{
	return filter_scope(&options->query.filter, options->command && !options->whole_system ?
							    options->command[0] :
							    NULL);
}
