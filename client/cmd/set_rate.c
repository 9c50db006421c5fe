// SPDX-License-Identifier: GPL-2.0
#include "cmd/commands.h"
#include "cmd/holder.h"
#include "cmd/obstacles.h"
#include "cmd/targeting.h"
#include "cmd/watching.h"
#include "source/describe.h"
#include "targets/tracepoints.h"
#include "transport/module.h"
#include "util/parse.h"

#define MAX_RATE_WORDS 4 /* 1 in 2 k */

/* "-1" is a bad rate, and not an unknown option. */
static bool precheck(char **argv, GError **error)
{
	uint32_t rate;

	return !argv[1] || argv[1][0] != '-' || !g_ascii_isdigit(argv[1][1]) ||
	       parse_rate(argv[1], &rate, error);
}

/* Returns how many words the rate takes, since "1 in 128" may come without quotes; or 0. */
static size_t take_rate(const GPtrArray *words, uint32_t *rate, GError **error)
{
	const char *first = words->pdata[0];
	g_autoptr(GString) text = g_string_new(NULL);
	uint64_t probes = 0;
	size_t taken = 0;

	if (parse_name("", first, (const char *[]){ "off" }, 1, NULL) == 0)
		return 1;
	for (size_t i = 0; i < MIN(words->len, MAX_RATE_WORDS); i++) {
		g_auto(GStrv) parts = parse_list("", words->pdata[i], NULL);

		/* An empty word may be an unset variable that was meant to name the probes. */
		if (!parts)
			break;
		g_string_append_printf(text, "%s ", (const char *)words->pdata[i]);
		if (parse_rate(text->str, rate, NULL))
			taken = i + 1;
	}
	if (taken)
		return taken;
	if (parse_probes(first, &probes, NULL, NULL) || (probes && strchr(first, ':')))
		return fail_usage(
			error, "the rate comes before the probes; write 'set-rate 128 %s'", first);
	if (g_str_equal(first, "0"))
		return fail_usage(error,
				  "'0' is not a rate; give one from 1 to %d, or 'off' to stop",
				  SAMPTRACE_MAX_RATE);
	return parse_rate(first, rate, error);
}

/* The change has been made by now, so the command must not fail. */
static bool status_afterwards(struct module *module, struct module_status *status,
			      struct run *notes)
{
	g_autoptr(GError) error = NULL;

	if (!module_status(module, status, &error))
		run_warn(notes, "the rate is set, but its effect is unknown; see 'status' (%s)",
			 error->message);
	return !error;
}

static bool arm(struct module *module, uint32_t rate, struct asked_for asked,
		const struct options *options, struct run *notes, GError **error)
{
	g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(struct samptrace_target));
	struct module_status status;
	uint64_t probes;

	if (!make_targets(options, true, targets, error) || !module_status(module, &status, error))
		return false;
	probes = with_needed_probes(asked.at_all) ?:
			 armed_probes(&status)	  ?:
						    SAMPTRACE_DEFAULT_PROBES;
	/* Given no probes, the module chooses the same ones, and no other client can come between. */
	if (!avoid_obstacles(&status, &probes, asked, notes, error) ||
	    !module_set_rate(module, rate, asked.at_all ? probes : 0, options->request.functions,
			     targets, error))
		return false;
	if (status_afterwards(module, &status, notes)) {
		run_note_unseen(notes, &status, probes, false);
		run_note_waits_only(notes, &status, probes);
	}
	return true;
}

/* The armed tracepoints that match, whose module need not be there any more. */
static void find_armed(const GByteArray *records, const char *typed, GArray *targets,
		       struct run *notes)
{
	g_autofree char *pattern = g_strndup(typed, strcspn(typed, "@"));
	const struct samptrace_header *record;
	size_t offset = 0;
	bool any = false;

	while ((record = next_record(records, &offset))) {
		const struct samptrace_target_state *state = (const void *)record;
		bool is_new = true;

		if (state->flags != SAMPTRACE_TARGET_ARMED ||
		    state->target.probe != SAMPTRACE_PROBE_TRACEPOINT ||
		    !tracepoint_matches(pattern, state->target.name))
			continue;
		for (size_t i = 0; i < targets->len; i++)
			is_new &= !!strcmp(g_array_index(targets, struct samptrace_target, i).name,
					   state->target.name);
		g_array_append_vals(targets, &state->target, is_new);
		any = true;
	}
	if (!any)
		run_warn(notes, "no armed tracepoint matches %s; 'samptrace-ctl status' lists them",
			 pattern);
}

