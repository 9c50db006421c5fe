// SPDX-License-Identifier: GPL-2.0
#include <linux/async.h>
#include <linux/hrtimer.h>
#include <linux/pid_namespace.h>
#include <linux/sched.h>
#include <linux/sort.h>
#include <linux/spinlock.h>

#include "attach/hook_set.h"
#include "base/symbols.h"
#include "core/caller.h"

/* Functions that take a lock for their caller, who says more about it. No kernel has all. */
static struct st_hook helpers[] __initdata = {
	{ "__schedule" },
	{ "raw_spin_rq_lock_nested" },
	{ "_raw_spin_rq_lock_irqsave" },
	{ "raw_spin_rq_trylock" },
	{ "task_rq_lock" },
	{ "_task_rq_lock" },
	{ "__task_rq_lock" },
	{ "___task_rq_lock" },
	{ "mmap_read_lock" },
	{ "atomic_dec_and_lock" },
	{ "_atomic_dec_and_lock" },
#if !ST_HAVE_CONTENTION_TRACEPOINTS
	/* Kernels that old have these outside the scheduler's text. */
	{ "down" },
	{ "down_interruptible" },
	{ "down_killable" },
	{ "down_timeout" },
	{ "rwsem_down_write_slowpath" },
	{ "percpu_down_write" },
	{ "percpu_rwsem_wait" },
	{ "__percpu_down_read" },
#endif
#ifdef CONFIG_DEBUG_SPINLOCK
	{ "do_raw_spin_lock" },
	{ "do_raw_read_lock" },
	{ "do_raw_write_lock" },
#endif
#ifdef CONFIG_DEBUG_LOCK_ALLOC
	{ "down_read_nested" },
	{ "down_read_killable_nested" },
	{ "down_read_non_owner" },
	{ "down_write_nested" },
	{ "_down_write_nest_lock" },
#endif
	{ "__rt_mutex_slowlock_locked", .clone = "__rt_mutex_slowlock_locked.constprop.0" },
	{ "lock_sock_nested" },
	{ ST_HAVE_FOLIO_LOCK ? "__lock_sock_fast" : "lock_sock_fast" },
	{ "__lock_buffer" },
#if ST_HAVE_FOLIO_LOCK
	{ "__folio_lock" },
	{ "__folio_lock_killable" },
	{ "__folio_lock_or_retry" },
	{ "folio_wait_bit" },
	{ "folio_wait_bit_killable" },
	{ "folio_put_wait_locked" },
#else
	{ "__lock_page" },
	{ "__lock_page_killable" },
	{ "__lock_page_or_retry" },
	{ "wait_on_page_bit" },
	{ "wait_on_page_bit_killable" },
#endif
#if ST_HAVE_VMA_REFCOUNT
	ST_VMA_WAITERS,
#endif
	{ "__wake_up" },
	{ "__wake_up_common_lock" },
	{ "__wake_up_sync" },
	{ "__wake_up_sync_key" },
	{ "prepare_to_wait" },
	{ "prepare_to_wait_event" },
	{ "prepare_to_wait_exclusive" },
	{ "finish_wait" },
	{ "do_wait_intr" },
	{ "do_wait_intr_irq" },
	{ "wait_woken" },
	{ "add_wait_queue" },
	{ "add_wait_queue_exclusive" },
	{ "remove_wait_queue" },
	{ "percpu_counter_add_batch" },
	{ "__percpu_counter_sum" },
	{ "__percpu_counter_compare" },
	{ "__percpu_counter_limited_add" },
};

#define SCHEDULE_HELPER (&helpers[0])
#define RUNQUEUE_HELPER (&helpers[1])

/* See add_runqueue_helpers(). */
#define MAX_RUNQUEUE_HELPERS 12

struct text_range {
	unsigned long start, size;
};

static struct text_range sched_text __ro_after_init, spinlock_text __ro_after_init;
static struct text_range
	helper_text[ARRAY_SIZE(helpers) + MAX_RUNQUEUE_HELPERS] __ro_after_init; /* ascending */

DECLARE_BITMAP(st_granules, ST_GRANULES) __ro_after_init;

static void __init add_lock_code(struct text_range *range, unsigned long start, unsigned long end)
{
	*range = (struct text_range){ start, end - start };
	for (; start < end; start = ALIGN(start + 1, 1 << ST_GRANULE_SHIFT))
		__set_bit(st_granule_of(start), st_granules);
}

static int __init compare_starts(const void *a, const void *b)
{
	const struct text_range *x = a, *y = b;

	return (x->start > y->start) - (x->start < y->start);
}

