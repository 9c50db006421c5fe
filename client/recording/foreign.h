/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORDING_FOREIGN_H
#define RECORDING_FOREIGN_H

#include <stddef.h>

/*
 * Says what a file is that starts with these bytes instead of the magic, as
 * "is ...; cure". @size is not 0.
 */
const char *foreign_describe(const char *start, size_t size);

#endif
