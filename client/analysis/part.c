// SPDX-License-Identifier: GPL-2.0
#include "analysis/part.h"

#include <malloc.h>
#include <string.h>

#define MAX_OPEN (1 << 14)
#define LARGE_BLOCK (128 << 10)
#define PINS_IN_BLOCK 1024
#define WORDS (sizeof(struct tally) / sizeof(uint64_t))
#define MAP_BYTES ((WORDS + 7) / 8)

G_STATIC_ASSERT(sizeof(struct tally) == WORDS * sizeof(uint64_t));

struct open_tally {
	struct tally tally;
	struct tally_part *part; /* NULL while it is free */
	bool is_pinned;
};

/* They are taken in turn, so that the one that is packed has been open longest. */
static struct open_tally *ring;
static size_t next, in_use;

/*
 * A bit for each word that is not 0; then for each such word a bit for each byte that is not, and
 * those bytes. A lock wait's tally comes to a ninth of its size.
 */
static uint8_t *pack(const struct tally *tally)
{
	uint8_t packed[MAP_BYTES + WORDS * (1 + sizeof(uint64_t))] = { 0 };
	uint8_t *end = packed + MAP_BYTES;
	uint64_t words[WORDS];

	memcpy(words, tally, sizeof(words));
	for (size_t i = 0; i < WORDS; i++) {
		uint8_t *map = end;

		if (!words[i])
			continue;
		packed[i / 8] |= 1 << i % 8;
		*end++ = 0;
		for (uint64_t rest = words[i], bit = 1; rest; rest >>= 8, bit <<= 1) {
			if ((uint8_t)rest) {
				*map |= bit;
				*end++ = (uint8_t)rest;
			}
		}
	}
	return g_memdup(packed, end - packed);
}

static void unpack(const uint8_t *packed, struct tally *tally)
{
	uint64_t words[WORDS] = { 0 };

	for (size_t i = 0, at = MAP_BYTES; packed && i < WORDS; i++) {
		if (!(packed[i / 8] & 1 << i % 8))
			continue;
		for (unsigned int map = packed[at++]; map; map &= map - 1)
			words[i] |= (uint64_t)packed[at++] << 8 * __builtin_ctz(map);
	}
	memcpy(tally, words, sizeof(words));
}

static struct open_tally *take_from_ring(void)
{
	struct open_tally *open;

	ring = ring ?: g_new0(struct open_tally, MAX_OPEN);
	open = &ring[next];
	next = (next + 1) % MAX_OPEN;
	if (open->part)
		*open->part = (struct tally_part){ .packed = pack(&open->tally) };
	else
		in_use++;
	return open;
}

struct tally *part_tally(struct tally_part *part)
{
	if (!part->open) {
		part->open = take_from_ring();
		part->open->part = part;
		unpack(part->packed, &part->open->tally);
		g_clear_pointer(&part->packed, g_free);
	}
	return &part->open->tally;
}

struct tally *part_pinned_tally(struct tally_part *part, struct pins *pins)
{
	if (part->open)
		return &part->open->tally;
	if (pins->count % PINS_IN_BLOCK == 0)
		pins->blocks =
			g_slist_prepend(pins->blocks, g_new(struct open_tally, PINS_IN_BLOCK));
	part->open = (struct open_tally *)pins->blocks->data + pins->count++ % PINS_IN_BLOCK;
	*part->open = (struct open_tally){ .part = part, .is_pinned = true };
	return &part->open->tally;
}

void pins_clear(struct pins *pins)
{
	g_slist_free_full(pins->blocks, g_free);
	*pins = (struct pins){ 0 };
}

struct tally_part *part_of(struct tally *tally)
{
	return ((struct open_tally *)tally)->part;
}

void part_read(const struct tally_part *part, struct tally *copy)
{
	if (part->open)
		*copy = part->open->tally;
	else
		unpack(part->packed, copy);
}

void part_clear(struct tally_part *part)
{
	struct tally tally;

	part_read(part, &tally);
	for (size_t i = 0; i < MAX_DISTRIBUTIONS; i++)
		distribution_clear(&tally.times[i]);
	if (part->open && !part->open->is_pinned) {
		part->open->part = NULL;
		/* So that one small report after another touches the same few pages. */
		next = --in_use ? next : 0;
	}
	g_free(part->packed);
	*part = (struct tally_part){ 0 };
}

void parts_give_back_memory(void)
{
	if (!in_use)
		g_clear_pointer(&ring, g_free);
	malloc_trim(0);
	/* glibc has raised this by now, and arrays that grow on its heap leave holes there. */
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
}
