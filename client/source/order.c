// SPDX-License-Identifier: GPL-2.0
#include "source/order.h"

#include <string.h>

/*
 * The records of a round lie within a short time, so a radix sort needs only a few passes, however
 * many CPUs they are from.
 */
#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)

/* How many records ahead of the one that is copied the next is fetched. */
#define LOOKAHEAD 8

struct held_chunk {
	GByteArray *records;
	size_t start; /* all before this have been taken */
	uint64_t earliest; /* and so have those from before this time */
};

struct timed_record {
	uint64_t time;
	const struct samptrace_header *record;
};

struct ready {
	size_t count, bytes;
	uint64_t first, last;
};

static void free_held(void *data)
{
	struct held_chunk *held = data;

	g_byte_array_unref(held->records);
	g_free(held);
}

static void add(struct merger *merger, struct ready *ready, const struct samptrace_header *record)
{
	if (ready->count == merger->room) {
		merger->room = MAX(2 * merger->room, DIGITS);
		for (size_t i = 0; i < G_N_ELEMENTS(merger->sorting); i++)
			merger->sorting[i] =
				g_renew(struct timed_record, merger->sorting[i], merger->room);
	}
	merger->sorting[0][ready->count++] = (struct timed_record){ record->time, record };
	ready->bytes += record->size;
	ready->first = MIN(ready->first, record->time);
	ready->last = MAX(ready->last, record->time);
}

/*
 * Returns whether any are left. A record can be overtaken between getting its time
 * and being written, so even one CPU's times do not always rise.
 */
static bool take_ready(struct merger *merger, struct held_chunk *held, uint64_t until,
		       struct ready *ready)
{
	const struct samptrace_header *record;
	uint64_t earliest = UINT64_MAX;
	size_t offset = held->start;
	bool left = false;

	if (held->earliest > until)
		return true;
	while ((record = next_record(held->records, &offset))) {
		if (record->time > until) {
			earliest = MIN(earliest, record->time);
			left = true;
		} else if (record->time >= held->earliest) {
			add(merger, ready, record);
		}
		held->start = left ? held->start : offset;
	}
	held->earliest = earliest;
	return left;
}

static const struct timed_record *sort(struct merger *merger, const struct ready *ready)
{
	struct timed_record *from = merger->sorting[0], *to = merger->sorting[1], *done;

	for (unsigned int shift = 0; shift < 64 && (ready->last - ready->first) >> shift;
	     shift += DIGIT_BITS) {
		size_t places[DIGITS + 1] = { 0 };

		for (size_t i = 0; i < ready->count; i++)
			places[1 + ((from[i].time - ready->first) >> shift) % DIGITS]++;
		for (size_t digit = 1; digit < DIGITS; digit++)
			places[digit] += places[digit - 1];
		for (size_t i = 0; i < ready->count; i++)
			to[places[((from[i].time - ready->first) >> shift) % DIGITS]++] = from[i];
		done = to;
		to = from;
		from = done;
	}
	return from;
}

/* So that the thread that names them reads memory in order. */
static GByteArray *gather(const struct timed_record *sorted, const struct ready *ready)
{
	GByteArray *records = g_byte_array_new_take(g_malloc(ready->bytes), ready->bytes);
	uint8_t *to = records->data;

	for (size_t i = 0; i < ready->count; i++) {
		const char *next =
			(const char *)sorted[MIN(i + LOOKAHEAD, ready->count - 1)].record;

		__builtin_prefetch(next);
		__builtin_prefetch(next + 64);
		to = mempcpy(to, sorted[i].record, sorted[i].record->size);
	}
	return records;
}

void merger_order(struct merger *merger, struct batch *batch)
{
	g_autoptr(GPtrArray) spent = g_ptr_array_new_with_free_func(free_held);
	struct ready ready = { .first = UINT64_MAX };

	for (size_t i = 0; i < batch->chunks->len; i++)
		g_queue_push_tail(&merger->chunks,
				  g_memdup(&(struct held_chunk){ batch->chunks->pdata[i] },
					   sizeof(struct held_chunk)));
	g_ptr_array_set_size(batch->chunks, 0);

	for (GList *link = merger->chunks.head, *next; link; link = next) {
		next = link->next;
		if (!take_ready(merger, link->data, batch->complete_until, &ready)) {
			g_ptr_array_add(spent, link->data);
			g_queue_delete_link(&merger->chunks, link);
		}
	}
	batch->size = ready.bytes;
	if (ready.count)
		g_ptr_array_add(batch->chunks, gather(sort(merger, &ready), &ready));
}

void merger_clear(struct merger *merger)
{
	g_queue_clear_full(&merger->chunks, free_held);
	g_free(merger->sorting[0]);
	g_free(merger->sorting[1]);
	*merger = (struct merger){ 0 };
}
