// SPDX-License-Identifier: GPL-2.0
#include "analysis/aggregate.h"

#include <string.h>

#include "util/clock.h"

/* The most steps in a timeline that chooses its own. */
#define MAX_STEPS 200

#define MAX_PART_WORDS (KEYS + 4)

static struct key_list keys_with_stack(const struct view *view, const struct query *query)
{
	const struct key_list *asked = query->by.count ? &query->by : &view->default_keys;
	/* A graph is read by name, and a diff drops the pids by itself. */
	bool by_name = !query->by.count && !query->split_by_probes;
	struct key_list keys = { 0 };

	for (const enum key *key = asked->keys; key < asked->keys + asked->count; key++) {
		if (*key != KEY_CALLER)
			key_append(&keys, *key == KEY_PROCESS && by_name ? KEY_PROGRAM : *key);
	}
	if (!query->from_totals)
		key_append(&keys, KEY_STACK);
	else if (key_set(&view->total_keys) & BIT(KEY_CALLER))
		key_append(&keys, KEY_CALLER);
	else if (!query->by.count)
		key_append(&keys, KEY_SYSCALL);
	return keys;
}

static struct key_list with_kinds(struct key_list keys, const struct view *view)
{
	for (size_t i = 0; i < view->kind_keys.count; i++)
		key_append(&keys, view->kind_keys.keys[i]);
	return keys;
}

static struct key_list cgroup_keys(const struct view *view)
{
	const struct key_list alone = KEY_LIST(KEY_CGROUP);

	return view->cgroups_lack_kinds ? alone : with_kinds(alone, view);
}

static struct key_list wanted_keys(const struct view *view, const struct query *query)
{
	switch (query->grouping) {
	case GROUP_STACKS:
		return keys_with_stack(view, query);
	case GROUP_TIME:
		return (struct key_list){ { KEY_TIME }, 1 };
	case GROUP_KINDS:
		return view->kind_keys;
	case GROUP_NAMES:
		return view->name_keys;
	case GROUP_NAMES_AND_KINDS:
		return view->names_by_kind ? with_kinds(view->name_keys, view) :
					     (struct key_list){ 0 };
	case GROUP_CGROUPS:
		return cgroup_keys(view);
	default:
		return query->by.count ? query->by : view->default_keys;
	}
}

static void choose_keys(struct key_list *by, const struct view *view, const struct query *query)
{
	const struct key_list wanted = wanted_keys(view, query), *asked = &wanted;

	if (query->interval)
		key_append(by, KEY_TIME);
	for (size_t i = 0; i < asked->count; i++) {
		enum key key = asked->keys[i];

		if (query->several_runs && key_kinds[key].host_local)
			key_append(by, KEY_HOST);
		/* A thread is in one process, and has its columns. */
		if (key != KEY_PROCESS || !(key_set(asked) & BIT(KEY_THREAD)))
			key_append(by, key);
	}
	/* An address says little without its name, and may have been several locks in turn. */
	if (key_set(by) & BIT(KEY_ADDRESS))
		key_append(by, KEY_LOCK);
	/* A diff's rows are the same in every format, or its verdicts would not be. */
	if (view->is_idle && query->for_people && query->grouping == GROUP_AS_ASKED &&
	    !query->split_by_probes)
		key_append(by, KEY_IDLE);
}

void aggregate_init(struct aggregate *aggregate, const struct view *view, struct query *query)
{
	*aggregate = (struct aggregate){
		.view = view,
		.query = query,
		.context = { .interval =
				     query->grouping == GROUP_TIME ? NS_PER_MS : query->interval,
			     .is_idle = view->is_idle,
			     .caller_for_stack = query->grouping == GROUP_STACKS,
			     .thread_names = g_hash_table_new(NULL, NULL) },
		.own_names = own_names(),
		.parts.value_size = sizeof(struct tally),
	};
	if (view->columns)
		choose_keys(&aggregate->by, view, query);
	aggregate->keys = key_set(&aggregate->by);
}

