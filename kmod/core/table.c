// SPDX-License-Identifier: GPL-2.0
#include "core/table.h"

#define INDEX_MASK ((1 << ST_INDEX_BITS) - 1)

static void count(struct st_cpu_table *local, const struct st_row *row, int change)
{
	if (row->instance) {
		local->instances += change;
		return;
	}
	local->classes += change;
	if (row->cgroup & ST_CGROUP_ALONE)
		WRITE_ONCE(local->cgroups_alone, local->cgroups_alone + change);
	else if (row->cgroup != ST_ANY_CGROUP)
		WRITE_ONCE(local->in_cgroups, local->in_cgroups + change);
}

static void start_row(const struct st_table *table, struct st_row *row, const u64 *key,
		      u64 instance, u64 cgroup)
{
	memset(row, 0, table->row_size);
	memcpy(row->key, key, sizeof(row->key));
	row->instance = instance;
	row->cgroup = cgroup;
}

static struct st_row *find_or_add(const struct st_table *table, struct st_cpu_table *local,
				  const u64 *key, u64 instance, u64 cgroup, bool may_add)
{
	struct st_row *row = st_row_lookup(table, local, key, instance, cgroup);
	unsigned int number = local->first_free ?: local->used + 1, i;

	if (row || !may_add)
		return row;
	row = st_row_at(table, local, number - 1);
	if (local->first_free)
		local->first_free = row->next_free;
	start_row(table, row, key, instance, cgroup);
	row->home = st_row_home(key, instance, cgroup);
	for (i = row->home; local->index[i]; i = (i + 1) & INDEX_MASK)
		;
	local->index[i] = number;
	count(local, row, 1);
	/* Pairs with rows_in(): a reader that counts the row sees nothing from before a reset. */
	smp_store_release(&local->used, max(local->used, number));
	return row;
}

/* Later rows move up in the index, so that no search for them ends at the gap. */
static void free_row(const struct st_table *table, struct st_cpu_table *local, struct st_row *row)
{
	unsigned int number = ((void *)row - (void *)local->rows) / table->row_size + 1;
	unsigned int gap = row->home;

	while (local->index[gap] != number)
		gap = (gap + 1) & INDEX_MASK;
	for (unsigned int i = (gap + 1) & INDEX_MASK; local->index[i]; i = (i + 1) & INDEX_MASK) {
		unsigned int home = st_row_at(table, local, local->index[i] - 1)->home;

		if (((i - home) & INDEX_MASK) >= ((i - gap) & INDEX_MASK)) {
			local->index[gap] = local->index[i];
			gap = i;
		}
	}
	local->index[gap] = 0;
	count(local, row, -1);
	*row = (struct st_row){ .next_free = local->first_free };
	local->first_free = number;
	local->epoch += nr_cpu_ids;
}

static struct st_row *instance_in(const struct st_table *table, struct st_cpu_table *local,
				  struct st_row *class, const u64 *key, u64 instance)
{
	struct st_row *row;

	if (!instance)
		return class;
	row = st_row_lookup(table, local, key, instance, class->cgroup);
	if (row || class->instances >= table->instances_per_class ||
	    local->instances >= table->max_instances)
		return row ?: class;
	class->instances++;
	return find_or_add(table, local, key, instance, class->cgroup, true);
}

/* Overflow rows, which are always added, come on top of this. */
static bool has_room(const struct st_table *table, const struct st_cpu_table *local)
{
	return local->classes < table->max_classes;
}

static struct st_row *row_in_any_cgroup(const struct st_table *table, struct st_cpu_table *local,
					const struct st_row *like)
{
	u64 key[ST_KEY_WORDS];
	struct st_row *class;

	memcpy(key, like->key, sizeof(key));
	class = find_or_add(table, local, key, 0, ST_ANY_CGROUP, has_room(table, local));
	if (!class && table->max_kinds) {
		table->make_kind(key);
		class = find_or_add(table, local, key, 0, ST_ANY_CGROUP,
				    local->classes < table->max_classes + table->max_kinds);
	}
	if (class)
		return instance_in(table, local, class, key, like->instance);
	table->make_overflow(key);
	return find_or_add(table, local, key, 0, ST_ANY_CGROUP, true);
}

static struct st_row *row_of_cgroup_alone(const struct st_table *table, struct st_cpu_table *local,
					  const struct st_row *like)
{
	bool may_add =
		has_room(table, local) && local->cgroups_alone < st_room_for_cgroups_alone(table);
	u64 key[ST_KEY_WORDS];
	struct st_row *row;

	memcpy(key, like->key, sizeof(key));
	(table->make_kind ?: table->make_overflow)(key);
	row = find_or_add(table, local, key, 0, like->cgroup | ST_CGROUP_ALONE, may_add);
	if (row)
		return row;
	table->make_overflow(key);
	return find_or_add(table, local, key, 0, ST_CGROUP_ALONE, true);
}

static void merge_into(const struct st_table *table, struct st_row *row, const struct st_row *other)
{
	table->merge(st_row_open(row), other);
	st_row_close(row);
}

void st_row_split(struct st_table *table)
{
	struct st_cpu_table *local = __this_cpu_read(*table->cpus);
	const struct st_row *split = local->split;

	if (!(split->cgroup & ST_CGROUP_ALONE))
		merge_into(table, row_in_any_cgroup(table, local, split), split);
	merge_into(table, row_of_cgroup_alone(table, local, split), split);
}

void st_row_move(struct st_table *table, struct st_row *row, u64 cgroup)
{
	struct st_cpu_table *local = __this_cpu_read(*table->cpus);

	st_assert_in_handler();
	memcpy(local->split, row, table->row_size);
	local->split->cgroup = cgroup | (row->cgroup & ST_CGROUP_ALONE);
	free_row(table, local, row);
	if (local->split->sequence)
		st_row_split(table);
}

void st_table_place(struct st_table *table, const void *key, u64 instance, u64 cgroup,
		    struct st_row_ref *ref)
{
	struct st_cpu_table *local = __this_cpu_read(*table->cpus);
	struct st_row *class = find_or_add(table, local, key, 0, cgroup,
					   has_room(table, local) &&
						   local->in_cgroups < st_room_in_cgroups(table));

	ref->row = class ? instance_in(table, local, class, key, instance) : NULL;
	ref->epoch = class ? local->epoch : 0;
}

void *st_row_find_and_open(struct st_table *table, const void *key, u64 instance, u64 cgroup)
{
	struct st_row_ref ref;

	st_table_find(table, key, instance, cgroup, &ref);
	if (unlikely(!ref.row)) {
		ref.row = __this_cpu_read(*table->cpus)->split;
		start_row(table, ref.row, key, instance, cgroup);
	}
	return st_row_open(ref.row);
}
