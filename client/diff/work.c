// SPDX-License-Identifier: GPL-2.0
#include "diff/work.h"

#include <inttypes.h>
#include <math.h>

#include "util/text.h"

/* The standard error, as a part of the count, beyond which the test's model of it fails. */
#define ROUGHEST_COUNT (1.0 / 3)

#define NAMES_TO_OFFER 8

struct counted {
	const char *name;
	double count;
};

static bool find_count(const struct view *view, struct diff_metric *metric)
{
	for (const struct view_metric *each = view->metrics; each && each->column; each++) {
		if (metric_find(view, each->column, metric) && metric_unit(metric) == UNIT_COUNT &&
		    metric_is_flow(metric))
			return true;
	}
	return false;
}

/* Those that say what happened, and not to whom. */
static struct key_list naming_keys(const struct view *view)
{
	struct key_list keys = view->kind_keys;

	for (size_t i = 0; i < view->name_keys.count; i++) {
		if (view->name_keys.keys[i] != KEY_PROGRAM)
			key_append(&keys, view->name_keys.keys[i]);
	}
	return keys;
}

bool work_init(struct work *work, const struct view *view, const char *name,
	       const struct query *query, GError **error)
{
	*work = (struct work){
		.view = view,
		.name = name,
		.label = g_strconcat(view->name, name ? ":" : NULL, name, NULL),
		.query = { .by = naming_keys(view),
			   .filter = query->filter,
			   .from = query->from,
			   .to = query->to,
			   .with_own = query->with_own,
			   .split_by_probes = true },
	};
	work->query.filter.only_tasks = true;
	if (!find_count(view, &work->metric))
		return fail_usage(
			error,
			"the %s view counts no events for --per to divide by; name one that does, as in --per syscalls:accept4",
			view->name);
	if (view->target_key && !name)
		return fail_usage(error, "--per %s does not say which; write --per %s:NAME",
				  view->name, view->name);
	return true;
}

static void clear_report(struct work *work)
{
	report_clear(&work->report);
	work->report.count = 0;
}

void work_clear(struct work *work)
{
	clear_report(work);
	g_free(work->label);
}

bool work_begin(struct work *work, struct report *report, GError **error)
{
	clear_report(work);
	if (!report_init(&work->report, work->view, ALL_PROBES, &work->query, error))
		return false;
	report_add_companion(report, &work->report);
	return true;
}

/* Adds @count to each name in the part's @key. Returns whether one of them is the wanted one. */
static bool note_names(const struct work *work, const uint64_t *key, double count,
		       struct interner *names)
{
	const struct aggregate *aggregate = work->report.aggregates;
	bool wanted = !work->name;

	for (size_t i = 0; i < aggregate->by.count; i++) {
		const struct key_kind *kind = &key_kinds[aggregate->by.keys[i]];
		struct cell cells[MAX_KEY_COLUMNS] = {};
		struct counted *entry;

		kind->cells(key[i], &aggregate->context, cells);
		if (!cells->known || kind->columns->unit != UNIT_TEXT || !count)
			continue;
		entry = (void *)intern(names, &cells->id, sizeof(cells->id), NULL)->value;
		entry->name = string_get(cells->id);
		entry->count += count;
		wanted = wanted || g_str_equal(entry->name, work->name);
	}
	return wanted;
}

static void add_up(const struct work *work, struct tally *total, struct interner *names)
{
	const struct aggregate *aggregate = work->report.aggregates;

	for (size_t i = 0; i < interner_size(&aggregate->parts); i++) {
		struct tally tally;
		const uint64_t *key = aggregate_read_part(aggregate, i, &tally);
		struct sum count = sum_of_slots(tally.sums, work->metric.about->sums);

		if (tally.is_unasked || !note_names(work, key, sum_value(&count), names))
			continue;
		for (size_t slot = 0; slot < MAX_SUMS; slot++)
			sum_merge(&total->sums[slot], &tally.sums[slot]);
		total->probes |= tally.probes;
		total->target = tally.target;
	}
}

static int most_first(gconstpointer a, gconstpointer b)
{
	const struct counted *x = a, *y = b;

	return (x->count < y->count) - (x->count > y->count);
}

static bool fail_for_none(const struct work *work, const char *path, const struct interner *names,
			  GError **error)
{
	g_autoptr(GArray) seen = g_array_new(FALSE, FALSE, sizeof(struct counted));
	g_autoptr(GString) list = g_string_new(NULL);
	g_autofree char *printable = NULL;

	for (size_t i = 0; i < interner_size(names); i++)
		g_array_append_vals(seen, interner_at(names, i)->value, 1);
	g_array_sort(seen, most_first);
	for (size_t i = 0; i < MIN(seen->len, NAMES_TO_OFFER); i++)
		g_string_append_printf(list, "%s%s", i ? ", " : "",
				       g_array_index(seen, struct counted, i).name);
	printable = text_printable(list->str);
	return fail(error, "--per %s finds no %s to divide by in %s; %s%s", work->label,
		    metric_name(&work->metric), path,
		    seen->len ? "the most frequent there are " :
				"check the filters, or name another view",
		    printable);
}

static bool check_probes(struct work *work, const char *path, GError **error)
{
	uint64_t all = run_probes(&work->report.document.run);
	uint64_t probes = all & work->view->probes & ~work->view->costly.probe;

	if (!view_is_fed(work->view, all))
		return fail(
			error,
			"--per %s needs a probe for the %s view, and %s has none; record both sides with one, or name another view",
			work->label, work->view->name, path);
	work->probes = work->probes ?: probes;
	return work->name || probes == work->probes ||
	       fail(error,
		    "--per %s would count the events of other probes in %s; add :NAME, or record both sides with the same --probe",
		    work->label, path);
}

bool work_end(struct work *work, const char *path, GError **error)
{
	struct interner names = { .value_size = sizeof(struct counted) };
	struct tally total = { 0 };
	struct row_facts facts = { .tally = &total,
				   .run = &work->report.document.run,
				   .query = &work->query };
	const struct view_column *column = work->metric.column;
	struct sum count;
	double unseen;
	bool found;

	if (!check_probes(work, path, error))
		return false;
	add_up(work, &total, &names);
	count = sum_of_slots(total.sums, work->metric.about->sums);
	found = (sum_value(&count) > 0 && column->cell(&facts, column->argument).known) ||
		fail_for_none(work, path, &names, error);
	interner_clear(&names);
	if (!found)
		return false;
	/* Even if all the samples are of events that are always taken, others may have been missed. */
	unseen = row_unseen(&facts);
	work->count = (struct exposure){ sum_value(&count), count.variance + unseen * unseen };
	return sqrt(work->count.variance) <= ROUGHEST_COUNT * work->count.amount ||
	       fail(error,
		    "--per %s has only %" PRIu64
		    " sample%s in %s, too few to divide by; record with a lower --rate, or name something more frequent",
		    work->label, count.samples, count.samples == 1 ? "" : "s", path);
}
