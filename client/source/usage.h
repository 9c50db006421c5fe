/* SPDX-License-Identifier: GPL-2.0 */
/* How much work the machine does, and what tells one command from another. */
#ifndef SOURCE_USAGE_H
#define SOURCE_USAGE_H

#include <sys/resource.h>

#include "model/run.h"

#define PROC_STAT "/proc/stat"

/* Since the machine started. */
struct usage {
	bool known;
	uint64_t tasks_started;
	uint64_t cpu_time; /* ns, in steps of a clock tick */
};

struct usage usage_read(const char *proc_stat);

/* Gives @run what the machine did between two readings. */
void run_note_usage(struct run *run, struct usage before, struct usage after);

/* Puts a command's own CPU time, from wait4(), in place of the machine's. */
void run_note_command_usage(struct run *run, const struct rusage *usage);

/* Never 0. It has only 16 bits, so that a password among the arguments cannot be worked out from it. */
uint32_t hash_command(char *const *argv);

#endif
