// SPDX-License-Identifier: GPL-2.0
#include "analysis/report.h"

#include "analysis/lists.h"
#include "analysis/tabulate.h"
#include "model/names.h"
#include "util/parse.h"

/* It offers only views that have all that is asked for, or each might send people to the other. */
static bool refuse_in_view(const struct view *view, const struct query *query, uint64_t keys,
			   const char *option, GError **error)
{
	g_autoptr(GString) others = g_string_new(NULL);

	/* Stalls and traces have no rows, whichever view is named. */
	if (!view->columns)
		return fail_usage(error, "%s means nothing to the %s; leave it out", option,
				  view->name);
	keys |= key_set(&query->by) | filter_keys(&query->filter) | query_arguments(query);
	for (size_t i = 0; i < view_count; i++) {
		if (views[i] != view && !(keys & ~views[i]->keys))
			g_string_append_printf(others, "%s%s",
					       others->len ? ", " :
							     ", or name a view that has it: ",
					       views[i]->name);
	}
	return fail_usage(error, "%s means nothing to the %s view; leave it out%s", option,
			  view->name, others->str);
}

/* A watch makes no counters. */
static const char *cure_for_totals(const struct query *query)
{
	return query->grouping == GROUP_NAMES ?
		       "read a recording with -i, or use --format json" :
		       "watch with -d SECS or -- CMD, or read a recording with -i";
}

static bool check_key(const struct view *view, const struct query *query, enum key key,
		      const char *option, GError **error)
{
	if (!(view->keys & BIT(key)))
		return refuse_in_view(view, query, BIT(key), option, error);
	if (query->from_totals && !((key_set(&view->total_keys) | ARGUMENT_KEYS) & BIT(key)))
		return fail_usage(error, "the totals of %s cannot answer %s; %s", view->name,
				  option, cure_for_totals(query));
	return true;
}

static bool check_sort(const struct view *view, const char *name, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autofree char *what = g_strconcat(view->name, " column", NULL);

	if (!name || view_find_column(view, name))
		return true;
	for (const struct view_column *column = view->columns; column->cell; column++)
		g_ptr_array_add(names, (void *)column->column.name);
	return parse_name(what, name, (const char *const *)names->pdata, names->len, error) >= 0;
}

static bool lists_types(const struct view *view)
{
	for (size_t i = 0; i < MAX_EVENT_KINDS; i++) {
		if (event_kinds[i].type_filter && (event_kinds[i].probes & view->probes))
			return true;
	}
	return false;
}

/* A type of lock may be called what another view calls one of its own. */
static bool may_have_type(const struct view *view, const struct value *value)
{
	for (size_t i = 0; i < MAX_EVENT_KINDS; i++) {
		if ((event_kinds[i].probes & view->probes) &&
		    is_subtype_of(&event_kinds[i], value->pattern.text))
			return true;
	}
	return strchr(value->pattern.text, '*') || !!value->subtypes == lists_types(view);
}

/* Several views have types, and one that lists its own has no others. */
static bool check_types(const struct view *view, const struct query *query,
			const struct criterion *criterion, const char *option, GError **error)
{
	const char *stranger = NULL;

	for (EACH_VALUE(value, criterion)) {
		if (may_have_type(view, value))
			return true;
		stranger = value->subtypes ? stranger : value->pattern.text;
	}
	return stranger ? refuse_type(stranger, error) :
			  refuse_in_view(view, query, BIT(KEY_ADDRESS), option, error);
}

/* --where takes the name of a key for that of an argument, as the prefix is optional there. */
static bool check_condition(const struct view *view, const struct query *query,
			    const struct condition *condition, GError **error)
{
	const char *key = filter_find_key(key_kinds[condition->key].argument);

	if (key && !view->target_key && !names_argument(condition->text))
		return fail_usage(
			error,
			"--where is for the arguments of tracepoints and functions; for a key, write --%s %s=%s",
			condition_is_negated(condition) ? "not" : "only", key,
			condition->values[0]);
	return check_key(view, query, KEY_ARGUMENT, "--where", error);
}

