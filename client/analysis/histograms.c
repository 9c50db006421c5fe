// SPDX-License-Identifier: GPL-2.0
#include "analysis/histograms.h"

#include <math.h>

#include "analysis/tabulate.h"

struct table *histograms_new(const struct aggregate *aggregate)
{
	const struct column *of = &aggregate->view->histogram_of;
	g_autofree char *name = g_strconcat(aggregate->view->name, "_histogram", NULL);
	struct table *table = table_new(name);
	int stack;

	table->heading = g_strdup_printf("Histogram of %s by %s", aggregate->view->name, of->name);
	table->is_extra = true;
	table->role = ROLE_HISTOGRAM;
	table->view = aggregate->view->name;
	table->measure = of;
	add_key_columns(table, aggregate->by.keys, aggregate->by.count);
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

void histograms_add(struct table *table, const struct aggregate *aggregate,
		    const struct interned *row, size_t place)
{
	const struct distribution *values = &((const struct row *)row->value)->tally.times[0];
	struct sum counts[65] = { 0 };

	if (!values->buckets)
		return;
	for (size_t i = 0; i < values->buckets->len; i++) {
		const struct bucket *bucket = &g_array_index(values->buckets, struct bucket, i);

		sum_merge(&counts[order_of(bucket->start)],
			  &(struct sum){ .exact = bucket->weight - bucket->scaled,
					 .scaled = bucket->scaled,
					 .variance = bucket->variance });
	}
	for (int order = order_of(values->min); order <= order_of(values->max); order++) {
		struct cell *cells =
			set_key_cells(table_add_row(table), aggregate->by.keys, row->key,
				      aggregate->by.count, &aggregate->context);

		cells[0] = number_cell((double)place);
		cells[1] = number_cell(order ? ldexp(1, order - 1) : 0);
		cells[2] = number_cell(ldexp(1, order));
		cells[3] = sum_estimate(&counts[order], 0);
	}
}
