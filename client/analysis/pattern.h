/* SPDX-License-Identifier: GPL-2.0 */
/* A name as it is given to a filter: as it was printed, whole or shortened, or with wildcards. */
#ifndef ANALYSIS_PATTERN_H
#define ANALYSIS_PATTERN_H

#include <glib.h>
#include <stdbool.h>

/* What is named, which decides what else a name stands for. */
enum name_style {
	STYLE_OF_NAME,
	STYLE_OF_WORD, /* of samptrace's own, or the kernel's: its case does not matter */
	STYLE_OF_TASK,
	STYLE_OF_CGROUP,
	STYLE_OF_LOCK,
	STYLE_OF_FUNCTION,
};

struct pattern {
	char *text;
	char **globs; /* for fnmatch(); any of them will do */
	int flags; /* likewise */
	enum name_style style;
	bool is_plain; /* the module, which knows no patterns, would choose the same tasks by it */
	bool may_have_place; /* it is for "function (file:line)" too */
};

void pattern_init(struct pattern *pattern, const char *text, enum name_style style);
void pattern_clear(struct pattern *pattern);
bool pattern_matches(const struct pattern *pattern, const char *name);

/* Whether @text is @name, or what some format prints for it. */
bool is_printed_as(const char *name, const char *text);

/* Splits at commas, but not at those in a name's brackets or after a backslash. Quotes go. */
GPtrArray *split_names(const char *text);

#endif
