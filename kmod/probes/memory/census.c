// SPDX-License-Identifier: GPL-2.0
/*
 * A census lists the resident pages of a process. Pages come and go in more ways than can be
 * followed, so the fault probe looks: as a watch begins, as it ends, and as a process exits.
 *
 * It changes nothing, never waits in line for the mmap lock, and has interrupts off for one
 * stretch of pages at a time.
 */
#include <linux/delay.h>
#include <linux/hugetlb.h>
#include <linux/oom.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "base/compat.h"
#include "core/probe.h"
#include "probes/memory/census.h"
#include "probes/memory/page_tables.h"
#include "probes/shared/errands.h"

#define BATCH 16
#define STRETCH (8 * ST_MASK_PAGES * PAGE_SIZE)
#define STRETCHES_PER_LOCK 32
/* For one process's mmap lock, and for all of the work that one request or one exit makes. */
#define LOCK_PATIENCE (HZ / 4)
#define PATIENCE (5 * HZ)
/* For a task that is slow to close its files. The OOM killer cannot get at its memory meanwhile. */
#define EXIT_PATIENCE (HZ / 10)
#define RECENT_EXIT_BITS 8

struct census {
	struct samptrace_census summary;
	struct mm_struct *mm;
	u64 began;
	unsigned int watches;
};

struct counting {
	struct census *census;
	unsigned long deadline;
	unsigned int count;
	/* As struct samptrace_resident. */
	struct {
		struct samptrace_header header;
		u64 serial;
		struct samptrace_pages pages[BATCH];
	} batch;
};

static atomic64_t last_serial;

/* A watch may have ended since a process began to exit, and another have taken its place. */
static void send(const struct census *census, struct samptrace_header *record, size_t size)
{
	unsigned int watches = census->watches & st_all_outputs(SAMPTRACE_PROBE_FAULT);

	record->time = st_now();
	st_stream_write(st_outputs_since(SAMPTRACE_PROBE_FAULT, watches, census->began, 0), record,
			size, NULL);
}

static void flush(struct counting *counting)
{
	if (counting->count)
		send(counting->census, &counting->batch.header,
		     sizeof(struct samptrace_resident) +
			     counting->count * sizeof(struct samptrace_pages));
	counting->census->summary.count += counting->count;
	counting->count = 0;
}

static void add(struct counting *counting, unsigned long address, unsigned long size, u64 mask)
{
	struct samptrace_pages *last =
		counting->count ? &counting->batch.pages[counting->count - 1] : NULL;

	if (last && !mask && !last->mask && last->address + last->size == address) {
		last->size += size;
		return;
	}
	/* Two VMAs may have pages in one mask's reach. */
	if (last && mask && last->mask && last->address == address) {
		last->mask |= mask;
		return;
	}
	if (counting->count == BATCH)
		flush(counting);
	counting->batch.pages[counting->count++] = (struct samptrace_pages){ address, size, mask };
}

/* In a handler. Returns how far it has come. */
static unsigned long count_stretch(struct counting *counting, unsigned long from,
				   unsigned long limit)
{
	const unsigned long reach = ST_MASK_PAGES * PAGE_SIZE;
	struct st_page_walk walk = st_walk_to(counting->census->mm, from);
	unsigned long to = min(limit, walk.start + walk.size);

	if (walk.is_resident)
		add(counting, from, to - from, 0);
	if (!walk.table)
		return to;
	to = min(to, ALIGN_DOWN(from, reach) + STRETCH);
	for (unsigned long start = ALIGN_DOWN(from, reach); start < to; start += reach) {
		u64 mask = st_resident_mask(&walk, start) &
			   GENMASK_ULL((min(to, start + reach) - 1 - start) >> PAGE_SHIFT,
				       (max(from, start) - start) >> PAGE_SHIFT);

		if (mask)
			add(counting, start, reach, ~mask ? mask : 0);
	}
	return to;
}

