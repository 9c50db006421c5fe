/* SPDX-License-Identifier: GPL-2.0 */
/* Random inputs that are the same in every run, unless SAMPTRACE_SEED says otherwise. */
#ifndef PROPERTY_H
#define PROPERTY_H

#include <glib.h>
#include <stdio.h>

#include "unit.h"

/* cmocka's fail_msg() would call the client's fail(). */
#define fail_saying(format, ...)                       \
	do {                                           \
		print_error(format "\n", __VA_ARGS__); \
		_fail(__FILE__, __LINE__);             \
	} while (0)

/* Says the seed before it is used, since a sanitizer's failure would leave no time after. */
static inline GRand *seeded_random(void)
{
	const char *text = g_getenv("SAMPTRACE_SEED") ?: "1";
	guint64 seed;

	if (!g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX, &seed, NULL))
		fail_saying("SAMPTRACE_SEED is '%s'; give a whole number below 2^32", text);
	print_message("SAMPTRACE_SEED=%s\n", text);
	fflush(stdout);
	return g_rand_new_with_seed(seed);
}

static inline uint32_t random_below(GRand *random, uint32_t end)
{
	return g_rand_int_range(random, 0, end);
}

static inline uint64_t random_bits(GRand *random, int bits)
{
	uint64_t value = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);

	return bits ? value >> (64 - bits) : 0;
}

#define random_item(random, array) ((array)[random_below(random, G_N_ELEMENTS(array))])

#endif
