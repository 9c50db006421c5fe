// SPDX-License-Identifier: GPL-2.0
#include "model/run.h"

#include <inttypes.h>
#include <string.h>

#include "util/clock.h"

#define PROBE_NAME(number, name) #name,
const char *const probe_names[] = { SAMPTRACE_EACH_PROBE(PROBE_NAME) };

char *list_probes(uint64_t probes)
{
	GString *list = g_string_new(NULL);

	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		if (probes & BIT(id))
			g_string_append_printf(list, "%s%s", list->len ? ", " : "",
					       probe_names[id]);
	}
	return g_string_free(list, FALSE);
}

void run_warn(struct run *run, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);

	if (!run->warnings)
		run->warnings = g_ptr_array_new_with_free_func(g_free);
	if (g_ptr_array_find_with_equal_func(run->warnings, text, g_str_equal, NULL))
		g_free(text);
	else
		g_ptr_array_add(run->warnings, text);
}

void run_add_late_frame(struct run *run, uint32_t frame)
{
	if (!run->late_frames)
		run->late_frames = g_array_new(FALSE, FALSE, sizeof(frame));
	g_array_append_val(run->late_frames, frame);
}

void run_add_target(struct run *run, const struct run_target *target)
{
	if (!run->targets)
		run->targets = g_array_new(FALSE, FALSE, sizeof(*target));
	g_array_append_vals(run->targets, target, 1);
}

const struct run_target *run_next_target(const struct run *run, const struct run_target *target,
					 uint64_t probes, const char *name)
{
	const struct run_target *all = run->targets ? (const void *)run->targets->data : NULL;

	for (size_t i = target ? target - all + 1 : 0; all && i < run->targets->len; i++) {
		if ((probes & BIT(all[i].probe)) && (!name || !strcmp(all[i].name, name)))
			return &all[i];
	}
	return NULL;
}

const struct run_argument *run_target_argument(const struct run_target *target, const char *name)
{
	for (size_t i = 0; name && i < target->count; i++) {
		if (!strcmp(target->arguments[i].name, name))
			return &target->arguments[i];
	}
	return NULL;
}

uint32_t run_target_rate(const struct run *run, const struct run_target *target)
{
	return target->max_rate ?: MAX(run->probes[target->probe].max_rate, 1);
}

uint32_t run_max_rate(const struct run *run, uint64_t probes, const char *name)
{
	const struct run_target *target;
	uint64_t own_rates = 0;
	uint32_t rate = 1;

	for_each_run_target(target, run, probes, name) {
		own_rates |= target->max_rate ? BIT(target->probe) : 0;
		rate = MAX(rate, target->max_rate);
	}
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		if (probes & ~own_rates & BIT(id))
			rate = MAX(rate, run->probes[id].max_rate);
	}
	return rate;
}

void run_warn_of_losses(struct run *run)
{
	if (run->dropped)
		run_warn(
			run,
			"%" PRIu64 " of %" PRIu64
			" records were dropped, so counts are too low and still-mapped bytes unsure; give a larger --rate or --buffer",
			run->dropped, run->produced);
	if (run->missed)
		run_warn(
			run,
			"the module could not take %" PRIu64
			" events, so counts may be low by as many; 'samptrace-ctl status' shows which probes",
			run->missed);
}

void run_warn_of_machines(struct run *run, uint64_t probes)
{
	if (!run->architecture)
		return;
	if (strchr(run->architecture, ',') &&
	    (probes & ~(BIT(SAMPTRACE_PROBE_MMAP) | BIT(SAMPTRACE_PROBE_MALLOC))))
		run_warn(
			run,
			"the recordings are from different architectures (%s), so the same work can have other system calls and kernel stacks",
			run->architecture);
	if (!run->page_size && (probes & BIT(SAMPTRACE_PROBE_MMAP)))
		run_warn(
			run,
			"the recordings have different page sizes, so the same mmap calls can map other numbers of bytes");
}

