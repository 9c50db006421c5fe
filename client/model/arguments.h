/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The arguments of an event. Its string has their names, kinds and texts, one after another, as
 * NAME=KIND LENGTH:TEXT without the space. Their numbers are apart, in the same order, so that a
 * new number makes no new string.
 */
#ifndef MODEL_ARGUMENTS_H
#define MODEL_ARGUMENTS_H

#include "model/event.h"

#define ARGUMENT_PREFIX "arg:"

/* Recordings store these. A number or an address has a text if it has a name. */
enum argument_kind {
	ARGUMENT_UNSIGNED = 'u',
	ARGUMENT_SIGNED = 's',
	ARGUMENT_ADDRESS = 'x',
	ARGUMENT_TEXT = 't',
	ARGUMENT_UNREADABLE = '?',
	ARGUMENT_OVERFLOW = 'o', /* in the totals: whichever values found no room */
};

struct argument {
	enum argument_kind kind;
	uint64_t number;
	const char *text; /* not terminated */
	size_t length;
};

void arguments_append(GString *arguments, const char *name, enum argument_kind kind,
		      const char *text);

/* False if the event does not have it. */
bool event_argument(const struct event *event, const char *name, struct argument *argument);

static inline bool argument_is_number(const struct argument *argument)
{
	return argument->kind == ARGUMENT_UNSIGNED || argument->kind == ARGUMENT_SIGNED;
}

static inline __int128 argument_number(const struct argument *argument)
{
	return argument->kind == ARGUMENT_SIGNED ? (__int128)(int64_t)argument->number :
						   argument->number;
}

/* As reports show it. The caller frees it. */
char *argument_label(const struct argument *argument);

#endif
