// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include "arch.h"
#include "base/context.h"
#include "probes/lock/class.h"
#include "probes/shared/slab.h"

/* The static part of each CPU's area, where the per-CPU variables of the core and modules are. */
static struct {
	unsigned long *starts; /* ascending */
	unsigned int count;
	unsigned long base, size; /* before a CPU's offset is added */
	unsigned long first, span;
} areas __ro_after_init;

static bool classify_percpu(struct samptrace_lock_key *key, unsigned long address)
{
	const unsigned long *start = areas.starts;

	if (address - areas.first >= areas.span)
		return false;
	for (unsigned int count = areas.count; count > 1; count -= count / 2) {
		if (start[count / 2] <= address)
			start += count / 2;
	}
	if (address - *start >= areas.size)
		return false;
	key->home = SAMPTRACE_HOME_PERCPU;
	key->id = areas.base + (address - *start);
	return true;
}

static void classify_node(struct samptrace_lock_key *key, unsigned long address)
{
	int node;

	for_each_online_node(node) {
		unsigned long offset = address - (unsigned long)NODE_DATA(node);

		if (offset < sizeof(pg_data_t)) {
			key->home = SAMPTRACE_HOME_NODE;
			key->offset = offset;
			return;
		}
	}
}

void st_lock_classify_outside_slabs(struct samptrace_lock_key *key, unsigned long address)
{
	st_lock_key_unknown(key);
	if (classify_percpu(key, address))
		return;
	if (st_arch_page_of(address)) {
		classify_node(key, address);
	} else if (st_arch_is_struct_page(address)) {
		key->home = SAMPTRACE_HOME_PAGE;
		key->offset = (address - (unsigned long)pfn_to_page(0)) % sizeof(struct page);
	}
}

static int __init compare_addresses(const void *a, const void *b)
{
	unsigned long x = *(const unsigned long *)a, y = *(const unsigned long *)b;

	return (x > y) - (x < y);
}

int __init st_lock_class_init(void)
{
	unsigned int cpu;
	int error;

	areas.starts = kcalloc(num_possible_cpus(), sizeof(*areas.starts), GFP_KERNEL);
	if (!areas.starts)
		return -ENOMEM;
	areas.base = (__force unsigned long)&ST_EARLY_PERCPU_VARIABLE;
	for_each_possible_cpu(cpu)
		areas.starts[areas.count++] = areas.base + per_cpu_offset(cpu);
	sort(areas.starts, areas.count, sizeof(*areas.starts), compare_addresses, NULL);

	/* Modules share a reserve after the core's variables, and ours are somewhere in it. */
	areas.size = (__force unsigned long)&st_in_handler + PERCPU_MODULE_RESERVE - areas.base;
	areas.first = areas.starts[0];
	areas.span = areas.starts[areas.count - 1] + areas.size - areas.first;

	error = st_slab_init();
	if (error)
		kfree(areas.starts);
	return error;
}

void st_lock_class_exit(void)
{
	st_slab_exit();
	kfree(areas.starts);
}