static bool can_filter(const struct view *view, const struct query *query, GError **error)
{
	const struct condition *condition;
	const struct criterion *criterion;

	for (EACH_PART(criterion, &query->filter)) {
		g_autofree char *option = filter_option_of(criterion);
		enum key key = criterion->subject.key;

		if ((key == KEY_TYPE && (view->keys & BIT(key)) &&
		     !check_types(view, query, criterion, option, error)) ||
		    !check_key(view, query, key, option, error))
			return false;
	}
	for (EACH_PART(condition, &query->filter)) {
		if (!check_condition(view, query, condition, error))
			return false;
	}
	return true;
}

static bool can_group_and_filter(const struct view *view, const struct query *query, GError **error)
{
	if (query->from_totals && !view->total_keys.count)
		return fail_usage(error, "the %s view has no totals; %s", view->name,
				  cure_for_totals(query));
	for (size_t i = 0; i < query->by.count; i++) {
		g_autofree char *option =
			g_strconcat("--by ", key_kinds[query->by.keys[i]].name, NULL);

		if (!check_key(view, query, query->by.keys[i], option, error))
			return false;
	}
	if (!can_filter(view, query, error))
		return false;
	if ((query->sum || query->captured) &&
	    !check_key(view, query, KEY_ARGUMENT, query->sum ? "--sum" : "--arg", error))
		return false;
	return !(query->interval || query->from || query->to) ||
	       check_key(view, query, KEY_TIME, "--interval, --from or --to", error);
}

void report_add_view(struct report *report, const struct view *view)
{
	struct aggregate *aggregate = &report->aggregates[report->count++];

	aggregate_init(aggregate, view, report->query);
	aggregate->source = &report->source;
	/* Not every event has these, so a view counts differently by them; for a filter too. */
	aggregate->keys |= filter_keys(&report->query->filter) & view->keys &
			   (BIT(KEY_STACK) | view->costly.keys);
}

bool report_init(struct report *report, const struct view *view, uint64_t probes,
		 struct query *query, GError **error)
{
	g_autoptr(GError) first_refusal = NULL, sort_refusal = NULL;
	bool sortable = false;

	*report = (struct report){ .query = query };
	report->document.tables = g_ptr_array_new_with_free_func(table_free);
	for (size_t i = 0; i < (view ? 1 : view_count); i++) {
		const struct view *each = view ?: views[i];

		if (!view && (!(each->probes & probes) || each->only_when_named))
			continue;
		if (!can_group_and_filter(each, query, first_refusal ? NULL : &first_refusal))
			continue;
		sortable |= check_sort(each, query->sort, sort_refusal ? NULL : &sort_refusal);
		report_add_view(report, each);
	}
	if (!sortable)
		g_propagate_error(error,
				  g_error_copy(report->count ? sort_refusal : first_refusal));
	return sortable;
}

static void clear_view(struct aggregate *aggregate)
{
	g_clear_pointer(&aggregate->lists, lists_free);
	aggregate_clear(aggregate);
}

void report_clear(struct report *report)
{
	for (size_t i = 0; i < report->count; i++)
		clear_view(&report->aggregates[i]);
	g_clear_pointer(&report->document.tables, g_ptr_array_unref);
	run_clear(&report->document.run);
	run_clear(&report->source);
}

void report_add_companion(struct report *report, struct report *companion)
{
	for (size_t i = 0; i < companion->count; i++)
		companion->aggregates[i].source = &report->source;
	companion->is_companion = true;
	companion->companion = report->companion;
	report->companion = companion;
}

