/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Bounded per-CPU tables of totals. Only a CPU's own handlers write its tables.
 *
 * A row covers a class (one kind of lock, one program name) or one instance of
 * it (an address, a pid). Instances have a quota of their own and fall back on
 * their class, so that a million of them cannot crowd out other classes. A class
 * that finds no room is counted in an overflow row.
 */
#ifndef ST_TOTALS_H
#define ST_TOTALS_H

#include <linux/hash.h>
#include <linux/list.h>
#include <linux/percpu.h>

#include "base/context.h"
#include "samptrace_record.h"

#define ST_KEY_WORDS 3

/* How every samptrace_*_total record starts, as the tables hold it. */
struct st_row {
	u32 sequence; /* odd during an update; 0 before the first */
	u32 instances; /* rows for instances of this class */
	u64 rest_of_header[2];
	u64 key[ST_KEY_WORDS];
	u64 instance; /* 0 for a class */
};

#define ST_INDEX_BITS 14

/* Rows are handed out in order, and found through an index that is at most half full. */
struct st_cpu_table {
	u64 epoch; /* differs between CPUs and between resets */
	unsigned int used, classes;
	u16 index[1 << ST_INDEX_BITS]; /* a row's number plus 1, or 0 */
	u64 rows[];
};

struct st_table {
	enum samptrace_record_type type;
	unsigned int row_size;
	unsigned int max_classes;
	unsigned int max_instances;
	unsigned int instances_per_class;
	/* Turns a key into one of at most ST_OVERFLOW_ROWS that stand for the overflow. */
	void (*make_overflow)(void *key);
	/* Optional: a module's code or data is going, and @key may point into it. */
	void (*forget)(void *key, const struct module *module, bool only_init);

	struct st_cpu_table *__percpu *cpus;
	struct hlist_node hotplug;
	struct list_head in_use;
};

#define ST_OVERFLOW_ROWS 32

/*
 * Defines a table whose rows are records of type SAMPTRACE_RECORD_@record, which is
 * struct @row. In that, the key and then @instance_field must follow the header.
 * Further arguments set the optional members.
 */
#define ST_DEFINE_TABLE(name, record, row, instance_field, overflow, classes, instances, ...)     \
	struct st_table name = { .type = SAMPTRACE_RECORD_##record,                               \
				 .row_size = sizeof(struct row),                                  \
				 .max_classes = classes,                                          \
				 .max_instances = instances,                                      \
				 .make_overflow = overflow,                                       \
				 __VA_ARGS__ };                                                   \
	static_assert(offsetof(struct row, key) == offsetof(struct st_row, key) &&                \
		      offsetof(struct row, instance_field) == offsetof(struct st_row, instance)); \
	static_assert(2 * ((classes) + (instances) + ST_OVERFLOW_ROWS) <= 1 << ST_INDEX_BITS)

/* A row found ahead of time. Zeroed, it refers to none. */
struct st_row_ref {
	void *row;
	u64 epoch;
};

int st_totals_init(void);
void st_totals_exit(void);

/* Allocates @table the first time. It then stays until the module goes. */
int st_table_open(struct st_table *table);

static __always_inline struct st_row *
st_row_at(const struct st_table *table, const struct st_cpu_table *local, unsigned int number)
{
	return (void *)local->rows + number * table->row_size;
}

/* Returns the row, or NULL with @slot set to where it would go in the index. */
static __always_inline struct st_row *st_row_lookup(const struct st_table *table,
						    struct st_cpu_table *local, const u64 *key,
						    u64 instance, u16 **slot)
{
	u64 mixed = (key[0] * GOLDEN_RATIO_64 + key[1]) * GOLDEN_RATIO_64 + key[2] + instance;
	unsigned long i = mixed * GOLDEN_RATIO_64 >> (64 - ST_INDEX_BITS);

	for (; likely(local->index[i]); i = (i + 1) % ARRAY_SIZE(local->index)) {
		struct st_row *row = st_row_at(table, local, local->index[i] - 1);

		if (likely(row->key[0] == key[0] && row->key[1] == key[1] &&
			   row->key[2] == key[2] && row->instance == instance))
			return row;
	}
	*slot = &local->index[i];
	return NULL;
}

/* The slow paths of what follows. */
void *st_table_place(struct st_table *table, const void *key, u64 instance);
void st_table_find_again(struct st_table *table, const void *key, u64 instance,
			 struct st_row_ref *ref);

/* For handlers. Finding a row never fails. */
static __always_inline void st_table_find(struct st_table *table, const void *key, u64 instance,
					  struct st_row_ref *ref)
{
	struct st_cpu_table *local = __this_cpu_read(*table->cpus);
	u16 *slot;

	st_assert_in_handler();
	ref->epoch = local->epoch;
	ref->row = st_row_lookup(table, local, key, instance, &slot) ?:
			   st_table_place(table, key, instance);
}

/* Whether @ref was found on @cpu, and since the last reset. */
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

/* Starts an update of a row that is known to be current. */
static inline void *st_row_open(void *record)
{
	struct st_row *row = record;

	WRITE_ONCE(row->sequence, row->sequence + 1);
	/* Pairs with smp_rmb() in copy_row(): whoever sees a new value sees the odd sequence. */
	smp_wmb();
	return row;
}

/* Likewise. It looks the row up again if @ref is from another CPU or before a reset. */
static __always_inline void *st_row_begin(struct st_table *table, const void *key, u64 instance,
					  struct st_row_ref *ref)
{
	if (unlikely(!st_row_is_local(table, ref)))
		st_table_find_again(table, key, instance, ref);
	return st_row_open(ref->row);
}

static inline void st_row_end(void *record)
{
	struct st_row *row = record;

	/* Pairs with the acquire in copy_row(): the even sequence comes after the new values. */
	smp_store_release(&row->sequence, (row->sequence + 1) ?: 2);
}

void st_totals_reset(void);

struct st_totals_cursor {
	u64 resets; /* 0 at the start */
	u32 table, cpu, row;
};

/* Returns the bytes of whole records copied, 0 at the end, or -EAGAIN after a reset. */
ssize_t st_totals_read(struct st_totals_cursor *cursor, void *buffer, size_t size);

#endif