/* The bounds of the spinning locks' text are not exported, so search with in_lock_functions(). */
static void __init add_spinlock_text(void)
{
#ifdef CONFIG_INLINE_SPIN_LOCK_IRQSAVE
	unsigned long start = (unsigned long)queued_read_lock_slowpath, end = start;
#else
	unsigned long start = (unsigned long)_raw_spin_lock_irqsave, end = start;
#endif

	if (!in_lock_functions(start))
		bitmap_fill(st_granules, ST_GRANULES);
	while (in_lock_functions(start - 1))
		start--;
	while (in_lock_functions(end))
		end++;
	add_lock_code(&spinlock_text, start, end);
}

/*
 * The compiler may give each of the scheduler's files its own copy of an inline helper, such as
 * _raw_spin_rq_lock_irqsave(), and a name finds only the first. The others are found by what they
 * call. The scheduler is linked between the two functions named here.
 */
static void __init add_runqueue_helpers(struct text_range *ranges)
{
	unsigned long at = (unsigned long)async_synchronize_full,
		      end = (unsigned long)down_read_trylock;
	unsigned long target = RUNQUEUE_HELPER->site;
	unsigned int count = 0;
	struct st_symbol symbol;

	if (target < at || target > end)
		return;
	while (count < MAX_RUNQUEUE_HELPERS && (at = st_arch_find_call(at, end, target))) {
		if (!st_symbol_find(at - 1, &symbol) || !strstr(symbol.name, "rq_lock"))
			continue;
		at -= symbol.offset + 1;
		add_lock_code(&ranges[count++], at, at + symbol.size);
		at += symbol.size;
	}
}

int __init st_caller_init(void)
{
	struct st_hook_set set = ST_HOOK_SET(helpers);
	unsigned long first = (unsigned long)schedule, last = (unsigned long)schedule_hrtimeout;
	int error = st_hooks_resolve(&set, 0);

	/*
	 * The bounds of .sched.text are not exported. These functions are in it,
	 * and the rest of the scheduler's and the sleeping locks are linked between.
	 */
	first = min_not_zero(first, SCHEDULE_HELPER->site);
	add_lock_code(&sched_text, min(first, last), max(first, last));
	for (unsigned int i = 0; i < ARRAY_SIZE(helpers); i++)
		add_lock_code(&helper_text[i], helpers[i].site, helpers[i].end);
	add_runqueue_helpers(helper_text + ARRAY_SIZE(helpers));
	sort(helper_text, ARRAY_SIZE(helper_text), sizeof(*helper_text), compare_starts, NULL);
	add_spinlock_text();
	__set_bit(st_granule_of(ST_WRAPPER_RETURN), st_granules);
	__set_bit(st_granule_of(ST_MAP_RETURN), st_granules);
	__set_bit(st_granule_of(ST_TRAMPOLINE), st_granules);
	return error;
}

void st_sched_text(unsigned long *start, unsigned long *end)
{
	*start = sched_text.start;
	*end = *start + sched_text.size;
}

static __always_inline bool contains(const struct text_range *range, unsigned long address)
{
	return address - range->start < range->size;
}

static noinline bool is_helper(unsigned long address)
{
	const struct text_range *range = helper_text;

	for (unsigned int count = ARRAY_SIZE(helper_text); count > 1; count -= count / 2) {
		if (range[count / 2].start <= address)
			range += count / 2;
	}
	return contains(range, address) || in_lock_functions(address);
}

static __always_inline bool is_lock_code(unsigned long address)
{
	return test_bit(st_granule_of(address), st_granules) &&
	       (contains(&sched_text, address) || contains(&spinlock_text, address) ||
		is_helper(address));
}

unsigned long st_caller_among(const u64 *frames, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		if (!is_lock_code(frames[i]))
			return frames[i];
	}
	return 0;
}

/* A wrapped call leaves frames that the code's author never wrote. */
static bool is_wrapper_frame(bool *after_stub, unsigned long address)
{
	bool was_after_stub = *after_stub;

	*after_stub = st_is_wrapper_return(address);
	return *after_stub || (ST_WRAPPER_REPEATS_FRAME && was_after_stub);
}

struct caller_search {
	unsigned long found;
	bool reached_lock_code;
	bool after_stub;
};

static bool find_caller(void *data, unsigned long address)
{
	struct caller_search *search = data;

	if (is_wrapper_frame(&search->after_stub, address))
		return true;
	if (is_lock_code(address))
		search->reached_lock_code = true;
	else if (search->reached_lock_code)
		search->found = address;
	return !search->found;
}

static bool find_first(void *data, unsigned long address)
{
	struct caller_search *search = data;

	if (!is_wrapper_frame(&search->after_stub, address))
		search->found = address;
	return !search->found;
}

