// SPDX-License-Identifier: GPL-2.0
#include "analysis/rows.h"

#include <math.h>
#include <string.h>

/* Past this, a timeline leaves out the intervals in which nothing happened. */
#define MAX_EMPTY_INTERVALS 10000

/* Steps may have grown since the part was made. */
static uint64_t key_word(const struct rows *rows, const struct interned *part, size_t index)
{
	uint64_t word = ((const uint64_t *)part->key)[index];
	uint64_t step = rows->aggregate->context.interval;

	return step && !index ? word - word % step : word;
}

static int compare_words(const struct rows *rows, const struct interned *a,
			 const struct interned *b, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t x = key_word(rows, a, i), y = key_word(rows, b, i);

		if (x != y)
			return x < y ? -1 : 1;
	}
	return 0;
}

/* The sort is stable, so the parts of one caller stay in the order of their arrival. */
static int compare_parts(gconstpointer a, gconstpointer b, gpointer data)
{
	const struct rows *rows = data;

	return compare_words(rows, *(void *const *)a, *(void *const *)b,
			     rows->key_count + !!rows->sort);
}

void rows_init(struct rows *rows, const struct aggregate *aggregate, const struct run *run,
	       const struct view_column *sort)
{
	size_t count = interner_size(&aggregate->parts);
	bool for_people = aggregate->query->for_people;

	*rows = (struct rows){ aggregate, run, sort, sort ? aggregate->by.count : 1,
			       g_ptr_array_sized_new(count) };
	for (size_t i = 0; i < count; i++) {
		struct interned *part = interner_at(&aggregate->parts, i);
		uint64_t flags = aggregate_part_flags(aggregate, part);

		if (for_people && (flags & PART_UNASKED))
			rows->lacks_own = true;
		else if (for_people || !(flags & PART_SPREAD) || !sort)
			g_ptr_array_add(rows->parts, part);
	}
	g_ptr_array_sort_with_data(rows->parts, compare_parts, rows);
}

void rows_clear(struct rows *rows)
{
	g_clear_pointer(&rows->parts, g_ptr_array_unref);
}

static uint64_t slice_end(const struct query *query, const struct run *run)
{
	return query->to && !query->several_runs ? MIN(query->to, run->duration) :
	       query->to			 ? query->to :
						   run->duration;
}

bool rows_have_step(const struct rows *rows, uint64_t time)
{
	const struct query *query = rows->aggregate->query;
	uint64_t interval = rows->aggregate->context.interval;
	uint64_t start = query->from - query->from % interval, end = slice_end(query, rows->run);

	/* A run ends a moment after its -d, which should not make an interval of its own. */
	return !query->several_runs && time >= start && time < end && end - time > interval / 20 &&
	       (end - start) / interval <= MAX_EMPTY_INTERVALS;
}

/* Unknown, as 0, for a part of several runs. */
static uint64_t wall_time(const struct aggregate *aggregate, const struct run *run,
			  const uint64_t *key)
{
	const struct query *query = aggregate->query;
	uint64_t interval = aggregate->context.interval;
	uint64_t start = query->from, end = slice_end(query, run);

	if (query->several_runs &&
	    (interval || query->from || query->to || (aggregate->keys & BIT(KEY_HOST))))
		return 0;
	if (interval) {
		start = MAX(start, key[0]);
		end = MIN(end, key[0] + interval);
	}
	return end > start ? end - start : 0;
}

struct row_facts row_facts(const struct rows *rows, const struct row *row)
{
	const struct aggregate *aggregate = rows->aggregate;

	return (struct row_facts){
		.run = rows->run,
		.query = aggregate->query,
		.keys = aggregate->keys,
		.top_caller = row->top_caller,
		.wall_time = wall_time(aggregate, rows->run, row->key),
		.run_time = aggregate_run_time(aggregate, row->key),
	};
}

/* A mean, an extreme or a percentile is of whole events, and none of those is an estimate. */
struct cell row_cell(const struct rows *rows, const struct amounts *amounts,
		     const struct row_facts *facts, const struct view_column *column, bool spread)
{
	struct row_facts with_tally = *facts;

	spread = spread && rows->aggregate->spread && column->column.is_estimate;
	with_tally.tally = spread ? &amounts->spread : &amounts->booked;
	/* cppcheck-suppress returnDanglingLifetime ; it takes the call for a constructor */
	return column->cell(&with_tally, column->argument);
}

static void merge_sums(struct tally *to, const struct tally *tally)
{
	for (size_t i = 0; i < MAX_SUMS; i++)
		sum_merge(&to->sums[i], &tally->sums[i]);
	tally_merge_facts(to, tally);
}

static void add_part(const struct rows *rows, struct amounts *to, const struct interned *part)
{
	uint64_t flags = aggregate_part_flags(rows->aggregate, part);
	struct tally tally;

	part_read((const void *)part->value, &tally);
	if (!rows->sort)
		tally.target = 0;
	if (!(flags & PART_SPREAD))
		merge_sums(&to->booked, &tally);
	for (size_t i = 0; i < MAX_DISTRIBUTIONS; i++)
		distribution_merge(&to->booked.times[i], &tally.times[i]);
	/* A sample counts where it ended. */
	for (size_t i = 0; (flags & PART_AT_END) && i < MAX_SUMS; i++)
		tally.sums[i] = (struct sum){ tally.sums[i].samples };
	if (rows->aggregate->spread)
		merge_sums(&to->spread, &tally);
}

