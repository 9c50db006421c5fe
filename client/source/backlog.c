// SPDX-License-Identifier: GPL-2.0
#include "source/backlog.h"

#include <zstd.h>

#define BLOCK_EVENTS 4096
#define BLOCK_SIZE (BLOCK_EVENTS * sizeof(struct event))

struct block {
	uint64_t last_time;
	size_t size;
	char data[];
};

/* With room for the worst case, and on its own output, zstd fails only for want of memory. */
static size_t checked(size_t result)
{
	if (ZSTD_isError(result))
		g_error("failed to allocate memory for zstd: %s", ZSTD_getErrorName(result));
	return result;
}

void backlog_add(struct backlog *backlog, const struct event *event)
{
	size_t size = ZSTD_compressBound(BLOCK_SIZE);
	g_autofree struct block *block = NULL;

	if (!backlog->latest)
		backlog->latest = g_array_new(FALSE, FALSE, sizeof(*event));
	if (g_array_append_vals(backlog->latest, event, 1)->len < BLOCK_EVENTS)
		return;
	block = g_malloc(sizeof(*block) + size);
	block->last_time = event->time;
	block->size =
		checked(ZSTD_compress(block->data, size, backlog->latest->data, BLOCK_SIZE, 1));
	g_queue_push_tail(&backlog->blocks, g_memdup(block, sizeof(*block) + block->size));
	backlog->bytes += block->size;
	g_array_set_size(backlog->latest, 0);
}

static void deliver(const struct event *events, size_t count, const struct event_sink *sink)
{
	for (size_t i = 0; sink && i < count; i++)
		sink->take(sink->context, &events[i]);
}

static void deliver_block(const struct block *block, const struct event_sink *sink)
{
	g_autofree struct event *events = g_malloc(BLOCK_SIZE);

	checked(ZSTD_decompress(events, BLOCK_SIZE, block->data, block->size));
	deliver(events, BLOCK_EVENTS, sink);
}

void backlog_show(const struct backlog *backlog, const struct event_sink *sink)
{
	for (const GList *link = backlog->blocks.head; link; link = link->next)
		deliver_block(link->data, sink);
	if (backlog->latest)
		deliver((const void *)backlog->latest->data, backlog->latest->len, sink);
}

uint64_t backlog_trim(struct backlog *backlog, uint64_t before, size_t most_bytes)
{
	uint64_t until = 0;
	struct block *block;

	while ((block = g_queue_peek_head(&backlog->blocks)) &&
	       (block->last_time < before || backlog->bytes > most_bytes)) {
		until = block->last_time + 1;
		backlog->bytes -= block->size;
		g_free(g_queue_pop_head(&backlog->blocks));
	}
	return until;
}

void backlog_drain(struct backlog *backlog, const struct event_sink *sink)
{
	for (struct block *block; (block = g_queue_pop_head(&backlog->blocks)); g_free(block)) {
		if (sink)
			deliver_block(block, sink);
	}
	backlog_show(backlog, sink);
	g_clear_pointer(&backlog->latest, g_array_unref);
	*backlog = (struct backlog){ 0 };
}
