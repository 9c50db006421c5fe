// SPDX-License-Identifier: GPL-2.0
/* What a diff opens with: the rows that grew most, across views, and what each side used. */
#include <string.h>

#include "diff/present.h"
#include "output/units.h"
#include "util/text.h"

#define MOST_FINDINGS 4

/* A time that grew by this part of the new side's length comes before any count. */
#define NOTABLE_TIME 0.01
#define LEAST_NOVELTY 0.1

struct finding {
	const struct diff_metric *metric;
	const struct change *change;
	bool is_time; /* and a notable one */
	double score;
	bool leads_view;
};

/* What a side used, whatever the probes saw. */
struct use {
	const char *name, *title;
	enum unit unit;
	bool is_commands; /* and not the whole machine's */
	struct cell amounts[SIDES];
};

#define USES 2

static int best_first(const struct finding *x, const struct finding *y)
{
	if (x->leads_view != y->leads_view)
		return y->leads_view - x->leads_view;
	if (x->is_time != y->is_time)
		return y->is_time - x->is_time;
	return (x->score < y->score) - (x->score > y->score);
}

static double new_total(const struct diff_metric *metric)
{
	double total = 0;

	for (size_t i = 0; i < metric->changes->len; i++)
		total += change_at(metric, i)->amounts[NEW];
	return total;
}

/* The syscalls view does not tell idle waiting apart, but these calls do little else. */
static bool is_idle_call(const struct diff_view *view, const struct change *change)
{
	static const char *const waits[] = {
		"accept",	   "accept4",	   "clock_nanosleep",
		"epoll_pwait",	   "epoll_pwait2", "epoll_wait",
		"nanosleep",	   "pause",	   "poll",
		"ppoll",	   "pselect6",	   "rt_sigsuspend",
		"rt_sigtimedwait", "select",	   "wait4",
		"waitid",	   NULL,
	};

	for (size_t i = 0; !view->view->is_idle && i < view->column_count; i++) {
		if (view->columns[i] == key_kinds[KEY_SYSCALL].columns)
			return g_strv_contains(
				waits, string_get(word_text(change_key(view, change)[i]).id) ?: "");
	}
	return false;
}

/* How many ns of the side's recordings go to each of its amounts. */
static double length_of(const struct diff *diff, enum side side)
{
	return diff_seconds(diff, side) * diff->runs[side] * NS_PER_SECOND /
	       diff->exposures[side].amount;
}

/*
 * Times compare across views as they are, and other amounts as parts of their tables' totals.
 * A gain counts as far as the row is new. What only grew with the run's length is hardly that.
 */
static void add_increases(const struct diff *diff, const struct diff_metric *metric, GArray *all)
{
	double length = length_of(diff, NEW), stretch = MAX(length / length_of(diff, OLD), 1);
	double total = metric->part ? 100 : new_total(metric);
	bool is_time = metric_unit(metric) == UNIT_NS;

	for (size_t i = 0; i < metric->changes->len; i++) {
		const struct change *change = change_at(metric, i);
		double gain = change_difference(change), novelty;
		struct finding finding = { metric, change,
					   is_time && gain >= NOTABLE_TIME * length };

		if (!change_is_increase(change) || change->is_idle || change->is_unasked ||
		    (is_time && is_idle_call(metric->view, change)))
			continue;
		novelty = 1 - stretch * change->amounts[OLD] / change->amounts[NEW];
		finding.score =
			gain / (finding.is_time ? length : total) * MAX(novelty, LEAST_NOVELTY);
		g_array_append_val(all, finding);
	}
}

static bool has_row(const GArray *findings, const struct finding *wanted)
{
	for (size_t i = 0; i < findings->len; i++) {
		const struct finding *each = &g_array_index(findings, struct finding, i);

		if (each->metric->view == wanted->metric->view &&
		    each->change->first_part == wanted->change->first_part)
			return true;
	}
	return false;
}

