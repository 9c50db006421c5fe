// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/tracepoint.h>

#include "caller.h"
#include "compat.h"
#include "ftrace.h"
#include "guard.h"
#include "inflight.h"
#include "netlink.h"
#include "probe.h"
#include "probes/lock_class.h"
#include "probes/rt.h"
#include "probes/wait_slots.h"
#include "samptrace_version.h"
#include "session.h"

static int on_module(struct notifier_block *block, unsigned long state, void *module)
{
	if (state == MODULE_STATE_GOING || state == MODULE_STATE_LIVE) {
		mutex_lock(&st_session_lock);
		st_session_module_going(module, state == MODULE_STATE_LIVE);
		mutex_unlock(&st_session_lock);
	}
	return NOTIFY_OK;
}

/* Ahead of kprobes' own, which would kill a fallback probe under us. */
static struct notifier_block module_notifier = { .notifier_call = on_module, .priority = 1 };

static int __init samptrace_init(void)
{
	int error;

	st_sampler_init();
	error = st_caller_init() ?: st_rt_init() ?: st_probes_init() ?: st_lock_class_init();
	if (error)
		return error;
	error = st_wait_slots_init();
	if (error)
		goto exit_lock_class;
	error = st_totals_init();
	if (error)
		goto exit_wait_slots;
	error = st_stream_init();
	if (error)
		goto exit_totals;
	error = register_module_notifier(&module_notifier);
	if (error)
		goto exit_stream;
	error = st_netlink_init();
	if (error)
		goto exit_notifier;
	return 0;

exit_notifier:
	unregister_module_notifier(&module_notifier);
exit_stream:
	st_stream_exit();
exit_totals:
	st_totals_exit();
exit_wait_slots:
	st_wait_slots_exit();
exit_lock_class:
	st_lock_class_exit();
	return error;
}

static void __exit samptrace_exit(void)
{
	st_netlink_exit();
	mutex_lock(&st_session_lock);
	st_session_close();
	mutex_unlock(&st_session_lock);
	st_guard_exit();

	unregister_module_notifier(&module_notifier);
	while (st_ftrace_is_stuck())
		schedule_timeout_idle(MAX_SCHEDULE_TIMEOUT);
	tracepoint_synchronize_unregister();
	st_inflight_drain();

	st_stream_exit();
	st_totals_exit();
	st_wait_slots_exit();
	st_lock_class_exit();
}

module_init(samptrace_init);
module_exit(samptrace_exit);

MODULE_DESCRIPTION("Sampling tracer for kernel locks and memory mappings");
MODULE_VERSION(SAMPTRACE_VERSION);
MODULE_LICENSE("GPL");
