// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#include "base/ask.h"
#include "base/context.h"
#include "base/symbols.h"
#include "core/totals.h"

/* Guards the list, and keeps resets and moves from readers. Taken before the hotplug lock. */
static DEFINE_MUTEX(totals_lock);
static LIST_HEAD(tables);
static u64 version = 1; /* changes when rows go */
static int hotplug_state;

#define READERS_PATIENCE (2 * HZ)
#define MOVED_AT_ONCE 16

static atomic_t readers;
static unsigned long readers_deadline; /* 0 unless a move has been put off */

static void empty(struct st_cpu_table *local)
{
	local->epoch += nr_cpu_ids;
	local->used = local->first_free = 0;
	local->instances = local->classes = local->in_cgroups = local->cgroups_alone = 0;
	memset(local->index, 0, sizeof(local->index));
}

/* Runs before the CPU does. A CPU that goes offline keeps its rows. */
static int prepare_cpu(unsigned int cpu, struct hlist_node *node)
{
	struct st_table *table = container_of(node, struct st_table, hotplug);
	unsigned int rows = st_table_rows(table);
	struct st_cpu_table *local;

	if (*per_cpu_ptr(table->cpus, cpu))
		return 0;
	local = vzalloc_node(sizeof(*local) + rows * table->row_size, cpu_to_node(cpu));
	if (!local)
		return -ENOMEM;
	local->epoch = nr_cpu_ids + cpu;
	local->split = st_row_at(table, local, rows - 1);
	/* Pairs with table_of(): a reader that finds the table sees it empty. */
	smp_store_release(per_cpu_ptr(table->cpus, cpu), local);
	return 0;
}

static void free_table(struct st_table *table)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		vfree(*per_cpu_ptr(table->cpus, cpu));
	free_percpu(table->cpus);
	table->cpus = NULL;
}

static int allocate_table(struct st_table *table)
{
	int error;

	lockdep_assert_held(&totals_lock);
	if (WARN_ON(st_table_rows(table) > 1 << (ST_INDEX_BITS - 1)))
		return -EINVAL;
	table->cpus = alloc_percpu(struct st_cpu_table *);
	if (!table->cpus)
		return -ENOMEM;
	error = cpuhp_state_add_instance(hotplug_state, &table->hotplug);
	if (error)
		free_table(table);
	else
		list_add_tail(&table->in_use, &tables);
	return error;
}

int st_table_open(struct st_table *table)
{
	int error;

	mutex_lock(&totals_lock);
	error = table->cpus ? 0 : allocate_table(table);
	mutex_unlock(&totals_lock);
	return error;
}

/* NULL for a CPU that has never been online. */
static struct st_cpu_table *table_of(const struct st_table *table, unsigned int cpu)
{
	/* Pairs with prepare_cpu(). */
	return cpu_possible(cpu) ? smp_load_acquire(per_cpu_ptr(table->cpus, cpu)) : NULL;
}

static unsigned int rows_in(const struct st_cpu_table *local)
{
	/* Pairs with find_or_add(). */
	return local ? smp_load_acquire(&local->used) : 0;
}

static void empty_tables(unsigned int cpu, void *unused)
{
	struct st_table *table;

	list_for_each_entry(table, &tables, in_use) {
		if (table_of(table, cpu))
			empty(table_of(table, cpu));
	}
}

void st_totals_reset(void)
{
	mutex_lock(&totals_lock);
	version++;
	st_for_each_cpu_between_handlers(empty_tables, NULL);
	st_symbols_reset();
	mutex_unlock(&totals_lock);
}

