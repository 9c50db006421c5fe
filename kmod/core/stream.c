// SPDX-License-Identifier: GPL-2.0
/*
 * Relay owns the memory, the files and the wake-ups. Its read() is not used: it
 * takes a reservation for a finished record, and loses records when the reader
 * runs on another CPU. Here a writer publishes its position after each record.
 */
#include <linux/debugfs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/relay.h>

#include "arch.h"
#include "base/context.h"
#include "base/refuse.h"
#include "core/cgroup_id.h"
#include "core/clock.h"
#include "core/stream.h"
#include "core/user.h"
#include "samptrace_netlink.h"

#define SUBBUF_SIZE (128UL << 10)

/* Without these there is never a channel, and the compiler drops the calls that would not link. */
#define CAN_STREAM (IS_ENABLED(CONFIG_RELAY) && IS_ENABLED(CONFIG_DEBUG_FS))

static_assert(SAMPTRACE_MAX_USER_STACK < SUBBUF_SIZE / 2);

/* Positions count bytes since the stream was opened, padding included. */
struct st_stream_cpu {
	u64 head;
	u64 reserved; /* the head to come */
	u64 produced;
	u64 dropped;

	struct mutex reader ____cacheline_aligned;
	u64 tail;
	u64 released; /* sub-buffers given back to the writer */
};

DEFINE_STATIC_KEY_FALSE(st_streaming);
struct st_stream st_streams[ST_OUTPUTS] __read_mostly;

static struct dentry *directory;

void st_describe_task(struct samptrace_task *to, struct task_struct *task)
{
	to->pid = task->tgid;
	to->tid = task->pid;
	to->cgroup = IS_ENABLED(CONFIG_CGROUPS) ? st_cgroup_of(task) : 0;
	memcpy(to->comm, task->comm, sizeof(to->comm));
	/* Once a task is unhashed, nothing keeps its leader. */
	memcpy(to->process_comm, (pid_alive(task) ? task->group_leader : task)->comm,
	       sizeof(to->process_comm));
}

static bool has_user_stack(const struct st_stream *stream)
{
	return stream->options.user_stack_size && current->mm &&
	       !(current->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING));
}

/* When the reader falls behind, stacks go first, so that the counts stay whole. */
static size_t user_stack_room(const struct st_stream *stream, const struct rchan_buf *buf)
{
	size_t backlog = buf->subbufs_produced - READ_ONCE(buf->subbufs_consumed);

	if (backlog >= buf->chan->n_subbufs * 3 / 4)
		return 0;
	return sizeof(struct samptrace_user_stack) + stream->options.user_stack_size +
	       SAMPTRACE_MAX_USER_LINKS * sizeof(struct samptrace_user_link);
}

static size_t append_user_stack(const struct st_stream *stream, struct samptrace_user_stack *stack)
{
	size_t padded;

	st_copy_user_stack(stack, stream->options.user_stack_size);
	padded = ALIGN(stack->size, 8);
	memset(stack->data + stack->size, 0, padded - stack->size);
	return sizeof(*stack) + padded;
}

/*
 * A switch queues an irq_work to wake the reader. A dying CPU still takes locks
 * after it has run its last one, and closing the channel would wait for it.
 */
static __always_inline bool make_room(struct rchan_buf *buf, size_t size)
{
	return likely(buf->offset + size <= SUBBUF_SIZE) ||
	       (CAN_STREAM && cpu_online(smp_processor_id()) && relay_switch_subbuf(buf, size));
}

/* Numbers a record, and finds up to @room bytes for it. It ends with take_room(). */
static __always_inline struct samptrace_header *find_room(const struct st_stream *stream,
							  struct rchan_buf *buf, size_t room)
{
	u64 sequence = __this_cpu_inc_return(stream->cpus->produced) - 1;
	struct samptrace_header *header;

	st_assert_in_handler();
	if (unlikely(!buf || !make_room(buf, room))) {
		__this_cpu_inc(stream->cpus->dropped);
		return NULL;
	}
	header = buf->data + buf->offset;
	header->cpu = buf->cpu;
	header->sequence = sequence;
	return header;
}

