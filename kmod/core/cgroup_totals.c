// SPDX-License-Identifier: GPL-2.0
/*
 * Rows know a cgroup by its id alone, so its path is kept here. The rows of a removed one give way
 * in two steps, and no event is lost in either:
 *
 * - When rows in cgroups are running short, they are split. It keeps its name and its sums.
 * - When too many have been removed, the oldest is folded: its sums go to a later cgroup at the same
 *   path, as when a service restarts, or else to a row for all that were removed below its parent.
 */
#include <linux/hashtable.h>
#include <linux/kfifo.h>
#include <linux/slab.h>
#include <linux/stringhash.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "attach/tracepoint.h"
#include "base/compat.h"
#include "core/cgroup_id.h"
#include "core/cgroup_totals.h"

/* Beside an id, for the removed cgroups that were below that one. */
#define BELOW BIT_ULL(62)
#define FLAGS (BELOW | ST_CGROUP_ALONE)

/* How many removed cgroups keep their names: usually, and while their rows are running short. */
#define KEPT 256
#define KEPT_IF_CROWDED 32

/* A cgroup's last tasks still switch out after it has been removed, and waits are counted late. */
#define AFTERLIFE (2 * HZ)
#define SOON (HZ / 10)

struct name {
	u64 id, parent;
	char *path; /* NULL until it has been looked for, and if it was gone by then */
	u64 heir; /* once it is folded, the cgroup that gets its sums */
	bool is_removed, is_split;
	bool has_rows_below; /* with BELOW */
	unsigned long removed_at;
	struct list_head in_removed;

	/* As of the latest survey. */
	bool has_rows, is_needed, was_seen;
	struct hlist_node in_paths;
};

struct removal {
	u64 id, parent;
	char path[ST_CGROUP_PATH_SIZE];
};

/* Over all that follows but the fifo's input. Taken after the control lock. */
static DEFINE_MUTEX(lock);
static DEFINE_XARRAY(names);
static LIST_HEAD(removed); /* the latest first */
static bool is_settled; /* a survey would find nothing to do, unless the crowding has changed */
static bool is_exiting;

/* The kernel's cgroup_mutex makes on_rmdir() the only writer. */
static STRUCT_KFIFO_REC_2(SZ_32K) removals;

static void tidy(struct work_struct *work);
static DECLARE_DELAYED_WORK(tidier, tidy);

static u64 parent_of(struct cgroup *cgroup)
{
	return cgroup_parent(cgroup) ? cgroup_id(cgroup_parent(cgroup)) : ST_ROOT_CGROUP;
}

static void on_rmdir(void *data, struct cgroup *cgroup, const char *path)
{
	static struct removal removal;

	if (cgroup->root != &cgrp_dfl_root)
		return;
	removal.id = cgroup_id(cgroup);
	removal.parent = parent_of(cgroup);
	strscpy(removal.path, path, sizeof(removal.path));
	/* Without room, it is folded as soon as it is found to be gone. */
	kfifo_in(&removals, (void *)&removal,
		 offsetof(struct removal, path) + strlen(removal.path) + 1);
	if (kfifo_len(&removals) > kfifo_size(&removals) / 4)
		mod_delayed_work(st_unbound_wq, &tidier, 0);
	else
		queue_delayed_work(st_unbound_wq, &tidier, SOON);
}

static struct st_tracepoint rmdir_point = { "cgroup_rmdir", on_rmdir };

/* NULL if there is no memory for a new one. */
static struct name *get_name(u64 id)
{
	struct name *name = xa_load(&names, id);

	lockdep_assert_held(&lock);
	if (name)
		return name;
	name = kzalloc(sizeof(*name), GFP_KERNEL);
	if (!name || xa_insert(&names, id, name, GFP_KERNEL)) {
		kfree(name);
		return NULL;
	}
	name->id = id;
	name->parent = ST_ROOT_CGROUP;
	INIT_LIST_HEAD(&name->in_removed);
	return name;
}

static void free_name(struct name *name)
{
	xa_erase(&names, name->id);
	list_del(&name->in_removed);
	kfree(name->path);
	kfree(name);
}

static void note_removed(struct name *name)
{
	if (name->is_removed)
		return;
	name->is_removed = true;
	name->removed_at = jiffies;
	list_add(&name->in_removed, &removed);
	is_settled = false;
}

static void take_removals(void)
{
	static struct removal removal;

	while (kfifo_out(&removals, (void *)&removal, sizeof(removal))) {
		struct name *name = get_name(removal.id);

		if (!name)
			continue;
		name->parent = removal.parent;
		name->path = name->path ?: kstrdup(removal.path, GFP_KERNEL);
		note_removed(name);
	}
}

