// SPDX-License-Identifier: GPL-2.0
#include "util/parse.h"

#include <math.h>
#include <string.h>

#include "samptrace_netlink.h"

#define MAX_DURATION (366.0 * 24 * 3600 * NS_PER_SECOND)
#define DIGITS "0123456789."

struct suffix {
	const char *text;
	double factor;
};

char *with_plain_spaces(const char *text)
{
	GString *plain = g_string_new(NULL);

	while (*text) {
		gunichar c = g_utf8_get_char_validated(text, -1);
		bool is_space = g_unichar_validate(c) && g_unichar_isspace(c);

		g_string_append_c(plain, is_space ? ' ' : *text);
		text = is_space ? g_utf8_next_char(text) : text + 1;
	}
	return g_strstrip(g_string_free(plain, FALSE));
}

/* Digits with at most one point, in any locale, and one of @suffixes in any case. */
static bool parse_scaled(const char *text, const struct suffix *suffixes, double *value)
{
	g_autofree char *copy = with_plain_spaces(text);
	size_t length = strspn(copy, DIGITS);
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
	const char *rest = text;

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
	g_autofree char *plain = with_plain_spaces(text);
	const char *number = skip_one_in(plain);

	/* "1.000" is one to some and a thousand to others. */
	if ((strchr(number, '.') && !strpbrk(number, "kKmM")) ||
	    !parse_whole(number, suffixes, 1, SAMPTRACE_MAX_RATE, rate))
		return fail_usage(
			error,
			"'%s' is not a rate; to sample 1 in N, give a whole number N from 1 to %d, %s",
			text, SAMPTRACE_MAX_RATE,
			strpbrk(number, ".,") ? "without a comma or a point" : "such as 128");
	return true;
}

/* "1,500" is one and a half to some and fifteen hundred to others. */
static bool refuse_comma(const char *what, const char *text, const char *kind, const char *example,
			 GError **error)
{
	return fail_usage(
		error,
		"%s '%s' is not a %s, since it has a comma; write decimals with a point in every locale, as in %s, and do not group digits",
		what, text, kind, example);
}

/* clang-format off */
static const struct suffix time_units[] = {
	{ "", 1e9 }, /* first, so that it can be left out */
	{ "ns", 1 }, { "nsec", 1 },
	{ "us", 1e3 }, { "usec", 1e3 }, { "\u00b5s", 1e3 }, { "\u03bcs", 1e3 },
	{ "ms", 1e6 }, { "msec", 1e6 },
	{ "s", 1e9 }, { "sec", 1e9 }, { "secs", 1e9 }, { "second", 1e9 }, { "seconds", 1e9 },
	{ "m", 60e9 }, { "min", 60e9 }, { "mins", 60e9 }, { "minute", 60e9 }, { "minutes", 60e9 },
	{ "h", 3600e9 }, { "hr", 3600e9 }, { "hour", 3600e9 }, { "hours", 3600e9 },
	{ "d", 86400e9 }, { "day", 86400e9 }, { "days", 86400e9 },
	{},
};
/* clang-format on */

/* "1m30s". Each part needs its unit, since the 30 of "1h30" would be taken for seconds. */
static bool parse_time_parts(const char *text, double *ns)
{
	*ns = 0;
	do {
		size_t length = strspn(text, DIGITS);
		g_autofree char *part = NULL;
		double value;

		length += strcspn(text + length, DIGITS);
		part = g_strndup(text, length);
		if (!parse_scaled(part, time_units + 1, &value))
			return false;
		*ns += value;
		text += length;
	} while (*text);
	return true;
}

bool parse_duration(const char *what, const char *text, uint64_t *ns, GError **error)
{
	g_autofree char *plain = with_plain_spaces(text);
	double value;

	if (strchr(text, ','))
		return refuse_comma(what, text, "duration", "1.5s", error);
	if (!parse_scaled(plain, time_units, &value) && !parse_time_parts(plain, &value))
		return fail_usage(
			error, "%s '%s' is not a duration; write it like 10, 1.5s, 500ms or 1m30s",
			what, text);
	if (value > MAX_DURATION)
		return fail_usage(error, "%s '%s' is over a year; give a shorter one", what, text);
	*ns = llround(value);
	return true;
}

static const struct suffix size_suffixes[] = {
	{ "", 1 },
	{ "k", 1 << 10 },
	{ "kb", 1 << 10 },
	{ "kib", 1 << 10 },
	{ "m", 1 << 20 },
	{ "mb", 1 << 20 },
	{ "mib", 1 << 20 },
	{ "g", 1 << 30 },
	{ "gb", 1 << 30 },
	{ "gib", 1 << 30 },
	{},
};

