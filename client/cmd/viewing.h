/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that show views have in common. */
#ifndef CMD_VIEWING_H
#define CMD_VIEWING_H

#include "analysis/report.h"
#include "cmd/options.h"

/* The view of this name, or NULL. */
const struct view *parse_view(const char *name, GError **error);

/* Fills in what follows from the options, and refuses what contradicts itself. */
bool complete_query(struct options *options, GError **error);

/* Reads one recording into @report as a source. */
bool read_recording(struct report *report, const char *path, GError **error);

#endif
