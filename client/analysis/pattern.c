// SPDX-License-Identifier: GPL-2.0
#include "analysis/pattern.h"

#include <fnmatch.h>
#include <string.h>

#include "util/text.h"

#define ELLIPSIS "…"
#define OPERATOR "operator"

/* What diff prints for the kernel's numbered workers, and for any offset in a binary. */
#define WORKERS "kworker"
#define ANY_OFFSET "+?"

/* The length of the mark at @text for a part that was left out, or 0. */
static size_t gap_length(const char *text)
{
	if (g_str_has_prefix(text, ELLIPSIS))
		return strlen(ELLIPSIS);
	return g_str_has_prefix(text, "..") ? strspn(text, ".") : 0;
}

static bool has_gap(const char *text)
{
	return strstr(text, ELLIPSIS) || strstr(text, "..");
}

static bool is_in_brackets(const char *at)
{
	int round = 0, angle = 0;

	for (; *at && round >= 0 && angle >= 0; at++) {
		round += (*at == '(') - (*at == ')');
		angle += (*at == '<') - (*at == '>') + g_str_has_prefix(at, "->");
	}
	return round < 0 || angle < 0;
}

static bool ends_type(char c)
{
	return g_ascii_isalnum(c) || strchr("_>*", c);
}

/* The stars of "f(char*)", of Go's "main.(*Server).Run" and of "operator*()" are no wildcards. */
static bool is_own_star(const char *text, const char *star)
{
	g_autofree char *before = g_strndup(text, star - text);

	if (g_str_has_suffix(before, ".(") && g_ascii_isalpha(star[1]))
		return true;
	if (g_str_has_suffix(before, OPERATOR) && star[1] == '(')
		return true;
	return *before && ends_type(star[-1]) && strchr("),>*& ", star[1]) && is_in_brackets(star);
}

/* Likewise the square brackets of "[dynamic loader]" and "f[abi:cxx11]()". */
static bool is_own_bracket(const char *bracket)
{
	size_t length = strcspn(bracket, "]");

	return g_str_has_prefix(bracket, "[abi:") || memchr(bracket, ' ', length);
}

static bool is_literal(const char *text, const char *at, enum name_style style)
{
	switch (*at) {
	case '*':
		return is_own_star(text, at);
	case '[':
		return style == STYLE_OF_TASK || style == STYLE_OF_CGROUP || has_gap(text) ||
		       is_own_bracket(at);
	case '\\':
		return at[1] == 'x' || !at[1];
	default:
		return false;
	}
}

static char *glob_of(const char *text, enum name_style style)
{
	GString *glob = g_string_new(NULL);

	for (const char *at = text; *at; at += gap_length(at) ?: 1) {
		/* A library's version goes with the offset. */
		if (!strcmp(at, ANY_OFFSET)) {
			g_string_append(glob,
					g_str_has_suffix(glob->str, ".so") ? "*+0x*" : "+0x*");
			break;
		}
		if (gap_length(at))
			g_string_append_c(glob, '*');
		else if (is_literal(text, at, style))
			g_string_append_printf(glob, "\\%c", *at);
		else
			g_string_append_c(glob, *at);
	}
	return g_string_free(glob, FALSE);
}

static char **globs_of(const char *text, enum name_style style)
{
	g_autofree char *glob = glob_of(text, style);
	char **globs = g_new0(char *, 4);

	/* A table cuts nothing off the end of a name but its parameters and its source line. */
	if (g_str_has_suffix(text, ELLIPSIS)) {
		glob[strlen(glob) - 1] = '\0';
		globs[1] = g_strconcat(glob, "(*", NULL);
		globs[2] = g_strconcat(glob, " (*", NULL);
	} else if (style == STYLE_OF_TASK && !strcmp(text, WORKERS)) {
		globs[1] = g_strdup(WORKERS "/*");
	}
	globs[0] = g_steal_pointer(&glob);
	return globs;
}

static int flags_of(const char *text, enum name_style style)
{
	g_autofree char *capitals = g_ascii_strup(text, -1);

	if (style == STYLE_OF_WORD || (style == STYLE_OF_LOCK && !strcmp(text, capitals)))
		return FNM_CASEFOLD;
	return style == STYLE_OF_CGROUP ? FNM_LEADING_DIR : 0;
}

