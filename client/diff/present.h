/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a document of a finished comparison. */
#ifndef DIFF_PRESENT_H
#define DIFF_PRESENT_H

#include "diff/diff.h"

/* Adds a table for each view and metric, those with a significant change first. */
void diff_tabulate(const struct diff *diff, GPtrArray *tables);

/* A table of that one row. */
struct table *diff_row_table(const char *name, const struct diff *diff,
			     const struct diff_metric *metric, const struct change *change);

/* The unit in which people are shown the amounts of @metric. */
enum unit diff_shown_unit(const struct diff *diff, const struct diff_metric *metric);

/* Whether all the recordings are of one command, with the same arguments, and are compared whole. */
bool diff_is_of_one_command(const struct diff *diff);

/* Why the amounts may all have shifted at once, and the cure; or NULL. The caller frees it. */
char *diff_advice(const struct diff *diff);

/* What grew most, and what each side used: as lines for people, and as tables for programs. */
void diff_describe_growth(const struct diff *diff, GString *text);
void diff_tabulate_growth(const struct diff *diff, GPtrArray *tables);

/* Makes @run, which starts zeroed, stand for all the recordings, and adds the warnings. */
void diff_summarize(const struct diff *diff, struct run *run);

/* What was found, what was compared and how to read it, in lines for people. The caller frees it. */
char *diff_heading(const struct diff *diff);

/* For programs: a row for each recording. */
struct table *diff_recordings_table(const struct diff *diff);

#endif
