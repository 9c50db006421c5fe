// SPDX-License-Identifier: GPL-2.0
/*
 * Counts the calls of allocators. There are no return probes. They would double the cost, and they
 * change the stack under programs that inspect their own or throw exceptions.
 *
 * One probed function often passes its request on to another, as musl's calloc() does to malloc().
 * Only the first counts. The second is known by how it is entered, against the thread's last call.
 */
#include <linux/overflow.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "core/probe.h"
#include "probes/malloc/calls.h"
#include "probes/shared/task_state.h"

/* What malloc() gives anyway, so that glibc hands such a request on to it. */
#define NATURAL_ALIGNMENT 16

struct code {
	unsigned long start, length;
};

struct request {
	u64 size;
	struct code function;
	unsigned long return_address;
	unsigned long frame; /* a digest of the registers that a tail call leaves as they were */
	u8 type; /* one of the allocators that records name */
	bool like_malloc; /* realloc(NULL), or an alignment that needs no care */
};

struct history {
	u64 thread; /* whose it is */
	struct request last;
	struct code outermost; /* the function that the last request began with */
};

/* For each watch, one beside each task state, and written by that task alone. */
static struct history *histories[ST_OUTPUTS];

/* Returns false if the call allocates nothing. */
static bool decode(struct request *request, enum samptrace_allocator arguments,
		   struct pt_regs *regs)
{
	u64 first = st_arch_user_argument(regs, 0), second = st_arch_user_argument(regs, 1),
	    third = st_arch_user_argument(regs, 2);

	request->type = arguments;
	switch (arguments) {
	case SAMPTRACE_ALLOCATOR_CALLOC:
		if (check_mul_overflow(first, second, &request->size))
			request->size = U64_MAX;
		return true;
	case SAMPTRACE_ALLOCATOR_REALLOCARRAY:
		request->type = SAMPTRACE_ALLOCATOR_REALLOC;
		if (check_mul_overflow(second, third, &second))
			second = U64_MAX;
		fallthrough;
	case SAMPTRACE_ALLOCATOR_REALLOC:
		request->size = second;
		request->like_malloc = !first;
		return true;
	case SAMPTRACE_ALLOCATOR_ALIGNED_NEW:
		request->type = SAMPTRACE_ALLOCATOR_MEMALIGN;
		swap(first, second);
		fallthrough;
	case SAMPTRACE_ALLOCATOR_MEMALIGN:
		request->size = second;
		request->like_malloc = first <= NATURAL_ALIGNMENT;
		return true;
	case SAMPTRACE_ALLOCATOR_POSIX_MEMALIGN:
		request->size = third;
		request->like_malloc = second <= NATURAL_ALIGNMENT;
		return true;
	case SAMPTRACE_ALLOCATOR_STRDUP:
		second = U64_MAX;
		fallthrough;
	case SAMPTRACE_ALLOCATOR_STRNDUP:
		request->type = SAMPTRACE_ALLOCATOR_MALLOC;
		second = min_t(u64, second, INT_MAX);
		/* The length includes the NUL, and is over the limit if there is none within that. */
		request->size = second ? strnlen_user((const char __user *)first, second) : 1;
		request->size = min(request->size, second + 1);
		return first && request->size;
	default:
		request->size = first;
		return true;
	}
}

static bool is_aligning(enum samptrace_allocator type)
{
	return type == SAMPTRACE_ALLOCATOR_MEMALIGN || type == SAMPTRACE_ALLOCATOR_POSIX_MEMALIGN ||
	       type == SAMPTRACE_ALLOCATOR_VALLOC;
}

/* Whether @next asks for the same as @last, so that its result could be returned for it. */
static bool is_equivalent(const struct request *last, const struct request *next)
{
	/* pvalloc() rounds up. */
	u64 slack = last->type == SAMPTRACE_ALLOCATOR_VALLOC ? PAGE_SIZE : 0;

	return next->size - last->size <= slack &&
	       (next->type == last->type || (is_aligning(next->type) && is_aligning(last->type)) ||
		(next->type == SAMPTRACE_ALLOCATOR_MALLOC && last->like_malloc));
}