void report_keep_view(struct report *report, const struct view *view)
{
	size_t kept = 0;

	for (size_t i = 0; i < report->count; i++) {
		if (report->aggregates[i].view == view)
			report->aggregates[kept++] = report->aggregates[i];
		else
			clear_view(&report->aggregates[i]);
	}
	report->count = kept;
}

uint64_t report_probes(const struct report *report)
{
	uint64_t probes = 0;

	for (size_t i = 0; i < report->count; i++)
		probes |= report->aggregates[i].view->probes;
	return probes;
}

uint64_t report_borrowed_probes(const struct report *report)
{
	uint64_t probes = 0;

	for (size_t i = 0; i < report->count; i++)
		probes |= report->aggregates[i].view->borrows;
	return probes;
}

bool report_has_key(const struct report *report, enum key key)
{
	for (size_t i = 0; i < report->count; i++) {
		if (report->aggregates[i].keys & BIT(key))
			return true;
	}
	return false;
}

bool report_uses_cgroups(const struct report *report)
{
	for (; report; report = report->companion) {
		if (report->count && aggregate_uses_cgroups(&report->aggregates[0]))
			return true;
	}
	return false;
}

/* A source fills in its run before its first event. */
static bool is_for(struct aggregate *aggregate, uint64_t probes)
{
	const struct view *view = aggregate->view;

	if (!((view->probes | view->borrows | view->also_takes) & probes))
		return false;
	if (!aggregate->context.host)
		aggregate->context.host = string_id(aggregate->source->host ?: "");
	filter_set_context(&aggregate->query->filter, &aggregate->context);
	return true;
}

void report_take(void *context, const struct event *event)
{
	uint64_t probes = event_kinds[event->kind].probes;
	struct report *report = context;

	for (size_t i = 0; i < report->count; i++) {
		if (is_for(&report->aggregates[i], probes))
			report->aggregates[i].view->take(&report->aggregates[i], event);
	}
	if (report->companion)
		report_take(report->companion, event);
}

/* Returns whether the row is for @aggregate, since one that the module has split is there twice. */
static bool check_split(struct aggregate *aggregate, const struct event *keys,
			const struct samptrace_header *total, bool *is_overflow)
{
	bool is_alone = total->flags & SAMPTRACE_RECORD_CGROUP_ONLY;

	*is_overflow = keys->flags & EVENT_OVERFLOW;
	if (!aggregate_uses_cgroups(aggregate))
		return !is_alone;
	if (!is_alone)
		return total->cgroup;
	*is_overflow = !total->cgroup || aggregate_looks_into_cgroups(aggregate);
	if (!total->cgroup)
		run_warn(
			aggregate->source,
			"the totals have no room for some cgroups, whose rows may lack what went to " OVERFLOW_NAME
			"; 'samptrace-ctl reset' makes room");
	else if (*is_overflow && filter_matches_cgroup(&aggregate->query->filter, keys->task))
		run_warn(
			aggregate->source,
			"the totals have no room for all the rows of some cgroups, and other rows may lack what went to " OVERFLOW_NAME
			"; --by cgroup alone is whole, and -d SECS has no such limit");
	return true;
}

static void warn_of_unfiltered(struct aggregate *aggregate)
{
	if (filter_keys(&aggregate->query->filter) &
	    ~(BIT(KEY_CPU) | BIT(KEY_HOST) | BIT(KEY_CGROUP)))
		run_warn(
			aggregate->source,
			"the totals had no room for some names, and a filter cannot tell what went to " OVERFLOW_NAME
			"; 'samptrace-ctl reset' makes room, and -d SECS has no such limit");
}

