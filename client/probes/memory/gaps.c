// SPDX-License-Identifier: GPL-2.0
#include "probes/memory/gaps.h"

#include "output/units.h"
#include "util/text.h"

#define EXPLAINED_ROWS 3
#define LEAST_GAP (1 << 20)

static struct cell cell_of(const struct table *table, size_t row, const char *name)
{
	int column = table_find_column(table, name);

	return column < 0 ? NO_CELL : table_row(table, row)[column];
}

/* Only one that sampling cannot account for. */
static void say_gap(GString *text, struct cell more, struct cell less, const char *meaning)
{
	double gap = more.value - less.value;
	g_autofree char *amount = format_cell(
		&(struct cell){ true, .value = gap, .low = gap, .high = gap }, UNIT_BYTES);

	if (more.known && less.known && more.low > less.high && gap >= LEAST_GAP &&
	    gap >= more.value / 20)
		g_string_append_printf(text, "\n  %s%s %s",
				       more.low < more.high || less.low < less.high ? "About " : "",
				       amount, meaning);
}

static void explain_row(GString *all, const struct table *table, size_t row,
			const struct gap_doubts *doubts)
{
	struct cell heap = cell_of(table, row, "heap_bytes"),
		    resident = cell_of(table, row, "resident_bytes");
	struct cell allocators = cell_of(table, row, "allocator_bytes");
	uint32_t pid = (uint32_t)cell_of(table, row, "pid").value;
	g_autofree char *name = text_printable(string_get(cell_of(table, row, "comm").id) ?: "");
	bool is_forked = g_hash_table_contains(doubts->forked, GUINT_TO_POINTER(pid));
	bool lacks_start = g_hash_table_contains(doubts->uncounted_before, GUINT_TO_POINTER(pid));
	/* Its allocator may then have had room in mappings that were not seen. */
	bool is_older =
		is_forked || lacks_start || cell_of(table, row, "mapped_before_bytes").known;
	g_autoptr(GString) text = g_string_new(NULL);

	say_gap(text, cell_of(table, row, "mapped_bytes"), resident,
		"is mapped but not resident: never touched, or given back. It costs no memory.");
	say_gap(text, allocators, heap,
		"was freed but is kept by the allocator, or is its overhead. That is no leak.");
	say_gap(text, heap, is_older ? resident : allocators,
		is_older ?
			"of the heap needed no new pages: it was never touched, or fitted in those from before." :
			"of the heap is allocated but not resident: never touched, or swapped out.");
	say_gap(text, resident, allocators,
		is_older ?
			"is resident in the program's own mappings, its files and stacks, or mappings from before." :
			"is resident outside the heap: in the program's own mappings, its files and its stacks.");
	if (is_forked)
		g_string_append(
			text,
			"\n  It was forked during the watch, so RESIDENT includes pages of its parent's.");
	if (lacks_start)
		g_string_append(
			text,
			"\n  It was not counted at the start, so RESIDENT includes what it had then.");
	if (text->len)
		g_string_append_printf(all, "\nIn %s (%u):%s", name, pid, text->str);
}

void explain_gaps(struct table *table, const struct gap_doubts *doubts)
{
	g_autoptr(GString) text = g_string_new(table->footnote);

	for (size_t row = 0;
	     table_find_column(table, "pid") >= 0 && row < MIN(table->rows->len, EXPLAINED_ROWS);
	     row++)
		explain_row(text, table, row, doubts);
	table->footnote = string_get(string_id(text->str));
}

struct table *make_before_table(const struct table *table)
{
	struct table *before = table_new("memory_before");
	size_t keys = 0;

	for (; table_column(table, keys)->is_key; keys++)
		table_add_column(before, table_column(table, keys));
	table_add_column(before, &(struct column){ "mapped_bytes", "MAPPED THEN", UNIT_BYTES });
	table_add_column(before, &(struct column){ "resident_bytes", "STILL RESIDENT", UNIT_BYTES,
						   .is_vital = true });
	for (size_t row = 0; row < table->rows->len; row++) {
		struct cell mapped = cell_of(table, row, "mapped_before_bytes"), *cells;

		if (!mapped.known)
			continue;
		cells = table_add_row(before);
		for (size_t i = 0; i < keys; i++)
			cells[i] = table_row(table, row)[i];
		cells[keys] = mapped;
		cells[keys + 1] = cell_of(table, row, "resident_before_bytes");
	}
	before->heading = g_strdup("There before the watch, by code that is not known");
	before->view = table->view;
	before->is_extra = true;
	return before;
}
