/* SPDX-License-Identifier: GPL-2.0 */
/* top's history as a recording. */
#ifndef TOP_SAVE_H
#define TOP_SAVE_H

#include "top/model.h"

/* Writes a new file in the working directory, and tells of that or of its failure. */
void top_save(struct top *top);

#endif
