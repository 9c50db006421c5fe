/* SPDX-License-Identifier: GPL-2.0 */
/* Each check does something a known number of times, and counts it in the records. */
#ifndef SELFTEST_CHECKS_H
#define SELFTEST_CHECKS_H

#include "selftest/rig.h"

struct outcome {
	uint64_t expected, counted;
	uint64_t address; /* of the memory that was touched */
	bool may_be_fewer;
	const char *fault; /* what is wrong though the two may agree, or NULL */
	const char *skipped; /* why it cannot be done here, or NULL */
};

struct check {
	unsigned int watch; /* neighbours with the same number share one */
	enum samptrace_probe probe;
	const char *name;
	/* Sets what is expected, or else why it is skipped. */
	bool (*act)(const struct check *check, struct rig *rig, struct outcome *outcome,
		    GError **error);
	void (*count)(const struct check *check, struct rig *rig, struct outcome *outcome);
	enum samptrace_lock_type lock_type;
	uint64_t needs; /* other probes */
	bool needs_samples; /* a probe that has only waits will not do */
};

/* Ends with an empty one. */
extern const struct check checks[];

struct lock_kind {
	const char *name;
	enum samptrace_probe probe;
};

/* By enum samptrace_lock_type, for the types that have samples. */
#define SAMPLED_LOCK_TYPES (SAMPTRACE_LOCK_RWSEM_WRITE + 1)
extern const struct lock_kind lock_kinds[SAMPLED_LOCK_TYPES];

#endif
