/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Bounded per-CPU tables of totals. Only a CPU's own handlers write its tables.
 *
 * A row covers a class (one kind of lock, one program name) or one instance of
 * it (an address, a pid). Instances have a quota of their own and fall back on
 * their class, so that a million of them cannot crowd out other classes. A class
 * that finds no room is counted in an overflow row.
 *
 * Each cgroup has its own row for a class, until those take half of the classes' room. Past that an
 * event is split: it is added to a row for its class in any cgroup, and to one for its cgroup
 * alone. So the totals by class and those by cgroup both stay whole.
 */
#ifndef ST_TABLE_H
#define ST_TABLE_H

#include <linux/hash.h>
#include <linux/list.h>
#include <linux/percpu.h>

#include "base/context.h"
#include "samptrace_record.h"

#define ST_KEY_WORDS 3

/* In a row's cgroup, which is otherwise an id. With no id, the second is for those without room. */
#define ST_ANY_CGROUP 0
#define ST_CGROUP_ALONE BIT_ULL(63)

/* How every samptrace_*_total record starts, as the tables hold it. */
struct st_row {
	u32 sequence; /* odd during an update; 0 before the first */
	u16 instances; /* rows for instances of this class */
	u16 next_free; /* of one that is free, as in the index */
	u64 home; /* where the search for it starts in the index; its key can be rewritten */
	u64 cgroup;
	u64 key[ST_KEY_WORDS];
	u64 instance; /* 0 for a class */
};

#define ST_INDEX_BITS 14

/* Rows are handed out in order, and found through an index that is at most half full. */
struct st_cpu_table {
	u64 epoch; /* differs between CPUs, and changes whenever a row goes */
	unsigned int used; /* the free ones included */
	unsigned int first_free; /* as in the index */
	unsigned int instances, classes;
	unsigned int in_cgroups, cgroups_alone; /* among the classes */
	struct st_row *split; /* takes the update of an event that is to be split */
	u16 index[1 << ST_INDEX_BITS]; /* a row's number plus 1, or 0 */
	u64 rows[];
};

struct st_table {
	enum samptrace_record_type type;
	unsigned int row_size;
	unsigned int max_classes;
	unsigned int max_instances;
	unsigned int instances_per_class;
	/* Turns a key into one of at most ST_OVERFLOW_KEYS that stand for the overflow. */
	void (*make_overflow)(void *key);
	/* Adds the values of one row to another's. */
	void (*merge)(void *row, const void *other);
	/*
	 * Optional: turns a key into an overflow key that still says what was traced. Cgroups alone
	 * have such keys, and @max_kinds more rows are for the classes that find no room.
	 */
	void (*make_kind)(void *key);
	unsigned int max_kinds;
	/* Optional: a module's code or data is going, and @key may point into it. */
	void (*forget)(void *key, const struct module *module, bool only_init);

	struct st_cpu_table *__percpu *cpus;
	struct hlist_node hotplug;
	struct list_head in_use;
};

#define ST_OVERFLOW_KEYS 32

/* In any cgroup, and for the cgroups without room. */
#define ST_OVERFLOW_ROWS (2 * ST_OVERFLOW_KEYS)

/*
 * Defines a table whose rows are records of type SAMPTRACE_RECORD_@record, which is
 * struct @row. In that, the key and then @instance_field must follow the header.
 * Further arguments set the optional members.
 */
#define ST_DEFINE_TABLE(name, record, row, instance_field, overflow, adder, classes, instances,   \
			...)                                                                      \
	struct st_table name = { .type = SAMPTRACE_RECORD_##record,                               \
				 .row_size = sizeof(struct row),                                  \
				 .max_classes = classes,                                          \
				 .max_instances = instances,                                      \
				 .make_overflow = overflow,                                       \
				 .merge = adder,                                                  \
				 __VA_ARGS__ };                                                   \
	static_assert(offsetof(struct row, key) == offsetof(struct st_row, key) &&                \
		      offsetof(struct row, instance_field) == offsetof(struct st_row, instance)); \
	static_assert(2 * ((classes) + (instances) + ST_OVERFLOW_ROWS) <= 1 << ST_INDEX_BITS)

/* A row found ahead of time. Zeroed, it refers to none. */
struct st_row_ref {
	void *row;
	u64 epoch;
};

/* With the one that takes what is to be split. */
static inline unsigned int st_table_rows(const struct st_table *table)
{
	return table->max_classes + table->max_kinds + table->max_instances + ST_OVERFLOW_ROWS + 1;
}

