/* SPDX-License-Identifier: GPL-2.0 */
/* What someone may have meant. Case does not matter here, and a dash is an underscore. */
#ifndef UTIL_NEAREST_H
#define UTIL_NEAREST_H

#include <glib.h>

/* In insertions, deletions, changes and swaps of neighbours. UINT_MAX for a very long name. */
unsigned int name_distance(const char *a, const char *b);

/* The name that @text is probably a misspelling or the start of, or NULL. */
const char *nearest_name(const char *text, const char *const *names, size_t count);

/* "'a', 'b', 'c'": the few of @names that are most like @text, or NULL. The caller frees it. */
char *list_nearest(const char *text, const GPtrArray *names);

/* What goes before that in a message. */
#define NEAREST "nearest to it: "

#endif
