// SPDX-License-Identifier: GPL-2.0
/*
 * The mmap probe. It hooks the system calls themselves, so that its counts are
 * the ones strace gives. Every call is timed, and whether it is taken is decided
 * as it returns, by its size and its length. The common calls meet a sieve first.
 */
#include <linux/compat.h>
#include <linux/mman.h>
#include <linux/uaccess.h>
#include <asm/syscall.h>

#include "attach/direct.h"
#include "attach/inflight.h"
#include "core/probe.h"
#include "probes/shared/process_totals.h"
#include "probes/shared/spaces.h"

/* i386's first mmap, which has its arguments in memory. */
#define SAMPTRACE_CALL_OLD_MMAP SAMPTRACE_MAP_CALLS

/* What the call does if it succeeds. */
struct map_call {
	u64 start; /* in ticks */
	u64 ticks; /* that it took, as the sieve saw it */
	unsigned long size;
	unsigned long old_address, old_size;
	unsigned long brk; /* the break that was asked for */
	u8 call, flags;
	bool may_unmap;
};

static void make_overflow(void *data)
{
	struct samptrace_process_key *key = data;

	*key = (struct samptrace_process_key){ .call = key->call, .overflow = 1 };
}

static void merge(void *to, const void *from)
{
	const struct samptrace_map_total *other = from;
	struct samptrace_map_total *row = to;

	st_sum_merge(&row->calls, &other->calls);
	st_sum_merge(&row->failed, &other->failed);
	st_sum_merge(&row->mapped, &other->mapped);
	st_sum_merge(&row->unmapped, &other->unmapped);
	st_sum_merge(&row->time, &other->time);
}

static ST_DEFINE_PROCESS_TABLE(table, MAP_TOTAL, samptrace_map_total, make_overflow, merge, 1000,
			       1200);

static unsigned long mapping_size(unsigned long length, unsigned long flags)
{
	unsigned int shift = flags >> MAP_HUGE_SHIFT & MAP_HUGE_MASK;

	if (flags & MAP_HUGETLB)
		return ALIGN(length, 1UL << (shift ?: PMD_SHIFT));
	return PAGE_ALIGN(length);
}

static void decode_brk(struct map_call *map, unsigned long wanted)
{
	unsigned long old = PAGE_ALIGN(READ_ONCE(current->mm->brk)), new = PAGE_ALIGN(wanted);

	map->brk = wanted;
	/* brk(0) only asks where the break is. */
	if (wanted && new > old) {
		map->size = new - old;
	} else if (wanted && new < old) {
		map->old_address = new;
		map->old_size = old - new;
	}
}

static void decode(struct map_call *map, const unsigned long *args)
{
	switch (map->call) {
	case SAMPTRACE_CALL_MMAP:
		map->size = mapping_size(args[1], args[3]);
		map->flags =
			(args[3] & MAP_ANONYMOUS ? 0 : SAMPTRACE_MAP_FILE) |
			(args[2] & (PROT_READ | PROT_WRITE | PROT_EXEC) ? 0 :
									  SAMPTRACE_MAP_RESERVED);
		map->may_unmap = args[3] & MAP_FIXED;
		break;
	case SAMPTRACE_CALL_MUNMAP:
		map->old_address = untagged_addr(args[0]);
		map->old_size = PAGE_ALIGN(args[1]);
		break;
	case SAMPTRACE_CALL_MREMAP:
		map->size = PAGE_ALIGN(args[2]);
		map->old_address = untagged_addr(args[0]);
		map->old_size = args[3] & MREMAP_DONTUNMAP ? 0 : PAGE_ALIGN(args[1]);
		map->may_unmap = true;
		break;
	case SAMPTRACE_CALL_BRK:
		decode_brk(map, args[0]);
		break;
	}
	map->may_unmap |= !!map->old_size;
}

static bool read_arguments(const struct st_call *call, unsigned long *args)
{
	u32 words[6];

	syscall_get_arguments(current, (struct pt_regs *)call->args[0], args);
	if (!st_arch_in_32bit_syscall(current))
		return true;
	if (call->hook->kind == SAMPTRACE_CALL_OLD_MMAP &&
	    copy_from_user_nofault(words, compat_ptr(args[0]), sizeof(words)))
		return false;
	for (unsigned int i = 0; i < ARRAY_SIZE(words); i++)
		args[i] = call->hook->kind == SAMPTRACE_CALL_OLD_MMAP ? words[i] : (u32)args[i];
	return true;
}

