// SPDX-License-Identifier: GPL-2.0
#include "model/flame.h"

#include <math.h>
#include <string.h>

#include "util/intern.h"

/* The most frames and cells in a table. Each takes about 7 bytes of a page. */
#define MAX_ITEMS 120000

static uint32_t key_frame(const struct column *column, const struct cell *cell)
{
	g_autofree char *text = NULL;

	if (column->unit == UNIT_TEXT && !cell->is_number)
		return marker_frame_id(string_get(cell->id));
	text = cell->is_number ? g_strconcat(column->name, "=", string_get(cell->id), NULL) :
				 g_strdup_printf("%s=%.0f", column->name, cell->value);
	return marker_frame_id(text);
}

/* Fills @frames with the markers of the keys from column @first on, and returns the stack. */
static uint32_t split_row(const struct table *table, const struct cell *cells, size_t first,
			  GArray *frames)
{
	uint32_t stack = 0, frame;

	g_array_set_size(frames, 0);
	for (size_t i = first; i < table->columns->len; i++) {
		const struct column *column = table_column(table, i);

		if (!column->is_key || !cells[i].known)
			continue;
		if (column->unit == UNIT_STACK) {
			stack = cells[i].id;
		} else {
			frame = key_frame(column, &cells[i]);
			g_array_append_val(frames, frame);
		}
	}
	if (!frames->len && !stack) {
		frame = marker_frame_id("[unknown]");
		g_array_append_val(frames, frame);
	}
	return stack;
}

void row_path(const struct table *table, const struct cell *cells, GArray *frames)
{
	size_t depth;
	const uint32_t *stack = stack_get(split_row(table, cells, 0, frames), &depth);

	while (depth--)
		g_array_append_val(frames, stack[depth]);
}

/* A row. Those of one path become one only if they are of one kind. */
struct leaf {
	const uint32_t *keys, *stack;
	uint32_t key_count, depth; /* the second counts the keys too */
	uint32_t kind; /* stands for its time, or for its being a significant rise or fall */
	uint32_t number; /* of its arrival */
	uint32_t shared; /* how much of its path the one before it has */
	double weight_before; /* of all before it */
};

/* A cell in half the room. Its bounds are not kept, but for whether they differ. */
struct amount {
	double value;
	uint32_t id;
	bool known, is_estimate;
};

struct flame {
	const struct table *table;
	bool has_time;
	int old, new, significant; /* columns of a diff, or -1 */
	GArray *kept; /* the columns' numbers */
	GArray *leaves;
	GArray *amounts; /* in the kept columns, by the leaf's number */
	GArray *frames; /* room for a path */
	struct interner keys, kinds;

	size_t width; /* how many cells a row has a value in, at most */
	double weight; /* of all the leaves */
	double thinnest; /* a path that weighs less is merged */
	size_t items;
	struct table *result; /* NULL while items are only counted */
};

static bool adds_up(const struct flame *flame, int column)
{
	return column == flame->old || column == flame->new ||
	       table_column(flame->table, column)->adds_up;
}

static bool is_kept(const struct flame *flame, int index)
{
	const struct column *column = table_column(flame->table, index);

	if (column->is_key)
		return !index && flame->has_time;
	if (flame->has_time && column->is_level)
		return false;
	if (flame->table->role == ROLE_ROWS_BY_TIME)
		return column->adds_up || !column->hidden;
	return index == flame->significant || adds_up(flame, index);
}

struct flame *flame_new(const struct table *table)
{
	struct flame *flame = g_new(struct flame, 1);

	*flame = (struct flame){
		.table = table,
		.has_time = table->role == ROLE_ROWS_BY_TIME || table->role == ROLE_STACKS_BY_TIME,
		.old = table_find_column(table, "old"),
		.new = table_find_column(table, "new"),
		.significant = table_find_column(table, "significant"),
		.kept = g_array_new(FALSE, FALSE, sizeof(int)),
		.leaves = g_array_new(FALSE, FALSE, sizeof(struct leaf)),
		.amounts = g_array_new(FALSE, FALSE, sizeof(struct amount)),
		.frames = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
	};
	for (int i = 0; i < (int)table->columns->len; i++) {
		if (is_kept(flame, i))
			g_array_append_val(flame->kept, i);
	}
	return flame;
}

static uint32_t kind_of(struct flame *flame, const struct cell *cells)
{
	double kind = flame->has_time ? cells[0].value : 0;

	if (flame->significant >= 0 && cells[flame->significant].value)
		kind = cells[flame->new].value > cells[flame->old].value ? 1 : -1;
	return intern(&flame->kinds, &kind, sizeof(kind), NULL)->number;
}

