// SPDX-License-Identifier: GPL-2.0
/* What is said of a filter that matches nothing. */
#include <string.h>

#include "analysis/filter.h"
#include "util/proc.h"

void filter_meet_running_tasks(struct filter *filter)
{
	g_autoptr(GArray) pids = filter->given & BIT(FILTER_COMM) ? list_pids("/proc") : NULL;

	for (size_t i = 0; pids && i < pids->len; i++) {
		g_autofree char *path =
			g_strdup_printf("/proc/%u/comm", g_array_index(pids, uint32_t, i));
		g_autofree char *comm = NULL;

		if (g_file_get_contents(path, &comm, NULL, NULL))
			filter_matches_task(filter, task_id(&(struct task){
							    .comm = string_id(g_strchomp(comm)) }));
	}
}

static void warn_of_value(const struct criterion *criterion, const struct value *value,
			  struct run *run)
{
	g_autofree char *option = filter_option_of(criterion), *nearest = NULL, *cure = NULL;
	g_autoptr(GPtrArray) names = criterion_names_seen(criterion);

	if (!value->exists && !value->is_number && !value->address)
		nearest = list_nearest(value->pattern.text, names);
	if (nearest)
		cure = g_strconcat(NEAREST, nearest, NULL);
	else if (value->exists)
		cure = g_strdup("there is such a task, so try more time or other probes");
	else
		cure = g_strdup_printf(
			"without it, --by %s shows what there is",
			key_kinds[value->address ? KEY_ADDRESS : criterion->subject.key].name);
	run_warn(run, "%s%c'%s' matches no event; %s", option, strchr(option, ' ') ? '=' : ' ',
		 value->pattern.text, cure);
}

/* Returns whether there is such a value. With a @run, it warns of each. */
static bool find_unmatched(const struct filter *filter, bool negated, struct run *run)
{
	const struct condition *condition;
	const struct criterion *criterion;
	bool any = false;

	for (EACH_PART(criterion, filter)) {
		for (EACH_VALUE(value, criterion)) {
			if (value->matched || criterion->is_negated != negated)
				continue;
			any = true;
			if (run)
				warn_of_value(criterion, value, run);
		}
	}
	for (EACH_PART(condition, filter)) {
		for (size_t i = 0; condition->values[i]; i++) {
			if (condition->matched[i] || condition_is_negated(condition) != negated)
				continue;
			any = true;
			if (run)
				condition_warn(condition, i, run);
		}
	}
	return any;
}

bool filter_has_unmatched(const struct filter *filter)
{
	return find_unmatched(filter, false, NULL) || filter_passes_nothing(filter);
}

void filter_warn_of_unmatched(const struct filter *filter, struct run *run)
{
	if (!find_unmatched(filter, false, run) && filter_passes_nothing(filter))
		run_warn(run, "the filters together leave no event; drop one, or widen it");
	find_unmatched(filter, true, run);
}
