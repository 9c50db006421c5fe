/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPLAIN_WORDS_H
#define EXPLAIN_WORDS_H

#include "explain/chain.h"

/* Stalls whose chains are alike. */
struct group {
	size_t number; /* from 1, by its longest stall */
	size_t count;
	uint64_t total;
};

/* A table with ROLE_CHAIN, for the longest @stall of a @group. */
struct table *stall_in_words(const struct stall *stall, const struct group *group,
			     const struct query *query);

#endif
