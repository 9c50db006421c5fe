// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/threads.h>
#include <linux/tracepoint.h>
#include <linux/vmalloc.h>
#include <net/netlink.h>

#include "attach/tracepoint.h"
#include "base/compat.h"
#include "base/context.h"
#include "base/refuse.h"
#include "core/cgroups.h"
#include "core/filter.h"
#include "samptrace_netlink.h"
#include "samptrace_record.h"

#define MAPPER_BITS 65536

DEFINE_STATIC_KEY_FALSE(st_filtering);

struct filter {
	unsigned long *followed; /* a bit for each pid, or NULL */
	unsigned int pid_count, tid_count, comm_count, cgroup_count;
	u32 pids[SAMPTRACE_MAX_FILTERS];
	u32 tids[SAMPTRACE_MAX_FILTERS];
	char comms[SAMPTRACE_MAX_FILTERS][SAMPTRACE_COMM_LEN];
	DECLARE_BITMAP(mappers, MAPPER_BITS);
};

static struct filter *filters[ST_OUTPUTS] __read_mostly;
static unsigned int filtered __read_mostly;

unsigned int st_filtered_watches(void)
{
	/* Pairs with st_filter_open(): a watch that is seen here has its filter whole. */
	return smp_load_acquire(&filtered);
}

static struct filter *filter_of(unsigned int watch)
{
	return filters[st_index_of(watch)];
}

static bool has_id(const u32 *ids, unsigned int count, u32 id)
{
	for (unsigned int i = 0; i < count; i++) {
		if (READ_ONCE(ids[i]) == id)
			return true;
	}
	return !count;
}

static bool has_comm(const struct filter *filter, struct task_struct *task)
{
	for (unsigned int i = 0; i < filter->comm_count; i++) {
		if (!strncmp(filter->comms[i], task->comm, SAMPTRACE_COMM_LEN) ||
		    (pid_alive(task) &&
		     !strncmp(filter->comms[i], task->group_leader->comm, SAMPTRACE_COMM_LEN)))
			return true;
	}
	return !filter->comm_count;
}

static bool matches(unsigned int watch, struct task_struct *task)
{
	const struct filter *filter = filter_of(watch);

	return (!filter->followed || test_bit(task->tgid, filter->followed)) &&
	       has_id(filter->pids, filter->pid_count, task->tgid) &&
	       has_id(filter->tids, filter->tid_count, task->pid) && has_comm(filter, task) &&
	       (!filter->cgroup_count || st_cgroups_have(watch, task));
}

unsigned int st_filter_apply(unsigned int outputs, struct task_struct *task)
{
	unsigned int watch;

	st_for_each_output(watch, outputs & st_filtered_watches()) {
		if (!matches(watch, task))
			outputs &= ~watch;
	}
	return outputs;
}

bool st_filter_matches_in(unsigned int watch, struct task_struct *process,
			  const struct mm_struct *mm)
{
	struct task_struct *thread;
	bool found = false;

	rcu_read_lock();
	for_each_thread(process, thread) {
		found = READ_ONCE(thread->mm) == mm && matches(watch, thread);
		if (found)
			break;
	}
	rcu_read_unlock();
	return found;
}

bool st_filter_may_admit_later(unsigned int watch)
{
	return filter_of(watch)->comm_count || filter_of(watch)->cgroup_count;
}

unsigned int st_filter_knows_mapper(unsigned int watches)
{
	unsigned int watch;

	st_for_each_output(watch, watches & st_filtered_watches()) {
		if (!test_bit(current->tgid % MAPPER_BITS, filter_of(watch)->mappers))
			watches &= ~watch;
	}
	return watches;
}

void st_filter_note_mapper(unsigned int watch)
{
	if (!st_filter_knows_mapper(watch))
		set_bit(current->tgid % MAPPER_BITS, filter_of(watch)->mappers);
}

static void forget_id(u32 *ids, unsigned int count, u32 id)
{
	for (unsigned int i = 0; i < count; i++) {
		if (READ_ONCE(ids[i]) == id)
			WRITE_ONCE(ids[i], PID_MAX_LIMIT);
	}
}