unsigned long st_find_return_address(const struct st_call *call)
{
	struct caller_search search = {};

	st_walk_stack(call, find_first, &search);
	return search.found;
}

unsigned long st_walk_to_lock_caller(const struct st_call *call)
{
	struct caller_search search = { .reached_lock_code = call };

	st_walk_stack(call, find_caller, &search);
	return search.found;
}

static noinline unsigned long step_past_helpers(const struct st_call *call)
{
	struct st_entry_frame frame = { .sp = call->sp, .bp = call->bp };
	unsigned long address = READ_ONCE_NOCHECK(*(unsigned long *)call->sp);

	while (address && is_lock_code(address))
		address = st_arch_next_return(&frame, address);
	return likely(address && !st_is_stand_in(address)) ? address : st_walk_to_lock_caller(call);
}

/* A slow path's caller is usually one frame up. That case calls nothing, and saves no registers. */
unsigned long st_step_to_lock_caller(const struct st_call *call, unsigned long address)
{
	struct st_entry_frame frame = { .sp = call->sp, .bp = call->bp };

	if (contains(&sched_text, address) || contains(&spinlock_text, address)) {
		address = st_arch_next_return(&frame, address);
		if (likely(address && !test_bit(st_granule_of(address), st_granules)))
			return address;
	}
	return step_past_helpers(call);
}

struct stack_copy {
	unsigned long first;
	u64 *frames;
	unsigned int count;
	bool after_stub;
};

static bool copy_frame(void *data, unsigned long address)
{
	struct stack_copy *copy = data;

	if (!is_wrapper_frame(&copy->after_stub, address) &&
	    (copy->count || !copy->first || address == copy->first))
		copy->frames[copy->count++] = address;
	return copy->count < SAMPTRACE_MAX_FRAMES;
}

unsigned int st_stack_from(const struct st_call *call, unsigned long first, u64 *frames)
{
	struct stack_copy copy = { first, frames };

	if (first)
		st_walk_stack(call, copy_frame, &copy);
	return copy.count;
}

struct tracepoint_stack {
	struct text_range loop;
	u64 *frames;
	unsigned int count, room;
	bool after_stub, reached_callback;
};

static bool copy_outer_frame(void *data, unsigned long address)
{
	struct tracepoint_stack *stack = data;

	if (is_wrapper_frame(&stack->after_stub, address))
		return true;
	if (!stack->count && within_module_core(address, THIS_MODULE))
		stack->reached_callback = true;
	else if (stack->count || (stack->reached_callback && !contains(&stack->loop, address)))
		stack->frames[stack->count++] = address;
	return stack->count < stack->room;
}

unsigned int st_stack_at_tracepoint(unsigned long loop, unsigned long loop_end, u64 *frames,
				    unsigned int room)
{
	struct tracepoint_stack stack = { { loop, loop_end - loop }, frames, .room = room };

	st_walk_stack(NULL, copy_outer_frame, &stack);
	return stack.count;
}

/* A task that is merely preempted can run, and exit, without a wake-up. */
bool st_needs_waking(const struct task_struct *task)
{
	unsigned int state = st_run_state(task);

	lockdep_assert_held(&task->pi_lock);
	/*
	 * The loads are ordered as in the kernel's __task_needs_rq_lock(). The two barriers
	 * pair with smp_mb__after_spinlock() in __schedule(), so that each value is no older
	 * than the one before. The acquire pairs with finish_task(), after which the task
	 * has stopped using its stack.
	 */
	smp_rmb();
	if (state == TASK_RUNNING || (state & (TASK_WAKING | TASK_DEAD | TASK_NEW)) ||
	    READ_ONCE(task->on_rq))
		return false;
	smp_rmb();
	return !smp_load_acquire(&task->on_cpu) && !(READ_ONCE(task->flags) & PF_EXITING);
}

/* A wake-up takes pi_lock, so holding that keeps the stack still and in existence. */
unsigned int st_sleeper_stack_from(pid_t tid, unsigned long first, u64 *frames)
{
	struct stack_copy copy = { first, frames };
	struct task_struct *task;
	unsigned long flags;

	rcu_read_lock();
	task = pid_task(find_pid_ns(tid, &init_pid_ns), PIDTYPE_PID);
	if (task) {
		raw_spin_lock_irqsave(&task->pi_lock, flags);
		if (st_needs_waking(task))
			st_arch_walk_sleeper(task, copy_frame, &copy);
		raw_spin_unlock_irqrestore(&task->pi_lock, flags);
	}
	rcu_read_unlock();
	return copy.count;
}
