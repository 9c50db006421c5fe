/* SPDX-License-Identifier: GPL-2.0 */
/* The command after "--": forked early, so that it has a pid to follow, and run later. */
#ifndef SOURCE_CHILD_H
#define SOURCE_CHILD_H

#include <sys/types.h>

#include "model/run.h"
#include "util/error.h"

struct child {
	pid_t pid; /* 0 if there is none */
	int pidfd; /* readable once it has ended */
	int channel;
	const char *name;
};

/* With @spare_stdout, its output goes to standard error. Call it before any thread is made. */
bool child_prepare(struct child *child, char **argv, bool spare_stdout, GError **error);
bool child_start(struct child *child, GError **error);

/* Ends it if it still runs, and warns if it failed by itself. */
void child_finish(struct child *child, struct run *run);

#endif
