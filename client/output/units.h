/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers as people read them. The caller frees the text. */
#ifndef OUTPUT_UNITS_H
#define OUTPUT_UNITS_H

#include "output/format.h"

char *format_count(double count); /* 172,340 */
char *format_ns(double ns); /* 12.4 ms */
char *format_bytes(double bytes); /* 1.50 GiB */

/* An estimate that is not exact starts with "~", or is "value±margin" or "low..high". */
char *format_cell(const struct cell *cell, enum unit unit);

/* "12.4 s, 4 CPUs, 1 in 128, nothing lost" */
char *format_run(const struct run *run);

/* The same, and then the filters, as printable text. */
char *format_run_and_scope(const struct run *run);

/* "From 2025-03-01 14:07:02.250 +0100 to ...", in local time; NULL if no clock goes with @run. */
char *format_period(const struct run *run);

/* A time of @run, in ns since 1970, as in RFC 3339 and in UTC; likewise. */
char *format_timestamp(const struct run *run, int64_t ns);

/* For programs: plain digits in the unit itself, with a point only where one is needed. */
char *format_plain(double value, enum unit unit);

#endif
