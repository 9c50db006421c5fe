/* SPDX-License-Identifier: GPL-2.0 */
/* What the formats share that show rows as paths from a root. */
#ifndef OUTPUT_PATHS_H
#define OUTPUT_PATHS_H

#include "model/flame.h"
#include "output/format.h"

/* Its function, as printable text that is never empty. The caller frees it. */
char *frame_name(uint32_t frame);

static inline bool has_paths(const struct table *table)
{
	return table->role == ROLE_ROWS || table->role == ROLE_STACKS;
}

#endif