char *run_note(const struct run *run)
{
	g_autofree char *probes = list_probes(run->waits_only);

	if (!*probes)
		return NULL;
	return g_strdup_printf(
		"%s: waits are counted and timed, but acquisitions and holds are unknown%s%s",
		probes, run->waits_only_reason ? ", as " : "", run->waits_only_reason ?: "");
}

void run_probe_add(struct run_probe *probe, uint32_t min_rate, uint32_t max_rate)
{
	if (max_rate && (!probe->max_rate || min_rate < probe->min_rate))
		probe->min_rate = min_rate;
	probe->max_rate = MAX(probe->max_rate, max_rate);
}

uint64_t run_probes(const struct run *run)
{
	uint64_t probes = 0;

	for (size_t id = 0; id < SAMPTRACE_PROBES; id++)
		probes |= run->probes[id].max_rate ? BIT(id) : 0;
	return probes;
}

/* Keeps a list of the distinct values. */
static void add_text(char **list, const char *text)
{
	g_autofree char *old = *list;
	g_autofree char *padded = g_strconcat(", ", old ?: "", ", ", NULL);
	g_autofree char *item = g_strconcat(", ", text ?: "", ", ", NULL);

	if (!text || strstr(padded, item))
		*list = g_strdup(old);
	else
		*list = old ? g_strconcat(old, ", ", text, NULL) : g_strdup(text);
}

void run_add_scope(struct run *run, const char *scope)
{
	add_text(&run->scope, scope);
}

void run_add_waits_only(struct run *run, uint64_t probes, const char *reason)
{
	run->waits_only |= probes;
	add_text(&run->waits_only_reason, reason);
}

void run_add_unsampled(struct run *run, uint64_t probes, const char *reason)
{
	const struct run_probe *wait = &run->probes[SAMPTRACE_PROBE_WAIT];

	if (!probes || !wait->max_rate)
		return;
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		if (probes & BIT(id))
			run_probe_add(&run->probes[id], wait->min_rate, wait->max_rate);
	}
	run_add_waits_only(run, probes, reason);
}

void run_set_start(struct run *run, int64_t ns_since_1970)
{
	run->started_ns = ns_since_1970;
	run->started = ns_since_1970 / (int64_t)NS_PER_SECOND;
}

/* A recording may claim any time at all. */
static int64_t time_after(int64_t start, uint64_t ns)
{
	int64_t sum;

	return start <= 0 || __builtin_add_overflow(start, ns, &sum) ? 0 : sum;
}

int64_t run_start_time(const struct run *run)
{
	int64_t start = run->started_ns;

	if (!start && __builtin_mul_overflow(run->started, NS_PER_SECOND, &start))
		return 0;
	return MAX(start, 0);
}

int64_t run_end_time(const struct run *run)
{
	int64_t end = 0;

	if (!run->periods || !run->periods->len)
		return time_after(run_start_time(run), run->duration);
	for (size_t i = 0; i < run->periods->len; i++) {
		const struct run_period *period =
			&g_array_index(run->periods, struct run_period, i);

		end = MAX(end, time_after(period->start, period->duration));
	}
	return end;
}

void run_slice(struct run *run, uint64_t from, uint64_t to)
{
	g_autoptr(GArray) whole = NULL;
	bool is_exact = run->started_ns;
	int64_t start = 0;

	if ((!from && !to) || !run->periods)
		return;
	whole = g_steal_pointer(&run->periods);
	run->periods = g_array_new(FALSE, FALSE, sizeof(struct run_period));
	run->slice = (struct run_slice){ true, whole->len > 1, .whole_duration = run->duration };
	run->duration = 0;
	for (size_t i = 0; i < whole->len; i++) {
		struct run_period period = g_array_index(whole, struct run_period, i);
		uint64_t end = MIN(to ?: UINT64_MAX, period.duration);

		run->slice.to = MAX(run->slice.to, end);
		if (end <= from)
			continue;
		period = (struct run_period){ time_after(period.start, from), end - from };
		g_array_append_val(run->periods, period);
		run->duration += period.duration;
		start = start ? MIN(start, period.start) : period.start;
	}
	run->slice.from = MIN(from, run->slice.to);
	run_set_start(run, start);
	run->started_ns = is_exact ? start : 0;
	/* Nothing says how it was spread over the run. */
	run->has_usage &= run->duration == run->slice.whole_duration;
}

