// SPDX-License-Identifier: GPL-2.0
#include "analysis/aggregate.h"

#include "analysis/spread.h"
#include "util/clock.h"

/* The most steps in a timeline that chooses its own. */
#define MAX_STEPS 200

/* Rows by time get longer steps after this many parts in steps of one length, if those are not few. */
#define PARTS_IN_STEPS 150000
#define FEW_STEPS 50

#define MANY_PARTS 50000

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

	if (query->interval || query->by_time)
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

static bool chooses_steps(const struct query *query)
{
	return query->grouping == GROUP_TIME || (query->by_time && !query->interval);
}

void aggregate_init(struct aggregate *aggregate, const struct view *view, struct query *query)
{
	*aggregate = (struct aggregate){
		.view = view,
		.query = query,
		.context = { .interval = chooses_steps(query) ? NS_PER_MS : query->interval,
			     .is_idle = view->is_idle,
			     .caller_for_stack = query->grouping == GROUP_STACKS,
			     .thread_names = g_hash_table_new(NULL, NULL) },
		.own_names = own_names(),
		.parts.value_size = sizeof(struct tally_part),
	};
	if (view->columns)
		choose_keys(&aggregate->by, view, query);
	aggregate->keys = key_set(&aggregate->by);
	if (aggregate->context.interval)
		aggregate->spread = spread_new(view, query);
}

void aggregate_clear(struct aggregate *aggregate)
{
	size_t parts = interner_size(&aggregate->parts);

	if (aggregate->state)
		aggregate->view->free_state(aggregate->state);
	g_clear_pointer(&aggregate->spread, spread_free);
	for (size_t i = 0; i < parts; i++)
		part_clear((void *)interner_at(&aggregate->parts, i)->value);
	interner_clear(&aggregate->parts);
	pins_clear(&aggregate->pins);
	interner_clear(&aggregate->run_times);
	g_hash_table_unref(aggregate->context.thread_names);
	if (parts >= MANY_PARTS && aggregate->query->split_by_probes)
		parts_give_back_memory();
}

bool aggregate_admits(const struct aggregate *aggregate, const struct event *event)
{
	struct query *query = aggregate->query;

	return event->time >= query->from && (!query->to || event->time < query->to) &&
	       (!query->filter.given || filter_matches(&query->filter, event));
}

static bool needs_longer_steps(const struct aggregate *aggregate, uint64_t time)
{
	uint64_t steps = (time - MIN(time, aggregate->query->from)) / aggregate->context.interval;

	return steps >= MAX_STEPS ||
	       (aggregate->query->by_time && steps >= FEW_STEPS &&
		interner_size(&aggregate->parts) - aggregate->parts_in_shorter_steps >=
			PARTS_IN_STEPS);
}

/* 1, 5, 10, 50 ms and so on: each divides the next, so earlier rows fold into later steps. */
void aggregate_reach(struct aggregate *aggregate, uint64_t time)
{
	uint64_t *step = &aggregate->context.interval;

	while (chooses_steps(aggregate->query) && needs_longer_steps(aggregate, time)) {
		uint64_t digit = *step;

		while (digit >= 10)
			digit /= 10;
		*step *= digit == 1 ? 5 : 2;
		aggregate->parts_in_shorter_steps = interner_size(&aggregate->parts);
	}
}

/* Only a table shows a row's top caller, which takes a part for each. */
static uint32_t part_caller(const struct aggregate *aggregate, const struct event *event)
{
	if (aggregate->query->grouping != GROUP_AS_ASKED)
		return 0;
	return aggregate->keys & HOLDER_KEYS ? event->other_caller : event->caller;
}

static bool pins_tallies(const struct view *view)
{
	return view->free_state && !view->keeps_no_tallies;
}

/* A diff or a graph, which have the most parts. */
static bool shows_only_sums(const struct query *query)
{
	return query->split_by_probes || query->grouping == GROUP_STACKS;
}

/* Few parts have flags, so the others do without that word. */
static struct tally *tally_at(void *context, struct part_key *key)
{
	struct aggregate *aggregate = context;
	size_t size = (key->count + !!key->flags) * sizeof(*key->words);
	struct tally *tally;
	struct tally_part *part;

