/* SPDX-License-Identifier: GPL-2.0 */
/* Assertions that say what they found. */
#ifndef CHECKS_H
#define CHECKS_H

#include <math.h>

#include "unit.h"
#include "util/error.h"

#define assert_between(value, low, high)                                                       \
	do {                                                                                   \
		double value_ = (value), low_ = (low), high_ = (high);                         \
                                                                                               \
		if (!(value_ >= low_ && value_ <= high_)) {                                    \
			print_error("%s is %.12g, not %.12g to %.12g\n", #value, value_, low_, \
				    high_);                                                    \
			_fail(__FILE__, __LINE__);                                             \
		}                                                                              \
	} while (0)

#define assert_near(value, wanted, margin) \
	assert_between(value, (double)(wanted) - (margin), (double)(wanted) + (margin))
#define assert_exactly(value, wanted) assert_near(value, wanted, 0)

/* Frees @made. */
#define assert_makes(made, wanted)                  \
	do {                                        \
		g_autofree char *made_ = (made);    \
                                                    \
		assert_string_equal(made_, wanted); \
	} while (0)

/* Wrong usage gets one line with a cause and a cure. Clears @error. */
static inline void assert_usage_error(GError **error, const char *part)
{
	assert_non_null(*error);
	assert_int_equal((*error)->code, EXIT_USAGE);
	assert_contains((*error)->message, part);
	assert_contains((*error)->message, "; ");
	assert_null(strchr((*error)->message, '\n'));
	g_clear_error(error);
}

/* for (EACH(item, array)) points @item at each element in turn. */
#define EACH(item, array)                       \
	__typeof__(&(array)[0]) item = (array); \
	item < (array) + G_N_ELEMENTS(array);   \
	item++

#endif
