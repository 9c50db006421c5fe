// SPDX-License-Identifier: GPL-2.0
#include "source/backlog.h"

#include <zstd.h>

#define BLOCK_EVENTS 4096
#define BLOCK_SIZE (BLOCK_EVENTS * sizeof(struct event))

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
	g_autofree void *block = NULL;

	if (!backlog->latest)
		backlog->latest = g_array_new(FALSE, FALSE, sizeof(*event));
	if (g_array_append_vals(backlog->latest, event, 1)->len < BLOCK_EVENTS)
		return;
	block = g_malloc(size);
	size = checked(ZSTD_compress(block, size, backlog->latest->data, BLOCK_SIZE, 1));
	g_queue_push_tail(&backlog->blocks, g_bytes_new(block, size));
	backlog->bytes += size;
	g_array_set_size(backlog->latest, 0);
}

static void deliver(const struct event *events, size_t count, const struct event_sink *sink)
{
	for (size_t i = 0; sink && i < count; i++)
		sink->take(sink->context, &events[i]);
}

void backlog_drain(struct backlog *backlog, const struct event_sink *sink)
{
	g_autofree struct event *events = NULL;

	if (!backlog->latest)
		return;
	events = g_malloc(BLOCK_SIZE);
	for (GBytes *block; (block = g_queue_pop_head(&backlog->blocks)); g_bytes_unref(block)) {
		checked(ZSTD_decompress(events, BLOCK_SIZE, g_bytes_get_data(block, NULL),
					g_bytes_get_size(block)));
		deliver(events, BLOCK_EVENTS, sink);
	}
	deliver((const void *)backlog->latest->data, backlog->latest->len, sink);
	g_array_unref(backlog->latest);
	*backlog = (struct backlog){ 0 };
}
