/* SPDX-License-Identifier: GPL-2.0 */
/* A watch of this thread alone, whose records are read between one step and the next. */
#ifndef SELFTEST_RIG_H
#define SELFTEST_RIG_H

#include "source/relay.h"
#include "transport/module.h"

struct rig {
	struct module *module; /* the watch's own connection */
	struct relay relay;
	GByteArray *records; /* of the latest step */
	struct module_status status; /* after it */
	uint64_t lost; /* during it */
};

/* Close @rig whatever the result. */
bool rig_open(struct rig *rig, uint64_t probes, GError **error);
void rig_close(struct rig *rig);

/* What the thread does between these two is a step. */
bool rig_begin(struct rig *rig, uint32_t rate, GError **error);
bool rig_end(struct rig *rig, GError **error);

/* The step's next record of this type, or NULL. @offset starts at 0. */
const void *rig_next(const struct rig *rig, enum samptrace_record_type type, size_t *offset);

/* getppid() calls it once, on every kernel. */
#define RIG_FUNCTION "__task_pid_nr_ns"

/* Its events have the number of the call as their one argument. */
#define RIG_TRACEPOINT "raw_syscalls:sys_enter"

#endif
