/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoints of this kernel. Tracefs has their subsystems, and kallsyms their modules. */
#ifndef TARGETS_TRACEPOINTS_H
#define TARGETS_TRACEPOINTS_H

#include "util/error.h"

struct tracepoint {
	char *name; /* "subsystem:name"; the subsystem is "bare" if tracefs has no event for it */
	char *module; /* or NULL */
	const char *obstacle; /* why it cannot be armed, as "cause; cure"; or NULL */
};

/* The path of one of tracefs's files, or NULL. The caller frees it. */
char *tracefs_file(const char *name, GError **error);

/* From tracefs's list of @events. They are sorted by name. */
GPtrArray *read_tracepoints(const char *events, const char *kallsyms, GError **error);

/* @pattern may have wildcards, and may leave out the subsystem. */
bool tracepoint_matches(const char *pattern, const char *name);

/* Those of @all that match and can be armed. If there are none it fails, with the nearest. */
GPtrArray *match_tracepoints(const GPtrArray *all, const char *pattern, GError **error);

#endif