static bool returns_into(const struct request *request, const struct code *code)
{
	/* The call may be the function's last instruction. */
	return request->return_address - 1 - code->start < code->length;
}

/*
 * A plain call returns into the function that made it. A tail call looks like the last call over
 * again, as the next turn of a loop does too, but enters another function.
 */
static bool is_passed_on(const struct history *history, const struct request *next)
{
	const struct request *last = &history->last;

	if (returns_into(next, &last->function) || returns_into(next, &history->outermost))
		return true;
	return last->function.length && next->return_address == last->return_address &&
	       next->frame == last->frame && next->function.start != last->function.start &&
	       next->function.start != history->outermost.start && is_equivalent(last, next);
}

/* Returns whether @request is the program's own. */
static bool remember(unsigned int watch, const struct request *request)
{
	struct st_task_state *state = st_task_state_add(current);
	u64 thread = current->self_exec_id << 32 | current->pid;
	struct history *history;
	bool is_new;

	if (!state) {
		st_count_missed(SAMPTRACE_PROBE_MALLOC);
		return false;
	}
	history = &histories[st_index_of(watch)][state - st_task_states];
	is_new = history->thread != thread || !is_passed_on(history, request);
	history->thread = thread;
	history->last = *request;
	if (is_new)
		history->outermost = request->function;
	return is_new;
}

/* Each watch has uprobes of its own, and so draws for itself. */
static void sample(unsigned int watch, const struct request *request)
{
	u32 weight = min(st_rate_for(SAMPTRACE_PROBE_MALLOC, watch),
			 st_most_weight(request->size, SAMPTRACE_LARGE_ALLOCATION));
	struct st_sampler *sampler = st_sampler(SAMPTRACE_PROBE_MALLOC);
	struct samptrace_malloc_event event = {
		.header.type = SAMPTRACE_RECORD_MALLOC,
		.size = request->size,
		.weight = st_sample_one_in(sampler, weight),
		.function = request->type,
	};
	u32 start;

	if (!event.weight)
		return;
	start = get_cycles();
	event.header.time = st_now();
	st_describe_task(&event.task, current);
	st_count_event(SAMPTRACE_PROBE_MALLOC, watch);
	st_stream_write(watch, &event.header, sizeof(event), &(struct st_stacks){ .user = true });
	st_charge(SAMPTRACE_PROBE_MALLOC, start, 1);
}

bool st_malloc_call(unsigned int watch, const struct st_allocator_function *function,
		    struct pt_regs *regs)
{
	struct request request = {
		.function = { instruction_pointer(regs), function->length },
		.return_address = st_arch_user_return_address(regs),
		.frame = st_arch_user_frame_digest(regs),
	};
	bool allocates = decode(&request, function->arguments, regs), passes;
	unsigned long flags;

	if (!st_handler_begin(&flags))
		return true;
	passes = st_outputs_for(watch, current);
	if (passes && (st_all_outputs(SAMPTRACE_PROBE_MALLOC) & watch) && allocates &&
	    !(function->delegates && request.like_malloc) && remember(watch, &request))
		sample(watch, &request);
	st_handler_end(flags);
	return passes;
}

int st_malloc_calls_open(unsigned int watch)
{
	struct history *all = vzalloc(sizeof(*all) << ST_TASK_STATE_BITS);
	int error = all ? st_task_states_get() : -ENOMEM;

	if (error)
		vfree(all);
	else
		histories[st_index_of(watch)] = all;
	return error;
}

void st_malloc_calls_close(unsigned int watch)
{
	if (!histories[st_index_of(watch)])
		return;
	st_task_states_put();
	vfree(histories[st_index_of(watch)]);
	histories[st_index_of(watch)] = NULL;
}
