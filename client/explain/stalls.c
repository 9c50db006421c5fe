// SPDX-License-Identifier: GPL-2.0
/* Chooses the stalls to explain, groups them, and makes their tables. */
#include <string.h>

#include "explain/views.h"
#include "explain/words.h"
#include "output/units.h"
#include "util/clock.h"

#define MAX_STALLS 10000 /* of a source */
#define PAGE_GROUPS 20

struct stalls {
	struct activity activity; /* of the source being read */
	GPtrArray *found;
	bool lacks_own;
};

static struct stalls *stalls_of(struct aggregate *aggregate)
{
	struct stalls *stalls = aggregate->state;

	if (!stalls) {
		aggregate->state = stalls = g_new0(struct stalls, 1);
		stalls->found = g_ptr_array_new_with_free_func(g_free);
	}
	return stalls;
}

static void free_stalls(void *state)
{
	struct stalls *stalls = state;

	activity_clear(&stalls->activity);
	g_ptr_array_unref(stalls->found);
	g_free(stalls);
}

static void take(struct aggregate *aggregate, const struct event *event)
{
	if (aggregate->view->probes & run_probes(aggregate->source))
		activity_add(&stalls_of(aggregate)->activity, event);
}

static uint64_t shortest(const struct query *query)
{
	return query->slow ?: STALL_SLOW_NS;
}

static int longest_doing_first(gconstpointer a, gconstpointer b, gpointer with_idle)
{
	uint64_t x = span_length(stalled_span(*(struct doing *const *)a, with_idle));
	uint64_t y = span_length(stalled_span(*(struct doing *const *)b, with_idle));

	return (x < y) - (x > y);
}

static enum ownership ownership_in(const struct aggregate *aggregate, const struct doing *doing)
{
	return ownership_of(&doing->event, &aggregate->own_names, aggregate->query,
			    aggregate->source);
}

static GPtrArray *choose(struct aggregate *aggregate, const struct activity *activity)
{
	const struct query *query = aggregate->query;
	GPtrArray *chosen = g_ptr_array_new();

	for (size_t i = 0; activity->all && i < activity->all->len; i++) {
		struct doing *doing = activity->all->pdata[i];

		if (span_length(stalled_span(doing, query->with_idle)) < shortest(query) ||
		    (query->of_command && !(doing->event.flags & SWITCH_OF_COMMAND)) ||
		    !aggregate_admits(aggregate, &doing->event))
			continue;
		if (query->for_people && ownership_in(aggregate, doing) == OWN_UNASKED)
			stalls_of(aggregate)->lacks_own = true;
		else
			g_ptr_array_add(chosen, doing);
	}
	g_ptr_array_sort_with_data(chosen, longest_doing_first, GINT_TO_POINTER(query->with_idle));
	if (chosen->len > MAX_STALLS)
		run_warn(
			aggregate->source,
			"only the longest %d of %u stalls were followed; give a larger --slow, or a filter",
			MAX_STALLS, chosen->len);
	g_ptr_array_set_size(chosen, MIN(chosen->len, MAX_STALLS));
	return chosen;
}

static void warn_of_gaps(struct aggregate *aggregate, const struct activity *activity)
{
	uint64_t probes = run_probes(aggregate->source);
	g_autofree char *lacking = list_probes(CHAIN_PROBES & ~probes);

	if (activity->is_full)
		run_warn(
			aggregate->source,
			"only the first %d events were looked at for stalls; record for less time, or with a larger --rate",
			MAX_DOINGS);
	if (*lacking && aggregate->view == &stalls_view && (probes & aggregate->view->probes))
		run_warn(
			aggregate->source,
			"trails may end early, since these probes were off: %s; record with --probe stall",
			lacking);
}

/* The threads of a deadlock explain each other, so the one that has waited longest tells of it. */
static bool is_told_already(const struct stall *stall, GHashTable *deadlocked)
{
	uint32_t tid = task_get(stall->steps[0].event.task)->tid;

	if (g_strcmp0(stall->root, "deadlock") ||
	    task_get(stall->steps[stall->count - 1].event.third_task)->tid != tid)
		return stall->doing->is_explained;
	if (g_hash_table_contains(deadlocked, GUINT_TO_POINTER(tid)))
		return true;
	for (size_t i = 0; i < stall->count; i++)
		g_hash_table_add(deadlocked,
				 GUINT_TO_POINTER(task_get(stall->steps[i].event.task)->tid));
	return false;
}

