// SPDX-License-Identifier: GPL-2.0
/*
 * The memory view: what is allocated, mapped and resident at the end, side by side. A process's
 * resident bytes are counted, page by page. Those of any smaller row come from its sampled mappings.
 */
#include <string.h>

#include "analysis/tabulate.h"
#include "probes/memory/gaps.h"
#include "probes/memory/ledger.h"
#include "probes/memory/live.h"
#include "unwind/stacks.h"

#define CODE_ROWS 8
#define PROCESS_KEYS (BIT(KEY_PROCESS) | BIT(KEY_PROGRAM) | BIT(KEY_CGROUP) | BIT(KEY_HOST))

enum {
	MAPPED = BRIEF_LEDGER_SUMS,
	RESIDENT,
	UNCOUNTED,
	ALLOCATORS, /* resident, in mappings that an allocator has made */
	RSS,
	RSS_ANON,
	VM_SIZE,
	RESIDENT_BEFORE,
	MAPPED_BEFORE,
};

struct state {
	struct ledger *ledger;
	struct live *live;
	GHashTable *tasks; /* by space, one that the filters have let in */
	GHashTable *counted_at_start; /* pids */
	struct gap_doubts doubts;
	struct run run; /* the sources' rates */
	struct query code_query;
	struct aggregate *by_code; /* the same again by process and caller, or NULL */
};

static bool has_whole_processes(const struct aggregate *aggregate)
{
	const struct query *query = aggregate->query;

	return !(key_set(&aggregate->by) & ~PROCESS_KEYS) &&
	       !(filter_keys(&query->filter) & ~(PROCESS_KEYS | BIT(KEY_THREAD))) && !query->from;
}

static bool is_allocators(const struct event *event)
{
	return event->kind == EVENT_MAP &&
	       (event->subtype == SAMPTRACE_CALL_BRK || user_is_in_allocator(event->stack));
}

static struct state *state_new(struct aggregate *aggregate)
{
	const struct query *query = aggregate->query;
	struct state *state = g_new(struct state, 1);

	*state = (struct state){
		ledger_new(aggregate, true, UNFOLLOWED_MALLOC),
		live_new(),
		g_hash_table_new(NULL, NULL),
		g_hash_table_new(NULL, NULL),
		{ g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL) },
	};
	if (!has_whole_processes(aggregate) || query->grouping != GROUP_AS_ASKED ||
	    query->split_by_probes)
		return state;
	state->code_query = *query;
	state->code_query.by = (struct key_list)KEY_LIST(KEY_PROCESS, KEY_CALLER);
	state->code_query.top = 0;
	state->code_query.sort = NULL;
	state->by_code = g_new(struct aggregate, 1);
	aggregate_init(state->by_code, aggregate->view, &state->code_query);
	state->by_code->source = aggregate->source;
	return state;
}

static void free_state(void *data)
{
	struct state *state = data;

	ledger_free(state->ledger);
	live_free(state->live);
	g_hash_table_unref(state->tasks);
	g_hash_table_unref(state->counted_at_start);
	g_hash_table_unref(state->doubts.forked);
	g_hash_table_unref(state->doubts.uncounted_before);
	if (state->by_code)
		aggregate_clear(state->by_code);
	g_free(state->by_code);
	run_clear(&state->run);
	g_free(state);
}

static void take_mapping(struct aggregate *aggregate, struct state *state,
			 const struct event *event)
{
	struct tally *tally =
		event->size > event->old_size ? aggregate_sample(aggregate, event) : NULL;
	struct live_account account = { 0 };

	if (tally) {
		account.part = part_of(tally);
		account.still_mapped = account.at_exit = BIT(MAPPED);
		if (!has_whole_processes(aggregate)) {
			account.resident = BIT(RESIDENT);
			account.uncounted = BIT(UNCOUNTED);
		}
		if (is_allocators(event))
			account.resident |= BIT(ALLOCATORS);
	}
	live_follow(state->live, event, tally ? &account : NULL);
}

static void note_doubts(struct state *state, const struct event *summary, bool has_start)
{
	void *pid = GUINT_TO_POINTER(task_get(summary->task)->pid);

	if (!(summary->flags & SAMPTRACE_CENSUS_OLDER) &&
	    (summary->flags & SAMPTRACE_CENSUS_FORKED))
		g_hash_table_add(state->doubts.forked, pid);
	else if (!has_start && (summary->flags & SAMPTRACE_CENSUS_OLDER) &&
		 !g_hash_table_contains(state->counted_at_start, pid))
		g_hash_table_add(state->doubts.uncounted_before, pid);
}