static bool disarm(struct module *module, uint64_t probes, const struct watch_request *named,
		   struct run *notes, GError **error)
{
	g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(struct samptrace_target));
	g_autoptr(GByteArray) records = g_byte_array_new();
	struct module_status status;

	if (named->tracepoints->len &&
	    !module_dump(module, SAMPTRACE_CMD_GET_TARGETS, records, error))
		return false;
	for (size_t i = 0; i < named->tracepoints->len; i++)
		find_armed(records, named->tracepoints->pdata[i], targets, notes);
	/* To the module, no name means all, and so does no probe. */
	if (named->tracepoints->len && !targets->len &&
	    !(probes &= ~BIT(SAMPTRACE_PROBE_TRACEPOINT)))
		return true;
	if (!module_set_rate(module, 0, probes, named->functions, targets, error))
		return false;
	if (!status_afterwards(module, &status, notes))
		return true;
	for (size_t i = 0; i < status.watch_count; i++) {
		g_autofree char *holder = describe_holder(&status, &status.watches[i]);

		if (held_probes(&status, &status.watches[i]) & (probes ?: ALL_PROBES))
			run_warn(notes, "%s", holder);
	}
	return true;
}

static bool run(struct options *options, GError **error)
{
	char **words = (char **)options->words->pdata;
	g_autoptr(module_t) module = NULL;
	struct asked_for asked = { 0 };
	struct run notes = { 0 };
	uint32_t rate = 0;
	int watch_only;
	size_t rate_words;
	bool ok;

	if (!options->words->len)
		return fail_usage(error,
				  "set-rate needs a rate; try 'set-rate 128' or 'set-rate off'");
	rate_words = take_rate(options->words, &rate, error);
	if (!rate_words)
		return false;
	for (size_t i = rate_words; i < options->words->len; i++) {
		if (!parse_probes(words[i], &asked.at_all, &options->request, error))
			return false;
		asked.singly |= probes_named_singly(words[i]);
	}
	watch_only = probe_with_target(asked.at_all, TARGET_ALLOCATORS);
	if (watch_only >= 0)
		return fail_usage(
			error,
			"the %s probe is for chosen processes and has no totals; use 'report %s -- CMD', or --pid with -d",
			probe_names[watch_only], probe_table[watch_only]->view->name);
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		if ((asked.at_all & BIT(id)) && probe_table[id]->only_in_watch)
			return fail_usage(
				error,
				"the %s probe has no totals; use 'report %s -d SECS', or record",
				probe_names[id], probe_table[id]->view->name);
	}
	module = module_open(error);
	ok = module && (rate ? arm(module, rate, asked, options, &notes, error) :
			       disarm(module, asked.at_all, &options->request, &notes, error));
	if (ok)
		print_warnings(&notes);
	run_clear(&notes);
	return ok;
}

static void print_probe(const struct probe *probe, const char *name)
{
	g_autofree char *label =
		g_strconcat(probe->family ?: name, takes_names(probe) ? ":NAME" : "", NULL);
	g_auto(GStrv) lines = g_strsplit(probe->help, "\n", -1);

	for (char **line = lines; *line; line++)
		printf("  %-15s %s\n", line == lines ? label : "", *line);
}

/* View by view, and a family once. */
static void print_probes(void)
{
	puts("N is from 1 to 1000000. With no PROBE: those now armed, or else lock and mmap.\n"
	     "Other probes stay as they are. 'off' keeps the totals, and leaves watches on.\n\n"
	     "Probes:");
	for (size_t i = 0; i < view_count; i++) {
		const char *family = "";

		for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
			if (probe_table[id]->view != views[i] ||
			    !g_strcmp0(probe_table[id]->family, family))
				continue;
			print_probe(probe_table[id], probe_names[id]);
			family = probe_table[id]->family ?: "";
		}
	}
	printf("  %-15s %s\n\n", "stall",
	       "switch, futex, oncpu and wait, for explain; in a watch only");
}

const struct command set_rate_command = {
	.name = "set-rate",
	.summary = "sample 1 call in N, adding to the totals, or stop",
	.usage = " N|off [PROBE...] [OPTION...]",
	.option_groups = OPTIONS_CAPTURE,
	.print_lists = print_probes,
	.help = "Examples:\n"
		"  samptrace-ctl set-rate 128\n"
		"  samptrace-ctl set-rate 1 mutex rwsem     count these exactly\n"
		"  samptrace-ctl set-rate 128 tracepoint:skb:kfree_skb --arg reason\n"
		"  samptrace-ctl set-rate off\n",
	.max_words = UINT_MAX,
	.precheck = precheck,
	.run = run,
};
