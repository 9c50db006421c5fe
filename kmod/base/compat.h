/* SPDX-License-Identifier: GPL-2.0 */
/* Covers the differences between kernels that features.in finds. */
#ifndef ST_COMPAT_H
#define ST_COMPAT_H

#include <linux/ftrace.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <linux/version.h>
#ifdef CONFIG_X86_USER_SHADOW_STACK
#include <asm/prctl.h>
#endif
#include <st_features.h>

#if ST_HAVE_FTRACE_PT_REGS
#define st_ftrace_regs pt_regs
#else
#define st_ftrace_regs ftrace_regs
#endif

#if ST_HAVE_FTRACE_FREE_FILTER
#define st_ftrace_free_filter ftrace_free_filter
#else
/* Ftrace allocates nothing for an empty filter. */
#define st_ftrace_free_filter(ops) ftrace_set_filter(ops, NULL, 0, true)
#endif

#if !ST_HAVE_FTRACE_FILTER_IPS
/* For one site alone. */
#define ftrace_set_filter_ips(ops, sites, count, remove, reset) \
	ftrace_set_filter_ip(ops, *(sites), remove, reset)
#endif

/* A direct call is registered for all the sites in an ops' filter, or else for one @site. */
#define ST_HAVE_DIRECT_BATCHES (ST_HAVE_DIRECT_BY_OPS || ST_HAVE_DIRECT_MULTI)
#if ST_HAVE_DIRECT_BY_OPS
#define st_register_direct(ops, site, stub) register_ftrace_direct(ops, stub)
#define st_unregister_direct(ops, site, stub) unregister_ftrace_direct(ops, stub, false)
#elif ST_HAVE_DIRECT_MULTI
#define st_register_direct(ops, site, stub) register_ftrace_direct_multi(ops, stub)
#define st_unregister_direct(ops, site, stub) unregister_ftrace_direct_multi(ops, stub)
#else
#define st_register_direct(ops, site, stub) register_ftrace_direct(site, stub)
#define st_unregister_direct(ops, site, stub) unregister_ftrace_direct(site, stub)
#endif

#if ST_HAVE_OPS_FUNC_IP
#define ST_OPS_FUNC(name, command) \
	name(struct ftrace_ops *ops, unsigned long site, enum ftrace_ops_cmd command)
#elif ST_HAVE_OPS_FUNC
#define ST_OPS_FUNC(name, command) name(struct ftrace_ops *ops, enum ftrace_ops_cmd command)
#endif

/* task_struct.curr_ret_stack with nothing on the graph tracer's stack. */
#define ST_GRAPH_STACK_EMPTY (ST_HAVE_GRAPH_STACK_OF_WORDS ? 0 : -1)

/* The graph tracer and kretprobes replace return addresses with their own. */
static __always_inline bool st_returns_may_be_diverted(void)
{
#ifdef CONFIG_FUNCTION_GRAPH_TRACER
	if (current->ret_stack && current->curr_ret_stack > ST_GRAPH_STACK_EMPTY)
		return true;
#endif
#ifdef CONFIG_KRETPROBE_ON_RETHOOK
	return current->rethooks.first;
#elif defined(CONFIG_KRETPROBES) && ST_HAVE_KRETPROBE_UNWINDING
	return current->kretprobe_instances.first;
#else
	return false;
#endif
}

#if !ST_HAVE_GET_KRETPROBE
#define get_kretprobe(instance) READ_ONCE((instance)->rp)
#endif

/* A registration gives a handle, which may be NULL, or an error pointer. */
#if ST_HAVE_UPROBE_HANDLE
#define st_uprobe_register(inode, offset, consumer) uprobe_register(inode, offset, 0, consumer)
#define st_uprobe_unregister(handle, inode, offset, consumer) \
	((void)(inode), uprobe_unregister_nosync(handle, consumer))
#define st_uprobes_synchronize uprobe_unregister_sync
#else
#define st_uprobe_register(inode, offset, consumer) \
	ERR_PTR(uprobe_register(inode, offset, consumer))
#define st_uprobe_unregister(handle, inode, offset, consumer) \
	uprobe_unregister(inode, offset, consumer)
#define st_uprobes_synchronize() ((void)0)
#endif

#if ST_HAVE_UPROBE_FILTER_CONTEXT
#define ST_UPROBE_FILTER(name, consumer, mm) \
	name(struct uprobe_consumer *consumer, enum uprobe_filter_ctx context, struct mm_struct *mm)
#else
#define ST_UPROBE_FILTER(name, consumer, mm) \
	name(struct uprobe_consumer *consumer, struct mm_struct *mm)
#endif

#if ST_HAVE_UPROBE_DATA
#define ST_UPROBE_HANDLER(name, consumer, regs) \
	name(struct uprobe_consumer *consumer, struct pt_regs *regs, __u64 *data)
#define ST_URETPROBE_HANDLER(name, consumer, regs)                                           \
	name(struct uprobe_consumer *consumer, unsigned long function, struct pt_regs *regs, \
	     __u64 *data)
