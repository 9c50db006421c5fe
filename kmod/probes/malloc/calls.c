// SPDX-License-Identifier: GPL-2.0
/*
 * Counts the calls of allocators, and follows the sampled blocks to their end. A block's address
 * comes from a return probe. That changes the stack, so no function that may throw has one.
 *
 * One probed function often passes its request on to another, as musl's calloc() does to malloc().
 * Only the first counts. The second is known by how it is entered, against the thread's last call.
 */
#include <linux/overflow.h>
#include <linux/uaccess.h>
#include <linux/uprobes.h>
#include <linux/vmalloc.h>

#include "core/probe.h"
#include "core/user.h"
#include "probes/malloc/calls.h"
#include "probes/shared/blocks.h"
#include "probes/shared/spaces.h"
#include "probes/shared/task_state.h"

/* What malloc() gives anyway, so that glibc hands such a request on to it. */
#define NATURAL_ALIGNMENT 16

struct code {
	unsigned long start, length;
};

struct request {
	u64 size;
	unsigned long old; /* the block that it frees or replaces */
	struct code function;
	unsigned long return_address, sp;
	unsigned long frame; /* a digest of the registers that a tail call leaves as they were */
	u8 type; /* one of the allocators that records name */
	bool like_malloc; /* realloc(NULL), or an alignment that needs no care */
};

struct history {
	u64 thread; /* whose it is */
	struct request last;
	struct code outermost; /* the function that the last request began with */

	/* The rest is about the program's latest call. */
	const struct st_allocator_function *awaited; /* whose return gives its result, or NULL */
	unsigned long result_at; /* posix_memalign()'s, or 0 */
	unsigned long handed_in; /* a sampled block that realloc() has got, or 0 */
	bool is_sample;
};

/* For each watch, one beside each task state, and written by that task alone. */
static struct history *histories[ST_OUTPUTS];
static struct st_blocks *sampled[ST_OUTPUTS];

/* A block is known by its process and its address, of which 42 bits tell any two in use apart. */
#define PID_SHIFT 42
static_assert(PID_MAX_LIMIT <= BIT_ULL(64 - PID_SHIFT));

static u64 key_of(unsigned long address)
{
	return (u64)current->tgid << PID_SHIFT |
	       ((address >> 3 ^ address >> 45) & (BIT_ULL(PID_SHIFT) - 1));
}

static bool has_exited(u64 key)
{
	bool found;

	rcu_read_lock();
	found = find_pid_ns(key >> PID_SHIFT, &init_pid_ns);
	rcu_read_unlock();
	return !found;
}

static bool follow(unsigned int watch, unsigned long address)
{
	return st_blocks_add(sampled[st_index_of(watch)], key_of(address), has_exited);
}

/* Returns whether it was a sampled block. */
static bool end_block(unsigned int watch, unsigned long address, u32 flags)
{
	if (!address || !st_blocks_remove(sampled[st_index_of(watch)], key_of(address)))
		return false;
	st_send_block(watch, SAMPTRACE_RECORD_FREE, address, flags);
	return true;
}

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
		request->old = first;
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
	case SAMPTRACE_ALLOCATOR_FREE:
		request->old = first;
		return false;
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
 * Whether @next comes from within a call of @function that has a return probe. One that longjmp() has
 * left stays on the list. A tail call has the same stack, and returns to the kernel's own page.
 */
static bool is_within(const struct request *next, const struct code *function)
{
#ifdef CONFIG_UPROBES
	const struct return_instance *call =
		current->utask ? current->utask->return_instances : NULL;

	for (; call; call = call->next) {
		if (call->func == function->start &&
		    (call->stack > next->sp ||
		     (call->stack == next->sp && PAGE_ALIGNED(next->return_address))))
			return true;
	}
#endif
	return false;
}

/*
 * A plain call returns into the function that made it. A tail call looks like the last call over
 * again, as the next turn of a loop does too, but enters another function.
 */
static bool is_passed_on(const struct history *history, const struct request *next)
{
	const struct request *last = &history->last;

	if (returns_into(next, &last->function) || returns_into(next, &history->outermost) ||
	    is_within(next, &last->function) || is_within(next, &history->outermost))
		return true;
	return last->function.length && next->return_address == last->return_address &&
	       next->frame == last->frame && next->function.start != last->function.start &&
	       next->function.start != history->outermost.start && is_equivalent(last, next);
}

static struct history *history_of(unsigned int watch, const struct st_task_state *state)
{
	return state ? &histories[st_index_of(watch)][state - st_task_states] : NULL;
}

static u64 this_thread(void)
{
	return current->self_exec_id << 32 | current->pid;
}

/* Returns whether @request is the program's own. */
static bool remember(struct history *history, const struct request *request)
{
	bool is_new = history->thread != this_thread() || !is_passed_on(history, request);

	if (is_new)
		*history = (struct history){ this_thread(), .outermost = request->function };
	history->last = *request;
	return is_new;
}

void st_malloc_send(unsigned int watch, struct samptrace_malloc_event *event)
{
	u32 start = get_cycles();

	event->header =
		(struct samptrace_header){ .type = SAMPTRACE_RECORD_MALLOC, .time = st_now() };
	event->space = (unsigned long)current->mm;
	st_describe_task(&event->task, current);
	st_count_event(SAMPTRACE_PROBE_MALLOC, watch);
	st_stream_write(watch, &event->header, sizeof(*event), &(struct st_stacks){ .user = true });
	st_charge(SAMPTRACE_PROBE_MALLOC, start, 1);
}

