/* SPDX-License-Identifier: GPL-2.0 */
/* The ways to write a document. Each has a file. */
#ifndef OUTPUT_FORMAT_H
#define OUTPUT_FORMAT_H

#include <stdio.h>

#include "model/table.h"

/* What a format needs of a document. */
enum form {
	FORM_TABLES,
	FORM_SHEET, /* rows alone */
	FORM_PROFILE, /* one view's rows, as paths from a root */
	FORM_PAGE, /* rows, stacks, timelines and histograms */
	FORM_EVENTS, /* single events; see trace.h */
	FORM_COUNTERS, /* rows and leaders that only grow, for another user's program to read */
};

struct format {
	const char *name;
	bool for_people;
	void (*write)(const struct document *document, FILE *out);
	enum form form;
};

extern const struct format text_format, json_format, csv_format, folded_format, pprof_format;
extern const struct format html_format, prometheus_format, trace_format;

#endif
