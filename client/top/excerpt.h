/* SPDX-License-Identifier: GPL-2.0 */
/* As much of a stack as a few lines can tell. */
#ifndef TOP_EXCERPT_H
#define TOP_EXCERPT_H

#include <glib.h>
#include <stdint.h>

/*
 * At most @room labels, innermost first. If that is not all, frames between the kernel's innermost
 * and the program's own give way first, to a line that counts them.
 */
GStrv stack_excerpt(uint32_t stack, size_t room);

#endif
