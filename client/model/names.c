// SPDX-License-Identifier: GPL-2.0
#include "model/names.h"

#include <string.h>

#include "util/intern.h"

/* Frames are compared as bytes, so they must have no padding. */
G_STATIC_ASSERT(sizeof(struct frame) == 8 * sizeof(uint32_t) + sizeof(uint64_t));

static struct interner strings, frames, stacks, tasks;
static uint32_t generation = 1;

static uint32_t id_of(struct interner *table, const void *data, size_t size)
{
	return intern(table, data, size, NULL)->number + 1;
}

static const struct interned *lookup(const struct interner *table, uint32_t id)
{
	return interner_at(table, id - 1);
}

uint32_t string_id(const char *text)
{
	return text ? id_of(&strings, text, strlen(text)) : 0;
}

uint32_t string_id_len(const char *text, size_t max_length)
{
	return id_of(&strings, text, strnlen(text, max_length));
}

const char *string_get(uint32_t id)
{
	return id ? lookup(&strings, id)->key : NULL;
}

uint32_t frame_id(const struct frame *frame)
{
	return id_of(&frames, frame, sizeof(*frame));
}

uint32_t marker_frame_id(const char *remark)
{
	return frame_id(&(struct frame){ .function = string_id(remark), .flags = FRAME_MARKER });
}

const struct frame *frame_get(uint32_t id)
{
	static const struct frame none;

	return id ? lookup(&frames, id)->key : &none;
}

uint32_t stack_id(const uint32_t *ids, size_t count)
{
	return count ? id_of(&stacks, ids, count * sizeof(*ids)) : 0;
}

const uint32_t *stack_get(uint32_t id, size_t *count)
{
	*count = id ? lookup(&stacks, id)->key_size / sizeof(uint32_t) : 0;
	return id ? lookup(&stacks, id)->key : NULL;
}

uint32_t task_id(const struct task *task)
{
	return id_of(&tasks, task, sizeof(*task));
}

const struct task *task_get(uint32_t id)
{
	static const struct task none;

	return id ? lookup(&tasks, id)->key : &none;
}

void names_forget(void)
{
	generation++;
	interner_clear(&strings);
	interner_clear(&frames);
	interner_clear(&stacks);
	interner_clear(&tasks);
}

uint32_t names_generation(void)
{
	return generation;
}
