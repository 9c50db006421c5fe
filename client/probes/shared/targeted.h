/* SPDX-License-Identifier: GPL-2.0 */
/* What tracepoints and functions share: their arguments, the sum of one, and a function's time. */
#ifndef PROBES_SHARED_TARGETED_H
#define PROBES_SHARED_TARGETED_H

#include "probes/shared/probe.h"

/* In an event's flags. Its error may be 0 although it failed. */
#define CALL_TIMED 0x1
#define CALL_FAILED 0x2

/* The slots of a row's sums, and of its distributions. */
enum {
	EVENTS,
	FROM_ZERO, /* the values of --sum from 0 up */
	BELOW_ZERO, /* the others, negated */
	NEGATIVES, /* their number */
	TOO_LARGE, /* has a sample if those sums mean nothing */
	TIMED,
	TIME,
	FAILED,
};
enum {
	HISTOGRAM,
	LATENCIES
};

/* Sets the task, the weights and the stack, which goes on from the kernel's to the user's. */
void set_kernel_sample(struct resolver *resolver, const struct samptrace_header *record,
		       const struct samptrace_task *task, uint32_t weight, struct event *event);
void decode_targeted(struct resolver *resolver, const void *record, struct event *event);
void decode_targeted_total(struct resolver *resolver, const void *record, struct event *event);

/* For struct view. */
void take_targeted(struct aggregate *aggregate, const struct event *event);
void add_targeted_total(struct tally *tally, const struct samptrace_header *record);
void add_total_arguments(struct aggregate *aggregate, struct tally *tally, const struct event *keys,
			 const struct samptrace_header *record);
void end_targets(struct aggregate *aggregate);

struct cell cell_sum(const struct row_facts *row, unsigned int unused);

#define SUM_COLUMN { "sum", "SUM", UNIT_COUNT, true }, cell_sum, 0, SHOW_IF_KNOWN
#define SUM_METRIC "sum", BIT(FROM_ZERO), .by_default = true

#define TARGETED(key)                                                                       \
	.target_key = key, .add_arguments = add_total_arguments, .end_source = end_targets, \
	.histogram_negatives = NEGATIVES

#endif