/* Each watch has uprobes of its own, and so draws for itself. */
static bool sample(unsigned int watch, const struct request *request)
{
	u32 weight = min(st_rate_for(SAMPTRACE_PROBE_MALLOC, watch),
			 st_most_weight(request->size, SAMPTRACE_LARGE_ALLOCATION));

	if (!st_sample_one_in(st_sampler(SAMPTRACE_PROBE_MALLOC), weight))
		return false;
	st_malloc_send(watch, &(struct samptrace_malloc_event){ .size = request->size,
								.weight = weight,
								.function = request->type,
								.flags = SAMPTRACE_BLOCK_AWAITED });
	return true;
}

/* Returns whether its result is wanted. A task that is not @chosen may still move a sampled block. */
static bool take_request(unsigned int watch, const struct st_allocator_function *function,
			 const struct request *request, bool chosen, struct pt_regs *regs)
{
	bool is_sampled_block = end_block(watch, request->old, SAMPTRACE_BLOCK_HANDED_IN);
	struct history *history;

	if (!chosen && !is_sampled_block)
		return false;
	history = history_of(watch, st_task_state_add(current));
	if (!history) {
		st_count_missed(SAMPTRACE_PROBE_MALLOC);
		return false;
	}
	if (remember(history, request))
		history->is_sample = chosen && sample(watch, request);
	if (is_sampled_block)
		history->handed_in = request->old;
	/* A function without a return probe may pass its request on to one that has. */
	if (history->awaited || !function->tells_result ||
	    !(history->is_sample || history->handed_in))
		return false;
	history->awaited = function;
	if (request->type == SAMPTRACE_ALLOCATOR_POSIX_MEMALIGN)
		history->result_at = st_arch_user_argument(regs, 0);
	return true;
}

enum st_call_interest st_malloc_call(unsigned int watch,
				     const struct st_allocator_function *function,
				     struct pt_regs *regs)
{
	struct request request = { .function = { instruction_pointer(regs), function->length } };
	bool allocates = decode(&request, function->arguments, regs), chosen, wants_result = false;
	unsigned long flags;

	if (allocates) {
		request.return_address = st_arch_user_return_address(regs);
		request.sp = user_stack_pointer(regs);
		request.frame = st_arch_user_frame_digest(regs);
	}
	if (!st_handler_begin(&flags))
		return ST_WANTS_TASK;
	chosen = st_outputs_for(watch, current);
	if (st_all_outputs(SAMPTRACE_PROBE_MALLOC) & watch) {
		if (!allocates)
			end_block(watch, request.old, 0);
		else if (!(function->delegates && request.like_malloc))
			wants_result = take_request(watch, function, &request, chosen, regs);
	}
	st_handler_end(flags);
	return wants_result ? ST_WANTS_RESULT : chosen ? ST_WANTS_TASK : ST_WANTS_NOTHING;
}

static void take_result(unsigned int watch, struct history *history, unsigned long result)
{
	bool failed = history->result_at ? (int)result : !result && history->last.size;
	u32 flags = failed ? SAMPTRACE_BLOCK_FAILED : 0;

	if (history->result_at &&
	    (failed || !st_read_user(&result, history->result_at, sizeof(result))))
		result = 0;
	else if (!failed && !result)
		flags = SAMPTRACE_BLOCK_FOLLOWED; /* no bytes were asked for */
	if (result && history->is_sample && follow(watch, result))
		flags = SAMPTRACE_BLOCK_FOLLOWED;
	if (failed && history->handed_in && follow(watch, history->handed_in))
		st_send_block(watch, SAMPTRACE_RECORD_FREE, history->handed_in,
			      SAMPTRACE_BLOCK_KEPT);
	if (history->is_sample)
		st_send_block(watch, SAMPTRACE_RECORD_MALLOC_RESULT, result, flags);
	history->awaited = NULL;
	history->handed_in = history->result_at = 0;
	history->is_sample = false;
}

void st_malloc_return(unsigned int watch, const struct st_allocator_function *function,
		      struct pt_regs *regs)
{
	struct history *history;
	unsigned long flags;

	if (!st_handler_begin(&flags))
		return;
	history = history_of(watch, st_task_state_find(current));
	if (history && history->thread == this_thread() && history->awaited == function)
		take_result(watch, history, regs_return_value(regs));
	st_handler_end(flags);
}

int st_malloc_calls_open(unsigned int watch)
{
	struct history *all = vzalloc(sizeof(*all) << ST_TASK_STATE_BITS);
	struct st_blocks *blocks = st_blocks_new();
	int error = all && blocks ? st_task_states_get() : -ENOMEM;

	if (error) {
		vfree(all);
		vfree(blocks);
		return error;
	}
	histories[st_index_of(watch)] = all;
	sampled[st_index_of(watch)] = blocks;
	return 0;
}

void st_malloc_calls_close(unsigned int watch)
{
	if (!histories[st_index_of(watch)])
		return;
	st_task_states_put();
	vfree(histories[st_index_of(watch)]);
	vfree(sampled[st_index_of(watch)]);
	histories[st_index_of(watch)] = NULL;
}
