// SPDX-License-Identifier: GPL-2.0
/* The malloc probe: uprobes on allocator functions that the watcher has found. */
#include <linux/file.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uprobes.h>
#include <net/genetlink.h>

#include "base/compat.h"
#include "base/refuse.h"
#include "core/probe.h"
#include "probes/malloc/allocators.h"
#include "probes/malloc/calls.h"
#include "probes/malloc/mappers.h"
#include "probes/malloc/preload.h"
#include "probes/shared/spaces.h"

struct allocator {
	struct uprobe_consumer consumer;
	struct uprobe *uprobe;
	struct file *file;
	struct inode *inode; /* as it was then: a copy-up on overlayfs changes the file's */
	struct timespec64 changed; /* the inode's ctime and size, then */
	loff_t size;
	loff_t offset;
	struct st_allocator_function function;
	unsigned int watch;
	struct list_head attached;
};

static LIST_HEAD(allocators);
static unsigned int allocator_counts[ST_OUTPUTS];
/* The watches that have lost a process to avoid_return(). */
static unsigned long gave_way;

/* Only the chosen processes get breakpoints. Forks wait while this is asked of every process. */
static bool is_chosen(unsigned int watch, struct mm_struct *mm)
{
	struct task_struct *process;
	bool chosen;

	rcu_read_lock();
	chosen = mm == current->mm && st_filter_matches_in(watch, current, mm);
#ifdef CONFIG_MEMCG
	process = rcu_dereference(mm->owner);
	chosen = chosen ||
		 (process && pid_alive(process) && st_filter_matches_in(watch, process, mm));
#else
	for_each_process(process)
		chosen = chosen || st_filter_matches_in(watch, process, mm);
#endif
	rcu_read_unlock();
	return chosen;
}

/* In a file that has been written over, the offset may be in the middle of an instruction. */
static bool is_stale(const struct allocator *allocator)
{
	struct timespec64 changed = st_inode_ctime(allocator->inode);

	return !timespec64_equal(&changed, &allocator->changed) ||
	       allocator->size != i_size_read(allocator->inode);
}

static bool ST_UPROBE_FILTER(wants, consumer, mm)
{
	const struct allocator *allocator = container_of(consumer, struct allocator, consumer);

	return !is_stale(allocator) && is_chosen(allocator->watch, mm);
}

/* The only way to spare a task its return probe may be to take the breakpoint away. */
static int avoid_return(const struct allocator *allocator)
{
	if (!ST_UPROBE_SKIP_RETURN)
		set_bit(st_index_of(allocator->watch), &gave_way);
	return ST_UPROBE_SKIP_RETURN ?: UPROBE_HANDLER_REMOVE;
}

/* Where a skip is a request for removal, the filter must be sure to turn that down. */
static int skip_return(const struct allocator *allocator, enum st_call_interest interest)
{
	if (ST_UPROBE_SKIP_RETURN == UPROBE_HANDLER_REMOVE &&
	    (interest != ST_WANTS_TASK || is_stale(allocator)))
		return 0;
	return allocator->function.tells_result ? ST_UPROBE_SKIP_RETURN : 0;
}

static int ST_UPROBE_HANDLER(on_call, consumer, regs)
{
	const struct allocator *allocator = container_of(consumer, struct allocator, consumer);
	const struct st_allocator_function *function = &allocator->function;
	enum st_call_interest interest =
		function->arguments >= SAMPTRACE_ALLOCATOR_PRELOADED ?
			st_preload_call(allocator->watch, function->arguments, regs) :
			st_malloc_call(allocator->watch, function, regs);

	if (function->tells_result && st_return_probe_would_crash())
		return avoid_return(allocator);
	if (interest == ST_WANTS_RESULT)
		return 0;
	/* A fork copies the breakpoints, whether or not the child is wanted. */
	if (interest == ST_WANTS_TASK || st_filter_may_admit_later(allocator->watch) ||
	    atomic_read(&current->mm->mm_users) > 1 ||
	    st_filter_matches_in(allocator->watch, current, current->mm))
		return skip_return(allocator, interest);
	return UPROBE_HANDLER_REMOVE;
}