/* The best of each view come first. A row is there once, by its best metric. */
static GArray *find_growth(const struct diff *diff)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct finding));
	GArray *best = g_array_new(FALSE, FALSE, sizeof(struct finding));
	bool has_leader[MAX_VIEWS] = {};

	for (size_t i = 0; i < diff->metric_count; i++)
		add_increases(diff, &diff->metrics[i], all);
	g_array_sort(all, (GCompareFunc)best_first);
	for (size_t i = 0; i < all->len; i++) {
		struct finding *each = &g_array_index(all, struct finding, i);

		each->leads_view = !has_leader[each->metric->view - diff->views];
		has_leader[each->metric->view - diff->views] = true;
	}
	g_array_sort(all, (GCompareFunc)best_first);
	for (size_t i = 0; i < all->len && best->len < MOST_FINDINGS; i++) {
		if (!has_row(best, &g_array_index(all, struct finding, i)))
			g_array_append_val(best, g_array_index(all, struct finding, i));
	}
	return best;
}

/* One command is one piece of work, whatever the tables go by. */
static bool uses_are_totals(const struct diff *diff)
{
	return diff->request.totals || (!diff->request.work && diff_is_of_one_command(diff));
}

/* Returns how many it has filled in. */
static size_t find_uses(const struct diff *diff, struct use uses[USES])
{
	const struct run *sides = diff->sides;

	for (size_t i = 0; i < diff->recordings->len; i++) {
		if (!diff_recording(diff, i)->run.has_usage)
			return 0;
	}
	if (!sides[OLD].has_usage || !sides[NEW].has_usage)
		return 0;
	uses[0] = (struct use){ "tasks_started", "Processes and threads started", UNIT_REAL };
	uses[1] =
		(struct use){ "cpu_time_ns", "CPU time", UNIT_NS, sides[OLD].cpu_time_is_commands };
	for (enum side side = OLD; side < SIDES; side++) {
		struct exposure exposure = { diff->runs[side] };

		if (!uses_are_totals(diff))
			exposure = diff->exposures[side];
		uses[0].amounts[side] =
			cell_per(number_cell((double)sides[side].tasks_started), exposure);
		uses[1].amounts[side] =
			cell_per(number_cell((double)sides[side].cpu_time), exposure);
	}
	return sides[OLD].cpu_time_is_commands == sides[NEW].cpu_time_is_commands ? USES : 1;
}

static const char *uses_per(const struct diff *diff)
{
	return uses_are_totals(diff) ? "recording" : diff_per(diff, NULL);
}

static struct cell ratio_of(const struct cell amounts[SIDES])
{
	return amounts[OLD].value ? number_cell(amounts[NEW].value / amounts[OLD].value) : NO_CELL;
}

static void append_cell(GString *text, const char *before, struct cell cell, enum unit unit)
{
	g_autofree char *formatted = format_cell(&cell, unit);

	g_string_append_printf(text, "%s%s", before, formatted);
}

static void append_amounts(GString *text, const struct cell amounts[SIDES], enum unit unit)
{
	append_cell(text, " ", amounts[OLD], unit);
	append_cell(text, " → ", amounts[NEW], unit);
	if (amounts[OLD].value)
		append_cell(text, ", ", ratio_of(amounts), UNIT_RATIO);
	else if (amounts[NEW].value)
		g_string_append(text, ", new");
}

/* A stack is too long for a line, and its caller stands for it. */
static void append_names(GString *text, const struct diff_view *view, const uint64_t *key,
			 uint32_t top_caller)
{
	uint32_t caller = frame_label(top_caller);
	const char *before = " ";

	for (size_t i = 0; i < view->column_count; i++) {
		const struct column *column = view->columns[i];
		struct cell cell = match_cell(column, key[i]);
		g_autofree char *titled = g_strconcat(before, column->name, " ", NULL);

		if (!cell.known || column->unit == UNIT_STACK)
			continue;
		append_cell(text, column->unit == UNIT_TEXT && !cell.is_number ? before : titled,
			    cell, column->unit);
		before = ", ";
	}
	if (caller && !(view->keys & BIT(KEY_CALLER)))
		append_cell(text, " from ", id_cell(caller), UNIT_TEXT);
}

