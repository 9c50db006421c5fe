/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes pprof's profile as it is made. Protocol buffers that follow each other
 * read as one, so each part goes out as a profile of its own.
 */
#ifndef OUTPUT_PROFILE_H
#define OUTPUT_PROFILE_H

#include <glib.h>
#include <stdint.h>
#include <stdio.h>

#include "profile.pb-c.h"

struct profile;

/* A failure to write shows as an error of @out. */
struct profile *profile_begin(FILE *out);
void profile_end(struct profile *profile);

void profile_put(struct profile *profile, const Pprof__Profile *part);

/* These give the number to refer to a thing by, and write it the first time. */
int64_t profile_string(struct profile *profile, const char *text);
uint64_t profile_location(struct profile *profile, uint32_t frame);

#endif