static void add_times(struct run *total, const struct run *run, bool first)
{
	struct run_period own = { run_start_time(run), run->duration };

	total->started = first ? run->started : MIN(total->started, run->started);
	total->started_ns = first ? run->started_ns : MIN(total->started_ns, run->started_ns);
	total->duration += run->duration;
	total->has_gaps |= run->has_gaps;
	if (!total->periods)
		total->periods = g_array_new(FALSE, FALSE, sizeof(own));
	if (run->periods)
		g_array_append_vals(total->periods, run->periods->data, run->periods->len);
	else
		g_array_append_val(total->periods, own);
}

/* A command's CPU time and a machine's make no sum. */
static void add_usage(struct run *total, const struct run *run, bool first)
{
	total->has_usage = run->has_usage &&
			   (first || (total->has_usage &&
				      total->cpu_time_is_commands == run->cpu_time_is_commands));
	total->cpu_time_is_commands = total->has_usage && run->cpu_time_is_commands;
	total->tasks_started = total->has_usage ? total->tasks_started + run->tasks_started : 0;
	total->cpu_time = total->has_usage ? total->cpu_time + run->cpu_time : 0;
}

void run_add(struct run *total, const struct run *run)
{
	g_autofree char *hosts = g_strdup(total->host);
	bool first = !total->cpus;

	add_text(&total->host, run->host);
	add_text(&total->kernel, run->kernel);
	add_text(&total->architecture, run->architecture);
	add_text(&total->release, run->release);
	add_text(&total->scope, run->scope);
	add_text(&total->trigger, run->trigger);
	total->trigger_time = first ? run->trigger_time : 0;
	add_times(total, run, first);
	add_usage(total, run, first);
	total->command_hash =
		first || total->command_hash == run->command_hash ? run->command_hash : 0;
	total->sample_stacks = run->sample_stacks && (first || total->sample_stacks);
	total->slow_maps = run->slow_maps && (first || total->slow_maps);
	total->page_size = first || total->page_size == run->page_size ? run->page_size : 0;
	run_add_waits_only(total, run->waits_only, run->waits_only_reason);
	if (first || g_strcmp0(hosts, total->host))
		total->cpus += run->cpus;
	total->produced += run->produced;
	total->records += run->records;
	total->dropped += run->dropped;
	total->missed += run->missed;
	total->unseen |= run->unseen;
	total->cut_short |= run->cut_short;
	total->stacks_shed |= run->stacks_shed;
	total->command_failed |= run->command_failed;
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++)
		run_probe_add(&total->probes[id], run->probes[id].min_rate,
			      run->probes[id].max_rate);
	for (size_t i = 0; run->targets && i < run->targets->len; i++)
		run_add_target(total, &g_array_index(run->targets, struct run_target, i));
	for (size_t i = 0; run->warnings && i < run->warnings->len; i++)
		run_warn(total, "%s", (const char *)run->warnings->pdata[i]);
}

void run_clear(struct run *run)
{
	g_free(run->host);
	g_free(run->kernel);
	g_free(run->architecture);
	g_free(run->waits_only_reason);
	g_free(run->release);
	g_free(run->scope);
	g_free(run->trigger);
	if (run->warnings)
		g_ptr_array_unref(run->warnings);
	if (run->targets)
		g_array_unref(run->targets);
	if (run->late_frames)
		g_array_unref(run->late_frames);
	if (run->periods)
		g_array_unref(run->periods);
	*run = (struct run){ 0 };
}
