// SPDX-License-Identifier: GPL-2.0
#include "util/nearest.h"

#include <string.h>

#define MAX_NAME 64
#define MAX_LISTED 3

static char fold(char c)
{
	return c == '-' ? '_' : g_ascii_tolower(c);
}

unsigned int name_distance(const char *a, const char *b)
{
	size_t rows = strlen(a), columns = strlen(b);
	unsigned int cost[MAX_NAME + 1][MAX_NAME + 1];

	if (rows > MAX_NAME || columns > MAX_NAME)
		return UINT_MAX;
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			unsigned int best = i + j;

			if (i && j) {
				best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
				best = MIN(best,
					   cost[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
			}
			if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
			    fold(a[i - 2]) == fold(b[j - 1]))
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

/* The name that starts with @text, if there is only one. */
static const char *completion(const char *text, const char *const *names, size_t count)
{
	const char *found = NULL;

	for (size_t i = 0; *text && i < count; i++) {
		if (!names[i] || g_ascii_strncasecmp(names[i], text, strlen(text)))
			continue;
		if (found)
			return NULL;
		found = names[i];
	}
	return found;
}

const char *nearest_name(const char *text, const char *const *names, size_t count)
{
	unsigned int best = strlen(text) > 4 ? 3 : 2;
	const char *nearest = NULL;

	for (size_t i = 0; i < count; i++) {
		if (names[i] && name_distance(text, names[i]) < best) {
			best = name_distance(text, names[i]);
			nearest = names[i];
		}
	}
	return nearest ?: completion(text, names, count);
}

/* The likeness of a name that has the text in it is its length, and so it is below this. */
#define MISSPELT (1ull << 32)

/* Less is nearer. A function may be meant without its parameters, and any name by its last parts. */
static guint64 likeness(const char *text, const char *name)
{
	g_autofree char *stem = g_strndup(name, strcspn(name + 1, "(") + 1);
	unsigned int least = name_distance(text, stem);

	if (strcasestr(name, text))
		return strlen(name);
	for (const char *mark = stem; (mark = strpbrk(mark, ".:/"));) {
		unsigned int of_rest = name_distance(text, ++mark);

		least = MIN(least, of_rest);
	}
	return MISSPELT + least;
}

struct candidate {
	guint64 likeness;
	const char *name;
};

static int nearest_first(gconstpointer a, gconstpointer b)
{
	const struct candidate *x = a, *y = b;

	if (x->likeness != y->likeness)
		return x->likeness < y->likeness ? -1 : 1;
	return strcmp(x->name, y->name);
}

char *list_nearest(const char *text, const GPtrArray *names)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	g_autofree char *stem = g_strndup(text, *text ? strcspn(text + 1, "(") + 1 : 0);
	guint64 close = MISSPELT + strlen(stem) / 3;
	GString *list = g_string_new(NULL);

	g_strstrip(g_strdelimit(stem, "*", ' '));
	for (size_t i = 0; i < names->len; i++) {
		struct candidate each = { likeness(stem, names->pdata[i]), names->pdata[i] };

		g_array_append_val(all, each);
	}
	g_array_sort(all, nearest_first);
	for (size_t i = 0; i < MIN(all->len, MAX_LISTED); i++) {
		const struct candidate *each = &g_array_index(all, struct candidate, i);

		/* Beside one that is close, those that are not would only distract. */
		if (i && each->likeness > close && (each - i)->likeness <= close)
			break;
		g_string_append_printf(list, "%s'%s'", i ? ", " : "", each->name);
	}
	return g_string_free(list, !list->len);
}