static unsigned int all_watches(void)
{
	return st_watches_in(st_all_outputs(SAMPTRACE_PROBE_MMAP));
}

/* To know what is still mapped, a watcher needs every call that can end a mapping. */
static unsigned int watches_of_unmaps(unsigned int outputs)
{
	unsigned int watches = all_watches();

	return st_watches_in(outputs) | (watches ? st_filter_knows_mapper(watches) : 0);
}

static bool describe_call(struct st_call *call)
{
	struct map_call *map = st_call_data(call, struct map_call);
	unsigned int outputs = st_outputs(SAMPTRACE_PROBE_MMAP);
	unsigned long args[6];

	if (!outputs && !watches_of_unmaps(outputs))
		return false;
	if (!read_arguments(call, args)) {
		st_count_missed(SAMPTRACE_PROBE_MMAP);
		return false;
	}
	*map = (struct map_call){
		.call = call->hook->kind == SAMPTRACE_CALL_OLD_MMAP ? SAMPTRACE_CALL_MMAP :
								      call->hook->kind,
	};
	decode(map, args);
	return outputs || map->may_unmap;
}

static bool enter(struct st_call *call)
{
	bool wanted = describe_call(call);

	st_call_data(call, struct map_call)->start = st_ticks();
	return wanted;
}

#if ST_HAS_STUBS
bool st_map_start(struct st_call *call)
{
	if (unlikely(!st_all_outputs(SAMPTRACE_PROBE_MMAP)))
		return false;
	call->phase = st_inflight_enter();
	st_call_data(call, struct map_call)->start = st_ticks();
	return true;
}

static __always_inline bool may_be_taken(struct pt_regs *regs, u32 draw, u64 ticks)
{
	unsigned long length = st_arch_syscall_argument(regs, 1);

	return length >= SAMPTRACE_LARGE_BYTES ||
	       ((st_arch_syscall_argument(regs, 3) & MAP_HUGETLB) &&
		syscall_get_nr(current, regs) != __NR_munmap) ||
	       st_sieve_passes(SAMPTRACE_PROBE_MMAP, draw, ticks,
			       (length + PAGE_SIZE) * (BIT_ULL(33) / SAMPTRACE_LARGE_BYTES));
}

void st_map_gate(struct st_call *call)
{
	struct map_call *map = st_call_data(call, struct map_call);
	u64 ticks = get_cycles() - map->start;
	u32 draw = st_next_draw(SAMPTRACE_PROBE_MMAP);

	if (!st_ticks_are_cycles() || (static_branch_unlikely(&st_streaming) && all_watches())) {
		st_direct_leave_gated(call, ST_NOT_DRAWN);
	} else if (unlikely(may_be_taken((struct pt_regs *)call->args[0], draw, ticks))) {
		map->ticks = ticks;
		st_direct_leave_gated(call, draw);
	} else {
		st_inflight_leave(call->phase);
	}
}
#endif

static void add_to_totals(const struct samptrace_map_event *event)
{
	struct samptrace_map_total *row =
		st_process_row_begin(&table, &event->task, event->call, 0);

	st_sum_count(&row->calls, event->weight);
	st_sum_add(&row->time, event->weight, event->duration);
	if (event->error)
		st_sum_count(&row->failed, event->weight);
	else if (event->size > event->old_size)
		st_sum_add(&row->mapped, event->weight, event->size - event->old_size);
	else if (event->size < event->old_size)
		st_sum_add(&row->unmapped, event->weight, event->old_size - event->size);
	st_row_end(&table, row);
}

static void send(unsigned int watch, const struct samptrace_map_event *event)
{
	st_filter_note_mapper(watch);
	st_stream_write(watch, &event->header, sizeof(*event), &(struct st_stacks){ .user = true });
}

static void set_outcome(struct samptrace_map_event *event, const struct map_call *map,
			unsigned long result)
{
	if (IS_ERR_VALUE(result)) {
		event->error = -result;
	} else if (map->brk && result != map->brk) {
		/* brk() fails by returning the old break. */
		event->error = ENOMEM;
	} else {
		if (map->size)
			event->address = map->brk ? PAGE_ALIGN(result) - map->size : result;
		event->size = map->size;
		event->old_address = map->old_address;
		event->old_size = map->old_size;
	}
}