void flame_add(struct flame *flame, const struct cell *cells)
{
	GArray *keys = flame->frames;
	struct leaf leaf = { .kind = kind_of(flame, cells), .number = flame->leaves->len };
	size_t depth;

	leaf.stack = stack_get(split_row(flame->table, cells, flame->has_time, keys), &depth);
	if (keys->len)
		leaf.keys =
			intern(&flame->keys, keys->data, keys->len * sizeof(uint32_t), NULL)->key;
	leaf.key_count = keys->len;
	leaf.depth = keys->len + depth;
	g_array_append_val(flame->leaves, leaf);
	for (size_t i = 0; i < flame->kept->len; i++) {
		const struct cell *cell = &cells[g_array_index(flame->kept, int, i)];
		struct amount amount = { cell->value, cell->id, cell->known,
					 cell->low != cell->high };

		g_array_append_val(flame->amounts, amount);
	}
}

static struct leaf *leaf_at(const struct flame *flame, size_t index)
{
	return &g_array_index(flame->leaves, struct leaf, index);
}

static const struct amount *amounts_of(const struct flame *flame, const struct leaf *leaf)
{
	return &g_array_index(flame->amounts, struct amount,
			      (size_t)leaf->number * flame->kept->len);
}

static uint32_t frame_at(const struct leaf *leaf, uint32_t level)
{
	return level < leaf->key_count ? leaf->keys[level] : leaf->stack[leaf->depth - 1 - level];
}

static uint32_t shared_depth(const struct leaf *a, const struct leaf *b)
{
	uint32_t level = 0;

	while (level < MIN(a->depth, b->depth) && frame_at(a, level) == frame_at(b, level))
		level++;
	return level;
}

static int by_path(gconstpointer x, gconstpointer y)
{
	const struct leaf *a = x, *b = y;
	uint32_t level = shared_depth(a, b);

	if (level == MIN(a->depth, b->depth))
		return (a->depth > b->depth) - (a->depth < b->depth);
	return frame_at(a, level) < frame_at(b, level) ? -1 : 1;
}

/* Where the sums of the leaf's columns are. Each step has its own, so that its leaders stay. */
static double *totals_of(const struct flame *flame, const struct leaf *leaf, double *totals)
{
	return totals + (flame->has_time ? (size_t)leaf->kind * flame->kept->len : 0);
}

/* Sorts the leaves. Each weighs its shares of all the columns. */
static void weigh(struct flame *flame)
{
	size_t count = flame->kept->len;
	g_autofree double *totals = g_new0(double, count *interner_size(&flame->kinds) + 1);

	g_array_sort(flame->leaves, by_path);
	for (size_t i = 0; i < flame->leaves->len; i++) {
		struct leaf *leaf = leaf_at(flame, i);
		size_t width = 1;

		leaf->shared = i ? shared_depth(leaf - 1, leaf) : 0;
		for (size_t j = 0; j < count; j++) {
			width += amounts_of(flame, leaf)[j].known;
			if (adds_up(flame, g_array_index(flame->kept, int, j)))
				totals_of(flame, leaf, totals)[j] +=
					fabs(amounts_of(flame, leaf)[j].value);
		}
		flame->width = MAX(flame->width, width);
	}
	for (size_t i = 0; i < flame->leaves->len; i++) {
		struct leaf *leaf = leaf_at(flame, i);
		const double *total = totals_of(flame, leaf, totals);

		leaf->weight_before = flame->weight;
		for (size_t j = 0; j < count; j++)
			flame->weight += total[j] > 0 ?
						 fabs(amounts_of(flame, leaf)[j].value) / total[j] :
						 0;
	}
}

/* The first @depth frames of the leaf's path, as a stack. */
static uint32_t path_of(const struct flame *flame, const struct leaf *leaf, uint32_t depth,
			bool is_merged)
{
	g_array_set_size(flame->frames, is_merged);
	if (is_merged)
		g_array_index(flame->frames, uint32_t, 0) = marker_frame_id(MERGED_NAME);
	while (depth--)
		g_array_append_vals(flame->frames, &(uint32_t){ frame_at(leaf, depth) }, 1);
	return stack_id((const uint32_t *)flame->frames->data, flame->frames->len);
}

static struct cell cell_of(struct amount amount)
{
	return (struct cell){ .known = amount.known,
			      .id = amount.id,
			      .value = amount.value,
			      .low = amount.is_estimate ? -INFINITY : amount.value,
			      .high = amount.is_estimate ? INFINITY : amount.value };
}

static void add_amounts(const struct flame *flame, struct cell *sums, const struct amount *amounts)
{
	for (size_t i = flame->has_time; i < flame->kept->len; i++) {
		int column = g_array_index(flame->kept, int, i);
		struct cell cell = cell_of(amounts[i]);

		if (adds_up(flame, column)) {
			sums[i].known |= cell.known;
			sums[i].value += cell.value;
			sums[i].low += cell.low;
			sums[i].high += cell.high;
		} else if (column != flame->significant) {
			sums[i] = NO_CELL;
		}
	}
}