/* Other processes share a table of hugetlbfs, and only RCU would keep them from freeing it. */
static bool can_read(const struct vm_area_struct *vma)
{
	return !(vma->vm_flags & (VM_IO | VM_PFNMAP)) &&
	       (IS_ENABLED(CONFIG_MMU_GATHER_RCU_TABLE_FREE) ||
		(vma->vm_flags & (VM_HUGETLB | VM_MAYSHARE)) != (VM_HUGETLB | VM_MAYSHARE));
}

/* Returns false once there is nothing from *@address up. */
static bool count_some(struct counting *counting, unsigned long *address)
{
	unsigned long flags;

	for (unsigned int i = 0; i < STRETCHES_PER_LOCK; i++) {
		const struct vm_area_struct *vma = find_vma(counting->census->mm, *address);

		if (!vma)
			return false;
		if (can_read(vma) && st_handler_begin(&flags)) {
			*address =
				count_stretch(counting, max(*address, vma->vm_start), vma->vm_end);
			st_handler_end(flags);
		} else {
			*address = vma->vm_end;
		}
	}
	return true;
}

static bool lock_in_time(struct mm_struct *mm, unsigned long deadline)
{
	unsigned long give_up = jiffies + LOCK_PATIENCE;

	while (time_before(jiffies, deadline) && time_before(jiffies, give_up)) {
		if (mmap_read_trylock(mm))
			return true;
		usleep_range(100, 200);
	}
	return false;
}

/* The caller has a use of the address space. */
static void take(struct census *census, unsigned long deadline)
{
	struct counting counting = { census, deadline,
				     .batch = { .header.type = SAMPTRACE_RECORD_RESIDENT,
						.serial = census->summary.serial } };
	struct samptrace_census *summary = &census->summary;
	unsigned long address = 0, flags;
	struct mm_struct *mm = census->mm;
	bool more = true;

	while (more && lock_in_time(mm, deadline)) {
		more = count_some(&counting, &address);
		mmap_read_unlock(mm);
		cond_resched();
	}
	summary->flags |= more ? SAMPTRACE_CENSUS_PARTIAL : 0;
	summary->rss_anon = st_mm_counter(mm, MM_ANONPAGES) << PAGE_SHIFT;
	summary->rss = summary->rss_anon +
		       ((st_mm_counter(mm, MM_FILEPAGES) + st_mm_counter(mm, MM_SHMEMPAGES))
			<< PAGE_SHIFT);
	if (st_handler_begin(&flags)) {
		flush(&counting);
		send(census, &summary->header, sizeof(*summary));
		st_handler_end(flags);
	}
}

/* In a handler. The counters are the kernel's rough ones, until take() has better. */
static void describe(struct census *census, struct task_struct *task, u32 flags)
{
	const struct task_struct *leader = READ_ONCE(task->group_leader);
	u64 since = READ_ONCE(st_routes[SAMPTRACE_PROBE_FAULT].since[st_index_of(census->watches)]);

	census->began = st_now();
	census->summary = (struct samptrace_census){
		.header.type = SAMPTRACE_RECORD_CENSUS,
		.space = (unsigned long)census->mm,
		.serial = atomic64_inc_return(&last_serial),
		.vm_size = READ_ONCE(census->mm->total_vm) << PAGE_SHIFT,
		.rss = get_mm_rss(census->mm) << PAGE_SHIFT,
		.rss_anon = get_mm_counter(census->mm, MM_ANONPAGES) << PAGE_SHIFT,
		.flags = flags | (leader->start_time < since ? SAMPTRACE_CENSUS_OLDER : 0) |
			 (READ_ONCE(leader->flags) & PF_FORKNOEXEC ? SAMPTRACE_CENSUS_FORKED : 0),
	};
	st_describe_task(&census->summary.task, task);
}

/* A child of vfork() has only borrowed its address space. */
static bool has_own_space(const struct task_struct *task)
{
	return !(READ_ONCE(task->flags) & PF_KTHREAD) && !READ_ONCE(task->vfork_done);
}

