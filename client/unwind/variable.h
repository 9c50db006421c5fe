/* SPDX-License-Identifier: GPL-2.0 */
/* A place in a binary's static data. */
#ifndef UNWIND_VARIABLE_H
#define UNWIND_VARIABLE_H

#include <stdint.h>

struct user_variable {
	uint32_t name; /* string: of its symbol or, without one, of its binary */
	uint64_t offset; /* from the start of that */
	uint64_t size; /* of the symbol, or 0 */
};

#endif
