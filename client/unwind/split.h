/* SPDX-License-Identifier: GPL-2.0 */
/* Split DWARF, in which a binary has only a skeleton of each unit and the rest is in a .dwo file. */
#ifndef UNWIND_SPLIT_H
#define UNWIND_SPLIT_H

#include <elfutils/libdw.h>
#include <stdbool.h>

/*
 * Sets @whole to the unit that has the functions of @unit, which is itself unless it is a
 * skeleton. @path is that of the file with @unit. Call it once for a unit. Returns NULL, or a
 * "cause; cure" for the caller to free.
 */
char *user_split_follow(Dwarf_Die *unit, const char *path, Dwarf_Die *whole);

#endif
