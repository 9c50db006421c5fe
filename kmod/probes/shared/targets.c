// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "base/refuse.h"
#include "core/route.h"
#include "probes/shared/targets.h"

#define KNOWN_FLAGS                                                                           \
	(SAMPTRACE_ARGUMENT_SIGNED | SAMPTRACE_ARGUMENT_BIG_ENDIAN | SAMPTRACE_ARGUMENT_KEY | \
	 SAMPTRACE_ARGUMENT_SUMMED)

#define is_terminated(text) memchr(text, '\0', sizeof(text))

LIST_HEAD(st_targets);

static size_t size_with(unsigned int arguments)
{
	return offsetof(struct samptrace_target, arguments) +
	       arguments * sizeof(struct samptrace_argument);
}

static bool is_sound(const struct samptrace_argument *argument, unsigned int parameters)
{
	if (!is_terminated(argument->name) || argument->index >= parameters ||
	    argument->steps > SAMPTRACE_MAX_STEPS || argument->format >= SAMPTRACE_FORMATS ||
	    (argument->flags & ~KNOWN_FLAGS) || !argument->size)
		return false;
	if (argument->format == SAMPTRACE_FORMAT_TEXT)
		return argument->steps && argument->size <= SAMPTRACE_TEXT_SIZE &&
		       !(argument->flags & SAMPTRACE_ARGUMENT_SUMMED);
	return argument->size <= sizeof(u64) && argument->bits &&
	       argument->shift + argument->bits <= argument->size * BITS_PER_BYTE;
}

static const char *fault_of(const struct samptrace_target *about, size_t size)
{
	unsigned int texts = 0, sums = 0;
	bool is_function;

	if (size < size_with(0) || about->count > SAMPTRACE_MAX_ARGUMENTS ||
	    size != size_with(about->count))
		return "a target ends with the last of its arguments, of which it has up to 6";
	is_function = about->probe == SAMPTRACE_PROBE_FUNC;
	if (!is_function && about->probe != SAMPTRACE_PROBE_TRACEPOINT)
		return "a target is for the func probe or the tracepoint probe";
	if (!is_terminated(about->name) || !is_terminated(about->module) || about->reserved)
		return "a target's names are terminated, and its reserved byte is 0";
	if (about->rate > (is_function ? 0 : SAMPTRACE_MAX_RATE) ||
	    about->timing >= (is_function ? SAMPTRACE_TIMINGS : SAMPTRACE_TIMED))
		return "a target's rate or timing is out of range for its probe";
	for (unsigned int i = 0; i < about->count; i++) {
		if (!is_sound(&about->arguments[i], is_function ? SAMPTRACE_FUNCTION_PARAMETERS :
								  SAMPTRACE_TRACEPOINT_PARAMETERS))
			return "an argument is out of range";
		texts += about->arguments[i].format == SAMPTRACE_FORMAT_TEXT;
		sums += !!(about->arguments[i].flags & SAMPTRACE_ARGUMENT_SUMMED);
	}
	return texts > SAMPTRACE_MAX_TEXTS || sums > 1 ? "a target has too many texts or sums" :
							 NULL;
}

int st_target_check(const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	const char *fault = fault_of(nla_data(attr), nla_len(attr));

	return fault ? st_refuse(extack, -EINVAL, "%s", fault) : 0;
}

const struct samptrace_target *st_target_in(const struct nlattr *attr, enum samptrace_probe probe)
{
	const struct samptrace_target *about = nla_data(attr);

	return nla_type(attr) == SAMPTRACE_ATTR_TARGET && about->probe == probe ? about : NULL;
}

void st_target_restart(struct st_target_cpu *local)
{
	WRITE_ONCE(local->countdown, 1);
	local->weight = 1;
	local->quota_since = 0;
	if (local->tap) {
		local->tap->span -= local->tap->countdown - 1;
		WRITE_ONCE(local->tap->countdown, 1);
	}
}

static void zero(struct st_target *target, unsigned int cpu)
{
	struct st_target_cpu *local = per_cpu_ptr(target->cpus, cpu);

	st_target_restart(local);
	WRITE_ONCE(local->large, target->mask);
	local->samples = local->missed = 0;
	local->excess = 0;
	local->max_rate = 1;
}

static struct st_target *make(const struct samptrace_target *about, unsigned int output)
{
	struct st_target *target = kzalloc(sizeof(*target), GFP_KERNEL);
	static u32 last_id;
	unsigned int cpu;

	if (!target)
		return ERR_PTR(-ENOMEM);
	target->cpus = alloc_percpu(struct st_target_cpu);
	if (!target->cpus) {
		kfree(target);
		return ERR_PTR(-ENOMEM);
	}
	memcpy(&target->about, about, size_with(about->count));
	target->id = ++last_id;
	target->output = output;
	for_each_possible_cpu(cpu) {
		per_cpu_ptr(target->cpus, cpu)->rate = 1;
		zero(target, cpu);
	}
	list_add_tail(&target->in_kept, &st_targets);
	return target;
}

