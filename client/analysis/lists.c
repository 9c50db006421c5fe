// SPDX-License-Identifier: GPL-2.0
#include "analysis/lists.h"

#include "analysis/tabulate.h"
#include "util/clock.h"

struct listed {
	struct event event;
	uint32_t host;
	bool is_idle, is_own;
};

struct lists {
	GArray *waiting;
	GArray *worst; /* the first in rank first */
	size_t idle; /* those that are waiting, and that people are not shown */
	bool waiting_lacks_own, worst_lacks_own;
};

static struct lists *lists_of(struct aggregate *aggregate)
{
	struct lists *lists = aggregate->lists;

	if (!lists) {
		aggregate->lists = lists = g_new0(struct lists, 1);
		lists->waiting = g_array_new(FALSE, FALSE, sizeof(struct listed));
		lists->worst = g_array_new(FALSE, FALSE, sizeof(struct listed));
	}
	return lists;
}

void lists_free(struct lists *lists)
{
	g_array_unref(lists->waiting);
	g_array_unref(lists->worst);
	g_free(lists);
}

/* Returns false for an event of samptrace's own that is to be left out. */
static bool make_listed(const struct aggregate *aggregate, const struct event *event,
			struct listed *listed)
{
	enum ownership own =
		ownership_of(event, &aggregate->own_names, aggregate->query, aggregate->source);

	*listed =
		(struct listed){ *event, aggregate->context.host,
				 aggregate->view->is_idle && aggregate->view->is_idle(event), own };
	return own != OWN_UNASKED || !aggregate->query->for_people;
}

/* People get idle waiting last. */
static int rank(gconstpointer a, gconstpointer b, gpointer query)
{
	const struct listed *x = a, *y = b;

	if (((struct query *)query)->for_people && x->is_idle != y->is_idle)
		return x->is_idle - y->is_idle;
	return (x->event.duration < y->event.duration) - (x->event.duration > y->event.duration);
}

void lists_take_ended(struct aggregate *aggregate, const struct event *event)
{
	struct query *query = aggregate->query;
	struct listed new;
	GArray *worst;
	size_t place;

	if (!query->worst || !event->duration || !aggregate_admits(aggregate, event))
		return;
	if (!make_listed(aggregate, event, &new)) {
		lists_of(aggregate)->worst_lacks_own = true;
		return;
	}
	worst = lists_of(aggregate)->worst;
	for (place = worst->len;
	     place && rank(&g_array_index(worst, struct listed, place - 1), &new, query) > 0;)
		place--;
	if (place < query->worst) {
		g_array_insert_vals(worst, place, &new, 1);
		g_array_set_size(worst, MIN(worst->len, query->worst));
	}
}

void lists_take_waiting(struct aggregate *aggregate, const struct event *event)
{
	const struct query *query = aggregate->query;
	struct listed new;
	bool is_wanted;

	if ((query->for_people && event->duration < NOTABLE_WAIT_MS * NS_PER_MS) ||
	    !aggregate_admits(aggregate, event))
		return;
	is_wanted = make_listed(aggregate, event, &new);
	/* Whoever has chosen a few threads wants to know where each one is. */
	if (query->for_people && new.is_idle && !query->wide &&
	    !(query->filter.given & (BIT(FILTER_PID) | BIT(FILTER_TID))))
		lists_of(aggregate)->idle++;
	else if (!is_wanted)
		lists_of(aggregate)->waiting_lacks_own = true;
	else
		g_array_append_val(lists_of(aggregate)->waiting, new);
}

static void hide(struct table *table, const char *name, bool hidden)
{
	int column = table_find_column(table, name);

	if (column >= 0)
		table_column(table, column)->hidden = hidden || !table_has_values(table, column);
}

static struct table *make_table(const struct aggregate *aggregate, enum role role, GArray *events,
				const struct list_kind *kind)
{
	g_autoptr(GHashTable) thread_names = g_hash_table_new(NULL, NULL);
	struct key_context context = { .thread_names = thread_names,
				       .is_idle = aggregate->view->is_idle };
	const struct key_list *keys = &kind->keys;
	struct table *table = table_new(kind->name);

	table->heading = g_strdup(kind->heading);
	table->is_extra = true;
	table->role = role;
	table->view = aggregate->view->name;
	table->subject = kind->uncounted;
	table_add_column(table, &(struct column){ "time_ns", "BEGAN", UNIT_TIME,
						  .hidden = role == ROLE_WAITING });
	table_add_column(table, &(struct column){ "wait_ns", kind->title ?: "WAIT", UNIT_NS,
						  .is_vital = true });
	add_key_columns(table, keys->keys, keys->count);
	if (!aggregate->query->for_people)
		table_add_column(table, &own_column);

	g_array_sort_with_data(events, rank, aggregate->query);
	for (size_t i = 0; i < events->len; i++) {
		const struct listed *listed = &g_array_index(events, struct listed, i);
		const struct event *event = &listed->event;
		struct cell *cells = table_add_row(table);
		uint64_t values[KEYS];

		context.host = listed->host;
		for (size_t key = 0; key < keys->count; key++)
			values[key] = key_kinds[keys->keys[key]].value(event, &context);
		if (!aggregate->query->from_totals)
			cells[0] = number_cell((double)event->time - (double)event->duration);
		cells[1] = number_cell((double)event->duration);
		cells = set_key_cells(cells + 2, keys->keys, values, keys->count, &context);
		if (!aggregate->query->for_people)
			*cells = number_cell(listed->is_own);
	}
	hide(table, "host", !aggregate->query->several_runs);
	hide(table, "address", !aggregate->query->wide);
	hide(table, "idle", true);
	hide(table, "lock", false);
	hide(table, "errno", false);
	return table;
}

void lists_add_tables(struct aggregate *aggregate, GPtrArray *tables)
{
	const struct view *view = aggregate->view;
	struct lists *lists = lists_of(aggregate);

	if (view->waiting.name && (view->waiting.uncounted || !aggregate->query->from_totals)) {
		struct table *table =
			make_table(aggregate, ROLE_WAITING, lists->waiting, &view->waiting);

		/* Formats with keys of their own only count them. */
		if (aggregate->query->grouping == GROUP_AS_ASKED)
			table_keep_top(table, aggregate->query->top);
		if (lists->idle)
			table->footnote = "Threads that are idle are left out; --wide lists them.";
		if (lists->waiting_lacks_own)
			note_own_left_out(table);
		g_ptr_array_add(tables, table);
	}
	if (view->worst.name && aggregate->query->worst) {
		struct table *table = make_table(aggregate, ROLE_WORST, lists->worst, &view->worst);

		if (lists->worst_lacks_own)
			note_own_left_out(table);
		g_ptr_array_add(tables, table);
	}
}