/* Returns false for a row that nothing was ever added to, or that is not wanted. */
static bool copy_row(const struct st_table *table, unsigned int cpu, const struct st_row *row,
		     bool by_cgroup, struct samptrace_header *to)
{
	u32 sequence;
	u64 cgroup;

	for (;; cpu_relax()) {
		sequence = smp_load_acquire(&row->sequence); /* pairs with st_row_end() */
		memcpy((void *)to, row, table->row_size);
		/* Pairs with st_row_open(): an update that began during the copy is noticed. */
		smp_rmb();
		if (!(sequence & 1) && sequence == READ_ONCE(row->sequence))
			break;
	}
	cgroup = ((struct st_row *)to)->cgroup;
	*to = (struct samptrace_header){
		.size = table->row_size,
		.fixed_size = table->row_size,
		.type = table->type,
		.cpu = cpu,
		.flags = cgroup & ST_CGROUP_ALONE ? SAMPTRACE_RECORD_CGROUP_ONLY : 0,
		.cgroup = by_cgroup ? cgroup & ~ST_CGROUP_ALONE : 0,
	};
	return sequence && (by_cgroup || !to->flags);
}

/* Returns false when the buffer is full. */
static bool read_table(const struct st_table *table, struct st_totals_cursor *cursor,
		       bool by_cgroup, void **to, const void *end)
{
	lockdep_assert_held(&totals_lock);
	for (; cursor->cpu < nr_cpu_ids; cursor->cpu++, cursor->row = 0) {
		const struct st_cpu_table *local = table_of(table, cursor->cpu);

		for (; cursor->row < rows_in(local); cursor->row++) {
			if (end - *to < table->row_size)
				return false;
			if (copy_row(table, cursor->cpu, st_row_at(table, local, cursor->row),
				     by_cgroup, *to))
				*to += table->row_size;
		}
	}
	cursor->cpu = 0;
	return true;
}

ssize_t st_totals_read(struct st_totals_cursor *cursor, bool by_cgroup, void *buffer, size_t size)
{
	const struct st_table *table;
	unsigned int number = 0;
	void *to = buffer;

	mutex_lock(&totals_lock);
	if (cursor->version && cursor->version != version) {
		mutex_unlock(&totals_lock);
		return -EAGAIN;
	}
	cursor->version = version;
	list_for_each_entry(table, &tables, in_use) {
		if (number++ < cursor->table)
			continue;
		if (!read_table(table, cursor, by_cgroup, &to, buffer + size))
			break;
		cursor->table++;
	}
	mutex_unlock(&totals_lock);
	return to - buffer;
}

void st_totals_begin_reading(void)
{
	atomic_inc(&readers);
}

void st_totals_end_reading(void)
{
	if (atomic_dec_and_test(&readers))
		WRITE_ONCE(readers_deadline, 0);
}

unsigned int st_totals_crowding(void)
{
	const struct st_table *table;
	unsigned int cpu, crowding = 0;

	mutex_lock(&totals_lock);
	list_for_each_entry(table, &tables, in_use) {
		for_each_online_cpu(cpu) {
			const struct st_cpu_table *local = table_of(table, cpu);

			if (local &&
			    READ_ONCE(local->in_cgroups) > st_room_in_cgroups(table) * 3 / 4)
				crowding |= ST_CROWDED_IN_CGROUPS;
			if (local &&
			    READ_ONCE(local->cgroups_alone) > st_room_for_cgroups_alone(table) / 2)
				crowding |= ST_CROWDED_CGROUPS_ALONE;
		}
	}
	mutex_unlock(&totals_lock);
	return crowding;
}

void st_totals_visit_cgroups(unsigned int cpu, void (*visit)(u64 cgroup, void *data), void *data)
{
	const struct st_table *table;

	mutex_lock(&totals_lock);
	list_for_each_entry(table, &tables, in_use) {
		const struct st_cpu_table *local = table_of(table, cpu);
		u64 last = 0;

		for (unsigned int i = 0; i < rows_in(local); i++) {
			const struct st_row *row = st_row_at(table, local, i);
			/* A row that is being filled in shows no cgroup, or its new one. */
			u64 cgroup = data_race(row->cgroup);

			if (cgroup != last && (cgroup & ~ST_CGROUP_ALONE))
				visit(cgroup, data);
			last = cgroup;
		}
	}
	mutex_unlock(&totals_lock);
}

/* Readers would have to start again, so they get some time to finish. */
static bool may_move(void)
{
	unsigned long deadline = READ_ONCE(readers_deadline);

	if (!atomic_read(&readers))
		return true;
	if (!deadline)
		WRITE_ONCE(readers_deadline, (jiffies + READERS_PATIENCE) | 1);
	return deadline && time_after_eq(jiffies, deadline);
}

