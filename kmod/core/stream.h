/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stream: a watch's records on their way to its process, the watcher, through
 * per-CPU relay buffers. Probes write to it only from inside the macros of route.h.
 */
#ifndef ST_STREAM_H
#define ST_STREAM_H

#include <linux/jump_label.h>
#include <linux/netlink.h>

#include "samptrace_record.h"

struct st_stream_options {
	u32 buffer_size;
	u32 user_stack_size;
	bool sample_stacks;
};

/* On while there is a stream. */
DECLARE_STATIC_KEY_FALSE(st_streaming);
extern struct st_stream_options st_stream_options;

/* Tells each stream from those before it. It is not 0 while there is one. */
extern u32 st_stream_number;

int st_stream_init(void);
void st_stream_exit(void);

/* Only the opening process may read the stream. Freezing ends the writing, and closing the rest. */
int st_stream_open(const struct st_stream_options *options, struct netlink_ext_ack *extack);
void st_stream_freeze(void);
void st_stream_close(void);
void st_stream_counts(u64 *produced, u64 *dropped);

/* What goes into a record after its fixed part. */
struct st_stacks {
	const u64 *frames;
	unsigned int count;
	bool user; /* the current task's, if the watcher wants them and there is room */
};

/*
 * For handlers. @record is @size bytes long and starts with a header, in which
 * the type and the time are set. @stacks may be NULL.
 */
void st_stream_write(const struct samptrace_header *record, size_t size,
		     const struct st_stacks *stacks);

/*
 * For handlers, to build a record without stacks in place. It returns NULL, or
 * else the record with its header done; fill in every other byte, and publish it.
 */
void *st_stream_reserve(enum samptrace_record_type type, size_t size);
void st_stream_publish(void);

void st_describe_task(struct samptrace_task *to, struct task_struct *task);

#endif