/* Returns whether a thread of @process is chosen; @census then has a use of its address space. */
static bool choose(struct census *census, struct task_struct *process, u32 census_flags)
{
	struct task_struct *thread;
	unsigned long flags;
	bool chosen;

	for_each_thread(process, thread) {
		if (!has_own_space(thread) || !st_handler_begin(&flags))
			continue;
		chosen = st_outputs_for(census->watches, thread);
		st_handler_end(flags);
		census->mm = chosen ? get_task_mm(thread) : NULL;
		if (!census->mm)
			continue;
		if (st_handler_begin(&flags)) {
			describe(census, thread, census_flags);
			st_handler_end(flags);
		}
		return true;
	}
	return false;
}

/* Of the process with the lowest pid from *@pid up. Returns false if there is none. */
static bool take_next(unsigned int watch, u32 flags, int *pid, unsigned long deadline)
{
	struct census census = { .watches = watch };
	struct task_struct *process;
	struct pid *found;
	bool chosen;

	rcu_read_lock();
	found = idr_get_next(&init_pid_ns.idr, pid);
	process = pid_task(found, PIDTYPE_TGID);
	chosen = process && choose(&census, process, flags);
	rcu_read_unlock();
	if (chosen) {
		take(&census, deadline);
		/* If it has exited meanwhile, its teardown is not for the holder of the control lock. */
		st_mmput_later(census.mm);
	}
	return found;
}

void st_census_of_all(unsigned int watch, u32 flags)
{
	unsigned long deadline = jiffies + PATIENCE;

	lockdep_assert_held(&st_control_lock);
	for (int pid = 1; take_next(watch, flags, &pid, deadline); pid++)
		cond_resched();
}

static void take_at_exit(void *data)
{
	struct census *census = data;

	take(census, jiffies + PATIENCE);
	mmput(census->mm);
}

/* Several threads can find that none is left alive. */
static bool is_first_to_know(void)
{
	static u64 recent[1 << RECENT_EXIT_BITS];
	u64 process = current->group_leader->start_time << 22 ^ current->tgid;

	return xchg(&recent[hash_64(process, RECENT_EXIT_BITS)], process) != process;
}

static struct mm_struct *space_of(const struct st_call *call)
{
	return (void *)call->args[IS_ENABLED(CONFIG_MEMCG) ? 0 : 1];
}

bool st_census_enter_exit(struct st_call *call)
{
	return (current->flags & PF_EXITING) && space_of(call) && has_own_space(current) &&
	       !atomic_read(&current->signal->live) && st_all_outputs(SAMPTRACE_PROBE_FAULT);
}

/* As after vfork(). Interrupts are off, so the owner is not freed. */
static bool is_borrowed(struct mm_struct *mm)
{
#ifdef CONFIG_MEMCG
	struct task_struct *owner = rcu_dereference_raw(mm->owner);

	return owner && !same_thread_group(owner, current);
#else
	return false;
#endif
}

/*
 * The address space is kept until the task has closed its files, and is still torn down before anyone
 * learns of the exit. But nothing may hold up a victim of the OOM killer.
 */
void st_census_leave_exit(struct st_call *call)
{
	unsigned int all = st_all_outputs(SAMPTRACE_PROBE_FAULT);
	struct census census = { .mm = space_of(call),
				 .watches = st_outputs_for(all, current) |
					    st_filter_knows_mapper(all) };

	if (!census.watches || is_borrowed(census.mm) || !is_first_to_know())
		return;
	describe(&census, current, SAMPTRACE_CENSUS_EXIT);
	mmget(census.mm);
	if (!tsk_is_oom_victim(current) && st_send_on_errand(take_at_exit, &census, EXIT_PATIENCE))
		return;
	/* The task still has its own use, so this is not the last. */
	atomic_dec(&census.mm->mm_users);
	census.summary.flags |= SAMPTRACE_CENSUS_PARTIAL;
	send(&census, &census.summary.header, sizeof(census.summary));
}
