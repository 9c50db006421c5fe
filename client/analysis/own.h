/* SPDX-License-Identifier: GPL-2.0 */
/* samptrace's own threads and locks, which would often rank first. */
#ifndef ANALYSIS_OWN_H
#define ANALYSIS_OWN_H

#include "analysis/view.h"

#define OWN_PROGRAM "samptrace-ctl"

enum ownership {
	NOT_OWN,
	OWN_ASKED_FOR, /* by --own, by a filter that names it, or as the command of the run */
	OWN_UNASKED,
};

/* Strings. */
struct own_names {
	uint32_t program, module;
};

struct own_names own_names(void);

/* @source may be NULL. */
enum ownership ownership_of(const struct event *event, const struct own_names *names,
			    struct query *query, const struct run *source);

/* Has @table say that it lacks them. */
void note_own_left_out(struct table *table);

/* How programs are told. */
extern const struct column own_column;

#endif
