// SPDX-License-Identifier: GPL-2.0
#include "base/symbols.h"
#include "probes/lock/rows.h"

static_assert(SAMPTRACE_LOCK_TYPES <= ST_OVERFLOW_KEYS);

void st_lock_key_overflow(void *data)
{
	struct samptrace_lock_key *key = data;

	*key = (struct samptrace_lock_key){ .home = SAMPTRACE_HOME_OVERFLOW, .type = key->type };
}

void st_lock_key_forget(void *data, const struct module *module, bool only_init)
{
	struct samptrace_lock_key *key = data;

	st_symbol_retire(&key->caller, module, only_init);
	if (key->home == SAMPTRACE_HOME_STATIC) {
		st_symbol_retire(&key->id, module, only_init);
	} else if (key->home == SAMPTRACE_HOME_PERCPU && !only_init &&
		   key->id - (__force unsigned long)module->percpu < module->percpu_size) {
		WRITE_ONCE(key->home, SAMPTRACE_HOME_UNKNOWN);
		WRITE_ONCE(key->id, 0);
	}
}

static void merge(void *to, const void *from)
{
	const struct samptrace_lock_total *other = from;
	struct samptrace_lock_total *row = to;

	st_sum_merge(&row->uncontended, &other->uncontended);
	if (!(other->waits | other->aborted))
		return;
	row->wait_min =
		row->waits | row->aborted ? min(row->wait_min, other->wait_min) : other->wait_min;
	row->wait_max = max(row->wait_max, other->wait_max);
	row->waits += other->waits;
	row->aborted += other->aborted;
	row->wait_total += other->wait_total;
	row->sleeps += other->sleeps;
	row->sleep_total += other->sleep_total;
}

ST_DEFINE_LOCK_TABLE(st_lock_table, LOCK_TOTAL, samptrace_lock_total, merge);