static void end_source(struct aggregate *aggregate)
{
	struct stalls *stalls = stalls_of(aggregate);
	g_autoptr(GPtrArray) chosen = choose(aggregate, &stalls->activity);
	g_autoptr(GHashTable) deadlocked = g_hash_table_new(NULL, NULL);
	bool has_samples = run_probes(aggregate->source) & BIT(SAMPTRACE_PROBE_ONCPU);

	for (size_t i = 0; i < chosen->len; i++)
		chosen->pdata[i] = chain_follow(
			&stalls->activity, chosen->pdata[i],
			stalled_span(chosen->pdata[i], aggregate->query->with_idle), has_samples);
	for (size_t i = 0; i < chosen->len; i++) {
		struct stall *stall = chosen->pdata[i];

		stall->host = aggregate->context.host;
		stall->is_own = ownership_in(aggregate, stall->doing);
		if (is_told_already(stall, deadlocked))
			g_free(stall);
		else
			g_ptr_array_add(stalls->found, stall);
	}
	warn_of_gaps(aggregate, &stalls->activity);
	activity_clear(&stalls->activity);
}

static int longest_first(gconstpointer a, gconstpointer b)
{
	const struct stall *x = *(struct stall *const *)a, *y = *(struct stall *const *)b;

	return (x->duration < y->duration) - (x->duration > y->duration);
}

/* The threads of a pool have different names, and the same stalls. */
static struct group *group_of(struct interner *groups, const struct stall *stall)
{
	uint32_t key[MAX_STEPS][4] = { { 0 } };
	struct interned *entry;

	for (size_t i = 0; i < stall->count; i++) {
		const struct step *step = &stall->steps[i];
		const struct task *task = task_get(step->event.task);

		key[i][0] = task->process_comm ?: task->comm;
		key[i][1] = string_id(step_cause(step));
		key[i][2] = step_lock(step);
		key[i][3] = step->manner == MANNER_QUEUED || step->manner == MANNER_THROTTLED ?
				    task_get(step->ahead)->process_comm :
				    frame_get(step->event.caller)->function;
	}
	key[0][1] = key[0][1] * 2 + stall->is_unfinished;
	entry = intern(groups, key, stall->count * sizeof(*key), NULL);
	((struct group *)entry->value)->number = entry->number + 1;
	return (void *)entry->value;
}

static struct table *table_with(const char *name, const struct column *columns, size_t count)
{
	struct table *table = table_new(name);

	for (size_t i = 0; i < count; i++)
		table_add_column(table, &columns[i]);
	return table;
}

static const struct column stall_columns[] = {
	{ "time_ns", .unit = UNIT_TIME },
	{ "duration_ns", .unit = UNIT_NS },
	{ "explained_pct", .unit = UNIT_PERCENT },
	{ "root" },
	{ "trail_ends" },
	{ "unfinished", .unit = UNIT_FLAG },
	{ "host" },
	{ "group", .unit = UNIT_ID },
	{ "group_count", .unit = UNIT_COUNT },
	{ "group_total_ns", .unit = UNIT_NS },
	{ "own", .unit = UNIT_FLAG },
};

static const struct column step_columns[] = {
	{ "stall", .unit = UNIT_ID },
	{ "pid", .unit = UNIT_ID },
	{ "tid", .unit = UNIT_ID },
	{ "comm" },
	{ "cause" },
	{ "lock" },
	{ "type" },
	{ "duration_ns", .unit = UNIT_NS },
	{ "estimated", .unit = UNIT_FLAG },
	{ "syscall" },
	{ "caller" },
	{ "stack", .unit = UNIT_STACK },
	{ "ahead" },
	{ "ahead_tid", .unit = UNIT_ID },
	{ "ahead_caller" },
};

static void add_step(struct table *chains, size_t row, const struct step *step)
{
	const struct event *event = &step->event;
	const struct task *task = task_get(event->task), *ahead = task_get(step->ahead);
	bool is_futex = step_lock(step) && event->subtype == SAMPTRACE_CAUSE_FUTEX;
	const struct cell cells[G_N_ELEMENTS(step_columns)] = {
		number_cell((double)row),
		number_cell(task->pid),
		number_cell(task->tid),
		id_cell(task->comm),
		text_cell(step_cause(step)),
		id_cell(step_lock(step)),
		text_cell(is_futex ? futex_type_names[futex_type_of(event)] : NULL),
		step->manner ? number_cell((double)step->duration) : NO_CELL,
		number_cell(step->is_estimate),
		id_cell(event->syscall),
		id_cell(frame_label(event->caller)),
		{ .known = true, .id = event->stack },
		id_cell(ahead->comm),
		step->ahead ? number_cell(ahead->tid) : NO_CELL,
		id_cell(frame_label(step->ahead_caller)),
	};

	memcpy(table_add_row(chains), cells, sizeof(cells));
}

