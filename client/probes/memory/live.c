// SPDX-License-Identifier: GPL-2.0
#include "probes/memory/live.h"

/* An mremap is overtaken by about one mapping for each other thread. */
#define MAX_REPLACED 64

/* A sample. Its pieces are summed before it is weighed, as its variance needs. */
struct mapping {
	struct live_account account;
	uint32_t weight;
	uint64_t bytes, resident; /* in all of its pieces */
	bool settled;
};

struct piece {
	uint64_t start, end;
	uint64_t since; /* it has been at this address */
	uint64_t until; /* it was replaced */
	struct mapping *mapping;
};

struct space {
	GTree *pieces; /* they do not overlap */
	/* The latest that were mapped over, in case an mremap had moved them but not yet returned. */
	GQueue replaced;
};

struct live {
	GHashTable *spaces;
	struct censuses censuses;
	bool has_touches;
};

static int by_start(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
	const struct piece *x = a, *y = b;

	return (x->start > y->start) - (x->start < y->start);
}

static void free_piece(void *data)
{
	struct piece *piece = data;

	piece->mapping->bytes -= piece->end - piece->start;
	if (!piece->mapping->bytes)
		g_free(piece->mapping);
	g_free(piece);
}

static struct piece *new_piece(struct mapping *mapping, uint64_t start, uint64_t end,
			       uint64_t since)
{
	mapping->bytes += end - start;
	return g_memdup(&(struct piece){ start, end, since, UINT64_MAX, mapping },
			sizeof(struct piece));
}

static struct piece *copy_within(const struct piece *piece, uint64_t start, uint64_t end)
{
	return new_piece(piece->mapping, MAX(piece->start, start), MIN(piece->end, end),
			 piece->since);
}

static void insert(GTree *pieces, struct piece *piece)
{
	g_tree_insert(pieces, piece, piece);
}

static void free_space(void *data)
{
	struct space *space = data;

	g_queue_clear_full(&space->replaced, free_piece);
	g_tree_unref(space->pieces);
	g_free(space);
}

struct live *live_new(void)
{
	struct live *live = g_new0(struct live, 1);

	live->spaces = g_hash_table_new_full(NULL, NULL, NULL, free_space);
	censuses_init(&live->censuses);
	return live;
}

struct live *live_new_for_touches(void)
{
	struct live *live = live_new();

	live->has_touches = true;
	return live;
}

const struct censuses *live_censuses(const struct live *live)
{
	return &live->censuses;
}

void live_free(void *data)
{
	struct live *live = data;

	g_hash_table_unref(live->spaces);
	censuses_clear(&live->censuses);
	g_free(live);
}

struct search {
	uint64_t address;
	struct piece *found;
};

static int approach(gconstpointer key, gconstpointer data)
{
	struct search *search = (struct search *)data;
	struct piece *piece = (struct piece *)key;

	if (piece->start <= search->address && piece->end <= search->address)
		return 1;
	search->found = piece;
	return piece->start <= search->address ? 0 : -1;
}

/* The first piece that ends after @address. */
static struct piece *piece_from(GTree *pieces, uint64_t address)
{
	struct search search = { address };

	g_tree_search(pieces, approach, &search);
	return search.found;
}

/*
 * Takes [start, end) out of the pieces that were there before @before, and adds
 * it to @taken unless that is NULL. Events come in the order in which calls
 * return, so another thread may have been given this range in the meantime.
 */
static void cut(GTree *pieces, uint64_t start, uint64_t end, uint64_t before, GQueue *taken)
{
	struct piece *piece;

	for (uint64_t at = start;
	     at < end && (piece = piece_from(pieces, at)) && piece->start < end;) {
		at = piece->end;
		if (piece->since > before)
			continue;
		g_tree_steal(pieces, piece);
		if (piece->start < start)
			insert(pieces, copy_within(piece, 0, start));
		if (piece->end > end)
			insert(pieces, copy_within(piece, end, UINT64_MAX));
		if (taken)
			g_queue_push_tail(taken, copy_within(piece, start, end));
		free_piece(piece);
	}
}

/* Copies from the replaced pieces what was in [start, end) at @time. */
static void recover(struct space *space, uint64_t start, uint64_t end, uint64_t time, GQueue *taken)
{
	for (GList *link = space->replaced.head; start < end && link; link = link->next) {
		const struct piece *piece = link->data;

		if (piece->since <= time && time < piece->until && piece->start < end &&
		    piece->end > start)
			g_queue_push_tail(taken, copy_within(piece, start, end));
	}
}

static void make_room(struct space *space, const struct event *event, uint64_t before)
{
	GQueue taken = G_QUEUE_INIT;
	struct piece *piece;

	cut(space->pieces, event->address, event->address + event->size, before, &taken);
	while ((piece = g_queue_pop_head(&taken))) {
		piece->until = event->time;
		g_queue_push_tail(&space->replaced, piece);
	}
	while (space->replaced.length > MAX_REPLACED)
		free_piece(g_queue_pop_head(&space->replaced));
}

static void put_down(GTree *pieces, GQueue *moving, const struct event *event)
{
	uint64_t shift = event->address - event->old_address;
	struct piece *piece;

	while ((piece = g_queue_pop_head(moving))) {
		piece->start += shift;
		piece->end += shift;
		piece->since = event->time;
		/* Moved pieces can overlap if a recording's times are out of order. */
		cut(pieces, piece->start, piece->end, UINT64_MAX, NULL);
		insert(pieces, piece);
	}
}

static struct mapping *new_mapping(const struct event *event, const struct live_account *account)
{
	return g_memdup(&(struct mapping){ *account, event->weight }, sizeof(struct mapping));
}

