// SPDX-License-Identifier: GPL-2.0
/*
 * Packed sums are a set of slots, and then the six numbers of each. Nearly all of
 * those are small and whole, and take a byte or two. Nothing is rounded.
 */
#include "diff/parts.h"

#include <string.h>

#define NUMBERS_IN_SUM 6
#define LONGEST_NUMBER 10
#define BLOCK_BYTES (64 << 10)

/* Whole numbers are doubled, which leaves this to announce the eight bytes of any other. */
#define NOT_WHOLE 1

G_STATIC_ASSERT(sizeof(struct sum) == NUMBERS_IN_SUM * sizeof(double));

void parts_init(struct parts *parts)
{
	*parts = (struct parts){
		.all = g_array_new(FALSE, FALSE, sizeof(struct diff_part)),
		.sums = g_string_chunk_new(BLOCK_BYTES),
	};
}

void parts_clear(struct parts *parts)
{
	g_array_unref(parts->all);
	interner_clear(&parts->traits);
	g_string_chunk_free(parts->sums);
}

/* Seven bits a byte, the lowest first. */
static void put_whole(uint8_t **at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*(*at)++ = number | 0x80;
	*(*at)++ = number;
}

static uint64_t take_whole(const uint8_t **at)
{
	uint64_t number = 0;

	for (unsigned int shift = 0;; shift += 7) {
		number |= (uint64_t)(**at & 0x7f) << shift;
		if (*(*at)++ < 0x80)
			return number;
	}
}

static void put_real(uint8_t **at, double number)
{
	if (number >= 0 && number < 0x1p55 && number == (double)(uint64_t)number) {
		put_whole(at, 2 * (uint64_t)number);
		return;
	}
	put_whole(at, NOT_WHOLE);
	memcpy(*at, &number, sizeof(number));
	*at += sizeof(number);
}

static double take_real(const uint8_t **at)
{
	uint64_t code = take_whole(at);
	double number;

	if (code != NOT_WHOLE)
		return (double)(code >> 1);
	memcpy(&number, *at, sizeof(number));
	*at += sizeof(number);
	return number;
}

static const uint8_t *pack(GStringChunk *store, const struct sum sums[MAX_SUMS])
{
	uint8_t bytes[(MAX_SUMS * NUMBERS_IN_SUM + 1) * LONGEST_NUMBER], *at = bytes;
	uint64_t slots = 0;

	for (size_t slot = 0; slot < MAX_SUMS; slot++)
		slots |= sums[slot].samples || sum_value(&sums[slot]) ? BIT(slot) : 0;
	put_whole(&at, slots);
	for (; slots; slots &= slots - 1) {
		const struct sum *sum = &sums[__builtin_ctzll(slots)];

		put_whole(&at, sum->samples);
		put_real(&at, sum->exact);
		put_real(&at, sum->scaled);
		put_real(&at, sum->variance);
		put_real(&at, sum->exact_squares);
		put_real(&at, sum->scaled_squares);
	}
	return (const uint8_t *)g_string_chunk_insert_len(store, (const char *)bytes, at - bytes);
}

void part_merge_into(const struct diff_part *part, uint32_t slots, struct sum sums[MAX_SUMS])
{
	const uint8_t *at = part->sums;

	for (uint64_t left = take_whole(&at); left & slots; left &= left - 1) {
		int slot = __builtin_ctzll(left);
		struct sum sum;

		sum.samples = take_whole(&at);
		sum.exact = take_real(&at);
		sum.scaled = take_real(&at);
		sum.variance = take_real(&at);
		sum.exact_squares = take_real(&at);
		sum.scaled_squares = take_real(&at);
		if (slots & BIT(slot))
			sum_merge(&sums[slot], &sum);
	}
}

void parts_add(struct parts *parts, uint32_t row, uint32_t caller, const struct part_traits *traits,
	       const struct sum sums[MAX_SUMS])
{
	struct diff_part part = {
		.row = row,
		.caller = caller,
		.traits = intern(&parts->traits, traits, sizeof(*traits), NULL)->key,
		.sums = pack(parts->sums, sums),
	};

	g_array_append_val(parts->all, part);
}

static int by_row_and_caller(gconstpointer a, gconstpointer b)
{
	const struct diff_part *x = a, *y = b;

	if (x->row != y->row)
		return x->row > y->row ? 1 : -1;
	return (x->caller > y->caller) - (x->caller < y->caller);
}

void parts_sort(struct parts *parts)
{
	g_array_sort(parts->all, by_row_and_caller);
}