static void add_stall(struct table *table, const struct stall *stall, const struct group *group)
{
	const struct cell cells[G_N_ELEMENTS(stall_columns)] = {
		number_cell((double)stall->start),
		number_cell((double)stall->duration),
		number_cell(stall_explained_pct(stall)),
		text_cell(stall->root),
		text_cell(stall->ending),
		number_cell(stall->is_unfinished),
		id_cell(stall->host),
		number_cell((double)group->number),
		number_cell((double)group->count),
		number_cell((double)group->total),
		number_cell(stall->is_own),
	};

	for (size_t i = 0; i < stall->count; i++)
		add_step(table->nested, table->rows->len, &stall->steps[i]);
	memcpy(table_add_row(table), cells, sizeof(cells));
}

static void add_for_programs(const GPtrArray *found, struct interner *groups, uint32_t top,
			     GPtrArray *tables)
{
	struct table *table = table_with("stalls", stall_columns, G_N_ELEMENTS(stall_columns));

	table->nested = table_with("chain", step_columns, G_N_ELEMENTS(step_columns));
	for (size_t i = 0; i < MIN(found->len, top ?: UINT32_MAX); i++)
		add_stall(table, found->pdata[i], group_of(groups, found->pdata[i]));
	g_ptr_array_add(tables, table);
}

static struct table *nothing_found(const struct query *query)
{
	g_autofree char *least = format_ns((double)shortest(query));
	struct table *table = table_new("stall");

	table->role = ROLE_CHAIN;
	table->heading = g_strdup_printf(
		"No chosen thread stalled for %s or more. --slow lowers that%s.", least,
		query->with_idle ? "" : ", and --idle counts idle waiting too");
	return table;
}

static void add_for_people(const GPtrArray *found, struct interner *groups,
			   const struct aggregate *aggregate, GPtrArray *tables)
{
	const struct query *query = aggregate->query;
	size_t first = tables->len, shown = 0, top = query->top;

	if ((!top || top == DEFAULT_PAGE_ROWS) && aggregate->view == &page_stalls_view)
		top = PAGE_GROUPS;
	for (size_t i = 0; i < found->len && (!top || shown < top); i++) {
		const struct group *group = group_of(groups, found->pdata[i]);

		if (group->number <= shown)
			continue;
		g_ptr_array_add(tables, stall_in_words(found->pdata[i], group, query));
		shown++;
	}
	if (!shown)
		g_ptr_array_add(tables, nothing_found(query));
	if (((const struct stalls *)aggregate->state)->lacks_own)
		note_own_left_out(tables->pdata[tables->len - 1]);
	for (size_t i = first; i < tables->len; i++) {
		struct table *table = tables->pdata[i];

		table->view = aggregate->view->name;
		table->view_title = aggregate->view->title;
		table->left_out = i + 1 == tables->len ? interner_size(groups) - shown : 0;
	}
}

static void add_tables(struct aggregate *aggregate, GPtrArray *tables)
{
	struct interner groups = { .value_size = sizeof(struct group) };
	GPtrArray *found = stalls_of(aggregate)->found;

	g_ptr_array_sort(found, longest_first);
	for (size_t i = 0; i < found->len; i++) {
		struct group *group = group_of(&groups, found->pdata[i]);

		group->count++;
		group->total += ((struct stall *)found->pdata[i])->duration;
	}
	if (aggregate->query->for_people)
		add_for_people(found, &groups, aggregate, tables);
	else
		add_for_programs(found, &groups, aggregate->query->top, tables);
	interner_clear(&groups);
}

#define STALLS_VIEW(probe)                                                                    \
	{                                                                                     \
		.name = "stalls", .title = "Stalls", .probes = BIT(probe),                    \
		.also_takes = STALL_PROBES | SAMPTRACE_LOCK_PROBES,                           \
		.keys = BIT(KEY_TIME) | BIT(KEY_PROCESS) | BIT(KEY_THREAD) | BIT(KEY_CGROUP), \
		.take = take, .end_source = end_source, .add_tables = add_tables,             \
		.free_state = free_stalls,                                                    \
	}

const struct view stalls_view = STALLS_VIEW(SAMPTRACE_PROBE_SWITCH);
const struct view page_stalls_view = STALLS_VIEW(SAMPTRACE_PROBE_FUTEX);
