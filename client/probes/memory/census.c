// SPDX-License-Identifier: GPL-2.0
#include "probes/memory/census.h"

static void free_census(void *data)
{
	struct census *census = data;

	g_array_unref(census->pages);
	g_free(census);
}

void censuses_init(struct censuses *censuses)
{
	*censuses = (struct censuses){
		g_hash_table_new_full(NULL, NULL, NULL, free_census),
		g_hash_table_new_full(NULL, NULL, NULL, free_census),
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
	};
}

void censuses_clear(struct censuses *censuses)
{
	g_hash_table_unref(censuses->first);
	g_hash_table_unref(censuses->last);
	g_hash_table_unref(censuses->unfinished);
}

static GArray *pages_so_far(struct censuses *censuses, const struct event *event)
{
	GArray *pages =
		g_hash_table_lookup(censuses->unfinished, GSIZE_TO_POINTER(event->old_address));

	if (!pages) {
		pages = g_array_new(FALSE, FALSE, sizeof(struct samptrace_pages));
		g_hash_table_insert(censuses->unfinished, GSIZE_TO_POINTER(event->old_address),
				    pages);
	}
	return pages;
}

static void finish(struct censuses *censuses, const struct event *event, struct run *run)
{
	struct census *census = g_new(struct census, 1);

	*census = (struct census){ *event, pages_so_far(censuses, event) };
	g_hash_table_steal(censuses->unfinished, GSIZE_TO_POINTER(event->old_address));
	if (event->flags & SAMPTRACE_CENSUS_PARTIAL)
		run_warn(
			run,
			"some resident pages were not counted, as a process was killed for lack of memory, kept its mmap lock, or exited amid hundreds; 'report memory' has the kernel's own figure");
	else if (census->pages->len != census_count(event))
		run_warn(run,
			 "a part of a list of resident pages was lost; give a larger --buffer");
	else
		census->is_whole = true;
	g_hash_table_insert(event->flags & SAMPTRACE_CENSUS_START ? censuses->first :
								    censuses->last,
			    GSIZE_TO_POINTER(event->space), census);
}

void censuses_take(struct censuses *censuses, const struct event *event, struct run *run)
{
	struct samptrace_pages pages = pages_of(event);

	if (event->kind == EVENT_RESIDENT)
		g_array_append_val(pages_so_far(censuses, event), pages);
	else if (event->kind == EVENT_CENSUS)
		finish(censuses, event, run);
}

void censuses_forget(struct censuses *censuses, uint64_t space)
{
	g_hash_table_remove(censuses->first, GSIZE_TO_POINTER(space));
	g_hash_table_remove(censuses->last, GSIZE_TO_POINTER(space));
}

const struct census *census_at_exit(const struct censuses *censuses, uint64_t space)
{
	const struct census *last = census_in(censuses->last, space);

	return last && (last->summary.flags & SAMPTRACE_CENSUS_EXIT) ? last : NULL;
}

bool pages_next_stretch(struct samptrace_pages *pages, uint64_t *start, uint64_t *end)
{
	uint64_t unit = pages->size / 64, lowest = pages->mask & -pages->mask;
	uint64_t stretch = pages->mask & ~(pages->mask + lowest);

	if (!pages->size || pages->address + pages->size < pages->address || (stretch && !unit))
		return false;
	*start = pages->address + (stretch ? __builtin_ctzll(stretch) * unit : 0);
	*end = *start + (stretch ? __builtin_popcountll(stretch) * unit : pages->size);
	pages->mask &= ~stretch;
	if (!pages->mask)
		pages->size = 0;
	return true;
}

static struct samptrace_pages pages_at(const struct census *census, size_t index)
{
	return g_array_index(census->pages, struct samptrace_pages, index);
}

/* The first that ends after @address. */
static size_t index_from(const struct census *census, uint64_t address)
{
	size_t low = 0, high = census->pages->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (pages_at(census, middle).address + pages_at(census, middle).size > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

uint64_t census_bytes(const struct census *census, uint64_t start, uint64_t end)
{
	uint64_t bytes = 0, from, to;

	for (size_t i = index_from(census, start);
	     i < census->pages->len && pages_at(census, i).address < end; i++) {
		struct samptrace_pages pages = pages_at(census, i);

		while (pages_next_stretch(&pages, &from, &to))
			bytes += MAX(MIN(to, end), MAX(from, start)) - MAX(from, start);
	}
	return bytes;
}

uint64_t census_common_bytes(const struct census *one, const struct census *other)
{
	uint64_t bytes = 0, from, to;

	for (size_t i = 0; i < one->pages->len; i++) {
		struct samptrace_pages pages = pages_at(one, i);

		while (pages_next_stretch(&pages, &from, &to))
			bytes += census_bytes(other, from, to);
	}
	return bytes;
}

struct cell resident_cell(const struct row_facts *row, struct cell counted, unsigned int uncounted)
{
	const struct sum *rest = &row->tally->sums[uncounted];

	if (!(run_probes(row->run) & BIT(SAMPTRACE_PROBE_FAULT)) || row->query->from_totals ||
	    (rest->samples && !counted.value))
		return NO_CELL;
	counted.high += sum_value(rest);
	return counted;
}