static __always_inline void take_room(const struct st_stream *stream, struct rchan_buf *buf,
				      struct samptrace_header *header, size_t size)
{
	header->size = size;
	buf->offset += size;
	__this_cpu_write(stream->cpus->reserved,
			 (u64)buf->subbufs_produced * SUBBUF_SIZE + buf->offset);
}

void st_stream_publish(const struct st_stream *stream)
{
	/* Pairs with readable(): the reader sees whole records below the head. */
	smp_store_release(this_cpu_ptr(&stream->cpus->head),
			  __this_cpu_read(stream->cpus->reserved));
}

void *st_stream_reserve(const struct st_stream *stream, enum samptrace_record_type type,
			size_t size)
{
	struct rchan *chan = smp_load_acquire(&stream->writable); /* pairs with st_stream_open() */
	struct samptrace_header *header;
	struct rchan_buf *buf;

	if (unlikely(!chan))
		return NULL;
	buf = __this_cpu_read(*chan->buf);
	header = find_room(stream, buf, size);
	if (unlikely(!header))
		return NULL;
	header->type = type;
	header->frames = 0;
	header->fixed_size = size;
	header->flags = 0;
	take_room(stream, buf, header, size);
	return header;
}

static void write_to(const struct st_stream *stream, const struct samptrace_header *record,
		     size_t size, const struct st_stacks *stacks)
{
	struct rchan *chan = smp_load_acquire(&stream->writable); /* pairs with st_stream_open() */
	unsigned int frames = stacks ? stacks->count : 0;
	bool user = stacks && stacks->user && has_user_stack(stream);
	const struct samptrace_user_stack *registers =
		stacks && stream->options.user_stack_size ? stacks->registers : NULL;
	size_t total = size + frames * sizeof(u64) + (registers ? sizeof(*registers) : 0), room;
	struct samptrace_header *header;
	struct rchan_buf *buf;

	if (unlikely(!chan))
		return;
	buf = __this_cpu_read(*chan->buf);
	room = buf && user ? user_stack_room(stream, buf) : 0;
	header = find_room(stream, buf, total + room);
	if (unlikely(!header))
		return;

	header->type = record->type;
	header->frames = frames;
	header->fixed_size = size;
	header->flags = record->flags | (user && !room ? SAMPTRACE_RECORD_STACK_SHED : 0);
	header->time = record->time;
	memcpy(header + 1, record + 1, size - sizeof(*header));
	if (frames)
		memcpy((void *)header + size, stacks->frames, frames * sizeof(u64));
	if (registers)
		memcpy((void *)header + total - sizeof(*registers), registers, sizeof(*registers));
	if (room)
		total += append_user_stack(stream, (void *)header + total);
	take_room(stream, buf, header, total);
	st_stream_publish(stream);
}

void st_stream_write(unsigned int outputs, const struct samptrace_header *record, size_t size,
		     const struct st_stacks *stacks)
{
	unsigned int watch;

	st_for_each_output(watch, st_watches_in(outputs))
		write_to(st_stream_of(watch), record, size, stacks);
}

/* Relay keeps the channel for as long as any of its buffers. */
static const struct st_stream *stream_of(const struct rchan_buf *buf)
{
	return buf->chan->private_data;
}

/* Returns how many bytes can be read at the tail, having moved it past any padding. */
static size_t readable(struct rchan_buf *buf, struct st_stream_cpu *local)
{
	u64 head = smp_load_acquire(&local->head); /* pairs with st_stream_publish() */

	lockdep_assert_held(&local->reader);
	for (;;) {
		u64 next = (local->released + 1) * SUBBUF_SIZE, end;

		/* At exactly next, the writer has not left this sub-buffer yet. */
		if (head <= next)
			return head - local->tail;
		end = next - buf->padding[local->released % buf->chan->n_subbufs];
		if (local->tail < end)
			return end - local->tail;

		local->tail = next;
		local->released++;
		/*
		 * Our reads come before the writer's reuse. Its side is a control dependency:
		 * relay_switch_subbuf() tests the count of consumed sub-buffers first.
		 */
		smp_mb();
		relay_subbufs_consumed(buf->chan, buf->cpu, 1);
	}
}

