// SPDX-License-Identifier: GPL-2.0
#include "unwind/layout.h"

#define AT(layout, i) (&g_array_index(layout, struct user_mapping, i))

static void mapping_clear(gpointer data)
{
	const struct user_mapping *mapping = data;

	user_file_unref(mapping->file);
}

GArray *user_layout_new(void)
{
	GArray *layout = g_array_new(FALSE, FALSE, sizeof(struct user_mapping));

	g_array_set_clear_func(layout, mapping_clear);
	return layout;
}

void user_layout_copy(GArray *to, const GArray *from)
{
	g_array_append_vals(to, from->data, from->len);
	for (guint i = 0; i < from->len; i++)
		user_file_ref(AT(from, i)->file);
}

static guint first_ending_after(const GArray *layout, uint64_t address)
{
	guint low = 0, high = layout->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (AT(layout, middle)->end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct user_mapping *user_layout_find(const GArray *layout, uint64_t address)
{
	guint i = first_ending_after(layout, address);

	return i < layout->len && AT(layout, i)->start <= address ? AT(layout, i) : NULL;
}

const struct user_mapping *user_layout_find_below(const GArray *layout, uint64_t address)
{
	guint i = first_ending_after(layout, address);

	/* If a program's first segment is code, exec maps that over all of it, and cuts it down unseen. */
	i += i < layout->len && AT(layout, i)->start <= address;
	return i && AT(layout, i - 1)->file ? AT(layout, i - 1) : NULL;
}

static void insert_part(GArray *layout, guint i, const struct user_mapping *whole, uint64_t start,
			uint64_t end)
{
	struct user_mapping part = *whole;

	part.offset += start - whole->start;
	part.start = start;
	part.end = end;
	user_file_ref(part.file);
	g_array_insert_val(layout, i, part);
}

void user_layout_cut(GArray *layout, uint64_t start, uint64_t end, GArray *removed, uint64_t time)
{
	guint i = first_ending_after(layout, start);

	while (i < layout->len && AT(layout, i)->start < end) {
		struct user_mapping old = *AT(layout, i);

		if (old.end > end)
			insert_part(layout, i + 1, &old, end, old.end);
		if (old.start < start)
			insert_part(layout, i++, &old, old.start, start);
		old.until = time;
		if (removed)
			insert_part(removed, removed->len, &old, MAX(old.start, start),
				    MIN(old.end, end));
		g_array_remove_index(layout, i);
	}
}

void user_layout_add(GArray *layout, const struct user_mapping *mapping, GArray *removed)
{
	const struct user_mapping *old = user_layout_find(layout, mapping->start);

	if (mapping->start >= mapping->end)
		return;
	if (old && old->end >= mapping->end && old->file == mapping->file &&
	    (!old->file || old->start - old->offset == mapping->start - mapping->offset))
		return;
	user_layout_cut(layout, mapping->start, mapping->end, removed, mapping->since);
	insert_part(layout, first_ending_after(layout, mapping->start), mapping, mapping->start,
		    mapping->end);
}
