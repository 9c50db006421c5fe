// SPDX-License-Identifier: GPL-2.0
#include "util/parse.h"

#include <math.h>
#include <string.h>

#include "samptrace_netlink.h"

#define MAX_DURATION (366.0 * 24 * 3600 * NS_PER_SECOND)
#define MAX_NAME 64

struct suffix {
	const char *text;
	double factor;
};

/* Digits with at most one point, in any locale, and one of @suffixes in any case. */
static bool parse_scaled(const char *text, const struct suffix *suffixes, double *value)
{
	g_autofree char *copy = g_strstrip(g_strdup(text));
	size_t length = strspn(copy, "0123456789.");
	g_autofree char *digits = g_strndup(copy, length);
	const char *unit = copy + length + strspn(copy + length, " ");
	char *end;

	*value = g_ascii_strtod(digits, &end);
	if (end == digits || *end)
		return false;
	for (; suffixes->text; suffixes++) {
		if (!g_ascii_strcasecmp(unit, suffixes->text)) {
			*value *= suffixes->factor;
			return true;
		}
	}
	return false;
}

static bool parse_whole(const char *text, const struct suffix *suffixes, uint32_t min, uint32_t max,
			uint32_t *whole)
{
	double value;

	if (!parse_scaled(text, suffixes, &value) || fabs(value - round(value)) > 1e-6 ||
	    round(value) < min || round(value) > max)
		return false;
	*whole = lround(value);
	return true;
}

/* What follows "1/", "1:" or "1 in", as reports print it; or else all of @text. */
static const char *skip_one_in(const char *text)
{
	const char *rest = text + strspn(text, " ");

	if (*rest++ != '1')
		return text;
	rest += strspn(rest, " ");
	if (*rest == '/' || *rest == ':')
		return rest + 1;
	return g_ascii_strncasecmp(rest, "in", 2) ? text : rest + 2;
}

bool parse_rate(const char *text, uint32_t *rate, GError **error)
{
	static const struct suffix suffixes[] = { { "", 1 }, { "k", 1e3 }, { "m", 1e6 }, {} };
	const char *number = skip_one_in(text);

	/* "1.000" is one to some and a thousand to others. */
	if ((strchr(number, '.') && !strpbrk(number, "kKmM")) ||
	    !parse_whole(number, suffixes, 1, SAMPTRACE_MAX_RATE, rate))
		return fail_usage(
			error,
			"'%s' is not a rate; to sample 1 in N, give a whole number N from 1 to %d, such as 128",
			text, SAMPTRACE_MAX_RATE);
	return true;
}

bool parse_duration(const char *what, const char *text, uint64_t *ns, GError **error)
{
	static const struct suffix suffixes[] = {
		{ "", 1e9 },
		{ "ns", 1 },
		{ "us", 1e3 },
		{ "\u00b5s", 1e3 },
		{ "\u03bcs", 1e3 },
		{ "ms", 1e6 },
		{ "s", 1e9 },
		{ "sec", 1e9 },
		{ "m", 60e9 },
		{ "min", 60e9 },
		{ "h", 3600e9 },
		{ "d", 86400e9 },
		{},
	};
	double value;

	if (!parse_scaled(text, suffixes, &value))
		return fail_usage(error,
				  "%s '%s' is not a duration; write it like 10, 1.5s, 500ms or 2m",
				  what, text);
	if (value > MAX_DURATION)
		return fail_usage(error, "%s '%s' is over a year; give a shorter one", what, text);
	*ns = llround(value);
	return true;
}

bool parse_size(const char *what, const char *text, uint32_t min, uint32_t max, uint32_t *bytes,
		GError **error)
{
	static const struct suffix suffixes[] = {
		{ "", 1 },	  { "k", 1 << 10 },  { "kb", 1 << 10 },	 { "kib", 1 << 10 },
		{ "m", 1 << 20 }, { "mb", 1 << 20 }, { "mib", 1 << 20 }, {},
	};

	if (!parse_whole(text, suffixes, min, max, bytes))
		return fail_usage(error, "%s cannot be '%s'; give a size from %uk to %uk", what,
				  text, min >> 10, max >> 10);
	return true;
}

bool parse_number(const char *what, const char *text, uint32_t min, uint32_t max, uint32_t *number,
		  GError **error)
{
	static const struct suffix suffixes[] = { { "", 1 }, {} };

	if (strchr(text, '.') || !parse_whole(text, suffixes, min, max, number))
		return fail_usage(error, "%s cannot be '%s'; give a whole number from %u to %u",
				  what, text, min, max);
	return true;
}

char **parse_list(const char *what, const char *text, GError **error)
{
	char **items = g_strsplit_set(text, ", \t\r\n", -1);
	size_t count = 0;

	for (size_t i = 0; items[i]; i++) {
		if (*items[i])
			items[count++] = items[i];
		else
			g_free(items[i]);
	}
	items[count] = NULL;
	if (count)
		return items;
	g_free(items);
	fail_usage(error, "%s is empty; give one or more values, with commas between", what);
	return NULL;
}

static char fold(char c)
{
	return c == '-' ? '_' : g_ascii_tolower(c);
}

/* Insertions, deletions, changes and swaps of neighbours. */
static unsigned int distance(const char *a, const char *b)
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

const char *nearest_name(const char *text, const char *const *names, size_t count)
{
	unsigned int best = strlen(text) > 4 ? 3 : 2;
	const char *nearest = NULL;

	for (size_t i = 0; i < count; i++) {
		if (names[i] && distance(text, names[i]) < best) {
			best = distance(text, names[i]);
			nearest = names[i];
		}
	}
	return nearest;
}

int parse_name(const char *what, const char *text, const char *const *names, size_t count,
	       GError **error)
{
	const char *nearest = nearest_name(text, names, count);
	g_autoptr(GString) all = g_string_new(NULL);

	for (size_t i = 0; i < count; i++) {
		if (!names[i])
			continue;
		if (!distance(text, names[i]))
			return (int)i;
		g_string_append_printf(all, "%s%s", all->len ? ", " : "", names[i]);
	}
	if (nearest)
		fail_usage(error, "unknown %s '%s' (did you mean '%s'?); choose from %s", what,
			   text, nearest, all->str);
	else
		fail_usage(error, "unknown %s '%s'; choose from %s", what, text, all->str);
	return -1;
}
