// SPDX-License-Identifier: GPL-2.0
#include "cmd/targeting.h"

#include <string.h>

#include "kernel_names/prototypes.h"
#include "targets/functions.h"
#include "targets/tracepoints.h"

static struct samptrace_target *target_at(const GArray *targets, size_t index)
{
	return &g_array_index(targets, struct samptrace_target, index);
}

static struct samptrace_target *add_target(GArray *targets, enum samptrace_probe probe,
					   const char *name, const char *module)
{
	struct samptrace_target target = { .probe = probe };

	for (size_t i = 0; i < targets->len; i++) {
		if (target_at(targets, i)->probe == probe &&
		    !strcmp(target_at(targets, i)->name, name))
			return target_at(targets, i);
	}
	g_strlcpy(target.name, name, sizeof(target.name));
	g_strlcpy(target.module, module ?: "", sizeof(target.module));
	g_array_append_val(targets, target);
	return target_at(targets, targets->len - 1);
}

static bool add_pattern(GArray *targets, const GPtrArray *all, const char *typed, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(typed, "@", 2);
	g_autoptr(GPtrArray) found = match_tracepoints(all, parts[0], error);
	uint32_t rate = 0;

	if (!found || (parts[1] && !parse_rate(parts[1], &rate, error)))
		return false;
	for (size_t i = 0; i < found->len; i++) {
		const struct tracepoint *each = found->pdata[i];
		struct samptrace_target *target =
			add_target(targets, SAMPTRACE_PROBE_TRACEPOINT, each->name, each->module);

		target->rate = rate ?: target->rate;
		if (targets->len > SAMPTRACE_MAX_TRACEPOINTS)
			return fail_usage(
				error,
				"at most %d tracepoints can be armed at once, and '%s' makes more; name fewer",
				SAMPTRACE_MAX_TRACEPOINTS, parts[0]);
	}
	return true;
}

static bool add_tracepoints(GArray *targets, const GPtrArray *patterns, GError **error)
{
	g_autofree char *events = NULL;
	g_autoptr(GPtrArray) all = NULL;

	if (!patterns->len)
		return true;
	events = tracefs_file("available_events", error);
	all = events ? read_tracepoints(events, KALLSYMS, error) : NULL;
	for (size_t i = 0; all && i < patterns->len; i++) {
		if (!add_pattern(targets, all, patterns->pdata[i], error))
			return false;
	}
	return all;
}

static bool append_argument(struct samptrace_target *target,
			    const struct samptrace_argument *argument, GError **error)
{
	unsigned int texts = argument->format == SAMPTRACE_FORMAT_TEXT;

	for (size_t i = 0; i < target->count; i++)
		texts += target->arguments[i].format == SAMPTRACE_FORMAT_TEXT;
	if (target->count == SAMPTRACE_MAX_ARGUMENTS || texts > SAMPTRACE_MAX_TEXTS)
		return fail_usage(
			error,
			"%s can have %d arguments captured, of which %d are strings; name fewer",
			target->name, SAMPTRACE_MAX_ARGUMENTS, SAMPTRACE_MAX_TEXTS);
	target->arguments[target->count++] = *argument;
	return true;
}

static bool refuse_as_no_number(enum key key, GError **error)
{
	return fail_usage(error, "%s is no number, so it cannot be added up or ranked; use --by %s",
			  key_kinds[key].name, key_kinds[key].name);
}

/* Of several targets, those that lack the argument go without. */
static bool capture(GArray *targets, struct btf_index *btf, const struct query *query, enum key key,
		    uint16_t flags, GError **error)
{
	g_autoptr(GError) first_refusal = NULL;
	bool any = false;

	for (size_t i = 0; i < targets->len; i++) {
		struct samptrace_argument argument;

		if (!resolve_argument(btf, target_at(targets, i), key_kinds[key].argument,
				      &argument, first_refusal ? NULL : &first_refusal))
			continue;
		if ((query_numbers(query) & BIT(key)) && argument.format > SAMPTRACE_FORMAT_ENUM)
			return refuse_as_no_number(key, error);
		argument.flags |= flags;
		if (!append_argument(target_at(targets, i), &argument, error))
			return false;
		any = true;
	}
	if (!any)
		g_propagate_error(error, g_steal_pointer(&first_refusal));
	return any;
}

/* A report may ask for a sum later, whose interval is narrow only if large values were watched for. */
static void choose_summed(struct samptrace_target *target)
{
	for (size_t i = 0; i < target->count; i++) {
		struct samptrace_argument *argument = &target->arguments[i];

		if (argument->format == SAMPTRACE_FORMAT_NUMBER && !argument->steps) {
			argument->flags |= SAMPTRACE_ARGUMENT_SUMMED;
			return;
		}
	}
}

