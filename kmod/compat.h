/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel must have, and all that differs between its versions. */
#ifndef ST_COMPAT_H
#define ST_COMPAT_H

#include <linux/ftrace.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "samptrace needs Linux 6.1 or later"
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

/* task_struct.curr_ret_stack with nothing on the graph tracer's stack. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 11, 0)
#define ST_GRAPH_STACK_EMPTY (-1)
#else
#define ST_GRAPH_STACK_EMPTY 0
#endif

#endif