struct move {
	struct st_table *table;
	u64 (*destination)(u64 cgroup);
	unsigned int next; /* row */
};

static u64 destination_of(const struct move *move, const struct st_row *row)
{
	u64 cgroup = data_race(row->cgroup);

	return cgroup & ~ST_CGROUP_ALONE ? move->destination(cgroup) : 0;
}

/* In an interrupt, since a worker on this CPU could be starved while it holds the lock. */
static void move_some(void *data)
{
	struct move *move = data;
	struct st_cpu_table *local = __this_cpu_read(*move->table->cpus);
	unsigned int end = move->next + MOVED_AT_ONCE;
	unsigned long flags;

	if (st_handler_begin(&flags)) {
		for (unsigned int i = move->next; i < min(end, local->used); i++) {
			struct st_row *row = st_row_at(move->table, local, i);
			u64 cgroup = destination_of(move, row);

			if (cgroup)
				st_row_move(move->table, row, cgroup);
		}
		st_handler_end(flags);
	}
	move->next = end;
}

/* Returns whether @cpu has any to move. It is interrupted only for those, and only if @for_real. */
static bool move_on(unsigned int cpu, struct move *move, bool for_real)
{
	const struct st_cpu_table *local = table_of(move->table, cpu);
	bool any = false;

	for (move->next = 0; move->next < rows_in(local);) {
		if (!destination_of(move, st_row_at(move->table, local, move->next))) {
			move->next++;
			continue;
		}
		any = true;
		if (!for_real || !st_ask_cpu(cpu, move_some, move))
			break;
		cond_resched();
	}
	return any;
}

static bool move_all(struct move *move, bool for_real)
{
	unsigned int cpu;
	bool any = false;

	list_for_each_entry(move->table, &tables, in_use) {
		for_each_online_cpu(cpu) {
			any |= move_on(cpu, move, for_real);
			cond_resched();
		}
	}
	return any;
}

bool st_totals_move_cgroups(u64 (*destination)(u64 cgroup))
{
	struct move move = { .destination = destination };
	bool any;

	mutex_lock(&totals_lock);
	any = move_all(&move, false);
	if (any && may_move()) {
		version++;
		move_all(&move, true);
		WRITE_ONCE(readers_deadline, 0);
	}
	mutex_unlock(&totals_lock);
	return any;
}

/*
 * The next module may be loaded at the same addresses. A key is rewritten under
 * its CPU's feet, which at worst makes one lookup miss and add a second row.
 */
static int on_module(struct notifier_block *block, unsigned long state, void *module)
{
	struct st_table *table;
	unsigned int cpu, i;

	if (state != MODULE_STATE_LIVE && state != MODULE_STATE_GOING)
		return NOTIFY_DONE;
	mutex_lock(&totals_lock);
	list_for_each_entry(table, &tables, in_use) {
		for_each_possible_cpu(cpu) {
			const struct st_cpu_table *local = table_of(table, cpu);

			for (i = 0; table->forget && i < rows_in(local); i++)
				table->forget(st_row_at(table, local, i)->key, module,
					      state == MODULE_STATE_LIVE);
			cond_resched();
		}
	}
	mutex_unlock(&totals_lock);
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = on_module };

int __init st_totals_init(void)
{
	int error;

	hotplug_state = cpuhp_setup_state_multi(CPUHP_BP_PREPARE_DYN, "samptrace:prepare",
						prepare_cpu, NULL);
	if (hotplug_state < 0)
		return hotplug_state;
	error = register_module_notifier(&module_notifier);
	if (error)
		cpuhp_remove_multi_state(hotplug_state);
	return error;
}

void st_totals_exit(void)
{
	struct st_table *table;

	st_ask_exit();
	unregister_module_notifier(&module_notifier);
	list_for_each_entry(table, &tables, in_use) {
		cpuhp_state_remove_instance_nocalls(hotplug_state, &table->hotplug);
		free_table(table);
	}
	cpuhp_remove_multi_state(hotplug_state);
	st_symbols_reset();
}
