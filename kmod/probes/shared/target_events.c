// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/uaccess.h>

#include "base/symbols.h"
#include "core/cgroup_id.h"
#include "core/route.h"
#include "core/user.h"
#include "probes/shared/target_events.h"

/* A value of fewer than 8 bytes is read into the start of a word. */
static_assert(!IS_ENABLED(CONFIG_CPU_BIG_ENDIAN));

static siphash_key_t secret __ro_after_init;

void __init st_target_events_init(void)
{
	get_random_bytes(&secret, sizeof(secret));
}

/* Both architectures have the kernel in the upper half. arm64 may have a tag above this bit. */
static bool is_user(unsigned long address)
{
	return !(address & BIT(IS_ENABLED(CONFIG_ARM64) ? 55 : 63));
}

/*
 * A process can choose what some pointers are, and to read a device can change it. In an interrupt,
 * a user address is not the current task's to explain.
 */
static bool read_memory(void *to, unsigned long from, size_t size)
{
	if (is_user(from))
		return from >= PAGE_SIZE && in_task() && st_read_user(to, from, size);
	return st_arch_is_memory(from) &&
	       (offset_in_page(from) + size <= PAGE_SIZE || st_arch_is_memory(from + size - 1)) &&
	       !copy_from_kernel_nofault(to, (const void *)from, size);
}

/* A text may end just before a page that is not there. */
static bool read_text(char *to, unsigned long from, size_t size)
{
	size_t first = min_t(size_t, size, PAGE_SIZE - offset_in_page(from)), length = 0;
	bool whole = read_memory(to, from, first) &&
		     (first == size || memchr(to, '\0', first) ||
		      read_memory(to + first, from + first, size - first));

	if (whole)
		length = strnlen(to, size);
	memset(to + length, 0, size - length);
	return whole;
}

static u64 number_in(u64 word, const struct samptrace_argument *argument)
{
	unsigned int spare = BITS_PER_TYPE(u64) - argument->bits;

	word >>= argument->shift;
	word = argument->flags & SAMPTRACE_ARGUMENT_BIG_ENDIAN ? swab64(word) : word << spare;
	return argument->flags & SAMPTRACE_ARGUMENT_SIGNED ? (s64)word >> spare : word >> spare;
}

static bool read_argument(const struct samptrace_argument *argument, unsigned long word,
			  u64 *number, char *text)
{
	bool from_user = false;

	for (unsigned int step = 0; step < argument->steps; step++) {
		unsigned long address = word + argument->offsets[step];
		bool is_last = step + 1 == argument->steps;

		/* A pointer that was found in user space leads nowhere else. */
		if (!word || (from_user && !is_user(address)))
			return false;
		from_user = is_user(address);
		if (is_last && argument->format == SAMPTRACE_FORMAT_TEXT)
			return read_text(text, address, argument->size);
		word = 0;
		if (!read_memory(&word, address, is_last ? argument->size : sizeof(word)))
			return false;
	}
	*number = number_in(word, argument);
	return true;
}

void st_read_arguments(const struct st_target *target, const unsigned long *parameters,
		       struct samptrace_values *values)
{
	unsigned int texts = 0;

	memset(values, 0, sizeof(*values));
	for (unsigned int i = 0; i < target->about.count; i++) {
		const struct samptrace_argument *argument = &target->about.arguments[i];
		char *text =
			argument->format == SAMPTRACE_FORMAT_TEXT ? values->texts[texts++] : NULL;

		if (!read_argument(argument, parameters[argument->index], &values->numbers[i],
				   text))
			values->unreadable |= BIT(i);
	}
}

/* Of the part of struct samptrace_values that the target uses. */
static size_t values_size(const struct st_target *target)
{
	size_t size = offsetof(struct samptrace_values, texts);

	for (unsigned int i = 0; i < target->about.count; i++) {
		if (target->about.arguments[i].format == SAMPTRACE_FORMAT_TEXT)
			size += SAMPTRACE_TEXT_SIZE;
	}
	return size;
}

void st_target_make_overflow(void *key)
{
	*(struct samptrace_target_key *)key = (struct samptrace_target_key){ .overflow = 1 };
}

void st_target_make_kind(void *data)
{
	struct samptrace_target_key *key = data;

	key->caller = 0;
	key->overflow = 1;
}