/* A path that is too long is cut. */
static void learn_path(struct name *name, struct cgroup *cgroup)
{
	static char path[ST_CGROUP_PATH_SIZE];

	cgroup_path(cgroup, path, sizeof(path));
	name->path = kstrdup(path, GFP_KERNEL);
	name->parent = parent_of(cgroup);
}

/* A cgroup leaves the tree only after its tracepoint has fired, so it is found in one or the other. */
static void look_up_names(void)
{
	struct cgroup_subsys_state *each;
	struct name *name;
	unsigned long id;

	xa_for_each(&names, id, name)
		name->was_seen = false;
	rcu_read_lock();
	css_for_each_descendant_pre(each, &cgrp_dfl_root.cgrp.self)
	{
		name = xa_load(&names, cgroup_id(each->cgroup));
		if (!name)
			continue;
		name->was_seen = READ_ONCE(each->flags) & CSS_ONLINE;
		if (name->path || !css_tryget(each))
			continue;
		rcu_read_unlock();
		learn_path(name, each->cgroup);
		rcu_read_lock();
		css_put(each);
	}
	rcu_read_unlock();
	take_removals();
	xa_for_each(&names, id, name) {
		if (!name->was_seen && id != ST_ROOT_CGROUP)
			note_removed(name);
	}
}

static struct name *note_row(u64 cgroup)
{
	struct name *name = get_name(cgroup & ~FLAGS);

	if (name) {
		name->has_rows = true;
		name->has_rows_below |= !!(cgroup & BELOW);
	}
	return name;
}

/* An heir may have been folded in its turn. It is always a later cgroup, or a higher one. */
static u64 last_heir_of(u64 cgroup)
{
	const struct name *name;

	while ((name = xa_load(&names, cgroup & ~FLAGS)) && name->heir)
		cgroup = name->heir | (cgroup & BELOW);
	return cgroup & ~ST_CGROUP_ALONE;
}

/* Where a row of @cgroup goes, or 0 if it stays. */
static u64 destination(u64 cgroup)
{
	const struct name *name = xa_load(&names, cgroup & ~FLAGS);

	return name && (name->heir || (name->is_split && !(cgroup & ST_CGROUP_ALONE))) ?
		       last_heir_of(cgroup) :
		       0;
}

static void visit_to_note(u64 cgroup, void *unused)
{
	note_row(cgroup);
}

static void survey(void)
{
	struct name *name;
	unsigned long id;
	unsigned int cpu;

	xa_for_each(&names, id, name)
		name->has_rows = name->is_needed = false;
	for_each_possible_cpu(cpu) {
		st_totals_visit_cgroups(cpu, visit_to_note, NULL);
		cond_resched();
	}
	look_up_names();
}

static u32 hash_of(const struct name *name)
{
	return hashlen_hash(hashlen_string(NULL, name->path));
}

static DEFINE_HASHTABLE(paths, 8);

static void fold(struct name *name)
{
	const struct name *other;

	name->heir = name->parent | BELOW;
	/* One that was cut could be a descendant's too, and heirs would then go in a circle. */
	if (!name->path || strlen(name->path) >= ST_CGROUP_PATH_SIZE - 1)
		return;
	hash_for_each_possible(paths, other, in_paths, hash_of(name)) {
		if (other->id > name->id && !strcmp(other->path, name->path))
			name->heir = other->id;
	}
}

static void decide(unsigned int crowding)
{
	unsigned int room = crowding & ST_CROWDED_CGROUPS_ALONE ? KEPT_IF_CROWDED : KEPT;
	struct name *name;
	unsigned long id;

	hash_init(paths);
	xa_for_each(&names, id, name) {
		if (name->path && !name->is_removed)
			hash_add(paths, &name->in_paths, hash_of(name));
	}
	list_for_each_entry(name, &removed, in_removed) {
		if (name->heir || !name->has_rows)
			continue;
		if (!name->path || !room) {
			fold(name);
			continue;
		}
		room--;
		name->is_split |= crowding & ST_CROWDED_IN_CGROUPS;
		hash_add(paths, &name->in_paths, hash_of(name));
	}
}

/* With all that its sums may yet go to. */
static void keep(struct name *name)
{
	for (; name && !name->is_needed;
	     name = xa_load(&names, name->heir & ~BELOW ?: name->parent))
		name->is_needed = true;
}

