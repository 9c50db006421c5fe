// SPDX-License-Identifier: GPL-2.0
/*
 * The module must outlive every call that it has wrapped, but its exit can neither fail nor be
 * killed. So the waiting is done before that, by a gate on the system call: it stops the events,
 * gives the calls two seconds, and then either disarms or has rmmod refused.
 *
 * Where the gate cannot be had, the module is in use for as long as it would be needed.
 */
#include <linux/capability.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>
#include <asm/syscall.h>

#include "attach/direct.h"
#include "attach/hook_set.h"
#include "attach/inflight.h"
#include "base/compat.h"
#include "control/session.h"
#include "control/unload.h"

#define RECHECK_PERIOD (HZ / 4)

static struct st_hook hooks[] = {
	{ ST_SYSCALL("delete_module") },
#ifdef ST_COMPAT_SYSCALL
	{ ST_COMPAT_SYSCALL("delete_module") },
#endif
};

static struct st_hook_set gate = ST_HOOK_SET(hooks, .gate = ST_GATE_UNLOAD);
static bool holds_module, exiting;

static atomic_t tasks_in_gate, preparations;
static DECLARE_WAIT_QUEUE_HEAD(prepared);

static int users(void)
{
#ifdef CONFIG_MODULE_UNLOAD
	return module_refcount(THIS_MODULE);
#else
	return 1;
#endif
}

static void recheck(struct work_struct *work)
{
	mutex_lock(&st_control_lock);
	st_unload_update();
	mutex_unlock(&st_control_lock);
}

static DECLARE_DELAYED_WORK(rechecker, recheck);

static bool has_gate(void)
{
	const struct st_hook *hook;

	for_each_hook(hook, &gate) {
		if (hook->method != SAMPTRACE_METHOD_DIRECT)
			return false;
	}
	return true;
}

void st_unload_update(void)
{
	bool attached = st_session.holds_ftrace;
	bool needed = !exiting && st_hooks_may_be_direct() && IS_ENABLED(CONFIG_MODULE_UNLOAD) &&
		      (attached || !st_inflight_is_empty());

	lockdep_assert_held(&st_control_lock);
	if (needed)
		st_hooks_attach(&gate, NULL);
	else
		st_hooks_detach(&gate);
	if (needed && !has_gate()) {
		holds_module = holds_module || try_module_get(THIS_MODULE);
	} else if (holds_module) {
		holds_module = false;
		module_put(THIS_MODULE);
	}
	if (needed && !attached)
		queue_delayed_work(st_unbound_wq, &rechecker, RECHECK_PERIOD);
}

/* It waits without the control lock, since a task that wants that may be in a wrapped call. */
static void prepare(struct work_struct *work)
{
	bool drained;

	mutex_lock(&st_control_lock);
	st_session_check_hooks();
	st_session_pause(true);
	mutex_unlock(&st_control_lock);

	drained = st_inflight_wait();

	mutex_lock(&st_control_lock);
	if (drained && users() <= 0)
		st_session_close();
	else
		st_inflight_pin();
	st_session_pause(false);
	st_unload_update();
	mutex_unlock(&st_control_lock);

	atomic_inc(&preparations);
	wake_up_all(&prepared);
}

static DECLARE_WORK(preparer, prepare);

#if ST_HAS_STUBS
static bool names_this_module(struct pt_regs *regs)
{
	char name[sizeof(KBUILD_MODNAME)];
	unsigned long args[6];

	syscall_get_arguments(current, regs, args);
	if (st_arch_in_32bit_syscall(current))
		args[0] = (u32)args[0];
	return !copy_from_user(name, (const char __user *)args[0], sizeof(name)) &&
	       !memcmp(name, KBUILD_MODNAME, sizeof(name));
}

static bool prepare_killably(void)
{
	int before = atomic_read(&preparations);

	queue_work(st_unbound_wq, &preparer);
	return !wait_event_killable(prepared, atomic_read(&preparations) != before);
}

void st_unload_gate(struct pt_regs *regs)
{
	if (!ns_capable_noaudit(&init_user_ns, CAP_SYS_MODULE))
		return;
	/* From here on the task may sleep, and so is not waited for as one that is in a stub. */
	atomic_inc(&tasks_in_gate);
	/* The last user could go before the kernel looks for itself. Below 0, the exit has begun. */
	if (names_this_module(regs) && users() >= 0 && (users() || !prepare_killably()))
		st_inflight_pin();
	/* Pairs with st_unload_exit(), which then sees the work that was queued here. */
	atomic_dec_return_release(&tasks_in_gate);
}
#endif

int __init st_unload_init(void)
{
	return st_hooks_resolve(&gate, 0);
}

void st_unload_exit(void)
{
	mutex_lock(&st_control_lock);
	exiting = true;
	st_unload_update();
	mutex_unlock(&st_control_lock);
	/* Detaching has waited for those that were on their way into the gate. */
	while (atomic_read_acquire(&tasks_in_gate)) /* pairs with st_unload_gate() */
		schedule_timeout_idle(1);
	flush_work(&preparer);
	cancel_delayed_work_sync(&rechecker);
}