void pattern_init(struct pattern *pattern, const char *text, enum name_style style)
{
	*pattern = (struct pattern){
		.text = g_strdup(text),
		.globs = globs_of(text, style),
		.flags = flags_of(text, style),
		.style = style,
		.may_have_place = has_gap(text) || strstr(text, " ("),
	};
	/* systemd has such escapes in the paths themselves. */
	pattern->is_plain = !has_gap(text) && !strpbrk(text, "*?") && !pattern->globs[1] &&
			    (style == STYLE_OF_CGROUP || !strstr(text, "\\x"));
}

void pattern_clear(struct pattern *pattern)
{
	g_free(pattern->text);
	g_strfreev(pattern->globs);
}

bool is_printed_as(const char *name, const char *text)
{
	g_autofree char *valid = NULL, *printable = NULL;

	if (!strstr(text, "\\x"))
		return !strcmp(name, text);
	valid = text_valid(name);
	printable = text_printable(name);
	return !strcmp(name, text) || !strcmp(valid, text) || !strcmp(printable, text);
}

static bool fits(const struct pattern *pattern, const char *name)
{
	g_autofree char *printed = strstr(pattern->text, "\\x") ? text_printable(name) : NULL;

	for (char **glob = pattern->globs; *glob; glob++) {
		if (!fnmatch(*glob, name, pattern->flags) ||
		    (printed && !fnmatch(*glob, printed, pattern->flags)))
			return true;
	}
	return is_printed_as(name, pattern->text);
}

/* "foo" finds the compiler's foo.isra.0 too, and foo(int), foo<int>() and foo[abi:cxx11](). */
static bool is_stem_of(const char *stem, const char *name)
{
	size_t length = strlen(stem);

	if (!length || strncmp(name, stem, length))
		return false;
	return strchr(".(", name[length]) || g_str_has_prefix(name + length, "[abi:") ||
	       (name[length] == '<' && stem[length - 1] != '<');
}

/* "mmap_lock" finds mm_struct.mmap_lock, and "my_lock" a module's mod:my_lock. */
static bool has_last_parts(const struct pattern *pattern, const char *name)
{
	for (const char *mark = name; (mark = strpbrk(mark, ".:"));) {
		if (fits(pattern, ++mark))
			return true;
	}
	return false;
}

bool pattern_matches(const struct pattern *pattern, const char *name)
{
	if (fits(pattern, name))
		return true;
	switch (pattern->style) {
	case STYLE_OF_CGROUP:
		return !strcmp(pattern->text, "/");
	case STYLE_OF_LOCK:
		return has_last_parts(pattern, name) ||
		       (strchr(pattern->text, '@') && is_stem_of(pattern->text, name));
	case STYLE_OF_FUNCTION:
		return is_stem_of(pattern->text, name);
	default:
		return false;
	}
}

/* With the signs of operators, as in operator<< and operator->, blanked out. */
static char *without_operators(const char *text)
{
	char *copy = g_strdup(text);

	for (char *at = copy; (at = strstr(at, OPERATOR));) {
		at += strlen(OPERATOR);
		memset(at, '_', g_str_has_prefix(at, ",(") ? 1 : strspn(at, "<=>-"));
	}
	return copy;
}

/* What closes a bracket of the @name so far may have been cut out. */
static bool is_within_name(const char *name, const char *comma)
{
	int depth = 0;

	for (; name < comma; name++)
		depth += !!strchr("(<", *name) - !!strchr(")>", *name);
	return is_in_brackets(comma) || (depth > 0 && has_gap(comma));
}

static bool is_quote(const char *text)
{
	gunichar c = g_utf8_get_char_validated(text, -1);

	return c == '"' || c == '\'' || (c >= 0x2018 && c <= 0x201f);
}

/* The shell leaves the inner quotes of 'cause="disk I/O"', and a word processor's. */
static char *without_quotes(const char *name)
{
	const char *last = g_utf8_find_prev_char(name, name + strlen(name));

	if (!last || !is_quote(name) || !is_quote(last) || last <= g_utf8_next_char(name))
		return g_strdup(name);
	return g_strndup(g_utf8_next_char(name), last - g_utf8_next_char(name));
}

GPtrArray *split_names(const char *text)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *bare = without_operators(text);
	g_autoptr(GString) name = g_string_new(NULL);

	for (size_t i = 0, start = 0, length = strlen(text); i <= length; i++) {
		if (text[i] == '\\' && text[i + 1] == ',') {
			g_string_append_c(name, text[++i]);
		} else if (text[i] && (bare[i] != ',' || is_within_name(bare + start, bare + i))) {
			g_string_append_c(name, text[i]);
		} else {
			if (*g_strstrip(name->str))
				g_ptr_array_add(names, without_quotes(name->str));
			g_string_truncate(name, 0);
			start = i + 1;
		}
	}
	return names;
}
