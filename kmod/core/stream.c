// SPDX-License-Identifier: GPL-2.0
/*
 * Relay owns the memory, the files and the wake-ups. Its read() is not used: it
 * takes a reservation for a finished record, and loses records when the reader
 * runs on another CPU. Here a writer publishes its position after each record.
 */
#include <linux/cgroup.h>
#include <linux/debugfs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/relay.h>

#include "arch.h"
#include "base/context.h"
#include "base/refuse.h"
#include "core/clock.h"
#include "core/stream.h"
#include "core/user.h"
#include "samptrace_netlink.h"

#define SUBBUF_SIZE (128UL << 10)

/* Without these there is never a channel, and the compiler drops the calls that would not link. */
#define CAN_STREAM (IS_ENABLED(CONFIG_RELAY) && IS_ENABLED(CONFIG_DEBUG_FS))

static_assert(SAMPTRACE_MAX_USER_STACK < SUBBUF_SIZE / 2);

/* Positions count bytes since the stream was opened, padding included. */
struct stream_cpu {
	u64 head;
	u64 reserved; /* the head to come */
	u64 produced;
	u64 dropped;

	struct mutex reader ____cacheline_aligned;
	u64 tail;
	u64 released; /* sub-buffers given back to the writer */
};

DEFINE_STATIC_KEY_FALSE(st_streaming);
struct st_stream_options st_stream_options __read_mostly;
u32 st_stream_number __read_mostly;

static DEFINE_PER_CPU_ALIGNED(struct stream_cpu, stream_cpus);
static struct rchan *channel;
static struct rchan *writable __read_mostly; /* the channel, until it is frozen */
static struct dentry *directory;
static struct pid *watcher;

void st_describe_task(struct samptrace_task *to, struct task_struct *task)
{
	to->pid = task->tgid;
	to->tid = task->pid;
#ifdef CONFIG_CGROUPS
	/* A handler has interrupts off, which is all that RCU asks. */
	to->cgroup = cgroup_id(rcu_dereference_raw(task->cgroups)->dfl_cgrp);
#else
	to->cgroup = 0;
#endif
	memcpy(to->comm, task->comm, sizeof(to->comm));
	/* Once a task is unhashed, nothing keeps its leader. */
	memcpy(to->process_comm, (pid_alive(task) ? task->group_leader : task)->comm,
	       sizeof(to->process_comm));
}

static bool has_user_stack(void)
{
	return st_stream_options.user_stack_size && current->mm &&
	       !(current->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING));
}

/* When the reader falls behind, stacks go first, so that the counts stay whole. */
static size_t user_stack_room(const struct rchan_buf *buf)
{
	size_t backlog = buf->subbufs_produced - READ_ONCE(buf->subbufs_consumed);

	if (backlog >= buf->chan->n_subbufs * 3 / 4)
		return 0;
	return sizeof(struct samptrace_user_stack) + st_stream_options.user_stack_size +
	       SAMPTRACE_MAX_USER_LINKS * sizeof(struct samptrace_user_link);
}

static size_t append_user_stack(struct samptrace_user_stack *stack)
{
	size_t padded;

	st_copy_user_stack(stack, st_stream_options.user_stack_size);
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
static __always_inline struct samptrace_header *find_room(struct rchan_buf *buf, size_t room)
{
	u64 sequence = __this_cpu_inc_return(stream_cpus.produced) - 1;
	struct samptrace_header *header;

	st_assert_in_handler();
	if (unlikely(!buf || !make_room(buf, room))) {
		__this_cpu_inc(stream_cpus.dropped);
		return NULL;
	}
	header = buf->data + buf->offset;
	header->cpu = buf->cpu;
	header->sequence = sequence;
	return header;
}

static __always_inline void take_room(struct rchan_buf *buf, struct samptrace_header *header,
				      size_t size)
{
	header->size = size;
	buf->offset += size;
	__this_cpu_write(stream_cpus.reserved,
			 (u64)buf->subbufs_produced * SUBBUF_SIZE + buf->offset);
}

void st_stream_publish(void)
{
	/* Pairs with readable(): the reader sees whole records below the head. */
	smp_store_release(this_cpu_ptr(&stream_cpus.head), __this_cpu_read(stream_cpus.reserved));
}

void *st_stream_reserve(enum samptrace_record_type type, size_t size)
{
	struct rchan *chan = smp_load_acquire(&writable); /* pairs with st_stream_open() */
	struct samptrace_header *header;
	struct rchan_buf *buf;

	if (unlikely(!chan))
		return NULL;
	buf = __this_cpu_read(*chan->buf);
	header = find_room(buf, size);
	if (unlikely(!header))
		return NULL;
	header->type = type;
	header->frames = 0;
	header->fixed_size = size;
	header->flags = 0;
	take_room(buf, header, size);
	header->time = st_now();
	return header;
}

void st_stream_write(const struct samptrace_header *record, size_t size,
		     const struct st_stacks *stacks)
{
	struct rchan *chan = smp_load_acquire(&writable); /* pairs with st_stream_open() */
	unsigned int frames = stacks ? stacks->count : 0;
	bool user = stacks && stacks->user && has_user_stack();
	size_t total = size + frames * sizeof(u64), room;
	struct samptrace_header *header;
	struct rchan_buf *buf;

	if (unlikely(!chan))
		return;
	buf = __this_cpu_read(*chan->buf);
	room = buf && user ? user_stack_room(buf) : 0;
	header = find_room(buf, total + room);
	if (unlikely(!header))
		return;

	header->type = record->type;
	header->frames = frames;
	header->fixed_size = size;
	header->flags = user && !room ? SAMPTRACE_RECORD_STACK_SHED : 0;
	header->time = record->time;
	memcpy(header + 1, record + 1, size - sizeof(*header));
	if (frames)
		memcpy((void *)header + size, stacks->frames, frames * sizeof(u64));
	if (room)
		total += append_user_stack((void *)header + total);
	take_room(buf, header, total);
	st_stream_publish();
}

/* Returns how many bytes can be read at the tail, having moved it past any padding. */
static size_t readable(struct rchan_buf *buf, struct stream_cpu *local)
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
	struct stream_cpu *local = per_cpu_ptr(&stream_cpus, buf->cpu);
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

	poll_wait(file, &buf->read_wait, wait);
	return READ_ONCE(buf->subbufs_produced) != READ_ONCE(buf->subbufs_consumed) &&
			       READ_ONCE(per_cpu(stream_cpus.head, buf->cpu)) !=
				       READ_ONCE(per_cpu(stream_cpus.tail, buf->cpu)) ?
		       EPOLLIN | EPOLLRDNORM :
		       0;
}