/* Adds leaves to the row of their kind among @rows, all of which have one path. */
static void gather(struct flame *flame, GHashTable *rows, size_t first, size_t end, uint32_t depth,
		   bool is_merged)
{
	for (size_t i = first; i < end; i++) {
		const struct leaf *leaf = leaf_at(flame, i);
		void *kind = GUINT_TO_POINTER(leaf->kind);
		struct cell *cells;

		if (!flame->result) {
			flame->items += g_hash_table_add(rows, kind) ? flame->width : 0;
			continue;
		}
		flame->result->merged += is_merged && (i == first || leaf->shared < leaf->depth);
		cells = g_hash_table_lookup(rows, kind);
		if (cells) {
			add_amounts(flame, cells + 1, amounts_of(flame, leaf));
			continue;
		}
		cells = table_add_row(flame->result);
		cells[0] = id_cell(path_of(flame, leaf, depth, is_merged));
		for (size_t j = 0; j < flame->kept->len; j++)
			cells[1 + j] = cell_of(amounts_of(flame, leaf)[j]);
		g_hash_table_insert(rows, kind, cells);
	}
}

/* Leaves whose paths have their first frames in common. */
struct branch {
	size_t first, end;
	uint32_t depth;
};

static double weight_before(const struct flame *flame, size_t index)
{
	return index < flame->leaves->len ? leaf_at(flame, index)->weight_before : flame->weight;
}

/* Makes the rows that end in @branch or just past it, and adds its thick children to @pending. */
static void visit(struct flame *flame, struct branch branch, GHashTable *rows, GArray *pending)
{
	size_t first = branch.first, end = first;

	while (end < branch.end && leaf_at(flame, end)->depth == branch.depth)
		end++;
	gather(flame, rows, first, end, branch.depth, false);
	g_hash_table_remove_all(rows);
	for (first = end; first < branch.end; first = end) {
		for (end++; end < branch.end && leaf_at(flame, end)->shared > branch.depth;)
			end++;
		if (weight_before(flame, end) - weight_before(flame, first) < flame->thinnest)
			gather(flame, rows, first, end, branch.depth, true);
		else
			g_array_append_vals(pending,
					    &(struct branch){ first, end, branch.depth + 1 }, 1);
	}
	g_hash_table_remove_all(rows);
	flame->items++;
}

/* Returns whether the items are few enough. Counting stops once they are not. */
static bool walk(struct flame *flame)
{
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct branch));
	g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);

	flame->items = 0;
	visit(flame, (struct branch){ 0, flame->leaves->len, 0 }, rows, pending);
	while (pending->len && (flame->result || flame->items <= MAX_ITEMS)) {
		struct branch branch = g_array_index(pending, struct branch, pending->len - 1);

		g_array_set_size(pending, pending->len - 1);
		visit(flame, branch, rows, pending);
	}
	return flame->items <= MAX_ITEMS;
}

static const char *path_keys(const struct flame *flame)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (size_t i = flame->has_time; i < flame->table->columns->len; i++) {
		const struct column *column = table_column(flame->table, i);

		if (column->is_key && column->unit != UNIT_STACK)
			g_string_append_printf(names, "%s%s", names->len ? "," : "", column->name);
	}
	return g_intern_string(names->str);
}

static struct table *result_new(const struct flame *flame)
{
	const struct table *table = flame->table;
	struct table *result = table_new(table->name);

	result->role = table->role;
	result->view = table->view;
	result->view_title = table->view_title;
	result->measure = table->measure;
	result->is_main = table->is_main;
	result->interval = table->interval;
	result->path_keys = path_keys(flame);
	result->is_extra = result->is_flame = true;
	table_add_column(result, &(struct column){ "path", "PATH", UNIT_STACK, .is_key = true });
	for (size_t i = 0; i < flame->kept->len; i++) {
		struct column column = *table_column(table, g_array_index(flame->kept, int, i));

		column.is_key = false;
		table_add_column(result, &column);
	}
	return result;
}

struct table *flame_finish(struct flame *flame)
{
	struct table *result = result_new(flame);

	weigh(flame);
	while (!walk(flame) && flame->thinnest <= flame->weight)
		flame->thinnest = MAX(1.5 * flame->thinnest, MAX(flame->weight, 1) / 1e6);
	flame->result = result;
	walk(flame);

	g_array_unref(flame->kept);
	g_array_unref(flame->leaves);
	g_array_unref(flame->amounts);
	g_array_unref(flame->frames);
	interner_clear(&flame->keys);
	interner_clear(&flame->kinds);
	g_free(flame);
	return result;
}