static inline unsigned int st_room_in_cgroups(const struct st_table *table)
{
	return table->max_classes / 2;
}

static inline unsigned int st_room_for_cgroups_alone(const struct st_table *table)
{
	return table->max_classes / 4;
}

static __always_inline struct st_row *
st_row_at(const struct st_table *table, const struct st_cpu_table *local, unsigned int number)
{
	return (void *)local->rows + number * table->row_size;
}

static __always_inline unsigned long st_row_home(const u64 *key, u64 instance, u64 cgroup)
{
	u64 mixed = (key[0] + cgroup + instance) * GOLDEN_RATIO_64 + key[1] + key[2];

	return mixed * GOLDEN_RATIO_64 >> (64 - ST_INDEX_BITS);
}

static __always_inline bool st_row_search(const struct st_table *table,
					  const struct st_cpu_table *local, const u64 *key,
					  u64 instance, u64 cgroup, struct st_row **found)
{
	unsigned long i = st_row_home(key, instance, cgroup);

	for (; likely(local->index[i]); i = (i + 1) % ARRAY_SIZE(local->index)) {
		struct st_row *row = st_row_at(table, local, local->index[i] - 1);

		if (likely(row->key[0] == key[0] && row->key[1] == key[1] &&
			   row->key[2] == key[2] && row->instance == instance &&
			   row->cgroup == cgroup)) {
			*found = row;
			return true;
		}
	}
	return false;
}

/* Or NULL. */
static __always_inline struct st_row *st_row_lookup(const struct st_table *table,
						    const struct st_cpu_table *local,
						    const u64 *key, u64 instance, u64 cgroup)
{
	struct st_row *row;

	return st_row_search(table, local, key, instance, cgroup, &row) ? row : NULL;
}

/* The rest is for handlers. These three are the slow paths of what follows. */
void st_table_place(struct st_table *table, const void *key, u64 instance, u64 cgroup,
		    struct st_row_ref *ref);
void *st_row_find_and_open(struct st_table *table, const void *key, u64 instance, u64 cgroup);
void st_row_split(struct st_table *table);

/* Ahead of an update. @ref refers to no row afterwards if the event is to be split. */
static __always_inline void st_table_find(struct st_table *table, const void *key, u64 instance,
					  u64 cgroup, struct st_row_ref *ref)
{
	struct st_cpu_table *local = __this_cpu_read(*table->cpus);
	struct st_row *row;

	st_assert_in_handler();
	if (likely(st_row_search(table, local, key, instance, cgroup, &row)))
		*ref = (struct st_row_ref){ row, local->epoch };
	else
		st_table_place(table, key, instance, cgroup, ref);
}

/* Whether @ref was found on @cpu, and its row is still there. */
static inline bool st_row_is_current(const struct st_table *table, unsigned int cpu,
				     const struct st_row_ref *ref)
{
	return ref->epoch == (*per_cpu_ptr(table->cpus, cpu))->epoch;
}

/* Likewise, for this CPU. */
static __always_inline bool st_row_is_local(const struct st_table *table,
					    const struct st_row_ref *ref)
{
	return ref->epoch == __this_cpu_read(*table->cpus)->epoch;
}

/* These two start and end an update of a row that is known to be current. */
static inline void *st_row_open(void *record)
{
	struct st_row *row = record;

	WRITE_ONCE(row->sequence, row->sequence + 1);
	/* Pairs with smp_rmb() in copy_row(): whoever sees a new value sees the odd sequence. */
	smp_wmb();
	return row;
}

static inline void st_row_close(void *record)
{
	struct st_row *row = record;

	/* Pairs with the acquire in copy_row(): the even sequence comes after the new values. */
	smp_store_release(&row->sequence, (row->sequence + 1) ?: 2);
}

/* And these two, of any row. Finding one never fails. @ref may be NULL, or out of date. */
static __always_inline void *st_row_begin(struct st_table *table, const void *key, u64 instance,
					  u64 cgroup, const struct st_row_ref *ref)
{
	return ref && likely(st_row_is_local(table, ref)) ?
		       st_row_open(ref->row) :
		       st_row_find_and_open(table, key, instance, cgroup);
}

static __always_inline void st_row_end(struct st_table *table, void *record)
{
	st_row_close(record);
	if (unlikely(record == __this_cpu_read(*table->cpus)->split))
		st_row_split(table);
}

/* Frees one of this CPU's rows that has a cgroup, and splits what it held, as that of @cgroup. */
void st_row_move(struct st_table *table, struct st_row *row, u64 cgroup);

#endif
