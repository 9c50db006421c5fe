/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the file that a mapping was made from, and no other. */
#ifndef SYMBOLS_USER_SEARCH_H
#define SYMBOLS_USER_SEARCH_H

#include <glib.h>

#include "symbols/user_files.h"

/* Starts zeroed. The caller serializes its use. */
struct user_search {
	GArray *namespaces;
	uint64_t fresh_until;
};

/* Returns a descriptor or -1. */
int user_search(struct user_search *search, const struct user_sighting *sighting);
void user_search_clear(struct user_search *search);

#endif
