/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CMD_MALLOC_TARGETS_H
#define CMD_MALLOC_TARGETS_H

#include "cmd/options.h"
#include "symbols/allocators.h"

/* The allocators of the processes that @options choose; an error if they choose none. */
bool find_malloc_targets(const struct options *options, struct allocators *allocators,
			 GError **error);

#endif
