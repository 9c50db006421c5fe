// SPDX-License-Identifier: GPL-2.0
#include "cmd/commands.h"
#include "model/vocabulary.h"
#include "symbols/functions.h"
#include "transport/module.h"
#include "util/parse.h"

/* "-1" is a bad rate, and not an unknown option. */
static bool precheck(char **argv, GError **error)
{
	uint32_t rate;

	return !argv[1] || argv[1][0] != '-' || !g_ascii_isdigit(argv[1][1]) ||
	       parse_rate(argv[1], &rate, error);
}

static bool run(struct options *options, GError **error)
{
	char **words = (char **)options->words->pdata;
	g_autoptr(module_t) module = NULL;
	uint32_t rate = 0, probes = 0;

	if (!options->words->len)
		return fail_usage(error,
				  "set-rate needs a rate; try 'set-rate 128' or 'set-rate off'");
	if (g_ascii_strcasecmp(words[0], "off") && !parse_rate(words[0], &rate, error))
		return false;
	for (size_t i = 1; i < options->words->len; i++) {
		if (!parse_probes_and_functions(words[i], &probes, options->functions, error))
			return false;
	}
	if (probes & BIT(SAMPTRACE_PROBE_MALLOC))
		return fail_usage(
			error,
			"the malloc probe is for chosen processes and has no totals; use 'report malloc -- CMD', or --pid with -d");
	module = module_open(error);
	return module && (!rate || check_functions(options->functions, KALLSYMS, error)) &&
	       module_set_rate(module, rate, rate ? with_needed_probes(probes) : probes,
			       options->functions, error);
}

const struct command set_rate_command = {
	.name = "set-rate",
	.summary = "sample 1 call in N, adding to the totals, or stop",
	.usage = " N|off [PROBE...]",
	.help = "N is from 1 to 1000000. With no PROBE: those now armed, or else lock and mmap.\n"
		"Other probes stay as they are. 'off' keeps the totals.\n\n"
		"Probes:\n"
		"  lock      acquisitions and waits: all of spinlock, rwlock, mutex and rwsem\n"
		"  hold      hold times and holders; on its own, it arms lock too\n"
		"  mmap      mmap, munmap, mremap and brk\n"
		"  malloc    allocator calls of chosen processes, in a watch only. Every call\n"
		"            traps, at " MALLOC_COST ".\n"
		"  switch    context switches, their causes, and time off the CPU\n"
		"  syscall   system calls and their latency\n"
		"  func:NAME calls of a kernel function, or func:MODULE:NAME; they share one rate\n\n"
		"Examples:\n"
		"  samptrace-ctl set-rate 128\n"
		"  samptrace-ctl set-rate 1 mutex rwsem     count these exactly\n"
		"  samptrace-ctl set-rate off\n",
	.max_words = UINT_MAX,
	.precheck = precheck,
	.run = run,
};
