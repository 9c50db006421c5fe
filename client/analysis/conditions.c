// SPDX-License-Identifier: GPL-2.0
#include "analysis/conditions.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "model/arguments.h"

#define MAX_SEEN 4096

static const struct {
	const char *text;
	unsigned int passes;
} operators[] = {
	{ "==", EQUAL }, { "!=", BELOW | ABOVE }, { "<=", BELOW | EQUAL }, { ">=", ABOVE | EQUAL },
	{ "=", EQUAL },	 { "<", BELOW },	  { ">", ABOVE },
};

static bool read_number(const char *text, __int128 *number)
{
	const char *digits = text + (*text == '-' || *text == '+');
	char *end;

	errno = 0;
	*number = g_ascii_strtoull(digits, &end, g_ascii_strncasecmp(digits, "0x", 2) ? 10 : 16);
	if (*text == '-')
		*number = -*number;
	return g_ascii_isdigit(*digits) && !*end && !errno;
}

/* The shell leaves the inner quotes of 'arg:name="eth0"'. */
static char **split_values(const char *text)
{
	char **values = g_strsplit(text, ",", -1);

	for (char **value = values; *value; value++) {
		size_t length = strlen(g_strstrip(*value));

		if (length > 1 && strchr("\"'", **value) && (*value)[length - 1] == **value) {
			memmove(*value, *value + 1, length - 2);
			(*value)[length - 2] = '\0';
		}
	}
	return values;
}

/* The > of skb->len is none. */
static const char *find_operator(const char *text, size_t *which)
{
	for (const char *at = text; *at; at += g_str_has_prefix(at, "->") ? 2 : 1) {
		for (*which = 0; *which < G_N_ELEMENTS(operators); ++*which) {
			if (g_str_has_prefix(at, operators[*which].text))
				return at;
		}
	}
	return NULL;
}

static bool check_values(const struct condition *condition, const char *text, GError **error)
{
	char **values = condition->values;
	__int128 number;

	if (!values[0] || strpbrk(values[0], "=<>") || strstr(text, "&&") || strstr(text, "||"))
		return fail_usage(
			error,
			"--where '%s' is not one comparison; give a --where for each, and commas between values",
			text);
	return !condition_needs_number(condition) ||
	       (!values[1] && read_number(values[0], &number)) ||
	       fail_usage(error,
			  "--where '%s' needs one whole number; write it like 4096 or 0x1000",
			  text);
}

struct condition *condition_parse(const char *text, GError **error)
{
	struct condition *condition;
	g_autofree char *name = NULL;
	size_t which;
	const char *at = find_operator(text, &which);
	enum key key;

	if (!at) {
		fail_usage(error,
			   "--where '%s' compares nothing; write it like 'arg:len>100', in quotes",
			   text);
		return NULL;
	}
	name = g_strndup(text, at - text);
	if (!parse_argument_key(g_strstrip(name), &key, error))
		return NULL;
	condition = g_new(struct condition, 1);
	*condition = (struct condition){ key, operators[which].passes,
					 split_values(at + strlen(operators[which].text)) };
	condition->matched = g_new0(bool, g_strv_length(condition->values));
	condition->patterns = g_new(struct pattern, g_strv_length(condition->values));
	for (size_t i = 0; condition->values[i]; i++)
		pattern_init(&condition->patterns[i], condition->values[i], STYLE_OF_NAME);
	condition->text = g_strdup(text);
	condition->seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (!check_values(condition, text, error))
		g_clear_pointer(&condition, condition_free);
	return condition;
}

void condition_free(void *data)
{
	struct condition *condition = data;

	for (size_t i = 0; condition->values[i]; i++)
		pattern_clear(&condition->patterns[i]);
	g_free(condition->patterns);
	g_strfreev(condition->values);
	g_free(condition->matched);
	g_free(condition->text);
	g_hash_table_unref(condition->seen);
	g_free(condition);
}

/* The names of an enum start alike, so NO_SOCKET finds SKB_DROP_REASON_NO_SOCKET. */
static bool is_equal(const struct argument *argument, const struct pattern *pattern)
{
	const char *value = pattern->text;
	bool is_number = argument_is_number(argument);
	g_autofree char *label = NULL;
	__int128 number;

	if ((is_number || argument->kind == ARGUMENT_ADDRESS) && read_number(value, &number))
		return number == argument_number(argument);
	label = argument_label(argument);
	for (const char *part = label; is_number && (part = strchr(part, '_'));) {
		if (!fnmatch(value, ++part, FNM_CASEFOLD))
			return true;
	}
	return pattern_matches(pattern, label) ||
	       !fnmatch(value, label, is_number ? FNM_CASEFOLD : 0);
}

static bool has_value(struct condition *condition, const struct argument *argument)
{
	bool any = false, all_matched = true;

	for (size_t i = 0; condition->values[i]; i++) {
		if (is_equal(argument, &condition->patterns[i]))
			any = condition->matched[i] = true;
		all_matched &= condition->matched[i];
	}
	if (!all_matched && g_hash_table_size(condition->seen) < MAX_SEEN)
		g_hash_table_add(condition->seen, argument_label(argument));
	return any;
}

static bool is_in_range(struct condition *condition, const struct argument *argument)
{
	__int128 limit, number = argument_number(argument);
	enum outcome outcome;

	read_number(condition->values[0], &limit);
	outcome = number < limit ? BELOW : number > limit ? ABOVE : EQUAL;
	if (!argument_is_number(argument) || !(condition->passes & outcome))
		return false;
	condition->matched[0] = true;
	return true;
}

bool condition_holds(struct condition *condition, const struct event *event)
{
	struct argument argument;

	if (!event_argument(event, key_kinds[condition->key].argument, &argument) ||
	    argument.kind == ARGUMENT_OVERFLOW)
		return false;
	if (condition_needs_number(condition))
		return is_in_range(condition, &argument);
	return has_value(condition, &argument) != condition_is_negated(condition);
}

void condition_warn(const struct condition *condition, size_t index, struct run *run)
{
	g_autoptr(GPtrArray) labels = g_ptr_array_new();
	const char *value = condition->values[index];
	g_autofree char *nearest = NULL;
	GHashTableIter each;
	void *label;

	g_hash_table_iter_init(&each, condition->seen);
	while (g_hash_table_iter_next(&each, &label, NULL))
		g_ptr_array_add(labels, label);
	nearest = list_nearest(value, labels);
	if (nearest)
		run_warn(run, "'%s' in --where '%s' matches no event; " NEAREST "%s", value,
			 condition->text, nearest);
	else
		run_warn(run,
			 "--where '%s' matches no event; without it, --by %s shows what there is",
			 condition->text, key_kinds[condition->key].name);
}