void report_take_total(void *context, const struct event *keys,
		       const struct samptrace_header *total)
{
	uint64_t probes = event_kinds[keys->kind].probes;
	struct report *report = context;

	for (size_t i = 0; i < report->count; i++) {
		struct aggregate *aggregate = &report->aggregates[i];
		struct tally *tally;
		bool is_overflow;

		if (!is_for(aggregate, probes) ||
		    !check_split(aggregate, keys, total, &is_overflow))
			continue;
		if (keys->flags & EVENT_OVERFLOW)
			warn_of_unfiltered(aggregate);
		tally = aggregate_row(aggregate, keys);
		if (tally) {
			/* The totals are one source, so this holds for every row. */
			tally->waits_only = aggregate->source->waits_only;
			aggregate->view->add_total(tally, total);
			if (!aggregate->view->probes_of)
				tally->probes |= probes;
			tally->overflow |= is_overflow;
		}
		if (aggregate->view->add_arguments)
			aggregate->view->add_arguments(aggregate, tally, keys, total);
	}
	if (report->companion)
		report_take_total(report->companion, keys, total);
}

static void end_source(struct report *report, const struct run *source)
{
	for (size_t i = 0; i < report->count; i++) {
		filter_set_context(&report->query->filter, &report->aggregates[i].context);
		if (report->aggregates[i].view->end_source)
			report->aggregates[i].view->end_source(&report->aggregates[i]);
		report->aggregates[i].context.host = 0;
	}
	run_add(&report->document.run, source);
}

void report_end_source(struct report *report)
{
	for (struct report *each = report; each; each = each->companion)
		end_source(each, &report->source);
	run_clear(&report->source);
}

static void add_tables(struct report *report, struct aggregate *aggregate)
{
	const struct query *query = report->query;
	const struct run *run = &report->document.run;

	/* A run may go on long after its last event. */
	if (query->grouping == GROUP_TIME && !query->several_runs)
		aggregate_reach(aggregate, MIN(query->to ?: UINT64_MAX, run->duration));
	if (aggregate->view->columns)
		tabulate(aggregate, run, report->document.tables);
	if (report->is_companion)
		return;
	lists_add_tables(aggregate, report->document.tables);
	if (aggregate->view->add_tables)
		aggregate->view->add_tables(aggregate, report->document.tables);
}

static void warn_of_hunger(struct run *run, const struct view *view)
{
	g_autofree char *needed = list_probes(view->probes | view->borrows);

	if (view->borrows)
		run_warn(run, "the %s view needs the probes %s; name them with --probe", view->name,
			 needed);
	else
		run_warn(run, "no probe for the %s view was on; name one with --probe", view->name);
}

static void warn_of_worst(struct report *report)
{
	for (size_t i = 0; i < report->count; i++) {
		if (report->aggregates[i].view->worst.name)
			return;
	}
	if (report->query->worst && report->count)
		run_warn(
			&report->document.run,
			"--worst lists nothing, since the events of %s have no length; leave it out",
			report->aggregates[0].view->name);
}

void report_finish(struct report *report, bool drop_unfed)
{
	struct run *run = &report->document.run;

	run_warn_of_losses(run);
	warn_of_worst(report);
	run_warn_of_machines(run, report_probes(report) & run_probes(run));
	for (size_t i = 0; i < report->count; i++) {
		struct aggregate *aggregate = &report->aggregates[i];
		const struct view *view = aggregate->view;
		bool fed = view_is_fed(view, run_probes(run));

		if (!fed && drop_unfed && (report_probes(report) & run_probes(run)))
			continue;
		if (!fed && !report->query->from_totals)
			warn_of_hunger(run, view);
		if ((aggregate->keys & view->costly.keys) &&
		    !(run_probes(run) & view->costly.probe))
			run_warn(run, "%s", view->costly.warning);
		add_tables(report, aggregate);
	}
	if (report->companion) {
		report_finish(report->companion, drop_unfed);
		g_ptr_array_extend_and_steal(report->document.tables,
					     g_steal_pointer(&report->companion->document.tables));
	}
	run_slice(run, report->query->from, report->query->to);
	if (run->slice.is_set && !run->duration)
		run_warn(run, "--from is past the end, at %.3f s; give an earlier time",
			 (double)run->slice.to / NS_PER_SECOND);
}