static ssize_t stream_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	struct rchan_buf *buf = file->private_data;
	struct st_stream_cpu *local = per_cpu_ptr(stream_of(buf)->cpus, buf->cpu);
	size_t capacity = buf->chan->n_subbufs * SUBBUF_SIZE, done = 0, step;

	if (mutex_lock_killable(&local->reader))
		return -EINTR;
	while ((step = min(readable(buf, local), size - done))) {
		if (copy_to_user(to + done, buf->start + local->tail % capacity, step))
			break;
		local->tail += step;
		done += step;
	}
	mutex_unlock(&local->reader);
	return step && !done ? -EFAULT : done;
}

/* Readable once a sub-buffer has filled; a reader polls with a timeout for the rest. */
static __poll_t stream_poll(struct file *file, poll_table *wait)
{
	struct rchan_buf *buf = file->private_data;
	const struct st_stream_cpu *local = per_cpu_ptr(stream_of(buf)->cpus, buf->cpu);

	poll_wait(file, &buf->read_wait, wait);
	return READ_ONCE(buf->subbufs_produced) != READ_ONCE(buf->subbufs_consumed) &&
			       READ_ONCE(local->head) != READ_ONCE(local->tail) ?
		       EPOLLIN | EPOLLRDNORM :
		       0;
}

/* A second reader would take records from the first. */
static int stream_file_open(struct inode *inode, struct file *file)
{
	const struct rchan_buf *buf = inode->i_private;

	if (!capable(CAP_SYS_ADMIN) || task_tgid(current) != READ_ONCE(stream_of(buf)->watcher))
		return -EPERM;
	/*
	 * For a CPU that is coming online, relay makes the file before the buffer is ready, and
	 * stores this pointer afterwards with no barrier. Starting the CPU has one, which smp_rmb()
	 * pairs with; until then an interrupt stands in. The hotplug lock could deadlock here.
	 */
	if (READ_ONCE(*per_cpu_ptr(buf->chan->buf, READ_ONCE(buf->cpu))) != buf)
		return -ENOENT;
	if (!cpu_online(buf->cpu))
		kick_all_cpus_sync();
	smp_rmb();
	return relay_file_operations.open(inode, file);
}

static int stream_release(struct inode *inode, struct file *file)
{
	return relay_file_operations.release(inode, file);
}

/* Under lockdown, debugfs opens only read-only files that have no mmap. */
static const struct file_operations stream_operations = {
	.owner = THIS_MODULE,
	.open = stream_file_open,
	.read = stream_read,
	.poll = stream_poll,
	.release = stream_release,
};

static struct dentry *create_file(const char *name, struct dentry *parent, umode_t mode,
				  struct rchan_buf *buf, int *is_global)
{
	struct dentry *file = debugfs_create_file(name, 0400, parent, buf, &stream_operations);

	return IS_ERR(file) ? NULL : file;
}

/* It waits for reads in progress, and later ones fail without reaching us. */
static int remove_file(struct dentry *file)
{
	debugfs_remove(file);
	return 0;
}

/* Not const: older kernels fill in the other callbacks. */
static struct rchan_callbacks callbacks = {
	.create_buf_file = create_file,
	.remove_buf_file = remove_file,
};

static int open_channel(struct st_stream *stream, u32 number, unsigned long subbufs)
{
	char name[sizeof("4294967295")];

	snprintf(name, sizeof(name), "%u", number);
	stream->directory = number ? debugfs_create_dir(name, directory) : NULL;
	if (IS_ERR(stream->directory))
		return PTR_ERR(stream->directory);
	stream->channel = relay_open("cpu", stream->directory ?: directory, SUBBUF_SIZE, subbufs,
				     &callbacks, stream);
	if (!stream->channel)
		debugfs_remove(stream->directory);
	return stream->channel ? 0 : -ENOMEM;
}

int st_stream_open(unsigned int watch, const struct st_stream_options *options,
		   struct netlink_ext_ack *extack)
{
	struct st_stream *stream = st_stream_of(watch);
	unsigned long subbufs = options->buffer_size / SUBBUF_SIZE;
	unsigned long pages = subbufs * (SUBBUF_SIZE >> PAGE_SHIFT) * num_online_cpus();
	unsigned int cpu;
	int error;

