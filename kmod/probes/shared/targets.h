/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A target is a tracepoint or a function that a request has named for one output, with the
 * arguments to capture there. Records name it by its id, so it is kept after it has been disarmed:
 * until the next reset, or the next watch in its place. All of this but the check needs the control lock.
 */
#ifndef ST_TARGETS_H
#define ST_TARGETS_H

#include <net/genetlink.h>

#include "core/clock.h"
#include "samptrace_netlink.h"
#include "samptrace_record.h"

/* The callback of a tracepoint gets one of these. probes/tracepoint/sample.c explains the sampling. */
struct st_tap_cpu {
	s32 countdown; /* the event that finds it at 1 or less is due for some target */
	s32 span; /* what that was when the targets' own countdowns were last right */
	u64 large; /* the bits of any of theirs */
	struct st_tap *tap;
};

struct st_target_cpu {
	s32 countdown; /* the event that finds it at 1 or less is taken */
	u32 weight; /* of that event */
	u64 large; /* the bits of the summed parameter, any of which has an event taken */
	struct st_tap_cpu *tap; /* or NULL */
	u64 samples, missed;
	u64 scale; /* for st_geometric() */
	u64 quota_since;
	u32 rate, max_rate;
	u16 quota; /* of events that are taken at any rate */
	u8 excess; /* of large events over samples */
	bool spent; /* the event that was to be taken could not be */
};

struct st_target {
	struct list_head in_kept;
	struct samptrace_target about;
	struct st_target_cpu __percpu *cpus;
	struct st_stopwatch time;
	u32 id;
	unsigned int output;
	unsigned int armed; /* the output while it is, and otherwise 0 */
	bool was_armed;
	bool gone;

	/* The rest is for tracepoints. */
	bool named; /* by the request under way, at named_rate */
	u32 named_rate;
	u32 rate; /* the latest in force, or 0 */
	u8 parameters; /* how many the arguments need */
	u8 summed; /* the parameter that can be large, if there is a mask */
	u64 mask; /* of its bits */
	struct st_tap *tap; /* while it has one */
	const struct module *module;
	unsigned long loop, loop_end; /* for st_stack_at_tracepoint() */
};

extern struct list_head st_targets; /* by id */

/* clang-format off */
#define for_each_target_of(target, which) \
	list_for_each_entry(target, &st_targets, in_kept) if ((target)->about.probe != (which)) {} else
/* clang-format on */

/* The policy of SAMPTRACE_ATTR_TARGET. */
int st_target_check(const struct nlattr *attr, struct netlink_ext_ack *extack);

/* What any attribute of a request names for @probe, or NULL. Only its own arguments are there. */
const struct samptrace_target *st_target_in(const struct nlattr *attr, enum samptrace_probe probe);

/* Finds its like among those that are kept, or else makes one; or returns an error pointer. */
struct st_target *st_target_get(const struct samptrace_target *about, unsigned int output,
				struct netlink_ext_ack *extack);
void st_target_arm(struct st_target *target, bool armed);

/* Frees those of @probe that have never been armed. No handler may have them. */
void st_targets_discard(enum samptrace_probe probe);

/* For an @output that starts from nothing: frees those that are disarmed, and zeroes the others. */
void st_targets_start_over(unsigned int output);
void st_targets_exit(void);

/* Has the next event taken, and then a quota. That CPU must be in no handler. */
void st_target_restart(struct st_target_cpu *local);

/* For SAMPTRACE_CMD_GET_TARGETS. Returns the bytes of whole records, or 0 at the end. */
ssize_t st_targets_read(long *cursor, void *buffer, size_t size, unsigned int outputs);

#endif