static void clear_amounts(struct amounts *amounts)
{
	for (size_t i = 0; i < MAX_DISTRIBUTIONS; i++)
		distribution_clear(&amounts->booked.times[i]);
}

static const struct interned *part_at(const struct rows *rows, size_t place)
{
	return rows->parts->pdata[place];
}

/* The end of the parts from @place on that have the same first @count words. */
static size_t end_of_run(const struct rows *rows, size_t place, size_t count)
{
	size_t end = place + 1;

	while (end < rows->parts->len &&
	       !compare_words(rows, part_at(rows, place), part_at(rows, end), count))
		end++;
	return end;
}

/* The parts that one caller has in a row, and what it is ranked by. */
struct caller {
	size_t first, end;
	struct cell cell; /* in the sort column */
	double rank[4];
};

static struct cell sort_cell(const struct rows *rows, const struct amounts *amounts,
			     const struct row_facts *facts)
{
	return row_cell(rows, amounts, facts, rows->sort, rows->aggregate->query->for_people);
}

static struct caller read_caller(const struct rows *rows, size_t first,
				 const struct row_facts *facts)
{
	struct caller caller = { first, end_of_run(rows, first, rows->key_count + 1) };
	struct amounts amounts = { 0 };

	for (size_t place = first; place < caller.end; place++)
		add_part(rows, &amounts, part_at(rows, place));
	caller.cell = sort_cell(rows, &amounts, facts);
	/* A row's minimum comes from the caller that has the least. */
	caller.rank[0] = !caller.cell.known	      ? -INFINITY :
			 rows->sort->cell == cell_min ? -caller.cell.value :
							caller.cell.value;
	for (size_t i = 0; i < 2; i++)
		caller.rank[1 + i] =
			sum_value(&amounts.booked.sums[rows->aggregate->view->rank[i]]);
	caller.rank[3] = part_at(rows, first)->number;
	clear_amounts(&amounts);
	return caller;
}

static bool ranks_higher(const struct caller *a, const struct caller *b)
{
	size_t i = 0;

	while (i + 1 < G_N_ELEMENTS(a->rank) && a->rank[i] == b->rank[i])
		i++;
	return a->rank[i] > b->rank[i];
}

/* A share means something if the callers' amounts add up to the row's, which peaks do not. */
static struct cell share_of(const struct rows *rows, const struct row *row,
			    const struct caller *all, const struct caller *top,
			    const struct row_facts *facts)
{
	struct amounts others = { 0 };
	struct cell rest;

	tally_merge_facts(&others.booked, &row->amounts.booked);
	tally_merge_facts(&others.spread, &row->amounts.spread);
	for (size_t place = all->first; place < all->end; place++) {
		if (place < top->first || place >= top->end)
			add_part(rows, &others, part_at(rows, place));
	}
	rest = sort_cell(rows, &others, facts);
	clear_amounts(&others);
	/* No other caller has measured any. */
	if (!rest.known)
		rest = number_cell(0);
	if (rest.value < 0 || top->cell.value < 0 ||
	    fabs(top->cell.value + rest.value - all->cell.value) > 1e-9 * all->cell.value)
		return NO_CELL;
	return share_estimate(top->cell, rest);
}

static void find_top_caller(const struct rows *rows, struct row *row, size_t first, size_t end)
{
	const struct row_facts facts = row_facts(rows, row);
	const struct caller all = { first, end, sort_cell(rows, &row->amounts, &facts) };
	struct caller top = all;

	if (end_of_run(rows, first, rows->key_count + 1) < end) {
		top = read_caller(rows, first, &facts);
		for (size_t place = top.end; place < end;) {
			struct caller caller = read_caller(rows, place, &facts);

			top = ranks_higher(&caller, &top) ? caller : top;
			place = caller.end;
		}
	}
	row->top_caller = key_word(rows, part_at(rows, top.first), rows->key_count);
	if (row->top_caller && all.cell.known &&
	    (rows->sort->column.is_level || view_column_adds_up(rows->aggregate->view, rows->sort)))
		row->top_share = share_of(rows, row, &all, &top, &facts);
}

/* A step is subject to the sampling of all the view's probes, whichever had an event in it. */
static void note_step(const struct rows *rows, struct row *row)
{
	uint64_t probes = rows->aggregate->view->probes & run_probes(rows->run);

	if (!rows->sort && rows_have_step(rows, row->key[0])) {
		row->amounts.booked.probes |= probes;
		row->amounts.spread.probes |= probes;
	}
}

size_t rows_read(const struct rows *rows, size_t place, struct row *row)
{
	size_t end = end_of_run(rows, place, rows->key_count);

	*row = (struct row){ .arrival = SIZE_MAX, .is_own = true };
	for (size_t i = 0; i < rows->key_count; i++)
		row->key[i] = key_word(rows, part_at(rows, place), i);
	for (size_t i = place; i < end; i++) {
		add_part(rows, &row->amounts, part_at(rows, i));
		row->arrival = MIN(row->arrival, part_at(rows, i)->number);
		row->is_own &=
			!!(aggregate_part_flags(rows->aggregate, part_at(rows, i)) & PART_OWN);
	}
	note_step(rows, row);
	/* A page's rows by time have no levels. */
	if (rows->sort && !(rows->aggregate->query->by_time && rows->sort->column.is_level))
		find_top_caller(rows, row, place, end);
	return end;
}

void rows_read_empty(const struct rows *rows, uint64_t time, struct row *row)
{
	*row = (struct row){ .key = { time } };
	note_step(rows, row);
}

void row_clear(struct row *row)
{
	clear_amounts(&row->amounts);
}
