// SPDX-License-Identifier: GPL-2.0
#include "analysis/wait_lists.h"

#include "analysis/tabulate.h"
#include "model/names.h"
#include "util/parse.h"

struct listed_wait {
	struct event event;
	uint32_t host;
};

struct wait_lists {
	GArray *waiting;
	GArray *worst; /* longest first */
};

static struct wait_lists *lists_of(struct aggregate *aggregate)
{
	struct wait_lists *lists = aggregate->state;

	if (!lists) {
		aggregate->state = lists = g_new(struct wait_lists, 1);
		lists->waiting = g_array_new(FALSE, FALSE, sizeof(struct listed_wait));
		lists->worst = g_array_new(FALSE, FALSE, sizeof(struct listed_wait));
	}
	return lists;
}

void wait_lists_free(void *state)
{
	struct wait_lists *lists = state;

	g_array_unref(lists->waiting);
	g_array_unref(lists->worst);
	g_free(lists);
}

void wait_lists_take(struct aggregate *aggregate, const struct event *event)
{
	struct wait_lists *lists = lists_of(aggregate);
	const struct query *query = aggregate->query;
	size_t place = lists->worst->len;

	if (event->kind == EVENT_LOCK_WAITING) {
		if ((!query->for_people || event->duration >= NOTABLE_WAIT_MS * NS_PER_MS) &&
		    aggregate_admits(aggregate, event))
			g_array_append_vals(
				lists->waiting,
				&(struct listed_wait){ *event, aggregate->context.host }, 1);
		return;
	}
	while (place && g_array_index(lists->worst, struct listed_wait, place - 1).event.duration <
				event->duration)
		place--;
	if (place < query->worst && aggregate_admits(aggregate, event)) {
		g_array_insert_vals(lists->worst, place,
				    &(struct listed_wait){ *event, aggregate->context.host }, 1);
		g_array_set_size(lists->worst, MIN(lists->worst->len, query->worst));
	}
}

static struct table *make_table(const char *name, const char *heading, const GArray *waits,
				const struct aggregate *aggregate, bool with_start)
{
	static const enum key keys[] = { KEY_HOST,   KEY_LOCK,	 KEY_TYPE, KEY_ADDRESS,
					 KEY_THREAD, KEY_CALLER, KEY_STACK };
	g_autoptr(GHashTable) thread_names = g_hash_table_new(NULL, NULL);
	struct key_context context = { .thread_names = thread_names };
	struct table *table = table_new(name);

	table->heading = g_strdup(heading);
	table->is_extra = true;
	table->role = with_start ? ROLE_WORST : ROLE_WAITING;
	table->view = aggregate->view->name;
	table_add_column(table,
			 &(struct column){ "time_ns", "BEGAN", UNIT_TIME, .hidden = !with_start });
	table_add_column(table, &(struct column){ "wait_ns", "WAIT", UNIT_NS, .is_vital = true });
	add_key_columns(table, keys, G_N_ELEMENTS(keys));
	table_column(table, table_find_column(table, "host"))->hidden =
		!aggregate->query->several_runs;
	table_column(table, table_find_column(table, "address"))->hidden = !aggregate->query->wide;

	for (size_t i = 0; i < waits->len; i++) {
		const struct listed_wait *wait = &g_array_index(waits, struct listed_wait, i);
		const struct event *event = &wait->event;
		struct cell *cells = table_add_row(table);
		uint64_t values[G_N_ELEMENTS(keys)];

		context.host = wait->host;
		for (size_t key = 0; key < G_N_ELEMENTS(keys); key++)
			values[key] = key_kinds[keys[key]].value(event, &context);
		if (!aggregate->query->from_totals)
			cells[0] = number_cell((double)event->time - (double)event->duration);
		cells[1] = number_cell((double)event->duration);
		set_key_cells(cells + 2, keys, values, G_N_ELEMENTS(keys), &context);
	}
	table_sort(table, "wait_ns", NULL);
	return table;
}

void wait_lists_add_tables(struct aggregate *aggregate, GPtrArray *tables)
{
	const struct wait_lists *lists = lists_of(aggregate);
	struct table *waiting = make_table("waiting", "Still waiting, and not counted above",
					   lists->waiting, aggregate, false);

	/* Formats with keys of their own only count them. */
	if (aggregate->query->grouping == GROUP_AS_ASKED)
		table_keep_top(waiting, aggregate->query->top);
	g_ptr_array_add(tables, waiting);
	if (aggregate->query->worst)
		g_ptr_array_add(tables, make_table("worst_waits", "The worst waits", lists->worst,
						   aggregate, true));
}