/* Before the child runs. Whoever had its number before has gone, and it is not that task. */
static void on_fork(void *data, struct task_struct *child, st_clone_flags_t flags)
{
	unsigned int watch;

	st_for_each_output(watch, st_filtered_watches()) {
		struct filter *filter = filter_of(watch);

		forget_id(filter->pids, filter->pid_count, child->pid);
		forget_id(filter->tids, filter->tid_count, child->pid);
		if (filter->followed && thread_group_leader(child))
			assign_bit(child->tgid, filter->followed,
				   test_bit(current->tgid, filter->followed));
	}
}

static struct st_tracepoint fork_point = { "task_newtask", on_fork };

static int follow(struct filter *filter, u32 pid, struct netlink_ext_ack *extack)
{
	if (!pid || pid >= PID_MAX_LIMIT)
		return st_refuse(extack, -ESRCH, "%u is not a pid", pid);
	filter->followed = vzalloc(BITS_TO_LONGS(PID_MAX_LIMIT) * sizeof(long));
	if (!filter->followed)
		return -ENOMEM;
	__set_bit(pid, filter->followed);
	return 0;
}

/* The policy has bounded the length. */
static int copy_array(void *to, unsigned int *count, size_t item_size, const struct nlattr *attr,
		      struct netlink_ext_ack *extack)
{
	if (!attr)
		return 0;
	if (!nla_len(attr) || nla_len(attr) % item_size) {
		NL_SET_ERR_MSG_ATTR(extack, attr, "a filter must hold one or more whole items");
		return -EINVAL;
	}
	memcpy(to, nla_data(attr), nla_len(attr));
	*count = nla_len(attr) / item_size;
	return 0;
}

static int get_cgroups(unsigned int watch, struct filter *filter, const struct nlattr *attr,
		       struct netlink_ext_ack *extack)
{
	u64 ids[SAMPTRACE_MAX_FILTERS];

	return copy_array(ids, &filter->cgroup_count, sizeof(*ids), attr, extack) ?:
		       st_cgroups_open(watch, ids, filter->cgroup_count, extack);
}

static int fill(unsigned int watch, struct filter *filter, struct nlattr **attrs,
		struct netlink_ext_ack *extack)
{
	int error = copy_array(filter->pids, &filter->pid_count, sizeof(u32),
			       attrs[SAMPTRACE_ATTR_FILTER_PIDS], extack);

	if (!error)
		error = copy_array(filter->tids, &filter->tid_count, sizeof(u32),
				   attrs[SAMPTRACE_ATTR_FILTER_TIDS], extack);
	if (!error)
		error = copy_array(filter->comms, &filter->comm_count, SAMPTRACE_COMM_LEN,
				   attrs[SAMPTRACE_ATTR_FILTER_COMMS], extack);
	if (!error)
		error = get_cgroups(watch, filter, attrs[SAMPTRACE_ATTR_FILTER_CGROUPS], extack);
	if (!error && attrs[SAMPTRACE_ATTR_FOLLOW])
		error = follow(filter, nla_get_u32(attrs[SAMPTRACE_ATTR_FOLLOW]), extack);
	if (!error && (filter->followed || filter->pid_count || filter->tid_count))
		error = st_tracepoint_hold(&fork_point, watch, extack);
	return error;
}

int st_filter_open(unsigned int watch, struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	struct filter *filter = kvzalloc(sizeof(*filter), GFP_KERNEL);
	int error;

	lockdep_assert_held(&st_control_lock);
	if (!filter)
		return -ENOMEM;
	filters[st_index_of(watch)] = filter;
	error = fill(watch, filter, attrs, extack);
	if (error) {
		st_filter_close(watch);
	} else if (filter->followed || filter->pid_count || filter->tid_count ||
		   filter->comm_count || filter->cgroup_count) {
		smp_store_release(&filtered,
				  filtered | watch); /* pairs with st_filtered_watches() */
		static_branch_inc(&st_filtering);
	}
	return error;
}

void st_filter_close(unsigned int watch)
{
	struct filter *filter = filter_of(watch);

	lockdep_assert_held(&st_control_lock);
	if (!filter)
		return;
	if (filtered & watch) {
		WRITE_ONCE(filtered, filtered & ~watch);
		static_branch_dec(&st_filtering);
		st_tracepoint_release(&fork_point, watch);
		tracepoint_synchronize_unregister();
		st_wait_for_handlers();
	}
	st_cgroups_close(watch);
	filters[st_index_of(watch)] = NULL;
	vfree(filter->followed);
	kvfree(filter);
}
