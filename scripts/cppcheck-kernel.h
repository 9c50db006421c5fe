/* SPDX-License-Identifier: GPL-2.0 */
/* Enough of the kernel's headers for cppcheck to parse the module. */
#define LINUX_VERSION_CODE 612
#define KERNEL_VERSION(major, minor, patch) ((major)*100 + (minor))

#define CONFIG_CGROUPS
#define CONFIG_DEBUG_FS
#define CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS
#define CONFIG_DYNAMIC_FTRACE
#define CONFIG_KRETPROBES
#define CONFIG_KRETPROBE_ON_RETHOOK
#define CONFIG_NET
#define CONFIG_RELAY
#define CONFIG_SMP
#define CONFIG_UNWINDER_ORC
#define CONFIG_UPROBES
#define CONFIG_X86_64

#define ST_HAS_STUBS 1
#define ST_HAVE_CONTENTION_TRACEPOINTS 1
#define ST_HAVE_SWITCH_STATE 1

#define ____cacheline_aligned
#define __aligned(size)
#define __exit
#define __force
#define __init
#define __initdata
#define __percpu
#define __printf(format, first)
#define __read_mostly
#define __ro_after_init
#define __user

#define ANY_LOOP(item) for (item = first(); item; item = next_item())
#define for_each_online_node(node) ANY_LOOP(node)
#define for_each_possible_cpu(cpu) ANY_LOOP(cpu)
#define for_each_process(process) ANY_LOOP(process)
#define for_each_process_thread(process, thread) ANY_LOOP(thread)
#define for_each_set_bit(bit, ...) ANY_LOOP(bit)
#define for_each_thread(process, thread) ANY_LOOP(thread)
#define hash_for_each_possible(table, item, ...) ANY_LOOP(item)
#define hlist_for_each_entry_rcu_notrace(item, ...) ANY_LOOP(item)
#define hlist_for_each_entry_safe(item, after, ...) \
	for (item = after = first(); item; item = after = next_item())
#define list_for_each_entry(item, ...) ANY_LOOP(item)
#define list_for_each_entry_safe hlist_for_each_entry_safe
#define nla_for_each_attr(item, ...) ANY_LOOP(item)
#define nlmsg_for_each_attr(item, ...) ANY_LOOP(item)
#define xa_for_each(array, index, item) xa_for_each_start(array, index, item, 0)
#define xa_for_each_start(array, index, item, start) \
	for (index = start, item = first(); item; index++, item = next_item())
