/* SPDX-License-Identifier: GPL-2.0 */
/* What people type. Errors are usage errors, and @what names the thing in them. */
#ifndef UTIL_PARSE_H
#define UTIL_PARSE_H

#include <stdint.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/nearest.h"

/*
 * Pasted text brings no-break spaces, and a script from Windows a carriage return. This gives a copy
 * with plain spaces for those, and none at its ends.
 */
char *with_plain_spaces(const char *text);

/* "128", "1/128", "1:128", "1k", "1M". */
bool parse_rate(const char *text, uint32_t *rate, GError **error);

/* "10" (seconds), "1.5s", "500ms", "2m", "1h", "1m30s". */
bool parse_duration(const char *what, const char *text, uint64_t *ns, GError **error);

/* "4096", "16k", "8M", "8MiB". */
bool parse_size(const char *what, const char *text, uint32_t min, uint32_t max, uint32_t *bytes,
		GError **error);

/* Likewise, and "10G". */
bool parse_large_size(const char *what, const char *text, uint64_t min, uint64_t max,
		      uint64_t *bytes, GError **error);

bool parse_number(const char *what, const char *text, uint32_t min, uint32_t max, uint32_t *number,
		  GError **error);

/* Splits at commas and white space. Fails if there is no item. */
char **parse_list(const char *what, const char *text, GError **error);
bool refuse_empty_list(const char *what, GError **error);

/*
 * The index of @text among @names, whatever its case; or -1, with an error that
 * suggests the nearest and lists them. NULL names are passed over.
 */
int parse_name(const char *what, const char *text, const char *const *names, size_t count,
	       GError **error);

/* Names for the members of a set, which are numbered from 0, and for groups of them. */
struct name_set {
	const char *what; /* a member is, for errors */
	const char *const *names;
	size_t count;
	const struct name_group {
		const char *name;
		uint64_t members;
	} * groups; /* ends with an empty one */
};

/* Adds the members that a list names to @members, which has a bit for each. */
bool parse_set(const struct name_set *set, const char *text, uint64_t *members, GError **error);

#endif