static void add_census(struct aggregate *aggregate, struct state *state, const struct census *last)
{
	const struct census *first =
		census_in(live_censuses(state->live)->first, last->summary.space);
	struct event event = last->summary;
	struct tally *tally;

	/* The thread that it names may not be a chosen one. */
	event.task =
		GPOINTER_TO_UINT(g_hash_table_lookup(state->tasks, GSIZE_TO_POINTER(event.space))) ?:
			event.task;
	tally = has_whole_processes(aggregate) ? aggregate_row(aggregate, &event) : NULL;
	if (!tally)
		return;
	tally->probes |= aggregate->view->borrows;
	sum_add(&tally->sums[RSS], 1, (double)census_rss(&event));
	sum_add(&tally->sums[RSS_ANON], 1, (double)census_rss_anon(&event));
	sum_add(&tally->sums[VM_SIZE], 1, (double)census_vm_size(&event));
	note_doubts(state, &event, first);
	if (first)
		sum_add(&tally->sums[MAPPED_BEFORE], 1, (double)census_vm_size(&first->summary));
	if (last->is_whole && (!first || first->is_whole)) {
		uint64_t before = first ? census_common_bytes(first, last) : 0;

		sum_add(&tally->sums[RESIDENT], 1,
			(double)(census_bytes(last, 0, UINT64_MAX) - before));
		if (first)
			sum_add(&tally->sums[RESIDENT_BEFORE], 1, (double)before);
	} else {
		sum_add(&tally->sums[UNCOUNTED], 1, (double)census_rss(&event));
	}
}

/* What a process had before an exec is not there at its end. Only a census tells that from an exit. */
static void end_space(struct aggregate *aggregate, struct state *state, const struct event *event)
{
	const struct census *census = census_at_exit(live_censuses(state->live), event->space);
	bool kept = census || !(run_probes(aggregate->source) & BIT(SAMPTRACE_PROBE_FAULT));

	if (census)
		add_census(aggregate, state, census);
	ledger_end_space(state->ledger, event, kept);
	(kept ? live_end_space : live_drop_space)(state->live, event->space);
	g_hash_table_remove(state->tasks, GSIZE_TO_POINTER(event->space));
}

static void take(struct aggregate *aggregate, const struct event *event)
{
	struct state *state;

	if (is_past_slice(aggregate, event))
		return;
	state = aggregate->state = aggregate->state ?: state_new(aggregate);
	if (state->by_code) {
		struct event copy = *event;

		/* An allocator maps for all its callers, whichever happens to make it. */
		if (is_allocators(event))
			copy.caller = marker_frame_id("[allocator]");
		state->by_code->context.host = aggregate->context.host;
		take(state->by_code, &copy);
	}
	if (event->weight && aggregate_admits(aggregate, event))
		g_hash_table_insert(state->tasks, GSIZE_TO_POINTER(event->space),
				    GUINT_TO_POINTER(event->task));
	if (event->kind == EVENT_CENSUS && (event->flags & SAMPTRACE_CENSUS_START))
		g_hash_table_add(state->counted_at_start,
				 GUINT_TO_POINTER(task_get(event->task)->pid));

	if (event->kind == EVENT_MAP)
		take_mapping(aggregate, state, event);
	else if (event->kind == EVENT_SPACE_END)
		end_space(aggregate, state, event);
	else if (event->kind == EVENT_RESIDENT || event->kind == EVENT_CENSUS)
		live_take_other(state->live, event, aggregate->source);
	else
		ledger_take(state->ledger, event);
}

static void end_source(struct aggregate *aggregate)
{
	struct state *state = aggregate->state;
	GHashTableIter each;
	void *census;

	if (!state)
		return;
	if (state->by_code) {
		end_source(state->by_code);
		run_add(&state->run, aggregate->source);
	}
	g_hash_table_iter_init(&each, live_censuses(state->live)->last);
	while (g_hash_table_iter_next(&each, NULL, &census))
		add_census(aggregate, state, census);
	ledger_settle(state->ledger);
	live_end_run(state->live);
	g_hash_table_remove_all(state->tasks);
	g_hash_table_remove_all(state->counted_at_start);
}

/* In a recording that lacks the probe, nothing is known. With it, no sample means next to none. */
static struct cell sampled(const struct row_facts *row, unsigned int sum)
{
	enum samptrace_probe probe =
		sum == HEAP_LIVE ? SAMPTRACE_PROBE_MALLOC : SAMPTRACE_PROBE_MMAP;
	const struct sum *sums = row->tally->sums;
	double rate = run_max_rate(row->run, BIT(probe), NULL);
	struct cell cell = sum_estimate(&sums[sum], (sum == HEAP_LIVE ? SAMPTRACE_LARGE_ALLOCATION :
									SAMPTRACE_LARGE_BYTES) *
							    (1 - 1 / MAX(rate, 1)));

	if (!(run_probes(row->run) & BIT(probe)) ||
	    (sum == HEAP_LIVE && sums[HEAP_UNFOLLOWED].samples && !sums[HEAP_KNOWN].samples))
		return NO_CELL;
	cell.high += sum == HEAP_LIVE ? sum_value(&sums[HEAP_UNFOLLOWED]) : 0;
	return cell;
}

static struct cell counted(const struct row_facts *row, unsigned int sum)
{
	return row->tally->sums[sum].samples ? number_cell(sum_value(&row->tally->sums[sum])) :
					       NO_CELL;
}

