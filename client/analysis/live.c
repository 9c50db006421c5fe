// SPDX-License-Identifier: GPL-2.0
#include "analysis/live.h"

/* A sample. Its pieces are summed before it is weighed, as its variance needs. */
struct mapping {
	struct live_account account;
	uint32_t weight;
	uint64_t bytes; /* in all of its pieces */
	bool settled;
};

struct piece {
	uint64_t start, end;
	uint64_t since; /* it has been at this address */
	struct mapping *mapping;
};

struct live {
	GHashTable *spaces; /* trees of pieces that do not overlap */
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
	return g_memdup2(&(struct piece){ start, end, since, mapping }, sizeof(struct piece));
}

static void insert(GTree *space, struct piece *piece)
{
	g_tree_insert(space, piece, piece);
}

struct live *live_new(void)
{
	struct live *live = g_new(struct live, 1);

	live->spaces = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_tree_unref);
	return live;
}

void live_free(void *data)
{
	struct live *live = data;

	g_hash_table_unref(live->spaces);
	g_free(live);
}

/* The first piece that ends after @address. */
static struct piece *piece_from(GTree *space, uint64_t address)
{
	GTreeNode *after = g_tree_upper_bound(space, &(struct piece){ .start = address });
	GTreeNode *before = after ? g_tree_node_previous(after) : g_tree_node_last(space);
	struct piece *piece = before ? g_tree_node_value(before) : NULL;

	if (piece && piece->end > address)
		return piece;
	return after ? g_tree_node_value(after) : NULL;
}

/*
 * Takes [start, end) out of the pieces that were there before @before, and adds
 * it to @taken unless that is NULL. Events come in the order in which calls
 * return, so another thread may have been given this range in the meantime.
 */
static void cut(GTree *space, uint64_t start, uint64_t end, uint64_t before, GPtrArray *taken)
{
	struct piece *piece;

	for (uint64_t at = start;
	     at < end && (piece = piece_from(space, at)) && piece->start < end;) {
		at = piece->end;
		if (piece->since > before)
			continue;
		g_tree_steal(space, piece);
		if (piece->start < start)
			insert(space, new_piece(piece->mapping, piece->start, start, piece->since));
		if (piece->end > end)
			insert(space, new_piece(piece->mapping, end, piece->end, piece->since));
		if (taken)
			g_ptr_array_add(taken, new_piece(piece->mapping, MAX(piece->start, start),
							 MIN(piece->end, end), piece->since));
		free_piece(piece);
	}
}

static void track(GTree *space, const struct event *event, const struct live_account *account)
{
	struct mapping *mapping = g_new0(struct mapping, 1);

	mapping->account = *account;
	mapping->weight = event->weight;
	insert(space, new_piece(mapping, event->address + event->old_size,
				event->address + event->size, event->time));
}

void live_follow(struct live *live, const struct event *event, const struct live_account *account)
{
	GTree *space = g_hash_table_lookup(live->spaces, GSIZE_TO_POINTER(event->space));
	uint64_t began = event->time - MIN(event->duration, event->time);
	uint64_t moved = MIN(event->size, event->old_size);
	bool grows = account && event->size > event->old_size;
	g_autoptr(GPtrArray) moving = NULL;

	/* The second test is for recordings, which can hold anything. */
	if ((!space && !grows) || event->address + event->size < event->address)
		return;
	if (!space) {
		space = g_tree_new_full(by_start, NULL, free_piece, NULL);
		g_hash_table_insert(live->spaces, GSIZE_TO_POINTER(event->space), space);
	}

	/* What mremap moves still belongs to the call that mapped it. */
	moving = g_ptr_array_new_with_free_func(free_piece);
	cut(space, event->old_address, event->old_address + moved, began, moving);
	cut(space, event->old_address, event->old_address + event->old_size, began, NULL);
	cut(space, event->address, event->address + event->size, UINT64_MAX, NULL);
	for (size_t i = 0; i < moving->len; i++) {
		const struct piece *piece = moving->pdata[i];
		uint64_t shift = event->address - event->old_address;

		insert(space, new_piece(piece->mapping, piece->start + shift, piece->end + shift,
					event->time));
	}
	if (grows)
		track(space, event, account);
}

static gboolean settle(gpointer key, gpointer value G_GNUC_UNUSED, gpointer at_exit)
{
	struct mapping *mapping = ((struct piece *)key)->mapping;

	if (!mapping->settled)
		sum_add(at_exit ? mapping->account.at_exit : mapping->account.still_mapped,
			mapping->weight, (double)mapping->bytes);
	mapping->settled = true;
	return FALSE;
}

void live_end_space(struct live *live, uint64_t id)
{
	GTree *space = g_hash_table_lookup(live->spaces, GSIZE_TO_POINTER(id));

	if (space) {
		g_tree_foreach(space, settle, GINT_TO_POINTER(true));
		g_hash_table_remove(live->spaces, GSIZE_TO_POINTER(id));
	}
}

static gboolean settle_space(gpointer id G_GNUC_UNUSED, gpointer space,
			     gpointer unused G_GNUC_UNUSED)
{
	g_tree_foreach(space, settle, GINT_TO_POINTER(false));
	return TRUE;
}

void live_end_run(struct live *live)
{
	g_hash_table_foreach_remove(live->spaces, settle_space, NULL);
}