static u32 most_weight(const struct map_call *map, u64 duration)
{
	unsigned long change = max(map->size, map->old_size) - min(map->size, map->old_size);

	return min(st_most_weight(change, SAMPTRACE_LARGE_BYTES),
		   st_most_weight(duration, SAMPTRACE_SLOW_CALL_NS));
}

static void end_call(struct st_call *call, u64 ticks, u32 draw)
{
	const struct map_call *map = st_call_data(call, struct map_call);
	unsigned int outputs = st_outputs(SAMPTRACE_PROBE_MMAP), taken_for = 0;
	struct st_sampler *sampler = st_sampler(SAMPTRACE_PROBE_MMAP);
	u32 weight = 0, most = 0;
	struct samptrace_map_event event = {
		.header = { .type = SAMPTRACE_RECORD_MAP, .time = st_now() },
		.space = (unsigned long)current->mm,
		.call = map->call,
		.flags = map->flags,
	};

	if (st_event_length(SAMPTRACE_PROBE_MMAP, ticks, event.header.time, &event.duration)) {
		most = most_weight(map, event.duration);
		weight = st_sample_drawn(
			sampler, draw, st_timed_weight(SAMPTRACE_PROBE_MMAP, most, event.duration));
	} else {
		event.duration = 0;
	}
	outputs =
		st_outputs_since(SAMPTRACE_PROBE_MMAP, outputs, event.header.time, event.duration);
	if (!(weight && outputs) && !(map->may_unmap && all_watches()))
		return;
	st_describe_task(&event.task, current);
	set_outcome(&event, map, call->result);

	st_for_each_timed_share(share, SAMPTRACE_PROBE_MMAP, weight ? outputs : 0, weight, most,
				event.duration)
	{
		event.weight = share.weight;
		taken_for |= share.output;
		if (st_totals_in(share.output))
			add_to_totals(&event);
		else
			send(share.output, &event);
	}
	if (map->may_unmap && !event.error) {
		event.weight = 0;
		st_stream_write(watches_of_unmaps(outputs) & ~taken_for, &event.header,
				sizeof(event), NULL);
	}
}

static void leave(struct st_call *call)
{
	end_call(call, st_ticks() - st_call_data(call, struct map_call)->start, ST_NOT_DRAWN);
}

/* Only a kprobe has been through enter(). The arguments are still in the task's registers. */
static void leave_past_gate(struct st_call *call)
{
	const struct map_call *map = st_call_data(call, struct map_call);
	u32 draw = st_draw_of(call);
	u64 ticks = draw == ST_NOT_DRAWN ? st_ticks() - map->start : map->ticks;

	st_restart_draws(st_sampler(SAMPTRACE_PROBE_MMAP));
	if (call->stub == ST_BY_KPROBE || describe_call(call))
		end_call(call, ticks, draw);
}

#define CALL(name, kind) { name, enter, leave, SAMPTRACE_CALL_##kind, .sleeps = true },

static struct st_hook gated_hooks[] = {
	{ ST_SYSCALL("mmap"), enter, leave_past_gate, SAMPTRACE_CALL_MMAP, .sleeps = true },
	{ ST_SYSCALL("munmap"), enter, leave_past_gate, SAMPTRACE_CALL_MUNMAP, .sleeps = true },
};

/* clang-format off */
static struct st_hook hooks[] = {
	CALL(ST_SYSCALL("mremap"), MREMAP)
	CALL(ST_SYSCALL("brk"), BRK)
	ST_EACH_COMPAT_MAP_CALL(CALL)
};
/* clang-format on */

static int open(void)
{
	st_sieve_init(SAMPTRACE_PROBE_MMAP, SAMPTRACE_SLOW_CALL_NS);
	return 0;
}

static const struct st_probe_ops ops = { .init = st_space_ends_init };

ST_DEFINE_PROBE(mmap, &table,
		ST_SETS(ST_HOOK_SET(gated_hooks, .gate = ST_GATE_MAP), ST_HOOK_SET(hooks)),
		ST_SHARED(&st_space_ends), .open = open, .ops = &ops);
