/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CMD_REPORT_H
#define CMD_REPORT_H

#include "cmd/options.h"

/* All that report does once it has its words. @view may be NULL. */
bool report_on(struct options *options, const struct view *view, GError **error);

#endif