	lockdep_assert_held(&st_control_lock);
	if (!CAN_STREAM)
		return st_refuse(
			extack, -EOPNOTSUPP,
			"this kernel lacks %s, which a watch needs; use set-rate and report",
			IS_ENABLED(CONFIG_RELAY) ? "CONFIG_DEBUG_FS" : "CONFIG_RELAY");
	if (IS_ERR(directory))
		return st_refuse(extack, -ENODEV, "debugfs is off; boot without debugfs=off");
	/* Relay allocates page by page, and would call in the OOM killer before it failed. */
	if (pages > si_mem_available() / 2)
		return st_refuse(
			extack, -ENOMEM,
			"the buffers would take over half of the free memory; ask for smaller ones");

	for_each_possible_cpu(cpu) {
		struct st_stream_cpu *local = per_cpu_ptr(stream->cpus, cpu);

		local->head = local->tail = local->released = 0;
		local->produced = local->dropped = 0;
	}
	error = open_channel(stream, options->directory, subbufs);
	if (error)
		return error;
	stream->options = *options;
	stream->options.user_stack_size = ALIGN(options->user_stack_size, 8);
	WRITE_ONCE(stream->watcher, get_pid(task_tgid(current)));
	/* Pairs with the two writers above, which then see the options and the zeroed counts. */
	smp_store_release(&stream->writable, stream->channel);
	static_branch_inc(&st_streaming);
	return 0;
}

void st_stream_freeze(unsigned int watch)
{
	lockdep_assert_held(&st_control_lock);
	WRITE_ONCE(st_stream_of(watch)->writable, NULL);
	st_wait_for_handlers();
}

void st_stream_close(unsigned int watch)
{
	struct st_stream *stream = st_stream_of(watch);

	static_branch_dec(&st_streaming);
	st_stream_freeze(watch);
	if (CAN_STREAM)
		relay_close(stream->channel);
	debugfs_remove(stream->directory);
	put_pid(stream->watcher);
	WRITE_ONCE(stream->watcher, NULL);
}

void st_stream_counts(unsigned int watch, u64 *produced, u64 *dropped)
{
	unsigned int cpu;

	*produced = *dropped = 0;
	for_each_possible_cpu(cpu) {
		const struct st_stream_cpu *local = per_cpu_ptr(st_stream_of(watch)->cpus, cpu);

		*produced += READ_ONCE(local->produced);
		*dropped += READ_ONCE(local->dropped);
	}
}

static int on_module(struct notifier_block *block, unsigned long state, void *module)
{
	struct samptrace_header record = { .type = SAMPTRACE_RECORD_MODULE_GONE };
	unsigned long flags;

	if ((state == MODULE_STATE_LIVE || state == MODULE_STATE_GOING) &&
	    st_handler_begin(&flags)) {
		record.time = st_now();
		st_stream_write(ST_TO_WATCHES, &record, sizeof(record), NULL);
		st_handler_end(flags);
	}
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = on_module };

static void free_streams(void)
{
	for (unsigned int i = 0; i < ST_OUTPUTS; i++)
		free_percpu(st_streams[i].cpus);
}

int __init st_stream_init(void)
{
	unsigned int cpu, watch;
	int error;

	st_for_each_output(watch, ST_TO_WATCHES) {
		struct st_stream *stream = st_stream_of(watch);

		stream->cpus = alloc_percpu(struct st_stream_cpu);
		if (!stream->cpus) {
			free_streams();
			return -ENOMEM;
		}
		for_each_possible_cpu(cpu)
			mutex_init(&per_cpu_ptr(stream->cpus, cpu)->reader);
	}
	error = register_module_notifier(&module_notifier);
	if (error) {
		free_streams();
		return error;
	}
	/* The totals work without debugfs, so only a watch reports its absence. */
	directory = debugfs_create_dir(KBUILD_MODNAME, NULL);
	return 0;
}

void st_stream_exit(void)
{
	debugfs_remove(directory);
	unregister_module_notifier(&module_notifier);
	free_streams();
}
