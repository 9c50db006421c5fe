// SPDX-License-Identifier: GPL-2.0
#include "probes/memory/ledger.h"

#include <math.h>

/* Of a timeline's steps times its rows. */
#define MAX_LEVELS 1000000

struct amount {
	struct sum bytes, blocks;
};

/* What was live at the end of a step in which that changed. */
struct level {
	uint64_t step;
	struct amount live;
};

/* The blocks that go into one row. */
struct account {
	struct event sample; /* one of theirs, to find the row by */
	struct amount live, left; /* the second, by processes that have exited */
	struct sum at_peak;
	uint64_t peak; /* the number of the peak that at_peak is for */
	GArray *levels; /* or NULL */
};

struct block {
	struct account *account;
	uint64_t size;
	uint32_t weight;
};

/* A thread's call whose outcome is yet to come. */
struct call {
	struct event event;
	struct block block; /* that it has handed to realloc() */
};

struct ledger {
	struct aggregate *aggregate;
	bool is_brief;
	const char *unfollowed;
	GHashTable *spaces; /* each a table of blocks by address */
	GHashTable *awaited, *handed_in; /* calls, by tid */
	struct interner accounts;
	double total, highest;
	uint64_t peaks;
};

struct ledger *ledger_new(struct aggregate *aggregate, bool is_brief, const char *unfollowed)
{
	struct ledger *ledger = g_new(struct ledger, 1);

	*ledger = (struct ledger){
		aggregate,
		is_brief,
		unfollowed,
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
		g_hash_table_new_full(NULL, NULL, NULL, g_free),
		g_hash_table_new_full(NULL, NULL, NULL, g_free),
		{ sizeof(struct account) },
	};
	return ledger;
}

static struct account *account_at(const struct ledger *ledger, size_t number)
{
	return (void *)interner_at(&ledger->accounts, number)->value;
}

static void clear_accounts(struct ledger *ledger)
{
	for (size_t i = 0; i < interner_size(&ledger->accounts); i++)
		g_clear_pointer(&account_at(ledger, i)->levels, g_array_unref);
	interner_clear(&ledger->accounts);
	ledger->accounts.value_size = sizeof(struct account);
}

void ledger_free(void *data)
{
	struct ledger *ledger = data;

	g_hash_table_unref(ledger->spaces);
	g_hash_table_unref(ledger->awaited);
	g_hash_table_unref(ledger->handed_in);
	clear_accounts(ledger);
	g_free(ledger);
}

static bool has_levels(const struct ledger *ledger)
{
	const struct aggregate *aggregate = ledger->aggregate;

	return !ledger->is_brief && (aggregate->keys & BIT(KEY_TIME)) && !aggregate->query->by_time;
}

static struct account *account_for(struct ledger *ledger, const struct event *event)
{
	struct aggregate *aggregate = ledger->aggregate;
	uint64_t key[KEYS + 2] = { event->caller, task_get(event->task)->process_comm };
	struct account *account;
	size_t count = 2;
	bool is_new;

	for (const enum key *by = aggregate->by.keys; by < aggregate->by.keys + aggregate->by.count;
	     by++) {
		if (*by != KEY_TIME || ledger->is_brief)
			key[count++] = key_value(*by, event, &aggregate->context);
	}
	account = (void *)intern(&ledger->accounts, key, count * sizeof(*key), &is_new)->value;
	if (is_new)
		account->sample = *event;
	return account;
}

static struct tally *tally_at(struct ledger *ledger, const struct account *account, uint64_t time)
{
	struct event event = account->sample;
	struct tally *tally;

	event.time = time;
	tally = aggregate_part(ledger->aggregate, &event);
	tally->probes |= event_kinds[event.kind].probes;
	sum_add(&tally->sums[HEAP_KNOWN], 1, 0);
	return tally;
}

/* With a @sign of -1, takes back what it added before. That is exact, since all terms are whole. */
static void add_signed(struct sum *sum, uint32_t weight, double value, int sign)
{
	struct sum one = { 0 };

	sum_add(&one, weight, value);
	sum_merge(sum,
		  &(struct sum){ sign, sign * one.exact, sign * one.scaled, sign * one.variance,
				 sign * one.exact_squares, sign * one.scaled_squares });
}

static void add_block(struct amount *amount, const struct block *block, int sign)
{
	add_signed(&amount->bytes, block->weight, (double)block->size, sign);
	add_signed(&amount->blocks, block->weight, 1, sign);
}