static int ST_URETPROBE_HANDLER(on_return, consumer, regs)
{
	const struct allocator *allocator = container_of(consumer, struct allocator, consumer);

	st_malloc_return(allocator->watch, &allocator->function, regs);
	return 0;
}

static void free_allocator(struct allocator *allocator)
{
	if (allocator->file)
		fput(allocator->file);
	kfree(allocator);
}

/* Of the watch's, those of earlier versions of @inode, or all if that is NULL. */
static void detach(unsigned int watch, const struct inode *inode)
{
	struct allocator *allocator, *next;
	LIST_HEAD(detached);

	list_for_each_entry_safe(allocator, next, &allocators, attached) {
		if (allocator->watch != watch ||
		    (inode && (allocator->inode != inode || !is_stale(allocator))))
			continue;
		st_uprobe_unregister(allocator->uprobe, allocator->inode, allocator->offset,
				     &allocator->consumer);
		st_mappers_note_progress();
		list_move(&allocator->attached, &detached);
		allocator_counts[st_index_of(watch)]--;
	}
	if (!list_empty(&detached))
		st_uprobes_synchronize();
	list_for_each_entry_safe(allocator, next, &detached, attached)
		free_allocator(allocator);
}

/* Containers reach one file through different overlays, and each call would count once for each. */
static bool is_attached(const struct allocator *allocator)
{
	const struct allocator *other;

	list_for_each_entry(other, &allocators, attached) {
		if (other->watch == allocator->watch && other->inode == allocator->inode &&
		    other->offset == allocator->offset)
			return true;
	}
	return false;
}

static int attach_one(struct allocator *allocator, struct nlattr **attrs,
		      struct netlink_ext_ack *extack)
{
	if (!attrs[SAMPTRACE_ALLOCATOR_ATTR_FD] || !attrs[SAMPTRACE_ALLOCATOR_ATTR_OFFSET] ||
	    !attrs[SAMPTRACE_ALLOCATOR_ATTR_FUNCTION])
		return st_refuse(extack, -EINVAL,
				 "an allocator needs a file, an offset and a function");
	allocator->offset = nla_get_u64(attrs[SAMPTRACE_ALLOCATOR_ATTR_OFFSET]);
	allocator->function.arguments = nla_get_u32(attrs[SAMPTRACE_ALLOCATOR_ATTR_FUNCTION]);
	allocator->function.delegates = attrs[SAMPTRACE_ALLOCATOR_ATTR_DELEGATES];
	if (attrs[SAMPTRACE_ALLOCATOR_ATTR_LENGTH])
		allocator->function.length = nla_get_u32(attrs[SAMPTRACE_ALLOCATOR_ATTR_LENGTH]);
	allocator->function.tells_result = attrs[SAMPTRACE_ALLOCATOR_ATTR_RESULT];
	allocator->consumer.handler = on_call;
	allocator->consumer.ret_handler = allocator->function.tells_result ? on_return : NULL;
	allocator->consumer.filter = wants;
	allocator->file = fget(nla_get_u32(attrs[SAMPTRACE_ALLOCATOR_ATTR_FD]));
	if (!allocator->file || !S_ISREG(file_inode(allocator->file)->i_mode) ||
	    allocator->offset < 0)
		return st_refuse(extack, -EBADF, "an allocator must be in an open regular file");

	if (allocator->function.arguments == SAMPTRACE_ALLOCATOR_PRELOADED) {
		int error = st_preload_open(allocator->watch, extack);

		if (error)
			return error;
	}

	allocator->inode = d_real_inode(allocator->file->f_path.dentry);
	allocator->changed = st_inode_ctime(allocator->inode);
	allocator->size = i_size_read(allocator->inode);
	detach(allocator->watch, allocator->inode);
	if (is_attached(allocator))
		return -EALREADY;
	if (allocator_counts[st_index_of(allocator->watch)] == SAMPTRACE_MAX_WATCHED_ALLOCATORS)
		return st_refuse(extack, -E2BIG,
				 "over %d allocator functions; choose fewer processes",
				 SAMPTRACE_MAX_WATCHED_ALLOCATORS);
	allocator->uprobe =
		st_uprobe_register(allocator->inode, allocator->offset, &allocator->consumer);
	if (allocator->uprobe == ERR_PTR(-ENOMEM))
		return -ENOMEM;
	if (IS_ERR(allocator->uprobe))
		return st_refuse(
			extack, PTR_ERR(allocator->uprobe),
			"no uprobe could be put in %pD at %#llx (error %ld); leave out the malloc probe",
			allocator->file, allocator->offset, PTR_ERR(allocator->uprobe));
	return 0;
}