static bool describe_all(GArray *targets, struct btf_index *btf, const struct query *query,
			 bool for_totals, GError **error)
{
	for (enum key key = KEY_ARGUMENT; key < KEYS; key++) {
		uint16_t flags = key == query->sum ? SAMPTRACE_ARGUMENT_SUMMED : 0;

		if (!for_totals || (query->captured & BIT(key)))
			flags |= SAMPTRACE_ARGUMENT_KEY;
		if ((query_arguments(query) & BIT(key)) &&
		    !capture(targets, btf, query, key, flags, error))
			return false;
	}
	for (size_t i = 0; i < targets->len; i++) {
		struct samptrace_target *target = target_at(targets, i);

		if (query->captured && !query->sum)
			choose_summed(target);
		if (query->latency && target->probe == SAMPTRACE_PROBE_FUNC)
			target->timing = timing_of(btf, target);
	}
	return true;
}

bool make_targets(const struct options *options, bool for_totals, GArray *targets, GError **error)
{
	g_autoptr(GPtrArray) modules = g_ptr_array_new_with_free_func(g_free);
	const GPtrArray *functions = options->request.functions;
	const struct query *query = &options->query;
	struct run unheeded = { 0 };
	struct btf_index *btf;
	bool ok;

	if (query->latency && !functions->len)
		return fail_usage(error,
				  "--latency times functions, and none is named; add %sfunc:NAME",
				  for_totals ? "" : "--probe ");
	if (!add_tracepoints(targets, options->request.tracepoints, error) ||
	    !find_functions(functions, KALLSYMS, modules, error))
		return false;
	for (size_t i = 0; (query_arguments(query) || query->latency) && i < functions->len; i++)
		add_target(targets, SAMPTRACE_PROBE_FUNC, functions->pdata[i], modules->pdata[i]);
	if (query_arguments(query) && !targets->len)
		return fail_usage(
			error,
			"only tracepoints and functions have arguments; add %stracepoint:SUBSYS:NAME or func:NAME%s",
			for_totals ? "" : "--probe ",
			for_totals ? "" : ", or filter keys with --only");
	btf = btf_index_new("", &unheeded);
	ok = describe_all(targets, btf, query, for_totals, error);
	btf_index_free(btf);
	run_clear(&unheeded);
	return ok;
}

static char *list_captured(const struct run *run, uint64_t probes)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	const struct run_target *target;

	for_each_run_target(target, run, probes, NULL) {
		for (size_t i = 0; i < target->count; i++) {
			if (!g_ptr_array_find(names, target->arguments[i].name, NULL))
				g_ptr_array_add(names, (void *)target->arguments[i].name);
		}
	}
	g_ptr_array_add(names, NULL);
	return g_strjoinv(", ", (char **)names->pdata);
}

static bool check_argument(const struct query *query, const struct run *run, uint64_t probes,
			   enum key key, const char *source, GError **error)
{
	uint64_t needs_values = key_set(&query->by) | filter_arguments(&query->filter);
	const char *name = key_kinds[key].argument;
	g_autofree char *captured = NULL;
	const struct run_target *target;
	bool only_summed = false;

	for_each_run_target(target, run, probes, NULL) {
		const struct run_argument *argument = run_target_argument(target, name);

		if (argument && (query_numbers(query) & BIT(key)) && !argument->is_number)
			return refuse_as_no_number(key, error);
		if (argument && (argument->is_key || !(needs_values & BIT(key))))
			return true;
		only_summed |= !!argument;
	}
	captured = list_captured(run, probes);
	if (!only_summed && (filter_arguments(&query->filter) & BIT(key)) && filter_find_key(name))
		return fail(
			error,
			"--where is for arguments, and %s is not in %s; for the key, write --only %s=LIST or --not %s=LIST",
			key_kinds[key].name, source, name, name);
	if (only_summed)
		return fail(error, "%s is only added up in %s; give set-rate --arg %s too",
			    key_kinds[key].name, source, name);
	return fail(error, "%s is not in %s%s%s%s; give %s --arg %s", key_kinds[key].name, source,
		    *captured ? " (there are " : "", captured, *captured ? ")" : "",
		    query->from_totals ? "set-rate" : "record", name);
}

bool check_captured(const struct query *query, const struct run *run, uint64_t probes,
		    const char *source, GError **error)
{
	const struct run_target *target;

	for (enum key key = KEY_ARGUMENT; key < KEYS; key++) {
		if ((query_arguments(query) & BIT(key)) &&
		    !check_argument(query, run, probes, key, source, error))
			return false;
	}
	for_each_run_target(target, run, probes, NULL) {
		if (target->timed)
			return true;
	}
	return !query->latency || fail(error, "no call is timed in %s; give %s --latency", source,
				       query->from_totals ? "set-rate" : "record");
}