#else
#define ST_UPROBE_HANDLER(name, consumer, regs) \
	name(struct uprobe_consumer *consumer, struct pt_regs *regs)
#define ST_URETPROBE_HANDLER(name, consumer, regs) \
	name(struct uprobe_consumer *consumer, unsigned long function, struct pt_regs *regs)
#endif

/*
 * What a uprobe's handler returns to do without its return probe for this call. Since uprobes have
 * had handles, the filter has the last word on a removal. Before that, every call has one.
 */
#if ST_HAVE_UPROBE_DATA
#define ST_UPROBE_SKIP_RETURN UPROBE_HANDLER_IGNORE
#elif ST_HAVE_UPROBE_HANDLE
#define ST_UPROBE_SKIP_RETURN UPROBE_HANDLER_REMOVE
#else
#define ST_UPROBE_SKIP_RETURN 0
#endif

#define ST_KERNEL_IS(from, before) \
	(LINUX_VERSION_CODE >= KERNEL_VERSION from && LINUX_VERSION_CODE < KERNEL_VERSION before)

/* On x86, some kernels' return probes crash a task with a shadow stack, and some one under seccomp. */
static inline bool st_return_probe_would_crash(void)
{
#ifdef CONFIG_X86_USER_SHADOW_STACK
	if (ST_KERNEL_IS((6, 6, 0), (6, 11, 0)) && (current->thread.features & ARCH_SHSTK_SHSTK))
		return true;
#endif
	return IS_ENABLED(CONFIG_X86_64) && seccomp_mode(&current->seccomp) &&
	       (ST_KERNEL_IS((6, 11, 0), (6, 12, 14)) || ST_KERNEL_IS((6, 13, 0), (6, 13, 3)));
}

#if ST_HAVE_MMPUT_ASYNC
#define st_mmput_later mmput_async
#else
#define st_mmput_later mmput
#endif

#if ST_HAVE_TASK_STATE_RENAMED
#define st_run_state(task) READ_ONCE((task)->__state)
#else
#define st_run_state(task) READ_ONCE((task)->state)
#endif

/* The last arguments of the sched_switch tracepoint. */
#if ST_HAVE_SWITCH_STATE
#define ST_SWITCH_TASKS(prev) \
	struct task_struct *prev, struct task_struct *next, unsigned int prev##_state
#else
#define ST_SWITCH_TASKS(prev) struct task_struct *prev, struct task_struct *next
#endif

/* The arguments of the sched_process_exit tracepoint. */
#if ST_HAVE_EXIT_GROUP_DEAD
#define ST_PROCESS_EXIT(task) struct task_struct *task, bool group_dead
#else
#define ST_PROCESS_EXIT(task) struct task_struct *task
#endif

#if ST_HAVE_CLONE_FLAGS_U64
#define st_clone_flags_t u64
#else
#define st_clone_flags_t unsigned long
#endif

/* Entry points that take a mutex under lockdep. */
#define ST_LOCKDEP_MUTEX_KILLABLE \
	(ST_HAVE_MUTEX_KILLABLE_NEST_LOCK ? "_mutex_lock_killable" : "mutex_lock_killable_nested")
#define ST_LOCKDEP_MUTEX_TRYLOCK \
	(ST_HAVE_MUTEX_TRYLOCK_NEST_LOCK ? "_mutex_trylock_nest_lock" : "mutex_trylock")

#if !ST_HAVE_RT_MUTEX_BASE
#define rt_mutex_base rt_mutex
#endif

/* The first page of the slab that holds @page, or NULL. */
static __always_inline struct page *st_slab_of(struct page *page)
{
#if ST_HAVE_FOLIO_SLAB
	struct folio *folio = page_folio(page);

	return likely(folio_test_slab(folio)) ? &folio->page : NULL;
#else
	return likely(PageSlab(page)) ? compound_head(page) : NULL;
#endif
}

#if ST_HAVE_FOLIO_SLAB
#define st_is_swap_backed(page) folio_test_swapbacked(page_folio(page))
#else
#define st_is_swap_backed(page) PageSwapBacked(page)
#endif

/* Whether try_to_unmap_one() has these @flags for a page that will be back at once. */
#if ST_HAVE_UNMAP_TO_MIGRATE
#define st_unmaps_to_migrate(flags) ((flags) & (TTU_MIGRATION | TTU_SPLIT_FREEZE))
#else
#define st_unmaps_to_migrate(flags) false
#endif

/* In pages. A per-CPU counter takes a lock for this. */
#if ST_HAVE_RSS_PERCPU
#define st_mm_counter(mm, member) percpu_counter_sum_positive(&(mm)->rss_stat[member])
#else
#define st_mm_counter(mm, member) get_mm_counter(mm, member)
#endif

#if ST_HAVE_INODE_GET_CTIME
#define st_inode_ctime inode_get_ctime
#else
#define st_inode_ctime(inode) ((inode)->i_ctime)
#endif

#if ST_HAVE_DEFAULT_WQ
#define st_unbound_wq system_dfl_wq
#else
#define st_unbound_wq system_unbound_wq
#endif

#endif
