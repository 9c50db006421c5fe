// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/sched/clock.h>

#include "core/clock.h"
#include "probes/switch/queue.h"

#define QUEUE_BITS 12

/*
 * When each cgroup's queue on each CPU was last let go, by the hash of its address. Queues that
 * share a place overwrite each other, and a throttling is then taken for an ordinary wait.
 */
static struct {
	const void *queue;
	u64 time;
} unthrottled[1 << QUEUE_BITS];

bool st_note_unthrottling(struct st_call *call)
{
	const void *queue = (const void *)call->args[0];

	WRITE_ONCE(unthrottled[hash_ptr(queue, QUEUE_BITS)].queue, queue);
	WRITE_ONCE(unthrottled[hash_ptr(queue, QUEUE_BITS)].time, st_now());
	return false;
}

static __maybe_unused bool is_fair(const struct task_struct *task)
{
	unsigned int policy = READ_ONCE(task->policy);

	return policy == SCHED_NORMAL || policy == SCHED_BATCH || policy == SCHED_IDLE;
}

/* A cgroup's entities are freed by RCU, and a handler has interrupts off. */
bool st_was_throttled_until(u64 time)
{
#ifdef CONFIG_CFS_BANDWIDTH
	const struct sched_entity *entity = is_fair(current) ? &current->se : NULL;

	for (; entity; entity = READ_ONCE(entity->parent)) {
		const void *queue = READ_ONCE(entity->cfs_rq);
		unsigned int place = hash_ptr(queue, QUEUE_BITS);

		if (READ_ONCE(unthrottled[place].queue) == queue &&
		    READ_ONCE(unthrottled[place].time) >= time)
			return true;
	}
#endif
	return false;
}

/* The kernel keeps when the task last got a CPU and, unless it is a real-time one, for how long. */
u64 st_time_asleep(const struct task_struct *task)
{
#ifdef CONFIG_SCHED_INFO
	u64 came = data_race(task->sched_info.last_arrival);
	u64 ran = data_race(task->se.sum_exec_runtime - task->se.prev_sum_exec_runtime);
	s64 asleep = local_clock() - came - (is_fair(task) ? ran : 0);

	return came && asleep > 0 ? asleep : 0;
#else
	return 0;
#endif
}