static int add(unsigned int watch, const struct nlattr *nest, struct netlink_ext_ack *extack)
{
	struct allocator *allocator = kzalloc(sizeof(*allocator), GFP_KERNEL);
	struct nlattr *attrs[SAMPTRACE_ALLOCATOR_ATTR_END];
	int error;

	if (!allocator)
		return -ENOMEM;
	allocator->watch = watch;
	/* The command's policy has checked the members. */
	error = nla_parse_nested(attrs, ARRAY_SIZE(attrs) - 1, nest, NULL, extack) ?:
			attach_one(allocator, attrs, extack);
	st_mappers_note_progress();
	if (error) {
		free_allocator(allocator);
		return error == -EALREADY ? 0 : error;
	}
	list_add(&allocator->attached, &allocators);
	allocator_counts[st_index_of(watch)]++;
	return 0;
}

/* Returns how many the request has, or the first error. */
static int add_all(unsigned int watch, const struct genl_info *info)
{
	const struct nlattr *attr;
	int error = 0, count = 0, left;

	lockdep_assert_held(&st_control_lock);
	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		if (error || nla_type(attr) != SAMPTRACE_ATTR_ALLOCATOR)
			continue;
		if (++count > SAMPTRACE_MAX_ALLOCATORS)
			error = st_refuse(info->extack, -E2BIG,
					  "over %d allocator functions in one request",
					  SAMPTRACE_MAX_ALLOCATORS);
		else
			error = add(watch, attr, info->extack);
	}
	return error ?: count;
}

int st_allocators_add(const struct genl_info *info)
{
	const struct nlattr *ticket = info->attrs[SAMPTRACE_ATTR_TICKET];
	unsigned int watch = st_mappers_own_watch();
	int result;

	if (!watch)
		return st_refuse(info->extack, -ENOENT,
				 "this process has no watch that follows mappings");
	result = add_all(watch, info);
	st_mappers_release(watch, ticket ? nla_get_u64(ticket) : 0);
	return min(result, 0);
}

static int prepare(const struct genl_info *info, unsigned int output)
{
	int count;

	if (!(st_filtered_watches() & output))
		return st_refuse(info->extack, -EINVAL,
				 "the malloc probe needs a filter to choose processes");
	clear_bit(st_index_of(output), &gave_way);
	count = st_malloc_calls_open(output) ?: add_all(output, info);
	if (!count)
		return st_refuse(info->extack, -EINVAL,
				 "the malloc probe needs allocator functions");
	return count < 0 ? count : st_mappers_open(output, info);
}

/* The uprobes belong to the watch. */
static void drop(const struct genl_info *info, unsigned int output)
{
	if (!st_watches_in(output))
		return;
	st_mappers_close(output);
	detach(output, NULL);
	st_preload_close(output);
	st_malloc_calls_close(output);
}

static struct st_hook hooks[] = { { "uprobe_mmap", st_mappers_enter, .optional = true,
				    .unsampled = true } };

static const char *unseen(unsigned int output)
{
	if (!hooks->site)
		return "allocators that were mapped during the watch, as this kernel does not let uprobe_mmap be traced";
	if (test_bit(st_index_of(output), &gave_way))
		return "calls of processes with a shadow stack or under seccomp, which this kernel's return probes would crash; use --preload";
	if (st_mappers_escaped(output))
		return "calls of any allocator that was mapped while the client was too slow to attach to it";
	return NULL;
}

static const struct st_probe_ops ops = { .prepare = prepare,
					 .drop = drop,
					 .watch_ending = st_mappers_close };

ST_DEFINE_PROBE(malloc, NULL, ST_SETS(ST_HOOK_SET(hooks)), ST_SHARED(&st_space_ends), .ops = &ops,
		.unseen = unseen, ST_NEEDS(CONFIG_UPROBES));
