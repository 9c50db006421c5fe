/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stream: a watch's records on their way to its process, the watcher, through
 * per-CPU relay buffers. Each watch has its own.
 */
#ifndef ST_STREAM_H
#define ST_STREAM_H

#include <linux/jump_label.h>
#include <linux/netlink.h>

#include "core/outputs.h"
#include "samptrace_record.h"

struct st_stream_options {
	u32 buffer_size;
	u32 user_stack_size;
	u32 directory; /* a number to name it by, or 0 for the module's own */
	bool sample_stacks;
};

struct st_stream {
	struct rchan *writable; /* the channel, until it is frozen */
	struct st_stream_cpu __percpu *cpus;
	struct st_stream_options options;
	struct rchan *channel;
	struct dentry *directory;
	struct pid *watcher;
} __aligned(64);

/* On while there is any stream. */
DECLARE_STATIC_KEY_FALSE(st_streaming);
extern struct st_stream st_streams[ST_OUTPUTS];

static __always_inline struct st_stream *st_stream_of(unsigned int watch)
{
	return &st_streams[st_index_of(watch)];
}

int st_stream_init(void);
void st_stream_exit(void);

/* Only the opening process may read the stream. Freezing ends the writing, and closing the rest. */
int st_stream_open(unsigned int watch, const struct st_stream_options *options,
		   struct netlink_ext_ack *extack);
void st_stream_freeze(unsigned int watch);
void st_stream_close(unsigned int watch);
void st_stream_counts(unsigned int watch, u64 *produced, u64 *dropped);

/* What goes into a record after its fixed part. */
struct st_stacks {
	const u64 *frames;
	unsigned int count;
	bool user; /* the current task's, if the watcher wants them and there is room */
	const struct samptrace_user_stack
		*registers; /* or else these, of another task, and no stack */
};

/*
 * For handlers, to each watch among @outputs. @record is @size bytes long and starts with a
 * header, in which the type, the flags and the time are set. @stacks may be NULL.
 */
void st_stream_write(unsigned int outputs, const struct samptrace_header *record, size_t size,
		     const struct st_stacks *stacks);

/*
 * For handlers, to build a record without stacks in place. It returns NULL, or
 * else the record with its header done but for the time; fill in every other byte, and publish it.
 */
void *st_stream_reserve(const struct st_stream *stream, enum samptrace_record_type type,
			size_t size);
void st_stream_publish(const struct st_stream *stream);

void st_describe_task(struct samptrace_task *to, struct task_struct *task);

#endif
