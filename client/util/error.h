/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UTIL_ERROR_H
#define UTIL_ERROR_H

#include <glib.h>
#include <stdbool.h>

/* An error's code is the exit status that it leads to. */
enum exit_status {
	EXIT_DONE,
	EXIT_FAILED,
	EXIT_USAGE,
	EXIT_INCREASED, /* diff --check */
};

/*
 * Both set @error and return false. A message is one line, in the form
 * "cause; cure", without a full stop.
 */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool fail_usage(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Likewise, for a command that did its work and has bad news. */
bool fail_check(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* GLib aborts when an allocation fails. This makes that a failure like any other. */
void explain_lack_of_memory(void);

#endif
