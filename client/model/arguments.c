// SPDX-License-Identifier: GPL-2.0
#include "model/arguments.h"

#include <inttypes.h>
#include <string.h>

#include "model/names.h"

void arguments_append(GString *arguments, const char *name, enum argument_kind kind,
		      const char *text)
{
	g_string_append_printf(arguments, "%s=%c%zu:%s", name, kind, strlen(text), text);
}

/* The string may be from a recording, and so be anything. */
bool event_argument(const struct event *event, const char *name, struct argument *argument)
{
	const char *at = string_get(event->arguments), *equals;

	for (size_t i = 0; at && (equals = strchr(at, '=')) && equals[1]; i++) {
		char *colon;
		size_t length = strtoul(equals + 2, &colon, 10);

		if (*colon != ':' || strnlen(colon + 1, length) != length)
			return false;
		if (!strncmp(at, name, equals - at) && !name[equals - at]) {
			*argument = (struct argument){
				equals[1], i < G_N_ELEMENTS(event->numbers) ? event->numbers[i] : 0,
				colon + 1, length
			};
			return true;
		}
		at = colon + 1 + length;
	}
	return false;
}

char *argument_label(const struct argument *argument)
{
	if (argument->length || argument->kind == ARGUMENT_TEXT)
		return g_strndup(argument->text, argument->length);
	switch (argument->kind) {
	case ARGUMENT_UNSIGNED:
		return g_strdup_printf("%" PRIu64, argument->number);
	case ARGUMENT_SIGNED:
		return g_strdup_printf("%" PRId64, (int64_t)argument->number);
	case ARGUMENT_ADDRESS:
		return g_strdup_printf("0x%" PRIx64, argument->number);
	case ARGUMENT_OVERFLOW:
		return g_strdup(OVERFLOW_NAME);
	default:
		return g_strdup("(unreadable)");
	}
}