/* A second reader would take records from the first. */
static int stream_file_open(struct inode *inode, struct file *file)
{
	const struct rchan_buf *buf = inode->i_private;

	if (!capable(CAP_SYS_ADMIN) || task_tgid(current) != READ_ONCE(watcher))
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

int st_stream_open(const struct st_stream_options *options, struct netlink_ext_ack *extack)
{
	unsigned long subbufs = options->buffer_size / SUBBUF_SIZE;
	unsigned long pages = subbufs * (SUBBUF_SIZE >> PAGE_SHIFT) * num_online_cpus();
	unsigned int cpu;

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
		struct stream_cpu *local = per_cpu_ptr(&stream_cpus, cpu);

		local->head = local->tail = local->released = 0;
		local->produced = local->dropped = 0;
	}
	channel = relay_open("cpu", directory, SUBBUF_SIZE, subbufs, &callbacks, NULL);
	if (!channel)
		return -ENOMEM;
	WRITE_ONCE(st_stream_number, st_stream_number + 1 ?: 1);
	st_stream_options = *options;
	st_stream_options.user_stack_size = ALIGN(options->user_stack_size, 8);
	WRITE_ONCE(watcher, get_pid(task_tgid(current)));
	/* Pairs with the two writers above, which then see the options and the zeroed counts. */
	smp_store_release(&writable, channel);
	static_branch_enable(&st_streaming);
	return 0;
}

void st_stream_freeze(void)
{
	lockdep_assert_held(&st_control_lock);
	WRITE_ONCE(writable, NULL);
	st_wait_for_handlers();
}

void st_stream_close(void)
{
	static_branch_disable(&st_streaming);
	st_stream_freeze();
	if (CAN_STREAM)
		relay_close(channel);
	put_pid(watcher);
	WRITE_ONCE(watcher, NULL);
}

void st_stream_counts(u64 *produced, u64 *dropped)
{
	unsigned int cpu;

	*produced = *dropped = 0;
	for_each_possible_cpu(cpu) {
		*produced += READ_ONCE(per_cpu(stream_cpus.produced, cpu));
		*dropped += READ_ONCE(per_cpu(stream_cpus.dropped, cpu));
	}
}

static int on_module(struct notifier_block *block, unsigned long state, void *module)
{
	struct samptrace_header record = { .type = SAMPTRACE_RECORD_MODULE_GONE };
	unsigned long flags;

	if ((state == MODULE_STATE_LIVE || state == MODULE_STATE_GOING) &&
	    st_handler_begin(&flags)) {
		record.time = st_now();
		st_stream_write(&record, sizeof(record), NULL);
		st_handler_end(flags);
	}
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = on_module };

int __init st_stream_init(void)
{
	unsigned int cpu;
	int error;

	for_each_possible_cpu(cpu)
		mutex_init(&per_cpu(stream_cpus.reader, cpu));
	error = register_module_notifier(&module_notifier);
	/* The totals work without debugfs, so only a watch reports its absence. */
	if (!error)
		directory = debugfs_create_dir(KBUILD_MODNAME, NULL);
	return error;
}

void st_stream_exit(void)
{
	debugfs_remove(directory);
	unregister_module_notifier(&module_notifier);
}
