// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/tracepoint.h>
#include <linux/vmalloc.h>

#include "probes/shared/task_state.h"

/* A task whose home is taken has another state of the same bucket. Those fill from 20,000 tasks. */
#define WAYS 16
#define STATES (1 << ST_TASK_STATE_BITS)

struct task_table {
	struct st_task_state states[STATES];
	const struct task_struct *owners[STATES];
};

struct st_task_state *st_task_states __read_mostly;
static unsigned int users;

static const struct task_struct **owner_of(const struct st_task_state *state)
{
	return &((struct task_table *)st_task_states)->owners[state - st_task_states];
}

static struct st_task_state *way_of(const struct task_struct *task, unsigned int way)
{
	return &st_task_states[(st_task_state_home(task) - st_task_states) ^ way];
}

static struct st_task_state *find(const struct task_struct *task)
{
	/* Pairs with st_task_states_get(): the table is seen zeroed. */
	for (unsigned int way = 0; way < WAYS && smp_load_acquire(&st_task_states); way++) {
		if (READ_ONCE(*owner_of(way_of(task, way))) == task)
			return way_of(task, way);
	}
	return NULL;
}

struct st_task_state *st_task_state_find(const struct task_struct *task)
{
	st_assert_in_handler();
	return find(task);
}

struct st_task_state *st_task_state_add(const struct task_struct *task)
{
	struct st_task_state *state = st_task_state_find(task);

	for (unsigned int way = 0; unlikely(!state) && way < WAYS; way++) {
		const struct task_struct **owner = owner_of(way_of(task, way));

		/* The cmpxchg() pairs with on_free(): the state is seen zeroed. */
		if (!READ_ONCE(*owner) && !cmpxchg(owner, NULL, task))
			state = way_of(task, way);
	}
	return state;
}

/* The task has switched out for good, and its address is not yet reused. */
static void on_free(void *data, struct task_struct *task)
{
	struct st_task_state *state = find(task);

	if (!state)
		return;
	memset(state, 0, sizeof(*state));
	smp_store_release(owner_of(state), NULL); /* pairs with the next claim */
}

static struct st_tracepoint free_point = { "sched_process_free", on_free };

int st_task_states_get(void)
{
	struct task_table *table;
	int error;

	lockdep_assert_held(&st_control_lock);
	if (!users) {
		table = vzalloc(sizeof(*table));
		error = table ? st_tracepoint_get(&free_point, NULL) : -ENOMEM;
		if (error) {
			vfree(table);
			return error;
		}
		smp_store_release(&st_task_states, table->states); /* pairs with find() */
	}
	users++;
	return 0;
}

/* By now the probes' hooks and tracepoints have been taken away, but may still be running. */
void st_task_states_put(void)
{
	lockdep_assert_held(&st_control_lock);
	if (--users)
		return;
	st_tracepoint_put(&free_point);
	tracepoint_synchronize_unregister();
	st_wait_for_handlers();
	vfree(st_task_states);
	st_task_states = NULL;
}

void st_for_each_thread_in_handler(void (*visit)(struct task_struct *task,
						 const struct st_snapshot *snapshot),
				   const struct st_snapshot *snapshot)
{
	struct task_struct *process, *thread;
	unsigned long flags;

	rcu_read_lock();
	for_each_process_thread(process, thread) {
		if (st_handler_begin(&flags)) {
			visit(thread, snapshot);
			st_handler_end(flags);
		}
	}
	rcu_read_unlock();
}