static void describe_finding(const struct diff *diff, const struct finding *finding, GString *text)
{
	const struct diff_metric *metric = finding->metric;
	struct change_details details = change_details(diff, metric, finding->change);

	g_string_append_printf(text, "  %s:", metric->view->view->name);
	append_names(text, metric->view, change_key(metric->view, finding->change),
		     details.top_caller);
	g_string_append_printf(text, ": %s%s", metric_name(metric),
			       metric->column->column.is_level ? " (a level)" : "");
	append_amounts(text, details.amounts, diff_shown_unit(diff, metric));
	g_string_append_c(text, '\n');
}

/* ", per second", unless no metric is per anything. */
static char *describe_basis(const struct diff *diff)
{
	g_autofree char *per = text_printable(diff_per(diff, NULL));

	for (size_t i = 0; i < diff->metric_count; i++) {
		if (metric_is_flow(&diff->metrics[i]))
			return g_strconcat(", per ", per, NULL);
	}
	return g_strdup("");
}

void diff_describe_growth(const struct diff *diff, GString *text)
{
	g_autoptr(GArray) findings = find_growth(diff);
	g_autofree char *per = describe_basis(diff);
	g_autofree char *use_per = text_printable(uses_per(diff));
	struct use uses[USES];
	size_t count = find_uses(diff, uses);

	if (findings->len)
		g_string_append_printf(text, "Grew most%s:\n", per);
	else if (diff->tests)
		g_string_append_printf(text, "No row grew significantly%s, idle waiting aside.\n",
				       per);
	for (size_t i = 0; i < findings->len; i++)
		describe_finding(diff, &g_array_index(findings, struct finding, i), text);
	for (const struct use *use = uses; use < uses + count; use++) {
		g_string_append_printf(text, "%s %s, per %s:", use->title,
				       use->is_commands ? "of the command" : "on the machine",
				       use_per);
		append_amounts(text, use->amounts, use->unit);
		g_string_append_c(text, '\n');
	}
}

static struct table *uses_table(const struct diff *diff)
{
	static const struct column columns[] = {
		{ "metric", "METRIC" },
		{ "of", "OF" },
		{ "per", "PER" },
		{ "old", "OLD", UNIT_REAL, true },
		{ "new", "NEW", UNIT_REAL, true },
		{ "ratio", "RATIO", UNIT_RATIO },
	};
	struct table *table = table_new("diff_usage");
	struct use uses[USES];
	size_t count = find_uses(diff, uses);

	g_array_append_vals(table->columns, columns, G_N_ELEMENTS(columns));
	for (const struct use *use = uses; use < uses + count; use++) {
		const struct cell cells[G_N_ELEMENTS(columns)] = {
			text_cell(use->name),
			text_cell(use->is_commands ? "command" : "machine"),
			text_cell(uses_per(diff)),
			use->amounts[OLD],
			use->amounts[NEW],
			ratio_of(use->amounts),
		};

		memcpy(table_add_row(table), cells, sizeof(cells));
	}
	return table;
}

void diff_tabulate_growth(const struct diff *diff, GPtrArray *tables)
{
	g_autoptr(GArray) findings = find_growth(diff);

	g_ptr_array_add(tables, table_new("diff_growth"));
	for (size_t i = 0; i < findings->len; i++) {
		const struct finding *each = &g_array_index(findings, struct finding, i);

		g_ptr_array_add(tables,
				diff_row_table("diff_growth", diff, each->metric, each->change));
	}
	g_ptr_array_add(tables, uses_table(diff));
}
