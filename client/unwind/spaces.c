// SPDX-License-Identifier: GPL-2.0
#include "unwind/spaces.h"

#include <stdio.h>
#include <unistd.h>

#include "util/clock.h"

/* A space that has ended is kept until samples are well past it, within two limits. */
#define SAMPLE_DISORDER (10 * NS_PER_SECOND)
#define MAX_AGE (600 * NS_PER_SECOND)
#define MAX_ENDED_WEIGHT 400000 /* in mappings */
#define SPACE_WEIGHT 6

#define MAX_MAPPINGS 16384
#define MAX_REPLACED 1024

struct base {
	GArray *layout; /* NULL until it is read */
};

/* One program in one process. */
struct space {
	uint32_t pid;
	uint64_t serial;
	uint64_t since, until; /* when it can be trusted */
	uint64_t started; /* of the program; 0 if unknown */
	GArray *layout;
	GArray *replaced; /* in time order */
	struct base *base; /* NULL if its exec was seen */
	bool base_tried;
	struct user_jit *jit;
	struct space *older, *newer; /* with the same pid */
	uint64_t ended;
	guint weight; /* not 0 while it is in the queue of ended spaces */
	GList link;
};

struct user_spaces {
	GMutex lock;
	GHashTable *newest; /* by pid */
	GHashTable *followed; /* a set of pids, or NULL */
	GQueue ended;
	size_t ended_weight;
	size_t count;
	uint64_t serial;
	uint64_t complete_since; /* the end of the last gap */
	uint64_t last_change;
	uint64_t last_sample;
};

static struct space *newest(struct user_spaces *spaces, uint32_t pid)
{
	return g_hash_table_lookup(spaces->newest, GUINT_TO_POINTER(pid));
}

static struct space *current(struct user_spaces *spaces, uint32_t pid)
{
	struct space *space = newest(spaces, pid);

	return space && space->until == UINT64_MAX ? space : NULL;
}

static void dequeue(struct user_spaces *spaces, struct space *space)
{
	if (space->weight)
		g_queue_unlink(&spaces->ended, &space->link);
	spaces->ended_weight -= space->weight;
	space->weight = 0;
}

static void enqueue(struct user_spaces *spaces, struct space *space, uint64_t time)
{
	dequeue(spaces, space);
	space->ended = time;
	space->weight = SPACE_WEIGHT + space->layout->len + space->replaced->len;
	spaces->ended_weight += space->weight;
	g_queue_push_tail_link(&spaces->ended, &space->link);
}

static void base_clear(gpointer data)
{
	struct base *base = data;

	g_clear_pointer(&base->layout, g_array_unref);
}

static void space_free(struct user_spaces *spaces, struct space *space)
{
	dequeue(spaces, space);
	if (space->older)
		space->older->newer = space->newer;
	if (space->newer)
		space->newer->older = space->older;
	else if (space->older)
		g_hash_table_insert(spaces->newest, GUINT_TO_POINTER(space->pid), space->older);
	else
		g_hash_table_remove(spaces->newest, GUINT_TO_POINTER(space->pid));
	if (space->base)
		g_rc_box_release_full(space->base, base_clear);
	g_clear_pointer(&space->jit, user_jit_unref);
	g_array_unref(space->layout);
	g_array_unref(space->replaced);
	g_free(space);
	spaces->count--;
}

static void space_close(struct user_spaces *spaces, struct space *space, uint64_t time)
{
	if (space->until == UINT64_MAX && !space->weight)
		enqueue(spaces, space, time);
	space->until = MIN(space->until, time);
}

static struct space *space_new(struct user_spaces *spaces, uint32_t pid, uint64_t time)
{
	struct space *space = g_new0(struct space, 1);

	space->pid = pid;
	space->serial = ++spaces->serial;
	space->since = time;
	space->until = UINT64_MAX;
	space->layout = user_layout_new();
	space->replaced = user_layout_new();
	space->link.data = space;
	space->older = newest(spaces, pid);
	if (space->older) {
		space->older->newer = space;
		space_close(spaces, space->older, time);
	}
	g_hash_table_insert(spaces->newest, GUINT_TO_POINTER(pid), space);
	spaces->count++;
	return space;
}

/* A process whose fork was not seen has been there since changes are known. */
static struct space *current_or_old(struct user_spaces *spaces, uint32_t pid)
{
	struct space *space = current(spaces, pid);

	if (!space) {
		space = space_new(spaces, pid, spaces->complete_since);
		space->base = g_rc_box_new0(struct base);
	}
	return space;
}

struct user_spaces *user_spaces_new(void)
{
	struct user_spaces *spaces = g_new0(struct user_spaces, 1);

	g_mutex_init(&spaces->lock);
	spaces->newest = g_hash_table_new(NULL, NULL);
	return spaces;
}