/* An account that has not changed since a peak still has what it had then. */
static void catch_up_with_peak(const struct ledger *ledger, struct account *account)
{
	if (account->peak != ledger->peaks)
		account->at_peak = account->live.bytes;
	account->peak = ledger->peaks;
}

static void note_level(struct ledger *ledger, struct account *account, uint64_t time)
{
	struct level level = { .live = account->live };
	GArray *levels;

	aggregate_reach(ledger->aggregate, time);
	level.step = time - time % ledger->aggregate->context.interval;
	levels = account->levels = account->levels ?: g_array_new(FALSE, FALSE, sizeof(level));
	if (levels->len && g_array_index(levels, struct level, levels->len - 1).step >= level.step)
		g_array_index(levels, struct level, levels->len - 1).live = level.live;
	else
		g_array_append_val(levels, level);
}

static void change(struct ledger *ledger, const struct block *block, int sign, uint64_t time)
{
	catch_up_with_peak(ledger, block->account);
	add_block(&block->account->live, block, sign);
	ledger->total += sign * (double)block->weight * (double)block->size;
	if (ledger->total > ledger->highest) {
		ledger->highest = ledger->total;
		ledger->peaks++;
	}
	if (has_levels(ledger))
		note_level(ledger, block->account, time);
}

static void add_freed(struct ledger *ledger, const struct block *block, uint64_t time)
{
	if (!ledger->is_brief)
		sum_add(&tally_at(ledger, block->account, time)->sums[HEAP_FREED], block->weight,
			(double)block->size);
}

/* Returns whether there was a block at the address of @event. */
static bool remove_block(struct ledger *ledger, const struct event *event, struct block *block)
{
	GHashTable *blocks = g_hash_table_lookup(ledger->spaces, GSIZE_TO_POINTER(event->space));
	const struct block *found =
		blocks ? g_hash_table_lookup(blocks, GSIZE_TO_POINTER(event->address)) : NULL;

	if (!found)
		return false;
	*block = *found;
	g_hash_table_remove(blocks, GSIZE_TO_POINTER(event->address));
	change(ledger, block, -1, event->time);
	return true;
}

static void end_block(struct ledger *ledger, const struct event *event)
{
	struct block block;

	if (remove_block(ledger, event, &block))
		add_freed(ledger, &block, event->time);
}

static void insert_block(struct ledger *ledger, const struct event *event,
			 const struct block *block)
{
	GHashTable *blocks = g_hash_table_lookup(ledger->spaces, GSIZE_TO_POINTER(event->space));

	if (!blocks) {
		blocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		g_hash_table_insert(ledger->spaces, GSIZE_TO_POINTER(event->space), blocks);
	}
	end_block(ledger, event);
	g_hash_table_insert(blocks, GSIZE_TO_POINTER(event->address),
			    g_memdup(block, sizeof(*block)));
	change(ledger, block, 1, event->time);
}

static void count_call(struct tally *tally, const struct event *event)
{
	sum_add(&tally->sums[HEAP_CALLS], event->weight, 1);
	if (event->flags & SAMPTRACE_BLOCK_FAILED) {
		sum_add(&tally->sums[HEAP_FAILED], event->weight, 1);
		return;
	}
	sum_add(&tally->sums[HEAP_ALLOCATED], event->weight, (double)event->size);
	distribution_add(&tally->times[HEAP_SIZES], event->size, event->weight);
}

/* Recordings of the first release have no addresses at all, which needs no warning. */
static void take_call(struct ledger *ledger, const struct event *event, bool warns)
{
	struct tally *tally;

	if (event->address)
		end_block(ledger, event);
	tally = aggregate_sample(ledger->aggregate, event);
	if (tally && !ledger->is_brief)
		count_call(tally, event);
	if (!tally || (event->flags & SAMPTRACE_BLOCK_FAILED))
		return;
	if (!(event->flags & SAMPTRACE_BLOCK_FOLLOWED)) {
		sum_add(&tally->sums[HEAP_UNFOLLOWED], event->weight, (double)event->size);
		if (warns && (event->space || event->address))
			run_warn(ledger->aggregate->source, "%s", ledger->unfollowed);
	} else if (event->address) {
		insert_block(
			ledger, event,
			&(struct block){ account_for(ledger, event), event->size, event->weight });
	}
}

static struct call *steal_call(GHashTable *calls, uint64_t tid)
{
	void *call = NULL;

