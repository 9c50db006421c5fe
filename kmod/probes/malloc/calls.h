/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_MALLOC_CALLS_H
#define ST_MALLOC_CALLS_H

#include "samptrace_record.h"

struct pt_regs;

/* What the watcher has said of a function that it wants probed. */
struct st_allocator_function {
	enum samptrace_allocator arguments;
	u32 length; /* of its code, or 0 */
	bool delegates;
	bool tells_result; /* it has a return probe */
};

enum st_call_interest {
	ST_WANTS_NOTHING,
	ST_WANTS_TASK, /* the watch does, whether or not it takes this call */
	ST_WANTS_RESULT,
};

/* Closing does nothing if it is not open. No call for @watch may be under way. */
int st_malloc_calls_open(unsigned int watch);
void st_malloc_calls_close(unsigned int watch);

/* The current task is entering @function. This may sleep. */
enum st_call_interest st_malloc_call(unsigned int watch,
				     const struct st_allocator_function *function,
				     struct pt_regs *regs);
void st_malloc_return(unsigned int watch, const struct st_allocator_function *function,
		      struct pt_regs *regs);

/* For handlers. @event has its size, weight, function, address and flags. */
void st_malloc_send(unsigned int watch, struct samptrace_malloc_event *event);

#endif