void user_spaces_free(struct user_spaces *spaces)
{
	g_autoptr(GList) pids = g_hash_table_get_keys(spaces->newest);
	struct space *space;

	for (GList *pid = pids; pid; pid = pid->next)
		while ((space = g_hash_table_lookup(spaces->newest, pid->data)))
			space_free(spaces, space);
	g_hash_table_unref(spaces->newest);
	g_clear_pointer(&spaces->followed, g_hash_table_unref);
	g_mutex_clear(&spaces->lock);
	g_free(spaces);
}

static bool is_running(uint32_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u", pid);
	return !access(path, F_OK);
}

static void expire(struct user_spaces *spaces)
{
	for (guint left = spaces->ended.length; left--;) {
		struct space *space = spaces->ended.head->data;

		if (spaces->ended_weight <= MAX_ENDED_WEIGHT &&
		    space->ended + SAMPLE_DISORDER >= spaces->last_sample &&
		    space->ended + MAX_AGE >= spaces->last_change)
			break;
		/* Threads can outlive their leader. */
		if (space->until == UINT64_MAX && is_running(space->pid))
			enqueue(spaces, space, MAX(spaces->last_change, spaces->last_sample));
		else
			space_free(spaces, space);
	}
}

static bool base_is_unread(const struct space *space)
{
	return space->base && !space->base->layout && !space->base_tried;
}

static void need_jit(struct space *space)
{
	if (space->jit)
		return;
	space->jit = user_jit_new(space->pid, space->started);
	if (space->weight)
		user_jit_end(space->jit, space->ended);
}

static void inherit(struct space *space, const struct space *from)
{
	user_layout_copy(space->layout, from->layout);
	space->base = from->base ? g_rc_box_acquire(from->base) : NULL;
}

/* Ends a space that has grown too large, so that it can expire, and carries on in a new one. */
static struct space *turn_over(struct user_spaces *spaces, struct space *old, uint64_t time)
{
	struct space *space = space_new(spaces, old->pid, time);

	space->started = old->started;
	space->jit = old->jit ? user_jit_ref(old->jit) : NULL;
	/* munmap() is not reported, so only /proc can tell which of so many are left. */
	if (old->layout->len >= MAX_MAPPINGS)
		space->base = g_rc_box_new0(struct base);
	else
		inherit(space, old);
	return space;
}

static struct space *apply_map(struct user_spaces *spaces, const struct user_change *change)
{
	struct space *space = current_or_old(spaces, change->pid);
	struct user_mapping mapping = change->mapping;

	if (space->layout->len >= MAX_MAPPINGS || space->replaced->len >= MAX_REPLACED)
		space = turn_over(spaces, space, change->time);
	mapping.since = change->time;
	user_layout_add(space->layout, &mapping, space->replaced);
	if (!mapping.file)
		need_jit(space);
	return space;
}

static struct space *start_program(struct user_spaces *spaces, const struct user_change *change)
{
	struct space *space = current(spaces, change->pid);

	if (space && space->jit)
		user_jit_end(space->jit, change->time);
	space = space_new(spaces, change->pid, change->time);
	space->started = change->time;
	return space;
}

static struct space *apply_fork(struct user_spaces *spaces, const struct user_change *change)
{
	struct space *parent = current_or_old(spaces, change->parent);

	inherit(start_program(spaces, change), parent);
	if (spaces->followed &&
	    g_hash_table_contains(spaces->followed, GUINT_TO_POINTER(change->parent)))
		g_hash_table_add(spaces->followed, GUINT_TO_POINTER(change->pid));
	else if (spaces->followed)
		g_hash_table_remove(spaces->followed, GUINT_TO_POINTER(change->pid));
	return parent;
}

/* The space stays current: only a fork shows that the pid has a new owner. */
static void apply_exit(struct user_spaces *spaces, const struct user_change *change)
{
	struct space *space = current(spaces, change->pid);

	if (!space || (change->tid != change->pid && !space->weight))
		return;
	enqueue(spaces, space, change->time);
	if (space->jit)
		user_jit_end(space->jit, change->time);
}

static void apply_gap(struct user_spaces *spaces, const struct user_change *change)
{
	GHashTableIter iter;
	gpointer first;

	g_hash_table_iter_init(&iter, spaces->newest);
	while (g_hash_table_iter_next(&iter, NULL, &first))
		for (struct space *space = first; space; space = space->older)
			space_close(spaces, space, change->time);
	spaces->complete_since = MAX(spaces->complete_since, change->until);
}

static struct space *apply(struct user_spaces *spaces, const struct user_change *change)
{
	if (change->type == USER_GAP)
		apply_gap(spaces, change);
	else if (change->time < spaces->complete_since)
		return NULL;
	else if (change->type == USER_MAP)
		return apply_map(spaces, change);
	else if (change->type == USER_FORK)
		return apply_fork(spaces, change);
	else if (change->type == USER_EXEC)
		start_program(spaces, change);
	else
		apply_exit(spaces, change);
	return NULL;
}

uint32_t user_spaces_apply(struct user_spaces *spaces, const struct user_change *change)
{
	struct space *space;
	uint32_t wanted;

	g_mutex_lock(&spaces->lock);
	spaces->last_change = MAX(spaces->last_change, change->time);
	space = apply(spaces, change);
	wanted = space && base_is_unread(space) ? space->pid : 0;
	expire(spaces);
	g_mutex_unlock(&spaces->lock);
	return wanted;
}

