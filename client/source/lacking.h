/* SPDX-License-Identifier: GPL-2.0 */
/* Says which binaries lack names or lines, and how to get them. */
#ifndef SOURCE_LACKING_H
#define SOURCE_LACKING_H

#include "model/run.h"

/*
 * @frames are ids, as uint32_t, with the most important first. @cure is for binaries that have a
 * build ID.
 */
void warn_of_lacking_names(struct run *run, const GArray *frames, const char *cure);

#endif