	g_hash_table_steal_extended(calls, GSIZE_TO_POINTER(tid), NULL, &call);
	return call;
}

static void put_call(GHashTable *calls, uint64_t tid, const struct call *call)
{
	g_hash_table_insert(calls, GSIZE_TO_POINTER(tid), g_memdup(call, sizeof(*call)));
}

static void await_result(struct ledger *ledger, const struct event *event)
{
	g_autofree struct call *earlier = steal_call(ledger->awaited, task_get(event->task)->tid);

	if (earlier)
		take_call(ledger, &earlier->event, true);
	put_call(ledger->awaited, task_get(event->task)->tid, &(struct call){ *event });
}

static void take_result(struct ledger *ledger, const struct event *result)
{
	g_autofree struct call *call = steal_call(ledger->awaited, result->old_address);

	if (!call)
		return;
	call->event.time = result->time;
	call->event.address = result->address;
	call->event.flags = result->flags;
	take_call(ledger, &call->event, true);
}

/* A block that realloc() has got counts as freed once it is known not to come back. */
static void take_reallocation(struct ledger *ledger, const struct event *event)
{
	g_autofree struct call *earlier = steal_call(ledger->handed_in, event->old_address);
	struct call call = { *event };

	if (earlier && (event->flags & SAMPTRACE_BLOCK_KEPT) &&
	    earlier->event.address == event->address)
		insert_block(ledger, event, &earlier->block);
	else if (earlier)
		add_freed(ledger, &earlier->block, earlier->event.time);
	if (!(event->flags & SAMPTRACE_BLOCK_KEPT) && remove_block(ledger, event, &call.block))
		put_call(ledger->handed_in, event->old_address, &call);
}

void ledger_take(struct ledger *ledger, const struct event *event)
{
	if (event->kind == EVENT_MALLOC && (event->flags & SAMPTRACE_BLOCK_AWAITED))
		await_result(ledger, event);
	else if (event->kind == EVENT_MALLOC || event->kind == EVENT_KMALLOC)
		take_call(ledger, event, true);
	else if (event->kind == EVENT_MALLOC_RESULT)
		take_result(ledger, event);
	else if (event->kind == EVENT_FREE &&
		 (event->flags & (SAMPTRACE_BLOCK_HANDED_IN | SAMPTRACE_BLOCK_KEPT)))
		take_reallocation(ledger, event);
	else if (event->kind == EVENT_FREE || event->kind == EVENT_KFREE)
		end_block(ledger, event);
}

/* Those in the space that @end names or, if that is NULL, those that the end of the run has cut off. */
static void end_calls(struct ledger *ledger, GHashTable *calls, const struct event *end)
{
	GHashTableIter each;
	struct call *call;

	g_hash_table_iter_init(&each, calls);
	while (g_hash_table_iter_next(&each, NULL, (void **)&call)) {
		if (end && call->event.space != end->space)
			continue;
		if (call->block.account)
			add_freed(ledger, &call->block, call->event.time);
		else
			take_call(ledger, &call->event, end);
		g_hash_table_iter_remove(&each);
	}
}

void ledger_end_space(struct ledger *ledger, const struct event *event, bool kept)
{
	GHashTable *blocks = g_hash_table_lookup(ledger->spaces, GSIZE_TO_POINTER(event->space));
	GHashTableIter each;
	struct block *block;

	end_calls(ledger, ledger->awaited, event);
	end_calls(ledger, ledger->handed_in, event);
	if (!blocks)
		return;
	g_hash_table_iter_init(&each, blocks);
	while (g_hash_table_iter_next(&each, NULL, (void **)&block)) {
		change(ledger, block, -1, event->time);
		if (kept)
			add_block(&block->account->left, block, 1);
	}
	g_hash_table_remove(ledger->spaces, GSIZE_TO_POINTER(event->space));
}

static void put_live(const struct ledger *ledger, struct tally *tally, const struct amount *live)
{
	sum_merge(&tally->sums[HEAP_LIVE], &live->bytes);
	if (!ledger->is_brief)
		sum_merge(&tally->sums[HEAP_LIVE_BLOCKS], &live->blocks);
}

/* A run ends a moment after its -d, which makes no step of its own. */
static void put_levels(struct ledger *ledger, const struct account *account, uint64_t end)
{
	const struct level *level = (void *)account->levels->data,
			   *last = level + account->levels->len - 1;
	uint64_t interval = ledger->aggregate->context.interval;

	for (uint64_t step = level->step - level->step % interval;
	     step + interval / 20 < end || step <= last->step; step += interval) {
		while (level < last && level[1].step < step + interval)
			level++;
		put_live(ledger, tally_at(ledger, account, step), &level->live);
		if (step + interval < step)
			break;
	}
}