static bool is_alike(const struct samptrace_target *a, const struct samptrace_target *b)
{
	return a->probe == b->probe && a->timing == b->timing && a->count == b->count &&
	       !strcmp(a->name, b->name) && !strcmp(a->module, b->module) &&
	       !memcmp(a->arguments, b->arguments, a->count * sizeof(*a->arguments));
}

struct st_target *st_target_get(const struct samptrace_target *about, unsigned int output,
				struct netlink_ext_ack *extack)
{
	struct st_target *target;
	unsigned int kept = 0;

	lockdep_assert_held(&st_control_lock);
	list_for_each_entry(target, &st_targets, in_kept) {
		if (target->output != output)
			continue;
		if (!target->gone && is_alike(&target->about, about))
			return target;
		kept++;
	}
	if (kept < SAMPTRACE_MAX_KEPT_TARGETS)
		return make(about, output);
	return ERR_PTR(st_refuse(
		extack, -E2BIG,
		"the totals have room for %d tracepoints and functions; 'samptrace-ctl reset' frees those that are off",
		SAMPTRACE_MAX_KEPT_TARGETS));
}

void st_target_arm(struct st_target *target, bool armed)
{
	lockdep_assert_held(&st_control_lock);
	WRITE_ONCE(target->armed, armed ? target->output : 0);
	target->was_armed |= armed;
	st_stopwatch_run(&target->time, armed, st_now());
}

static void free_target(struct st_target *target)
{
	list_del(&target->in_kept);
	free_percpu(target->cpus);
	kfree(target);
}

void st_targets_discard(enum samptrace_probe probe)
{
	struct st_target *target, *next;

	lockdep_assert_held(&st_control_lock);
	list_for_each_entry_safe(target, next, &st_targets, in_kept) {
		if (target->about.probe == probe && !target->was_armed)
			free_target(target);
	}
}

static void zero_all(unsigned int cpu, void *output)
{
	struct st_target *target;

	list_for_each_entry(target, &st_targets, in_kept) {
		if (target->output == *(unsigned int *)output)
			zero(target, cpu);
	}
}

void st_targets_start_over(unsigned int output)
{
	struct st_target *target, *next;

	lockdep_assert_held(&st_control_lock);
	if (list_empty(&st_targets))
		return;
	/* This also waits for the handlers that may have one that is disarmed. */
	st_for_each_cpu_between_handlers(zero_all, &output);
	list_for_each_entry_safe(target, next, &st_targets, in_kept) {
		if (target->output == output && target->armed)
			target->time = (struct st_stopwatch){ .started = st_now() };
		else if (target->output == output)
			free_target(target);
	}
}

void st_targets_exit(void)
{
	while (!list_empty(&st_targets))
		free_target(list_first_entry(&st_targets, struct st_target, in_kept));
}

static void describe(const struct st_target *target, struct samptrace_target_state *state)
{
	u64 large = U64_MAX;
	unsigned int cpu;

	memset(state, 0, sizeof(*state));
	state->header.size = state->header.fixed_size = sizeof(*state);
	state->header.type = SAMPTRACE_RECORD_TARGET;
	state->id = target->id;
	state->flags = (target->armed ? SAMPTRACE_TARGET_ARMED : 0) |
		       (st_watches_in(target->output) ? SAMPTRACE_TARGET_WATCHED : 0) |
		       (target->gone ? SAMPTRACE_TARGET_GONE : 0);
	state->rate = target->rate;
	state->duration = st_stopwatch_read(&target->time, st_now());
	state->target = target->about;
	for_each_possible_cpu(cpu) {
		const struct st_target_cpu *local = per_cpu_ptr(target->cpus, cpu);

		state->samples += READ_ONCE(local->samples);
		state->missed += READ_ONCE(local->missed);
		state->max_rate = max(state->max_rate, READ_ONCE(local->max_rate));
		large &= READ_ONCE(local->large);
	}
	state->large = large & -large;
}

ssize_t st_targets_read(long *cursor, void *buffer, size_t size, unsigned int outputs)
{
	struct samptrace_target_state *state = buffer;
	const struct st_target *target;

	lockdep_assert_held(&st_control_lock);
	list_for_each_entry(target, &st_targets, in_kept) {
		if ((void *)(state + 1) > buffer + size)
			break;
		if (target->id <= *cursor || !(target->output & outputs))
			continue;
		describe(target, state++);
		*cursor = target->id;
	}
	return (void *)state - buffer;
}
