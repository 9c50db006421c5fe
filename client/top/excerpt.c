// SPDX-License-Identifier: GPL-2.0
#include "top/excerpt.h"

#include "model/names.h"
#include "top/snapshot.h"
#include "unwind/stacks.h"

/* With this many lines for the program, one goes to the library function that it called. */
#define ROOM_FOR_CALLEE 3

/* Every way into the kernel passes some of these. */
static bool is_entry(const struct frame *frame)
{
	return g_regex_match_simple(
		"^(entry_|asm_|_*do_(fast_)?syscall_|(x64|ia32)_sys_call|el0t?_|do_el0_|invoke_syscall)",
		string_get(frame->function) ?: "", G_REGEX_RAW, 0);
}

/* How many frames say what the kernel was doing. */
static size_t count_inner(const uint32_t *frames, size_t count)
{
	size_t inner = 0;

	while (inner < count && (frame_get(frames[inner])->flags & FRAME_KERNEL))
		inner++;
	while (inner && is_entry(frame_get(frames[inner - 1])))
		inner--;
	return inner;
}

/* The place of the program's own innermost frame, or @count. */
static size_t find_caller(uint32_t stack, const uint32_t *frames, size_t count)
{
	uint32_t caller = user_caller(stack);
	size_t place = 0;

	while (place < count && frames[place] != caller)
		place++;
	return place;
}

GStrv stack_excerpt(uint32_t stack, size_t room)
{
	g_auto(GStrv) labels = stack_labels(stack);
	GPtrArray *lines = g_ptr_array_new();
	size_t count, next = 0;
	const uint32_t *frames = stack_get(stack, &count);
	size_t resume = find_caller(stack, frames, count);

	if (count > room && resume < count && room > 1) {
		size_t left = room - 1, for_program = MIN(count - resume + 1, (left + 1) / 2);
		size_t inner = MIN(count_inner(frames, count), left - for_program);

		if (resume && left - inner >= ROOM_FOR_CALLEE)
			resume -= !(frame_get(frames[resume - 1])->flags & FRAME_KERNEL);
		if (resume > inner + 1) {
			for (; next < inner; next++)
				g_ptr_array_add(lines, g_strdup(labels[next]));
			g_ptr_array_add(lines, g_strdup_printf(".. %zu frames", resume - inner));
			next = resume;
		}
	}
	for (; labels[next] && lines->len < room; next++)
		g_ptr_array_add(lines, g_strdup(labels[next]));
	g_ptr_array_add(lines, NULL);
	return (GStrv)g_ptr_array_free(lines, FALSE);
}