/* Both a struct tally and a struct row start with a tally. */
void rows_clear(struct interner *rows)
{
	for (size_t i = 0; i < interner_size(rows); i++) {
		struct tally *tally = (void *)interner_at(rows, i)->value;

		for (size_t j = 0; j < MAX_DISTRIBUTIONS; j++)
			distribution_clear(&tally->times[j]);
	}
	interner_clear(rows);
}

void aggregate_clear(struct aggregate *aggregate)
{
	if (aggregate->state)
		aggregate->view->free_state(aggregate->state);
	rows_clear(&aggregate->parts);
	interner_clear(&aggregate->run_times);
	g_hash_table_unref(aggregate->context.thread_names);
}

bool aggregate_admits(const struct aggregate *aggregate, const struct event *event)
{
	struct query *query = aggregate->query;

	return event->time >= query->from && (!query->to || event->time < query->to) &&
	       (!query->filter.given || filter_matches(&query->filter, event));
}

/* 1, 5, 10, 50 ms and so on: each divides the next, so earlier rows fold into later steps. */
void aggregate_reach(struct aggregate *aggregate, uint64_t time)
{
	uint64_t *step = &aggregate->context.interval;

	while ((time - MIN(time, aggregate->query->from)) / *step >= MAX_STEPS) {
		uint64_t digit = *step;

		while (digit >= 10)
			digit /= 10;
		*step *= digit == 1 ? 5 : 2;
	}
}

/* Only a table shows a row's top caller, which takes a part for each. */
static uint32_t part_caller(const struct aggregate *aggregate, const struct event *event)
{
	if (aggregate->query->grouping != GROUP_AS_ASKED)
		return 0;
	return aggregate->keys & HOLDER_KEYS ? event->other_caller : event->caller;
}

struct tally *aggregate_part(struct aggregate *aggregate, const struct event *event)
{
	enum ownership own =
		ownership_of(event, &aggregate->own_names, aggregate->query, aggregate->source);
	uint64_t key[MAX_PART_WORDS];
	struct tally *tally;
	size_t count;

	if (aggregate->query->grouping == GROUP_TIME)
		aggregate_reach(aggregate, event->time);
	for (count = 0; count < aggregate->by.count; count++)
		key[count] = key_value(aggregate->by.keys[count], event, &aggregate->context);
	key[count++] = part_caller(aggregate, event);
	if (aggregate->query->split_by_probes) {
		key[count++] = aggregate->view->probes_of ? aggregate->view->probes_of(event) : 0;
		key[count++] = aggregate->view->target_key ? event->name : 0;
	}
	if (own)
		key[count++] = own;
	tally = (void *)intern(&aggregate->parts, key, count * sizeof(*key), NULL)->value;
	tally->is_own = own;
	tally->is_unasked = own == OWN_UNASKED;
	if (aggregate->view->is_idle)
		*(aggregate->view->is_idle(event) ? &tally->has_idle : &tally->has_other) = true;
	return tally;
}

struct tally *aggregate_row(struct aggregate *aggregate, const struct event *event)
{
	return aggregate_admits(aggregate, event) ? aggregate_part(aggregate, event) : NULL;
}

struct tally *aggregate_sample(struct aggregate *aggregate, const struct event *event)
{
	struct tally *tally = event->weight ? aggregate_row(aggregate, event) : NULL;

	if (tally)
		tally->probes |= event_kinds[event->kind].probes;
	return tally;
}

const uint64_t *aggregate_read_part(const struct aggregate *aggregate, size_t number,
				    struct tally *tally)
{
	const struct interned *part = interner_at(&aggregate->parts, number);

	memcpy(tally, part->value, sizeof(*tally));
	return part->key;
}

static uint64_t keys_in_use(const struct aggregate *aggregate)
{
	uint64_t keys = aggregate->keys & ~BIT(KEY_IDLE);

	for (size_t kind = 0; kind < FILTERS; kind++) {
		if (aggregate->query->filter.given & BIT(kind))
			keys |= BIT(kind == FILTER_TYPE ? KEY_TYPE : filter_infos[kind].key);
	}
	return keys;
}

