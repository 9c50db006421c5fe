// SPDX-License-Identifier: GPL-2.0
/* A service that restarts has its cgroup removed and made again, so the filter goes by the path. */
#include <linux/slab.h>

#include "attach/tracepoint.h"
#include "base/compat.h"
#include "base/context.h"
#include "core/cgroup_id.h"
#include "core/cgroups.h"
#include "core/clock.h"
#include "core/stream.h"
#include "samptrace_netlink.h"

static struct choice {
	unsigned int count;
	struct chosen {
		u64 id; /* of the latest cgroup at the path */
		int level;
		char *path;
	} cgroups[SAMPTRACE_MAX_FILTERS];
} choices[ST_OUTPUTS];

bool st_cgroups_have(unsigned int watch, struct task_struct *task)
{
	const struct choice *choice = &choices[st_index_of(watch)];
	/* A handler has interrupts off, which is all that RCU asks. */
	struct cgroup *own = rcu_dereference_raw(task->cgroups)->dfl_cgrp;

	for (unsigned int i = 0; i < choice->count; i++) {
		struct cgroup *above = cgroup_ancestor(own, choice->cgroups[i].level);

		if (above && cgroup_id(above) == READ_ONCE(choice->cgroups[i].id))
			return true;
	}
	return false;
}

static void send_name(const struct st_stream *stream, u64 id, const char *path)
{
	size_t room = ALIGN(strnlen(path, ST_CGROUP_PATH_SIZE - 1) + 1, 8);
	struct samptrace_cgroup *record =
		st_stream_reserve(stream, SAMPTRACE_RECORD_CGROUP, sizeof(*record) + room);

	if (!record)
		return;
	record->header.time = st_now();
	record->id = id;
	strscpy_pad(record->path, path, room);
	st_stream_publish(stream);
}

/* No task can join it before this. */
static void on_mkdir(void *data, struct cgroup *cgroup, const char *path)
{
	unsigned long flags;
	unsigned int watch;

	if (cgroup->root != &cgrp_dfl_root || !st_handler_begin(&flags))
		return;
	st_for_each_output(watch, ST_TO_WATCHES) {
		struct choice *choice = &choices[st_index_of(watch)];

		/* Pairs with choose(). */
		for (unsigned int i = smp_load_acquire(&choice->count); i--;) {
			if (!strcmp(choice->cgroups[i].path, path))
				WRITE_ONCE(choice->cgroups[i].id, cgroup_id(cgroup));
		}
		send_name(st_stream_of(watch), cgroup_id(cgroup), path);
	}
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

static int choose(struct choice *choice, struct cgroup *cgroup, struct netlink_ext_ack *extack)
{
	char *path = kmalloc(ST_CGROUP_PATH_SIZE, GFP_KERNEL);
	int length;

	if (!path)
		return -ENOMEM;
	length = cgroup_path(cgroup, path, ST_CGROUP_PATH_SIZE);
	if (length < 0 || length >= ST_CGROUP_PATH_SIZE - 1) {
		kfree(path);
		return st_refuse(extack, -ENAMETOOLONG,
				 "a cgroup's path has up to %d bytes here; choose one above it",
				 ST_CGROUP_PATH_SIZE - 2);
	}
	choice->cgroups[choice->count] = (struct chosen){ cgroup_id(cgroup), cgroup->level, path };
	/* Pairs with on_mkdir(), which then finds the entry whole. */
	smp_store_release(&choice->count, choice->count + 1);
	return 0;
}

int st_cgroups_open(unsigned int watch, const u64 *ids, unsigned int count,
		    struct netlink_ext_ack *extack)
{
	int error = st_tracepoint_exists(&mkdir_point) ?
			    st_tracepoint_hold(&mkdir_point, watch, extack) :
			    0;

	lockdep_assert_held(&st_control_lock);
	for (unsigned int i = 0; i < count && !error; i++) {
		struct cgroup *cgroup = get_cgroup(ids[i]);

		if (IS_ERR_OR_NULL(cgroup))
			return st_refuse(extack, -ENOENT, "no cgroup has the id %llu", ids[i]);
		error = choose(&choices[st_index_of(watch)], cgroup, extack);
		/* It may have been made again before its path was known here. */
		if (!error && !(READ_ONCE(cgroup->self.flags) & CSS_ONLINE))
			error = st_refuse(extack, -ENOENT,
					  "the cgroup has just been removed; try again");
		cgroup_put(cgroup);
	}
	return error;
}

void st_cgroups_close(unsigned int watch)
{
	struct choice *choice = &choices[st_index_of(watch)];
	unsigned int count = choice->count;

	lockdep_assert_held(&st_control_lock);
	st_tracepoint_release(&mkdir_point, watch);
	if (!count)
		return;
	WRITE_ONCE(choice->count, 0);
	st_wait_for_handlers();
	while (count--)
		kfree(choice->cgroups[count].path);
}
