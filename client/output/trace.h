/* SPDX-License-Identifier: GPL-2.0 */
#ifndef OUTPUT_TRACE_H
#define OUTPUT_TRACE_H

/* A document with FORM_EVENTS has one table, with a row for each event and these columns. */
enum trace_column {
	TRACE_PID,
	TRACE_TID,
	TRACE_PROCESS,
	TRACE_THREAD,
	TRACE_CATEGORY,
	TRACE_NAME,
	TRACE_END,
	TRACE_DURATION, /* unknown for a sample */
	TRACE_WEIGHT,
	TRACE_STACK,
	/* The rest are for time off the CPU. */
	TRACE_QUEUED,
	TRACE_THROTTLED,
	TRACE_LOCK,
	TRACE_WAKER_PID,
	TRACE_WAKER_TID,
	TRACE_WAKER,
	TRACE_WAKER_STACK,
	TRACE_COLUMNS
};

#endif