bool parse_large_size(const char *what, const char *text, uint64_t min, uint64_t max,
		      uint64_t *bytes, GError **error)
{
	double value;

	if (strchr(text, ','))
		return refuse_comma(what, text, "size", "1.5G", error);
	if (!parse_scaled(text, size_suffixes, &value) || value < (double)min ||
	    value > (double)max)
		return fail_usage(error, "%s cannot be '%s'; give a size from %juM to %juG", what,
				  text, (uintmax_t)min >> 20, (uintmax_t)max >> 30);
	*bytes = (uint64_t)value;
	return true;
}

bool parse_size(const char *what, const char *text, uint32_t min, uint32_t max, uint32_t *bytes,
		GError **error)
{
	bool in_mib = max >= 1 << 20;

	if (strchr(text, ','))
		return refuse_comma(what, text, "size", "1.5M", error);
	if (!parse_whole(text, size_suffixes, min, max, bytes))
		return fail_usage(error, "%s cannot be '%s'; give a size from %uk to %u%c", what,
				  text, min >> 10, max >> (in_mib ? 20 : 10), in_mib ? 'M' : 'k');
	return true;
}

bool parse_number(const char *what, const char *text, uint32_t min, uint32_t max, uint32_t *number,
		  GError **error)
{
	static const struct suffix suffixes[] = { { "", 1 }, {} };

	if (strchr(text, '.') || !parse_whole(text, suffixes, min, max, number))
		return fail_usage(error, "%s cannot be '%s'; give a whole number from %u to %u%s",
				  what, text, min, max,
				  strpbrk(text, ",.") ? ", without a comma or a point" : "");
	return true;
}

bool refuse_empty_list(const char *what, GError **error)
{
	return fail_usage(error, "%s is empty; give one or more values, with commas between", what);
}

char **parse_list(const char *what, const char *text, GError **error)
{
	g_autofree char *plain = with_plain_spaces(text);
	char **items = g_strsplit_set(plain, ", ", -1);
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
	refuse_empty_list(what, error);
	return NULL;
}

/* What a word processor makes of a pasted command line. */
static bool has_typography(const char *text)
{
	if (!g_utf8_validate(text, -1, NULL))
		return false;
	for (const char *c = text; *c; c = g_utf8_next_char(c)) {
		GUnicodeType type = g_unichar_type(g_utf8_get_char(c));

		if ((type == G_UNICODE_DASH_PUNCTUATION && *c != '-') ||
		    type == G_UNICODE_INITIAL_PUNCTUATION || type == G_UNICODE_FINAL_PUNCTUATION)
			return true;
	}
	return false;
}

int parse_name(const char *what, const char *text, const char *const *names, size_t count,
	       GError **error)
{
	g_autofree char *plain = with_plain_spaces(text);
	const char *nearest = nearest_name(plain, names, count);
	g_autoptr(GString) all = g_string_new(NULL);

	for (size_t i = 0; i < count; i++) {
		if (!names[i])
			continue;
		if (!name_distance(plain, names[i]))
			return (int)i;
		g_string_append_printf(all, "%s%s", all->len ? ", " : "", names[i]);
	}
	if (has_typography(text))
		fail_usage(error, "'%s' has a typographic dash or quote; type it with plain ones",
			   text);
	else if (nearest)
		fail_usage(error, "unknown %s '%s' (did you mean '%s'?); choose from %s", what,
			   text, nearest, all->str);
	else
		fail_usage(error, "unknown %s '%s'; choose from %s", what, text, all->str);
	return -1;
}

bool parse_set(const struct name_set *set, const char *text, uint64_t *members, GError **error)
{
	g_auto(GStrv) items = parse_list(set->what, text, error);
	g_autoptr(GPtrArray) choices = g_ptr_array_new();
	int groups = 0;

	for (; set->groups[groups].name; groups++)
		g_ptr_array_add(choices, (void *)set->groups[groups].name);
	for (size_t i = 0; i < set->count; i++)
		g_ptr_array_add(choices, (void *)set->names[i]);
	for (char **item = items; item && *item; item++) {
		int i = parse_name(set->what, *item, (const char *const *)choices->pdata,
				   choices->len, error);

		if (i < 0)
			return false;
		*members |= i < groups ? set->groups[i].members : 1ull << (i - groups);
	}
	return items;
}
