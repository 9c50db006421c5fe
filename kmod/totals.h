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

#include <linux/list.h>
#include <linux/percpu.h>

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

#define ST_OVERFLOW_ROWS 16

#define ST_ASSERT_ROW(type, instance_field)                                  \
	static_assert(offsetof(type, key) == offsetof(struct st_row, key) && \
		      offsetof(type, instance_field) == offsetof(struct st_row, instance))

/* A row found ahead of time. Zeroed, it refers to none. */
struct st_row_ref {
	void *row;
	u64 epoch;
};

int st_totals_init(void);
void st_totals_exit(void);

/* Allocates @table the first time. It then stays until the module goes. */
int st_table_open(struct st_table *table);

/* For handlers. Finding a row never fails. */
void st_table_find(struct st_table *table, const void *key, u64 instance, struct st_row_ref *ref);

/* Starts an update. It looks the row up again if @ref is from another CPU or before a reset. */
void *st_row_begin(struct st_table *table, const void *key, u64 instance, struct st_row_ref *ref);

/* Likewise, for a row that this handler has just found. */
static inline void *st_row_open(void *record)
{
	struct st_row *row = record;

	WRITE_ONCE(row->sequence, row->sequence + 1);
	smp_wmb();
	return row;
}

static inline void st_row_end(void *record)
{
	struct st_row *row = record;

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
