/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One acquisition or wait, and its row in the totals. Whatever runs once the
 * lock is taken lengthens the critical section, so the row is found beforehand.
 */
#ifndef ST_LOCK_ROWS_H
#define ST_LOCK_ROWS_H

#include "core/caller.h"
#include "core/cgroup_id.h"
#include "core/probe.h"
#include "probes/lock/class.h"

/* For any table that is keyed by struct samptrace_lock_key. */
void st_lock_key_overflow(void *key);
void st_lock_key_forget(void *key, const struct module *module, bool only_init);

#define ST_DEFINE_LOCK_TABLE(name, record, row, merge)                                       \
	ST_DEFINE_TABLE(name, record, row, address, st_lock_key_overflow, merge, 5000, 2000, \
			.instances_per_class = 16, .forget = st_lock_key_forget)

extern struct st_table st_lock_table;

struct st_lock_use {
	struct samptrace_lock_key key;
	unsigned long address;
	struct st_row_ref ref;
};

/* A static lock is its whole class. */
static inline u64 st_lock_instance(const struct st_lock_use *use)
{
	return use->key.home == SAMPTRACE_HOME_STATIC ? 0 : use->address;
}

/* For handlers. Finds the class and the row, from the address, the type and the caller. */
static __always_inline void st_lock_place(struct st_lock_use *use, unsigned int outputs)
{
	u64 instance = st_lock_classify(&use->key, use->address);

	if (!st_totals_in(outputs)) {
		use->ref.epoch = 0;
		return;
	}
	st_table_find(&st_lock_table, &use->key, instance, st_cgroup_of(current), &use->ref);
}

static __always_inline struct samptrace_lock_total *st_lock_row_begin(struct st_lock_use *use,
								      u64 cgroup)
{
	return st_row_begin(&st_lock_table, &use->key, st_lock_instance(use), cgroup, &use->ref);
}

#endif