uint64_t user_spaces_ticket(struct user_spaces *spaces, uint32_t pid)
{
	struct space *space;
	uint64_t ticket;

	g_mutex_lock(&spaces->lock);
	space = current_or_old(spaces, pid);
	ticket = base_is_unread(space) ? space->serial : 0;
	g_mutex_unlock(&spaces->lock);
	return ticket;
}

/* Where the process has mapped something since, /proc does not show what was there before. */
static void fill_base(struct space *space, const GArray *layout)
{
	GArray *base = space->base->layout = user_layout_new();

	user_layout_copy(base, layout);
	for (guint i = 0; i < space->layout->len; i++) {
		const struct user_mapping *later =
			&g_array_index(space->layout, struct user_mapping, i);

		user_layout_cut(base, later->start, later->end, NULL, 0);
	}
	for (guint i = 0; i < base->len; i++)
		if (!g_array_index(base, struct user_mapping, i).file)
			need_jit(space);
}

void user_spaces_set_base(struct user_spaces *spaces, uint32_t pid, uint64_t ticket,
			  const GArray *layout)
{
	struct space *space;

	g_mutex_lock(&spaces->lock);
	space = current(spaces, pid);
	if (space && space->serial == ticket && base_is_unread(space)) {
		space->base_tried = true;
		if (layout->len)
			fill_base(space, layout);
		else if (!space->weight)
			enqueue(spaces, space, spaces->last_change);
	}
	g_mutex_unlock(&spaces->lock);
}

static const struct user_mapping *find_mapping(const struct space *space, uint64_t time,
					       uint64_t address)
{
	const struct user_mapping *mapping = user_layout_find(space->layout, address);

	if (mapping && mapping->since <= time)
		return mapping;
	for (guint i = mapping ? space->replaced->len : 0; i--;) {
		mapping = &g_array_index(space->replaced, struct user_mapping, i);
		if (mapping->until <= time)
			break;
		if (mapping->since <= time && mapping->start <= address && address < mapping->end)
			return mapping;
	}
	if (space->base && space->base->layout)
		return user_layout_find(space->base->layout, address);
	return NULL;
}

static enum user_answer find(struct user_spaces *spaces, uint32_t pid, uint64_t time,
			     uint64_t address, struct user_mapping *mapping, struct user_jit **jit)
{
	struct space *space = newest(spaces, pid);
	const struct user_mapping *found;

	while (space && space->since > time)
		space = space->older;
	if (!space || time >= space->until)
		return time >= spaces->complete_since && !current(spaces, pid) ? USER_BASE_UNREAD :
										 USER_UNKNOWN;
	found = find_mapping(space, time, address);
	if (!found)
		return space->until == UINT64_MAX && base_is_unread(space) ? USER_BASE_UNREAD :
									     USER_UNKNOWN;
	*mapping = *found;
	if (!user_file_ref(found->file)) {
		need_jit(space);
		*jit = user_jit_ref(space->jit);
	}
	return USER_MAPPED;
}

enum user_answer user_spaces_find(struct user_spaces *spaces, uint32_t pid, uint64_t time,
				  uint64_t address, struct user_mapping *mapping,
				  struct user_jit **jit)
{
	enum user_answer answer;

	g_mutex_lock(&spaces->lock);
	spaces->last_sample = time;
	answer = find(spaces, pid, time, address, mapping, jit);
	g_mutex_unlock(&spaces->lock);
	return answer;
}

bool user_spaces_find_below(struct user_spaces *spaces, uint32_t pid, uint64_t time,
			    uint64_t address, struct user_mapping *mapping)
{
	const struct user_mapping *found = NULL, *older = NULL;
	const struct space *space;

	g_mutex_lock(&spaces->lock);
	for (space = newest(spaces, pid); space && space->since > time;)
		space = space->older;
	if (space && time < space->until) {
		found = user_layout_find_below(space->layout, address);
		if (space->base && space->base->layout)
			older = user_layout_find_below(space->base->layout, address);
	}
	if (older && (!found || older->start > found->start))
		found = older;
	if (found) {
		*mapping = *found;
		user_file_ref(mapping->file);
	}
	g_mutex_unlock(&spaces->lock);
	return found;
}

void user_spaces_follow(struct user_spaces *spaces, uint32_t pid)
{
	g_mutex_lock(&spaces->lock);
	spaces->followed = spaces->followed ?: g_hash_table_new(NULL, NULL);
	g_hash_table_add(spaces->followed, GUINT_TO_POINTER(pid));
	g_mutex_unlock(&spaces->lock);
}

bool user_spaces_is_followed(struct user_spaces *spaces, uint32_t pid)
{
	bool found;

	g_mutex_lock(&spaces->lock);
	found = spaces->followed && g_hash_table_contains(spaces->followed, GUINT_TO_POINTER(pid));
	g_mutex_unlock(&spaces->lock);
	return found;
}