/* Returns the end of the timeline, or 0 if it cannot have levels. */
static uint64_t end_of_levels(struct ledger *ledger)
{
	struct aggregate *aggregate = ledger->aggregate;
	const struct query *query = aggregate->query;
	uint64_t end = MIN(query->to ?: UINT64_MAX, aggregate->source->duration);

	for (size_t i = 0; i < interner_size(&ledger->accounts); i++) {
		const GArray *levels = account_at(ledger, i)->levels;

		end = MAX(end, g_array_index(levels, struct level, levels->len - 1).step + 1);
	}
	/* A later run could lengthen the steps, and levels cannot be added up. */
	if (!query->interval && query->several_runs)
		return 0;
	aggregate_reach(aggregate, end);
	if ((end - MIN(end, query->from)) / aggregate->context.interval <=
	    MAX_LEVELS / MAX(interner_size(&ledger->accounts), 1))
		return end;
	run_warn(
		aggregate->source,
		"live bytes by time would take over %d rows, and are left out; give a longer --interval, or fewer keys to --by",
		MAX_LEVELS);
	return 0;
}

static void settle_account(struct ledger *ledger, struct account *account, uint64_t end)
{
	catch_up_with_peak(ledger, account);
	if (end) {
		put_levels(ledger, account, end);
	} else if (!has_levels(ledger)) {
		struct tally *tally = tally_at(ledger, account, account->sample.time);

		put_live(ledger, tally, &account->live);
		put_live(ledger, tally, &account->left);
	}
	if (!ledger->is_brief && account->at_peak.samples)
		sum_merge(&tally_at(ledger, account, account->sample.time)->sums[HEAP_PEAK],
			  &account->at_peak);
}

void ledger_settle(struct ledger *ledger)
{
	uint64_t end;

	end_calls(ledger, ledger->awaited, NULL);
	end_calls(ledger, ledger->handed_in, NULL);
	end = has_levels(ledger) ? end_of_levels(ledger) : 0;
	for (size_t i = 0; i < interner_size(&ledger->accounts); i++)
		settle_account(ledger, account_at(ledger, i), end);
	if (interner_size(&ledger->accounts) && ledger->aggregate->view->sort_if_known)
		ledger->aggregate->knows_better_sort = true;
	if (interner_size(&ledger->accounts) && ledger->aggregate->source->dropped)
		run_warn(ledger->aggregate->source,
			 "frees may be among the lost records, so live bytes may be too high");
	g_hash_table_remove_all(ledger->spaces);
	clear_accounts(ledger);
	ledger->total = ledger->highest = 0;
	ledger->peaks = 0;
}

void ledger_end_source(struct aggregate *aggregate)
{
	if (aggregate->state)
		ledger_settle(aggregate->state);
}

struct cell cell_heap_bytes(const struct row_facts *row, unsigned int sum)
{
	return cell_sized(row, sum, SAMPTRACE_LARGE_ALLOCATION);
}

struct cell cell_followed(const struct row_facts *row, unsigned int sum)
{
	struct cell cell =
		sum == HEAP_LIVE_BLOCKS ? cell_count(row, sum) : cell_heap_bytes(row, sum);

	if (!row->tally->sums[HEAP_KNOWN].samples)
		return NO_CELL;
	if (sum != HEAP_LIVE_BLOCKS)
		cell.high += sum_value(&row->tally->sums[HEAP_UNFOLLOWED]);
	return cell;
}

/*
 * The highest of n estimates is too high, by up to sqrt(2 ln n) of their standard errors. There are
 * about as many independent ones as times that the live samples have been replaced.
 */
struct cell cell_peak(const struct row_facts *row, unsigned int sum)
{
	struct sum wider = row->tally->sums[sum];
	struct cell cell = cell_followed(row, sum);
	double turns;

	if (row->keys & BIT(KEY_TIME))
		return NO_CELL;
	if (!cell.known || wider.variance <= 0)
		return cell;
	turns = MAX(row->tally->sums[HEAP_ALLOCATED].variance / wider.variance, 1);
	wider.variance *= pow(1 + sqrt(2 * log(turns)) / 1.96, 2);
	cell.low = MIN(cell.low, sum_estimate(&wider, 0).low);
	return cell;
}
