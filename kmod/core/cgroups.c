// SPDX-License-Identifier: GPL-2.0
/* A service that restarts has its cgroup removed and made again, so the filter goes by the path. */
#include <linux/cgroup.h>
#include <linux/slab.h>

#include "attach/tracepoint.h"
#include "base/compat.h"
#include "base/context.h"
#include "core/cgroups.h"
#include "core/stream.h"
#include "samptrace_netlink.h"

/* The tracepoint cuts a longer one short. */
#define PATH_SIZE 1024

static struct chosen {
	u64 id; /* of the latest cgroup at the path */
	int level;
	char *path;
} chosen[SAMPTRACE_MAX_FILTERS];

static unsigned int chosen_count;

bool st_cgroups_have(struct task_struct *task)
{
	/* A handler has interrupts off, which is all that RCU asks. */
	struct cgroup *own = rcu_dereference_raw(task->cgroups)->dfl_cgrp;

	for (unsigned int i = 0; i < READ_ONCE(chosen_count); i++) {
		struct cgroup *above = cgroup_ancestor(own, chosen[i].level);

		if (above && cgroup_id(above) == READ_ONCE(chosen[i].id))
			return true;
	}
	return false;
}

static void send_name(u64 id, const char *path)
{
	size_t room = ALIGN(strnlen(path, PATH_SIZE - 1) + 1, 8);
	struct samptrace_cgroup *record =
		st_stream_reserve(SAMPTRACE_RECORD_CGROUP, sizeof(*record) + room);

	if (!record)
		return;
	record->id = id;
	strscpy_pad(record->path, path, room);
	st_stream_publish();
}

/* No task can join it before this. */
static void on_mkdir(void *data, struct cgroup *cgroup, const char *path)
{
	unsigned long flags;

	if (cgroup->root != &cgrp_dfl_root || !st_handler_begin(&flags))
		return;
	/* Pairs with choose(). */
	for (unsigned int i = smp_load_acquire(&chosen_count); i--;) {
		if (!strcmp(chosen[i].path, path))
			WRITE_ONCE(chosen[i].id, cgroup_id(cgroup));
	}
	send_name(cgroup_id(cgroup), path);
	st_handler_end(flags);
}

static struct st_tracepoint mkdir_point = { "cgroup_mkdir", on_mkdir };

static struct cgroup *get_cgroup(u64 id)
{
#if ST_HAVE_CGROUP_GET_FROM_ID
	return cgroup_get_from_id(id);
#else
	struct cgroup_subsys_state *each;
	struct cgroup *found = NULL;

	rcu_read_lock();
	css_for_each_descendant_pre(each, &cgrp_dfl_root.cgrp.self)
	{
		if (!found && cgroup_id(each->cgroup) == id && css_tryget_online(each))
			found = each->cgroup;
	}
	rcu_read_unlock();
	return found;
#endif
}

static int choose(struct cgroup *cgroup, struct netlink_ext_ack *extack)
{
	char *path = kmalloc(PATH_SIZE, GFP_KERNEL);
	int length;

	if (!path)
		return -ENOMEM;
	length = cgroup_path(cgroup, path, PATH_SIZE);
	if (length < 0 || length >= PATH_SIZE - 1) {
		kfree(path);
		return st_refuse(extack, -ENAMETOOLONG,
				 "a cgroup's path has up to %d bytes here; choose one above it",
				 PATH_SIZE - 2);
	}
	chosen[chosen_count] = (struct chosen){ cgroup_id(cgroup), cgroup->level, path };
	/* Pairs with on_mkdir(), which then finds the entry whole. */
	smp_store_release(&chosen_count, chosen_count + 1);
	return 0;
}

int st_cgroups_open(const u64 *ids, unsigned int count, struct netlink_ext_ack *extack)
{
	int error =
		st_tracepoint_exists(&mkdir_point) ? st_tracepoint_get(&mkdir_point, extack) : 0;

	lockdep_assert_held(&st_control_lock);
	for (unsigned int i = 0; i < count && !error; i++) {
		struct cgroup *cgroup = get_cgroup(ids[i]);

		if (IS_ERR_OR_NULL(cgroup))
			return st_refuse(extack, -ENOENT, "no cgroup has the id %llu", ids[i]);
		error = choose(cgroup, extack);
		/* It may have been made again before its path was known here. */
		if (!error && !(READ_ONCE(cgroup->self.flags) & CSS_ONLINE))
			error = st_refuse(extack, -ENOENT,
					  "the cgroup has just been removed; try again");
		cgroup_put(cgroup);
	}
	return error;
}

void st_cgroups_close(void)
{
	unsigned int count = chosen_count;

	lockdep_assert_held(&st_control_lock);
	if (mkdir_point.users)
		st_tracepoint_put(&mkdir_point);
	if (!count)
		return;
	WRITE_ONCE(chosen_count, 0);
	st_wait_for_handlers();
	while (count--)
		kfree(chosen[count].path);
}
