/* SPDX-License-Identifier: GPL-2.0 */
/* A finished comparison as a document. */
#ifndef DIFF_PRESENT_H
#define DIFF_PRESENT_H

#include "diff/diff.h"

/* Adds a table for each view and metric, those with a significant change first. */
void diff_tabulate(const struct diff *diff, GPtrArray *tables);

/* Makes @run, which starts zeroed, stand for all the recordings, and adds the warnings. */
void diff_summarize(const struct diff *diff, struct run *run);

/* How long the new side's recordings are on average; 0 if totals are compared. */
double diff_new_seconds(const struct diff *diff);

/* What was compared and how to read it, in lines for people. The caller frees it. */
char *diff_heading(const struct diff *diff);

/* The same for programs: a row for each recording. */
struct table *diff_recordings_table(const struct diff *diff);

#endif
