// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#include "base/context.h"
#include "base/symbols.h"
#include "core/totals.h"

/* Guards the list, and keeps resets from readers. Taken before the hotplug lock. */
static DEFINE_MUTEX(totals_lock);
static LIST_HEAD(tables);
static u64 resets = 1;
static int hotplug_state;

static struct st_row *find_or_add(const struct st_table *table, struct st_cpu_table *local,
				  const u64 *key, u64 instance, bool may_add)
{
	u16 *slot;
	struct st_row *row = st_row_lookup(table, local, key, instance, &slot);

	if (row || !may_add)
		return row;
	row = st_row_at(table, local, local->used);
	memset(row, 0, table->row_size);
	memcpy(row->key, key, sizeof(row->key));
	row->instance = instance;
	local->classes += !instance;
	*slot = local->used + 1;
	/* Pairs with rows_in(): a reader that counts the row sees its key. */
	smp_store_release(&local->used, local->used + 1);
	return row;
}

static struct st_row *place(const struct st_table *table, struct st_cpu_table *local,
			    const u64 *key, u64 instance)
{
	struct st_row *class =
		find_or_add(table, local, key, 0, local->classes < table->max_classes);
	u64 overflow[ST_KEY_WORDS];

	if (!class) {
		memcpy(overflow, key, sizeof(overflow));
		table->make_overflow(overflow);
		return find_or_add(table, local, overflow, 0, true);
	}
	if (!instance || class->instances >= table->instances_per_class ||
	    local->used - local->classes >= table->max_instances)
		return class;
	class->instances++;
	return find_or_add(table, local, key, instance, true);
}

void *st_table_place(struct st_table *table, const void *key, u64 instance)
{
	return place(table, __this_cpu_read(*table->cpus), key, instance);
}

void st_table_find_again(struct st_table *table, const void *key, u64 instance,
			 struct st_row_ref *ref)
{
	st_table_find(table, key, instance, ref);
}

static void empty(struct st_cpu_table *local, unsigned int cpu)
{
	local->epoch = resets * nr_cpu_ids + cpu;
	local->used = local->classes = 0;
	memset(local->index, 0, sizeof(local->index));
}

/* Runs before the CPU does. A CPU that goes offline keeps its rows. */
static int prepare_cpu(unsigned int cpu, struct hlist_node *node)
{
	struct st_table *table = container_of(node, struct st_table, hotplug);
	unsigned int rows = table->max_classes + table->max_instances + ST_OVERFLOW_ROWS;
	struct st_cpu_table *local;

	if (*per_cpu_ptr(table->cpus, cpu))
		return 0;
	local = vzalloc_node(sizeof(*local) + rows * table->row_size, cpu_to_node(cpu));
	if (!local)
		return -ENOMEM;
	empty(local, cpu);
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
			empty(table_of(table, cpu), cpu);
	}
}

void st_totals_reset(void)
{
	mutex_lock(&totals_lock);
	resets++;
	st_for_each_cpu_between_handlers(empty_tables, NULL);
	st_symbols_reset();
	mutex_unlock(&totals_lock);
}

/* Returns false for a row that nothing was ever added to. */
static bool copy_row(const struct st_table *table, unsigned int cpu, const struct st_row *row,
		     struct samptrace_header *to)
{
	u32 sequence;

	for (;; cpu_relax()) {
		sequence = smp_load_acquire(&row->sequence); /* pairs with st_row_end() */
		memcpy((void *)to, row, table->row_size);
		/* Pairs with st_row_open(): an update that began during the copy is noticed. */
		smp_rmb();
		if (!(sequence & 1) && sequence == READ_ONCE(row->sequence))
			break;
	}
	*to = (struct samptrace_header){
		.size = table->row_size,
		.fixed_size = table->row_size,
		.type = table->type,
		.cpu = cpu,
	};
	return sequence;
}

/* Returns false when the buffer is full. */
static bool read_table(const struct st_table *table, struct st_totals_cursor *cursor, void **to,
		       const void *end)
{
	lockdep_assert_held(&totals_lock);
	for (; cursor->cpu < nr_cpu_ids; cursor->cpu++, cursor->row = 0) {
		const struct st_cpu_table *local = table_of(table, cursor->cpu);

		for (; cursor->row < rows_in(local); cursor->row++) {
			if (end - *to < table->row_size)
				return false;
			if (copy_row(table, cursor->cpu, st_row_at(table, local, cursor->row), *to))
				*to += table->row_size;
		}
	}
	cursor->cpu = 0;
	return true;
}

ssize_t st_totals_read(struct st_totals_cursor *cursor, void *buffer, size_t size)
{
	const struct st_table *table;
	unsigned int number = 0;
	void *to = buffer;

	mutex_lock(&totals_lock);
	if (cursor->resets && cursor->resets != resets) {
		mutex_unlock(&totals_lock);
		return -EAGAIN;
	}
	cursor->resets = resets;
	list_for_each_entry(table, &tables, in_use) {
		if (number++ < cursor->table)
			continue;
		if (!read_table(table, cursor, &to, buffer + size))
			break;
		cursor->table++;
	}
	mutex_unlock(&totals_lock);
	return to - buffer;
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

	unregister_module_notifier(&module_notifier);
	list_for_each_entry(table, &tables, in_use) {
		cpuhp_state_remove_instance_nocalls(hotplug_state, &table->hotplug);
		free_table(table);
	}
	cpuhp_remove_multi_state(hotplug_state);
	st_symbols_reset();
}
