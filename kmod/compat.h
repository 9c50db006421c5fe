/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel must have, and all that differs between its versions. */
#ifndef ST_COMPAT_H
#define ST_COMPAT_H

#include <linux/ftrace.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0) || LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
#error "samptrace needs a Linux from 6.1 to 6.12"
#endif
/* These have lock functions that are not hooked, so the counts would be too low. */
#if defined(CONFIG_PREEMPT_RT) || defined(CONFIG_DEBUG_LOCK_ALLOC)
#error "samptrace needs a kernel without CONFIG_PREEMPT_RT and CONFIG_DEBUG_LOCK_ALLOC"
#endif
#ifndef CONFIG_X86_64
#error "samptrace needs CONFIG_X86_64"
#endif
#ifndef CONFIG_SMP
#error "samptrace needs CONFIG_SMP"
#endif
#ifndef CONFIG_UNWINDER_ORC
#error "samptrace needs CONFIG_UNWINDER_ORC"
#endif
#ifndef CONFIG_KRETPROBE_ON_RETHOOK
#error "samptrace needs CONFIG_KPROBES and CONFIG_KRETPROBES"
#endif
#ifndef CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS
#error "samptrace needs CONFIG_FUNCTION_TRACER and CONFIG_DYNAMIC_FTRACE"
#endif
#ifndef CONFIG_UPROBES
#error "samptrace needs CONFIG_UPROBES"
#endif
#ifndef CONFIG_RELAY
#error "samptrace needs CONFIG_RELAY"
#endif
#ifndef CONFIG_DEBUG_FS
#error "samptrace needs CONFIG_DEBUG_FS"
#endif
#ifndef CONFIG_CGROUPS
#error "samptrace needs CONFIG_CGROUPS"
#endif
#ifndef CONFIG_NET
#error "samptrace needs CONFIG_NET"
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 4, 0)
#define st_register_direct register_ftrace_direct_multi
#define st_unregister_direct unregister_ftrace_direct_multi
#else
#define st_register_direct register_ftrace_direct
#define st_unregister_direct(ops, stub) unregister_ftrace_direct(ops, stub, false)
#endif

/* A registration gives a handle, which may be NULL, or an error pointer. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
#define ST_UPROBE_FILTER(name, consumer, mm) \
	name(struct uprobe_consumer *consumer, enum uprobe_filter_ctx context, struct mm_struct *mm)
#define st_uprobe_register(inode, offset, consumer) \
	ERR_PTR(uprobe_register(inode, offset, consumer))
#define st_uprobe_unregister(handle, inode, offset, consumer) \
	uprobe_unregister(inode, offset, consumer)
#define st_uprobes_synchronize() ((void)0)
#else
#define ST_UPROBE_FILTER(name, consumer, mm) \
	name(struct uprobe_consumer *consumer, struct mm_struct *mm)
#define st_uprobe_register(inode, offset, consumer) uprobe_register(inode, offset, 0, consumer)
#define st_uprobe_unregister(handle, inode, offset, consumer) \
	((void)(inode), uprobe_unregister_nosync(handle, consumer))
#define st_uprobes_synchronize uprobe_unregister_sync
#endif

/* task_struct.curr_ret_stack with nothing on the graph tracer's stack. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 11, 0)
#define ST_GRAPH_STACK_EMPTY (-1)
#else
#define ST_GRAPH_STACK_EMPTY 0
#endif

#endif