bool aggregate_uses_cgroups(const struct aggregate *aggregate)
{
	return keys_in_use(aggregate) & BIT(KEY_CGROUP);
}

bool aggregate_looks_into_cgroups(const struct aggregate *aggregate)
{
	const struct key_list alone = cgroup_keys(aggregate->view);

	return keys_in_use(aggregate) & ~(key_set(&alone) | BIT(KEY_CPU) | BIT(KEY_HOST));
}

static bool has_run_times(const struct aggregate *aggregate)
{
	const struct query *query = aggregate->query;

	return (aggregate->keys & (BIT(KEY_THREAD) | BIT(KEY_PROCESS))) && !query->interval &&
	       !query->from && !query->to;
}

void aggregate_add_run_time(struct aggregate *aggregate, const struct event *event)
{
	enum key task = aggregate->keys & BIT(KEY_THREAD) ? KEY_THREAD : KEY_PROCESS;
	uint64_t key[2] = { aggregate->keys & BIT(KEY_HOST) ? aggregate->context.host : 0 };

	if (!has_run_times(aggregate) ||
	    !filter_matches_task(&aggregate->query->filter, event->task))
		return;
	key[1] = key_kinds[task].value(event, &aggregate->context);
	*interner_memo(&aggregate->run_times, key, sizeof(key)) += event->duration;
}

uint64_t aggregate_run_time(const struct aggregate *aggregate, const uint64_t *key)
{
	const struct interned *found;
	uint64_t wanted[2] = { 0 };

	if (!has_run_times(aggregate))
		return 0;
	for (size_t i = 0; i < aggregate->by.count; i++) {
		if (aggregate->by.keys[i] == KEY_HOST)
			wanted[0] = key[i];
		else if (aggregate->by.keys[i] == KEY_THREAD ||
			 aggregate->by.keys[i] == KEY_PROCESS)
			wanted[1] = key[i];
	}
	found = interner_find(&aggregate->run_times, wanted, sizeof(wanted));
	return found ? *found->value : 0;
}

static void merge_part(struct row *row, const struct tally *part, uint32_t caller,
		       const unsigned int *rank)
{
	double first = sum_value(&part->sums[rank[0]]), second = sum_value(&part->sums[rank[1]]);

	for (size_t i = 0; i < MAX_SUMS; i++)
		sum_merge(&row->tally.sums[i], &part->sums[i]);
	for (size_t i = 0; i < MAX_DISTRIBUTIONS; i++)
		distribution_merge(&row->tally.times[i], &part->times[i]);
	row->tally.probes |= part->probes;
	row->tally.waits_only |= part->waits_only;
	row->tally.overflow |= part->overflow;
	row->tally.has_idle |= part->has_idle;
	row->tally.has_other |= part->has_other;

	if (first > row->top_rank[0] || (first == row->top_rank[0] && second >= row->top_rank[1])) {
		row->top_caller = caller;
		row->top_rank[0] = first;
		row->top_rank[1] = second;
	}
}

void aggregate_fold(const struct aggregate *aggregate, size_t key_count, struct interner *rows)
{
	rows->value_size = sizeof(struct row);
	for (size_t i = 0; i < interner_size(&aggregate->parts); i++) {
		const struct interned *part = interner_at(&aggregate->parts, i);
		const struct tally *tally = (const void *)part->value;
		uint64_t key[MAX_PART_WORDS];
		struct row *row;

		memcpy(key, part->key, part->key_size);
		if (aggregate->query->grouping == GROUP_TIME)
			key[0] -= key[0] % aggregate->context.interval;
		row = (void *)intern(rows, key, key_count * sizeof(*key), NULL)->value;
		merge_part(row, tally, key[aggregate->by.count], aggregate->view->rank);
		row->tally.target = key_count == aggregate->by.count ? tally->target : 0;
	}
}
