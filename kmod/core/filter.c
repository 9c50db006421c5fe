// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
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

static struct {
	unsigned long *followed; /* a bit for each pid, or NULL */
	unsigned int pid_count, tid_count, comm_count, cgroup_count;
	u32 pids[SAMPTRACE_MAX_FILTERS];
	u32 tids[SAMPTRACE_MAX_FILTERS];
	char comms[SAMPTRACE_MAX_FILTERS][SAMPTRACE_COMM_LEN];
	DECLARE_BITMAP(mappers, MAPPER_BITS);
} filter __read_mostly;

static bool has_id(const u32 *ids, unsigned int count, u32 id)
{
	for (unsigned int i = 0; i < count; i++) {
		if (READ_ONCE(ids[i]) == id)
			return true;
	}
	return !count;
}

static bool has_comm(struct task_struct *task)
{
	for (unsigned int i = 0; i < filter.comm_count; i++) {
		if (!strncmp(filter.comms[i], task->comm, SAMPTRACE_COMM_LEN) ||
		    (pid_alive(task) &&
		     !strncmp(filter.comms[i], task->group_leader->comm, SAMPTRACE_COMM_LEN)))
			return true;
	}
	return !filter.comm_count;
}

bool st_filter_matches(struct task_struct *task)
{
	return (!filter.followed || test_bit(task->tgid, filter.followed)) &&
	       has_id(filter.pids, filter.pid_count, task->tgid) &&
	       has_id(filter.tids, filter.tid_count, task->pid) && has_comm(task) &&
	       (!filter.cgroup_count || st_cgroups_have(task));
}

bool st_filter_matches_in(struct task_struct *process, const struct mm_struct *mm)
{
	struct task_struct *thread;
	bool matches = false;

	rcu_read_lock();
	for_each_thread(process, thread) {
		matches = READ_ONCE(thread->mm) == mm && st_filter_matches(thread);
		if (matches)
			break;
	}
	rcu_read_unlock();
	return matches;
}

bool st_filter_may_admit_later(void)
{
	return filter.comm_count || filter.cgroup_count;
}

bool st_filter_is_mapper(void)
{
	return test_bit(current->tgid % MAPPER_BITS, filter.mappers);
}

void st_filter_note_mapper(void)
{
	if (static_branch_unlikely(&st_filtering) && !st_filter_is_mapper())
		set_bit(current->tgid % MAPPER_BITS, filter.mappers);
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
	forget_id(filter.pids, filter.pid_count, child->pid);
	forget_id(filter.tids, filter.tid_count, child->pid);
	if (filter.followed && thread_group_leader(child))
		assign_bit(child->tgid, filter.followed, test_bit(current->tgid, filter.followed));
}

static struct st_tracepoint fork_point = { "task_newtask", on_fork };

static int follow(u32 pid, struct netlink_ext_ack *extack)
{
	if (!pid || pid >= PID_MAX_LIMIT)
		return st_refuse(extack, -ESRCH, "%u is not a pid", pid);
	filter.followed = vzalloc(BITS_TO_LONGS(PID_MAX_LIMIT) * sizeof(long));
	if (!filter.followed)
		return -ENOMEM;
	__set_bit(pid, filter.followed);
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

static int get_cgroups(const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	u64 ids[SAMPTRACE_MAX_FILTERS];

	return copy_array(ids, &filter.cgroup_count, sizeof(*ids), attr, extack) ?:
		       st_cgroups_open(ids, filter.cgroup_count, extack);
}

int st_filter_open(struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	int error = copy_array(filter.pids, &filter.pid_count, sizeof(u32),
			       attrs[SAMPTRACE_ATTR_FILTER_PIDS], extack);

	lockdep_assert_held(&st_control_lock);
	if (!error)
		error = copy_array(filter.tids, &filter.tid_count, sizeof(u32),
				   attrs[SAMPTRACE_ATTR_FILTER_TIDS], extack);
	if (!error)
		error = copy_array(filter.comms, &filter.comm_count, SAMPTRACE_COMM_LEN,
				   attrs[SAMPTRACE_ATTR_FILTER_COMMS], extack);
	if (!error)
		error = get_cgroups(attrs[SAMPTRACE_ATTR_FILTER_CGROUPS], extack);
	if (!error && attrs[SAMPTRACE_ATTR_FOLLOW])
		error = follow(nla_get_u32(attrs[SAMPTRACE_ATTR_FOLLOW]), extack);
	if (!error && (filter.followed || filter.pid_count || filter.tid_count))
		error = st_tracepoint_get(&fork_point, extack);

	if (error)
		st_filter_close();
	else if (filter.followed || filter.pid_count || filter.tid_count || filter.comm_count ||
		 filter.cgroup_count)
		static_branch_enable(&st_filtering);
	return error;
}

void st_filter_close(void)
{
	lockdep_assert_held(&st_control_lock);
	static_branch_disable(&st_filtering);
	if (fork_point.users) {
		st_tracepoint_put(&fork_point);
		tracepoint_synchronize_unregister();
	}
	vfree(filter.followed);
	st_cgroups_close();
	memset(&filter, 0, sizeof(filter));
}