	key->words[key->count] = key->flags;
	part = (void *)intern(&aggregate->parts, key->words, size, NULL)->value;
	tally = pins_tallies(aggregate->view) ? part_pinned_tally(part, &aggregate->pins) :
						part_tally(part);
	for (size_t i = 0; i < MAX_DISTRIBUTIONS; i++)
		tally->times[i].only_extremes = shows_only_sums(aggregate->query);
	tally->is_own = key->flags & PART_OWN;
	tally->is_unasked = key->flags & PART_UNASKED;
	return tally;
}

uint64_t aggregate_part_flags(const struct aggregate *aggregate, const struct interned *part)
{
	size_t count = aggregate->by.count + (aggregate->query->split_by_probes ? 3 : 1);

	return part->key_size > count * sizeof(uint64_t) ? ((const uint64_t *)part->key)[count] : 0;
}

void aggregate_settle(struct aggregate *aggregate)
{
	if (aggregate->spread &&
	    !spread_end(aggregate->spread,
			&(struct spread_sink){ aggregate->context.interval, tally_at, aggregate }))
		aggregate->is_unspread = true;
}

static void make_key(struct aggregate *aggregate, const struct event *event, struct part_key *key)
{
	static const uint64_t own_flags[] = {
		[OWN_ASKED_FOR] = PART_OWN, [OWN_UNASKED] = PART_OWN | PART_UNASKED
	};
	const struct view *view = aggregate->view;
	size_t count = 0;

	aggregate_settle(aggregate);
	aggregate_reach(aggregate, MIN(event->time, aggregate->query->to ?: UINT64_MAX));
	for (size_t i = 0; i < aggregate->by.count; i++)
		key->words[count++] = key_value(aggregate->by.keys[i], event, &aggregate->context);
	key->words[count++] = part_caller(aggregate, event);
	if (aggregate->query->split_by_probes) {
		key->words[count++] = view->probes_of ? view->probes_of(event) : 0;
		key->words[count++] = view->target_key ? event->name : 0;
	}
	key->count = count;
	key->flags = own_flags[ownership_of(event, &aggregate->own_names, aggregate->query,
					    aggregate->source)];
}

static struct tally *note_idle(const struct view *view, const struct event *event,
			       struct tally *tally)
{
	if (view->is_idle)
		*(view->is_idle(event) ? &tally->has_idle : &tally->has_other) = true;
	return tally;
}

struct tally *aggregate_part(struct aggregate *aggregate, const struct event *event)
{
	struct part_key key;
	struct tally *tally;

	make_key(aggregate, event, &key);
	tally = tally_at(aggregate, &key);
	if (aggregate->spread)
		spread_begin(aggregate->spread, event, &key, tally);
	return note_idle(aggregate->view, event, tally);
}

/* An event that ends after the slice is in no row, but some of its time may be in the steps. */
static struct tally *late_part(struct aggregate *aggregate, const struct event *event)
{
	struct query *query = aggregate->query;
	struct part_key key;

	if (!query->to || event->time < query->to || event->time - query->to >= event->duration ||
	    aggregate->view->free_state ||
	    (query->filter.given && !filter_matches(&query->filter, event)))
		return NULL;
	make_key(aggregate, event, &key);
	return note_idle(aggregate->view, event, spread_begin_late(aggregate->spread, event, &key));
}

struct tally *aggregate_row(struct aggregate *aggregate, const struct event *event)
{
	if (aggregate_admits(aggregate, event))
		return aggregate_part(aggregate, event);
	return aggregate->spread ? late_part(aggregate, event) : NULL;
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

	part_read((const void *)part->value, tally);
	return part->key;
}

static uint64_t keys_in_use(const struct aggregate *aggregate)
{
	return (aggregate->keys & ~BIT(KEY_IDLE)) | filter_keys(&aggregate->query->filter);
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

	return (aggregate->keys & (BIT(KEY_THREAD) | BIT(KEY_PROCESS))) &&
	       !aggregate->context.interval && !query->from && !query->to;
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