static void free_unneeded(void)
{
	struct name *name;
	unsigned long id;

	xa_for_each(&names, id, name) {
		bool is_recent =
			name->is_removed && time_before(jiffies, name->removed_at + AFTERLIFE);

		if (is_recent)
			is_settled = false;
		if (is_recent || name->has_rows)
			keep(name);
	}
	xa_for_each(&names, id, name) {
		if (!name->is_needed)
			free_name(name);
	}
}

static void tidy(struct work_struct *work)
{
	static unsigned int last_crowding;
	unsigned int crowding = st_totals_crowding();

	mutex_lock(&lock);
	take_removals();
	if (!is_exiting && (!is_settled || crowding != last_crowding)) {
		survey();
		is_settled = true;
		last_crowding = crowding;
		decide(crowding);
		free_unneeded();
		is_settled &= !st_totals_move_cgroups(destination);
	}
	if (!is_exiting && !list_empty(&removed))
		queue_delayed_work(st_unbound_wq, &tidier, is_settled ? HZ : 2 * SOON);
	mutex_unlock(&lock);
}

int st_cgroup_totals_start(void)
{
	return st_tracepoint_exists(&rmdir_point) ? st_tracepoint_hold(&rmdir_point, 1, NULL) : 0;
}

/* From now on, a cgroup's path must be known before it is removed. */
void st_cgroup_totals_stop(void)
{
	if (!rmdir_point.users)
		return;
	mutex_lock(&lock);
	survey();
	mutex_unlock(&lock);
	st_tracepoint_release(&rmdir_point, 1);
}

/* Returns the bytes of the record, which is 0 if there is no room. */
static size_t put_name(u64 cgroup, void *buffer, size_t size)
{
	u64 heir = last_heir_of(cgroup);
	const struct name *name = xa_load(&names, heir & ~BELOW);
	const char *path = name ? name->path : NULL;
	bool is_below = !path || (heir & BELOW);
	struct samptrace_cgroup *record = buffer;
	size_t room;

	if (!path || (is_below && !path[1]))
		path = "";
	room = ALIGN(strlen(path) + sizeof("/" SAMPTRACE_REMOVED), 8);
	if (size < sizeof(*record) + room)
		return 0;
	memset(buffer, 0, sizeof(*record) + room);
	record->header.type = SAMPTRACE_RECORD_CGROUP;
	record->header.size = record->header.fixed_size = sizeof(*record) + room;
	record->id = cgroup;
	snprintf(record->path, room, "%s%s", path, is_below ? "/" SAMPTRACE_REMOVED : "");
	return record->header.size;
}

static ssize_t read_names(u64 *next, void *buffer, size_t size)
{
	const struct name *name;
	unsigned long id;
	size_t done = 0;

	xa_for_each_start(&names, id, name, *next) {
		size_t own = put_name(id, buffer + done, size - done), below = 0;

		if (own && name->has_rows_below)
			below = put_name(id | BELOW, buffer + done + own, size - done - own);
		if (!own || (name->has_rows_below && !below))
			return done ?: -EMSGSIZE;
		done += own + below;
		*next = id + 1;
	}
	return done;
}

static int note_rows(const void *buffer, size_t size)
{
	for (const struct samptrace_header *row = buffer; (void *)row < buffer + size;
	     row = (void *)row + row->size) {
		const struct name *name = row->cgroup ? note_row(row->cgroup) : NULL;

		if (row->cgroup && (!name || !get_name(last_heir_of(row->cgroup) & ~BELOW)))
			return -ENOMEM;
	}
	return 0;
}

ssize_t st_cgroup_totals_read(struct st_cgroup_cursor *cursor, void *buffer, size_t size)
{
	ssize_t done = mutex_lock_killable(&lock);

	if (done)
		return done;
	/* After the last row, this only checks that none has gone. A table that is new is not read. */
	if (cursor->next_name)
		cursor->rows.table = UINT_MAX;
	done = st_totals_read(&cursor->rows, true, buffer, size);
	if (done > 0) {
		done = note_rows(buffer, done) ?: done;
	} else if (!done) {
		if (!cursor->next_name)
			look_up_names();
		cursor->next_name = cursor->next_name ?: ST_ROOT_CGROUP;
		done = read_names(&cursor->next_name, buffer, size);
	}
	mutex_unlock(&lock);
	return done;
}

void __init st_cgroup_totals_init(void)
{
	INIT_KFIFO(removals);
}

/* No call of on_rmdir() is still running. */
void st_cgroup_totals_exit(void)
{
	struct name *name;
	unsigned long id;

	mutex_lock(&lock);
	is_exiting = true;
	mutex_unlock(&lock);
	cancel_delayed_work_sync(&tidier);
	xa_for_each(&names, id, name)
		free_name(name);
	xa_destroy(&names);
}