/* NULL if there is none, and none is @needed. */
static struct space *space_of(struct live *live, const struct event *event, bool needed)
{
	struct space *space = g_hash_table_lookup(live->spaces, GSIZE_TO_POINTER(event->space));

	if (!space && needed) {
		space = g_new0(struct space, 1);
		space->pieces = g_tree_new_full(by_start, NULL, free_piece, NULL);
		g_hash_table_insert(live->spaces, GSIZE_TO_POINTER(event->space), space);
	}
	return space;
}

void live_follow(struct live *live, const struct event *event, const struct live_account *account)
{
	uint64_t began = event->time - MIN(event->duration, event->time);
	uint64_t moved_end = event->old_address + MIN(event->size, event->old_size);
	bool grows = account && event->size > event->old_size;
	struct space *space = space_of(live, event, grows);
	GQueue moving = G_QUEUE_INIT;

	/* The second test is for recordings, which can hold anything. */
	if (!space || event->address + event->size < event->address)
		return;

	/* What mremap moves still belongs to the call that mapped it. */
	recover(space, event->old_address, moved_end, began, &moving);
	cut(space->pieces, event->old_address, moved_end, began, &moving);
	cut(space->pieces, event->old_address, event->old_address + event->old_size, began, NULL);
	/* A call can fault in the pages that it maps. */
	make_room(space, event, live->has_touches ? began : UINT64_MAX);
	put_down(space->pieces, &moving, event);
	if (grows)
		insert(space->pieces,
		       new_piece(new_mapping(event, account), event->address + event->old_size,
				 event->address + event->size, event->time));
}

uint64_t live_touch(struct live *live, const struct event *event,
		    const struct live_account *account)
{
	struct samptrace_pages pages = pages_of(event);
	struct space *space = space_of(live, event, account && pages.size);
	struct mapping *mapping = NULL;
	uint64_t start, end;

	while (space && pages_next_stretch(&pages, &start, &end)) {
		cut(space->pieces, start, end, UINT64_MAX, NULL);
		if (!account)
			continue;
		mapping = mapping ?: new_mapping(event, account);
		insert(space->pieces, new_piece(mapping, start, end, event->time));
	}
	return mapping ? mapping->bytes : 0;
}

void live_take_other(struct live *live, const struct event *event, struct run *run)
{
	struct space *space = event->kind == EVENT_PAGES_GONE && live->has_touches ?
				      space_of(live, event, false) :
				      NULL;

	if (space)
		cut(space->pieces, event->address, event->address + event->size, UINT64_MAX, NULL);
	else if (event->kind == EVENT_SPACE_END)
		live_end_space(live, event->space);
	else
		censuses_take(&live->censuses, event, run);
}

struct settlement {
	bool at_exit;
	bool is_counted;
};

static gboolean count_resident(gpointer key, gpointer value G_GNUC_UNUSED, gpointer data)
{
	const struct census *census = data;
	const struct piece *piece = key;

	if (piece->since <= census->summary.time)
		piece->mapping->resident += census_bytes(census, piece->start, piece->end);
	return FALSE;
}

static void add_to(uint16_t sums, const struct mapping *mapping, uint64_t bytes)
{
	for (; sums; sums &= sums - 1)
		sum_add(&part_tally(mapping->account.part)->sums[__builtin_ctz(sums)],
			mapping->weight, (double)bytes);
}

static gboolean settle(gpointer key, gpointer value G_GNUC_UNUSED, gpointer data)
{
	struct mapping *mapping = ((struct piece *)key)->mapping;
	const struct live_account *account = &mapping->account;
	const struct settlement *settlement = data;

	if (mapping->settled)
		return FALSE;
	mapping->settled = true;
	add_to(settlement->at_exit ? account->at_exit : account->still_mapped, mapping,
	       mapping->bytes);
	if (settlement->is_counted)
		add_to(account->resident, mapping, mapping->resident);
	else
		add_to(account->uncounted, mapping, mapping->bytes);
	return FALSE;
}

/* An address space that ends without a census has done so by exec, and nothing of it is resident. */
static void settle_space(struct space *space, const struct census *census, bool at_exit)
{
	struct settlement settlement = { at_exit, census ? census->is_whole : at_exit };

	/* First, since their bytes are still in their mappings' sums. */
	g_queue_clear_full(&space->replaced, free_piece);
	if (census && census->is_whole)
		g_tree_foreach(space->pieces, count_resident, (void *)census);
	g_tree_foreach(space->pieces, settle, &settlement);
}

void live_drop_space(struct live *live, uint64_t id)
{
	g_hash_table_remove(live->spaces, GSIZE_TO_POINTER(id));
	censuses_forget(&live->censuses, id);
}

void live_end_space(struct live *live, uint64_t id)
{
	struct space *space = g_hash_table_lookup(live->spaces, GSIZE_TO_POINTER(id));

	if (space)
		settle_space(space, census_at_exit(&live->censuses, id), true);
	live_drop_space(live, id);
}

static gboolean settle_at_end(gpointer id, gpointer space, gpointer data)
{
	const struct live *live = data;

	settle_space(space, census_in(live->censuses.last, GPOINTER_TO_SIZE(id)), false);
	return TRUE;
}

void live_end_run(struct live *live)
{
	g_hash_table_foreach_remove(live->spaces, settle_at_end, live);
	censuses_clear(&live->censuses);
	censuses_init(&live->censuses);
}

void live_end_source(struct aggregate *aggregate)
{
	if (aggregate->state)
		live_end_run(aggregate->state);
}