static struct cell resident(const struct row_facts *row, unsigned int sum)
{
	const struct sum *sums = row->tally->sums;

	if (sums[RSS].samples)
		return resident_cell(row, number_cell(sum_value(&sums[sum])), UNCOUNTED);
	return sums[sum].samples ? resident_cell(row, sampled(row, sum), UNCOUNTED) : NO_CELL;
}

static struct cell allocators(const struct row_facts *row, unsigned int sum)
{
	return resident(row, RESIDENT).known ? sampled(row, sum) : NO_CELL;
}

#define BYTES(name, title, is_estimate)                                \
	{                                                              \
		name, title, UNIT_BYTES, is_estimate, .is_level = true \
	}

static const struct view_column columns[] = {
	{ BYTES("heap_bytes", "HEAP", true), sampled, HEAP_LIVE },
	{ BYTES("mapped_bytes", "MAPPED", true), sampled, MAPPED },
	{ BYTES("resident_bytes", "RESIDENT", true), resident, RESIDENT },
	{ BYTES("allocator_bytes", "OF IT ALLOCATOR'S", true), allocators, ALLOCATORS, SHOW_WIDE },
	{ BYTES("rss_bytes", "KERNEL'S RSS", false), counted, RSS, SHOW_IF_KNOWN },
	{ BYTES("rss_anon_bytes", "OF IT ANON", false), counted, RSS_ANON, SHOW_WIDE },
	{ BYTES("vm_size_bytes", "KERNEL'S VSZ", false), counted, VM_SIZE, SHOW_IF_KNOWN },
	{ BYTES("mapped_before_bytes", "MAPPED BEFORE", false), counted, MAPPED_BEFORE, SHOW_WIDE },
	{ BYTES("resident_before_bytes", "RESIDENT FROM BEFORE", false), counted, RESIDENT_BEFORE,
	  SHOW_WIDE },
	{},
};

static const struct view_metric metrics[] = {
	{ "resident_bytes", BIT(RESIDENT), .by_default = true, .most = SAMPTRACE_LARGE_BYTES },
	{ "heap_bytes", BIT(HEAP_LIVE), .by_default = true, .most = SAMPTRACE_LARGE_ALLOCATION },
	{ "mapped_bytes", BIT(MAPPED), .by_default = true, .most = SAMPTRACE_LARGE_BYTES },
	{},
};

static const struct counter counters[] = { {} };

static double held(const struct cell *cells, const struct table *table)
{
	return MAX(cells[table_find_column(table, "heap_bytes")].value,
		   cells[table_find_column(table, "resident_bytes")].value);
}

static int by_held(gconstpointer a, gconstpointer b, gpointer table)
{
	double x = held(*(struct cell *const *)a, table), y = held(*(struct cell *const *)b, table);

	return (x < y) - (x > y);
}

static struct table *make_code_table(struct aggregate *by_code, const struct run *run)
{
	g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(table_free);
	struct table *table;

	tabulate(by_code, run, tables);
	table = g_ptr_array_steal_index(tables, 0);
	g_ptr_array_sort_with_data(table->rows, by_held, table);
	g_ptr_array_set_size(table->rows, MIN(table->rows->len, CODE_ROWS));
	g_free(table->name);
	table->name = g_strdup("memory_by_code");
	table->heading =
		g_strdup("The code that holds the most, by where it was allocated or mapped");
	table->footnote = "If a caller is only a wrapper, 'report malloc --by stack' goes further.";
	table->role = ROLE_OTHER;
	table->is_extra = true;
	return table;
}

static void add_tables(struct aggregate *aggregate, GPtrArray *tables)
{
	struct state *state = aggregate->state;
	struct table *rows = NULL;

	for (size_t i = 0; state && state->by_code && i < tables->len; i++) {
		if (!strcmp(((struct table *)tables->pdata[i])->name, aggregate->view->name))
			rows = tables->pdata[i];
	}
	if (!rows)
		return;
	explain_gaps(rows, &state->doubts);
	g_ptr_array_add(tables, make_before_table(rows));
	g_ptr_array_add(tables, make_code_table(state->by_code, &state->run));
}

DEFINE_VIEW(
	memory, "Memory", "resident_bytes", KEY_LIST(KEY_PROCESS), NO_TOTALS,
	KEY_LIST(KEY_PROCESS, KEY_CALLER, KEY_STACK, KEY_THREAD, KEY_CGROUP, KEY_HOST),
	.borrows = BIT(SAMPTRACE_PROBE_MALLOC) | BIT(SAMPTRACE_PROBE_MMAP), .only_when_named = true,
	.name_keys = KEY_LIST(KEY_PROGRAM), .sort[1] = "heap_bytes",
	.rank = { RESIDENT, HEAP_LIVE },
	.footnote =
		"HEAP, MAPPED and RESIDENT are what came during the watch, as of its end or the process's exit.",
	.end_source = end_source, .add_tables = add_tables, .free_state = free_state);