void st_target_forget(void *key, const struct module *module, bool only_init)
{
	struct samptrace_target_total *row = container_of(key, struct samptrace_target_total, key);

	st_symbol_retire(&row->key.caller, module, only_init);
	for (unsigned int i = 0; row->hash && i < SAMPTRACE_MAX_ARGUMENTS; i++) {
		u64 *number = &row->values.numbers[i];

		if (!(row->key.code & BIT(i)) ||
		    !st_is_in_module(READ_ONCE(*number), module, only_init))
			continue;
		st_symbol_retire(number, module, only_init);
		/* Code that is loaded at the same address must not find this row. */
		WRITE_ONCE(row->hash, get_random_u64() | 1);
	}
}

static void add_to_sum(struct samptrace_target_total *row, u32 weight, u64 value, bool is_signed)
{
	bool negative = is_signed && (s64)value < 0;
	struct samptrace_sum *sum = &row->sums[negative];
	u64 amount;

	value = negative ? -value : value;
	/* The variance is below the square of the scaled sum, and so fits while that does. */
	if (check_mul_overflow(value, (u64)weight, &amount) ||
	    check_add_overflow(amount, weight == 1 ? sum->exact : sum->scaled, &amount))
		row->sum_flags |= SAMPTRACE_SUM_TOO_LARGE;
	else
		st_sum_add(sum, weight, value);
}

static void merge_sum(struct samptrace_target_total *row, struct samptrace_sum *sum,
		      const struct samptrace_sum *other)
{
	if (other->exact > U64_MAX - sum->exact || other->scaled > U64_MAX - sum->scaled)
		row->sum_flags |= SAMPTRACE_SUM_TOO_LARGE;
	else
		st_sum_merge(sum, other);
}

void st_target_merge(void *to, const void *from)
{
	const struct samptrace_target_total *other = from;
	struct samptrace_target_total *row = to;

	if (row->hash && !row->count.samples)
		row->values = other->values;
	st_sum_merge(&row->count, &other->count);
	merge_sum(row, &row->sums[0], &other->sums[0]);
	merge_sum(row, &row->sums[1], &other->sums[1]);
	row->sum_flags |= other->sum_flags;
	st_sum_merge(&row->failed, &other->failed);
	st_sum_merge(&row->time, &other->time);
	row->time_max = max(row->time_max, other->time_max);
}

/* It leaves in the event only those values that are keys. */
static void add_to_totals(const struct st_target *target, struct st_table *table,
			  struct samptrace_target_event *event)
{
	struct samptrace_target_key key = { target->id, .caller = event->caller };
	struct samptrace_values *values = &event->values;
	const struct samptrace_argument *summed = NULL;
	struct samptrace_target_total *row;
	u64 hash = 0, keys = 0, value = 0;
	bool unreadable = false;

	for (unsigned int i = 0; i < target->about.count; i++) {
		const struct samptrace_argument *argument = &target->about.arguments[i];

		if (argument->flags & SAMPTRACE_ARGUMENT_SUMMED) {
			summed = argument;
			value = values->numbers[i];
			unreadable = values->unreadable & BIT(i);
		}
		if (argument->flags & SAMPTRACE_ARGUMENT_KEY)
			keys |= BIT(i);
		else
			values->numbers[i] = 0;
		key.code |= argument->format == SAMPTRACE_FORMAT_CODE ? BIT(i) : 0;
	}
	values->unreadable &= keys;
	/* Rows are told apart by the hash alone, so nobody may be able to choose two that collide. */
	if (keys)
		hash = siphash(values, values_size(target), &secret) ?: 1;

	row = st_row_begin(table, &key, hash, st_cgroup_of(current), NULL);
	if (row->hash && !row->count.samples)
		row->values = *values;
	st_sum_count(&row->count, event->weight);
	if (unreadable)
		row->sum_flags |= SAMPTRACE_SUM_UNREADABLE;
	else if (summed)
		add_to_sum(row, event->weight, value, summed->flags & SAMPTRACE_ARGUMENT_SIGNED);
	if (target->about.timing) {
		st_sum_add(&row->time, event->weight, event->duration);
		row->time_max = max(row->time_max, event->duration);
	}
	if (event->failed)
		st_sum_count(&row->failed, event->weight);
	st_row_end(table, row);
}

static void send(const struct st_target *target, struct samptrace_target_event *event,
		 const u64 *frames, unsigned int count)
{
	event->header.time = st_now();
	event->target = target->id;
	st_describe_task(&event->task, current);
	st_stream_write(target->output, &event->header,
			offsetof(typeof(*event), values) + values_size(target),
			&(struct st_stacks){ frames, count, in_task() });
}

void st_target_deliver(const struct st_target *target, struct st_table *table,
		       struct samptrace_target_event *event, const u64 *frames, unsigned int count)
{
	__this_cpu_inc(target->cpus->samples);
	if (st_totals_in(target->output))
		add_to_totals(target, table, event);
	else
		send(target, event, frames, count);
}
