// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/tracepoint.h>

#include "attach/ftrace.h"
#include "attach/hook_set.h"
#include "attach/inflight.h"
#include "base/compat.h"
#include "control/guard.h"
#include "control/netlink.h"
#include "control/probes.h"
#include "control/session.h"
#include "control/unload.h"
#include "core/caller.h"
#include "core/cgroup_totals.h"
#include "probes/shared/target_events.h"
#include "samptrace_version.h"

static int on_module(struct notifier_block *block, unsigned long state, void *module)
{
	/* The gate on rmmod gives way to a livepatch too, so nothing else stops one meanwhile. */
	bool held = is_livepatch_module(module) && try_module_get(THIS_MODULE);

	mutex_lock(&st_control_lock);
	st_session_check_hooks();
	st_arch_forget_frames();
	if (state != MODULE_STATE_COMING)
		st_session_module_going(module, state == MODULE_STATE_LIVE);
	st_hooks_yield_to(module, state);
	st_unload_update();
	mutex_unlock(&st_control_lock);
	if (held)
		module_put(THIS_MODULE);
	return NOTIFY_OK;
}

/* Ahead of kprobes' own, which would kill a fallback probe under us. */
static struct notifier_block module_notifier = { .notifier_call = on_module, .priority = 1 };

static int __init samptrace_init(void)
{
	int error;

	st_arch_init();
	st_clock_check();
	st_sampler_init();
	st_target_events_init();
	st_cgroup_totals_init();
	st_session_init();
	error = st_caller_init() ?: st_unload_init() ?: st_probes_init();
	if (error)
		return error;
	error = st_totals_init();
	if (error)
		goto exit_probes;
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
	st_hooks_exit();
exit_stream:
	st_stream_exit();
exit_totals:
	st_totals_exit();
exit_probes:
	st_probes_exit();
	return error;
}

static void __exit samptrace_exit(void)
{
	st_netlink_exit();
	mutex_lock(&st_control_lock);
	st_session_close();
	mutex_unlock(&st_control_lock);
	unregister_module_notifier(&module_notifier);
	st_unload_exit();
	st_guard_exit();
	st_hooks_exit();

	while (st_ftrace_is_stuck())
		schedule_timeout_idle(MAX_SCHEDULE_TIMEOUT);
	tracepoint_synchronize_unregister();
	st_inflight_drain();

	st_stream_exit();
	st_cgroup_totals_exit();
	st_totals_exit();
	st_probes_exit();
	st_targets_exit();
}

module_init(samptrace_init);
module_exit(samptrace_exit);

MODULE_DESCRIPTION("Sampling tracer for kernel locks and memory mappings");
MODULE_VERSION(SAMPTRACE_VERSION);
MODULE_LICENSE("GPL");
