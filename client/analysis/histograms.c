// SPDX-License-Identifier: GPL-2.0
#include "analysis/histograms.h"

#include <math.h>

#include "analysis/layout.h"

static const struct column *histogram_of(const struct aggregate *aggregate)
{
	enum key sum = aggregate->query->sum;

	return sum ? &key_kinds[sum].measure : &aggregate->view->histogram_of;
}

struct table *histograms_new(const struct aggregate *aggregate)
{
	const struct column *of = histogram_of(aggregate);
	g_autofree char *name = g_strconcat(aggregate->view->name, "_histogram", NULL);
	struct table *table;
	int stack;

	if (!of->name)
		return NULL;
	table = table_new(name);
	table->heading = g_strdup_printf("Histogram of %s by %s", aggregate->view->name, of->name);
	table->is_extra = true;
	table->role = ROLE_HISTOGRAM;
	table->view = aggregate->view->name;
	table->measure = of;
	add_key_columns(table, aggregate->by.keys, aggregate->by.count);
	if (aggregate->keys & ~key_set(&aggregate->query->by) & BIT(KEY_IDLE))
		table_column(table, table_find_column(table, "idle"))->hidden = true;
	stack = table_find_column(table, "stack");
	if (stack >= 0)
		table_column(table, stack)->hidden = true;
	table_add_column(table, &(struct column){ "row", "ROW", UNIT_ID, .hidden = stack < 0,
						  .is_vital = true });
	table_add_column(table, &(struct column){ "from", "FROM", of->unit, .is_vital = true });
	table_add_column(table, &(struct column){ "below", "BELOW", of->unit });
	table_add_column(table,
			 &(struct column){ "count", "COUNT", UNIT_COUNT, true, .has_bar = true });
	return table;
}

/* 0 for 0, and n for 2^(n-1) up to 2^n. */
static int order_of(uint64_t value)
{
	return value ? 64 - __builtin_clzll(value) : 0;
}

static void add_bucket(struct table *table, const struct aggregate *aggregate,
		       const struct row *row, size_t place, struct cell from, double below,
		       const struct sum *count)
{
	struct cell *cells = set_key_cells(table_add_row(table), aggregate->by.keys, row->key,
					   aggregate->by.count, &aggregate->context);

	cells[0] = number_cell((double)place);
	cells[1] = from;
	cells[2] = number_cell(below);
	cells[3] = sum_estimate(count, 0);
}

void histograms_add(struct table *table, const struct aggregate *aggregate, const struct row *row,
		    size_t place)
{
	const struct tally *tally = &row->amounts.booked;
	const struct distribution *values = &tally->times[0];
	unsigned int negatives = aggregate->view->histogram_negatives;
	struct sum counts[65] = { 0 };

	if (negatives && tally->sums[negatives].samples)
		add_bucket(table, aggregate, row, place, NO_CELL, 0, &tally->sums[negatives]);
	if (!values->buckets)
		return;
	for (size_t i = 0; i < values->buckets->len; i++) {
		const struct bucket *bucket = &values->buckets->at[i];

		sum_merge(&counts[order_of(bucket->start)],
			  &(struct sum){ .exact = bucket->weight - bucket->scaled,
					 .scaled = bucket->scaled,
					 .variance = bucket->variance });
	}
	for (int order = order_of(values->min); order <= order_of(values->max); order++)
		add_bucket(table, aggregate, row, place,
			   number_cell(order ? ldexp(1, order - 1) : 0), ldexp(1, order),
			   &counts[order]);
}
